"""Make cells of easyconfigs that someone else wrote. Those that are not of a suite are dependencies."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import suggest
from benchenv.catalog import Accel, Catalog, Suite, Toolchain
from benchenv.catalog.cell import Cell, GivenEasyconfig
from benchenv.catalog.gpus import accel_of
from benchenv.check import Checked, EasyconfigFacts, check_files
from benchenv.config import Site
from benchenv.upstream.layout import easyconfigs_of
from benchenv.upstream.site_trees import robot_roots


def easyconfig_paths(files: Sequence[Path], site: Site) -> list[Path]:
    """The easyconfigs that the user means: files, all those in a folder, or a bare name from the robot path."""
    paths: list[Path] = []
    for file in files:
        if file.is_dir():
            found = sorted(path for path in file.rglob("*.eb") if not _is_hidden(path.relative_to(file)))
            if not found:
                raise InputError("it holds no easyconfig", place=str(file))
            paths += found
        elif not file.exists() and re.fullmatch(r"\w[\w.+-]*", str(file)):
            paths.append(_on_robot_path(str(file), site))
        elif file.suffix != ".patch" or not file.exists():
            paths.append(file)
    return list({absolute(path): path for path in paths}.values())


def read_easyconfigs(paths: Sequence[Path], site: Site) -> list[tuple[Checked, EasyconfigFacts]]:
    """Check easyconfigs and say what each builds. This runs them as Python."""
    read, names = [], set()
    for result in check_files(paths, trees=site.trees, robot_paths=site.robot_paths, overlay=site.overlay):
        if result.facts is None:
            if not result.findings or Path(result.path).name == "package.py":
                raise InputError("this is not an easyconfig", place=result.path)
            first = result.findings[0]
            unreadable = next((each for each in result.findings if each.cause in ("parse", "easyblock")), first)
            raise InputError(unreadable.evidence, place=f"{result.path}:{unreadable.line}", fix=unreadable.remedy)
        if Path(result.path).stem in names:
            raise InputError("another of the files has the same name", place=result.path)
        names.add(Path(result.path).stem)
        read.append((result, result.facts))
    return read


def suite_cell(path: Path, facts: EasyconfigFacts, suite: Suite, catalog: Catalog, gpu_archs: Sequence[str]) -> Cell:
    text = path.read_bytes().decode()
    toolchain = _toolchain(facts, path)
    with suppress(InputError):
        toolchain = catalog.toolchain(toolchain.label)
    provided = toolchain.cuda.provided if toolchain.cuda and re.search("--enable-cuda|ACCEL=cuda", text) else ()
    # A file whose name promises a GPU build is tested as one, whatever it depends on.
    accel: Accel = accel_of([*facts.dependencies, *provided, *facts.suffix.split("-")])
    accel = accel if accel in suite.accels else suite.accels[0]
    architectures = map(catalog.architecture, gpu_archs)
    with_ccl = bool({"NCCL", "RCCL"} & set(facts.dependencies) or re.search("--enable-[nr]cclomb", text))
    return Cell(
        suite,
        facts.version,
        toolchain,
        accel,
        gpu_archs=tuple(dict.fromkeys(each.name for each in architectures if each.accel == accel)),
        given=GivenEasyconfig(absolute(path), text, facts.sha256 or "", with_ccl, facts.patches),
    )


def dependency_cell(path: Path, name: str, version: str, toolchain: str, patches: dict[str, str]) -> Cell:
    """A cell that is built and never run. Its suite stands for the package, and has no benchmarks."""
    package = Suite(name, name, "", "", "", path.name, "canary", ("none",), version, {}, (), ())
    toolchain_name, _, toolchain_version = toolchain.removesuffix("/system").partition("/")
    return Cell(
        package,
        version,
        Toolchain(name=toolchain_name, version=toolchain_version or None, source=path.name),
        "none",
        given=GivenEasyconfig(absolute(path), path.read_bytes().decode(), "", False, patches),
    )


def _toolchain(facts: EasyconfigFacts, path: Path) -> Toolchain:
    if facts.toolchain_name != "system":
        return Toolchain(name=facts.toolchain_name, version=facts.toolchain_version, source=path.name)
    # On SYSTEM the MPI is that of the host, unless a module supplies one.
    return Toolchain(name="system" if facts.has_mpi_module else "host", source=path.name)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _on_robot_path(name: str, site: Site) -> Path:
    roots, file_name = robot_roots(site), name.removesuffix(".eb") + ".eb"
    # The name of the software may have hyphens too, so try each possible end of it.
    software = [name[: match.start()] for match in re.finditer("-", name)]
    paths = [path for each in software for path in easyconfigs_of(each, roots)]
    if found := next((path for path in paths if path.name == file_name), None):
        return found
    fix = suggest(file_name, [path.name for path in paths]).partition(" Valid: ")[0]
    raise InputError("there is no such file, here or on the robot path", place=name, fix=fix)
