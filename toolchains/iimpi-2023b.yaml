name: iimpi
version: 2023b
source: easybuild-easyconfigs 5.4.1
gcccore: 13.2.0
compiler: {name: intel-compilers, version: 2023.2.1}
mpi: {name: impi, version: 2021.10.0}
cuda: {version: 12.4.0, nccl: 2.20.5, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '7.5', nccl-tests: 2.16.3}
prefixes: {mpi: $I_MPI_ROOT}
