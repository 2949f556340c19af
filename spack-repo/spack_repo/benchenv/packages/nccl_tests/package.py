# Copyright Spack Project Developers. See COPYRIGHT file for details.
#
# SPDX-License-Identifier: (Apache-2.0 OR MIT)

from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.packages.nccl_tests.package import NcclTests as Builtin

from spack.package import *


class NcclTests(Builtin):
    """Tests of the performance and the correctness of NCCL operations."""

    homepage = "https://github.com/NVIDIA/nccl-tests"
    url = "https://github.com/NVIDIA/nccl-tests/archive/v2.19.6.tar.gz"

    version("2.19.6", sha256="adbd3d27ba6c00bd7b7cf98cc8811c6ad860427ecd5de59527466b21472c0d93")
    version("2.18.5", sha256="5b090b10560aa40464d16f8e7e995c2b1499f645d56a2d356c2795671415b596")
    version("2.17.10", sha256="bed903c816034663a06693e2fecb2674059f3c93e8171c99c272e6c622d74e6b")
    version("2.17.6", sha256="38974e70342150ede0e3fb8fd24bfe60ccbde90fa20241716ba8bb338e6b61a0")
    version("2.16.3", sha256="ec373552e216c0df03414718bd588585a1719971b20a5939a2f9488c8ce767eb")
    version("2.13.6", sha256="52b472a58a4918d3221a9b8c4bd9335382643d7e241983918b64692d685cc3d1")

    depends_on("c", type="build")
    for _arch in CudaPackage.cuda_arch_values:
        depends_on(f"nccl cuda_arch={_arch}", when=f"+cuda cuda_arch={_arch}")

    conflicts("@:2.16 ^cuda@13:", msg="CUDA 13 needs C++17, which nccl-tests uses from 2.17.0")

    @property
    def sanity_check_is_file(self):
        known = ["2.19.6", "2.18.5", "2.17.10", "2.17.6", "2.16.3", "2.13.6"]
        if str(self.version) not in known:
            return super().sanity_check_is_file
        files = [
            "bin/all_gather_perf",
            "bin/all_reduce_perf",
            "bin/alltoall_perf",
            "bin/broadcast_perf",
            "bin/gather_perf",
            "bin/hypercube_perf",
            "bin/reduce_perf",
            "bin/reduce_scatter_perf",
            "bin/scatter_perf",
            "bin/sendrecv_perf",
        ]
        if self.spec.satisfies("@2.19:"):
            files += ["bin/alltoallv_perf"]
        return files

    @property
    def build_targets(self):
        spec = self.spec
        targets = [f"CUDA_HOME={spec['cuda'].prefix}", f"NCCL_HOME={spec['nccl'].prefix}"]
        if spec.satisfies("+mpi"):
            # As nvcc's host compiler, the wrapper finds an MPI that is not under lib and include.
            targets += ["MPI=1", f"MPI_HOME={spec['mpi'].prefix}", f"CXX={spec['mpi'].mpicxx}"]
        if not spec.satisfies("cuda_arch=none"):
            gencode = " ".join(self.cuda_flags(spec.variants["cuda_arch"].value))
            targets.append(f"NVCC_GENCODE={gencode}")
        return [each for each in super().build_targets if each not in targets] + targets

    def install(self, spec, prefix):
        mkdirp(prefix.bin)
        install("build/*_perf", prefix.bin)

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
