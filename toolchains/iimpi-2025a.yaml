name: iimpi
version: 2025a
source: easybuild-easyconfigs 5.4.1
gcccore: 14.2.0
compiler: {name: intel-compilers, version: 2025.1.1}
mpi: {name: impi, version: 2021.15.0}
suites: {osu-micro-benchmarks: '7.5'}
