"""Load the shipped data and a site's overlay."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import msgspec

from benchenv.base import yamlfile
from benchenv.base.errors import InputError
from benchenv.base.names import Name, lookup, place_of
from benchenv.catalog.gpus import ACCELS, Accel, Architecture, ArchitectureFile, canonical_architecture
from benchenv.catalog.suites import MANAGERS, Manager, Suite, SuiteOverlay
from benchenv.catalog.toolchains import Toolchain

_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Catalog:
    suites: Mapping[str, Suite]
    toolchains: Mapping[str, Toolchain]
    architectures: Mapping[str, Architecture]
    #: Describes a toolchain that `toolchains` lacks, or raises an InputError.
    derive_toolchain: Callable[[str], Toolchain] | None = None

    def suite(self, typed: str) -> Suite:
        names = {name: suite for suite in self.suites.values() for name in (suite.name, *suite.aliases)}
        return lookup("suite", typed, names)

    def suite_built_as(self, easybuild_name: str) -> Suite | None:
        return next(
            (each for each in self.suites.values() if each.easybuild_name.lower() == easybuild_name.lower()), None
        )

    def toolchain(self, typed: str) -> Toolchain:
        """Look up a toolchain by `gompi/2025b`, or by `gompi-2025b` as in file names."""
        for label, toolchain in self.toolchains.items():
            if typed.strip().casefold() in (label.casefold(), label.replace("/", "-").casefold()):
                return toolchain
        return self.derive_toolchain(typed) if self.derive_toolchain else lookup("toolchain", typed, self.toolchains)

    def accel(self, typed: str) -> Accel:
        return lookup("accelerator", typed, {accel: accel for accel in ACCELS})

    def manager(self, typed: str) -> Manager:
        return lookup("package manager", typed, {name: name for name in MANAGERS} | {"eb": MANAGERS[0]})

    def architecture(self, typed: str) -> Architecture:
        name = canonical_architecture(typed)
        return self.architectures.get(name) or lookup(
            "GPU architecture", Name(name, place_of(typed)), self.architectures
        )


def load_catalog(overlay: Path | None = None) -> Catalog:
    """The shipped catalog, extended by an overlay's `suites/`, `toolchains/` and `architectures.yaml`."""
    shipped = _shipped()
    if overlay is None:
        return shipped
    if not overlay.is_dir():
        raise InputError("the overlay folder does not exist", place=str(overlay), fix="Correct site.overlay.")
    suites = dict(shipped.suites)
    named = [(path.stem, path) for path in _yaml_files(overlay / "suites")]
    named += [(folder.name, path) for folder in sorted(overlay.glob("suites/*/")) for path in _yaml_files(folder)]
    for name, path in named:
        suite = suites[shipped.suite(Name(name, str(path))).name]
        suites[suite.name] = _extend(suite, path)
    extra = overlay / "architectures.yaml"
    return Catalog(
        suites,
        {**shipped.toolchains, **_toolchains(overlay / "toolchains", suites)},
        {**shipped.architectures, **(_architectures(extra) if extra.exists() else {})},
    )


@cache
def shipped_suite(name: str) -> Suite:
    """One suite, without the cost of loading the others."""
    return yamlfile.load(_DATA / f"suites/{name}.yaml", Suite)


@cache
def _shipped() -> Catalog:
    suites = {path.stem: shipped_suite(path.stem) for path in _yaml_files(_DATA / "suites")}
    return Catalog(suites, _ShippedToolchains(suites), _architectures(_DATA / "architectures.yaml"))


class _ShippedToolchains(Mapping[str, Toolchain]):
    """The shipped toolchains by label, read on first use: testing an existing install needs none."""

    def __init__(self, suites: Mapping[str, Suite]) -> None:
        self._suites = suites

    @cached_property
    def _by_label(self) -> dict[str, Toolchain]:
        # A wheel has the toolchain files beside the other data; a checkout has them in its top folder.
        folder = _DATA / "toolchains" if (_DATA / "toolchains").is_dir() else _DATA.parents[3] / "toolchains"
        return _toolchains(folder, self._suites)

    def __getitem__(self, label: str) -> Toolchain:
        return self._by_label[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_label)

    def __len__(self) -> int:
        return len(self._by_label)


def _yaml_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")])


def _extend(suite: Suite, path: Path) -> Suite:
    extra = yamlfile.load(path, SuiteOverlay)
    if suite.url is None:
        raise InputError(f"{suite.name} ships with benchenv and cannot be extended", place=str(path))
    for version, release in extra.releases.items():
        for key in ("commit", "cmake_options") if "{commit}" in suite.url else ():
            if not getattr(release, key) and not (key == "commit" and release.url):
                raise InputError(f"the key '{key}' is missing", place=f"{path}: releases.{version}")
    return msgspec.structs.replace(suite, releases=suite.releases | extra.releases, rules=suite.rules + extra.rules)


def _toolchains(folder: Path, suites: Mapping[str, Suite]) -> dict[str, Toolchain]:
    known = Catalog(suites, {}, {})
    found = {}
    for path in _yaml_files(folder):
        toolchain = yamlfile.load(path, Toolchain)
        if not toolchain.is_host and not (toolchain.version and toolchain.mpi):
            raise InputError("a toolchain needs the keys 'version' and 'mpi'", place=str(path))
        defaults = {}
        for name, version in toolchain.suites.items():
            suite = known.suite(Name(name, f"{path}: suites"))
            defaults[suite.name] = suite.version(Name(version, f"{path}: suites.{name}"))
        options = {known.suite(Name(name, f"{path}: options")).name: text for name, text in toolchain.options.items()}
        found[toolchain.label] = msgspec.structs.replace(toolchain, suites=defaults, options=options)
    return found


def _architectures(path: Path) -> dict[str, Architecture]:
    return {each.name: each for each in yamlfile.load(path, ArchitectureFile).architectures}
