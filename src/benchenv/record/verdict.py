"""The exit code of a record. It is always worked out from the builds, runs and speed checks, never stored."""

from dataclasses import dataclass
from typing import Literal

from benchenv.base.names import count
from benchenv.record.model import NO_RECORD, Record


@dataclass(frozen=True)
class Verdict:
    word: Literal["PASSED", "FAILED", "INCOMPLETE"]
    reason: str

    @property
    def exit_code(self) -> int:
        return {"PASSED": 0, "FAILED": 1, "INCOMPLETE": 3}[self.word]


def verdict(record: Record) -> Verdict:
    failed, absent = _tally(record, "failed"), [run for run in record.runs if run.stage == "merge"]
    if failed or absent:
        nodes = ", ".join(dict.fromkeys(run.node for run in record.runs if run.node and run.status == "failed"))
        reasons = [f"{failed} failed" + (f", on {nodes}" if nodes else "")] if failed else []
        if cells := sum(run.benchmark == NO_RECORD for run in absent):
            reasons.append(f"no record of {count(cells, 'planned cell')}")
        reasons += [f"no run of {run.install}" for run in absent if run.benchmark != NO_RECORD]
        return Verdict("FAILED", "; ".join(reasons))
    if record.finished is None:
        queued = sum(job.state == "SUBMITTED" for job in record.jobs)
        return Verdict(
            "INCOMPLETE", f"{count(queued, 'job')} not collected yet" if queued else "stopped before the end"
        )

    skipped = [f"{tally} skipped" for tally in [_tally(record, "skipped")] if tally]
    if unmet := sum(each.unmet for each in record.excluded):
        skipped.append(f"{count(unmet, 'requested combination')} impossible")
    evidence = record.builds if record.command == "build" else record.runs
    if not any(each.status == "passed" for each in evidence):
        nothing = "nothing was built" if record.command == "build" else "nothing ran"
        return Verdict("INCOMPLETE", "; ".join([nothing, *skipped]))
    reason = "; ".join([f"{_tally(record, 'passed')} passed", *skipped])
    return Verdict("INCOMPLETE" if skipped and not record.allow_skips else "PASSED", reason)


def _tally(record: Record, status: str) -> str:
    builds = sum(build.status == status for build in record.builds)
    runs = sum(run.status == status and run.stage != "merge" for run in record.runs)
    # A check that was skipped did not apply, or was turned off.
    checks = sum(build.check == status != "skipped" for build in record.builds)
    speeds = sum(each.status == status for each in record.speed)
    numbers = {"check": checks, "build": builds, "run": runs, "speed check": speeds}
    parts = [count(number, noun) for noun, number in numbers.items() if number]
    return ", ".join([*parts[:-2], " and ".join(parts[-2:])])
