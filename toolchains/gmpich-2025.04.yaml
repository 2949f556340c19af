name: gmpich
version: '2025.04'
source: easybuild-easyconfigs 5.4.1
gcccore: 13.3.0
mpi: {name: MPICH, version: 4.2.2}
cuda: {version: 12.6.0, nccl: 2.22.3, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '7.5', nccl-tests: 2.16.3}
