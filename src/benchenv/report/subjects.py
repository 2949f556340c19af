"""Group a record by what was tested, and state each claim about it separately."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchenv.record.model import Build, Install, Record, Run, Status
from benchenv.report.wording import Failure, check_failure, failure_of, run_label


@dataclass(frozen=True)
class Subject:
    """A cell or an existing install, with its runs."""

    name: str
    build: Build | None
    install: Install | None
    runs: tuple[Run, ...]

    @property
    def status(self) -> Status:
        statuses = {run.status for run in self.runs} | ({self.build.status} if self.build else set())
        statuses |= {"failed"} if self.checked == "failed" else set()
        return "failed" if "failed" in statuses else "passed" if statuses == {"passed"} else "skipped"

    @property
    def launched(self) -> list[Run]:
        return [run for run in self.runs if run.status != "skipped"]

    def failures(self, folder: Path = Path()) -> list[tuple[str, Failure]]:
        """What failed, each with a title. Paths are given from `folder`, the place of the record."""
        entries: list[tuple[str, Build | Run]] = [(self.name, self.build)] if self.build else []
        entries += [(f"{run_label(run)} of {self.name}", run) for run in self.runs]
        failures = [(title, failure_of(entry, folder)) for title, entry in entries if entry.status == "failed"]
        if self.build and self.build.check == "failed":
            failures.insert(0, (f"check of {self.name}", check_failure(self.build, folder)))
        return failures

    @property
    def checked(self) -> str:
        return "no" if self.build is None or self.build.check == "skipped" else self.build.check

    @property
    def remarks(self) -> list[str]:
        """Notes on the cell, and the check's advice."""
        if self.build is None:
            return []
        advice = [finding for finding in self.build.check_findings if finding.severity != "error"]
        return [
            *self.build.notes,
            *(f"line {finding.line}: {finding.evidence}. {finding.remedy}" for finding in advice),
        ]

    @property
    def skips(self) -> dict[str, list[str]]:
        """The names of the skipped benchmarks, by reason."""
        skips: dict[str, dict[str, None]] = {}
        for run in self.runs:
            if run.status == "skipped":
                skips.setdefault(run.reason, {})[run.benchmark] = None
        return {reason: list(names) for reason, names in skips.items()}

    @property
    def built(self) -> str:
        if self.build is None:
            return "not built here"
        if self.build.status == "passed":
            return "reused" if self.build.reused else "built"
        return "build failed" if self.build.status == "failed" else "not built"

    @property
    def ran(self) -> str:
        if not self.launched:
            return "not run"
        counts = Counter(run.status for run in self.runs)
        order: tuple[Status, ...] = ("passed", "failed", "skipped")
        return ", ".join(f"{counts[status]} {status}" for status in order if counts[status])

    @property
    def outcome(self) -> str:
        """Such as "built, not run: no GPU" or "run here, not built here: 10 passed"."""
        return ("check failed; " if self.checked == "failed" else "") + self._built_and_ran()

    def _built_and_ran(self) -> str:
        if self.build and self.build.status != "passed":
            return f"{self.built}: {self.build.reason}"
        if not self.launched:
            return f"{self.built}, not run: {'; '.join(self.skips) or 'no run of it was asked for'}"
        return f"{self.built} and run: {self.ran}" if self.build else f"run here, not built here: {self.ran}"


def subjects(record: Record) -> list[Subject]:
    builds = {build.cell: build for build in record.builds}
    installs = {install.name: install for install in record.installs}
    runs: dict[str, list[Run]] = {name: [] for name in [*builds, *installs]}
    for run in record.runs:
        runs.setdefault(run.install, []).append(run)
    return [Subject(name, builds.get(name), installs.get(name), tuple(own)) for name, own in runs.items()]
