"""What carries out the runs, in which order, and how it is done on this host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from benchenv.base import process
from benchenv.campaign.judging import Judging
from benchenv.campaign.results import Journal
from benchenv.campaign.scope import Plan
from benchenv.config import RunOptions
from benchenv.record import model
from benchenv.record.model import Build, Run
from benchenv.run.launch import Launch, Preparer, Result
from benchenv.run.local import run_here
from benchenv.slurm.endings import INTERRUPTED
from benchenv.slurm.job import Ending, Job


class Planned(Struct, frozen=True):
    """A launch, with its entry in the record and its place among those of its install."""

    launch: Launch
    run: Run
    index: int
    preparer: Preparer


class Scheduler(Protocol):
    def carry_out(self, runs: Sequence[Planned]) -> bool:
        """Runs with a result from an earlier call are not repeated. Returns False if jobs remain in the queue."""


def in_turns(runs: Sequence[Planned], options: RunOptions) -> list[Planned]:
    """Installs take turns at each benchmark, every other round backwards, so that a drift favours none."""
    if not interleaved(options):
        return list(runs)
    installs = {name: index for index, name in enumerate(dict.fromkeys(each.run.install for each in runs))}
    groups: dict[object, list[Planned]] = {}
    for each in runs:
        groups.setdefault((each.run.suite, each.run.benchmark, each.run.variant, each.launch.spec.place), []).append(
            each
        )

    def turn(each: Planned) -> tuple[int, int]:
        return each.run.repeat, installs[each.run.install] * (1 if each.run.repeat % 2 else -1)

    return [each for group in groups.values() for each in sorted(group, key=turn)]


def interleaved(options: RunOptions) -> bool:
    return options.interleave and options.repeat > 1


@dataclass
class Reporter:
    """Takes what a scheduler learns to the record and to the user."""

    journal: Journal
    judging: Judging
    started: Callable[[str], None]
    completed: Callable[[Build | Run], None]
    tell: Callable[[str], None]

    def judge(self, planned: Planned, result: Result, folder: Path) -> None:
        reports = self.judging.reports(folder / result.nodes)
        self.journal.add_nodes([each.node for each in reports])
        run = self.judging.judged(planned.run, planned.launch, result, planned.preparer, reports)
        self.completed(self.journal.set_run(planned.index, run))

    def note_job(self, job: Job) -> None:
        if state := job.state:
            ending = state.ending or Ending("SUBMITTED")
            script, log = (str(path.relative_to(self.judging.out)) for path in (job.file, job.log))
            self.journal.set_job(model.Job(job.label, state.id, ending.state, ending.detail, script, log))


@dataclass
class Local:
    """One run at a time, so that no benchmark disturbs another."""

    plan: Plan
    reporter: Reporter

    def carry_out(self, runs: Sequence[Planned]) -> bool:
        for planned in in_turns(runs, self.plan.options):
            launch, preparer = planned.launch, planned.preparer
            self.reporter.started(f"run {planned.run.benchmark} of {planned.run.install}")
            if launch.result() is None and launch.log.exists():
                process.stop_writers(launch.log)
                if damage := self.reporter.judging.damage(launch.file(".node.txt"), 0):
                    launch.save(damage)
            if launch.result() is None:
                self.reporter.journal.set_run(planned.index, replace(planned.run, reason=INTERRUPTED))
                launch.clear()
                preparer.write_script(launch)
                run_here(launch, preparer)
            self.reporter.judge(planned, launch.result() or Result(None), preparer.folder)
        return True
