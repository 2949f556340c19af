"""A compiler and MPI generation with its GPU stack."""

from msgspec import Struct

from benchenv.catalog.gpus import Accel
from benchenv.catalog.values import Number, Word


class Cuda(Struct, frozen=True, omit_defaults=True):
    version: Number
    nccl: Word
    ucx_cuda: Word | None = None
    ucc_cuda: Word | None = None


class Rocm(Struct, frozen=True):
    version: Number
    rccl: Word
    cmake: Word
    hipify: Word


class Mpi(Struct, frozen=True):
    name: Word
    version: Word


class Toolchain(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: Word
    version: Word | None = None
    #: Where the facts in this file come from.
    source: str
    gcccore: Number | None = None
    mpi: Mpi | None = None
    cuda: Cuda | None = None
    rocm: Rocm | None = None
    #: The version of each suite that this generation gets when the matrix names none.
    suites: dict[Word, Number] = {}
    #: Whether `generate` covers it when it is given no toolchain.
    default: bool = True
    #: A note that is shown to whoever uses this toolchain.
    note: str = ""

    @property
    def is_host(self) -> bool:
        """Whether this stands for whatever is installed here: EasyBuild's SYSTEM toolchain with `mpicc` on PATH."""
        return self.name == "host"

    @property
    def label(self) -> str:
        return f"{self.name}/{self.version}" if self.version else self.name

    def supports(self, accel: Accel) -> bool:
        return self.is_host or accel == "none" or self.toolkit(accel) is not None

    def ccl(self, accel: Accel) -> str | None:
        """The NCCL or RCCL version, if the generation fixes one."""
        return (
            self.cuda.nccl
            if accel == "cuda" and self.cuda
            else self.rocm.rccl
            if accel == "rocm" and self.rocm
            else None
        )

    def toolkit(self, accel: Accel) -> str | None:
        """The CUDA or ROCm version, if the generation fixes one."""
        stack = {"none": None, "cuda": self.cuda, "rocm": self.rocm}[accel]
        return stack.version if stack else None
