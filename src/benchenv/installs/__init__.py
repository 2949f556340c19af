"""Find, load and fingerprint an install, and the tools that it needs."""
