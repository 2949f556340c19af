# Read from spack-packages of July 2026, and from the toolchain classes of easybuild-framework 5.4.1.

compilers:
  gcc: gcc
  gcccore: gcc
  intel-compilers: intel-oneapi-compilers
  iccifort: intel-oneapi-compilers-classic
  llvm-compilers: llvm
  clang: llvm
  nvidia-compilers: nvhpc
  rocm-compilers: llvm-amdgpu

toolchains:
  gcc: [gompi, gmpich, gmpflf, gmvapich, foss, craygnu, cpegnu]
  intel-oneapi-compilers: [intel, iimpi, iompi, iomkl, iofbf, impich, impmkl, ipsmpi, crayintel, cpeintel]
  llvm: [lompi, lmpich, lmpflf, lfoss, lpsmpi, lpsflf, cgompi, cgoolf, cgmp, cgmv]
  nvhpc: [nvhpc, nvompi, nvofbf, nvpsmpi]
  llvm-amdgpu: [rompi, rfoss, cpeamd]
  aocc: [cpeaocc]
  cce: [craycce, cpecray]
  fj: [ffmpi, fujitsu]
  xl: [xlompi, xlmpich, xlmvapich]

vendor_only: [cce, fj, xl]

# Debian 12's. The limit is spack/spack#51420.
system_gcc: 12.2.0

cuda_for_clang: {17: '12.4', 18: '12.6', 19: '12.7', 20: '13.0', 21: '13.1', 22: '13.4'}

substitutes:
  nccl: {2.20.5: 2.20.3, 2.30.4: 2.29.7}
  intel-oneapi-compilers: {2025.3.3: 2025.3.2}
