name: gompi
version: 2021b
source: easybuild-easyconfigs at commit 9c1f56e168
gcccore: 11.2.0
mpi: {name: OpenMPI, version: 4.1.1}
cuda: {version: 11.4.1, nccl: 2.10.3, ucx_cuda: 1.11.2}
suites: {osu-micro-benchmarks: '5.9', nccl-tests: 2.13.6}
default: false
note: gompi/2021b is archived upstream, so it needs an old robot path, such as easybuild-easyconfigs at commit 9c1f56e168
  (site.robot_paths).
