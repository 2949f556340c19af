name: gompi
version: 2025b
source: easybuild-easyconfigs 5.4.1
gcccore: 14.3.0
mpi: {name: OpenMPI, version: 5.0.8}
cuda: {version: 12.9.1, nccl: 2.27.7, ucx_cuda: 1.19.0, ucc_cuda: 1.4.4}
suites: {osu-micro-benchmarks: 7.5.1, nccl-tests: 2.17.6}
