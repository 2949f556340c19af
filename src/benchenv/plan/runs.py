"""Choose the benchmarks of an install, with the ranks and options of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from benchenv.base.errors import InputError
from benchenv.base.names import count, lookup, place_of, suggest
from benchenv.catalog import Accel, Benchmark, Catalog, Suite
from benchenv.catalog.suites import Family
from benchenv.catalog.values import within
from benchenv.config import RunOptions
from benchenv.plan.cells import Cell
from benchenv.plan.options import Request, read_options
from benchenv.record.model import Host

DEFAULT_RANKS = 2
NO_GPU = "no GPU"


@dataclass(frozen=True)
class Contents:
    """What an install holds of one suite."""

    suite: Suite
    #: None if the binaries do not say.
    version: str | None
    accel: Accel
    binaries: Collection[str]
    #: What it ought to hold, if that is known better than from its version and accelerator.
    expected: Sequence[Benchmark] | None = None

    @staticmethod
    def of_cell(cell: Cell, binaries: Collection[str] | None = None) -> "Contents":
        """Before it is built, a cell is taken to hold what it ought to."""
        usual = [each.name for each in cell.benchmarks if not each.family.optional]
        return Contents(cell.suite, cell.version, cell.accel, usual if binaries is None else binaries, cell.benchmarks)


@dataclass(frozen=True)
class RunSpec:
    suite: Suite
    benchmark: Benchmark
    #: Processes to launch. nccl-tests can drive several ranks from each.
    processes: int
    args: tuple[str, ...]
    request: Request
    repeat: int = 1
    #: Why this host cannot run it.
    skip: str = ""

    @property
    def ranks(self) -> int:
        return self.processes * self.request.gpus_per_process


def plan_runs(contents: Contents, options: RunOptions, host: Host) -> list[RunSpec]:
    """`options.benchmarks` must be spelt as `benchmark_names` returns them."""
    suite = contents.suite
    version = contents.version or suite.default_version
    gpus = sum(contents.accel in (gpu.accel, "none") for gpu in host.gpus)
    specs = []
    for name in _chosen(contents, version, options):
        known = suite.benchmark(name, version)
        benchmark = known or Benchmark(name, Family(names=(name,)))
        family = benchmark.family
        args = _default_args(contents, version, family, options) if options.args is None else options.args
        request = read_options(suite.dialect, family, args)
        processes = _processes(family, options.ranks, gpus // request.gpus_per_process)
        if name not in contents.binaries:
            skip = "not in this install"
        elif not known:
            skip = "benchenv does not know how to run and judge this program"
        elif contents.accel != "none" and not gpus:
            skip = NO_GPU
        else:
            needed_gpus = processes * request.gpus_per_process if family.gpu_per_rank else 0
            skip = _misfit(family, options.ranks, host.cpus, needed_gpus, gpus if contents.accel != "none" else None)
        repeats = range(1, 2 if skip else options.repeat + 1)
        specs += [RunSpec(suite, benchmark, processes, args, request, repeat, skip) for repeat in repeats]
    return specs


def benchmark_names(typed: Sequence[str], catalog: Catalog) -> tuple[str, ...]:
    """The catalog's spelling of each name."""
    known = {name: name for suite in catalog.suites.values() for name in suite.benchmark_names}
    return tuple(dict.fromkeys(lookup("benchmark", name, known) for name in typed))


def require_benchmarks(typed: Sequence[str], available: Sequence[Contents]) -> None:
    """A benchmark that was asked for by name must be in something that is tested."""
    present = [name for contents in available for name in contents.binaries]
    for name in typed:
        if name.strip().lower() not in present:
            raise InputError(
                f"the benchmark {name!r} is in none of the selected cells and installs",
                place=place_of(name),
                fix=suggest(name, present),
            )


def _chosen(contents: Contents, version: str, options: RunOptions) -> list[str]:
    suite = contents.suite
    accel = contents.accel if contents.accel in suite.accels else suite.accels[0]
    expected = suite.benchmarks(version, accel) if contents.expected is None else contents.expected
    own = {each.name for each in expected if not each.family.optional} | set(contents.binaries)
    if options.benchmarks:
        return [name for name in options.benchmarks if name in own]
    smoke = [name for name in suite.smoke if name in own]
    if options.profile == "smoke":
        return smoke
    order = {name: index for index, name in enumerate(suite.benchmark_names)}
    return sorted({*smoke, *contents.binaries}, key=lambda name: (order.get(name, len(order)), name))


def _default_args(contents: Contents, version: str, family: Family, options: RunOptions) -> tuple[str, ...]:
    if family.shape == "startup":
        return ()
    args = contents.suite.profiles[options.profile]
    if family.shape == "single" and "-m" in args:
        at = args.index("-m")
        args = args[:at] + args[at + 2 :]
    if within(version, family.validate_versions):
        args += family.validate
    if contents.accel != "none" and family.device in ("option", "positional"):
        args += ("-d", contents.accel, *(("D", "D") if family.device == "positional" else ()))
    return args


def _processes(family: Family, asked: int | None, gpus: int) -> int:
    if family.ranks == "two":
        return 2
    usual = gpus if family.gpu_per_rank and gpus else DEFAULT_RANKS
    number = max(asked or usual, family.min_ranks)
    if family.ranks == "even":
        return number - number % 2
    return 1 << (number.bit_length() - 1) if family.ranks == "power-of-two" else number


def _misfit(family: Family, asked_ranks: int | None, cpus: int, needed_gpus: int, gpus: int | None) -> str:
    """`gpus` is None if it is not known that the binaries need any, as for a wrapper script."""
    if family.min_hosts > 1:
        return f"needs {family.min_hosts} hosts"
    if family.min_ranks > max(cpus, asked_ranks or DEFAULT_RANKS):
        least = family.min_ranks
        return f"needs {least} ranks and this host has {count(cpus, 'CPU')} (--ranks {least} runs it all the same)"
    if gpus is not None and needed_gpus > gpus:
        return f"needs {needed_gpus} GPUs and this host has {gpus}"
    return ""
