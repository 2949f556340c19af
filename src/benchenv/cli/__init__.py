"""The `benchenv` command. Each command imports what it needs when it is called, so that starting is quick."""

import gc
import os
import signal
import sys
import time
from importlib import import_module
from typing import NoReturn

import click

from benchenv._version import __version__
from benchenv.base.errors import BenchenvError
from benchenv.cli.pipes import ignore_closed_pipes

# The commands of each module in this package. A module is imported when one of them is called or listed.
_MODULES = {
    "campaigns": ("test", "build", "run"),
    "catalog": ("catalog",),
    "ci": ("matrix",),
    "editing": ("schema", "completion"),
    "inspection": ("init", "doctor", "plan"),
    "logs": ("parse", "diagnose"),
    "recipes": ("generate", "check", "pr"),
    "reports": ("report",),
    "reproducing": ("lock", "verify", "sources"),
    "speed": ("compare", "baseline", "tune"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in _MODULES.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is not known all are loaded, so that click can suggest one.
        for module in [module for module, names in _MODULES.items() if cmd_name in names] or _MODULES:
            for command in import_module(f"{__name__}.{module}").COMMANDS:
                self.add_command(command)
        return super().get_command(ctx, cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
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


def program() -> NoReturn:
    """The entry point of the process. Its objects are mostly modules, which the collector need not search."""
    gc.set_threshold(100_000)
    ignore_closed_pipes()
    # A thread that waits for a file or a program gets its turn back sooner.
    sys.setswitchinterval(0.0005)
    try:
        main()
    finally:
        gc.freeze()
