"""The `benchenv` command. Each command imports what it needs when it is called, so that starting is quick."""

import os
import signal
import sys
import time
from typing import NoReturn

import click

from benchenv._version import __version__
from benchenv.base.errors import BenchenvError
from benchenv.cli import campaigns, catalog, ci, editing, inspection, logs, recipes, reports, reproducing, speed


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="benchenv %(version)s")
def benchenv() -> None:
    """Generate, build and smoke-test OSU-Micro-Benchmarks, nccl-tests and rccl-tests.

    \b
    Exit codes:
      0  everything asked for was done and passed
      1  something failed
      2  bad input or a missing tool
      3  nothing failed, but something was not done or not decided
    """


for _command in (
    *campaigns.COMMANDS,
    *catalog.COMMANDS,
    *ci.COMMANDS,
    *editing.COMMANDS,
    *inspection.COMMANDS,
    *logs.COMMANDS,
    *recipes.COMMANDS,
    *reports.COMMANDS,
    *reproducing.COMMANDS,
    *speed.COMMANDS,
):
    benchenv.add_command(_command)


def _catch_signals() -> None:
    """A scheduler's or a terminal's signal gets the same clean-up as Ctrl-C."""
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        # `timeout` signals the process and then its group. The second signal must not break off the clean-up.
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + 0.5
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)


def main(args: list[str] | None = None) -> NoReturn:
    _catch_signals()
    try:
        sys.exit(benchenv.main(args, prog_name="benchenv", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except BenchenvError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except click.Abort:
        click.echo("Interrupted.", err=True)
        sys.exit(3)
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        click.echo(f"Error: {place}{error.strerror or error}", err=True)
        sys.exit(2)
