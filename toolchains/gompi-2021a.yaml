name: gompi
version: 2021a
source: easybuild-easyconfigs at commit 9c1f56e168
gcccore: 10.3.0
mpi: {name: OpenMPI, version: 4.1.1}
cuda: {version: 11.3.1, nccl: 2.10.3, ucx_cuda: 1.10.0}
suites: {osu-micro-benchmarks: '5.9', nccl-tests: 2.13.6}
default: false
note: gompi/2021a is archived upstream, so it needs an old robot path, such as easybuild-easyconfigs at commit 9c1f56e168
  (site.robot_paths).
