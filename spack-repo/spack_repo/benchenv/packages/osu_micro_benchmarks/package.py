# Copyright Spack Project Developers. See COPYRIGHT file for details.
#
# SPDX-License-Identifier: (Apache-2.0 OR MIT)

import os

from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage
from spack_repo.builtin.packages.osu_micro_benchmarks.package import OsuMicroBenchmarks as Builtin

from spack.package import *


class OsuMicroBenchmarks(Builtin):
    """OSU Micro-Benchmarks"""

    homepage = "https://mvapich.cse.ohio-state.edu/benchmarks/"
    url = "https://mvapich.cse.ohio-state.edu/download/mvapich/osu-micro-benchmarks-7.5.2.tar.gz"

    version("7.5.2", sha256="618de3d0b1122f73a9229177d2da1e5cd62e431190580cb915f2605849cbbbdc")
    version("7.5.1", sha256="160d0d5e3c3cb022520ecb247e9875bb0973b1d3cadccd6c17624f8407c52e22")
    version("7.5", sha256="1cf84ac5419456202757a757c5f9a4f5c6ecd05c65783c7976421cfd6020b3b3")
    version("7.4", sha256="1edd0c2efa61999409bfb28740a7f39689a5b42b1a1b4c66d1656e5637f7cefc")
    version("7.3", sha256="8fa25b8aaa34e4b07ab3a4f30b7690ab46b038b08d204a853a9b6aa7bdb02f2f")
    version("7.2", sha256="1a4e1f2aab0e65404b3414e23bd46616184b69b6231ce9313d9c630bd6e633c1")
    version("7.1-1", sha256="85f4dd8be1df31255e232852769ae5b82e87a5fb14be2f8eba1ae9de8ffe391a")
    version("6.2", sha256="bb9dbc87dcf8ec6785977a61f6fceee8febf1a682488eaab4c58cf50e4fa985f")
    version("5.9", sha256="d619740a1c2cc7c02a9763931546b320d0fa4093c415ff3873c2958e121c0609")

    # Older releases of the builtin package lack this variant.
    variant("xccl", default=True, when="+cuda", description="Build the NCCL benchmarks")
    variant("xccl", default=True, when="+rocm", description="Build the RCCL benchmarks")

    depends_on("nccl", when="+cuda +xccl")
    for _arch in CudaPackage.cuda_arch_values:
        depends_on(f"nccl cuda_arch={_arch}", when=f"+cuda +xccl cuda_arch={_arch}")
    depends_on("rccl", when="+rocm +xccl")
    for _arch in ROCmPackage.amdgpu_targets:
        depends_on(f"rccl amdgpu_target={_arch}", when=f"+rocm +xccl amdgpu_target={_arch}")

    conflicts("+cuda +rocm +xccl", msg="a build is for NCCL or for RCCL, not for both")

    conflicts("@:7.5.1 +cuda ^cuda@13:", msg="OSU builds with CUDA 13 only from 7.5.2")
    conflicts("@7.1:7.1 +cuda +xccl", msg="three NCCL benchmarks of OSU 7.1 do not compile")
    conflicts("@:7.2 +rocm +xccl", msg="OSU has RCCL benchmarks only from 7.3")

    @property
    def sanity_check_is_file(self):
        known = ["7.5.2", "7.5.1", "7.5", "7.4", "7.3", "7.2", "7.1-1", "6.2", "5.9"]
        if str(self.version) not in known:
            return super().sanity_check_is_file
        files = [
            "libexec/osu-micro-benchmarks/mpi/collective/osu_allreduce",
            "libexec/osu-micro-benchmarks/mpi/collective/osu_alltoall",
            "libexec/osu-micro-benchmarks/mpi/collective/osu_bcast",
            "libexec/osu-micro-benchmarks/mpi/collective/osu_iallreduce",
            "libexec/osu-micro-benchmarks/mpi/one-sided/osu_get_bw",
            "libexec/osu-micro-benchmarks/mpi/one-sided/osu_put_latency",
            "libexec/osu-micro-benchmarks/mpi/pt2pt/osu_bw",
            "libexec/osu-micro-benchmarks/mpi/pt2pt/osu_latency",
            "libexec/osu-micro-benchmarks/mpi/pt2pt/osu_mbw_mr",
            "libexec/osu-micro-benchmarks/mpi/startup/osu_hello",
        ]
        if self.spec.satisfies("@:7.2 +cuda +xccl"):
            files += ["libexec/osu-micro-benchmarks/nccl/pt2pt/osu_nccl_latency"]
        if self.spec.satisfies("@:5 +cuda +xccl"):
            files += ["libexec/osu-micro-benchmarks/nccl/collective/osu_nccl_allreduce"]
        if self.spec.satisfies("@6:7.1 +cuda +xccl"):
            files += ["libexec/osu-micro-benchmarks/c/nccl/collective/osu_nccl_allreduce"]
        if self.spec.satisfies("@7.2:7.2 +cuda +xccl"):
            files += ["libexec/osu-micro-benchmarks/nccl/collective/osu_nccl_allreduce"]
        if self.spec.satisfies("@7.3: +cuda +xccl"):
            files += [
                "libexec/osu-micro-benchmarks/xccl/collective/osu_xccl_allreduce",
                "libexec/osu-micro-benchmarks/xccl/pt2pt/osu_xccl_latency",
            ]
        if self.spec.satisfies("@7.3: +rocm +xccl"):
            files += [
                "libexec/osu-micro-benchmarks/xccl/collective/osu_xccl_allreduce",
                "libexec/osu-micro-benchmarks/xccl/pt2pt/osu_xccl_latency",
            ]
        return files

    def flag_handler(self, name, flags):
        if name == "cflags" and self.spec.satisfies("@=7.3 +cuda"):
            flags.append("-fcommon")
        if name == "cflags" and self.spec.satisfies("@=7.3 +rocm"):
            flags.append("-fcommon")
        if name == "cflags" and self.spec.satisfies("@=7.5.2 +cuda %gcc@15:"):
            flags.append("-std=gnu17")
        if name == "cflags" and self.spec.satisfies("@=7.5.2 +rocm %gcc@15:"):
            flags.append("-std=gnu17")
        if name == "cflags" and self.spec.satisfies("@7.3:7.5.1 +cuda %gcc@15:"):
            flags.append("-std=gnu17")
        if name == "cflags" and self.spec.satisfies("@7.3:7.5.1 +rocm %gcc@15:"):
            flags.append("-std=gnu17")
        return (flags, None, None)

    def configure_args(self):
        spec, args = self.spec, []
        if spec.satisfies("+cuda +xccl"):
            args += ["--enable-ncclomb", f"--with-nccl={spec['nccl'].prefix}"]
        if spec.satisfies("+rocm ~cuda"):
            # --with-rocm alone builds a host-only OSU.
            args += ["--enable-rocm", f"--with-rocm={spec['hip'].prefix}"]
        if spec.satisfies("+rocm +xccl"):
            args += ["--enable-rcclomb", f"--with-rccl={spec['rccl'].prefix}"]
            # configure looks for rccl.h, which RCCL installs in a subdirectory.
            args.append(f"CPPFLAGS=-I{spec['rccl'].prefix.include.rccl}")
        return [each for each in super().configure_args() if each not in args] + args

    def setup_run_environment(self, env):
        super().setup_run_environment(env)
        folders = [
            "libexec/osu-micro-benchmarks/c/nccl/collective",
            "libexec/osu-micro-benchmarks/mpi/collective",
            "libexec/osu-micro-benchmarks/mpi/congestion",
            "libexec/osu-micro-benchmarks/mpi/one-sided",
            "libexec/osu-micro-benchmarks/mpi/pt2pt",
            "libexec/osu-micro-benchmarks/mpi/pt2pt/persistent",
            "libexec/osu-micro-benchmarks/mpi/startup",
            "libexec/osu-micro-benchmarks/nccl/collective",
            "libexec/osu-micro-benchmarks/nccl/pt2pt",
            "libexec/osu-micro-benchmarks/xccl/collective",
            "libexec/osu-micro-benchmarks/xccl/pt2pt",
        ]
        for folder in folders:
            if os.path.isdir(join_path(self.prefix, folder)):
                env.prepend_path("PATH", join_path(self.prefix, folder))

    def _launch(self, ranks, program, *args):
        """Run an installed program as an MPI job, and return what it prints."""
        mpiexec = which("mpiexec", "mpirun", path=self.spec["mpi"].prefix.bin)
        mpiexec = mpiexec or which("mpiexec", "mpirun", required=True)
        # Tests run in a cleaned environment, often as root in a container with few cores.
        mpiexec.add_default_env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        mpiexec.add_default_env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        mpiexec.add_default_env("OMPI_MCA_rmaps_base_oversubscribe", "1")
        mpiexec.add_default_env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
        path = join_path(self.prefix, program)
        return mpiexec("-n", str(ranks), path, *args, output=str.split, error=str.split)

    def _device(self):
        """The kind of GPU buffers that both this build and its MPI take, if any."""
        for accel in ("cuda", "rocm"):
            if self.spec.satisfies(f"+{accel}") and self.spec["mpi"].satisfies(f"+{accel}"):
                return accel
        return None

    def _check_table(self, program, *args):
        """OSU prints no footer, so the last size must be there. It must not ignore GPU buffers."""
        if self.spec.satisfies("@:5.8"):
            raise SkipTest("the test needs the -c option of OSU 5.9 or later")
        program = f"libexec/osu-micro-benchmarks/mpi/{program}"
        expected = [r"\n1024\s+\d\S*\s+Pass"]
        accel = self._device()
        if accel:
            args = ("-d", accel) + args
            expected.append(f"MPI-{accel.upper()}")
        check_outputs(expected, self._launch(2, program, "-m", "4:1024", "-i", "5", "-c", *args))

    def test_latency(self):
        """send checked messages between two ranks"""
        self._check_table("pt2pt/osu_latency", *(("D", "D") if self._device() else ()))

    def test_allreduce(self):
        """check all-reduces of two ranks"""
        # 7.4 sums chars, which fails its own check with Open MPI's AVX operations.
        datatype = ("-T", "mpi_int") if self.spec.satisfies("@7.4") else ()
        self._check_table("collective/osu_allreduce", *datatype)
