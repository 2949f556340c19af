"""Carry a plan out: generate, build, run, judge, record."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from benchenv._version import __version__
from benchenv.base.errors import BenchenvError, InputError, ToolError
from benchenv.base.files import absolute, require_room, which, write_atomically
from benchenv.build.protocol import Installed, When
from benchenv.campaign import resume as resuming
from benchenv.campaign.judging import Judging
from benchenv.campaign.results import Journal, locked, now, require_own, set_aside
from benchenv.campaign.schedulers import Local, Planned, Reporter, Scheduler
from benchenv.campaign.scope import Plan
from benchenv.campaign.targets import in_order, open_installed, prepare
from benchenv.plan.cells import Cell
from benchenv.plan.runs import RunSpec, benchmarks_run, planned_run
from benchenv.record.model import SCHEMA, Build, Command, Finding, Record, Run
from benchenv.run.containers import is_download
from benchenv.run.installs import Target
from benchenv.run.launch import copy_scripts
from benchenv.run.launchers import Mpiexec
from benchenv.slurm.allocation import await_scripts
from benchenv.slurm.commands import Commands
from benchenv.slurm.job import require_usable_folder, stored_jobs

# What the first record takes. Earlier results are not moved unless it will fit.
_ROOM_BYTES, _ROOM_BYTES_EACH = 2**15, 2**10


class Progress(Protocol):
    def started(self, label: str, done: int, total: int) -> None:
        """A step begins, after `done` of `total` builds and runs."""

    def finished(self, entry: Build | Run) -> None:
        """A build or a run has its result."""


class _Silent:
    def started(self, label: str, done: int, total: int) -> None:
        pass

    def finished(self, entry: Build | Run) -> None:
        pass


def execute(
    plan: Plan,
    out: Path,
    command: Command = "test",
    *,
    offline: bool = False,
    robot: bool = False,
    rebuild: bool = False,
    check: bool = True,
    allow_skips: bool = False,
    progress: Progress | None = None,
    detach: bool = False,
    resume: bool = False,
    invocation: Mapping[str, Any] | None = None,
    lock: Path | None = None,
) -> Record:
    """Write the recipes, logs, record and reports to `out`.

    `build` stops before the runs, and `run` builds nothing. After Ctrl-C it returns an unfinished record,
    as it does with `detach`. `resume` goes on with what is in `out`. `invocation` is kept there for the command line.
    With a `lock`, a cell that would be built from anything else fails.
    """
    out = absolute(out)
    _require_possible(plan, out, command, offline, detach)
    builds = None
    if plan.cells or lock:
        # Testing what is installed needs neither recipes nor a package manager, and starts sooner without them.
        from benchenv.campaign.building import Builds

        builds = Builds(plan, out, offline=offline, robot=robot, lock=lock)
    header = Record(
        SCHEMA,
        __version__,
        command,
        now(),
        plan.host,
        allow_skips=allow_skips,
        github_user=builds.managers.github_user if builds else None,
        excluded=plan.excluded,
        share=plan.share,
        fabric=plan.fabric.provenance if plan.fabric and plan.uses_ccl else None,
        notes=plan.notes if command != "build" else (),
    )
    when: When = "never" if command == "run" else "always" if rebuild else "if-needed"

    digests = resuming.digests(plan, command, builds.recipes if builds else ())
    saved = resuming.load(out) if resume else resuming.Saved(digests, plan.cluster, dict(invocation or {}))
    resuming.require_same(saved, digests, out)
    if saved.cluster and plan.cluster and not (saved.cluster.allocation or plan.cluster.allocation):
        plan = plan.on(saved.cluster) if resume else plan

    with locked(out):
        earlier = resuming.earlier_record(out, plan) if resume else None
        if command != "build":
            saved = resuming.with_limits(saved, plan.expectations, earlier)
        if not resume:
            require_own(out)
            resuming.require_no_live_jobs(out, plan.env)
        await_scripts(stored_jobs(out), plan.cluster.allocation if plan.cluster else None, Commands(plan.env))
        if builds:
            builds.generate()
        require_room(out, _ROOM_BYTES + _ROOM_BYTES_EACH * sum(map(len, plan.runs.values())))
        if not resume:
            set_aside(out)
        resuming.save(out, saved)
        if earlier:
            # A shard stays one of its campaign, even if this call names other thresholds or another baseline.
            header = replace(header, started=earlier.started, share=earlier.share or header.share)
        journal = Journal(header, out, plan.redactor, earlier)
        campaign = _Campaign(plan, out, journal, progress or _Silent(), command != "build")
        reporter = campaign.reporter()

        def judge_speed() -> None:
            if command != "build":
                journal.set_speed(resuming.judge_speed(journal.record, saved, plan.expectations))

        finished = False
        try:
            if builds:
                builds.announce(journal, earlier)
            campaign.announce()
            judge_speed()
            journal.save()
            if plan.cluster or any(each.container for each in plan.existing):
                copy_scripts(out)
            if builds and check and command == "test":
                builds.check(reporter)
            installed = builds.build(reporter, when) if builds else {}
            finished = campaign.run(installed, _scheduler(plan, reporter, detach))
        except KeyboardInterrupt:
            pass
        finally:
            judge_speed()
            record = journal.close(finished=finished)
    return record


@dataclass
class _Campaign:
    plan: Plan
    out: Path
    journal: Journal
    progress: Progress
    with_runs: bool
    done: int = 0
    total: int = 0

    def announce(self) -> None:
        for name, specs in self.plan.runs.items() if self.with_runs else ():
            self.journal.set_runs(name, self._planned(name, specs))
            self.total += sum(not spec.skip for spec in specs)
        self.total += len(self.plan.cells)

    def run(self, installed: dict[str, Installed], scheduler: Scheduler) -> bool:
        """Returns False if jobs remain in the queue."""
        if not self.with_runs:
            return True
        planned: list[Planned] = []
        for subject in in_order(self.plan):
            specs = self.plan.runs[subject.name]
            target = self._open(subject, installed.get(subject.name)) if isinstance(subject, Cell) else subject
            if isinstance(subject, Cell):
                self.total -= sum(not spec.skip for spec in specs)
                specs = self.plan.runs_of(target.contents) if target else []
                self.total += sum(not spec.skip for spec in specs)
            if target:
                preparer, runs = prepare(self.plan, target, specs, self.out)
                by_mpiexec = isinstance(preparer.launcher, Mpiexec)
                self.journal.add_install(target.describe(self.plan.options.env, by_mpiexec, benchmarks_run(specs)))
                self.journal.set_runs(target.name, self._planned(target.name, specs))
                planned += runs
        # --resume needs the fingerprints of the installs that give the results.
        self.journal.save(at_once=True)
        return scheduler.carry_out(planned)

    def _open(self, cell: Cell, install: Installed | None) -> Target | None:
        specs = self.plan.runs[cell.name]
        pending = self._planned(cell.name, specs)
        if install is None:
            self.journal.set_runs(cell.name, [replace(run, reason="not built") for run in pending])
        if install is None or all(spec.skip for spec in specs):
            return None
        try:
            return open_installed(self.plan, cell, install)
        except BenchenvError as error:
            log = Path("logs", cell.name, "load.log")
            write_atomically(self.out / log, f"{error}\n")
            finding = Finding("load-failed", "error", error.cause, error.fix or "Repair the module, or --rebuild it.")
            failure = {"status": "failed", "stage": "load", "reason": error.cause, "log": str(log)}
            self.journal.set_runs(cell.name, [replace(run, findings=(finding,), **failure) for run in pending])
            return None

    def _planned(self, name: str, specs: list[RunSpec]) -> list[Run]:
        return [planned_run(name, spec, self.plan.options) for spec in specs]

    def reporter(self) -> Reporter:
        # A Progress of the caller's need not have `told`.
        tell = getattr(self.progress, "told", lambda text: None)
        return Reporter(self.journal, Judging(self.out, self.plan.causes), self._started, self._completed, tell)

    def _started(self, label: str) -> None:
        self.progress.started(label, self.done, self.total)

    def _completed(self, entry: Build | Run) -> None:
        self.done += 1
        self.journal.save()
        self.progress.finished(entry)


def _scheduler(plan: Plan, reporter: Reporter, detach: bool) -> Scheduler:
    if plan.cluster is None:
        return Local(plan, reporter)
    from benchenv.campaign.on_slurm import OnSlurm

    return OnSlurm(plan, reporter, detach)


def _require_possible(plan: Plan, out: Path, command: Command, offline: bool, detach: bool) -> None:
    if command == "build" and not plan.cells:
        raise InputError("there is no cell to build", fix="Name one with --suite, or add a matrix to the config.")
    if plan.cluster and (command != "build" or plan.slurm.build_partition):
        Commands(plan.env).require("srun" if plan.cluster.allocation else "sbatch")
        require_usable_folder(out)
    if detach and (plan.cluster is None or plan.cluster.allocation):
        fix = "Add --submit to leave this allocation." if plan.cluster else "Add --scheduler slurm."
        raise InputError("only jobs that are submitted can be left running", place="--detach", fix=fix)
    for container in (each.container for each in plan.existing if each.container):
        if offline and is_download(container):
            raise InputError(f"{container.image} would be downloaded", place="--offline", fix="Name an image file.")
        if not plan.cluster and not which(container.program, plan.env):
            raise ToolError("apptainer was not found", fix="Put apptainer or singularity on PATH.")
