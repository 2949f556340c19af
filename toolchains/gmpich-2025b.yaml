name: gmpich
version: 2025b
source: easybuild-easyconfigs 5.4.1
gcccore: 14.3.0
mpi: {name: MPICH, version: 4.3.2}
suites: {osu-micro-benchmarks: 7.5.1}
