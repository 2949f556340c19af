name: iimpi
version: 2025a
source: easybuild-easyconfigs 5.4.1
gcccore: 14.2.0
compiler: {name: intel-compilers, version: 2025.1.1}
mpi: {name: impi, version: 2021.15.0}
cuda: {version: 12.8.0, nccl: 2.27.7, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '7.5', nccl-tests: 2.17.6}
prefixes: {mpi: $I_MPI_ROOT}
