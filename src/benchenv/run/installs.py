"""Make an install ready to test: load it, find its binaries and its launcher."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from benchenv.base import shell
from benchenv.base.errors import InputError, ToolError
from benchenv.base.files import absolute, is_program, which
from benchenv.base.later import Later
from benchenv.base.names import place_of
from benchenv.catalog import Catalog, Suite
from benchenv.config import Existing, Site
from benchenv.host.modules import Loader, Modules, find_modules_tool
from benchenv.host.stack import describe_mpi
from benchenv.plan.cells import Cell
from benchenv.plan.runs import Contents
from benchenv.record.model import Fingerprint, Install
from benchenv.record.privacy import publishable
from benchenv.run.binaries import find_binaries, identify
from benchenv.run.containers import Container, open_container
from benchenv.run.elf import read_program
from benchenv.run.fingerprint import take_fingerprint

OPEN_MPI_LIBRARIES = ("libmpi.so.40", "libmpi.so.20", "libmpi.so.80", "libopen-pal")
OPEN_MPI_LAUNCHERS = ("orterun", "prte", "prterun")


class Loaded(Struct, frozen=True):
    """An environment, and the bash lines that recreate it."""

    env: Mapping[str, str]
    setup: tuple[str, ...]
    modules: tuple[str, ...] = ()
    #: Those of the lines that load the install itself.
    loading: tuple[str, ...] = ()


@dataclass(frozen=True)
class Target:
    """One suite of an install, ready to launch."""

    name: str
    origin: Literal["cell", "prefix", "module", "spec", "image"]
    location: Path
    contents: Contents
    binaries: Mapping[str, Path]
    loaded: Loaded
    #: None if there is none, and srun can take its place.
    mpiexec: Path | None
    container: Container | None = None
    #: The MPI of a cell that is not built yet.
    expected_mpi: str | None = None
    #: Fingerprints that were begun ahead of time, by the benchmarks that they are for.
    _begun: dict[tuple[str, ...], Later[Fingerprint]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def _mpi(self) -> Later[str | None]:
        mpiexec = self.mpiexec
        return Later(
            lambda: describe_mpi(mpiexec, self.loaded.env) if mpiexec and mpiexec.is_file() else self.expected_mpi
        )

    @property
    def mpi(self) -> str | None:
        return self._mpi.result()

    @property
    def _own(self) -> list[Path]:
        return [self.binaries[name] for name in self.contents.binaries if name in self.binaries]

    def look_ahead(self, settings: Mapping[str, str], tested: tuple[str, ...]) -> None:
        """Begin what `describe` waits for."""
        _ = self._mpi
        if self.container is None and tested not in self._begun:
            env = {**self.loaded.env, **settings}
            self._begun[tested] = Later(lambda: take_fingerprint(self.location, self._own, env, tested))

    def describe(self, settings: Mapping[str, str], by_mpiexec: bool, tested: tuple[str, ...]) -> Install:
        """`tested` are the benchmarks that are run."""
        self.look_ahead(settings, tested)
        env = {**self.loaded.env, **settings}
        return Install(
            name=self.name,
            suite=self.contents.suite.name,
            version=self.contents.version,
            accel=self.contents.accel,
            origin=self.origin,
            location=self.container.image if self.container else str(self.location),
            modules=self.loaded.modules,
            mpiexec=str(self.mpiexec) if by_mpiexec else None,
            mpi=self.mpi if by_mpiexec else None,
            environment=dict.fromkeys(settings, "(not recorded)") | publishable(env),
            folders=tuple(dict.fromkeys(str(path.parent) for path in self._own)),
            setup=(*self.loaded.loading, *shell.exports(publishable(settings))),
            fingerprint=None if self.container else self._begun.pop(tested).result(),
        )


def load(loader: Loader | None, env: Mapping[str, str]) -> Loaded:
    setup = tuple(shell.exports(publishable(env)))
    if loader is None:
        return Loaded(env, setup)
    own = tuple(loader.shell_lines())
    return Loaded(loader.environment(env), setup + own, loader.names, own)


def open_cell(cell: Cell, prefix: Path, loaded: Loaded, mpiexec: str | None, catalog: Catalog, srun: bool) -> Target:
    root = loaded.env.get("EBROOT" + cell.suite.easybuild_name.upper().replace("-", "MIN"))
    if cell.manager == "easybuild" and (not root or Path(root).resolve() != prefix.resolve()):
        raise ToolError(
            f"loading {loaded.modules[-1]} gave the install in {root}, not the one in {prefix}",
            fix="Unload the other module of that name, or take its folder off MODULEPATH.",
        )
    binaries = find_binaries([prefix], catalog)
    launcher = _launcher(mpiexec, loaded.env, srun)
    contents = _with_mpi(Contents.of_cell(cell, sorted(binaries)), binaries, launcher)
    return Target(cell.name, "cell", prefix, contents, binaries, loaded, launcher)


def _with_mpi(contents: Contents, binaries: Mapping[str, Path], mpiexec: Path | None) -> Contents:
    """Say whether the install uses Open MPI: by the library of a GPU build, or else by the launcher's real name."""
    smoke = [binaries[name] for name in contents.suite.smoke if name in binaries] or list(binaries.values())
    needed = read_program(smoke[-1], if_gpu=True).needed if smoke else ()
    launcher = mpiexec.resolve().name if mpiexec else ""
    if any(name.startswith("libmpi") for name in needed):
        return replace(contents, open_mpi=any(name.startswith(OPEN_MPI_LIBRARIES) for name in needed))
    if launcher in OPEN_MPI_LAUNCHERS or "hydra" in launcher:
        return replace(contents, open_mpi=launcher in OPEN_MPI_LAUNCHERS)
    return contents


