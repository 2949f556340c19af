"""Options that several commands share, and how they print."""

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


class _File(click.types.FuncParamType):  # type: ignore[type-arg]
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        return [CompletionItem(incomplete, type="file")]


def _names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from benchenv.cli.completing import names

    return names(context, parameter, start)


TEXT = click.types.FuncParamType(_filled)
#: A path that stays as it was typed, or `-`.
SOURCE = _File(_filled)
PATH = _File(lambda text: Path(_filled(text)))
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def emit(text: str) -> None:
    """As UTF-8, whatever the locale says."""
    click.echo(text.encode(errors="replace"), nl=False)


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _named(option: str, **settings: Any) -> Callable[[F], F]:
    """An option whose values the shell can complete."""
    return click.option(option, shell_complete=_names, **settings)


def offline(command: F) -> F:
    return click.option("--offline", is_flag=True, help="Download nothing.")(command)


def config(command: F) -> F:
    help_text = "The config file. [default: ./benchenv.yaml, if it exists]"
    return _together(click.option("-c", "--config", type=PATH, metavar="FILE", help=help_text), offline)(command)


def cells(command: F) -> F:
    return _together(
        _named("--suite", multiple=True, metavar="NAME", help="osu, nccl-tests, rccl-tests or canary."),
        _named("--version", multiple=True, metavar="VERSION", help="The suite's version."),
        _named("--toolchain", multiple=True, metavar="NAME", help="Such as gompi/2025b, or host."),
        _named("--accel", multiple=True, metavar="none|cuda|rocm", help="The accelerator."),
        _named("--gpu-arch", multiple=True, metavar="ARCH", help="Such as sm_90 or gfx942."),
        _named("--manager", multiple=True, metavar="easybuild|spack", help="The package manager."),
    )(command)


def cell(command: F) -> F:
    help_text = "Only this cell or install of the plan. It may have * in it."
    return _named("--cell", multiple=True, metavar="NAME", help=help_text)(command)


def share(command: F) -> F:
    return _together(
        cell, click.option("--shard", type=TEXT, metavar="I/N", help="Only the Ith of N parts of the plan.")
    )(command)


def sources(command: F) -> F:
    return click.option("--sources", multiple=True, type=FOLDER, metavar="DIR", help="A folder of release archives.")(
        command
    )


def lock_file(command: F) -> F:
    return click.option("--lock-file", type=PATH, metavar="FILE", help="The lock. [default: benchenv.lock]")(command)


def building(command: F) -> F:
    return _together(
        click.option("--robot", is_flag=True, help="Let eb or Spack build missing toolchains and dependencies."),
        click.option("--rebuild", is_flag=True, help="Build cells that are installed already, whoever built them."),
        sources,
        click.option("--locked", is_flag=True, help="Fail a cell that would not be built from what the lock says."),
        lock_file,
    )(command)


def tolerance(command: F) -> F:
    help_text = "How much slower is still the same. [default: 5%]"
    return click.option("--tolerance", type=TEXT, metavar="5%", help=help_text)(command)


def judging(command: F) -> F:
    help_text = "Judge the runs against this baseline."
    return _together(click.option("--baseline", type=PATH, metavar="FILE", help=help_text), tolerance)(command)


