name: gompi
version: '2023.09'
source: easybuild-easyconfigs 5.4.1
gcccore: 13.2.0
mpi: {name: OpenMPI, version: 4.1.6}
cuda: {version: 12.4.0, nccl: 2.20.5, ucx_cuda: 1.15.0, ucc_cuda: 1.2.0}
suites: {osu-micro-benchmarks: '7.2', nccl-tests: 2.16.3}
default: false
