name: gmpich
version: 2025b
source: easybuild-easyconfigs 5.4.1
gcccore: 14.3.0
mpi: {name: MPICH, version: 4.3.2}
cuda: {version: 12.9.1, nccl: 2.27.7, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: 7.5.1, nccl-tests: 2.17.6}
