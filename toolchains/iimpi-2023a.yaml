name: iimpi
version: 2023a
source: easybuild-easyconfigs 5.4.1
gcccore: 12.3.0
compiler: {name: intel-compilers, version: 2023.1.0}
mpi: {name: impi, version: 2021.9.0}
cuda: {version: 12.1.1, nccl: 2.18.3, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: 7.1-1, nccl-tests: 2.13.6}
prefixes: {mpi: $I_MPI_ROOT}
