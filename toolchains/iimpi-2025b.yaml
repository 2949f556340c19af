name: iimpi
version: 2025b
source: easybuild-easyconfigs 5.4.1
gcccore: 14.3.0
compiler: {name: intel-compilers, version: 2025.2.0}
mpi: {name: impi, version: 2021.16.1}
suites: {osu-micro-benchmarks: 7.5.1}
