name: gompi
version: '2022.10'
source: easybuild-easyconfigs 5.4.1
gcccore: 12.2.0
mpi: {name: OpenMPI, version: 4.1.4}
cuda: {version: 12.0.0, nccl: 2.16.2, ucx_cuda: 1.13.1, ucc_cuda: 1.1.0}
suites: {osu-micro-benchmarks: '6.2', nccl-tests: 2.13.6}
default: false
