# The groups need Spack 1.2. They take each compiler from your Spack, or else build it.
# Spack cannot use a GCC that it built with a newer one, so a GCC older than all of yours must be an external.
# Note: gompi/2022a needs gcc@11.3.0 as an external for some specs, which are left out of spack.yaml; --toolchain gompi/2022a adds them
# Note: gompi/2023b has nccl@2.20.5; a Spack that lacks it takes 2.20.3
# Note: gompi/2026.1 has nccl@2.30.4; a Spack that lacks it takes 2.29.7
# Note: iimpi/2026.1 has intel-oneapi-compilers@2025.3.3; a Spack that lacks it takes 2025.3.2
spack:
  specs:
  - group: gcc@12.2.0
    explicit: false
    specs:
    - gcc@12.2.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:12.2.0
        cxx:
          prefer:
          - gcc@:12.2.0
  - group: with gcc@12.2.0
    needs:
    - gcc@12.2.0
    specs:
    - benchenv.nccl-tests@=2.13.6 +mpi +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@12.2.0 ^openmpi@4.1.4 ^cuda@12.0.0 ^nccl@2.16.2
    - benchenv.osu-micro-benchmarks@=6.2 ~cuda~rocm %c,cxx=gcc@12.2.0 ^openmpi@4.1.4
    - benchenv.osu-micro-benchmarks@=6.2 ~rocm +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@12.2.0 ^openmpi@4.1.4 +cuda cuda_arch=70,75,80,90 ^cuda@12.0.0 ^nccl@2.16.2
  - group: gcc@12.3.0
    explicit: false
    specs:
    - gcc@12.3.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:12.3.0
        cxx:
          prefer:
          - gcc@:12.3.0
  - group: with gcc@12.3.0
    needs:
    - gcc@12.3.0
    specs:
    - benchenv.nccl-tests@=2.13.6 +mpi +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@12.3.0 ^openmpi@4.1.5 ^cuda@12.1.1 ^nccl@2.18.3
    - benchenv.osu-micro-benchmarks@=7.2 ~cuda~rocm %c,cxx=gcc@12.3.0 ^mpich@4.2.1
    - benchenv.osu-micro-benchmarks@=7.2 ~cuda~rocm %c,cxx=gcc@12.3.0 ^openmpi@4.1.5
    - benchenv.osu-micro-benchmarks@=7.2 ~rocm +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@12.3.0 ^openmpi@4.1.5 +cuda cuda_arch=70,75,80,90 ^cuda@12.1.1 ^nccl@2.18.3
  - group: gcc@13.2.0
    explicit: false
    specs:
    - gcc@13.2.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:13.2.0
        cxx:
          prefer:
          - gcc@:13.2.0
  - group: with gcc@13.2.0
    needs:
    - gcc@13.2.0
    specs:
    - benchenv.nccl-tests@=2.16.3 +mpi +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@13.2.0 ^openmpi@4.1.6 ^cuda@12.4.0 ^nccl@2.20.3,2.20.5
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=gcc@13.2.0 ^openmpi@4.1.6
    - benchenv.osu-micro-benchmarks@=7.5 ~rocm +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@13.2.0 ^openmpi@4.1.6 +cuda cuda_arch=70,75,80,90 ^cuda@12.4.0 ^nccl@2.20.3,2.20.5
  - group: gcc@13.3.0
    explicit: false
    specs:
    - gcc@13.3.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:13.3.0
        cxx:
          prefer:
          - gcc@:13.3.0
  - group: with gcc@13.3.0
    needs:
    - gcc@13.3.0
    specs:
    - benchenv.nccl-tests@=2.16.3 +mpi +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@13.3.0 ^openmpi@5.0.3 ^cuda@12.6.0 ^nccl@2.22.3
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=gcc@13.3.0 ^mpich@4.2.2
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=gcc@13.3.0 ^openmpi@5.0.3
    - benchenv.osu-micro-benchmarks@=7.5 ~rocm +cuda cuda_arch=70,75,80,90 %c,cxx=gcc@13.3.0 ^openmpi@5.0.3 +cuda cuda_arch=70,75,80,90 ^cuda@12.6.0 ^nccl@2.22.3
  - group: gcc@14.2.0
    explicit: false
    specs:
    - gcc@14.2.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:14.2.0
        cxx:
          prefer:
          - gcc@:14.2.0
  - group: with gcc@14.2.0
    needs:
    - gcc@14.2.0
    specs:
    - benchenv.nccl-tests@=2.17.6 +mpi +cuda cuda_arch=70,75,80,90,100 %c,cxx=gcc@14.2.0 ^openmpi@5.0.7 ^cuda@12.8.0 ^nccl@2.27.7
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=gcc@14.2.0 ^mpich@4.3.0
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=gcc@14.2.0 ^openmpi@5.0.7
    - benchenv.osu-micro-benchmarks@=7.5 ~rocm +cuda cuda_arch=70,75,80,90,100 %c,cxx=gcc@14.2.0 ^openmpi@5.0.7 +cuda cuda_arch=70,75,80,90,100 ^cuda@12.8.0 ^nccl@2.27.7
  - group: gcc@14.3.0
    explicit: false
    specs:
    - gcc@14.3.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:14.3.0
        cxx:
          prefer:
          - gcc@:14.3.0
  - group: with gcc@14.3.0
    needs:
    - gcc@14.3.0
    specs:
    - benchenv.nccl-tests@=2.17.6 +mpi +cuda cuda_arch=70,75,80,90,100 %c,cxx=gcc@14.3.0 ^openmpi@5.0.8 ^cuda@12.9.1 ^nccl@2.27.7
    - benchenv.osu-micro-benchmarks@=7.5.1 ~cuda~rocm %c,cxx=gcc@14.3.0 ^mpich@4.3.2
    - benchenv.osu-micro-benchmarks@=7.5.1 ~cuda~rocm %c,cxx=gcc@14.3.0 ^openmpi@5.0.8
    - benchenv.osu-micro-benchmarks@=7.5.1 ~rocm +cuda cuda_arch=70,75,80,90,100 %c,cxx=gcc@14.3.0 ^openmpi@5.0.8 +cuda cuda_arch=70,75,80,90,100 ^cuda@12.9.1 ^nccl@2.27.7
  - group: gcc@15.2.0
    explicit: false
    specs:
    - gcc@15.2.0
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        c:
          prefer:
          - gcc@:15.2.0
        cxx:
          prefer:
          - gcc@:15.2.0
  - group: with gcc@15.2.0
    needs:
    - gcc@15.2.0
    specs:
    - benchenv.nccl-tests@=2.18.5 +mpi +cuda cuda_arch=75,80,90,100 %c,cxx=gcc@15.2.0 ^openmpi@5.0.10 ^cuda@13.3.0 ^nccl@2.29.7,2.30.4
    - benchenv.osu-micro-benchmarks@=7.5.2 ~cuda~rocm %c,cxx=gcc@15.2.0 ^mpich@5.0.1
    - benchenv.osu-micro-benchmarks@=7.5.2 ~cuda~rocm %c,cxx=gcc@15.2.0 ^openmpi@5.0.10
    - benchenv.osu-micro-benchmarks@=7.5.2 ~rocm +cuda cuda_arch=75,80,90,100 %c,cxx=gcc@15.2.0 ^openmpi@5.0.10 +cuda cuda_arch=75,80,90,100 ^cuda@13.3.0 ^nccl@2.29.7,2.30.4
  - group: intel-oneapi-compilers@2022.1.0
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2022.1.0'
  - group: with intel-oneapi-compilers@2022.1.0
    needs:
    - intel-oneapi-compilers@2022.1.0
    specs:
    - benchenv.osu-micro-benchmarks@=5.9 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.6.0
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2022.1.0'
  - group: intel-oneapi-compilers@2022.2.1
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2022.2.1'
  - group: with intel-oneapi-compilers@2022.2.1
    needs:
    - intel-oneapi-compilers@2022.2.1
    specs:
    - benchenv.osu-micro-benchmarks@=6.2 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.7.1
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2022.2.1'
  - group: intel-oneapi-compilers@2023.1.0
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2023.1.0'
  - group: with intel-oneapi-compilers@2023.1.0
    needs:
    - intel-oneapi-compilers@2023.1.0
    specs:
    - benchenv.osu-micro-benchmarks@=7.1-1 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.9.0
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2023.1.0'
  - group: intel-oneapi-compilers@2023.2.1
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2023.2.1'
  - group: with intel-oneapi-compilers@2023.2.1
    needs:
    - intel-oneapi-compilers@2023.2.1
    specs:
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.10.0
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2023.2.1'
  - group: intel-oneapi-compilers@2024.2.0
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2024.2.0'
  - group: with intel-oneapi-compilers@2024.2.0
    needs:
    - intel-oneapi-compilers@2024.2.0
    specs:
    - benchenv.osu-micro-benchmarks@=7.4 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.13.0
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2024.2.0'
  - group: intel-oneapi-compilers@2025.1.1
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2025.1.1'
  - group: with intel-oneapi-compilers@2025.1.1
    needs:
    - intel-oneapi-compilers@2025.1.1
    specs:
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.15.0
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2025.1.1'
  - group: intel-oneapi-compilers@2025.2.0
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2025.2.0'
  - group: with intel-oneapi-compilers@2025.2.0
    needs:
    - intel-oneapi-compilers@2025.2.0
    specs:
    - benchenv.osu-micro-benchmarks@=7.5.1 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.16.1
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2025.2.0'
  - group: intel-oneapi-compilers@2025.3.3
    explicit: false
    specs:
    - intel-oneapi-compilers
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2025.3.2,2025.3.3'
  - group: with intel-oneapi-compilers@2025.3.3
    needs:
    - intel-oneapi-compilers@2025.3.3
    specs:
    - benchenv.osu-micro-benchmarks@=7.5.2 ~cuda~rocm %c,cxx=intel-oneapi-compilers ^intel-oneapi-mpi@2021.17.2
    override:
      packages:
        intel-oneapi-compilers:
          prefer:
          - '@2025.3.2,2025.3.3'
  - group: llvm-amdgpu@6.4.1
    explicit: false
    specs:
    - llvm-amdgpu@6.4.1
    override:
      config:
        deprecated: true
      concretizer:
        reuse: true
  - group: with llvm-amdgpu@6.4.1
    needs:
    - llvm-amdgpu@6.4.1
    specs:
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda~rocm %c,cxx=llvm-amdgpu@6.4.1 ^openmpi@5.0.7
    - benchenv.osu-micro-benchmarks@=7.5 ~cuda +rocm amdgpu_target=gfx90a,gfx942 %c,cxx=llvm-amdgpu@6.4.1 ^openmpi@5.0.7 +rocm amdgpu_target=gfx90a,gfx942 ^hip@6.4.1 ^rccl@6.4.1
    - benchenv.rccl-tests@=2024.09 +mpi +rocm amdgpu_target=gfx90a,gfx942 %c,cxx=llvm-amdgpu@6.4.1 ^openmpi@5.0.7 ^hip@6.4.1 ^rccl@6.4.1
  concretizer:
    unify: false
    reuse: dependencies
  view: false
  repos:
    benchenv: $env/spack_repo/benchenv
  modules:
    default:
      enable:
      - tcl
      roots:
        tcl: $env/modules
      arch_folder: false
