"""Resolve dependencies as EasyBuild's robot does, but reading each file once and only for its dependencies."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from easybuild.framework.easyconfig.format.pyheaderconfigobj import build_easyconfig_constants_dict
from easybuild.framework.easyconfig.parser import ALTERNATIVE_EASYCONFIG_PARAMETERS
from easybuild.framework.easyconfig.templates import TEMPLATE_SOFTWARE_VERSIONS
from easybuild.tools.systemtools import pick_dep_version
from easybuild.tools.toolchain.utilities import search_toolchain

from benchenv.base.errors import InputError
from benchenv.upstream.layout import easyconfigs_of, folders_of

T = TypeVar("T")
ToolchainId = tuple[str, str]

SYSTEM: ToolchainId = ("system", "system")


class Spec(NamedTuple):
    name: str
    version: str
    suffix: str = ""
    #: None for a dependency that takes its toolchain from the easyconfig that names it.
    toolchain: ToolchainId | None = SYSTEM

    @property
    def full_version(self) -> str:
        middle = "" if self.toolchain in (None, SYSTEM) else "-{}-{}".format(*self.toolchain or ())
        return f"{self.version}{middle}{self.suffix}"

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.full_version}.eb"

    def __str__(self) -> str:
        return f"{self.name}/{self.full_version}"


@dataclass(frozen=True, eq=False)
class TreeEntry:
    """One easyconfig, with its dependencies as written."""

    path: Path
    spec: Spec
    easyblock: str | None
    moduleclass: str | None
    dependencies: tuple[Spec, ...]
    build_dependencies: tuple[Spec, ...]
    #: Dependencies of an easyconfig that is built several times, as with multi_deps. They cannot conflict.
    alternatives: tuple[Spec, ...]
    external_modules: tuple[str, ...]


class Tree:
    def __init__(self, roots: Sequence[Path], extra: Iterable[Path] = ()) -> None:
        """`extra` are the files of a contribution. As in eb, they come before those of the same name in `roots`."""
        self.roots = tuple(roots)
        self._extra = {path.name: path for path in extra}
        self._paths: dict[str, Path | None] = {}
        self._nodes: dict[Path, TreeEntry] = {}
        self._hierarchies: dict[ToolchainId, list[ToolchainId]] = {}
        self._edges: dict[tuple[TreeEntry, bool], list[Spec]] = {}

    def locate(self, spec: Spec) -> Path | None:
        name = spec.file_name
        if name not in self._paths:
            candidates = (folder / name for folder in folders_of(spec.name, self.roots))
            self._paths[name] = next((path for path in candidates if path.is_file()), None)
        return self._extra.get(name) or self._paths[name]

    def add(self, path: Path) -> None:
        self._extra[path.name] = path

    def read(self, path: Path) -> TreeEntry:
        if path not in self._nodes:
            self._nodes[path] = _read(path, self)
        return self._nodes[path]

    def find(self, spec: Spec) -> TreeEntry | None:
        path = self.locate(spec)
        return self.read(path) if path else None

    def all_of(self, name: str, containing: str = "") -> list[TreeEntry]:
        nodes = (self.read(path) for path in easyconfigs_of(name, self.roots) if containing in path.name)
        return [node for node in nodes if node.spec.name == name]

    def parts(self, toolchain: ToolchainId) -> tuple[Spec, ...]:
        """A toolchain's own dependencies. There are none if it has no easyconfig."""
        node = None if toolchain == SYSTEM else self.find(Spec(*toolchain))
        return node.dependencies if node else ()

    def needs(self, node: TreeEntry, *, to_build: bool = False) -> list[Spec]:
        """An easyconfig's toolchain and run-time dependencies, or with `to_build` its build dependencies only."""
        if (node, to_build) not in self._edges:
            toolchain = node.spec.toolchain or SYSTEM
            listed = (*node.build_dependencies, *node.alternatives) if to_build else node.dependencies
            specs = [self._pinned(spec, toolchain) for spec in listed]
            self._edges[node, to_build] = specs if to_build or toolchain == SYSTEM else [Spec(*toolchain), *specs]
        return self._edges[node, to_build]

    def walk(self, specs: Iterable[Spec], *, building: bool = False) -> Iterator[tuple[Spec, Spec]]:
        """Yield `specs` and all their direct and indirect dependencies, each with the one of `specs` that needs it.

        With `building`, build dependencies are followed too.
        """
        queue = [(spec, spec) for spec in dict.fromkeys(specs)]
        seen = {spec for spec, _ in queue}
        for spec, origin in queue:
            yield spec, origin
            if node := self.find(spec):
                for needed in [*self.needs(node), *(self.needs(node, to_build=True) if building else ())]:
                    if needed not in seen:
                        seen.add(needed)
                        queue.append((needed, origin))

    def hierarchy(self, toolchain: ToolchainId) -> list[ToolchainId]:
        """A toolchain and its subtoolchains, in the order in which a dependency is looked for in them."""
        if toolchain not in self._hierarchies:
            levels = [toolchain]
            for level in levels:
                for name in subtoolchain_names().get(level[0], ()):
                    if name not in dict(levels) and (version := self._version_in(level, name)):
                        levels.append((name, version))
            self._hierarchies[toolchain] = levels
        return self._hierarchies[toolchain]

    def _version_in(self, toolchain: ToolchainId, name: str) -> str | None:
        """The version of the subtoolchain `name` that a toolchain uses.

        It is looked for in the toolchain's dependencies and then in theirs, as a dependency or as the toolchain of one.
        """
        parts = [spec._replace(toolchain=spec.toolchain or SYSTEM) for spec in self.parts(toolchain)]
        below = (spec for part in parts if (found := self.find(part)) for spec in found.dependencies)
        for specs in (parts, below):
            for spec in specs:
                if spec.name == name:
                    return spec.version + spec.suffix
                if spec.toolchain and spec.toolchain[0] == name:
                    return spec.toolchain[1]
        # A toolchain such as foss does not list gompi, which has the same version.
        return toolchain[1] if self.locate(Spec(name, toolchain[1])) else None

    def _pinned(self, spec: Spec, toolchain: ToolchainId) -> Spec:
        if spec.toolchain:
            return spec
        candidates = [spec._replace(toolchain=level) for level in self.hierarchy(toolchain)]
        return next(filter(self.locate, candidates), candidates[0])


