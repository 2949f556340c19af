name: gmpich
version: '2025.07'
source: easybuild-easyconfigs 5.4.1
gcccore: 14.2.0
mpi: {name: MPICH, version: 4.3.0}
suites: {osu-micro-benchmarks: '7.5'}
