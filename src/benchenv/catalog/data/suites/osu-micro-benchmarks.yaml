name: osu-micro-benchmarks
aliases: [osu]
easybuild_name: OSU-Micro-Benchmarks
homepage: https://mvapich.cse.ohio-state.edu/benchmarks/
description: OSU Micro-Benchmarks
moduleclass: perf
source: >-
  Options and output: observed with OSU 5.9, 6.2, 7.0.1, 7.1-1, 7.2, 7.3, 7.4 and 7.5, the GPU forms with imitated
  GPU libraries. Folders and later versions: read from OSU's makefiles and from easybuild-easyconfigs.
dialect: osu
accels: [none, cuda, rocm]
default_version: "7.5.1"
build_file: configure
url: https://mvapich.cse.ohio-state.edu/download/mvapich/osu-micro-benchmarks-{version}.tar.gz

releases:
  "5.9":
    sha256: d619740a1c2cc7c02a9763931546b320d0fa4093c415ff3873c2958e121c0609
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "6.2":
    sha256: bb9dbc87dcf8ec6785977a61f6fceee8febf1a682488eaab4c58cf50e4fa985f
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.1-1":
    sha256: 85f4dd8be1df31255e232852769ae5b82e87a5fb14be2f8eba1ae9de8ffe391a
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.2":
    sha256: 1a4e1f2aab0e65404b3414e23bd46616184b69b6231ce9313d9c630bd6e633c1
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.3":
    sha256: 8fa25b8aaa34e4b07ab3a4f30b7690ab46b038b08d204a853a9b6aa7bdb02f2f
    checksum: published
    source: spack-packages
  "7.4":
    sha256: 1edd0c2efa61999409bfb28740a7f39689a5b42b1a1b4c66d1656e5637f7cefc
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.5":
    sha256: 1cf84ac5419456202757a757c5f9a4f5c6ecd05c65783c7976421cfd6020b3b3
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.5.1":
    sha256: 160d0d5e3c3cb022520ecb247e9875bb0973b1d3cadccd6c17624f8407c52e22
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.5.2":
    sha256: 618de3d0b1122f73a9229177d2da1e5cd62e431190580cb915f2605849cbbbdc
    checksum: published
    source: spack-packages and easybuild-easyconfigs
  "7.5.3":
    checksum: unknown
    source: none is published

rules:
  - versions: "<7.5.2"
    accels: cuda
    toolkits: ">=13"
    reason: OSU builds with CUDA 13 only from 7.5.2
    source: OSU's CHANGES
  - versions: ">=7.1,<7.2"
    accels: cuda
    reason: three NCCL benchmarks of OSU 7.1 do not compile
    source: observed with OSU 7.1-1
    ccl_only: true
  - versions: "==7.3"
    accels: [cuda, rocm]
    reason: the NCCL and RCCL benchmarks of OSU 7.3 define a variable twice
    source: observed with GCC 12 and NCCL
    cflags: -fcommon
  - versions: "<7.3"
    accels: rocm
    reason: OSU has RCCL benchmarks only from 7.3
    source: OSU's configure.ac (--enable-rcclomb)
    ccl_only: true
  - versions: "==7.5.2"
    accels: [cuda, rocm]
    gccs: ">=15"
    reason: GCC 15 refuses a stray argument in the NCCL and RCCL benchmarks of OSU 7.5.2
    source: easybuilders/easybuild-easyconfigs#26159
    patch:
      name: OSU-Micro-Benchmarks-7.5.2_nccl_stream_global_variable.patch
      sha256: 6aeeb68e290342718990f0413d6f3488d8a82ef3851af6d7fe1e109fd52e456d
      cflags: -std=gnu17
  - versions: ">=7.3,<7.5.2"
    accels: [cuda, rocm]
    gccs: ">=15"
    reason: GCC 15 refuses a stray argument in the NCCL and RCCL benchmarks of OSU 7.3 to 7.5.1
    source: OSU's sources, and easybuilders/easybuild-easyconfigs#26159
    cflags: -std=gnu17

profiles:
  smoke: -m 1:65536 -i 10 -x 2
  full: -m 1:1048576 -i 10 -x 2

smoke:
  - osu_hello
  - osu_latency
  - osu_bw
  - osu_mbw_mr
  - osu_allreduce
  - osu_alltoall
  - osu_bcast
  - osu_iallreduce
  - osu_put_latency
  - osu_get_bw
  - osu_nccl_latency
  - osu_nccl_allreduce
  - osu_xccl_latency
  - osu_xccl_allreduce

