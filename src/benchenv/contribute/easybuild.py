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
from benchenv.contribute.changes import Change, check_for_upstream, most_alike, require_all_users, upstream_file
from benchenv.contribute.description import commit_message, pr_description, pr_title
from benchenv.contribute.spack import spack_contribution
from benchenv.plan.cells import Cells, Selection, plan_cells
from benchenv.plan.contribution import with_folders_of
from benchenv.plan.easyconfigs import easyconfig_paths, patch_paths
from benchenv.plan.matrix import default_matrix
from benchenv.plan.nearest import nearest_easyconfig
from benchenv.plan.recipe_inputs import with_recipe_inputs
from benchenv.recipes.easyconfig import easyconfig_path, render_easyconfig
from benchenv.recipes.tree import files_of, write_tree
from benchenv.record.model import Excluded, Record
from benchenv.record.privacy import Redactor
from benchenv.upstream.site_trees import site_catalog, upstream_trees

_SUBMIT_SECONDS = 3600
_ADD_ITS_USER = "Add the easyconfig that lists it and its checksum."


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
        raise InputError("a patch goes with an easyconfig", fix=_ADD_ITS_USER)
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
    if not recipes and not given:
        return Contribution((), tuple(present), tuple(excluded))
    if recipes:
        write_tree(files_of(recipes), out)
    generated = {recipe.path.name: recipe.cell for recipe in recipes}

    paths = [*given, *(recipe.location(out) for recipe in recipes)]
    checked, patches = check_for_upstream(paths, patch_paths(files), site, roots)
    unused = [path for path in patch_paths(files) if path.name not in {each.path.name for each in patches}]
    if (named := [path for path in unused if path in files]) and all(result.facts for result in checked):
        raise InputError("no easyconfig of the contribution uses this patch", place=str(named[0]), fix=_ADD_ITS_USER)
    checked = [_as_it_matters(result, generated, bool(update_pr)) for result in checked]
    changes = [*(_change(result, generated, roots) for result in checked), *patches]
    # In an open pull request, a file that equals upstream's may undo an earlier change.
    present += [each.path.name for each in changes if each.is_merged and each not in patches and not update_pr]
    changes = [each for each in changes if not each.is_merged or (update_pr and each not in patches)]
    checked = [result for result in checked if Path(result.path).name not in present]
    if not changes:
        return Contribution((), tuple(present), tuple(excluded))
    for patch in patches:
        require_all_users(patch, changes, roots)

    notes = [f"{each.path.name}: {note}" for each in recipes for note in (*each.cell.source_notes, *each.notes)]
    notes += [f"{path}: left out, as no easyconfig of the contribution uses it" for path in unused]
    facts = [result.facts for result in checked if result.facts]
    only_adds = not update_pr and not any(each.upstream for each in changes)
    message = Redactor(os.environ)(message) if message else None
    title = message or (pr_title(facts) if facts else commit_message(changes))
    description = Redactor(os.environ)(pr_description(changes, generated, record))
    argv = [str(site.eb or "eb"), *site.eb_args, f"--update-pr={update_pr}" if update_pr else "--new-pr"]
    argv += [str(each.path) for each in changes]
    # eb refuses a commit message for a new pull request that only adds easyconfigs, and demands one otherwise.
    argv += [] if only_adds else [f"--pr-commit-msg={message or commit_message(changes)}"]
    argv += [] if update_pr else [f"--pr-title={title}", f"--pr-descr={description}"]
    return Contribution(
        tuple(checked),
        tuple(present),
        tuple(excluded),
        "" if update_pr else title,
        "" if update_pr else description,
        "".join(each.diff for each in changes),
        tuple(argv) if all(result.passed for result in checked) else (),
        patches=tuple(each.path for each in changes if each in patches),
        notes=tuple(notes),
    )


def _chosen_cells(config: Config, selection: Selection, site: Site) -> Cells:
    if not config.matrix and not selection:
        raise InputError(
            "no cell was chosen", fix="Name FILES, use --suite and --toolchain, or give a config a matrix."
        )
    catalog = site_catalog(site)
    return plan_cells(config.matrix or default_matrix(catalog), catalog, selection, implied=not config.matrix)


def _as_it_matters(result: Checked, generated: dict[str, Cell], is_update: bool) -> Checked:
    """Drop the advice to harden a file that was asked for as minimal. An open pull request may hold what is missing."""
    cell = generated.get(Path(result.path).name)
    result = result.without("suite-advice") if cell and cell.style == "minimal" else result
    findings = [
        replace(each, severity="note", remedy="Make sure that the pull request has it.")
        if is_update and each.cause == "unresolved"
        else each
        for each in result.findings
    ]
    return replace(result, findings=tuple(findings))


def _change(result: Checked, generated: dict[str, Cell], roots: Sequence[Path]) -> Change:
    path = Path(result.path)
    software = result.facts.name if result.facts else path.name.partition("-")[0]
    if upstream := upstream_file(software, path.name, roots):
        return Change(path, software, upstream)
    if cell := generated.get(path.name):
        nearest = cell.nearest or nearest_easyconfig(cell, roots)
        return Change(path, software, None, upstream_file(software, nearest.file_name, roots) if nearest else None)
    return Change(path, software, None, most_alike(software, path.name, roots))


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
