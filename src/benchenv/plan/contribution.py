"""Plan the test of a contribution: its benchmarks, its dependencies in order, and the canary on top of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.files import absolute
from benchenv.base.names import place_of
from benchenv.catalog.cell import Cell
from benchenv.check import Checked
from benchenv.config import Site
from benchenv.plan.cells import Cells, Selection
from benchenv.plan.easyconfigs import dependency_cell, easyconfig_paths, read_easyconfigs, suite_cell
from benchenv.upstream.site_trees import site_catalog


@dataclass(frozen=True)
class GivenCells:
    cells: Cells
    #: The files that are not of the suites, each after those that it needs.
    dependencies: tuple[Cell, ...]
    #: The result of checking each file, by the name of its cell.
    checked: dict[str, Checked]
    #: The site, with the folders of the dependencies first on its robot path.
    site: Site

    def dependencies_for(self, chosen: Sequence[Cell]) -> tuple[Cell, ...]:
        """The dependencies to build with a part of the cells: all but those that only the other cells need."""
        of_any = {name for cell in self.cells.cells for name in cell.needs}
        wanted = [*chosen, *(each for each in self.dependencies if each.name not in of_any)]
        names = {name for cell in wanted for name in (cell.name, *cell.needs)}
        return tuple(each for each in self.dependencies if each.name in names)


def given_cells(files: Sequence[Path], site: Site, selection: Selection, gpu_archs: Sequence[str]) -> GivenCells:
    read = read_easyconfigs(easyconfig_paths(files, site), site)
    checked = {Path(result.path).stem: result for result, _ in read}
    suite_built_as = site_catalog(site).suite_built_as
    dependencies = [
        dependency_cell(Path(result.path), facts.name, facts.version, facts.toolchain, facts.patches)
        for result, facts in read
        if not suite_built_as(facts.name)
    ]
    if (selection and not dependencies) or "spack" in map(str.lower, selection.managers):
        raise InputError(
            "the easyconfigs of benchmarks cannot go with --manager, --suite, --version, --toolchain or --accel",
            fix="Those options choose what is built on top of an MPI or another dependency.",
        )
    site = with_folders_of(site, [cell.given.path for cell in dependencies if cell.given])
    catalog = site_catalog(site)
    cells = Cells(
        tuple(
            suite_cell(Path(result.path), facts, suite, catalog, gpu_archs)
            for result, facts in read
            if (suite := suite_built_as(facts.name))
        )
    )
    if dependencies:
        # This imports EasyBuild, which takes 0.4 s.
        from benchenv.plan.on_top import plan_on_top

        cells, dependencies = plan_on_top(cells.cells, dependencies, site, replace(selection, gpu_archs=gpu_archs))
        site = with_folders_of(site, [cell.given.path for cell in dependencies if cell.given])
    for typed in (typed for typed in gpu_archs if place_of(typed) == "--gpu-arch"):
        if catalog.architecture(typed).accel not in {cell.accel for cell in cells.cells}:
            raise InputError(f"none of the files is built for {typed}", place="--gpu-arch")
    return GivenCells(cells, tuple(dependencies), checked, site)


def with_folders_of(site: Site, files: Sequence[Path]) -> Site:
    """The site with the folders of these files first on its robot path."""
    folders = dict.fromkeys([*(absolute(file).parent for file in files), *site.robot_paths])
    return msgspec.structs.replace(site, robot_paths=tuple(folders))
