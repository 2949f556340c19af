"""Find a toolchain's easyconfig by its name, and say what to use where it has none or no MPI."""

import difflib
import re
from collections.abc import Iterable

from benchenv.base.errors import InputError
from benchenv.base.names import place_of, suggest
from benchenv.upstream.tree import Spec, Tree, TreeEntry, subtoolchain_names

# Cray's toolchains get their MPI from one of these external modules.
_CRAY_MPI = re.compile(r"(?:cray-mpich(?:/(\d[\w.]*))?|PrgEnv-.*)")


def toolchain_entry(typed: str, tree: Tree, also_known: Iterable[str] = ()) -> TreeEntry:
    """The easyconfig of the MPI toolchain `gompi/2025b`, or `gompi-2025b` as in file names, in any letter case."""
    text = typed.strip()
    name = re.split(r"/|-(?=\d)", text)[0]
    name = next((each for each in subtoolchain_names() if each.casefold() == name.casefold()), name)
    family = tree.all_of(name) if re.fullmatch(r"\w[\w+-]{0,99}", name) else []
    for node in family:
        if str(node.spec).replace("/", "-").casefold() == text.replace("/", "-").casefold():
            if mpi_of(node, tree) is None:
                raise InputError(f"{node.spec} has no MPI", place=place_of(typed), fix=_with_mpi(node, tree))
            return node
    raise InputError(
        f"unknown toolchain {typed[:200]!r}", place=place_of(typed), fix=_way_forward(text, name, tree, also_known)
    )


def mpi_toolchains(tree: Tree) -> list[TreeEntry]:
    """The easyconfigs of all toolchains that have an MPI and a name that EasyBuild knows."""
    return [node for name in sorted(subtoolchain_names()) for node in tree.all_of(name) if mpi_of(node, tree)]


def mpi_of(toolchain: TreeEntry, tree: Tree) -> Spec | None:
    spec = toolchain.spec
    if toolchain.moduleclass != "toolchain" and toolchain.easyblock != "Toolchain":
        return None
    if spec.name == "NVHPC":
        return spec
    for part, _ in tree.walk(tree.needs(toolchain)):
        if (found := tree.find(part)) and found.moduleclass == "mpi":
            return part
    cray = [match for name in toolchain.external_modules if (match := _CRAY_MPI.fullmatch(name))]
    return Spec("cray-mpich", next((each[1] for each in cray if each[1]), "default")) if cray else None


def _with_mpi(node: TreeEntry, tree: Tree) -> str:
    if lacking := [spec.file_name for spec in tree.needs(node) if not tree.locate(spec)]:
        return f"No robot path has {', '.join(lacking)}. Add the folder to site.robot_paths."
    own = (node.spec.name, node.spec.full_version)
    above = [
        str(each.spec)
        for each in mpi_toolchains(tree)
        if own in tree.hierarchy((each.spec.name, each.spec.full_version))
    ]
    if above:
        return f"Use a toolchain that adds one: {', '.join(above)}."
    return "Describe it in site.overlay, with an MPI among its `dependencies`."


def _way_forward(text: str, name: str, tree: Tree, also_known: Iterable[str]) -> str:
    """Suggest other versions of the same toolchain, or a name that is nearly the same. Never another toolchain."""
    labels = dict.fromkeys([*also_known, *(str(node.spec) for node in mpi_toolchains(tree))])
    families = {label.partition("/")[0].casefold() for label in labels}
    near = difflib.get_close_matches(name.casefold()[:100], families, n=1, cutoff=0.75)
    alike = [label for label in labels if [label.partition("/")[0].casefold()] == near]
    alike = alike or [label for label in labels if label.casefold().endswith(f"/{text.casefold()}")]
    add = "For a toolchain of your own, put the folder of its easyconfig in site.robot_paths."
    return f"{suggest(text, alike)} {add}".lstrip()
