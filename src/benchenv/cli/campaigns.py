"""`test`, `build` and `run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchenv.cli import options

if TYPE_CHECKING:
    from benchenv.campaign.scope import Plan
    from benchenv.record.model import Command


@click.command("test")
@click.argument("files", nargs=-1, type=options.PATH)
@options.config
@options.cells
@options.share
@options.building
@options.running
@click.option("--check/--no-check", default=True, help="Hold the easyconfigs to upstream's rules. [default: on]")
@options.slurm
@options.results
def test_command(**flags: Any) -> int:
    """Generate, check, build, run and report: the main job.

    With no config and no --suite, it tests what this host can do and downloads nothing.
    Easyconfig FILES take the place of the matrix. They are code, so read them first.
    """
    return _carry_out("test", flags)


@click.command("build")
@click.argument("files", nargs=-1, type=options.PATH)
@options.config
@options.cells
@options.share
@options.building
@options.slurm
@options.results
def build_command(**flags: Any) -> int:
    """Build only. `run` with the same selection tests the result later."""
    return _carry_out("build", flags)


@click.command("run")
@click.argument("files", nargs=-1, type=options.PATH)
@options.config
@options.cells
@options.share
@options.running
@options.slurm
@options.results
def run_command(**flags: Any) -> int:
    """Test built cells, a module or a prefix. Builds nothing."""
    return _carry_out("run", flags)


def _carry_out(command: "Command", flags: dict[str, Any]) -> int:
    from benchenv.cli.flags import plan_of
    from benchenv.cli.invocation import resumed
    from benchenv.record.lock import LOCK_FILE

    shown = flags["out"]
    with resumed(command, flags) as (command, flags):
        plan = plan_of(flags, command)
        lock = flags.get("lock_file") or (Path(LOCK_FILE) if flags.get("locked") else None)
        if flags["dry_run"]:
            return _print_scripts(plan, flags["out"], command, lock)
        plan.look_ahead()
        return _execute(plan, command, flags, lock, shown)


def _execute(plan: "Plan", command: "Command", flags: dict[str, Any], lock: Path | None, shown: Path) -> int:
    from benchenv.campaign.execute import execute
    from benchenv.cli.invocation import remembered
    from benchenv.cli.progress import open_progress, show
    from benchenv.record.verdict import verdict
    from benchenv.report.terminal import summary

    names = ("offline", "robot", "rebuild", "check", "allow_skips", "detach", "resume")
    switches = {name: flags.get(name, False) for name in names}
    with open_progress() as progress:
        invocation = remembered(command, flags)
        record = execute(plan, flags["out"], command, progress=progress, invocation=invocation, lock=lock, **switches)
    show(summary(record, shown))
    return verdict(record).exit_code


def _print_scripts(plan: "Plan", out: Path, command: str, lock: Path | None) -> int:
    from benchenv.campaign.dry_run import scripts
    from benchenv.campaign.locking import require_listed
    from benchenv.record.lock import load_lock

    if lock:
        require_listed(load_lock(lock), plan)
    texts = list(scripts(plan, out, command))
    click.echo("\n".join(texts).encode(errors="surrogateescape"), nl=False)
    for reason in dict.fromkeys(spec.skip for specs in plan.runs.values() for spec in specs if spec.skip):
        click.echo(f"Some runs would be skipped: {reason}", err=True)
    return 0 if texts else 3


COMMANDS = (test_command, build_command, run_command)