families:
  - names: [osu_hello, osu_init]
    folder: libexec/osu-micro-benchmarks/mpi/startup
    shape: startup

  - names: [osu_latency, osu_bw, osu_bibw]
    folder: libexec/osu-micro-benchmarks/mpi/pt2pt
    ranks: two
    max_size: 4194304
    device: placements
    validate: -c
  - names: [osu_mbw_mr, osu_multi_lat]
    folder: libexec/osu-micro-benchmarks/mpi/pt2pt
    ranks: even
    max_size: 4194304
    device: placements
    validate: -c
  - names: osu_latency_mp
    folder: libexec/osu-micro-benchmarks/mpi/pt2pt
    ranks: two
    max_size: 4194304
    validate: -c
  - names: osu_latency_mt
    folder: libexec/osu-micro-benchmarks/mpi/pt2pt
    ranks: two
    max_size: 4194304
    validate: -c -t 1:1  # validation needs as many sending as receiving threads
  - names: osu_partitioned_latency
    folder: libexec/osu-micro-benchmarks/mpi/pt2pt
    versions: ">=7.5"
    optional: true  # it needs an MPI-4 library
    ranks: two
    max_size: 4194304
    partitions: 8
    validate: -c
  - names: [osu_latency_persistent, osu_bw_persistent, osu_bibw_persistent]
    folder: libexec/osu-micro-benchmarks/mpi/pt2pt/persistent
    versions: ">=7.1"
    ranks: two
    max_size: 4194304
    device: placements
    validate: -c
  - names: [osu_bw_fan_in, osu_bw_fan_out]
    folder: libexec/osu-micro-benchmarks/mpi/congestion
    versions: ">=7.4"
    min_hosts: 2
    max_size: 4194304
    device: pair

  - names: [osu_allgather, osu_allgatherv, osu_alltoall, osu_alltoallv, osu_bcast, osu_gather, osu_gatherv,
            osu_scatter, osu_scatterv, osu_iallgather, osu_iallgatherv, osu_ialltoall, osu_ialltoallv,
            osu_ialltoallw, osu_ibcast, osu_igather, osu_igatherv, osu_iscatter, osu_iscatterv]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    device: option
    validate: -c
  - names: osu_alltoallw
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=6.2"
    device: option
    validate: -c
  - names: [osu_allreduce, osu_reduce, osu_reduce_scatter, osu_iallreduce, osu_ireduce]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    element_size: 4
    device: option
    validate: -c
  - names: osu_ireduce_scatter
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=7.0"
    element_size: 4
    device: option
    validate: -c
  - names: [osu_reduce_scatter_block, osu_ireduce_scatter_block]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=7.4"
    element_size: 4
    device: option
    validate: -c
  - names: [osu_barrier, osu_ibarrier]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    shape: single
  - names: [osu_neighbor_allgather, osu_neighbor_allgatherv, osu_neighbor_alltoall, osu_neighbor_alltoallv,
            osu_neighbor_alltoallw, osu_ineighbor_allgather, osu_ineighbor_allgatherv, osu_ineighbor_alltoall,
            osu_ineighbor_alltoallv, osu_ineighbor_alltoallw]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=7.1"
    min_ranks: 3  # on two ranks they print an error and exit 0
    device: option
    validate: -c
  - names: [osu_allgather_persistent, osu_allgatherv_persistent, osu_alltoall_persistent, osu_alltoallv_persistent,
            osu_alltoallw_persistent, osu_bcast_persistent, osu_gather_persistent, osu_gatherv_persistent,
            osu_scatter_persistent, osu_scatterv_persistent]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=7.3"
    optional: true
    device: option
    validate: -c
  - names: [osu_allreduce_persistent, osu_reduce_persistent, osu_reduce_scatter_persistent]
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=7.3"
    optional: true
    element_size: 4
    device: option
    validate: -c
  - names: osu_barrier_persistent
    folder: libexec/osu-micro-benchmarks/mpi/collective
    versions: ">=7.3"
    optional: true
    shape: single

  - names: [osu_put_latency, osu_put_bw, osu_put_bibw, osu_get_latency, osu_get_bw, osu_get_acc_latency]
    folder: libexec/osu-micro-benchmarks/mpi/one-sided
    ranks: two
    max_size: 4194304
    device: pair
  - names: osu_acc_latency
    folder: libexec/osu-micro-benchmarks/mpi/one-sided
    ranks: two
    max_size: 4194304
    device: pair
    validate: -c
  - names: [osu_cas_latency, osu_fop_latency]
    folder: libexec/osu-micro-benchmarks/mpi/one-sided
    ranks: two
    shape: single
    device: pair
    validate: -c

  - names: [osu_nccl_latency, osu_nccl_bw, osu_nccl_bibw]
    folder: libexec/osu-micro-benchmarks/nccl/pt2pt
    versions: "<7.3"
    accels: cuda
    ranks: two
    max_size: 4194304
    gpu_per_rank: true
    device: pair
  - names: [osu_nccl_allgather, osu_nccl_alltoall, osu_nccl_bcast]
    folder: libexec/osu-micro-benchmarks/nccl/collective
    versions: "<6"
    accels: cuda
    gpu_per_rank: true
    device: option
  - names: [osu_nccl_allreduce, osu_nccl_reduce, osu_nccl_reduce_scatter]
    folder: libexec/osu-micro-benchmarks/nccl/collective
    versions: "<6"
    accels: cuda
    element_size: 4
    gpu_per_rank: true
    device: option
  - names: [osu_nccl_allgather, osu_nccl_alltoall, osu_nccl_bcast]
    folder: libexec/osu-micro-benchmarks/c/nccl/collective
    versions: ">=6,<7.2"
    accels: cuda
    gpu_per_rank: true
    device: option
  - names: [osu_nccl_allreduce, osu_nccl_reduce, osu_nccl_reduce_scatter]
    folder: libexec/osu-micro-benchmarks/c/nccl/collective
    versions: ">=6,<7.2"
    accels: cuda
    element_size: 4
    gpu_per_rank: true
    device: option
  - names: [osu_nccl_allgather, osu_nccl_alltoall, osu_nccl_bcast]
    folder: libexec/osu-micro-benchmarks/nccl/collective
    versions: ">=7.2,<7.3"
    accels: cuda
    gpu_per_rank: true
    device: option
  - names: [osu_nccl_allreduce, osu_nccl_reduce, osu_nccl_reduce_scatter]
    folder: libexec/osu-micro-benchmarks/nccl/collective
    versions: ">=7.2,<7.3"
    accels: cuda
    element_size: 4
    gpu_per_rank: true
    device: option
  - names: [osu_xccl_latency, osu_xccl_bw, osu_xccl_bibw]
    folder: libexec/osu-micro-benchmarks/xccl/pt2pt
    versions: ">=7.3"
    accels: [cuda, rocm]
    ranks: two
    max_size: 4194304
    gpu_per_rank: true
    device: pair
  - names: [osu_xccl_allgather, osu_xccl_alltoall, osu_xccl_bcast]
    folder: libexec/osu-micro-benchmarks/xccl/collective
    versions: ">=7.3"
    accels: [cuda, rocm]
    gpu_per_rank: true
    device: option
  - names: [osu_xccl_allreduce, osu_xccl_reduce, osu_xccl_reduce_scatter]
    folder: libexec/osu-micro-benchmarks/xccl/collective
    versions: ">=7.3"
    accels: [cuda, rocm]
    element_size: 4
    gpu_per_rank: true
    device: option

