"""Check and build the cells of a campaign."""

from pathlib import Path

from msgspec.structs import replace

from benchenv.base.errors import BenchenvError, ToolError
from benchenv.build.protocol import Installed, When, failed
from benchenv.campaign.locking import deviations, require_listed
from benchenv.campaign.managers import find_managers
from benchenv.campaign.remote_build import remote_runner
from benchenv.campaign.results import Journal
from benchenv.campaign.schedulers import Reporter
from benchenv.campaign.scope import Plan
from benchenv.campaign.verify import drifts_since_build, seal
from benchenv.check import check_files
from benchenv.plan.runs import NOT_REACHED
from benchenv.recipes.model import Recipe
from benchenv.recipes.tree import write_recipes
from benchenv.record.lock import Lock, load_lock
from benchenv.record.model import Build, Finding, Record
from benchenv.slurm.endings import INTERRUPTED

_MAX_DIFFERENCES = 50


class Builds:
    def __init__(self, plan: Plan, out: Path, *, offline: bool, robot: bool, lock: Path | None) -> None:
        """Finds the package managers, and writes nothing."""
        self.plan, self.out = plan, out
        self.lock = load_lock(lock) if lock else None
        if self.lock:
            require_listed(self.lock, plan)
        self.managers = find_managers(plan, offline=offline, robot=robot, lock=self.lock)
        self.recipes = list(self.managers.recipes)
        #: What is known of each cell before it is built.
        self._entries = {recipe.cell.name: _planned_build(recipe) for recipe in self.recipes}
        #: The builds that the call which is being resumed has finished.
        self._earlier: dict[str, Build] = {}

    def generate(self) -> None:
        write_recipes(self.recipes, self.out)

    def announce(self, journal: Journal, earlier: Record | None) -> None:
        self._earlier = {
            build.cell: build for build in (earlier.builds if earlier else ()) if build.status != "skipped"
        }
        for name, entry in self._entries.items():
            journal.set_build(self._earlier.get(name, entry))

    def check(self, reporter: Reporter) -> None:
        checked = dict(self.plan.checked)
        cells = {recipe.cell.name: recipe.location(self.out) for recipe in self.recipes if recipe.cell.is_for_upstream}
        if cells:
            reporter.started("checking the recipes")
            site = self.plan.config.site
            results = check_files(cells.values(), robot_paths=site.robot_paths, overlay=site.overlay, spack=site.spack)
            by_path = {result.path: result for result in results}
            checked.update((name, by_path[str(path)]) for name, path in cells.items())
        for name, result in checked.items():
            status = "passed" if result.passed else "failed"
            self._entries[name] = replace(self._entries[name], check=status, check_findings=result.findings)
            reporter.journal.set_build(self._earlier.get(name, self._entries[name]))

    def build(self, reporter: Reporter, when: When) -> dict[str, Installed]:
        managers, lock = self.managers, self.lock
        if self.plan.slurm.build_partition and when != "never":
            runner = remote_runner(self.plan, reporter)
            for manager, _ in managers:
                manager.runner = runner
        reporter.started("looking for installed modules")
        reporter.journal.set_tools(managers.survey(self.out))
        installed = {}
        for recipe in managers.recipes:
            reporter.started(f"build {recipe.cell.name}")
            planned, before = self._entries[recipe.cell.name], self._earlier.get(recipe.cell.name)
            reporter.journal.set_build(before or replace(planned, reason=INTERRUPTED))
            if lock and (refusals := self._against(lock, recipe)):
                entry, install = failed(replace(planned, step="lock"), *refusals), None
            else:
                entry, install = managers.of(recipe).build(recipe, planned, self.out, "never" if before else when)
            if lock and install and entry.reused and (refusals := self._drifted(recipe, install)):
                entry, install = failed(replace(entry, step="lock"), *refusals), None
            if install and when != "never" and not entry.reused:
                seal(recipe, install, self.plan.env)
            if before and (before.status == "failed" or install):
                entry, install = before, install if before.status == "passed" else None
            reporter.completed(reporter.journal.set_build(entry))
            if install:
                installed[recipe.cell.name] = install
        return installed

    def _against(self, lock: Lock, recipe: Recipe) -> list[Finding]:
        try:
            texts = list(deviations(lock, recipe, self.managers, self.out))
        except ToolError as error:
            texts = [f"what the lock has cannot be resolved: {error.cause}"]
        return [self.plan.causes["lock-differs"].finding(text) for text in texts[:_MAX_DIFFERENCES]]

    def _drifted(self, recipe: Recipe, install: Installed) -> list[Finding]:
        try:
            texts = drifts_since_build(recipe, install, self.plan.env)
        except BenchenvError as error:
            texts = [error.cause]
        findings = (self.plan.causes["lock-differs"].finding(f"since it was built, {text}") for text in texts)
        return [replace(each, remedy="Undo the change, or build it again with --rebuild.") for each in findings]


def _planned_build(recipe: Recipe) -> Build:
    cell = recipe.cell
    return Build(
        cell=cell.name,
        suite=cell.suite.name,
        version=cell.version,
        toolchain=cell.toolchain.label,
        accel=cell.accel,
        recipe=str(recipe.location(Path())),
        recipe_sha256=recipe.sha256,
        status="skipped",
        generated=cell.given is None,
        notes=cell.notes,
        manager=cell.manager,
        gpu_archs=cell.gpu_archs,
        reason=NOT_REACHED,
    )
