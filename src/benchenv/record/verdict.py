"""Compare what a record says was asked for ("owed") with what happened. Every exit code and summary comes from here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchenv.base.names import count, host_list
from benchenv.record.model import LOST_RECORD, NO_RECORD, Record, Status

WORST_FIRST: tuple[Status, ...] = ("failed", "skipped", "passed")
#: The name that is shown in place of an install for a speed check that matched no run.
NO_INSTALL = "thresholds and baseline"

_Kind = Literal["check", "build", "run", "speed check", "planned cell", "folder", "shard run", "combination"]
_TALLIED: tuple[_Kind, ...] = ("check", "build", "run", "speed check")


class Owed(NamedTuple):
    """One thing that was asked for, with the status that its evidence gives it."""

    kind: _Kind
    status: Status
    #: The cell or install.
    install: str
    #: The node, if it was tested on its own.
    node: str | None = None


@dataclass(frozen=True)
class Verdict:
    word: Literal["PASSED", "FAILED", "INCOMPLETE"]
    reason: str

    @property
    def exit_code(self) -> int:
        return {"PASSED": 0, "FAILED": 1, "INCOMPLETE": 3}[self.word]


def owed_by(record: Record) -> Iterator[Owed]:
    for build in record.builds:
        # A check that was skipped did not apply, or was turned off.
        if build.check != "skipped":
            yield Owed("check", build.check, build.cell)
        yield Owed("build", build.status, build.cell)
    absences: dict[str, _Kind] = {NO_RECORD: "planned cell", LOST_RECORD: "folder"}
    for run in record.runs:
        kind = absences.get(run.benchmark, "shard run") if run.stage == "merge" else "run"
        yield Owed(kind, run.status, run.install, run.node)
    nodes = {run.node for run in record.runs}
    for check in record.speed:
        yield Owed(
            "speed check", check.status, check.install or NO_INSTALL, check.place if check.place in nodes else None
        )
    yield from (Owed("combination", "skipped", each.cell) for each in record.excluded if each.unmet)


def verdict(record: Record) -> Verdict:
    owed = list(owed_by(record))
    failed, skipped, passed = ([each for each in owed if each.status == status] for status in WORST_FIRST)
    if failed:
        return Verdict("FAILED", "; ".join(_failures(failed)))
    if record.finished is None:
        queued = sum(job.state == "SUBMITTED" for job in record.jobs)
        return Verdict(
            "INCOMPLETE", f"{count(queued, 'job')} not collected yet" if queued else "stopped before the end"
        )
    gaps = list(_gaps(skipped))
    main_kind = "build" if record.command == "build" else "run"
    if not any(each.kind == main_kind for each in passed):
        return Verdict("INCOMPLETE", "; ".join(["nothing was built" if main_kind == "build" else "nothing ran", *gaps]))
    word: Literal["PASSED", "INCOMPLETE"] = "INCOMPLETE" if skipped and not record.allow_skips else "PASSED"
    return Verdict(word, "; ".join([f"{_tally(passed)} passed", *gaps]))


def statuses_by(record: Record, key: Literal["install", "node"]) -> dict[str, Status]:
    """The worst status of each cell and install, or of each node that was tested on its own."""
    found: dict[str, Status] = {}
    for each in owed_by(record):
        if name := getattr(each, key):
            found[name] = worst([each.status, found.get(name, "passed")])
    return found


def worst(statuses: Iterable[Status]) -> Status:
    """The worst of the statuses, or `skipped` if there are none: nothing passes without evidence."""
    return min(statuses, key=WORST_FIRST.index, default="skipped")


def _failures(failed: Sequence[Owed]) -> Iterator[str]:
    if tally := _tally(failed):
        nodes = host_list(list(dict.fromkeys(each.node for each in failed if each.node)))
        yield f"{tally} failed" + (f", on {nodes}" if nodes else "")
    if cells := sum(each.kind == "planned cell" for each in failed):
        yield f"no record of {count(cells, 'planned cell')}"
    yield from (f"no record in {each.install}" for each in failed if each.kind == "folder")
    yield from (f"no run of {each.install}" for each in failed if each.kind == "shard run")


def _gaps(skipped: Sequence[Owed]) -> Iterator[str]:
    if tally := _tally(skipped):
        yield f"{tally} skipped"
    if unmet := sum(each.kind == "combination" for each in skipped):
        yield f"{count(unmet, 'requested combination')} impossible"


def _tally(owed: Iterable[Owed]) -> str:
    numbers = Counter(each.kind for each in owed)
    parts = [count(numbers[kind], kind) for kind in _TALLIED if numbers[kind]]
    return ", ".join([*parts[:-2], " and ".join(parts[-2:])])
