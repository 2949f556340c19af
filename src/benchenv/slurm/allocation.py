"""Run job scripts in the allocation that benchenv itself was started in, one after the other."""

import os
import platform
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from benchenv.base import process
from benchenv.base.errors import InputError, ToolError
from benchenv.slurm.commands import Commands
from benchenv.slurm.endings import INTERRUPTED, ending_of
from benchenv.slurm.job import Ending, Job


def carry_out_here(jobs: Sequence[Job], allocation: str, changed: Callable[[Job], None]) -> None:
    for job in jobs:
        ending = Ending("CANCELLED", INTERRUPTED)
        try:
            state = job.begin(time.time())
            state.id, state.in_allocation = allocation, True
            job.save(state)
            changed(job)
            process.run_logged(["bash", str(job.file)], job.log, env=job.env, timeout=None, cwd=job.folder)
            ending = ending_of(job, None)
        finally:
            if job.state:
                job.state.ending = ending
                changed(job)
                job.save(job.state)


def await_scripts(jobs: Sequence[Job], allocation: str | None, commands: Commands) -> None:
    """The script of a call that was killed goes on for as long as its allocation does."""
    for job, state in ((job, job.state) for job in jobs if job.state and job.live and job.state.in_allocation):
        mark = job.marks / "process"
        host, _, pid = mark.read_text().partition(" ") if mark.exists() else (platform.node(), "", "")
        while host == platform.node() and _still_runs(job, pid):
            time.sleep(0.2)
        done = (job.marks / "done").exists()
        if not done and host != platform.node() and state.id != allocation and _is_running(state.id or "", commands):
            fix = f"Resume on {host}, or when that allocation has ended."
            raise InputError(f"{job.label} may still be running in allocation {state.id}", fix=fix)
        state.ending = Ending("COMPLETED") if done else Ending("CANCELLED", INTERRUPTED)
        job.save(state)


def _still_runs(job: Job, pid: str) -> bool:
    with suppress(ValueError, OSError):
        return os.fsencode(job.file) in Path(f"/proc/{int(pid)}/cmdline").read_bytes().split(b"\0")
    return False


def _is_running(allocation: str, commands: Commands) -> bool:
    with suppress(ToolError):
        return "RUNNING" in commands.call("squeue", "--noheader", f"--jobs={allocation}", "--format=%T")
    return False
