"""Carry out the runs: on this host, or packed into Slurm jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from benchenv.base import process
from benchenv.base.names import count
from benchenv.campaign.judging import Judging
from benchenv.campaign.results import Journal
from benchenv.campaign.scope import Plan
from benchenv.config import RunOptions
from benchenv.plan.places import Place
from benchenv.record import model
from benchenv.record.model import Run
from benchenv.record.privacy import is_secret
from benchenv.run.batch import job_script, request
from benchenv.run.launch import Launch, Preparer, Result
from benchenv.run.local import run_here
from benchenv.slurm.allocation import carry_out_here
from benchenv.slurm.commands import Commands
from benchenv.slurm.endings import FAILURES, INTERRUPTED
from benchenv.slurm.job import JOBS_FOLDER, Ending, Job, directive
from benchenv.slurm.queue import Queue


@dataclass(frozen=True)
class Planned:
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
    if not _interleaved(options):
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


def _interleaved(options: RunOptions) -> bool:
    return options.interleave and options.repeat > 1


@dataclass
class Reporter:
    """Takes what a scheduler learns to the record and to the user."""

    journal: Journal
    judging: Judging
    started: Callable[[str], None]
    completed: Callable[[Run], None]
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


@dataclass(frozen=True)
class Batch:
    job: Job
    place: Place
    runs: Sequence[Planned]

    @property
    def is_canary(self) -> bool:
        return self.runs[0].launch.spec.suite.bundled


def batches(plan: Plan, runs: Sequence[Planned], fresh: bool = False) -> list[Batch]:
    """A job for each install and shape of nodes. Unless it is `fresh`, it holds only the runs that have no result yet.

    Installs of one suite that take turns share a job, and so its nodes.
    """
    groups: dict[tuple[str, Place], list[Planned]] = {}
    for planned in runs:
        owner = planned.run.suite if _interleaved(plan.options) else planned.run.install
        groups.setdefault((owner, planned.launch.spec.place), []).append(planned)
    made = []
    for (_, place), group in groups.items():
        own, preparer = in_turns(group, plan.options), group[0].preparer
        others = len({each.run.install for each in own}) - 1
        where = place.names[0] if plan.options.each_node else count(place.nodes, "node")
        label = preparer.target.name + f" and {others} more" * bool(others)
        label += f" on {where}" + (f" of {place.partition}" if place.partition else "")
        name = ".".join(filter(None, [preparer.folder.name, place.partition, where.replace(" ", "")]))
        # A script leaves secrets out, so they come with the job. Where it has several installs, nothing else may.
        settings = {key: value for each in own for key, value in each.preparer.settings(1).items()}
        settings = {key: value for key, value in settings.items() if not others or is_secret(key, value)}
        job = Job(label, preparer.out / JOBS_FOLDER / name, env={**plan.env, **settings})
        if steps := [(each.launch, each.preparer) for each in own if fresh or each.launch.result() is None]:
            job.options = request([launch for launch, _ in steps], plan.slurm, plan.options.timeout)
            borrowed = bool(plan.cluster and plan.cluster.allocation)
            job.script = partial(job_script, job, steps, borrowed, plan.slurm.controller_timeout)
        made.append(Batch(job, place, own))
    return made


@dataclass
class OnSlurm:
    plan: Plan
    reporter: Reporter
    detach: bool
    _batches: dict[Job, Batch] = field(default_factory=dict)

    def carry_out(self, runs: Sequence[Planned]) -> bool:
        for batch in batches(self.plan, runs):
            if not batch.job.live:
                self._note_damage(batch)
        for batch in batches(self.plan, runs):
            self._add(batch)
        jobs, cluster = list(self._batches), self.plan.cluster
        self.reporter.started(f"waiting for {count(len(jobs), 'job')}")
        queue = open_queue(self.plan, self._changed, self.reporter.tell)
        if not (cluster and cluster.allocation):
            return queue.carry_out(jobs, detach=self.detach)
        queued = [job for job in jobs if job.live]
        carry_out_here([job for job in jobs if job not in queued], cluster.allocation, self._changed)
        return queue.carry_out(queued)

    def _add(self, batch: Batch) -> None:
        job = batch.job
        open_runs = [each for each in batch.runs if each.launch.result() is None]
        if not (open_runs or job.live):
            self._collect(batch)
            return
        for planned in () if job.live else open_runs:
            planned.launch.clear()
            options = request([planned.launch], self.plan.slurm, self.plan.options.timeout)
            planned.preparer.write_script(planned.launch, list(map(directive, options)))
        if not batch.is_canary:
            canaries = [each for each in self._batches.values() if each.is_canary]
            job.after = [each.job for each in canaries if _shape(each.place) == _shape(batch.place)]
        self._batches[job] = batch
        if job.live:
            self._changed(job)

    def _changed(self, job: Job) -> None:
        batch = self._batches[job]
        if job.state and job.state.ending:
            self._blame(batch, job.state.ending)
            self._note_damage(batch)
            self._collect(batch)
        elif job.state:
            self.reporter.note_job(job)
            for planned in batch.runs:
                run = replace(planned.run, reason=f"waiting for job {job.state.id or job.state.name}", job=job.state.id)
                self.reporter.journal.set_run(planned.index, run)
        self.reporter.journal.save()

    def _blame(self, batch: Batch, ending: Ending) -> None:
        """A job that failed fails the run that was under way, or the next one. If it failed by itself at once, all."""
        if ending.cause not in FAILURES or not batch.job.state:
            return
        state = batch.job.state
        results = [(each.launch, each.launch.result()) for each in batch.runs]
        open_launches = [launch for launch, result in results if result is None]
        begun = any(launch.log.exists() for launch, result in results if result is None or result.job == state.id)
        for launch in open_launches if ending.cause == "job-failed" and not begun else open_launches[:1]:
            launch.save(
                Result(
                    None, job=state.id or "", nodes=f"nodes.{state.name}.txt", cause=ending.cause, detail=ending.detail
                )
            )
        # Slurm takes a while to notice a dead node, and meanwhile the runs fail one by one.
        for launch, result in results if ending.cause == "node-failure" else ():
            if result and result.exit_status and result.job == state.id:
                launch.save(replace(result, cause=ending.cause, detail=ending.detail))

    def _note_damage(self, batch: Batch) -> None:
        if not (state := batch.job.state):
            return
        results = [(each.launch, each.launch.result()) for each in batch.runs]
        since = max((result.ended for _, result in results if result), default=0)
        for launch in [launch for launch, result in results if result is None and launch.log.exists()][:1]:
            if damage := self.reporter.judging.damage(batch.job.folder / f"nodes.{state.name}.txt", since):
                launch.save(replace(damage, job=state.id or ""))

    def _collect(self, batch: Batch) -> None:
        reporter, state = self.reporter, batch.job.state
        reporter.note_job(batch.job)
        ending = state.ending if state and state.ending else Ending("UNKNOWN")
        for planned in batch.runs:
            if result := planned.launch.result():
                reporter.judge(planned, result, batch.job.folder)
                continue
            log = planned.run.log if planned.launch.log.exists() else None
            run = replace(planned.run, reason=ending.detail or INTERRUPTED, job=state.id if state else None, log=log)
            if ending.cause != INTERRUPTED:
                detail = ending.detail or "the job ended, and this run left no result"
                finding = reporter.judging.causes[ending.cause or "job-lost"].finding(detail, severity="warning")
                run = replace(run, reason=detail, findings=(finding,))
            reporter.completed(reporter.journal.set_run(planned.index, run))


def open_queue(plan: Plan, changed: Callable[[Job], None], tell: Callable[[str], None]) -> Queue:
    return Queue(Commands(plan.env), plan.slurm, changed, tell)


def _shape(place: Place) -> object:
    return place.nodes, place.partition, place.names
