"""Prepare a pull request to easybuild-easyconfigs, and on request submit it."""

import difflib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchenv.base import process
from benchenv.base.errors import InputError
from benchenv.build.eb_command import find_eb
from benchenv.catalog import Catalog, load_catalog
from benchenv.catalog.cell import Cell
from benchenv.check import Checked, check_files
from benchenv.config import Config, Site
from benchenv.contribute.description import pr_description, pr_title
from benchenv.contribute.spack import spack_contribution
from benchenv.plan.cells import Selection, plan_cells
from benchenv.plan.matrix import default_matrix
from benchenv.recipes.easyconfig import render_easyconfig, version_suffix
from benchenv.recipes.model import Recipe
from benchenv.recipes.tree import files_of, write_tree
from benchenv.record.model import Excluded, Record
from benchenv.record.privacy import Redactor
from benchenv.report.installs import results_by_install
from benchenv.report.wording import describe_gpus
from benchenv.upstream.layout import easyconfigs_of, installed_tree, tree_top

_SUBMIT_SECONDS = 3600


@dataclass(frozen=True)
class Contribution:
    #: The check results of the files that upstream lacks.
    checked: tuple[Checked, ...]
    #: The names of the files that upstream has already.
    present: tuple[str, ...]
    excluded: tuple[Excluded, ...]
    title: str = ""
    description: str = ""
    diff: str = ""
    #: The command that opens the pull request. Empty if there is nothing to submit, or a file failed its check.
    argv: tuple[str, ...] = ()
    #: What the contributor must do before that command. benchenv then cannot submit.
    first: str = ""


def prepare_contribution(
    config: Config, selection: Selection, *, out: Path, trees: Sequence[Path] = (), record: Record | None = None
) -> Contribution:
    if not config.matrix and not selection:
        raise InputError("no cell was chosen", fix="Use --suite and --toolchain, or a config with a matrix.")
    catalog = load_catalog(config.site.overlay)
    cells = plan_cells(config.matrix or default_matrix(catalog), catalog, selection, implied=not config.matrix)
    excluded = [each for each in cells.excluded if config.matrix or each.unmet]
    if len({cell.manager for cell in cells.cells}) > 1:
        raise InputError(
            "a pull request goes to one project", fix="Choose it with --manager easybuild or --manager spack."
        )
    if cells.cells[0].manager == "spack":
        return _for_spack(cells.cells, excluded, config.site, out, record)
    roots = [tree_top(tree) for tree in trees] or [installed_tree()]
    new, present = [], []
    for recipe in map(render_easyconfig, cells.cells):
        cell = recipe.cell
        if cell.suite.bundled or cell.toolchain.is_host:
            excluded.append(Excluded(cell.name, "the canary and the host toolchain are not for upstream"))
        elif recipe.path.name in {path.name for path in easyconfigs_of(cell.suite.easybuild_name, roots)}:
            present.append(recipe.path.name)
        else:
            new.append(recipe)
    if not new:
        return Contribution((), tuple(present), tuple(excluded))

    write_tree(files_of(new), out)
    paths = [recipe.location(out) for recipe in new]
    # Check without site.robot_paths, which upstream will not have.
    checked = check_files(paths, trees=roots, overlay=config.site.overlay)
    nearest = {recipe.cell.name: path for recipe in new if (path := _nearest(recipe, roots, catalog))}
    title = pr_title(new)
    names = {cell: path.name for cell, path in nearest.items()}
    description = Redactor(os.environ)(pr_description(new, names, _results(new, record)))
    diff = "".join(_diff(nearest.get(recipe.cell.name), recipe) for recipe in new)
    argv = (
        str(config.site.eb or "eb"),
        *config.site.eb_args,
        "--new-pr",
        *map(str, paths),
        f"--pr-title={title}",
        f"--pr-descr={description}",
    )
    passed = all(result.passed for result in checked)
    return Contribution(
        tuple(checked), tuple(present), tuple(excluded), title, description, diff, argv if passed else ()
    )


def _for_spack(
    cells: Sequence[Cell], excluded: list[Excluded], site: Site, out: Path, record: Record | None
) -> Contribution:
    excluded += [Excluded(cell.name, "the canary is not for upstream") for cell in cells if cell.suite.bundled]
    made = spack_contribution(cells, site, out, record)
    return Contribution(
        made.checked, made.present, tuple(excluded), made.title, made.description, made.diff, made.argv, made.first
    )


def submit_contribution(contribution: Contribution, site: Site) -> tuple[bool, str]:
    """Whether `eb` succeeded, and what it printed."""
    eb = find_eb(site, os.environ)
    argv = [eb.argv[0], *contribution.argv[1:]]
    ended = process.capture(argv, env={**eb.env, **eb.extra_env}, timeout=_SUBMIT_SECONDS)
    return ended.ok, ended.stdout + ended.stderr


def _nearest(recipe: Recipe, roots: Sequence[Path], catalog: Catalog) -> Path | None:
    """Find the existing easyconfig that is most like a recipe.

    Prefer the same suite, then the same kind of GPU and of toolchain, then the nearest generation and version.
    """
    cell = recipe.cell
    kin = [cell.suite, *(suite for suite in catalog.suites.values() if suite.dialect == cell.suite.dialect)]
    candidates = next(filter(None, (easyconfigs_of(suite.easybuild_name, roots) for suite in kin)), [])

    def year(text: str) -> float:
        match = re.search(r"(?:pi|pich)[-/](20\d\d)(b|\.[2-9]|\.1\d|\.0[7-9])?", text)
        return int(match[1]) + (0.5 if match[2] else 0) if match else 0

    def distance(path: Path) -> tuple[bool, bool, float, float]:
        return (
            bool(re.search("-CUDA-|-ROCm-", path.name)) != bool(version_suffix(cell)),
            f"-{cell.toolchain.name}-" not in path.name,
            abs(year(path.name) - year(cell.toolchain.label)),
            -difflib.SequenceMatcher(None, path.name, recipe.path.name).ratio(),
        )

    return min(candidates, key=distance, default=None)


def _diff(nearest: Path | None, recipe: Recipe) -> str:
    before = nearest.read_text(errors="replace").splitlines(keepends=True) if nearest else []
    after = recipe.text.splitlines(keepends=True)
    return "".join(difflib.unified_diff(before, after, nearest.name if nearest else "/dev/null", recipe.path.name))


def _results(recipes: Sequence[Recipe], record: Record | None) -> dict[str, str]:
    """Describe each cell's test result, by name. A result counts only if the record has the same recipe checksum."""
    if record is None:
        return {}
    host = record.host
    machine = f"{host.os}, {host.cpu}, {describe_gpus(host) or 'no GPU'}"
    outcomes = {each.build.recipe_sha256: each for each in results_by_install(record) if each.build}
    results = {
        recipe.cell.name: f"{found.built}, {found.ran} ({machine})"
        for recipe in recipes
        if (found := outcomes.get(recipe.sha256))
    }
    if not results:
        raise InputError(
            "the record holds none of these easyconfigs",
            place="--record",
            fix="Run `benchenv test` with the same selection and GPU architectures.",
        )
    return results
