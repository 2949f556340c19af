name: rompi
version: 2025a
source: easybuild-easyconfigs 5.4.1
gcccore: 14.2.0
compiler: {name: rocm-compilers, version: 19.0.0}
mpi: {name: OpenMPI, version: 5.0.7}
rocm: {version: 6.4.1, rccl: 2.22.3, cmake: 3.31.3, hipify: 19.0.0}
suites: {osu-micro-benchmarks: '7.5'}
