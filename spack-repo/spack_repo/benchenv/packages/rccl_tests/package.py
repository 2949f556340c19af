# Copyright Spack Project Developers. See COPYRIGHT file for details.
#
# SPDX-License-Identifier: (Apache-2.0 OR MIT)

from spack_repo.builtin.build_systems.rocm import ROCmPackage
from spack_repo.builtin.packages.rccl_tests.package import RcclTests as Builtin

from spack.package import *


class RcclTests(Builtin):
    """Tests of the performance and the correctness of RCCL operations."""

    homepage = "https://github.com/ROCm/rccl-tests"
    url = "https://github.com/ROCm/rccl-tests/archive/ae3e6357cb3514d5649b3b5dfaa80cb2d2af3532.tar.gz"

    version(
        "2024.09",
        sha256="e4717f46b8a3e66f961603a735ce677fdf72162e4df0060e0f3acc46c3135026",
        url="https://github.com/ROCm/rccl-tests/archive/ae3e6357cb3514d5649b3b5dfaa80cb2d2af3532.tar.gz",
    )

    # Not inherited from ROCmPackage, which would refuse builtin's specs: they name no target.
    variant("rocm", default=True, description="Build with ROCm, which is required")
    variant(
        "amdgpu_target",
        description="GPUs to compile for; with none, all the default ones",
        values=any_combination_of(*ROCmPackage.amdgpu_targets),
        sticky=True,
    )

    depends_on("hip +rocm")
    for _arch in ROCmPackage.amdgpu_targets:
        depends_on(f"rccl amdgpu_target={_arch}", when=f"amdgpu_target={_arch}")
    with when("@=2024.09"):
        depends_on("c", type="build")
        depends_on("cmake@3.16:", type="build")
        depends_on("hipify-clang", type="build")
        # Without it the build would clone its own.
        depends_on("rocm-cmake", type="build")

    conflicts("~rocm", msg="rccl-tests needs ROCm")

    conflicts(
        "@=2024.09 ^hip@7:",
        msg="rccl-tests 2024.09 uses ncclFp8E4M3, which the RCCL of ROCm 7 has renamed",
    )

    @property
    def sanity_check_is_file(self):
        known = ["2024.09"]
        if str(self.version) not in known:
            return super().sanity_check_is_file
        files = [
            "bin/all_gather_perf",
            "bin/all_reduce_perf",
            "bin/alltoall_perf",
            "bin/alltoallv_perf",
            "bin/broadcast_perf",
            "bin/gather_perf",
            "bin/hypercube_perf",
            "bin/reduce_perf",
            "bin/reduce_scatter_perf",
            "bin/scatter_perf",
            "bin/sendrecv_perf",
        ]
        return files

    def _release_args(self):
        """The CMake options that differ between versions."""
        spec = self.spec
        values = {
            "CMAKE_CXX_COMPILER": spec["hip"].prefix.bin.hipcc,
            "NO_MPI": spec.satisfies("~mpi"),
            "MPI_PATH": spec["mpi"].prefix if spec.satisfies("+mpi") else "",
        }
        if not spec.satisfies("amdgpu_target=none"):
            values["GPU_TARGETS"] = values["AMDGPU_TARGETS"] = spec.variants["amdgpu_target"].value
        names = ["GPU_TARGETS"]
        if spec.satisfies("@=2024.09"):
            names = ["CMAKE_CXX_COMPILER", "NO_MPI", "MPI_PATH", "AMDGPU_TARGETS"]
        return [self.define(name, values[name]) for name in names if name in values]

    def cmake_args(self):
        return super().cmake_args() + self._release_args()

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

    def test_all_reduce(self):
        """check all-reduces on one GPU, which proves loading and kernels, not communication"""
        args = ["-b", "8", "-e", "1M", "-f", "2", "-g", "1", "-n", "5", "-c", "1"]
        if self.spec.satisfies("+mpi"):
            output = self._launch(1, "bin/all_reduce_perf", *args)
        else:
            output = Executable(self.prefix.bin.all_reduce_perf)(*args, output=str.split)
        check_outputs([r"\n\s*1048576\s", r"Out of bounds values\s*: 0 OK"], output)
