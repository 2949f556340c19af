name: gmpich
version: '2024.06'
source: easybuild-easyconfigs 5.4.1
gcccore: 12.3.0
mpi: {name: MPICH, version: 4.2.1}
suites: {osu-micro-benchmarks: '7.2'}
