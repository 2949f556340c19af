name: iimpi
version: 2023a
source: easybuild-easyconfigs 5.4.1
gcccore: 12.3.0
compiler: {name: intel-compilers, version: 2023.1.0}
mpi: {name: impi, version: 2021.9.0}
suites: {osu-micro-benchmarks: 7.1-1}
