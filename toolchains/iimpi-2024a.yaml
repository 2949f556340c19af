name: iimpi
version: 2024a
source: easybuild-easyconfigs 5.4.1
gcccore: 13.3.0
compiler: {name: intel-compilers, version: 2024.2.0}
mpi: {name: impi, version: 2021.13.0}
cuda: {version: 12.6.0, nccl: 2.22.3, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '7.4', nccl-tests: 2.16.3}
prefixes: {mpi: $I_MPI_ROOT}
