name: gompi
version: '2024.05'
source: easybuild-easyconfigs 5.4.1
gcccore: 13.3.0
mpi: {name: OpenMPI, version: 5.0.3}
cuda: {version: 12.6.0, nccl: 2.22.3, ucx_cuda: 1.16.0, ucc_cuda: 1.3.0}
suites: {osu-micro-benchmarks: '7.4', nccl-tests: 2.16.3}
default: false
