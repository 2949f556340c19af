"""The results folder, and the record in it, which is kept current while the work goes on."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.files import SCRATCH_SUFFIX, explained, make_dir, write_atomically
from benchenv.campaign import resume
from benchenv.campaign.resume import RESUME_FILE
from benchenv.judge.run import printed_version
from benchenv.plan.runs import NOT_REACHED
from benchenv.record.model import Build, Install, Job, Node, Record, Run
from benchenv.record.privacy import Redactor
from benchenv.record.store import FILE_NAME, cleaned, save_record
from benchenv.report import EASYBUILD_FILE, REPORT_FILES
from benchenv.report.junit import render_junit
from benchenv.report.markdown import render_markdown
from benchenv.slurm.job import JOBS_FOLDER

# They are set aside in this order, so that a folder that was left half moved cannot be resumed, and is still ours.
_RESULTS = (RESUME_FILE, "logs", JOBS_FOLDER, *REPORT_FILES, EASYBUILD_FILE, FILE_NAME)
# Saving a long record after every short run would take longer than the runs.
_MAX_SHARE_OF_TIME = 0.005


RESUMED_WITH = "it was resumed with other variables"


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


@contextmanager
def locked(out: Path) -> Iterator[None]:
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


def require_own(out: Path) -> None:
    """Without a record beside them, files with the names of our results are someone else's."""
    theirs = [name for name in _RESULTS if (out / name).exists()]
    if theirs and FILE_NAME not in theirs and not _is_first_file(out, theirs):
        cause = f"the folder holds {', '.join(theirs)}, which benchenv did not write"
        raise InputError(cause, place=str(out), fix="Choose another --out.")


def _is_first_file(out: Path, present: list[str]) -> bool:
    """A campaign that was killed at its very start has left only this."""
    with suppress(InputError):
        return present == [RESUME_FILE] and bool(resume.load(out))
    return False


def set_aside(out: Path) -> None:
    """Move earlier results to `previous/`, so that they are neither lost nor taken for new ones."""
    record = out / FILE_NAME
    if not record.exists():
        return
    with explained("move the earlier results", out):
        stamp = datetime.fromtimestamp(record.stat().st_mtime, timezone.utc).strftime("%Y%m%dT%H%M%S.%fZ")
        folder = out / "previous" / stamp
        folder.mkdir(parents=True, exist_ok=True)
        for name in _RESULTS:
            if (out / name).exists():
                (out / name).rename(folder / name)


def _identity(run: Run) -> object:
    return *run.identity, run.repeat


class Journal:
    """Holds every planned build and run from the start, so that what was never reached shows as not done."""

    def __init__(self, header: Record, out: Path, redact: Redactor, earlier: Record | None = None) -> None:
        """The verdicts of an `earlier` call stay in the record while their runs are judged again."""
        self._earlier = {
            _identity(run): run
            for run in (earlier.runs if earlier else ())
            if run.status != "skipped" and run.stage == "run"
        }
        self._redact = redact
        resumes = [note for note in (earlier.notes if earlier else ()) if note.startswith(RESUMED_WITH)]
        self._header = cleaned(replace(header, notes=(*header.notes, *resumes)), self._redact)
        self._out = out
        self._builds: dict[str, Build] = {}
        self._installs = {each.name: each for each in (earlier.installs if earlier else ())}
        self._runs: dict[str, list[Run]] = {}
        self._nodes: dict[str, Node] = {}
        self._jobs: dict[str, Job] = {}
        self._next_save = 0.0

    @property
    def record(self) -> Record:
        runs = tuple(run for runs in self._runs.values() for run in runs)
        return replace(
            self._header,
            builds=tuple(self._builds.values()),
            installs=tuple(self._installs.values()),
            runs=runs,
            nodes=tuple(self._nodes.values()),
            jobs=tuple(self._jobs.values()),
        )

    def set_tools(self, tools: dict[str, str]) -> None:
        self._header = replace(self._header, tools=tools)

    def set_speed(self, judged: Record) -> None:
        speed = tuple(cleaned(each, self._redact) for each in judged.speed)
        self._header = replace(self._header, speed=speed, advice=judged.advice)

    def set_build(self, build: Build) -> Build:
        self._builds[build.cell] = stored = cleaned(build, self._redact)
        return stored

    def add_install(self, install: Install) -> None:
        stored = cleaned(install, self._redact)
        first = self._installs.setdefault(stored.name, stored).environment
        names = sorted({name for name, _ in first.items() ^ stored.environment.items()})
        if changes := ", ".join(f"{name}={stored.environment.get(name, '(not set)')}" for name in names):
            note = f"{RESUMED_WITH} at {now()}, so the runs of {stored.name} that were launched later had {changes}"
            self._header = replace(self._header, notes=(*self._header.notes, note))

    def add_nodes(self, nodes: list[Node]) -> None:
        """Of several views of a node, the one with the most GPUs is kept."""
        for node in nodes:
            if node.name not in self._nodes or len(node.gpus) > len(self._nodes[node.name].gpus):
                self._nodes[node.name] = cleaned(node, self._redact)

    def set_job(self, job: Job) -> None:
        self._jobs[job.script] = cleaned(job, self._redact)

    def set_runs(self, install: str, runs: list[Run]) -> None:
        self._runs[install] = [self._kept(cleaned(run, self._redact)) for run in runs]

    def _kept(self, run: Run) -> Run:
        return self._earlier.get(_identity(run), run) if self._earlier and run.reason == NOT_REACHED else run

    def set_run(self, index: int, run: Run) -> Run:
        self._runs[run.install][index] = stored = cleaned(run, self._redact)
        install = self._installs.get(stored.install)
        if install and install.version is None and (version := printed_version(install.suite, stored.tables)):
            self._installs[install.name] = replace(install, version=version)
        return stored

    def save(self, *, at_once: bool = False) -> None:
        started = time.monotonic()
        if at_once or started >= self._next_save:
            save_record(self.record, self._out)
            self._next_save = started + (time.monotonic() - started) / _MAX_SHARE_OF_TIME

    def close(self, *, finished: bool) -> Record:
        self._header = replace(self._header, finished=now() if finished else None)
        record = self.record
        save_record(record, self._out, durable=True)
        for name, render in zip(REPORT_FILES, (render_markdown, render_junit), strict=True):
            write_atomically(self._out / name, render(record))
        return record
