"""What this machine has: CPUs, GPUs, compilers, MPI and a modules tool."""
