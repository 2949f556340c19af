"""Prepare a pull request to spack-packages: a patch that only adds to the builtin packages."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.files import read_bytes
from benchenv.base.groups import grouped
from benchenv.catalog.cell import Cell
from benchenv.check import Checked, check_files
from benchenv.config import Site
from benchenv.contribute.spack_additions import Additions
from benchenv.contribute.spack_source import PackageSource
from benchenv.installs.spack_command import SpackInstall, find_spack
from benchenv.recipes.model import FOLDERS
from benchenv.recipes.spack_package import class_name, package_name, package_path
from benchenv.recipes.tree import write_tree
from benchenv.record.model import Record
from benchenv.record.privacy import Redactor
from benchenv.report.installs import results_by_install
from benchenv.report.wording import describe_gpus

_BUILTIN = PurePosixPath("repos/spack_repo/builtin/packages")
_PATCH = PurePosixPath("spack-packages.patch")
_MAX_BYTES = 2**24


@dataclass(frozen=True)
class SpackContribution:
    #: The check results of the patched packages.
    checked: tuple[Checked, ...] = ()
    #: The packages to which there is nothing to add.
    present: tuple[str, ...] = ()
    title: str = ""
    description: str = ""
    diff: str = ""
    #: The command that opens the pull request. Empty if there is nothing to submit, or a package failed its check.
    argv: tuple[str, ...] = ()
    #: What the contributor must do before that command.
    first: str = ""


def spack_contribution(cells: Sequence[Cell], site: Site, out: Path, record: Record | None) -> SpackContribution:
    """Write the patch and the patched packages under `out`, and check them. The canary's cells are passed over."""
    by_package = grouped((package_name(cell.suite), cell) for cell in cells if not cell.suite.bundled)
    builtin = find_spack(site, os.environ).repo_folders().get("builtin") if by_package else None
    files: dict[PurePosixPath, bytes] = {}
    present, paths, titles, blocks, diff = [], [], [], [], ""
    for name, own in by_package.items():
        folder = package_path(own[0].suite).parent.name
        theirs, path = (builtin or Path()) / "packages" / folder / "package.py", _BUILTIN / folder / "package.py"
        if not (builtin and theirs.is_file()):
            raise InputError(f"Spack has no builtin package {name} to add to", fix="See `spack repo list`.")
        additions = _patched(theirs, own)
        if not additions.topics:
            if unfit := [fact for fact in additions.facts if fact.startswith("Left out")]:
                raise InputError("; ".join(unfit), place=str(theirs), fix="Edit the package by hand.")
            present.append(name)
            continue
        # The audit needs the patches that lie beside a package.
        files |= {path.with_name(e.name): read_bytes(e, _MAX_BYTES) for e in theirs.parent.iterdir() if e.is_file()}
        files[path] = additions.source.text.encode()
        paths.append(out / FOLDERS["spack"] / path)
        diff += additions.source.diff(str(path))
        titles.append(f"{name}: add {', '.join(additions.topics)}")
        tests = list(_results(record, name, files[path])) or ["Testing: this text has not been built or run"]
        blocks.append("\n".join([f"Updates `{name}`", *(f"- {fact}" for fact in (*additions.facts, *tests))]))
    if not paths:
        return SpackContribution(present=tuple(present))

    write_tree({**files, _PATCH: diff.encode()}, out, "spack")
    checked = check_files(paths, spack=site.spack)
    changed = ", ".join(name for name in by_package if name not in present)
    title = titles[0] if len(titles) == 1 else f"{changed}: additions from benchenv"
    description = Redactor(os.environ)("\n\n".join([*blocks, "Generated with benchenv."]))
    argv = ("gh", "pr", "create", "--repo=spack/spack-packages", f"--title={title}", f"--body={description}")
    patch = shlex.quote(str((out / FOLDERS["spack"] / _PATCH).absolute()))
    first = f"In a new branch of your fork of spack-packages, run `git apply {patch}`, commit and push. Then:"
    passed = all(result.passed for result in checked)
    return SpackContribution(tuple(checked), tuple(present), title, description, diff, argv if passed else (), first)


def _patched(builtin: Path, cells: Sequence[Cell]) -> Additions:
    suite = cells[0].suite
    for cell in cells:
        suite = replace(suite, releases=suite.releases | {cell.version: cell.suite.releases[cell.version]})
        # This raises for a version with no checksum, which would otherwise be left out in silence.
        suite.checksum(cell.version)
    text = read_bytes(builtin, _MAX_BYTES).decode(errors="replace")
    additions = Additions(PackageSource(text, class_name(suite), str(builtin)), suite)
    additions.add_all({cell.version for cell in cells})
    return additions


def _results(record: Record | None, name: str, text: bytes) -> Iterator[str]:
    """Describe each tested install that Spack built from exactly this text, of which it keeps a copy in the prefix.

    A cell never counts: it is built from benchenv's own package.
    """
    for each in results_by_install(record) if record else ():
        install = each.install
        if record and install and _recipe_of(Path(install.location), name) == text:
            machine = f"{record.host.os}, {record.host.cpu}, {describe_gpus(record.host) or 'no GPU'}"
            yield f"Testing: {install.version} (accelerator: {install.accel}) was built, {each.ran} ({machine})"


def _recipe_of(prefix: Path, name: str) -> bytes | None:
    for root in SpackInstall("", name, "", prefix).nodes[:1]:
        copies = prefix.glob(f".spack/repos/**/{root.get('namespace')}/packages/{name.replace('-', '_')}/package.py")
        return next((read_bytes(path, _MAX_BYTES) for path in copies), None)
    return None
