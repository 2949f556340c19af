name: iimpi
version: 2022b
source: easybuild-easyconfigs 5.4.1
gcccore: 12.2.0
compiler: {name: intel-compilers, version: 2022.2.1}
mpi: {name: impi, version: 2021.7.1}
cuda: {version: 12.0.0, nccl: 2.16.2, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '6.2', nccl-tests: 2.13.6}
prefixes: {mpi: $I_MPI_ROOT}
