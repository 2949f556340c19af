"""Rules for the whole graph of an easyconfig's dependencies."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchenv.base.errors import InputError
from benchenv.catalog.values import within
from benchenv.check.easyconfig import Easyconfig, Fault, rule
from benchenv.upstream.layout import easyconfigs_of
from benchenv.upstream.tree import SYSTEM, Spec, ToolchainId, Tree, TreeEntry

# Upstream allows one version of each dependency from this GCCcore on.
_ONE_VERSION_FROM = ">=13"
_LISTED_AT_MOST = 6


def _line(file: Easyconfig, spec: Spec) -> int:
    if spec.name in file.dependencies:
        return file.line("dependencies", spec.name)
    listed = any(each.name == spec.name for each in file.node.build_dependencies)
    return file.line("builddependencies", spec.name) if listed else file.line("toolchain")


def _direct(file: Easyconfig) -> list[Spec]:
    return [*file.tree.needs(file.node), *file.tree.needs(file.node, to_build=True)]


@rule("unresolved")
def unresolved(file: Easyconfig) -> Iterator[Fault]:
    tree, toolchain = file.tree, file.node.spec.toolchain or SYSTEM
    if toolchain != SYSTEM and not tree.locate(Spec(*toolchain)):
        known = file.catalog.toolchains.get("/".join(toolchain))
        fix = known.note if known and known.note else "Add it to the contribution, or name its tree with --tree."
        yield Fault(file.line("toolchain"), f"the toolchain {'/'.join(toolchain)} has no easyconfig", fix)
        return
    for spec, origin in tree.walk(_direct(file), building=True):
        if not tree.locate(spec):
            through = "" if spec == origin else f", which {origin.name} needs,"
            fitting = _fitting(tree, spec.name, toolchain)
            alike = [each for each in fitting if each.suffix == spec.suffix] or fitting
            others = [each.full_version for each in alike][-_LISTED_AT_MOST:]
            fix = f"The tree has {', '.join(others)}." if others else "Add its easyconfig to the contribution."
            yield Fault(_line(file, origin), f"{spec.name} {spec.version}{spec.suffix}{through} has no easyconfig", fix)


def _fitting(tree: Tree, name: str, toolchain: ToolchainId) -> list[Spec]:
    """The versions of a program that an easyconfig with this toolchain could depend on."""
    levels = [*tree.hierarchy(toolchain), SYSTEM]
    return [node.spec for node in tree.all_of(name) if node.spec.toolchain in levels]


@rule("conflict")
def conflict(file: Easyconfig) -> Iterator[Fault]:
    tree, node = file.tree, file.node
    several = {spec.name for spec in node.alternatives}
    loaded = list(tree.walk(tree.needs(node)))
    building = tree.walk(spec for spec in tree.needs(node, to_build=True) if spec.name not in several)
    for spec, origin in loaded:
        if spec.name == node.spec.name and spec.full_version != node.spec.full_version and node.easyblock != "ModuleRC":
            yield Fault(
                _line(file, origin), f"it would be loaded together with {spec}", "Drop the dependency on itself."
            )

    versions: dict[str, dict[str, Spec]] = {}
    for spec, origin in [*loaded, *building]:
        found = tree.find(spec)
        # A wrapper such as Java/11 stands for the version that it loads.
        if not found or found.easyblock != "ModuleRC":
            versions.setdefault(spec.name, {}).setdefault(spec.full_version, origin)
    for name, origins in versions.items():
        if len(origins) > 1:
            listed = [
                version + ("" if origin.name == name else f" (through {origin.name})")
                for version, origin in origins.items()
            ]
            first = next(iter(origins.values()))
            fix = f"Use the version of {name} that the other dependencies use."
            yield Fault(_line(file, first), f"{name} is needed in several versions: {' and '.join(listed)}", fix)


@rule("one-version", level="new")
def one_version(file: Easyconfig) -> Iterator[Fault]:
    tree, toolchain = file.tree, file.node.spec.toolchain or SYSTEM
    gcccore = dict(tree.hierarchy(toolchain)).get("GCCcore")
    if not within(gcccore, _ONE_VERSION_FROM):
        return
    marks = {f"-{name}-{version}" for name, version in tree.hierarchy(toolchain)}
    marks |= {f"-{each.version}" for each in file.catalog.toolchains.values() if each.gcccore == gcccore}
    for spec in _counted(tree, file.node):
        rivals = [path for path in easyconfigs_of(spec.name, tree.roots) if path.name != spec.file_name]
        if spec.toolchain == SYSTEM or any(mark in path.name for path in rivals for mark in marks):
            used = _use_in_generation(tree, spec.name, frozenset(marks), file.path.name)
            if used and (spec.version + spec.suffix) not in used:
                usual = used.most_common(1)[0][0]
                message = f"the other easyconfigs of this generation use {spec.name} {usual}"
                yield Fault(
                    _line(file, spec), message, f"Use {usual} too: upstream allows one version in a generation."
                )


def _counted(tree: Tree, node: TreeEntry) -> list[Spec]:
    """The dependencies that the `one-version` rule covers. CUDA ones are exempt: each CUDA may have its own stack."""
    names = {spec.name for spec in node.dependencies}
    return [
        spec
        for spec in tree.needs(node)
        if spec.name in names
        and "-CUDA-" not in spec.suffix
        and not (spec.name == "CUDA" and f"-CUDA-{spec.version}" in node.spec.suffix)
    ]


def _use_in_generation(tree: Tree, name: str, marks: frozenset[str], own_name: str) -> Counter[str]:
    used: Counter[str] = Counter()
    for path, text in _generation(tree.roots, marks):
        if path.name != own_name and (f"'{name}'" in text or f'"{name}"' in text):
            try:
                specs = _counted(tree, tree.read(path))
            except InputError:
                continue  # Someone else's broken file says nothing about this one.
            used.update(spec.version + spec.suffix for spec in specs if spec.name == name)
    return used


@cache
def _generation(roots: tuple[Path, ...], marks: frozenset[str]) -> list[tuple[Path, str]]:
    paths = [path for path in _all_files(roots) if any(mark in path.name for mark in marks)]
    return [(path, path.read_text(errors="replace")) for path in paths]


@cache
def _all_files(roots: tuple[Path, ...]) -> list[Path]:
    return [path for root in roots for pattern in ("*.eb", "*/*.eb", "?/*/*.eb") for path in root.glob(pattern)]
