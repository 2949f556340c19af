name: gmpich
version: '2025.07'
source: easybuild-easyconfigs 5.4.1
gcccore: 14.2.0
mpi: {name: MPICH, version: 4.3.0}
cuda: {version: 12.8.0, nccl: 2.27.7, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: '7.5', nccl-tests: 2.17.6}
