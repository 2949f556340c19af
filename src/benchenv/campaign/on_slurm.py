"""Pack runs into Slurm jobs, and collect what they leave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from benchenv.base.names import count
from benchenv.campaign.schedulers import Planned, Reporter, in_turns, interleaved
from benchenv.campaign.scope import Plan
from benchenv.plan.places import Place
from benchenv.record.privacy import is_secret
from benchenv.run.batch import job_script, request
from benchenv.run.launch import Result
from benchenv.slurm.allocation import carry_out_here
from benchenv.slurm.commands import Commands
from benchenv.slurm.endings import FAILURES, INTERRUPTED
from benchenv.slurm.job import JOBS_FOLDER, Ending, Job, directive
from benchenv.slurm.queue import Queue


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
        owner = planned.run.suite if interleaved(plan.options) else planned.run.install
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
