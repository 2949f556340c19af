name: rccl-tests
easybuild_name: RCCL-tests
homepage: https://github.com/ROCm/rccl-tests
description: Tests of the performance and the correctness of RCCL operations.
moduleclass: tools
source: >-
  Options and output: observed with 2024.09, with imitated GPU libraries. The rest: read from the CMake files and sources
  of rccl-tests.
dialect: nccl
accels: rocm
default_version: "2024.09"
build_file: CMakeLists.txt
url: https://github.com/ROCm/rccl-tests/archive/{commit}.tar.gz

# The first repository has no tags, so a version is the year and month of a pinned commit. Since 2026 rccl-tests is
# part of ROCm/rocm-systems, and a version is the ROCm release of its tag.
releases:
  "2024.09":
    commit: ae3e6357cb3514d5649b3b5dfaa80cb2d2af3532
    sha256: e4717f46b8a3e66f961603a735ce677fdf72162e4df0060e0f3acc46c3135026
    cmake_options: [NO_MPI, MPI_PATH, AMDGPU_TARGETS]
    checksum: computed
    source: git archive of the commit; not compared with a download
  "7.13":
    url: &rocm-systems https://github.com/ROCm/rocm-systems/archive/refs/tags/therock-{version}.tar.gz
    start_dir: projects/rccl-tests
    cmake_options: &options [USE_MPI, GPU_TARGETS, EXPLICIT_ROCM_VERSION, CMAKE_TOOLCHAIN_FILE]
    checksum: unknown
    source: none is published for rccl-tests
  "7.14.1":
    url: *rocm-systems
    start_dir: projects/rccl-tests
    cmake_options: *options
    checksum: unknown
    source: none is published for rccl-tests

rules:
  - versions: "==2024.09"
    toolkits: ">=7"
    reason: rccl-tests 2024.09 uses ncclFp8E4M3, which the RCCL of ROCm 7 has renamed
    source: the sources of rccl-tests and RCCL
  - versions: ">=7,<8"
    toolkits: "<7"
    reason: this rccl-tests is for ROCm 7, and the RCCL of ROCm 6 lacks its ncclFloat8e4m3
    source: ROCm/rccl-tests#125

profiles:
  smoke: -b 8 -e 1M -f 2 -g 1 -n 5 -w 1
  full: -b 8 -e 128M -f 2 -g 1 -n 20 -w 5

smoke: [all_reduce_perf, all_gather_perf, broadcast_perf, alltoall_perf, sendrecv_perf]

families:
  - names: [all_reduce_perf, all_gather_perf, broadcast_perf, reduce_perf, reduce_scatter_perf, alltoall_perf,
            gather_perf, scatter_perf, sendrecv_perf, alltoallv_perf]
    min_ranks: 1
    gpu_per_rank: true
    device: always
    validate: -c 1
  - names: hypercube_perf
    ranks: power-of-two
    min_ranks: 1
    gpu_per_rank: true
    device: always
    validate: -c 1
  - names: all_reduce_bias_perf
    optional: true
    min_ranks: 1
    gpu_per_rank: true
    device: always
    validate: -c 1

variations:
  - {programs: alltoallv_perf, rounding: square}
