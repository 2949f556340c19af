name: gmpich
version: '2025.04'
source: easybuild-easyconfigs 5.4.1
gcccore: 13.3.0
mpi: {name: MPICH, version: 4.2.2}
suites: {osu-micro-benchmarks: '7.5'}
