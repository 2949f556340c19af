"""Work out what an invocation covers. Every mistake in the input shows here, before anything is written."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.files import sha256, which
from benchenv.base.names import lookup
from benchenv.campaign.speed import Expectations, expectations_of, held_to
from benchenv.catalog import Accel, Catalog, load_catalog
from benchenv.catalog.causes import Causes, load_causes
from benchenv.catalog.fabrics import Fabric, load_fabrics
from benchenv.catalog.gpus import ACCELS
from benchenv.config import CellPattern, Config, Existing, Matrix, RunOptions, Slurm
from benchenv.host.facts import probe_host
from benchenv.host.stack import find_stack
from benchenv.plan.cells import Cell, Cells, Selection, default_matrix, plan_cells
from benchenv.plan.places import Cluster, cluster_places, partitions_for
from benchenv.plan.runs import (
    MAX_RUNS,
    Contents,
    RunSpec,
    benchmark_names,
    benchmarks_run,
    plan_runs,
    planned_run,
    require_benchmarks,
    too_many_runs,
)
from benchenv.plan.shares import install_names, named, shard_of
from benchenv.record.model import Excluded, Host, Run, Share
from benchenv.record.privacy import Redactor
from benchenv.run.installs import Target, find_launcher, open_existing
from benchenv.slurm.cluster import probe_cluster
from benchenv.slurm.commands import Commands

if TYPE_CHECKING:
    from benchenv.check import Checked

_LOOKED_AHEAD = 4


@dataclass(frozen=True)
class Plan:
    """The cells to build, the existing installs to test, and the runs of each."""

    config: Config
    catalog: Catalog
    host: Host
    env: Mapping[str, str]
    cells: tuple[Cell, ...]
    excluded: tuple[Excluded, ...]
    existing: tuple[Target, ...]
    options: RunOptions
    #: By the name of the cell or install. A cell's runs are planned again from what its build really holds.
    runs: Mapping[str, list[RunSpec]]
    #: The results for easyconfigs that were given, by the name of the cell.
    checked: Mapping[str, "Checked"]
    #: None if the runs are on this host.
    cluster: Cluster | None = None
    fabric: Fabric | None = None
    expectations: Expectations = field(default_factory=Expectations)
    share: Share | None = None

    @cached_property
    def causes(self) -> Causes:
        return load_causes(self.config.site.overlay)

    @property
    def slurm(self) -> Slurm:
        return self.config.slurm or Slurm()

    @property
    def uses_ccl(self) -> bool:
        return any(spec.benchmark.family.gpu_per_rank for specs in self.runs.values() for spec in specs)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was asked for and does not apply. Each shard of a campaign leaves the others' thresholds to them."""
        aside = [
            each.title
            for each in self.expectations.set_aside
            if not (self.share and each.title in self.share.elsewhere)
        ]
        unused = [name for name, value in (("fabric preset", self.fabric), ("tuner", self.options.tuner)) if value]
        return (
            *(f"{title} was not judged, as the options leave its runs out" for title in aside),
            *(f"the {name} was not used, as no run uses NCCL or RCCL" for name in unused if not self.uses_ccl),
        )

    @property
    def can_use_srun(self) -> bool:
        return self.cluster is not None and self.options.launcher != "mpiexec"

    def look_ahead(self) -> None:
        """Begin to look at the existing installs, if no build comes before their runs."""
        for target in () if self.cells else self.existing[:_LOOKED_AHEAD]:
            target.look_ahead(self.options.env, benchmarks_run(self.runs[target.name]))

    def runs_of(self, contents: Contents) -> list[RunSpec]:
        if self.cluster is None:
            return plan_runs(contents, self.options, self.host)
        # A wrapper script does not show its accelerator, but its suite may have only one.
        accel = contents.accel if contents.accel in contents.suite.accels else contents.suite.accels[0]
        places = [
            place
            for partition in partitions_for(accel, contents.gpu_archs, self.slurm, self.catalog)
            for place in cluster_places(self.cluster, partition, self.slurm, self.options, accel != "none")
        ]
        return plan_runs(contents, self.options, self.host, list(dict.fromkeys(places)))

    def on(self, cluster: Cluster | None) -> "Plan":
        """The plan with its runs worked out for this cluster."""
        plan = replace(self, cluster=cluster)
        contents = {cell.name: Contents.of_cell(cell) for cell in self.cells}
        runs: dict[str, list[RunSpec]] = {}
        total = 0
        for name, each in (contents | {target.name: target.contents for target in self.existing}).items():
            runs[name] = plan.runs_of(each)
            total += len(runs[name])
            if total > MAX_RUNS:
                raise too_many_runs()
        return replace(plan, runs=runs)

    @property
    def redactor(self) -> Redactor:
        site = self.config.site
        return Redactor(
            {**self.env, **self.options.env},
            [*site.mpiexec_args, *site.srun_args, *self.slurm.options, *site.eb_args, *(self.options.args or ())],
        )