variations:
  # Device buffers
  - {programs: osu_get_acc_latency, device: never}  # it accepts -d and ignores it
  - {programs: "*neighbor_*", versions: "<7.5", device: never}

  # Validation. The first two entries avoid the defects char-reductions and fop-race.
  - programs: &reductions ["osu_reduce*", "osu_ireduce*", "osu_allreduce*", osu_iallreduce]
    versions: ">=7.1"
    validate: -c -T mpi_int
  - {programs: osu_fop_latency, validate: -c -s fence}  # MVAPICH's copy of 7.5 refuses -x 0
  - {programs: [osu_cas_latency, osu_fop_latency], versions: "<7.4", validate: []}
  - {programs: osu_acc_latency, versions: "<7.1", validate: []}
  - {programs: [osu_nccl_allreduce, osu_nccl_reduce, osu_nccl_alltoall], versions: "<7.1", validate: -c}
  - {programs: "*", versions: "<5.9", validate: []}

  # Output
  - {programs: osu_mbw_mr, versions: ">=6,<7.4", repeats_title: true}
  - {programs: [osu_mbw_mr, osu_multi_lat], versions: ">=7.4", shows_buffers: false}
  # Up to 7.5 only a wrong heading tells these from osu_bw. The output of later versions has not been seen.
  - {programs: "osu_bw_fan_*", versions: ">7.5", prints_like: osu_bw}