def running(command: F) -> F:
    return _together(
        click.option("--prefix", multiple=True, type=PATH, metavar="DIR", help="Test the binaries under this folder."),
        click.option(
            "--module",
            multiple=True,
            metavar="NAME",
            help='Test this module. In a hierarchy, name its parents first: "gompi/2025b OSU-Micro-Benchmarks".',
        ),
        click.option("--spec", multiple=True, type=TEXT, metavar="SPEC", help="Test this install of Spack's."),
        click.option("--image", multiple=True, type=TEXT, metavar="IMAGE", help="Test the --suite in this container."),
        _named("--runtime", metavar="pyxis|apptainer", help="[default: apptainer for .sif, a folder or a URL]"),
        click.option("--image-path", type=TEXT, metavar="DIR", help="Where the suite is in it. [default: on its PATH]"),
        click.option("--mount", multiple=True, metavar="SRC[:DST[:ro]]", help="Make a folder visible in it."),
        click.option(
            "--mpiexec", type=TEXT, metavar="PATH", help="The launcher. [default: the install's own, or from PATH]"
        ),
        _named("--profile", metavar="smoke|full", help="A few benchmarks of each family, or all. [default: smoke]"),
        _named("--benchmark", multiple=True, metavar="NAME", help="Run these and not the profile's."),
        click.option("--args", metavar='"..."', help="Replace the benchmarks' default options."),
        click.option(
            "--ranks", metavar="N", help="Ranks, where the benchmark allows. [default: 2, or one for each GPU]"
        ),
        click.option("--repeat", metavar="N", help="Run each benchmark N times. [default: 1]"),
        click.option("--timeout", metavar="SECONDS", help="The time limit of each run. [default: 120]"),
        click.option("--nodes", multiple=True, metavar="N", help="Node counts. [default under Slurm: 1,2]"),
        click.option("--gpus-per-node", metavar="N", help="[default: all that the nodes have]"),
        _named("--task-per", metavar="gpu|node", help="Processes of nccl-tests and rccl-tests. [default: gpu]"),
        click.option(
            "--each-node", is_flag=True, help="Test each node of --nodelist, or of the partition, on its own."
        ),
        _named("--launcher", metavar="mpiexec|srun", help="[default: mpiexec, and srun for containers]"),
        click.option("--pmi", metavar="TYPE", help="For srun --mpi. [default: what suits the MPI]"),
        click.option("--transport", metavar="NAME", help="The network that NCCL must use between nodes, such as IB."),
        _named("--fabric", type=TEXT, metavar="NAME", help="A preset for NCCL and RCCL, such as slingshot."),
        click.option("--env", multiple=True, metavar="NAME=VALUE", help="Set a variable for each run."),
        click.option(
            "--sweep",
            multiple=True,
            metavar="NAME=A,B",
            help="Also run with each value. Several give every combination. If a value has commas, separate with |.",
        ),
        click.option(
            "--interleave/--no-interleave", default=None, help="Installs take turns at repeats. [default: on]"
        ),
        click.option("--tuner", type=TEXT, metavar="LIBRARY", help="A tuner plugin that NCCL or RCCL must use."),
        click.option("--tuner-config", type=PATH, metavar="FILE", help="Its rules, as `benchenv tune` writes them."),
        judging,
    )(command)


def slurm(command: F) -> F:
    scheduler = click.Choice(("local", "slurm"), case_sensitive=False)
    return _together(
        click.option("--scheduler", type=scheduler, help="[default: slurm if an option or the config implies it]"),
        click.option("--partition", metavar="NAME", help="Slurm's partition for the runs."),
        click.option("--account", metavar="NAME", help="Slurm's account."),
        click.option("--qos", metavar="NAME", help="Slurm's quality of service."),
        click.option("--reservation", metavar="NAME", help="Slurm's reservation."),
        click.option("--constraint", metavar="LIST", help="Features that the nodes must have."),
        click.option("--gpu-type", metavar="NAME", help="Such as h100, as Slurm names it."),
        click.option("--nodelist", metavar="LIST", help="The nodes to choose from, such as n[01-04]."),
        click.option("--slurm-option", multiple=True, metavar="--NAME=VALUE", help="Another option for sbatch."),
        click.option("--build-partition", metavar="NAME", help="Build in jobs there. [default: build on this host]"),
        click.option("--max-jobs", metavar="N", help="Jobs in the queue at once. [default: 4]"),
        click.option("--queue-timeout", metavar="SECONDS", help="How long a job may be pending. [default: 3600]"),
        click.option("--submit", is_flag=True, help="Submit jobs even from inside an allocation."),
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
        click.option("--dry-run", is_flag=True, help="Print the scripts, and run nothing."),
        click.option("--detach", is_flag=True, help="Submit the jobs and return, with exit 3. --resume collects them."),
        click.option("--resume", is_flag=True, help="Go on with the campaign in --out. It needs no other option."),
    )(command)


def trees(command: F) -> F:
    help_text = "An easyconfigs tree, or a checkout of upstream's, to use in place of the installed one."
    return click.option("--tree", multiple=True, type=FOLDER, metavar="DIR", help=help_text)(command)


def formats(*names: str) -> Callable[[F], F]:
    choice = click.Choice(names, case_sensitive=False)
    return click.option("--format", "output_format", type=choice, default=names[0], show_default=True)
