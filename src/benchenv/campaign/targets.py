"""Turn cells and installs into launches."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from benchenv.build.protocol import Installed
from benchenv.campaign.schedulers import Planned
from benchenv.campaign.scope import Plan
from benchenv.catalog.fabrics import Component
from benchenv.plan.cells import Cell
from benchenv.plan.runs import RunSpec, planned_run
from benchenv.run.installs import Target, load, open_cell
from benchenv.run.launch import SCRIPTS_FOLDER, Preparer
from benchenv.run.launchers import choose_launcher


def in_order(plan: Plan) -> list[Cell | Target]:
    """The canary comes first: in seconds it shows what would fail all the others."""
    suites = {cell.name: cell.suite for cell in plan.cells} | {each.name: each.contents.suite for each in plan.existing}
    subjects: list[Cell | Target] = [*plan.cells, *plan.existing]
    return sorted(subjects, key=lambda each: not suites[each.name].bundled)


def open_installed(plan: Plan, cell: Cell, install: Installed) -> Target:
    loaded = load(install.loader(), plan.env)
    mpiexec = plan.config.site.mpiexec or (str(install.mpiexec) if install.mpiexec else None)
    return open_cell(cell, install.prefix, loaded, mpiexec, plan.catalog, plan.can_use_srun)


def prepare(plan: Plan, target: Target, specs: Sequence[RunSpec], out: Path) -> tuple[Preparer, list[Planned]]:
    launcher = choose_launcher(target, plan.options, plan.config.site, plan.cluster)
    folder = out / "logs" / _folder_name(plan, target)
    preparer = Preparer(target, launcher, plan.options, out, folder, plan.fabric, _versions(plan, target))
    planned = []
    for index, spec in enumerate(specs):
        if not spec.skip:
            launch = preparer.launch(spec)
            log, script = (str(path.relative_to(out)) for path in (launch.log, launch.file(".sh")))
            run = replace(planned_run(target.name, spec, plan.options), argv=launch.argv, log=log, script=script)
            planned.append(Planned(launch, replace(run, environment=launch.environment), index, preparer))
    return preparer, planned


def _versions(plan: Plan, target: Target) -> dict[Component, str]:
    """Of what a fabric preset depends on: as the site says, as a module says, or as the toolchain has it."""
    found: dict[Component, str | None] = {}
    for cell in (cell for cell in plan.cells if cell.name == target.name):
        found["rccl" if cell.accel == "rocm" else "nccl"] = cell.toolchain.ccl(cell.accel)
    for name in get_args(Component) if target.container is None else ():
        found[name] = target.loaded.env.get("EBVERSION" + name.upper().replace("-", "MIN"), found.get(name))
    return {name: version for name, version in found.items() if version} | plan.config.site.versions


def _folder_name(plan: Plan, target: Target) -> str:
    """The same in every call. Names that differ only in odd characters must not share their logs."""
    if target.origin == "cell":
        return target.name
    plain = [re.sub(r"[^\w.@+-]+", "-", each.name, flags=re.ASCII)[:100] for each in plan.existing]
    at = [each.name for each in plan.existing].index(target.name)
    return f"{plain[at]}-{at}" if plain[at] in (*plain[:at], SCRIPTS_FOLDER.name) else plain[at]