defects:
  - name: char-reductions
    programs: *reductions
    versions: ">=7.1"
    open_mpi: true
    validation: true
    datatype: MPI_CHAR
    causes: wrong-results
    summary: OSU validates sums of MPI_CHAR, which MPI does not define, and Open MPI's AVX operations give other sums
    remedy: Validate with `-c -T mpi_int`. If that fails too, the data is really wrong.
    source: observed with OSU 7.1-1 to 7.4 and Open MPI 4.1.4

  - name: fop-race
    programs: osu_fop_latency
    versions: ">=7.4"
    validation: true
    unless: [-s fence, -i 1 -x 0]
    causes: wrong-results
    summary: the validation of osu_fop_latency races with its own later iterations, under any MPI
    remedy: Validate with `-c -s fence`. If that fails too, the data is really wrong.
    source: observed with OSU 7.4 and 7.5, Open MPI 4.1.4 and MVAPICH 4.1

  - name: atomic-validation-crash
    programs: [osu_cas_latency, osu_fop_latency]
    versions: ">=7.1,<7.4"
    validation: true
    causes: &crash [crash, exit-status, unknown, mpi-not-gpu-aware]
    summary: osu_cas_latency and osu_fop_latency of OSU 7.1 to 7.3 crash when they validate
    remedy: Leave out `-c`, or use OSU 7.4 or later.
    source: observed with OSU 7.1-1 to 7.3

  - name: atomic-validation-on-rocm
    programs: &atomics [osu_acc_latency, osu_cas_latency, osu_fop_latency]
    buffers: rocm
    validation: true
    drop: validation
    causes: [wrong-results, validation-off, exit-status, unknown]
    summary: OSU cannot validate one-sided atomic operations on ROCm buffers
    remedy: Leave out `-c`, or validate on host buffers.
    source: OSU's osu_util_validation.c, up to 7.5

  - name: open-mpi-device-nonblocking
    programs: ["osu_iall*", osu_ibcast, "osu_ireduce*", "osu_*reduce*_persistent"]
    open_mpi: true
    buffers: [cuda, rocm]
    drop: device buffers
    causes: *crash
    summary: Open MPI does not support device buffers in this non-blocking collective
    remedy: Leave out `-d`, or use another MPI.
    source: Open MPI's list of calls that are not CUDA-aware, and open-mpi/ompi#9845

  - name: open-mpi-device-atomics
    programs: *atomics
    open_mpi: true
    buffers: [cuda, rocm]
    drop: device buffers
    causes: *crash
    summary: Open MPI does not support device buffers in one-sided atomic operations
    remedy: Leave out `-d` and `D D`, or use another MPI.
    source: Open MPI's list of calls that are not CUDA-aware

  - name: open-mpi-device-windows
    programs: ["osu_put_*", osu_get_latency, osu_get_bw]
    open_mpi: true
    buffers: [cuda, rocm]
    causes: *crash
    summary: Open MPI supports MPI_Put and MPI_Get on device buffers, but does not promise that over UCX
    remedy: If osu_bw passes with `D D`, try another one-sided component with OMPI_MCA_osc, or host buffers with --args.
    source: Open MPI's list of calls that do not work with CUDA-aware UCX

  - name: one-sided-bandwidth-hang
    programs: [osu_put_bw, osu_put_bibw, osu_get_bw]
    versions: "==7.3"
    buffers: [cuda, rocm]
    drop: device buffers
    causes: hang
    summary: the one-sided bandwidth benchmarks of OSU 7.3 have hung on device buffers
    remedy: Leave out `-d` and `D D`, or use another version of OSU.
    source: observed with OSU 7.3, Open MPI 4.1.4 and imitated CUDA; the cause was not found

  - name: latency-mt-no-finalize
    programs: osu_latency_mt
    versions: ">=7.2"
    open_mpi: true
    env: {OMPI_MCA_orte_allowed_exit_without_sync: 1, PRTE_MCA_prte_allowed_exit_without_sync: 1}
    causes: [exit-status, unknown]
    summary: osu_latency_mt never calls MPI_Finalize, so Open MPI's launcher exits 1 after a whole table
    remedy: Set OMPI_MCA_orte_allowed_exit_without_sync=1, or in Open MPI 5 PRTE_MCA_prte_allowed_exit_without_sync=1.
    source: observed with OSU 7.2 to 7.5 and Open MPI 4.1.4; the variable of Open MPI 5 is from PRRTE's source

  - name: cas-shared-memory-crash
    programs: osu_cas_latency
    versions: "<7.1"
    open_mpi: true
    buffers: none
    one_node: true
    env: {OMPI_MCA_osc: sm}
    causes: *crash
    summary: a 64-bit MPI_Compare_and_swap crashes in Open MPI's vader transport
    remedy: On one node, set OMPI_MCA_osc=sm.
    source: observed with OSU 5.9 to 7.0.1 and Open MPI 4.1.4

  - name: nccl-needs-accelerator-option
    programs: ["osu_nccl_all*", osu_nccl_bcast, "osu_nccl_reduce*"]
    unless: [-d cuda]
    causes: [device-buffers-ignored, exit-status, no-output, unknown]
    summary: without `-d cuda`, OSU's NCCL collectives stop or run on host memory
    remedy: Add `-d cuda`.
    source: observed with OSU 5.9 to 7.2
