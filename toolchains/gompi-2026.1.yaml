name: gompi
version: '2026.1'
source: easybuild-easyconfigs 5.4.1
gcccore: 15.2.0
mpi: {name: OpenMPI, version: 5.0.10}
cuda: {version: 13.3.0, nccl: 2.30.4, ucx_cuda: 1.20.0, ucc_cuda: 1.7.0}
suites: {osu-micro-benchmarks: 7.5.2, nccl-tests: 2.18.5}
