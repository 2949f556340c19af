"""Write a lock, and check that a build matches one."""

from collections.abc import Iterator
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.base.files import folder_lock
from benchenv.build.managers import Managers, surveyed
from benchenv.plan.model import Plan
from benchenv.recipes import Recipe
from benchenv.record.lock import LOCK_FORMAT, Lock, LockedCell, Resolved, load_lock, lock_differences, save_lock


def write_lock(plan: Plan, path: Path, *, offline: bool = False, extend: bool = False) -> Lock:
    """Resolve the plan's cells and write their lock. With `extend`, keep the other cells of an existing lock."""
    if not plan.cells:
        raise InputError("there is no cell to lock", fix="Name one with --suite, or add a matrix to the config.")
    # Loading raises an error for a file that is not a benchenv lock, so such a file is never overwritten.
    if path.exists():
        load_lock(path)
    with surveyed(plan, offline=offline) as (managers, out):
        cells = {
            recipe.cell.name: locked_cell(recipe, resolved)
            for manager, recipes in managers
            for recipe, resolved in zip(recipes, manager.resolve(recipes, out), strict=True)
        }
    with folder_lock(path.parent):
        lock = Lock(LOCK_FORMAT, (load_lock(path).cells if extend and path.exists() else {}) | cells)
        save_lock(lock, path)
    return lock


def locked_cell(recipe: Recipe, resolved: Resolved) -> LockedCell:
    cell = recipe.cell
    suite = cell.suite
    known = cell.version in suite.releases
    sources = {suite.archive_name(cell.version) if known else f"{suite.name}-{cell.version}": recipe.source_sha256}
    if cell.manager == "easybuild":
        sources |= cell.given.patches if cell.given else {r.patch.name: r.patch.sha256 for r in cell.rules if r.patch}
    coordinates = (suite.name, cell.version, cell.toolchain.label, cell.accel, cell.manager, cell.gpu_archs)
    return LockedCell(*coordinates, recipe.sha256, sources, resolved, cell.style)


def require_listed(lock: Lock, plan: Plan) -> None:
    if absent := [cell.name for cell in plan.cells if cell.name not in lock.cells]:
        raise InputError(
            f"the lock lacks {', '.join(absent)}", place="--locked", fix="Run `benchenv lock` with the same selection."
        )


def deviations(lock: Lock, recipe: Recipe, managers: Managers, out: Path) -> Iterator[str]:
    (resolved,) = managers.of(recipe).resolve([recipe], out)
    return lock_differences(lock.cells[recipe.cell.name], locked_cell(recipe, resolved))
