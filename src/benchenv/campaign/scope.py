"""Work out what an invocation covers. Every mistake in the input shows here, before anything is written."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.names import lookup
from benchenv.campaign.defaults import found_installs, host_matrix
from benchenv.campaign.expectations import Expectations, expectations_of, held_to, may_be_for
from benchenv.catalog import Catalog, load_catalog
from benchenv.catalog.causes import Causes, load_causes
from benchenv.catalog.fabrics import Fabric, load_fabrics
from benchenv.config import Config, Existing, RunOptions, Slurm
from benchenv.host.facts import probe_host
from benchenv.plan.cells import Cell, Cells, Selection, plan_cells
from benchenv.plan.labels import Label, labels_of
from benchenv.plan.matrix import matrix_cells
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
    require_usable_args,
    too_many_runs,
)
from benchenv.plan.shares import install_names, share_of
from benchenv.record.model import Excluded, Host, Run, Share
from benchenv.record.privacy import Redactor
from benchenv.record.shards import not_judged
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
        """What was asked for and does not apply."""
        unused = [name for name, value in (("fabric preset", self.fabric), ("tuner", self.options.tuner)) if value]
        return (
            *(not_judged(each.title) for each in self.expectations.set_aside),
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

    cells, installs, checked = _subjects(config, selection, easyconfigs, catalog, host)
    by_name = dict(zip(install_names(installs), installs, strict=True))
    names = [*(cell.name for cell in cells.cells), *by_name]
    share = share_of(names, selection, config)
    own, is_part = set(share.own), len(share.own) < len(names)
    cells = msgspec.structs.replace(cells, cells=tuple(cell for cell in cells.cells if cell.name in own))
    labels = dict(zip(by_name, labels_of(installs), strict=True))

    launcher = config.site.mpiexec
    # A launcher that is given by name alone may come with a toolchain's modules.
    if launcher and any("/" in launcher or cell.toolchain.is_host for cell in cells.cells):
        find_launcher(launcher, env)
    srun = on_slurm and options.launcher != "mpiexec"
    existing = _unique(
        replace(target, name=labels[name].name(*target.name.split("@", 1)))
        for name, each in by_name.items()
        if name in own
        for target in open_existing(each, config.site, catalog, env, srun)
    )

    contents = {cell.name: Contents.of_cell(cell) for cell in cells.cells}
    contents |= {target.name: target.contents for target in existing}
    if not is_part:
        require_benchmarks(config.run.benchmarks, list(contents.values()))
    require_usable_args(options, list(contents.values()))
    _check_tuner(options)
    plan = Plan(config, catalog, host, env, cells.cells, cells.excluded, tuple(existing), options, {}, checked)
    plan = replace(plan, fabric=fabric, expectations=expectations).on(cluster)
    if options.tuner and not (plan.uses_ccl or is_part or {"benchmark", "suite"} & {*narrowed}):
        raise InputError("no run uses NCCL or RCCL, so none would load the tuner", place="--tuner (run.tuner)")
    plan, elsewhere = _with_thresholds(plan, narrowed, {name: labels.get(name) for name in names if name not in own})
    absent = [name for name in options.benchmarks if not any(name in each.binaries for each in contents.values())]
    elsewhere = [*(f"the benchmark {name}" for name in absent), *elsewhere] if len(share.planned) == len(names) else []
    return replace(plan, share=msgspec.structs.replace(share, elsewhere=tuple(elsewhere)))


def _subjects(
    config: Config, selection: Selection, easyconfigs: Sequence[Path], catalog: Catalog, host: Host
) -> tuple[Cells, tuple[Existing, ...], dict[str, "Checked"]]:
    """All the cells and installs, and the results of checking the easyconfigs that were given."""
    if easyconfigs:
        from benchenv.campaign.given import given_cells

        if selection or selection.managers:
            raise InputError("easyconfig files cannot go with --manager, --suite, --version, --toolchain or --accel")
        archs = selection.gpu_archs or (config.matrix.gpu_archs if config.matrix else ())
        cells, checked = given_cells(easyconfigs, config.site, catalog, archs)
        return cells, config.installs, checked
    if config.matrix or config.installs or selection or selection.cells:
        return matrix_cells(config, selection, catalog), config.installs, {}
    return plan_cells(host_matrix(config, host, os.environ), catalog, selection), found_installs(os.environ), {}


def _with_thresholds(
    plan: Plan, narrowed: Collection[str], others: Mapping[str, Label | None]
) -> tuple[Plan, list[str]]:
    """Keeps those that have runs. Also returns the ones that only the `others` of the campaign can have."""
    thresholds = plan.expectations.thresholds
    present = {name for cell in plan.cells for name in Contents.of_cell(cell).binaries}
    present |= {name for target in plan.existing for name in target.contents.binaries}
    kept, unmatched = held_to(thresholds, _first_runs(plan), narrowed, present)
    for threshold, error in unmatched.items():
        if not may_be_for(threshold, others, plan.catalog):
            raise error
    aside = tuple(each for each in thresholds if each not in kept)
    expectations = msgspec.structs.replace(plan.expectations, thresholds=tuple(kept), set_aside=aside)
    return replace(plan, expectations=expectations), [each.title for each in unmatched]


def _first_runs(plan: Plan) -> Iterator[tuple[Run, RunSpec]]:
    for name, specs in plan.runs.items():
        yield from ((planned_run(name, spec, plan.options), spec) for spec in specs if spec.repeat == 1)


def _check_tuner(options: RunOptions) -> None:
    rules = options.tuner_config
    if rules and not rules.is_file():
        raise InputError("there is no such file", place=str(rules), fix="Correct --tuner-config (run.tuner_config).")


def _unique(targets: Iterable[Target]) -> list[Target]:
    """Two specs can match one install."""
    seen: dict[str, int] = {}
    named = []
    for target in targets:
        seen[target.name] = number = seen.get(target.name, 0) + 1
        named.append(target if number == 1 else replace(target, name=f"{target.name} ({number})"))
    return named
