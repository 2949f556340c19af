"""Write recipes without building them."""

import dataclasses
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from benchenv.base.files import folder_lock, read_text
from benchenv.catalog import Manager
from benchenv.catalog.cell import Cell
from benchenv.catalog.suites import MANAGERS
from benchenv.config import Config
from benchenv.plan.cells import Selection, plan_cells
from benchenv.plan.matrix import default_matrix
from benchenv.plan.recipe_inputs import with_recipe_inputs
from benchenv.recipes import render_recipe
from benchenv.recipes.model import FOLDERS
from benchenv.recipes.spack_environment import ENVIRONMENT_FILE, matrix_environment
from benchenv.recipes.spack_package import package_path
from benchenv.recipes.tree import Files, easystack, files_of, outdated_files, stale_files, write_trees
from benchenv.record.model import Excluded
from benchenv.upstream.site_trees import site_catalog


@dataclass(frozen=True)
class Generated:
    easyconfigs: tuple[Path, ...]
    #: The files that were missing or different beforehand.
    changed: tuple[Path, ...]
    #: Files from an earlier matrix. They are left in place.
    stale: tuple[Path, ...]
    excluded: tuple[Excluded, ...]
    #: What the user should know before building the recipes.
    notes: tuple[str, ...]
    #: The Spack packages, and the spack.yaml of the cells.
    spack_files: tuple[Path, ...] = ()


def generate(
    config: Config | None = None,
    selection: Selection | None = None,
    *,
    out: Path = Path(),
    check: bool = False,
    force: bool = False,
    offline: bool = False,
) -> Generated:
    """Write `out/easyconfigs/` and `out/spack-repo/`, or with `check` only compare.

    Without a matrix it is the default matrix. It is for both package managers unless one is named. It downloads
    only the archive of a release that has no published checksum, and with `offline` nothing.
    """
    config = config or Config()
    catalog = site_catalog(config.site)
    matrix = config.matrix or default_matrix(catalog)
    # With `check`, a missing Spack tree is not reported: the user may keep only the easyconfigs.
    usual = ("easybuild",) if check and not (out / FOLDERS["spack"]).is_dir() else MANAGERS
    cells = plan_cells(
        replace(matrix, managers=matrix.managers or usual), catalog, selection, implied=not config.matrix
    )
    cells = with_recipe_inputs(cells, config.site, download=not offline)
    recipes = [render_recipe(cell) for cell in cells.cells if cell.manager == "easybuild"]
    for_spack = [cell for cell in cells.cells if cell.manager == "spack"]
    by_suite = {cell.suite.name: _with_written_versions(cell, out) if selection else cell for cell in for_spack}
    packages = list(map(render_recipe, by_suite.values()))
    trees: dict[Manager, Files] = {}
    spack_notes: list[str] = []
    # With a selection, the existing easystack and spack.yaml are extended. Without one, they are written anew.
    if recipes:
        trees["easybuild"] = {**files_of(recipes), **easystack(recipes, extending=out if selection else None)}
    if packages:
        file = out / FOLDERS["spack"] / ENVIRONMENT_FILE
        earlier = read_text(file, 2**24) if selection and file.is_file() else ""
        implied = not (config.matrix or (selection and selection.toolchains))
        text, spack_notes = matrix_environment(for_spack, config.site.spack_externals, earlier, implied=implied)
        trees["spack"] = {**files_of(packages), PurePosixPath(ENVIRONMENT_FILE): text.encode()}
    stale = () if selection else tuple(path for name, files in trees.items() for path in stale_files(files, out, name))
    changed = tuple(path for name, files in trees.items() for path in outdated_files(files, out, name))
    if not check:
        with folder_lock(out):
            write_trees(trees, out, force=force)
    # An exclusion or a note that applies under both package managers is listed once.
    named = [each for each in cells.excluded if config.matrix or each.unmet]
    excluded = {(each.cell.removesuffix("-spack"), each.reason): each for each in reversed(named)}
    notes = dict.fromkeys(f"{cell.name.removesuffix('-spack')}: {note}" for cell in cells.cells for note in cell.notes)
    notes |= dict.fromkeys(spack_notes)
    spack_files = [
        *(recipe.location(out) for recipe in packages),
        *(out / FOLDERS["spack"] / ENVIRONMENT_FILE for _ in packages[:1]),
    ]
    locations = tuple(recipe.location(out) for recipe in recipes)
    return Generated(locations, changed, stale, tuple(reversed(excluded.values())), tuple(notes), tuple(spack_files))


def _with_written_versions(cell: Cell, out: Path) -> Cell:
    """Keep the checksums that an earlier call computed for the package, because its specs stay in spack.yaml."""
    file, releases = out / FOLDERS["spack"] / package_path(cell.suite), dict(cell.suite.releases)
    text = read_text(file, 2**24) if file.is_file() else ""
    for version, digest in re.findall(r'version\(\s*"([^"]+)",\s*sha256="([0-9a-f]{64})"', text):
        if version in releases and not releases[version].sha256:
            releases[version] = replace(releases[version], sha256=digest, checksum="computed")
    return dataclasses.replace(cell, suite=replace(cell.suite, releases=releases))
