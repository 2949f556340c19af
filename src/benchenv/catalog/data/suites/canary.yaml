name: canary
easybuild_name: benchenv-canary
homepage: (none)
description: A small MPI program that shows where its ranks run and checks an all-reduce.
moduleclass: perf
source: The sources in benchenv/canary.
dialect: canary
accels: [none, cuda, rocm]
default_version: "1.0"

profiles:
  smoke: -m 4:1048576 -i 5
  full: -m 4:16777216 -i 20

smoke: [canary_mpi, canary_ccl, canary_gpu_mpi]

families:
  - names: canary_mpi
    min_ranks: 1
  - names: canary_ccl
    accels: [cuda, rocm]
    min_ranks: 1
    gpu_per_rank: true
    device: always
  - names: canary_gpu_mpi
    accels: [cuda, rocm]
    device: always
