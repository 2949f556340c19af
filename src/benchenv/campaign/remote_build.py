"""Send a build to a partition, and wait for it."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchenv.base import shell
from benchenv.base.process import Outcome
from benchenv.campaign.on_slurm import open_queue
from benchenv.campaign.schedulers import Reporter
from benchenv.campaign.scope import Plan
from benchenv.record.model import Finding
from benchenv.slurm.endings import FAILURES
from benchenv.slurm.job import JOBS_FOLDER, Job, account_options, stored_jobs

_PREFIX = "build."
_CPUS = 4
_MINUTES = 120


def build_job(plan: Plan, script: Path, env: Mapping[str, str], out: Path) -> Job:
    """`script` is the one that repeats a cell's build, in that cell's folder of logs."""
    slurm, cell = plan.slurm, script.parent.name
    options = [f"--partition={slurm.build_partition}", *account_options(slurm, "account"), "--nodes=1", "--ntasks=1"]
    nodes = [node for node in (plan.cluster.nodes if plan.cluster else ()) if node.partition == slurm.build_partition]
    cpus, minutes = (
        min([_CPUS, *(node.cpus for node in nodes)]),
        min([_MINUTES, *(node.minutes or _MINUTES for node in nodes)]),
    )
    options += [f"--cpus-per-task={cpus}", f"--time={minutes}", *slurm.build_options]
    job = Job(f"the build of {cell}", out / JOBS_FOLDER / f"{_PREFIX}{cell}", options, env=env)

    def text(name: str, directives: Sequence[str]) -> str:
        marks, log = (shlex.quote(str(path)) for path in (job.folder / f"started.{name}", script.with_suffix(".log")))
        setup = [f"mkdir {marks} || exit 0", "status=0", f"bash {shlex.quote(str(script))} >{log} 2>&1 || status=$?"]
        setup.append(f'echo "$status $SECONDS" >{marks}/result')
        return shell.script(f"Builds {cell}.", setup, ["touch", str(job.folder / f"started.{name}/done")], directives)

    job.script = text
    return job


def remote_runner(plan: Plan, reporter: Reporter) -> Callable[[Path, Mapping[str, str]], Outcome | Finding]:
    """A build that never got to run gives a warning, and one whose job failed an error."""
    out, queue = reporter.judging.out, open_queue(plan, reporter.note_job, reporter.tell)
    # A build that an earlier call left running must end before anything looks at its install.
    queue.carry_out([job for job in stored_jobs(out) if job.live and job.folder.name.startswith(_PREFIX)])

    def run(script: Path, env: Mapping[str, str]) -> Outcome | Finding:
        job = build_job(plan, script, env, out)
        queue.carry_out([job])
        ending = job.state.ending if job.state else None
        if ending and not ending.cause:
            status, seconds = map(int, (job.marks / "result").read_text().split())
            return Outcome(status, seconds)
        cause = plan.causes[ending.cause if ending else "job-lost"]
        detail = ending.detail if ending else "Slurm does not answer"
        return cause.finding(detail, severity="error" if cause.name in FAILURES else "warning")

    return run
