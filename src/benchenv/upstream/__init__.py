"""Read an easyconfigs tree: its files, their dependencies, and the toolchain generations in it."""
