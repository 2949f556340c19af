"""What a package manager must do, and what both do alike."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from benchenv.base import process
from benchenv.host.modules import Loader
from benchenv.record.lock import Resolved
from benchenv.record.model import Build, Finding

if TYPE_CHECKING:
    from benchenv.recipes.model import Recipe
#: `never` only looks for an earlier build. `always` also replaces an install that benchenv did not make.
When = Literal["never", "if-needed", "always"]
#: Runs a build's script elsewhere, with this environment. A finding says why it could not.
Runner = Callable[[Path, Mapping[str, str]], process.Outcome | Finding]


class Installed(Struct, frozen=True):
    """Where a built cell is, and how to load it."""

    prefix: Path
    loader: Callable[[], Loader]
    #: The launcher of the MPI that it was built with, if loading it does not bring one.
    mpiexec: Path | None = None
    #: What it was built from, in the terms of a lock, if the install itself says so.
    dependencies: Mapping[str, str] | None = None
    settings: Mapping[str, str] | None = None


class PackageManager(Protocol):
    runner: Runner | None

    @property
    def tools(self) -> dict[str, str]:
        """Versions of the programs in use, for the record."""

    def survey(self, recipes: Sequence[Recipe], out: Path) -> None:
        """Learn about all the recipes under `out` at once. It comes before the other calls."""

    def build(self, recipe: Recipe, entry: Build, out: Path, when: When) -> tuple[Build, Installed | None]:
        """Complete a cell's entry for the record. A cell that passed comes with its install."""

    def locate(self, recipe: Recipe, out: Path) -> Installed | None:
        """The cell's install, whatever recipe it came from and whatever state it is in."""

    def resolve(self, recipes: Sequence[Recipe], out: Path) -> list[Resolved]:
        """All that each recipe would be built from now."""

    def collect_sources(self, recipes: Sequence[Recipe], out: Path, folder: Path) -> None:
        """Put the sources of the recipes and of all their dependencies into a folder."""


def run_build(
    entry: Build, argv: Sequence[str], env: Mapping[str, str], out: Path, logs: Path, runner: Runner | None
) -> tuple[Build, int | None]:
    """Run the build whose script is in `out / logs`. There is no exit status if its job did not get to the end."""
    if runner is None:
        outcome = process.run_logged(argv, out / logs / "build.log", env=env, timeout=None)
    elif isinstance(remote := runner(out / logs / "build.sh", env), Finding):
        entry = replace(entry, status="skipped", reason=remote.evidence, findings=(remote,))
        return failed(entry, remote) if remote.severity == "error" else entry, None
    else:
        outcome = remote
    log, script = str(logs / "build.log"), str(logs / "build.sh")
    return replace(entry, argv=tuple(argv), seconds=outcome.seconds, log=log, script=script), outcome.exit_status


def skipped(entry: Build, cause: str, reason: str, remedy: str) -> Build:
    return replace(entry, status="skipped", reason=reason, findings=(Finding(cause, "warning", reason, remedy),))


def failed(entry: Build, *findings: Finding) -> Build:
    return replace(entry, status="failed", reason=findings[0].evidence, findings=findings)
