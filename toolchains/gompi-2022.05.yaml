name: gompi
version: '2022.05'
source: easybuild-easyconfigs 5.4.1
gcccore: 11.3.0
mpi: {name: OpenMPI, version: 4.1.4}
cuda: {version: 11.7.0, nccl: 2.12.12, ucx_cuda: 1.12.1, ucc_cuda: 1.0.0}
suites: {osu-micro-benchmarks: '5.9', nccl-tests: 2.13.6}
default: false
