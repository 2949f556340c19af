"""Make cells of easyconfigs that someone else wrote."""

from collections.abc import Sequence
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import place_of
from benchenv.catalog import Catalog, Toolchain
from benchenv.catalog.cell import Cell, GivenEasyconfig
from benchenv.catalog.gpus import accel_of
from benchenv.check import Checked, EasyconfigFacts, check_files
from benchenv.config import Site
from benchenv.plan.cells import Cells


def given_cells(
    files: Sequence[Path], site: Site, catalog: Catalog, gpu_archs: Sequence[str]
) -> tuple[Cells, dict[str, Checked]]:
    """Make a cell of each easyconfig file. Also return the result of checking each file, by the cell's name."""
    cells: dict[str, Cell] = {}
    checked = {}
    for result in check_files(files, robot_paths=site.robot_paths, overlay=site.overlay):
        if result.facts is None:
            first = result.findings[0]
            unreadable = next((each for each in result.findings if each.cause in ("parse", "easyblock")), first)
            raise InputError(unreadable.evidence, place=f"{result.path}:{unreadable.line}", fix=unreadable.remedy)
        cell = _cell(Path(result.path), result.facts, catalog, gpu_archs)
        if cells.setdefault(cell.name, cell) is not cell:
            raise InputError("another of the files has the same name", place=result.path)
        checked[cell.name] = result
    for typed in gpu_archs:
        if place_of(typed) == "--gpu-arch" and catalog.architecture(typed).accel not in {
            c.accel for c in cells.values()
        }:
            raise InputError(f"none of the files is built for {typed}", place="--gpu-arch")
    return Cells(tuple(cells.values())), checked


def _cell(path: Path, facts: EasyconfigFacts, catalog: Catalog, gpu_archs: Sequence[str]) -> Cell:
    suite = catalog.suite_built_as(facts.name)
    if suite is None:
        raise InputError(
            f"benchenv has no tests for {facts.name}",
            place=str(path),
            fix="If another of the files depends on it, put its folder in site.robot_paths and use --robot.",
        )
    label = "host" if facts.toolchain_name == "system" else f"{facts.toolchain_name}/{facts.toolchain_version}"
    toolchain = catalog.toolchains.get(label) or Toolchain(
        name=facts.toolchain_name, version=facts.toolchain_version, source=path.name
    )
    # A file whose name promises a GPU build is tested as one, whatever it depends on.
    accel = accel_of([*facts.dependencies, *facts.suffix.split("-")])
    accel = accel if accel in suite.accels else suite.accels[0]
    architectures = map(catalog.architecture, gpu_archs)
    with_ccl = bool({"NCCL", "RCCL"} & set(facts.dependencies))
    return Cell(
        suite,
        facts.version,
        toolchain,
        accel,
        gpu_archs=tuple(dict.fromkeys(each.name for each in architectures if each.accel == accel)),
        given=GivenEasyconfig(absolute(path), path.read_bytes().decode(), facts.sha256 or "", with_ccl, facts.patches),
    )
