"""The versionsuffix, dependencies and library prefixes of a cell's easyconfig."""

from benchenv.catalog.cell import Cell
from benchenv.catalog.gpus import PLATFORM
from benchenv.catalog.toolchains import Cuda, Library, Rocm

_CUDA_SUFFIX = "-CUDA-%(cudaver)s"
# Where a recipe finds its libraries: from a module, or for the host toolchain from the environment.
_MODULE_ROOTS: dict[Library, str] = {
    "cuda": "$EBROOTCUDA",
    "nccl": "$EBROOTNCCL",
    "rocm": "$EBROOTHIP",
    "rccl": "$EBROOTRCCL",
}
_HOST_ROOTS: dict[Library, str] = {
    "cuda": "$CUDA_HOME",
    "nccl": "$NCCL_HOME",
    "rocm": "$ROCM_PATH",
    "rccl": "$RCCL_HOME",
}


def version_suffix(cell: Cell) -> str:
    """The versionsuffix with its templates resolved.

    On a toolchain whose version names its CUDA, such as NVHPC/25.9-CUDA-12.9.1, a CUDA build has none. The build for
    host buffers gets one, so that the two are different modules.
    """
    toolchain, toolkit = cell.toolchain, cell.toolchain.toolkit(cell.accel)
    own = "" if cell.accel == "none" else f"-{PLATFORM[cell.accel]}" + (f"-{toolkit}" if toolkit else "")
    if toolchain.cuda and toolchain.label.endswith(f"-CUDA-{toolchain.cuda.version}"):
        own = {"none": "-CPU", "cuda": ""}.get(cell.accel, own)
    return toolchain.versionsuffix + own


def written_suffix(cell: Cell) -> str:
    """The versionsuffix as upstream writes it: with a template for the version of a CUDA dependency."""
    cuda = cell.toolchain.cuda
    if cell.accel == "cuda" and cuda and "CUDA" not in cuda.provided:
        return version_suffix(cell).replace(f"-CUDA-{cuda.version}", _CUDA_SUFFIX)
    return version_suffix(cell)


def dependencies(cell: Cell) -> list[str]:
    """The entries of `dependencies`, as Python source."""
    toolchain, stack = cell.toolchain, cell.toolchain.stack(cell.accel)
    entries = {}
    if isinstance(stack, Cuda):
        literal = f"-CUDA-{stack.version}" if "CUDA" in stack.provided else _CUDA_SUFFIX
        suffix = "versionsuffix" if written_suffix(cell) == literal else ascii(literal)
        # In nccl-tests MPI only starts the ranks, and never sees a device buffer.
        plugins = {"UCX-CUDA": stack.ucx_cuda, "UCC-CUDA": stack.ucc_cuda} if cell.suite.dialect != "nccl" else {}
        libraries = {name: version for name, version in {"NCCL": stack.nccl, **plugins}.items() if version}
        entries["CUDA"] = _entry("CUDA", stack.version, "''", "SYSTEM")
        entries |= {name: _entry(name, version, suffix) for name, version in libraries.items()}
    elif isinstance(stack, Rocm):
        entries = {"HIP": _entry("HIP", stack.version), "RCCL": _entry("RCCL", stack.rccl)}
    entries = {name: entry for name, entry in entries.items() if stack and name not in stack.provided}
    for each in toolchain.dependencies:
        rest = [ascii(str(each.versionsuffix))] if each.versionsuffix or each.system else []
        entries[each.name] = _entry(each.name, each.version, *rest, *(["SYSTEM"] if each.system else []))
    external = [*toolchain.external_modules, *(stack.external_modules if stack else ())]
    return [*entries.values(), *(f"({str(name)!a}, EXTERNAL_MODULE)" for name in external)]


def build_dependencies(cell: Cell) -> list[str]:
    rocm = cell.toolchain.rocm
    if not rocm or cell.suite.build_file != "CMakeLists.txt":
        return []
    tools = {"CMake": rocm.cmake, "HIPIFY": rocm.hipify}
    return [_entry(name, version) for name, version in tools.items() if name not in rocm.provided]


def prefixes(cell: Cell) -> dict[Library, str]:
    toolchain = cell.toolchain
    mpi = f"$EBROOT{toolchain.mpi.name.upper().replace('-', 'MIN')}" if toolchain.mpi else "$MPI_HOME"
    return {"mpi": mpi, **(_HOST_ROOTS if toolchain.is_host else _MODULE_ROOTS), **toolchain.prefixes}


def _entry(name: str, version: str, *rest: str) -> str:
    return f"({', '.join([ascii(str(name)), ascii(str(version)), *rest])})"
