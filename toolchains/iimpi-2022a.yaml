name: iimpi
version: 2022a
source: easybuild-easyconfigs 5.4.1
gcccore: 11.3.0
compiler: {name: intel-compilers, version: 2022.1.0}
mpi: {name: impi, version: 2021.6.0}
cuda: {version: 11.7.0, nccl: 2.12.12, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '5.9', nccl-tests: 2.13.6}
prefixes: {mpi: $I_MPI_ROOT}
