"""The Plan, and all that makes it."""
