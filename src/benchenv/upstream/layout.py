"""Find easyconfig files in a tree. Nothing here parses one, so EasyBuild is not imported."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from benchenv.base.errors import InputError, ToolError
from benchenv.base.files import absolute


def letter(name: str) -> str:
    first = name[:1].lower()
    return first if "a" <= first <= "z" else "0"


@cache
def installed_tree() -> Path:
    """The tree of the easybuild-easyconfigs package that is installed with benchenv."""
    from importlib import metadata

    # Its data lies beside lib/, in the prefix that it was installed to.
    package = Path(str(metadata.distribution("easybuild-easyconfigs").locate_file("")))
    for prefix in (*package.parents[:4], package, Path(sys.prefix)):
        if (prefix / "easybuild/easyconfigs/g").is_dir():
            return prefix / "easybuild/easyconfigs"
    raise ToolError("the easyconfigs of easybuild-easyconfigs were not found", fix="Name a tree with --tree.")


def tree_top(folder: Path) -> Path:
    """The absolute path of the easyconfigs tree. `folder` is the tree, or a checkout of easybuild-easyconfigs."""
    top = folder / "easybuild/easyconfigs" if (folder / "easybuild/easyconfigs").is_dir() else folder
    if not any(top.glob("*.eb")) and not any(top.glob("*/*.eb")) and not any(top.glob("*/*/*.eb")):
        raise InputError("this folder holds no easyconfigs", place=str(folder))
    return absolute(top)


def folders_of(name: str, roots: Iterable[Path]) -> list[Path]:
    """Where EasyBuild's robot looks for a program's easyconfigs."""
    return [folder for root in roots for folder in (root / name, root / letter(name) / name, root)]


def easyconfigs_of(name: str, roots: Iterable[Path]) -> list[Path]:
    """The easyconfig files of a program. If several trees have the same file name, the first tree wins."""
    found: dict[str, Path] = {}
    for folder in folders_of(name, roots):
        for path in sorted(folder.glob("*.eb")):
            if path.name.startswith(f"{name}-"):
                found.setdefault(path.name, path)
    return list(found.values())
