"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _filled(text: str) -> str:
    """An unset shell variable gives an empty value, which must not be taken for the default or for `.`."""
    if not str(text).strip():
        raise ValueError("it is empty")
    return text


TEXT = click.types.FuncParamType(_filled)
PATH: "click.ParamType[Path]" = click.types.FuncParamType(lambda text: Path(_filled(text)))
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def offline(command: F) -> F:
    return click.option("--offline", is_flag=True, help="Download nothing.")(command)


def config(command: F) -> F:
    help_text = "The config file. [default: ./benchenv.yaml, if it exists]"
    return _together(click.option("-c", "--config", type=PATH, metavar="FILE", help=help_text), offline)(command)


def cells(command: F) -> F:
    return _together(
        click.option("--suite", multiple=True, metavar="NAME", help="osu, nccl-tests, rccl-tests or canary."),
        click.option("--version", multiple=True, metavar="VERSION", help="The suite's version."),
        click.option("--toolchain", multiple=True, metavar="NAME", help="Such as gompi/2025b, or host."),
        click.option("--accel", multiple=True, metavar="NAME", help="none, cuda or rocm."),
        click.option("--gpu-arch", multiple=True, metavar="ARCH", help="Such as sm_90 or gfx942."),
    )(command)


def building(command: F) -> F:
    return _together(
        click.option("--robot", is_flag=True, help="Let eb build missing toolchains and dependencies."),
        click.option("--rebuild", is_flag=True, help="Build cells that are installed already, whoever built them."),
        click.option("--sources", multiple=True, type=FOLDER, metavar="DIR", help="A folder of release archives."),
    )(command)


def running(command: F) -> F:
    return _together(
        click.option("--prefix", multiple=True, type=PATH, metavar="DIR", help="Test the binaries under this folder."),
        click.option(
            "--module",
            multiple=True,
            metavar="NAME",
            help='Test this module. In a hierarchy, name its parents first: "gompi/2025b OSU-Micro-Benchmarks".',
        ),
        click.option(
            "--mpiexec", type=TEXT, metavar="PATH", help="The launcher. [default: the install's own, or from PATH]"
        ),
        click.option(
            "--profile", metavar="smoke|full", help="A few benchmarks of each family, or all. [default: smoke]"
        ),
        click.option("--benchmark", multiple=True, metavar="NAME", help="Run these and not the profile's."),
        click.option("--args", metavar='"..."', help="Replace the benchmarks' default options."),
        click.option(
            "--ranks", metavar="N", help="Ranks, where the benchmark allows. [default: 2, or one for each GPU]"
        ),
        click.option("--repeat", metavar="N", help="Run each benchmark N times. [default: 1]"),
        click.option("--timeout", metavar="SECONDS", help="The time limit of each run. [default: 120]"),
    )(command)


def results(command: F) -> F:
    return _together(
        click.option(
            "--out",
            type=PATH,
            default="benchenv-results",
            show_default=True,
            metavar="DIR",
            help="The folder for the record, reports and logs.",
        ),
        click.option("--allow-skips", is_flag=True, help="Exit 0 and not 3 for skips, unless nothing ran at all."),
    )(command)


def trees(command: F) -> F:
    help_text = "An easyconfigs tree, or a checkout of upstream's, to use in place of the installed one."
    return click.option("--tree", multiple=True, type=FOLDER, metavar="DIR", help=help_text)(command)


def formats(*names: str) -> Callable[[F], F]:
    choice = click.Choice(names, case_sensitive=False)
    return click.option("--format", "output_format", type=choice, default=names[0], show_default=True)