def make_plan(
    config: Config | None = None,
    selection: Selection | None = None,
    easyconfigs: Sequence[Path] = (),
    *,
    narrowed: Collection[str] = (),
) -> Plan:
    """With no matrix, no installs and no selection, this plans what the host can do without a download.

    `easyconfigs` take the place of the matrix. Reading them runs them as Python.
    A threshold with no run is an error, unless the keys in which it differs from one are `narrowed`.
    """
    config = config or Config()
    selection = selection if selection is not None else Selection()
    env = dict(os.environ)
    catalog = load_catalog(config.site.overlay)
    if config.site.overlay:
        load_causes(config.site.overlay)
    host = probe_host(env)
    options = msgspec.structs.replace(config.run, benchmarks=benchmark_names(config.run.benchmarks, catalog))
    fabric = lookup("fabric", options.fabric, load_fabrics(config.site.overlay)) if options.fabric else None
    if fabric and not options.transport:
        options = msgspec.structs.replace(options, transport=" or ".join(fabric.transport))
    expectations = expectations_of(config, catalog)

    on_slurm = config.slurm is not None or options.needs_cluster
    cluster = probe_cluster(Commands(env), config.slurm or Slurm()) if on_slurm else None

    checked: dict[str, Checked] = {}
    installs = config.installs
    if easyconfigs:
        from benchenv.campaign.given import given_cells

        if selection or selection.managers:
            raise InputError("easyconfig files cannot go with --manager, --suite, --version, --toolchain or --accel")
        archs = selection.gpu_archs or (config.matrix.gpu_archs if config.matrix else ())
        cells, checked = given_cells(easyconfigs, config.site, catalog, archs)
    elif config.matrix or installs or selection or selection.cells:
        cells = matrix_cells(config, selection, catalog)
    else:
        cells, installs = plan_cells(host_matrix(config, host, env), catalog, selection), found_installs(env)
    by_name = dict(zip(install_names(installs), installs, strict=True))
    names = [*(cell.name for cell in cells.cells), *by_name]
    share = _share(names, selection, options)
    own, is_part = set(share.own), len(share.own) < len(names)
    cells = msgspec.structs.replace(cells, cells=tuple(cell for cell in cells.cells if cell.name in own))
    installs = tuple(each for name, each in by_name.items() if name in own)

    launcher = config.site.mpiexec
    # A launcher that is given by name alone may come with a toolchain's modules.
    if launcher and any("/" in launcher or cell.toolchain.is_host for cell in cells.cells):
        find_launcher(launcher, env)
    srun = on_slurm and options.launcher != "mpiexec"
    existing = _unique([one for each in installs for one in open_existing(each, config.site, catalog, env, srun)])

    contents = {cell.name: Contents.of_cell(cell) for cell in cells.cells}
    contents |= {target.name: target.contents for target in existing}
    if not is_part:
        require_benchmarks(config.run.benchmarks, list(contents.values()))
    _check_args(options, list(contents.values()))
    _check_tuner(options)
    plan = Plan(config, catalog, host, env, cells.cells, cells.excluded, tuple(existing), options, {}, checked)
    plan = replace(plan, fabric=fabric).on(cluster)
    if options.tuner and not (plan.uses_ccl or is_part or "benchmark" in narrowed):
        raise InputError("no run uses NCCL or RCCL, so none would load the tuner", place="--tuner (run.tuner)")

    kept, unmatched = held_to(expectations.thresholds, _first_runs(plan), narrowed)
    if unmatched and not is_part:
        raise next(iter(unmatched.values()))
    aside = tuple(each for each in expectations.thresholds if each not in kept)
    absent = [name for name in options.benchmarks if not any(name in each.binaries for each in contents.values())]
    elsewhere = (*(f"the benchmark {name}" for name in absent), *(each.title for each in unmatched))
    return replace(
        plan,
        expectations=msgspec.structs.replace(expectations, thresholds=tuple(kept), set_aside=aside),
        share=msgspec.structs.replace(share, elsewhere=elsewhere if len(share.planned) == len(names) else ()),
    )


