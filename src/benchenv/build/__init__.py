"""Build cells with a package manager."""
