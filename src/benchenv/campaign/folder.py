"""The results folder: lock it, tell it from someone else's, and move earlier results aside."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import SCRATCH_SUFFIX, explained, make_dir
from benchenv.campaign.resume import RESUME_FILE, load_resume_file
from benchenv.record.store import RECORD_FILE
from benchenv.report import EASYBUILD_FILE, REPORT_FILES
from benchenv.schedulers.protocol import JOBS_FOLDER

# The files are moved in this order, so that a folder that was left half moved cannot be resumed, and is still ours.
_RESULTS = (RESUME_FILE, "logs", JOBS_FOLDER, *REPORT_FILES, EASYBUILD_FILE, RECORD_FILE)


@contextmanager
def locked_folder(out: Path) -> Iterator[None]:
    make_dir(out)
    with explained("write there", out):
        lock = (out / ".benchenv-lock").open("w")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another benchenv is writing here", place=str(out), fix="Choose another --out.") from None
        except OSError:
            pass  # Some parallel file systems are mounted without locks.
        with explained("write there", out):
            for left in out.glob(f".*.[0-9]*{SCRATCH_SUFFIX}"):
                if left.name[1:].startswith(_RESULTS):
                    left.unlink()
        yield


def require_own_folder(out: Path) -> None:
    """Refuse a folder that has files named like benchenv's results but no record: they are someone else's."""
    theirs = [name for name in _RESULTS if (out / name).exists()]
    if theirs and RECORD_FILE not in theirs and not _holds_only_resume_file(out, theirs):
        cause = f"the folder holds {', '.join(theirs)}, which benchenv did not write"
        raise InputError(cause, place=str(out), fix="Choose another --out.")


def _holds_only_resume_file(out: Path, present: list[str]) -> bool:
    """Whether the folder holds only a valid resume.json, as a campaign that was killed at its very start leaves it."""
    with suppress(InputError):
        return present == [RESUME_FILE] and bool(load_resume_file(out))
    return False


def move_earlier_results(out: Path) -> None:
    """Move earlier results to `previous/`, so that they are neither lost nor taken for new ones."""
    record = out / RECORD_FILE
    if not record.exists():
        return
    with explained("move the earlier results", out):
        stamp = datetime.fromtimestamp(record.stat().st_mtime, timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
        folder = out / "previous" / stamp
        folder.mkdir(parents=True, exist_ok=True)
        for name in _RESULTS:
            if (out / name).exists():
                (out / name).rename(folder / name)
