"""Check the recipes of a matrix without keeping them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from benchenv.check import Checked, check_files
from benchenv.config import Config
from benchenv.plan.cells import Selection
from benchenv.plan.matrix import matrix_cells
from benchenv.recipes import render_recipe
from benchenv.recipes.tree import write_recipes
from benchenv.upstream.site_trees import site_catalog


def check_matrix(config: Config, trees: Sequence[Path] = ()) -> list[Checked]:
    """Render and check the matrix's recipes. The paths in the results are those that `generate` would write."""
    site = config.site
    cells = matrix_cells(config, Selection(), site_catalog(site)).cells
    if not (recipes := [render_recipe(cell) for cell in cells if cell.is_for_upstream]):
        return []
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        write_recipes(recipes, Path(folder))
        files = dict.fromkeys(recipe.location(Path(folder)) for recipe in recipes)
        results = check_files(
            files, trees=trees or site.trees, robot_paths=site.robot_paths, overlay=site.overlay, spack=site.spack
        )
    return [replace(each, path=str(Path(each.path).relative_to(folder))) for each in results]
