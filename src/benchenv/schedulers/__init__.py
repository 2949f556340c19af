"""The schedulers.

To add one, implement `protocol.Scheduler` in a module here. Name it in SCHEDULERS, and among the choices of
`--scheduler` in cli/options.py. If its jobs outlive benchenv, look for them in `take_over_folder`.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

from benchenv.base.names import unknown
from benchenv.config import Config, Slurm
from benchenv.record.model import LOCAL, Host
from benchenv.schedulers.local import LocalScheduler
from benchenv.schedulers.protocol import Scheduler
from benchenv.schedulers.slurm.allocation import settle_earlier_jobs
from benchenv.schedulers.slurm.scheduler import SlurmScheduler

SCHEDULERS: dict[str, Callable[[Config, Host, Mapping[str, str]], Scheduler]] = {
    LOCAL: lambda config, host, env: LocalScheduler(host),
    SlurmScheduler.name: lambda config, host, env: SlurmScheduler(config.slurm or Slurm(), env),
}


def choose_scheduler(config: Config, host: Host, env: Mapping[str, str], name: str | None = None) -> Scheduler:
    """The scheduler of that name. With no name, Slurm if the config implies it, and otherwise this host."""
    implied = SlurmScheduler.name if config.slurm is not None or config.run.needs_cluster else LOCAL
    if name and name not in SCHEDULERS:
        raise unknown("scheduler", name, SCHEDULERS)
    return SCHEDULERS[name or implied](config, host, env)


def take_over_folder(out: Path, env: Mapping[str, str], *, resume: bool) -> None:
    """Make sure that no job of an earlier call, under any scheduler, writes to `out` unnoticed."""
    settle_earlier_jobs(out, env, refuse_queued=not resume)
