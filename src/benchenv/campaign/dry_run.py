"""The scripts that a campaign would run. Nothing is built, submitted or written to the results folder."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchenv.base.errors import BenchenvError
from benchenv.base.files import absolute
from benchenv.build.easybuild_builder import EasyBuild
from benchenv.build.managers import surveyed
from benchenv.build.protocol import BuiltInstall
from benchenv.campaign.options import CampaignOptions
from benchenv.campaign.runs import canary_first, open_built
from benchenv.catalog.cell import Cell
from benchenv.installs.contents import Contents
from benchenv.installs.load import LoadedEnvironment, LoadedInstall
from benchenv.installs.modules import Loader
from benchenv.plan.model import Plan
from benchenv.record.lock import load_lock
from benchenv.reproduce.lock import require_listed
from benchenv.run.jobs import build_job_of, nodes_per_job, run_jobs_of
from benchenv.run.launch_builder import LaunchBuilder


def dry_run_scripts(plan: Plan, options: CampaignOptions) -> list[str]:
    out = absolute(options.out)
    if options.lock_file:
        require_listed(load_lock(options.lock_file), plan)
    plan.scheduler.require_usable(out, dry_run=True)
    built_in_jobs = (*plan.dependencies, *plan.cells) if plan.slurm.build_partition and options.command != "run" else ()
    jobs = [build_job_of(plan, out / "logs" / cell.name / "build.sh", {}, out) for cell in built_in_jobs]
    if options.command != "build":
        built, launches, nodes_each = _built_installs(plan), [], nodes_per_job(plan)
        for each in canary_first(plan):
            install = _install_of(plan, each, built[each.name]) if isinstance(each, Cell) else each
            builder = LaunchBuilder(plan, install, out, shares_jobs=nodes_each > 1)
            launches += [builder.launch(spec) for spec in plan.runs_of(install.contents) if not spec.skip]
        jobs += run_jobs_of(plan, launches, out, nodes_each)
    return [script for job in jobs for script in plan.scheduler.scripts(job)]


def _built_installs(plan: Plan) -> dict[str, BuiltInstall | None]:
    """The install of each cell, by name. An unbuilt Spack cell has None: Spack picks a prefix when it concretizes."""
    if not plan.cells:
        return {}
    with surveyed(plan, offline=True) as (managers, out):
        found = {}
        for recipe in managers.recipes:
            manager = managers.of(recipe)
            install = manager.install_of(recipe, out) if isinstance(manager, EasyBuild) else manager.locate(recipe, out)
            # Make the loader here: that needs the temporary folder, which is about to be removed.
            found[recipe.cell.name] = install and replace(install, loader=partial(_same, install.loader()))
        return found


def _same(loader: Loader) -> Loader:
    return loader


def _install_of(plan: Plan, cell: Cell, install: BuiltInstall | None) -> LoadedInstall:
    """Load a cell's install. For a cell that is not built, make a placeholder, at its future prefix if known."""
    with suppress(BenchenvError):
        if install:
            return open_built(plan, cell, install)
    prefix = install.prefix if install else Path("/PREFIX-OF", cell.name)
    binaries = {each.name: prefix / each.path for each in cell.benchmarks}
    loaded = LoadedEnvironment(plan.env, tuple(install.loader().shell_lines()) if install else ())
    mpiexec = Path(plan.config.site.mpiexec or (install and install.mpiexec) or "mpiexec")
    mpi = cell.toolchain.mpi.name if cell.toolchain.mpi else None
    return LoadedInstall(cell.name, "cell", prefix, Contents.of_cell(cell), binaries, loaded, mpiexec, expected_mpi=mpi)
