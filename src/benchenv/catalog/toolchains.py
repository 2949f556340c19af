"""A compiler and MPI generation with its GPU stack."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from benchenv.base.errors import InputError
from benchenv.catalog.gpus import Accel
from benchenv.catalog.values import Number, Word

_Suffix = Annotated[str, Meta(pattern=r"^(-[A-Za-z0-9._+-]{1,99})?\Z", description="a suffix such as -CUDA-12.9.1")]
_Module = Annotated[str, Meta(pattern=r"^\w[\w.+/-]{0,199}\Z", description="a module such as cray-mpich/8.1.28")]
_Prefix = Annotated[
    str, Meta(pattern=r"^[$/]([\w.+/-]|%\(arch\)s){1,199}\Z", description="a path such as $MPICH_DIR or /opt/nccl")
]
_Options = Annotated[
    str, Meta(pattern=r"^[\w@+=:,./$ -]{1,999}\Z", description="options without quotes, such as --with-x=$EBROOTX")
]
#: The libraries whose prefixes a recipe passes to a suite's build.
Library = Literal["mpi", "cuda", "nccl", "rocm", "rccl"]


class Dependency(Struct, frozen=True, omit_defaults=True):
    """An entry of an easyconfig's `dependencies`."""

    name: Word
    version: Word
    versionsuffix: _Suffix = ""
    #: Whether it is built with EasyBuild's SYSTEM toolchain.
    system: bool = False


class Cuda(Struct, frozen=True, omit_defaults=True):
    version: Number
    #: May be left out if NCCL is `provided`.
    nccl: Word | None = None
    ucx_cuda: Word | None = None
    ucc_cuda: Word | None = None
    #: Whether the MPI takes device buffers. If not, only the NCCL benchmarks run on the GPU.
    gpu_aware_mpi: bool = True
    #: What the toolchain or the external modules load already, so that it is no dependency.
    provided: tuple[Literal["CUDA", "NCCL"], ...] = ()
    #: Modules that EasyBuild did not install, for CUDA builds only.
    external_modules: tuple[_Module, ...] = ()

    def __post_init__(self) -> None:
        if not self.nccl and "NCCL" not in self.provided:
            raise InputError("the key 'nccl' is missing")


class Rocm(Struct, frozen=True, omit_defaults=True):
    version: Number
    rccl: Word
    cmake: Word
    hipify: Word
    #: These three mean what they mean for CUDA.
    gpu_aware_mpi: bool = True
    provided: tuple[Literal["HIP", "RCCL", "HIPIFY", "CMake"], ...] = ()
    external_modules: tuple[_Module, ...] = ()


class Mpi(Struct, frozen=True):
    name: Word
    version: Word


class Compiler(Struct, frozen=True):
    """A compiler by EasyBuild's name, such as intel-compilers, llvm-compilers or nvidia-compilers."""

    name: Word
    version: Word


class Toolchain(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: Word
    version: Word | None = None
    #: Where the facts in this file come from.
    source: str
    gcccore: Number | None = None
    #: The compiler, if it is not the GCC of `gcccore`.
    compiler: Compiler | None = None
    mpi: Mpi | None = None
    cuda: Cuda | None = None
    rocm: Rocm | None = None
    #: The version of each suite that this generation gets when the matrix names none.
    suites: dict[Word, Number] = {}
    #: Whether `generate` covers it when it is given no toolchain.
    default: bool = True
    #: A note that is shown to whoever uses this toolchain.
    note: str = ""

    #: The rest goes into every easyconfig on this toolchain. If `dependencies` has the MPI, its own mpicc is used.
    dependencies: tuple[Dependency, ...] = ()
    external_modules: tuple[_Module, ...] = ()
    versionsuffix: _Suffix = ""
    toolchainopts: dict[Word, _Options] = {}
    #: By suite: further options for its configure, make or CMake.
    options: dict[Word, _Options] = {}
    #: Where a library is, if its module sets no $EBROOT variable.
    prefixes: dict[Library, _Prefix] = {}

    @property
    def is_host(self) -> bool:
        """Whether this stands for whatever is installed here: EasyBuild's SYSTEM toolchain with `mpicc` on PATH."""
        return self.name == "host"

    @property
    def is_system(self) -> bool:
        """Whether its easyconfigs have the SYSTEM toolchain. Unlike `host`, `system` gets its MPI from a module."""
        return self.name in ("host", "system")

    @property
    def label(self) -> str:
        return f"{self.name}/{self.version}" if self.version else self.name

    @property
    def has_mpi_wrappers(self) -> bool:
        """Whether EasyBuild knows its MPI, and so can compile with the MPI's wrappers (`usempi`)."""
        return self.mpi is not None and all(each.name != self.mpi.name for each in self.dependencies)

    def stack(self, accel: Accel) -> Cuda | Rocm | None:
        return {"none": None, "cuda": self.cuda, "rocm": self.rocm}[accel]

    def supports(self, accel: Accel) -> bool:
        return self.is_host or accel == "none" or self.toolkit(accel) is not None

    def ccl(self, accel: Accel) -> str | None:
        """The NCCL or RCCL version, if the generation fixes one."""
        stack = self.stack(accel)
        return stack.nccl if isinstance(stack, Cuda) else stack.rccl if stack else None

    def toolkit(self, accel: Accel) -> str | None:
        """The CUDA or ROCm version, if the generation fixes one."""
        stack = self.stack(accel)
        return stack.version if stack else None

    def is_gpu_aware(self, accel: Accel) -> bool:
        """False if the toolchain says that its MPI takes no device buffers."""
        stack = self.stack(accel)
        return stack is None or stack.gpu_aware_mpi
