"""Write recipes in upstream's layout, without losing anyone's edits."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.files import file_sha256, read_bytes, sha256, write_atomically
from benchenv.catalog.gpus import ARCHS_OPTION
from benchenv.recipes.easyconfig import FOLDER, Recipe

EASYSTACK = "easystack.yaml"

# The checksum of each file as it was generated. A file that no longer has it was edited.
_MANIFEST = ".benchenv-generated.json"
# Upstream refuses an easyconfig that not everyone can read, whatever the umask.
_MODE = 0o644

#: Contents, by path from the top of the tree.
Files = Mapping[PurePosixPath, bytes]


def files_of(recipes: Iterable[Recipe]) -> dict[PurePosixPath, bytes]:
    return {path: data for recipe in recipes for path, data in recipe.files.items()}


def easystack(recipes: Iterable[Recipe]) -> Files:
    """Builds all the recipes with plain `eb`."""
    lines = [f"# In this folder: eb --easystack {EASYSTACK} --robot=$PWD", "easyconfigs:"]
    for recipe in recipes:
        cell = recipe.cell
        lines.append(f"  - {recipe.path.name}" + (":" if cell.gpu_archs else ""))
        if cell.gpu_archs:
            lines += ["      options:", f"        {ARCHS_OPTION[cell.accel]}: '{','.join(cell.gpu_archs)}'"]
    return {PurePosixPath(EASYSTACK): "\n".join([*lines, ""]).encode()}


def outdated_files(files: Files, out: Path) -> dict[Path, bytes]:
    """The files under `out` that are missing or differ, with what they should hold."""
    placed = {out / FOLDER / path: data for path, data in files.items()}
    return {path: data for path, data in placed.items() if not path.is_file() or file_sha256(path) != sha256(data)}


def write_tree(files: Files, out: Path, *, force: bool = False) -> None:
    """Write all the files or, if that would overwrite an edit, none."""
    top = out / FOLDER
    manifest = _read_manifest(top / _MANIFEST)
    outdated = outdated_files(files, out)
    edited = [
        path for path in outdated if path.is_file() and file_sha256(path) != manifest.get(str(path.relative_to(top)))
    ]
    if edited and not force:
        raise InputError(
            "these files were edited, or not written by benchenv:\n" + "\n".join(f"  {path}" for path in edited),
            fix="Move them away or choose another --out. `benchenv generate --force` overwrites them.",
        )
    for path, data in outdated.items():
        write_atomically(path, data)
        path.chmod(_MODE)
    updated = manifest | {str(path): sha256(data) for path, data in files.items()}
    if updated != manifest:
        write_atomically(top / _MANIFEST, msgspec.json.format(msgspec.json.encode(updated, order="sorted")) + b"\n")


def _read_manifest(path: Path) -> dict[str, str]:
    """A damaged manifest vouches for no file, which errs on the side of keeping them."""
    try:
        return msgspec.json.decode(read_bytes(path, 2**24), type=dict[str, str]) if path.is_file() else {}
    except msgspec.DecodeError:
        return {}
