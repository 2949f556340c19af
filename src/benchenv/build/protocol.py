"""What a package manager must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from benchenv.host.modules import ModulesTool, Step
from benchenv.recipes.easyconfig import Recipe
from benchenv.record.model import Build

#: `never` only looks for an earlier build. `always` also replaces an install that benchenv did not make.
When = Literal["never", "if-needed", "always"]


@dataclass(frozen=True)
class Installed:
    """Where a built cell is, and how to load it."""

    prefix: Path
    modules_tool: ModulesTool
    steps: tuple[Step, ...]
    #: The launcher of the MPI that it was built with, if its modules do not bring one.
    mpiexec: Path | None = None


class PackageManager(Protocol):
    @property
    def tools(self) -> dict[str, str]:
        """Versions of the programs in use, for the record."""

    def survey(self, recipes: Sequence[Recipe], out: Path) -> None:
        """Learn about all the recipes under `out` at once, before any is built."""

    def build(self, recipe: Recipe, entry: Build, out: Path, when: When) -> tuple[Build, Installed | None]:
        """Complete a cell's entry for the record. A cell that passed comes with its install."""
