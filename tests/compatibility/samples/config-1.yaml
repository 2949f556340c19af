matrix:
  suites: [osu, nccl-tests]
  versions: {osu: [7.4, 7.5.1]}
  toolchains: [gompi/2022b, gompi/2025b]
  accelerators: [none, cuda]
  managers: [easybuild, spack]
  gpu_archs: [sm_80, 9.0]
  exclude: [{suite: osu, version: 7.4, toolchain: gompi/2025b}]
  include: [{suite: rccl-tests, toolchain: rompi/2025a, gpu_archs: gfx942, manager: easybuild}]
installs:
  - {module: gompi/2025b OSU-Micro-Benchmarks, suite: osu, mpiexec: mpirun}
  - {image: nccl.sqsh, suite: nccl-tests, runtime: pyxis, path: /opt/nccl-tests, mounts: /data, accel: cuda}
run: {profile: full, repeat: 3, timeout: 60, nodes: [1, 2], launcher: srun, pmi: pmix, transport: IB, env: {UCX_TLS: rc}}
slurm: {account: hpc, partitions: {sm_90: h100}, options: --exclusive, build_partition: build, max_jobs: 2}
site:
  eb_args: --parallel=4
  prefix: /opt/easybuild
  spack_externals: [{spec: openmpi@4.1.4, prefix: /usr}]
