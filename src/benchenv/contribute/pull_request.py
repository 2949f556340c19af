"""Get the files of a pull request, and keep them as they were listed."""

import itertools
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchenv.base.digest import digest_of
from benchenv.base.errors import InputError
from benchenv.base.files import explained, file_sha256, folder_lock
from benchenv.config import Site
from benchenv.record.model import PullRequest
from benchenv.report.wording import one_line

#: The subfolder of a results folder that holds the files.
FOLDER = "pull-requests"


@dataclass(frozen=True)
class FetchedPullRequest:
    """A pull request's files, none of which has been parsed or run.

    `tree` is a robot path. It also holds their patches, and the easyconfigs that only the target branch has.
    """

    pull_request: PullRequest
    tree: Path
    #: Of all the files in `tree`, as they were fetched.
    digest: str

    @property
    def easyconfigs(self) -> list[Path]:
        return [self.tree / name for name in self.pull_request.easyconfigs]

    def require_unchanged(self) -> None:
        if _digest(self.tree) != self.digest:
            cause = f"these are no longer the files that were fetched at commit {self.pull_request.commit}"
            fix = "Undo the change, or start again with --from-pr. To test edited files, name them in its place."
            raise InputError(cause, place=str(self.tree), fix=fix)


def fetch(site: Site, number: int, out: Path) -> FetchedPullRequest:
    """Fetch a pull request into a folder under `out`. Files that are there already are never changed."""
    # Every campaign imports this module, and most need no eb.
    from benchenv.contribute.github import find_github

    github = find_github(site, number)
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        pr = github.call("fetch", PullRequest, tree=folder)
        if not pr.easyconfigs:
            others = [*pr.files, *pr.unused, *(f"{name} (deleted)" for name in pr.deleted)]
            listed = one_line(", ".join(others[:5])) + (", ..." if len(others) > 5 else "")
            cause = "it adds or changes no easyconfig" + (f", only {listed}" if listed else "")
            raise InputError(cause, place=github.name)
        digest = _digest(Path(folder))
        with folder_lock(out / FOLDER), explained("write there", out / FOLDER):
            places = (out / FOLDER / f"{number}-{pr.commit[:10]}{f'.{n}' if n else ''}" for n in itertools.count())
            tree = next(place for place in places if not place.exists() or _digest(place) == digest)
            for path in () if tree.exists() else _files(Path(folder)):
                (target := tree / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
    return FetchedPullRequest(pr, tree, digest)


def _files(tree: Path) -> list[Path]:
    return [path for path in sorted(tree.rglob("*")) if path.is_file()]


def _digest(tree: Path) -> str:
    # An editor that has a file open keeps a hidden one beside it.
    paths = [path for path in _files(tree) if not path.name.startswith(".")]
    return digest_of([(str(path.relative_to(tree)), file_sha256(path)) for path in paths])
