"""Say what this site has and what it lacks."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchenv.base.errors import ToolError
from benchenv.base.files import which
from benchenv.build.eb_command import Eb, Survey, Surveyed, find_eb
from benchenv.build.spack_compilers import missing_compilers
from benchenv.build.spack_setup import settings, unbuildable
from benchenv.catalog import Catalog
from benchenv.catalog.cell import Cell
from benchenv.catalog.gpus import ACCELS
from benchenv.config import Matrix, Site
from benchenv.installs.host_toolchain import find_stack
from benchenv.installs.spack_command import find_spack
from benchenv.plan.cells import plan_cells
from benchenv.plan.checksums import lacks_checksum
from benchenv.plan.model import Plan
from benchenv.recipes.easyconfig import render_easyconfig
from benchenv.recipes.spack_toolchain import compiler_of
from benchenv.recipes.tree import files_of, write_tree
from benchenv.report.wording import describe_gpus


@dataclass(frozen=True)
class SiteItem:
    name: str
    found: bool
    #: What was found, or how to get it.
    detail: str
    #: Whether the plan depends on it.
    needed: bool = False


def examine_site(plan: Plan, *, offline: bool = False) -> list[SiteItem]:
    host = plan.host
    items = [
        SiteItem("host", True, f"{host.name}: {host.os}, {host.cpus} CPUs ({host.cpu})"),
        SiteItem("GPUs", bool(host.gpus), describe_gpus(host) or "GPU cells can be built here, but not run"),
    ]
    needed = {cell.accel for cell in plan.cells if cell.toolchain.is_host}
    parts: dict[str, SiteItem] = {}
    for accel in ACCELS:
        stack = find_stack(accel, plan.config.site, plan.env)
        wanted = bool(needed) if accel == "none" else accel in needed
        for name, detail in (stack.found | stack.missing).items():
            parts.setdefault(name, SiteItem(name, name in stack.found, detail, wanted))
    items += parts.values()
    items += _slurm_items(plan)
    managers = {cell.manager for cell in plan.cells}
    try:
        items += _easybuild_items(plan, offline)
    except ToolError as error:
        items.append(SiteItem("EasyBuild", False, f"{error.cause}. {error.fix}", "easybuild" in managers))
    try:
        items += _spack_items(plan, offline)
    except ToolError as error:
        items.append(SiteItem("Spack", False, f"{error.cause}. {error.fix}", "spack" in managers))
    return items + [
        SiteItem(install.name, True, f"{len(install.contents.binaries)} binaries in {install.location}")
        for install in plan.existing
    ]


def installed_toolchains(site: Site, catalog: Catalog) -> list[str]:
    """The catalog's generations that have a module here. Empty if EasyBuild cannot be asked."""
    probes = _probes(catalog)
    try:
        _, by_cell = _survey(find_eb(site, os.environ), probes)
    except ToolError:
        return []
    return [cell.toolchain.label for cell in probes if not by_cell[cell.name].error and not by_cell[cell.name].missing]


def _probes(catalog: Catalog) -> Sequence[Cell]:
    """A canary cell for each toolchain generation. It depends only on the toolchain, so it shows if that is there."""
    labels = tuple(label for label, toolchain in catalog.toolchains.items() if not toolchain.is_host)
    return plan_cells(Matrix(suites=("canary",), toolchains=labels), catalog).cells


def _easybuild_items(plan: Plan, offline: bool) -> Iterator[SiteItem]:
    eb = find_eb(plan.config.site, plan.env)
    probes = _probes(plan.catalog)
    cells = [cell for cell in plan.cells if cell.manager == "easybuild" and not lacks_checksum(cell)]
    for name in dict.fromkeys(cell.suite.archive_name(cell.version) for cell in plan.cells if lacks_checksum(cell)):
        advice = "put it in site.sources" if offline else "benchenv will download it"
        yield SiteItem(name, False, f"{advice}, to compute its checksum", needed=offline)
    survey, by_cell = _survey(eb, [*probes, *cells])
    scheme = eb.settings.get("module-naming-scheme", "EasyBuildMNS")
    yield SiteItem("EasyBuild", True, f"{survey.easybuild} at {eb.argv[0]}")
    yield SiteItem("install path", True, f"{eb.settings['installpath']} ({scheme})")
    yield SiteItem("modules", True, f"{survey.modules_tool} at {eb.modules_tool.command}")
    present = [cell.toolchain.label for cell in probes if not _lacks(by_cell[cell.name])]
    yield SiteItem("toolchains", bool(present), ", ".join(present) or "no generation of the catalog has a module here")
    for cell in cells:
        if lacks := _lacks(by_cell[cell.name]):
            yield SiteItem(cell.name, False, lacks, needed=True)
    for name in dict.fromkeys(name for cell in cells for name in by_cell[cell.name].absent_sources):
        yield SiteItem(name, False, "put it in site.sources" if offline else "eb will download it", needed=offline)


def _spack_items(plan: Plan, offline: bool) -> Iterator[SiteItem]:
    site = plan.config.site
    spack = find_spack(site, plan.env)
    yield SiteItem("Spack", True, f"{spack.version} at {spack.argv[0]}")
    if cells := [cell for cell in plan.cells if cell.manager == "spack" and compiler_of(cell)]:
        external = unbuildable(spack) | {each.package for each in site.spack_externals}
        wanted = list(dict.fromkeys(filter(None, (compiler_of(cell, external) for cell in cells))))
        missing = missing_compilers(spack, wanted, site.spack_externals, settings(spack, site, [], offline))
        for compiler in wanted:
            lacks = missing.get(compiler)
            detail = f"{lacks.reason}. {lacks.remedy}" if lacks else "Spack has this compiler"
            yield SiteItem(compiler.name if compiler.loose else compiler.label, not lacks, detail, needed=True)


def _slurm_items(plan: Plan) -> Iterator[SiteItem]:
    cluster = plan.cluster
    if cluster is None:
        if which("sbatch", plan.env):
            yield SiteItem("Slurm", True, "not used: add --scheduler slurm, or a slurm section to the config")
    elif not cluster.nodes:
        yield SiteItem("Slurm", False, "sinfo is not on PATH, or lists no node", needed=True)
    else:
        partitions = ", ".join(dict.fromkeys(node.partition for node in cluster.nodes))
        where = f"inside job {cluster.allocation}" if cluster.allocation else f"partitions {partitions}"
        yield SiteItem("Slurm", True, f"{where}; srun --mpi takes {', '.join(cluster.pmi_types) or 'unknown types'}")


def _lacks(surveyed: Surveyed) -> str:
    return surveyed.error or (f"needs {', '.join(surveyed.missing)}; --robot builds them" if surveyed.missing else "")


def _survey(eb: Eb, cells: Sequence[Cell]) -> tuple[Survey, Mapping[str, Surveyed]]:
    recipes = {cell.name: render_easyconfig(cell) for cell in cells}
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        write_tree(files_of(recipes.values()), Path(folder))
        paths = {name: recipe.location(Path(folder)) for name, recipe in recipes.items()}
        survey = eb.survey(list(paths.values()), resolve=False)
    return survey, {name: survey.cells[str(path)] for name, path in paths.items()}
