"""Find the logs that a user names, and read them."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import explained, walk
from benchenv.catalog.causes import Causes, load_causes
from benchenv.parse import Log, parse_stream
from benchenv.parse.log_source import MAX_BYTES, NotALog, too_large
from benchenv.record.store import RECORD_FILE

STDIN = "-"
MAX_FILES = 100_000

# Scripts, recipes and reports quote error messages without being logs. They are read only if they are named.
_NOT_LOGS = (
    ".sh",
    ".sbatch",
    ".slurm",
    ".py",
    ".eb",
    ".patch",
    ".yaml",
    ".yml",
    ".md",
    ".xml",
    ".html",
    ".c",
    ".cu",
    ".h",
)
_EXPECTED = (
    "It takes the output of OSU, nccl-tests, rccl-tests or the canary, their JSON and CSV files, and build logs."
)


def read_logs(*paths: str | os.PathLike[str], overlay: Path | None = None) -> list[Log]:
    """Read files, the logs in folders, and `-` for stdin. Raises InputError for a file that is no log."""
    logs = []
    for result in each_log(paths, overlay):
        if isinstance(result, InputError):
            raise result
        logs.append(result)
    return logs


def each_log(
    paths: Iterable[str | os.PathLike[str]], overlay: Path | None = None, passed_over: list[Path] | None = None
) -> Iterator[Log | InputError]:
    """As `read_logs`, but yield the error of an unreadable file. Files that are not logs are added to `passed_over`."""
    causes = load_causes(overlay)
    for name in dict.fromkeys(os.fspath(path) for path in paths):
        try:
            if name != STDIN and Path(name).is_dir():
                yield from _in_folder(Path(name), causes, [] if passed_over is None else passed_over)
            else:
                yield read_log(name, causes, named=True)
        except InputError as error:
            yield error


def _in_folder(folder: Path, causes: Causes, passed_over: list[Path]) -> Iterator[Log | InputError]:
    files, errors = _files(folder)
    yield from errors
    logs = 0
    for file in files:
        try:
            yield read_log(str(file), causes, named=False)
        except NotALog:
            passed_over.append(file)
            continue
        except InputError as error:
            yield error
        logs += 1
    if not logs and not errors:
        raise NotALog("the folder holds no log", place=str(folder), fix=_EXPECTED)


def _files(folder: Path) -> tuple[list[Path], list[InputError]]:
    files: list[Path] = []
    errors: list[OSError] = []
    for parent, folders, names in walk(folder, errors.append):
        # `previous` beside a record holds the results of earlier campaigns.
        folders[:] = [name for name in folders if name != "previous" or RECORD_FILE not in names]
        files += filter(may_be_log, (parent / name for name in names))
        if len(files) > MAX_FILES:
            raise InputError(f"the folder holds more than the limit of {MAX_FILES} files", place=str(folder))
    return files, [InputError(f"cannot read it: {error.strerror}", place=str(error.filename)) for error in errors]


def may_be_log(file: Path) -> bool:
    return file.name != RECORD_FILE and not file.name.endswith(_NOT_LOGS) and file.is_file()


def read_log(name: str, causes: Causes, named: bool) -> Log:
    """Read one file or stdin. `named` is true if the user named the file itself, not only its folder."""
    if name == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("no log was named, and nothing is piped in", fix="Name a file or a folder.")
        log = parse_stream(sys.stdin.buffer, "stdin", causes=causes)
    else:
        with explained("read it", Path(name)), Path(name).open("rb") as stream:
            if os.fstat(stream.fileno()).st_size > MAX_BYTES:
                raise too_large(name)
            log = parse_stream(stream, name.encode(errors="replace").decode(), causes=causes)
    # Text that ends in a word such as "failed" is taken for a log, if the user says that it is one.
    ends_badly = any(clue.finding.line == line.number for clue in log.clues for line in log.tail)
    if not log.recognised and not (named and ends_badly):
        raise NotALog("it is empty, or no log that benchenv knows", place=log.name, fix=_EXPECTED)
    return log
