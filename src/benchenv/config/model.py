"""The keys of `benchenv.yaml`. Names stay as typed here; planning looks them up in the catalog."""

import os
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from benchenv.base import yamlfile
from benchenv.base.errors import InputError
from benchenv.base.yamlfile import Command, Folder, Text, Words
from benchenv.catalog import Profile

FILE_NAME = "benchenv.yaml"
MAX_RANKS = 4096
MAX_REPEAT = 1000
MAX_SECONDS = 7 * 24 * 3600

_Ranks = Annotated[int, Meta(ge=1, le=MAX_RANKS, description=f"a whole number from 1 to {MAX_RANKS}")]
_Repeat = Annotated[int, Meta(ge=1, le=MAX_REPEAT, description=f"a whole number from 1 to {MAX_REPEAT}")]
_Seconds = Annotated[float, Meta(gt=0, le=MAX_SECONDS, description=f"a number of seconds above 0, up to {MAX_SECONDS}")]
_Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z", description="a variable name")]


class CellPattern(Struct, frozen=True):
    """An entry of `include` or `exclude`."""

    suite: Text | None = None
    version: Text | None = None
    toolchain: Text | None = None
    accel: Text | None = None
    gpu_archs: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        if not (self.suite or self.version or self.toolchain or self.accel):
            raise InputError("the entry names no suite, version, toolchain or accel")


class Matrix(Struct, frozen=True):
    suites: tuple[Text, ...] = ()
    #: By suite. A suite that has none gets its usual version for each toolchain.
    versions: dict[Text, tuple[Text, ...]] = {}
    toolchains: tuple[Text, ...] = ()
    accelerators: tuple[Text, ...] = ()
    gpu_archs: tuple[Text, ...] = ()
    include: tuple[CellPattern, ...] = ()
    exclude: tuple[CellPattern, ...] = ()

    def __post_init__(self) -> None:
        if not self.suites and not self.include:
            raise InputError("the matrix has no suites", fix="Add a line such as `suites: [osu]`.")


class Existing(Struct, frozen=True):
    """An install that benchenv did not build."""

    prefix: Path | None = None
    #: Modules to load in order. The last is the one under test.
    module: Words = ()
    mpiexec: Command | None = None
    #: Test only this suite's binaries.
    suite: Text | None = None

    def __post_init__(self) -> None:
        if bool(self.prefix) == bool(self.module):
            raise InputError("an install needs either a prefix or a module, and not both")


class RunOptions(Struct, frozen=True):
    profile: Profile = "smoke"
    benchmarks: tuple[Text, ...] = ()
    #: Replaces the benchmarks' default options.
    args: Words | None = None
    ranks: _Ranks | None = None
    repeat: _Repeat = 1
    timeout: _Seconds = 120.0
    env: dict[_Variable, str] = {}


class Site(Struct, frozen=True):
    eb: Command | None = None
    eb_args: Words = ()
    #: Where EasyBuild builds and installs, in place of its own setting.
    prefix: Path | None = None
    robot_paths: tuple[Folder, ...] = ()
    sources: tuple[Folder, ...] = ()
    overlay: Path | None = None
    mpiexec: Command | None = None
    mpiexec_args: Words = ()
    #: For the host toolchain, where they cannot be found.
    cuda: Folder | None = None
    nccl: Folder | None = None
    rocm: Folder | None = None
    rccl: Folder | None = None


class Config(Struct, frozen=True):
    matrix: Matrix | None = None
    installs: tuple[Existing, ...] = ()
    run: RunOptions = RunOptions()
    site: Site = Site()


def load_config(path: str | os.PathLike[str]) -> Config:
    """Read a config file. Paths in it are relative to its folder."""
    return yamlfile.load(Path(path), Config)
