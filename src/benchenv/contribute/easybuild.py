"""Prepare a pull request to easybuild-easyconfigs, and on request submit it."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from benchenv.base import process
from benchenv.base.arguments import checked as checked_argument
from benchenv.base.errors import InputError
from benchenv.build.eb_command import find_eb
from benchenv.catalog.cell import Cell
from benchenv.check import Checked
from benchenv.config import Config, Site
from benchenv.contribute.changes import ADD_ITS_EASYCONFIG, Changes, find_changes, upstream_file
from benchenv.contribute.description import commit_message, pr_description, pr_title
from benchenv.contribute.spack import spack_contribution
from benchenv.plan.cells import Cells, Selection, plan_cells
from benchenv.plan.contribution import with_folders_of
from benchenv.plan.easyconfigs import easyconfig_paths
from benchenv.plan.matrix import default_matrix
from benchenv.plan.recipe_inputs import with_recipe_inputs
from benchenv.recipes.easyconfig import easyconfig_path, render_easyconfig
from benchenv.recipes.tree import files_of, write_tree
from benchenv.record.model import Excluded, Record
from benchenv.record.privacy import Redactor
from benchenv.upstream.site_trees import site_catalog, upstream_trees

_SUBMIT_SECONDS = 3600


@dataclass(frozen=True)
class Contribution:
    #: The check results of the recipes to send.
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
    #: The patches that go with the easyconfigs.
    patches: tuple[Path, ...] = ()
    #: What the contributor should know about the generated files.
    notes: tuple[str, ...] = ()


def prepare_contribution(
    config: Config,
    selection: Selection,
    *,
    out: Path,
    trees: Sequence[Path] = (),
    record: Record | None = None,
    files: Sequence[Path] = (),
    update_pr: int | None = None,
    message: str | None = None,
    offline: bool = False,
) -> Contribution:
    """Write and check the recipes of the selected cells that upstream lacks, and word the pull request.

    `files` are easyconfigs, patches and folders to send as they are; the config's matrix is then used only with a
    selection. `update_pr` adds to an open pull request. `message` is for a commit that does more than add files.
    """
    checked_argument("update_pr", update_pr, int | None)
    site = replace(config.site, trees=tuple(trees) or config.site.trees, style=config.site.style or "minimal")
    given = easyconfig_paths(files, site)
    if files and not given:
        raise InputError("a patch goes with an easyconfig", fix=ADD_ITS_EASYCONFIG)
    cells = _chosen_cells(config, selection, with_folders_of(site, given)) if selection or not files else Cells()
    managers = {cell.manager for cell in cells.cells} | ({"easybuild"} if files or update_pr else set())
    if len(managers) > 1 or (files and "spack" in selection.managers):
        fix = "Choose it with --manager easybuild or --manager spack. FILES and --update-pr are for EasyBuild."
        raise InputError("a pull request goes to one project", fix=fix)
    excluded = [each for each in cells.excluded if config.matrix or each.unmet]
    if managers == {"spack"}:
        return _for_spack(with_recipe_inputs(cells, site, download=not offline).cells, excluded, site, out, record)

    roots = upstream_trees(site)
    new, present = [], []
    for cell in cells.cells:
        name = easyconfig_path(cell).name
        if not cell.is_for_upstream:
            excluded.append(Excluded(cell.name, "the canary and the host toolchain are not for upstream"))
        elif upstream_file(cell.suite.easybuild_name, name, roots):
            present.append(name)
        elif name not in {path.name for path in given}:
            # A site's GPU architectures are its own: EasyBuild takes them from its configuration.
            new.append(dataclasses.replace(cell, gpu_archs=()))
    recipes = list(map(render_easyconfig, with_recipe_inputs(Cells(tuple(new)), site, download=not offline).cells))
    if recipes:
        write_tree(files_of(recipes), out)
    generated = {recipe.path.name: recipe.cell for recipe in recipes}
    paths = [*given, *(recipe.location(out) for recipe in recipes)]
    found = find_changes(paths, generated, files, site, is_update=bool(update_pr)) if paths else Changes()
    present += found.merged
    if not found.to_send:
        return Contribution((), tuple(present), tuple(excluded))

    notes = [f"{each.path.name}: {note}" for each in recipes for note in (*each.cell.source_notes, *each.notes)]
    notes += [f"{path}: left out, as no easyconfig of the contribution uses it" for path in found.unused_patches]
    redact, facts = Redactor(os.environ), [result.facts for result in found.checked if result.facts]
    commit = redact(message) if message else commit_message(found.to_send)
    title = "" if update_pr else pr_title(facts) if facts and not message else commit
    description = "" if update_pr else redact(pr_description(found.to_send, generated, record))
    argv = [str(site.eb or "eb"), *site.eb_args, f"--update-pr={update_pr}" if update_pr else "--new-pr"]
    argv += [str(each.path) for each in found.to_send]
    # eb refuses a commit message for a new pull request that only adds easyconfigs, and demands one otherwise.
    if update_pr or any(each.upstream and each.is_easyconfig for each in found.to_send):
        argv.append(f"--pr-commit-msg={commit}")
    if not update_pr:
        argv += [f"--pr-title={title}", f"--pr-descr={description}"]
    return Contribution(
        tuple(found.checked),
        tuple(present),
        tuple(excluded),
        title,
        description,
        "".join(each.diff for each in found.to_send),
        tuple(argv) if all(result.passed for result in found.checked) else (),
        patches=tuple(each.path for each in found.to_send if not each.is_easyconfig),
        notes=tuple(notes),
    )


def _chosen_cells(config: Config, selection: Selection, site: Site) -> Cells:
    if not config.matrix and not selection:
        raise InputError(
            "no cell was chosen", fix="Name FILES, use --suite and --toolchain, or give a config a matrix."
        )
    catalog = site_catalog(site)
    return plan_cells(config.matrix or default_matrix(catalog), catalog, selection, implied=not config.matrix)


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