def open_existing(existing: Existing, site: Site, catalog: Catalog, env: Mapping[str, str], srun: bool) -> list[Target]:
    """`srun` says that an install needs no mpiexec."""
    only = catalog.suite(existing.suite) if existing.suite else None
    mpiexec = existing.mpiexec
    if existing.image:
        return [_open_image(existing, only, site, env, srun)]
    origin: Literal["prefix", "module", "spec"]
    if existing.prefix:
        prefix = absolute(existing.prefix)
        if not prefix.is_dir():
            raise InputError("there is no such folder", place=str(prefix), fix="Correct the prefix.")
        origin, label, folders, loaded = "prefix", prefix.name, [prefix], load(None, env)
        if not mpiexec and is_program(prefix / "bin/mpiexec"):
            mpiexec = str(prefix / "bin/mpiexec")
    elif existing.spec:
        from benchenv.run.specs import find_spec

        found, loader = find_spec(existing.spec, site, catalog, env)
        origin, label, folders, loaded = "spec", f"{found.version}-{found.hash[:7]}", [found.prefix], load(loader, env)
        mpiexec = mpiexec or site.mpiexec or (str(found.mpiexec) if found.mpiexec else None)
    else:
        if options := [name for name in existing.module if name.startswith("-") or not name.strip()]:
            raise InputError(f"{options[0]!r} is not a module name")
        tool = find_modules_tool(env)
        loaded = load(Modules(tool, tuple(("load", name) for name in existing.module), env.get("MODULEPATH", "")), env)
        origin, label, folders = "module", existing.module[-1], tool.own_folders(existing.module[-1], loaded.env)

    binaries = find_binaries(folders, catalog)
    suites = identify(binaries, catalog, only)
    if not suites:
        raise InputError(
            f"found no binaries of {only.name if only else ', '.join(catalog.suites)}",
            place=str(existing.prefix or existing.spec or f"module {label}"),
            fix="Expected executable files such as osu_latency or all_reduce_perf in it or below it.",
        )
    launcher = _launcher(mpiexec or site.mpiexec, loaded.env, srun)
    suites = [_with_mpi(each, binaries, launcher) for each in suites]
    return [
        Target(f"{each.suite.name}@{label}", origin, folders[0], each, binaries, loaded, launcher) for each in suites
    ]


def _open_image(existing: Existing, suite: Suite | None, site: Site, env: Mapping[str, str], srun: bool) -> Target:
    """An image may be in a registry that only the nodes reach, so it is taken to hold what its suite should."""
    if suite is None:
        raise InputError("an image needs the name of its suite", place=existing.image or "", fix="Add --suite.")
    container = open_container(existing, env)
    if container.runtime == "pyxis" and not srun:
        raise InputError("pyxis starts containers only through srun", fix="Use --scheduler slurm and --launcher srun.")
    accel = existing.accel or suite.accels[0]
    if accel not in suite.accels:
        raise InputError(f"{suite.name} has no {accel} form", place="--accel")
    names = [each.name for each in suite.benchmarks(suite.default_version, accel) if not each.family.optional]
    mpiexec = _launcher(existing.mpiexec or site.mpiexec, env, srun)
    name, contents = f"{suite.name}@{Path(container.image).name}", Contents(suite, None, accel, names)
    return Target(name, "image", Path(container.image), contents, {}, load(None, env), mpiexec, container)


def _launcher(chosen: str | None, env: Mapping[str, str], optional: bool) -> Path | None:
    if optional and not chosen and not (which("mpiexec", env) or which("mpirun", env)):
        return None
    return find_launcher(chosen, env)


def find_launcher(chosen: str | None, env: Mapping[str, str]) -> Path:
    found = which(chosen, env) if chosen else which("mpiexec", env) or which("mpirun", env)
    if not found:
        raise ToolError(
            f"the launcher {chosen or 'mpiexec'} was not found, or is not executable",
            place=place_of(chosen or ""),
            fix="Name the mpiexec of the MPI that the binaries were built with: --mpiexec PATH.",
        )
    return found
