name: gmpich
version: '2026.1'
source: easybuild-easyconfigs 5.4.1
gcccore: 15.2.0
mpi: {name: MPICH, version: 5.0.1}
suites: {osu-micro-benchmarks: 7.5.2}
