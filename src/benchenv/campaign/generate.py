"""Write recipes without building them."""

from dataclasses import dataclass
from pathlib import Path

from benchenv.catalog import Catalog, load_catalog
from benchenv.catalog.gpus import ACCELS
from benchenv.config import Config, Matrix
from benchenv.plan.cells import Selection, plan_cells
from benchenv.recipes.easyconfig import render_easyconfig
from benchenv.recipes.tree import easystack, files_of, outdated_files, stale_files, write_tree
from benchenv.record.model import Excluded


@dataclass(frozen=True)
class Generated:
    easyconfigs: tuple[Path, ...]
    #: The files that were missing or different beforehand.
    changed: tuple[Path, ...]
    #: Files from an earlier matrix. They are left in place.
    stale: tuple[Path, ...]
    excluded: tuple[Excluded, ...]
    #: What to know before building them.
    notes: tuple[str, ...]


def generate(
    config: Config | None = None,
    selection: Selection | None = None,
    *,
    out: Path = Path(),
    check: bool = False,
    force: bool = False,
) -> Generated:
    """Write `out/easyconfigs/`, or with `check` only compare. Without a matrix it is the default matrix."""
    config = config or Config()
    catalog = load_catalog(config.site.overlay)
    cells = plan_cells(config.matrix or default_matrix(catalog), catalog, selection, implied=not config.matrix)
    recipes = list(map(render_easyconfig, cells.cells))
    # A selection adds to a tree. The whole matrix says what belongs in it.
    files = {**files_of(recipes), **easystack(recipes, extending=out if selection else None)}
    stale = () if selection else tuple(stale_files(files, out))
    changed = tuple(outdated_files(files, out))
    if not check:
        write_tree(files, out, force=force)
    excluded = tuple(each for each in cells.excluded if config.matrix or each.unmet)
    notes = tuple(f"{cell.name}: {note}" for cell in cells.cells for note in cell.notes)
    return Generated(tuple(recipe.location(out) for recipe in recipes), changed, stale, excluded, notes)


def default_matrix(catalog: Catalog) -> Matrix:
    """The three suites on every current generation, with every accelerator."""
    return Matrix(
        suites=tuple(name for name, suite in catalog.suites.items() if not suite.bundled),
        toolchains=tuple(label for label, toolchain in catalog.toolchains.items() if toolchain.default),
        accelerators=ACCELS,
    )
