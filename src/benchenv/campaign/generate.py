"""Write recipes without building them."""

from dataclasses import dataclass
from pathlib import Path

from benchenv.catalog import Catalog, load_catalog
from benchenv.catalog.gpus import ACCELS
from benchenv.config import Config, Matrix
from benchenv.plan.cells import Selection, plan_cells
from benchenv.recipes.easyconfig import render_easyconfig
from benchenv.recipes.tree import FOLDER, outdated_files, write_tree
from benchenv.record.model import Excluded


@dataclass(frozen=True)
class Generated:
    easyconfigs: tuple[Path, ...]
    #: The files that were missing or different beforehand.
    changed: tuple[Path, ...]
    excluded: tuple[Excluded, ...]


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
    changed = tuple(outdated_files(recipes, out))
    if not check:
        write_tree(recipes, out, force=force)
    excluded = tuple(each for each in cells.excluded if config.matrix or each.unmet)
    return Generated(tuple(out / FOLDER / recipe.path for recipe in recipes), changed, excluded)


def default_matrix(catalog: Catalog) -> Matrix:
    """The three suites on every generation, with every accelerator."""
    return Matrix(
        suites=tuple(name for name, suite in catalog.suites.items() if not suite.bundled),
        toolchains=tuple(label for label, toolchain in catalog.toolchains.items() if not toolchain.is_host),
        accelerators=ACCELS,
    )
