name: nccl-tests
easybuild_name: NCCL-tests
homepage: https://github.com/NVIDIA/nccl-tests
description: Tests of the performance and the correctness of NCCL operations.
moduleclass: tools
source: >-
  Options and output: observed with 2.13.6 and 2.19.6, with imitated GPU libraries. The rest: read from the makefiles and
  sources of nccl-tests, up to 2.19.6.
dialect: nccl
accels: cuda
default_version: "2.19.6"
url: https://github.com/NVIDIA/nccl-tests/archive/v{version}.tar.gz

releases:
  "2.13.6":
    sha256: 52b472a58a4918d3221a9b8c4bd9335382643d7e241983918b64692d685cc3d1
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "2.16.3":
    sha256: ec373552e216c0df03414718bd588585a1719971b20a5939a2f9488c8ce767eb
    checksum: published
    source: spack-packages
  "2.17.6":
    sha256: 38974e70342150ede0e3fb8fd24bfe60ccbde90fa20241716ba8bb338e6b61a0
    checksum: published
    source: spack-packages
  "2.17.10":
    sha256: bed903c816034663a06693e2fecb2674059f3c93e8171c99c272e6c622d74e6b
    checksum: computed
    source: git archive of the tag v2.17.10; not compared with a download
  "2.18.5":
    sha256: 5b090b10560aa40464d16f8e7e995c2b1499f645d56a2d356c2795671415b596
    checksum: computed
    source: git archive of the tag v2.18.5; not compared with a download
  "2.19.6":
    sha256: adbd3d27ba6c00bd7b7cf98cc8811c6ad860427ecd5de59527466b21472c0d93
    checksum: computed
    source: git archive of the tag v2.19.6; not compared with a download
  "2.20.0":
    checksum: unknown
    source: none is published
  "2.21.1":
    checksum: unknown
    source: none is published

rules:
  - versions: "<2.17"
    toolkits: ">=13"
    reason: CUDA 13 needs C++17, which nccl-tests uses from 2.17.0
    source: the makefiles of nccl-tests
  - versions: ">=2.17,<2.17.10"
    ccls: ">=2.30"
    warning: true
    reason: recent NCCL headers need nvcc's --extended-lambda, which nccl-tests passes from 2.17.10
    source: the makefiles of nccl-tests
  - versions: "<2.16.9"
    gccs: ">=14"
    warning: true
    reason: this version is compiled as C++11, in which nvcc has failed on the headers of GCC 14
    source: NVIDIA/nccl#1751, for NCCL itself

profiles:
  smoke: -b 8 -e 1M -f 2 -g 1 -n 5 -w 1
  full: -b 8 -e 128M -f 2 -g 1 -n 20 -w 5

smoke: [all_reduce_perf, all_gather_perf, broadcast_perf, alltoall_perf, sendrecv_perf]

families:
  - names: [all_reduce_perf, all_gather_perf, broadcast_perf, reduce_perf, reduce_scatter_perf, alltoall_perf,
            gather_perf, scatter_perf, sendrecv_perf]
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
  - names: alltoallv_perf
    versions: ">=2.19"
    min_ranks: 1
    gpu_per_rank: true
    device: always
    validate: -c 1

variations:
  - {programs: alltoallv_perf, rounding: twice}