@cache
def constants() -> dict[str, Any]:
    """The names that EasyBuild defines for easyconfigs."""
    return dict(build_easyconfig_constants_dict())


def usual_names(values: Mapping[str, T]) -> dict[str, T]:
    """Rename alternative spellings of easyconfig parameters to the usual ones: version_suffix to versionsuffix."""
    return {ALTERNATIVE_EASYCONFIG_PARAMETERS.get(name, name): value for name, value in values.items()}


@cache
def subtoolchain_names() -> dict[str, list[str]]:
    """The names of the toolchains that EasyBuild knows, each with the names of its direct subtoolchains."""

    def flatten(value: Any) -> list[str]:
        return [value] if isinstance(value, str) else [name for item in value or () for name in flatten(item)]

    names: dict[str, list[str]] = {}
    for kind in (each for each in search_toolchain("")[1] if each.NAME):
        names.setdefault(kind.NAME, []).extend(name for name in flatten(kind.SUBTOOLCHAIN) if name != "system")
    return names


def _read(path: Path, tree: Tree) -> TreeEntry:
    values = dict(constants())
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), values)
        values = usual_names(values)
        runtime = [*values.get("dependencies", ()), *values.get("hiddendependencies", ())]
        listed = values.get("builddependencies", ())
        # A list of lists gives the build dependencies of each of several builds.
        iterated = bool(listed) and all(isinstance(part, (list, tuple)) for item in listed for part in item)
        several = [(name, version) for name, versions in values.get("multi_deps", {}).items() for version in versions]
        several += [spec for group in listed for spec in group] if iterated else []
        toolchain = _toolchain(values["toolchain"])
        # The parts of a toolchain give templates too: NVHPC gives %(cudaver)s.
        templates = _templates(values, [*tree.parts(toolchain), *runtime, *(() if iterated else listed), *several])
        version = values.get("versionprefix", "") + values["version"]
        return TreeEntry(
            path,
            Spec(
                _expand(values["name"], templates),
                _expand(version, templates),
                _expand(values.get("versionsuffix", ""), templates),
                (toolchain[0], _expand(toolchain[1], templates)),
            ),
            values.get("easyblock"),
            values.get("moduleclass"),
            _specs(runtime, templates),
            _specs(() if iterated else listed, templates),
            _specs(several, templates),
            tuple(name for name, version, *_ in runtime if version == constants()["EXTERNAL_MODULE"]),
        )
    except Exception as error:  # An easyconfig is a program, and can raise anything.
        raise InputError(f"cannot read this easyconfig: {type(error).__name__}: {error}", place=str(path)) from None


def _toolchain(value: Any) -> ToolchainId:
    if value is True:
        return SYSTEM
    name, version = (value["name"], value["version"]) if isinstance(value, dict) else value
    return SYSTEM if name == "system" else (name, version)


def _specs(entries: Iterable[Sequence[Any]], templates: Mapping[str, str]) -> tuple[Spec, ...]:
    specs = []
    for name, version, *rest in entries:
        version = pick_dep_version(version)
        if version not in (False, constants()["EXTERNAL_MODULE"]):
            texts = [_expand(text, templates) for text in (name, version or "", rest[0] if rest else "")]
            toolchain = _toolchain(rest[1]) if rest[1:] else None
            toolchain = toolchain and (toolchain[0], _expand(toolchain[1], templates))
            specs.append(Spec(texts[0], texts[1], texts[2], toolchain))
    return tuple(specs)


def _templates(values: Mapping[str, Any], dependencies: Iterable[Sequence[Any]]) -> dict[str, str]:
    """The templates that can stand in a version or a suffix."""
    parts = re.split(r"[.-]", values["version"])
    templates = {
        "arch": platform.machine(),
        "name": values["name"],
        "namelower": values["name"].lower(),
        "version": values["version"],
        "version_major": parts[0],
        "version_minor": "".join(parts[1:2]),
        "version_major_minor": ".".join(parts[:2]),
        "versionsuffix": values.get("versionsuffix", ""),
        "toolchain_version": _toolchain(values["toolchain"])[1],
    }
    prefixes = dict(TEMPLATE_SOFTWARE_VERSIONS)
    for name, version, *_ in dependencies:
        if name in prefixes and isinstance(version := pick_dep_version(version), str):
            numbers = version.split(".")
            forms = {"ver": version, "shortver": ".".join(numbers[:2]), "majver": numbers[0]}
            templates |= {prefixes[name] + form: text for form, text in forms.items()}
    return templates


def _expand(text: str, templates: Mapping[str, str]) -> str:
    for _ in range(3):  # %(versionsuffix)s can hold further templates.
        if "%(" in text:
            text = re.sub(r"%\((\w+)\)s", lambda match: templates.get(match[1], match[0]), text)
    return text
