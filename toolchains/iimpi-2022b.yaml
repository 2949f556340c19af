name: iimpi
version: 2022b
source: easybuild-easyconfigs 5.4.1
gcccore: 12.2.0
compiler: {name: intel-compilers, version: 2022.2.1}
mpi: {name: impi, version: 2021.7.1}
suites: {osu-micro-benchmarks: '6.2'}
