"""Find all the results under the paths that a user names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchenv.base.errors import InputError
from benchenv.base.files import walk
from benchenv.campaign.logs import MAX_FILES, may_be_log
from benchenv.record.store import FILE_NAME

Source = str | os.PathLike[str]

# What a results folder holds besides its results.
_INNER_FOLDERS = ("previous", "logs", "jobs", "spack")


class LostRecord(InputError):
    """A results folder has no record, so it is not known what its campaign owed or how its runs ended."""


class Found(NamedTuple):
    path: Source
    #: A file that lies beside results folders. It counts only if it turns out to hold results.
    loose: bool = False


def find_results(paths: Sequence[Source]) -> list[Found]:
    """A folder that holds results folders, and is none itself, stands for them and for the logs beside them."""
    found: dict[str, Found] = {}
    for path in paths:
        below = [] if is_results_folder(Path(path)) or not Path(path).is_dir() else list(_below(Path(path)))
        holds_results = any(is_results_folder(Path(each.path)) for each in below)
        for each in below if holds_results else [Found(path)]:
            found.setdefault(os.path.realpath(each.path), each)
    return list(found.values())


def is_results_folder(folder: Path) -> bool:
    own_files = os.path.lexists(folder / FILE_NAME) or (folder / "resume.json").exists()
    return own_files or (folder.is_dir() and any(folder.glob("logs/*/*.result")))


def require_record(path: Path) -> None:
    """Refuse what is left where results should be: a link to nothing, or a results folder without its record."""
    if path.is_symlink() and not path.exists():
        raise LostRecord(f"it is a link to {path.readlink()}, which does not exist", place=str(path))
    if is_results_folder(path) and not (path / FILE_NAME).exists():
        fix = "Name its logs/ folder to read the logs alone."
        raise LostRecord(f"it is a results folder, and has no {FILE_NAME}", place=str(path), fix=fix)
    if path.is_dir() and os.access(path, os.R_OK) and not any(path.iterdir()):
        raise LostRecord("the folder is empty", place=str(path))


def _below(top: Path) -> Iterator[Found]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read it: {error.strerror}", place=str(error.filename))

    results: set[Path] = set()
    files = 0
    for parent, folders, names in walk(top, refuse):
        if is_results_folder(parent):
            results.add(parent)
            folders[:] = [name for name in folders if name not in _INNER_FOLDERS]
            yield Found(parent)
        elif results.isdisjoint(parent.parents):
            paths = [parent / name for name in names]
            yield from (Found(path, loose=path.exists()) for path in paths if may_be_log(path) or not path.exists())
            if not any(parent.iterdir()):
                yield Found(parent)
            if (files := files + len(paths)) > MAX_FILES:
                raise InputError(f"the folder holds more than the limit of {MAX_FILES} files", place=str(top))
