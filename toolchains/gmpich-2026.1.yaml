name: gmpich
version: '2026.1'
source: easybuild-easyconfigs 5.4.1
gcccore: 15.2.0
mpi: {name: MPICH, version: 5.0.1}
cuda: {version: 13.3.0, nccl: 2.30.4, gpu_aware_mpi: false}
suites: {osu-micro-benchmarks: 7.5.2, nccl-tests: 2.18.5}
