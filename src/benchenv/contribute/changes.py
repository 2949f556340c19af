"""The files of a pull request to easybuild-easyconfigs, and how each differs from upstream's tree."""

import difflib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.files import absolute, file_sha256, read_text
from benchenv.catalog.cell import Cell
from benchenv.check import Checked, check_files
from benchenv.config import Site
from benchenv.plan.easyconfigs import patch_paths
from benchenv.plan.nearest import nearest_easyconfig
from benchenv.plan.recipe_inputs import MAX_PATCH_BYTES
from benchenv.upstream.layout import easyconfigs_of, folders_of
from benchenv.upstream.site_trees import upstream_trees

ADD_ITS_EASYCONFIG = "Add the easyconfig that lists it and its checksum."


@dataclass(frozen=True)
class Change:
    """An easyconfig or a patch to send."""

    path: Path
    #: The name of its software.
    software: str
    #: Upstream's file of the same name.
    upstream: Path | None
    #: For a new easyconfig, upstream's that is most like it.
    nearest: Path | None = None

    @property
    def is_easyconfig(self) -> bool:
        return self.path.suffix == ".eb"

    @property
    def is_merged(self) -> bool:
        return self.upstream is not None and file_sha256(self.upstream) == file_sha256(self.path)

    @property
    def diff(self) -> str:
        before = self.upstream or self.nearest
        old, new = (read_text(path, MAX_PATCH_BYTES) if path else "" for path in (before, self.path))
        names = before.name if before else "/dev/null", self.path.name
        return "".join(difflib.unified_diff(old.splitlines(keepends=True), new.splitlines(keepends=True), *names))


@dataclass(frozen=True)
class Changes:
    to_send: Sequence[Change] = ()
    #: The check results of the easyconfigs among them.
    checked: Sequence[Checked] = ()
    #: The names of the easyconfigs that upstream has unchanged.
    merged: Sequence[str] = ()
    #: Patches in the user's folders that no easyconfig lists.
    unused_patches: Sequence[Path] = ()


def find_changes(
    easyconfigs: Sequence[Path], generated: Mapping[str, Cell], files: Sequence[Path], site: Site, *, is_update: bool
) -> Changes:
    """Check easyconfigs, and work out what to send. `files` are the files and folders that the user named."""
    roots, at_hand = upstream_trees(site), patch_paths(files)
    checked, patches = _check_for_upstream(easyconfigs, at_hand, site, roots)
    unused = [path for path in at_hand if path.name not in {each.path.name for each in patches}]
    if (named := [path for path in unused if path in files]) and all(result.facts for result in checked):
        raise InputError(
            "no easyconfig of the contribution uses this patch", place=str(named[0]), fix=ADD_ITS_EASYCONFIG
        )
    changes = [_change(result, generated, roots) for result in checked]
    # In an open pull request, a file that equals upstream's may undo an earlier change.
    merged = [each.path.name for each in changes if each.is_merged and not is_update]
    to_send = [each for each in changes if each.path.name not in merged]
    to_send += [each for each in patches if not each.is_merged]
    for patch in patches:
        _require_all_users(patch, to_send, roots)
    kept = [_as_it_matters(each, generated, is_update) for each in checked if Path(each.path).name not in merged]
    return Changes(to_send, kept, merged, unused)


def _check_for_upstream(
    easyconfigs: Sequence[Path], patches: Sequence[Path], site: Site, roots: Sequence[Path]
) -> tuple[list[Checked], list[Change]]:
    """Check easyconfigs against upstream's tree alone, without the site's robot paths. Also find their patches.

    A patch is one of `patches`, or lies beside its easyconfig, in the overlay or in the tree.
    """
    at_hand = {path.name: path for path in (*(sorted(site.overlay.rglob("*.patch")) if site.overlay else ()), *patches)}
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        for name, path in at_hand.items():
            Path(folder, name).symlink_to(absolute(path))
        checked = check_files(easyconfigs, trees=roots, robot_paths=[Path(folder)], overlay=site.overlay)
    changes = {}
    for result, facts in ((result, result.facts) for result in checked if result.facts):
        for name, digest in facts.patches.items():
            own = (path for path in (Path(result.path).with_name(name), at_hand.get(name)) if path and path.is_file())
            if path := next((path for path in own if file_sha256(path) == digest), None):
                changes[name] = Change(path, facts.name, upstream_file(facts.name, name, roots))
    # eb --new-pr moves each file to its folder.
    return [result.without("location") for result in checked], list(changes.values())


def _require_all_users(patch: Change, sent: Sequence[Change], roots: Sequence[Path]) -> None:
    """Refuse a changed patch if an easyconfig that stays as it is lists its old checksum."""
    if patch.upstream and not patch.is_merged:
        old, names = file_sha256(patch.upstream).encode(), {each.path.name for each in sent}
        others = [
            p.name for p in easyconfigs_of(patch.software, roots) if p.name not in names and old in p.read_bytes()
        ]
        if others:
            cause = f"the old checksum of this patch is also in {', '.join(others)}"
            raise InputError(
                cause, place=str(patch.path), fix="Update it there and send them too, or rename the patch."
            )


def _as_it_matters(result: Checked, generated: Mapping[str, Cell], is_update: bool) -> Checked:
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


def _change(result: Checked, generated: Mapping[str, Cell], roots: Sequence[Path]) -> Change:
    path = Path(result.path)
    software = result.facts.name if result.facts else path.name.partition("-")[0]
    if upstream := upstream_file(software, path.name, roots):
        return Change(path, software, upstream)
    if cell := generated.get(path.name):
        nearest = cell.nearest or nearest_easyconfig(cell, roots)
        return Change(path, software, None, upstream_file(software, nearest.file_name, roots) if nearest else None)
    return Change(path, software, None, _most_alike(software, path.name, roots))


def upstream_file(software: str, name: str, roots: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders_of(software, roots) if (folder / name).is_file()), None)


def _most_alike(software: str, name: str, roots: Sequence[Path]) -> Path | None:
    """Upstream's easyconfig of this software whose file name is most like `name`."""
    paths = easyconfigs_of(software, roots)
    return max(paths, key=lambda path: difflib.SequenceMatcher(None, path.name, name).ratio(), default=None)
