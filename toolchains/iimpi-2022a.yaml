name: iimpi
version: 2022a
source: easybuild-easyconfigs 5.4.1
gcccore: 11.3.0
compiler: {name: intel-compilers, version: 2022.1.0}
mpi: {name: impi, version: 2021.6.0}
suites: {osu-micro-benchmarks: '5.9'}
