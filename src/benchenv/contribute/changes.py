"""The files of a pull request to easybuild-easyconfigs, and how each differs from upstream's tree."""

import difflib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import absolute, file_sha256, read_text
from benchenv.check import Checked, check_files
from benchenv.config import Site
from benchenv.plan.recipe_inputs import MAX_PATCH_BYTES
from benchenv.upstream.layout import easyconfigs_of, folders_of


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
    def is_merged(self) -> bool:
        return self.upstream is not None and file_sha256(self.upstream) == file_sha256(self.path)

    @property
    def diff(self) -> str:
        before = self.upstream or self.nearest
        old, new = (read_text(path, MAX_PATCH_BYTES) if path else "" for path in (before, self.path))
        names = before.name if before else "/dev/null", self.path.name
        return "".join(difflib.unified_diff(old.splitlines(keepends=True), new.splitlines(keepends=True), *names))


def check_for_upstream(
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
    for path in (path for path in patches if path.name not in changes and all(each.facts for each in checked)):
        fix = "Add the easyconfig that lists it and its checksum."
        raise InputError("no easyconfig of the contribution uses this patch", place=str(path), fix=fix)
    return checked, list(changes.values())


def require_all_users(patch: Change, sent: Sequence[Change], roots: Sequence[Path]) -> None:
    """Refuse a changed patch if an easyconfig that stays as it is lists its old checksum."""
    if patch.upstream and not patch.is_merged:
        old, names = file_sha256(patch.upstream).encode(), {each.path.name for each in sent}
        others = [
            p.name for p in easyconfigs_of(patch.software, roots) if p.name not in names and old in p.read_bytes()
        ]
        if others:
            cause = f"the old checksum of this patch is also in {', '.join(others)}"
            raise InputError(cause, place=str(patch.path), fix="Add those with the new checksum, or rename the patch.")


def upstream_file(software: str, name: str, roots: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders_of(software, roots) if (folder / name).is_file()), None)


def most_alike(software: str, name: str, roots: Sequence[Path]) -> Path | None:
    """Upstream's easyconfig of this software whose file name is most like `name`."""
    paths = easyconfigs_of(software, roots)
    return max(paths, key=lambda path: difflib.SequenceMatcher(None, path.name, name).ratio(), default=None)
