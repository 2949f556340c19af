"""Work out what an invocation covers. Every mistake in the input shows here, before anything is written."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.files import which
from benchenv.base.names import lookup
from benchenv.campaign.given import given_cells
from benchenv.campaign.speed import Expectations, expectations_of, held_to
from benchenv.catalog import Accel, Catalog, load_catalog
from benchenv.catalog.causes import Causes, load_causes
from benchenv.catalog.fabrics import Fabric, load_fabrics
from benchenv.catalog.gpus import ACCELS
from benchenv.check import Checked
from benchenv.config import Config, Existing, Matrix, RunOptions, Slurm
from benchenv.host.facts import probe_host
from benchenv.host.stack import find_stack
from benchenv.plan.cells import Cell, Cells, Selection, plan_cells
from benchenv.plan.places import Cluster, cluster_places, partitions_for
from benchenv.plan.runs import (
    MAX_RUNS,
    Contents,
    RunSpec,
    benchmark_names,
    plan_runs,
    planned_run,
    require_benchmarks,
    too_many_runs,
)
from benchenv.record.model import Excluded, Host
from benchenv.record.privacy import Redactor
from benchenv.run.installs import Target, find_launcher, open_existing
from benchenv.slurm.cluster import probe_cluster
from benchenv.slurm.commands import Commands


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
    checked: Mapping[str, Checked]
    causes: Causes
    #: None if the runs are on this host.
    cluster: Cluster | None = None
    fabric: Fabric | None = None
    expectations: Expectations = field(default_factory=Expectations)

    @property
    def slurm(self) -> Slurm:
        return self.config.slurm or Slurm()

    @property
    def can_use_srun(self) -> bool:
        return self.cluster is not None and self.options.launcher != "mpiexec"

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
    causes = load_causes(config.site.overlay)
    host = probe_host(env)
    options = msgspec.structs.replace(config.run, benchmarks=benchmark_names(config.run.benchmarks, catalog))
    fabric = lookup("fabric", options.fabric, load_fabrics(config.site.overlay)) if options.fabric else None
    if fabric and not options.transport:
        options = msgspec.structs.replace(options, transport=" or ".join(fabric.transport))
    expectations = expectations_of(config, catalog)

    on_slurm = config.slurm is not None or options.needs_cluster
    cluster = probe_cluster(Commands(env), config.slurm or Slurm()) if on_slurm else None

    matrix, installs = config.matrix, config.installs
    checked: dict[str, Checked] = {}
    if easyconfigs:
        if selection or selection.managers:
            raise InputError("easyconfig files cannot go with --manager, --suite, --version, --toolchain or --accel")
        archs = selection.gpu_archs or (matrix.gpu_archs if matrix else ())
        cells, checked = given_cells(easyconfigs, config.site, catalog, archs)
    else:
        if matrix is None and (selection or not installs):
            matrix = Matrix(suites=("canary",)) if selection else host_matrix(config, host, env)
            installs = installs if selection else found_installs(env)
        cells = plan_cells(matrix, catalog, selection) if matrix else Cells()
    launcher = config.site.mpiexec
    # A launcher that is given by name alone may come with a toolchain's modules.
    if launcher and any("/" in launcher or cell.toolchain.is_host for cell in cells.cells):
        find_launcher(launcher, env)
    srun = on_slurm and options.launcher != "mpiexec"
    existing = _unique([one for each in installs for one in open_existing(each, config.site, catalog, env, srun)])

    contents = {cell.name: Contents.of_cell(cell) for cell in cells.cells}
    contents |= {target.name: target.contents for target in existing}
    require_benchmarks(config.run.benchmarks, list(contents.values()))
    _check_args(options, list(contents.values()))
    plan = Plan(config, catalog, host, env, cells.cells, cells.excluded, tuple(existing), options, {}, checked, causes)
    plan = replace(plan, fabric=fabric).on(cluster)
    _check_tuner(options)
    return replace(plan, expectations=_for_runs(expectations, plan, narrowed))


def _for_runs(expectations: Expectations, plan: Plan, narrowed: Collection[str]) -> Expectations:
    if not expectations.thresholds:
        return expectations
    firsts = ((name, spec) for name, specs in plan.runs.items() for spec in specs if spec.repeat == 1)
    planned = [(planned_run(name, spec, plan.options), spec) for name, spec in firsts]
    kept = held_to(expectations.thresholds, planned, narrowed)
    aside = tuple(each for each in expectations.thresholds if each not in kept)
    return replace(expectations, thresholds=tuple(kept), set_aside=aside)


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
