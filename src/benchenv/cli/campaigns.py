"""`test`, `build` and `run`."""

from typing import Any, Literal

import click

from benchenv.cli import options


@click.command("test")
@click.argument("files", nargs=-1, type=options.PATH)
@options.config
@options.cells
@options.building
@options.running
@click.option("--check/--no-check", default=True, help="Hold the easyconfigs to upstream's rules. [default: on]")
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
@options.building
@options.results
def build_command(**flags: Any) -> int:
    """Build only. `run` with the same selection tests the result later."""
    return _carry_out("build", flags)


@click.command("run")
@click.argument("files", nargs=-1, type=options.PATH)
@options.config
@options.cells
@options.running
@options.results
def run_command(**flags: Any) -> int:
    """Test built cells, a module or a prefix. Builds nothing."""
    return _carry_out("run", flags)


def _carry_out(command: Literal["test", "build", "run"], flags: dict[str, Any]) -> int:
    from rich.console import Console

    from benchenv.campaign.execute import execute
    from benchenv.campaign.scope import make_plan
    from benchenv.cli.flags import read_flags
    from benchenv.cli.progress import LiveProgress
    from benchenv.record.verdict import verdict
    from benchenv.report.terminal import summary

    plan = make_plan(*read_flags(flags, command), flags["files"])
    switches = {name: flags.get(name, False) for name in ("offline", "robot", "rebuild", "check", "allow_skips")}
    with LiveProgress() as progress:
        record = execute(plan, flags["out"], command, progress=progress, **switches)
    Console(soft_wrap=True).print(summary(record, flags["out"]))
    return verdict(record).exit_code


COMMANDS = (test_command, build_command, run_command)
