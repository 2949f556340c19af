"""A toolchain in Spack's terms: its compiler, and the versions that Spack may take in place of its own."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from benchenv.catalog import Toolchain
from benchenv.catalog.cell import Cell
from benchenv.catalog.spack import spack_facts
from benchenv.catalog.values import within

_ONEAPI, _AMD = "intel-oneapi-compilers", "llvm-amdgpu"


@dataclass(frozen=True)
class Wanted:
    """A Spack package in the version that a toolchain has."""

    name: str
    #: Empty if the toolchain does not say.
    version: str = ""
    #: The version to take if Spack lacks `version`.
    substitute: str = ""
    #: Whether the version is only preferred, so that any other will do.
    loose: bool = False
    variants: str = ""

    @property
    def versions(self) -> str:
        """The version constraint. Spack takes the newest of a list, and a substitute is the older one."""
        return "@" + ",".join(filter(None, (self.substitute, self.version))) if self.version else ""

    @property
    def spec(self) -> str:
        return self.name if self.loose else self.name + self.versions

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name

    def accepts(self, version: str) -> bool:
        substituted = bool(self.substitute) and is_release_of(version, self.substitute)
        return self.loose or substituted or is_release_of(version, self.version)

    def is_older_gcc_than(self, version: str) -> bool:
        """Whether Spack could not use this compiler after building it with that GCC."""
        return self.name == "gcc" and bool(self.version) and version_key(self.version) < version_key(version)


def version_key(version: str) -> tuple[int, ...]:
    """A version as Spack orders it. Empty for a branch."""
    return tuple(map(int, re.findall(r"\d+", version))) if version[:1].isdigit() else ()


def is_release_of(version: str, wanted: str) -> bool:
    """Whether Spack's `@wanted` takes `version`, as `@2.20.5` takes 2.20.5-1."""
    return not wanted or version == wanted or version.startswith((f"{wanted}.", f"{wanted}-"))


def wanted(name: str, version: str, external: Collection[str], *, loose: bool = False, variants: str = "") -> Wanted:
    """A package by Spack's name and EasyBuild's version. An `external` one is the site's, so it gets no substitute."""
    number = re.sub(r"(?i)-(CUDA|ROCm|GCC).*", "", version)
    substitute = "" if name in external else spack_facts().substitutes.get(name, {}).get(number, "")
    return Wanted(name, number, substitute, loose, variants)


def compiler_of(cell: Cell, external: Collection[str] = ()) -> Wanted | None:
    """The compiler of a cell. None leaves it to Spack, as for the host toolchain."""
    toolchain = cell.toolchain
    if toolchain.is_host:
        return None
    # The builtin rccl-tests takes no other compiler.
    name = _AMD if cell.suite.name == "rccl-tests" else _compiler_name(toolchain)
    mpi = toolchain.mpi.name.lower() if toolchain.mpi else ""
    if name == _AMD:
        # EasyBuild numbers AMD's compiler by LLVM's release, and Spack by ROCm's.
        version = toolchain.toolkit("rocm")
    elif toolchain.compiler:
        version = toolchain.compiler.version
    elif name == "gcc" and not toolchain.gcccore:
        return None
    else:
        version = toolchain.gcccore if name == "gcc" else None
    loose = name == _ONEAPI and mpi == "impi"
    return wanted(name, version or "", external, loose=loose, variants=" +mpi" if mpi == name else "")


def nccl_of(cell: Cell, external: Collection[str] = ()) -> Wanted | None:
    version = cell.toolchain.ccl("cuda") if cell.accel == "cuda" else None
    return wanted("nccl", version, external) if version else None


def needs_old_gcc(cell: Cell) -> bool:
    """Whether the cell needs a GCC that is older than a usual host's. CUDA needs one whatever the compiler is."""
    compiler, gcc = compiler_of(cell), Wanted("gcc", cell.toolchain.gcccore or "")
    uses_gcc = cell.accel == "cuda" or (compiler is not None and compiler.name == "gcc")
    return uses_gcc and gcc.is_older_gcc_than(spack_facts().system_gcc)


def departures(cell: Cell, external: Collection[str] = ()) -> Iterator[str]:
    """Yield each way in which the cell's spec may give something else than its toolchain has."""
    label, compiler = cell.toolchain.label, compiler_of(cell, external)
    for each in (compiler, nccl_of(cell, external)):
        if each and each.substitute:
            yield f"{label} has {each.label}; a Spack that lacks it takes {each.substitute}"
    if compiler and not compiler.version:
        yield f"{label} does not give the version of {compiler.name}, so Spack chooses one"
    if cell.accel == "cuda" and cell.toolchain.cuda and not cell.toolchain.cuda.nccl:
        yield f"{label} does not give the version of its NCCL, so Spack chooses one"
    if compiler and compiler.name != _compiler_name(cell.toolchain):
        yield f"Spack compiles {cell.suite.name} with {compiler.name}, and not with the compiler of {label}"


def compiler_obstacle(cell: Cell) -> str | None:
    """Why Spack would refuse the cell's compiler for its CUDA. None if it would not."""
    compiler, cuda = compiler_of(cell), cell.toolchain.toolkit("cuda")
    if cell.accel != "cuda" or not cuda or not compiler or compiler.name != "llvm":
        return None
    first = spack_facts().cuda_for_clang.get(compiler.version.partition(".")[0])
    if first and not within(cuda, f">={first}"):
        return f"Spack takes LLVM {compiler.version} only with CUDA {first} or later, and not with {cuda}"
    return None


def _compiler_name(toolchain: Toolchain) -> str:
    facts = spack_facts()
    if toolchain.compiler:
        return facts.compilers.get(toolchain.compiler.name.lower(), toolchain.compiler.name.lower())
    # Older toolchain files have no `compiler`, so their MPI, name or ROCm stack must tell.
    if toolchain.mpi and toolchain.mpi.name == "impi":
        return _ONEAPI
    named = (name for name, starts in facts.toolchains.items() if toolchain.name.lower().startswith(starts))
    return next(named, _AMD if toolchain.rocm else "gcc")
