name: gompi
version: 2023a
source: easybuild-easyconfigs 5.4.1
gcccore: 12.3.0
mpi: {name: OpenMPI, version: 4.1.5}
cuda: {version: 12.1.1, nccl: 2.18.3, ucx_cuda: 1.14.1, ucc_cuda: 1.2.0}
suites: {osu-micro-benchmarks: '7.2', nccl-tests: 2.13.6}
