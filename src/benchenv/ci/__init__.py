"""Job matrices for CI services, and what has changed since a commit."""
