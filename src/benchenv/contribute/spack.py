"""Prepare a pull request to spack-packages."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from benchenv.catalog.cell import Cell
from benchenv.config import Site
from benchenv.installs.spack_command import find_spack
from benchenv.recipes.model import FOLDERS
from benchenv.recipes.spack_environment import spec_of
from benchenv.recipes.spack_package import package_name, render_package
from benchenv.recipes.tree import write_tree
from benchenv.record.model import Record
from benchenv.report.installs import results_by_install

_BUILTIN = Path("repos/spack_repo/builtin/packages")


def spack_contribution(
    cells: Sequence[Cell], site: Site, out: Path, record: Record | None
) -> tuple[list[Path], list[str], str, str, str]:
    """Write the packages in upstream's layout.

    Returns their paths, the packages that upstream has unchanged, and the title, description and diff.
    """
    builtin = find_spack(site, os.environ).repo_folders().get("builtin")
    recipes = {package_name(cell.suite): render_package(cell) for cell in cells}
    built = {each.build.cell: each for each in (results_by_install(record) if record else ()) if each.build}
    files: dict[PurePosixPath, bytes] = {}
    present, blocks, diff = [], [], ""
    for name, recipe in recipes.items():
        relative = Path(*recipe.path.parts[-2:])
        theirs = builtin / "packages" / relative if builtin else None
        before = theirs.read_text() if theirs and theirs.is_file() else ""
        if before == recipe.text:
            present.append(name)
            continue
        files[PurePosixPath(_BUILTIN, relative)] = recipe.text.encode()
        old, new = before.splitlines(keepends=True), recipe.text.splitlines(keepends=True)
        diff += "".join(difflib.unified_diff(old, new, f"a/{_BUILTIN / relative}", f"b/{_BUILTIN / relative}"))
        facts = [
            f"Checksum of {v} {r.checksum}: {r.source}"
            for v, r in recipe.cell.suite.releases.items()
            if r.checksum == "computed"
        ]
        for cell in (each for each in cells if package_name(each.suite) == name):
            found = built.get(cell.name)
            tested = found and found.build and found.build.recipe_sha256 == recipe.sha256
            outcome = f"{found.built}, {found.ran}" if found and tested else "not built or run yet"
            facts.append(f"`{spec_of(cell).partition('.')[2]}`: {outcome}")
        blocks.append("\n".join([f"{'Updates' if before else 'Adds'} `{name}`", *(f"- {fact}" for fact in facts)]))
    write_tree(files, out, "spack")
    paths = [out / FOLDERS["spack"] / path for path in files]
    changed = [name for name in recipes if name not in present]
    title = f"{', '.join(changed)}: checksummed versions, GPU targets and stand-alone tests"
    return paths, present, title, "\n\n".join([*blocks, "Generated with benchenv."]), diff
