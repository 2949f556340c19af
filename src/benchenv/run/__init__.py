"""Find the binaries of an install and launch them."""
