"""Pin what cells are built from, verify installs against that, and collect their sources."""
