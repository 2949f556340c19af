name: gompi
version: 2025a
source: easybuild-easyconfigs 5.4.1
gcccore: 14.2.0
mpi: {name: OpenMPI, version: 5.0.7}
cuda: {version: 12.8.0, nccl: 2.27.7, ucx_cuda: 1.18.0, ucc_cuda: 1.3.0}
suites: {osu-micro-benchmarks: '7.5', nccl-tests: 2.17.6}
