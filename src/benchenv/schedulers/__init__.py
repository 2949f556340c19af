"""The schedulers. To add one, implement `protocol.Scheduler` in a module here, and name it in SCHEDULERS."""

from collections.abc import Callable, Mapping
from pathlib import Path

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


def choose_scheduler(config: Config, host: Host, env: Mapping[str, str]) -> Scheduler:
    name = SlurmScheduler.name if config.slurm is not None or config.run.needs_cluster else LOCAL
    return SCHEDULERS[name](config, host, env)


def take_over_folder(out: Path, env: Mapping[str, str], *, resume: bool) -> None:
    """Make sure that no job of an earlier call, under any scheduler, writes to `out` unnoticed."""
    settle_earlier_jobs(out, env, refuse_queued=not resume)
