name: gmpich
version: '2024.06'
source: easybuild-easyconfigs 5.4.1
gcccore: 12.3.0
mpi: {name: MPICH, version: 4.2.1}
cuda: {version: 12.1.1, nccl: 2.18.3, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '7.2', nccl-tests: 2.13.6}