def matrix_cells(config: Config, selection: Selection, catalog: Catalog) -> Cells:
    """The cells that do not depend on this host. With nothing to go by, they are those of the default matrix."""
    if config.matrix or selection:
        return plan_cells(config.matrix or Matrix(suites=("canary",)), catalog, selection)
    if config.installs:
        return Cells()
    matrix = msgspec.structs.replace(default_matrix(catalog), include=(CellPattern("canary"),))
    return Cells(plan_cells(matrix, catalog, selection, implied=True).cells)


def _share(names: Sequence[str], selection: Selection, options: RunOptions) -> Share:
    """A shard is one of those into which the cells that --cell names are divided."""
    own = named(names, selection.cells)
    planned = own if selection.shard else names
    own = shard_of(own, selection.shard) if selection.shard else own
    asked = (planned, options.profile, options.benchmarks, options.args, options.repeat, options.nodes, options.sweep)
    shard = "/".join(map(str, selection.shard or ())) or None
    return Share(sha256(repr(asked).encode())[:16], tuple(planned), tuple(own), shard)


def _first_runs(plan: Plan) -> Iterator[tuple[Run, RunSpec]]:
    for name, specs in plan.runs.items():
        yield from ((planned_run(name, spec, plan.options), spec) for spec in specs if spec.repeat == 1)


def _check_tuner(options: RunOptions) -> None:
    rules = options.tuner_config
    if rules and not rules.is_file():
        raise InputError("there is no such file", place=str(rules), fix="Correct --tuner-config (run.tuner_config).")


def host_matrix(config: Config, host: Host, env: Mapping[str, str]) -> Matrix:
    """The canary, also in the form of each kind of GPU that is present and has its compiler and library."""
    present = {gpu.accel for gpu in host.gpus}
    accels: list[Accel] = [
        each for each in ACCELS if each in present and not find_stack(each, config.site, env).missing
    ]
    return Matrix(suites=("canary",), accelerators=("none", *accels))


def found_installs(env: Mapping[str, str]) -> tuple[Existing, ...]:
    """The OSU that MVAPICH and some other MPIs bring along, or one on PATH."""
    folders = [
        path.resolve().parent.parent / "libexec/osu-micro-benchmarks" for path in [which("mpiexec", env)] if path
    ]
    if latency := which("osu_latency", env):
        folders += [folder for folder in latency.resolve().parents if folder.name == "osu-micro-benchmarks"]
    homes = dict.fromkeys(folder for folder in folders if folder.is_dir())
    return tuple(Existing(prefix=_install_top(folder), suite="osu") for folder in homes)


def _install_top(folder: Path) -> Path:
    """A prefix of its own names the install best. A shared one, such as /usr, is too large to search."""
    top = folder.parent.parent
    return top if folder.parent.name == "libexec" and top not in (Path("/usr"), Path("/usr/local")) else folder


def _check_args(options: RunOptions, contents: list[Contents]) -> None:
    if ":" in (options.args or ()):
        raise InputError("a launcher would take ':' for the start of another program", place="--args (run.args)")
    chosen = [each for each in contents if not options.benchmarks or set(options.benchmarks) & set(each.binaries)]
    if options.args is not None and len({each.suite.dialect for each in chosen}) > 1:
        raise InputError(
            f"the same options cannot suit {' and '.join(dict.fromkeys(each.suite.name for each in chosen))}",
            place="--args (run.args)",
            fix="Narrow the runs with --suite or --benchmark.",
        )


def _unique(targets: list[Target]) -> list[Target]:
    """Two installs can lie in folders of the same name."""
    seen: dict[str, int] = {}
    named = []
    for target in targets:
        seen[target.name] = number = seen.get(target.name, 0) + 1
        named.append(target if number == 1 else replace(target, name=f"{target.name} ({number})"))
    return named
