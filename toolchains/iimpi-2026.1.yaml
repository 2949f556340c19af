name: iimpi
version: '2026.1'
source: easybuild-easyconfigs 5.4.1
gcccore: 15.2.0
compiler: {name: intel-compilers, version: 2025.3.3}
mpi: {name: impi, version: 2021.17.2}
suites: {osu-micro-benchmarks: 7.5.2}
