"""The scripts that a campaign would run. Nothing is built, submitted or written to the results folder."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchenv.base.errors import BenchenvError
from benchenv.base.files import absolute
from benchenv.build.easybuild import EasyBuild
from benchenv.build.protocol import Installed
from benchenv.campaign.managers import surveyed
from benchenv.campaign.on_slurm import batches
from benchenv.campaign.remote_build import build_job
from benchenv.campaign.schedulers import in_turns
from benchenv.campaign.scope import Plan
from benchenv.campaign.targets import in_order, open_installed, prepare
from benchenv.host.modules import Loader
from benchenv.plan.cells import Cell
from benchenv.plan.runs import Contents
from benchenv.run.installs import Loaded, Target
from benchenv.slurm.job import require_usable_folder

_NAME = "benchenv-dry-run"


def scripts(plan: Plan, out: Path, command: str) -> Iterator[str]:
    out = absolute(out)
    if plan.cluster:
        require_usable_folder(out)
    for cell in plan.cells if plan.slurm.build_partition and command != "run" else ():
        yield build_job(plan, out / "logs" / cell.name / "build.sh", {}, out).text(_NAME)
    if command == "build":
        return
    installs = _installs(plan)
    runs = []
    for subject in in_order(plan):
        target = _target(plan, subject, installs[subject.name]) if isinstance(subject, Cell) else subject
        runs += prepare(plan, target, plan.runs_of(target.contents), out)[1]
    if plan.cluster:
        yield from (batch.job.text(_NAME) for batch in batches(plan, runs, fresh=True))
    else:
        yield from (each.preparer.script(each.launch) for each in in_turns(runs, plan.options))


def _installs(plan: Plan) -> dict[str, Installed | None]:
    """Spack chooses a prefix only when it solves a cell, so one that it has not built has none."""
    if not plan.cells:
        return {}
    with surveyed(plan, offline=True) as (managers, out):
        found = {}
        for recipe in managers.recipes:
            manager = managers.of(recipe)
            install = manager.place_of(recipe, out) if isinstance(manager, EasyBuild) else manager.locate(recipe, out)
            # Its loader must not outlive the folder.
            found[recipe.cell.name] = install and replace(install, loader=partial(_same, install.loader()))
        return found


def _same(loader: Loader) -> Loader:
    return loader


def _target(plan: Plan, cell: Cell, install: Installed | None) -> Target:
    """A cell that is not built yet is taken to be where it will be put."""
    with suppress(BenchenvError):
        if install:
            return open_installed(plan, cell, install)
    prefix = install.prefix if install else Path("/PREFIX-OF", cell.name)
    binaries = {each.name: prefix / each.path for each in cell.benchmarks}
    loaded = Loaded(plan.env, tuple(install.loader().shell_lines()) if install else ())
    mpiexec = Path(plan.config.site.mpiexec or (install and install.mpiexec) or "mpiexec")
    mpi = cell.toolchain.mpi.name if cell.toolchain.mpi else None
    return Target(cell.name, "cell", prefix, Contents.of_cell(cell), binaries, loaded, mpiexec, expected_mpi=mpi)
