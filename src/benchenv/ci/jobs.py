"""Divide cells among the jobs of a CI service."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from benchenv.base.errors import InputError
from benchenv.base.groups import grouped
from benchenv.catalog import Accel
from benchenv.config import Config, InstallEntry
from benchenv.plan.cells import Selection
from benchenv.plan.matrix import matrix_cells
from benchenv.plan.shards import named, selection_names
from benchenv.upstream.site_trees import site_catalog


@dataclass(frozen=True)
class Work:
    """One item for CI to test: a cell, or an existing install, which needs no build."""

    name: str
    accel: Accel
    builds: bool = True


@dataclass(frozen=True)
class CiJob:
    name: str
    accel: Accel
    builds: bool
    cells: tuple[str, ...]


def divide(work: Sequence[Work], most: int) -> list[CiJob]:
    """Make one job for each item, or `most` shards if there are more items.

    A shard has one accelerator, so that one kind of runner suits it.
    """
    if len(work) <= most:
        return [CiJob(each.name, each.accel, each.builds, (each.name,)) for each in work]
    groups = grouped(((each.accel, each.builds), each.name) for each in work)
    if len(groups) > most:
        cause = f"the plan needs {len(groups)} kinds of job: cells and installs of each accelerator go apart"
        raise InputError(cause, place="--shards", fix=f"Allow {len(groups)} or more.")
    shards = dict.fromkeys(groups, 1)
    for _ in range(most - len(groups)):
        shards[max(groups, key=lambda kind: len(groups[kind]) / shards[kind])] += 1
    jobs = []
    for (accel, builds), names in groups.items():
        total, kind = shards[accel, builds], ("host" if accel == "none" else accel) + ("" if builds else "-installs")
        jobs += [CiJob(f"{kind}-{at + 1}-of-{total}", accel, builds, tuple(names[at::total])) for at in range(total)]
    return jobs


def ci_work(config: Config, selection: Selection) -> list[Work]:
    """List the selected cells and installs. Nothing is looked up on this machine: the CI runners are elsewhere."""
    catalog = site_catalog(config.site)
    work = [Work(cell.name, cell.accel) for cell in matrix_cells(config, selection, catalog).cells]
    installs = zip(selection_names(config.installs), config.installs, strict=True)
    work += [Work(name, _accel(each), builds=False) for name, each in installs]
    chosen = set(named([each.name for each in work], selection.cells))
    return [each for each in work if each.name in chosen]


def _accel(install: InstallEntry) -> Accel:
    """An install's accelerator: its `accel` key, or else a guess from its suite, prefix, module, spec or image."""
    if install.accel:
        return install.accel
    name = " ".join(map(str, [install.suite, install.prefix, *install.module, install.spec, install.image])).lower()
    return "rocm" if re.search("rocm|rccl", name) else "cuda" if re.search("cuda|nccl", name) else "none"
