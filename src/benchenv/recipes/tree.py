"""Write recipes in upstream's layout, without losing anyone's edits."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from benchenv.base.errors import InputError
from benchenv.base.files import file_sha256, read_bytes, sha256, write_atomically
from benchenv.recipes.easyconfig import Recipe

FOLDER = "easyconfigs"

# The checksum of each file as it was generated. A file that no longer has it was edited.
_MANIFEST = ".benchenv-generated.json"


def outdated_files(recipes: Iterable[Recipe], out: Path) -> dict[Path, bytes]:
    """The files under `out` that are missing or differ, with what they should hold."""
    files = {out / FOLDER / path: data for recipe in recipes for path, data in recipe.files.items()}
    return {path: data for path, data in files.items() if not path.is_file() or file_sha256(path) != sha256(data)}


def write_tree(recipes: Iterable[Recipe], out: Path, *, force: bool = False) -> None:
    """Write all the files or, if that would overwrite an edit, none."""
    recipes = list(recipes)
    top = out / FOLDER
    manifest = _read_manifest(top / _MANIFEST)
    outdated = outdated_files(recipes, out)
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
    updated = manifest | {str(path): sha256(data) for recipe in recipes for path, data in recipe.files.items()}
    if updated != manifest:
        write_atomically(top / _MANIFEST, msgspec.json.format(msgspec.json.encode(updated, order="sorted")) + b"\n")


def _read_manifest(path: Path) -> dict[str, str]:
    """A damaged manifest vouches for no file, which errs on the side of keeping them."""
    try:
        return msgspec.json.decode(read_bytes(path, 2**24), type=dict[str, str]) if path.is_file() else {}
    except msgspec.DecodeError:
        return {}
