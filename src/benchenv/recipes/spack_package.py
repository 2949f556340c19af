"""Render a suite as a Spack package. One file serves all its cells."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from packaging.version import Version

from benchenv.base.errors import InputError
from benchenv.base.files import sha256
from benchenv.base.groups import grouped
from benchenv.base.templates import template
from benchenv.catalog import Accel, Suite
from benchenv.catalog.cell import Cell
from benchenv.catalog.suites import Rule
from benchenv.catalog.values import within
from benchenv.recipes.canary import canary_archive
from benchenv.recipes.model import Recipe

NAMESPACE = "benchenv"
REPO = PurePosixPath("spack_repo", NAMESPACE)

_REPO_FILE = f"repo:\n  namespace: {NAMESPACE}\n  api: v2.0\n"
_COLUMNS = 99
_TOOLKITS: dict[Accel, tuple[str, str]] = {"cuda": ("cuda", "nccl"), "rocm": ("hip", "")}


def package_name(suite: Suite) -> str:
    return suite.easybuild_name.lower()


def package_path(suite: Suite) -> PurePosixPath:
    return REPO / "packages" / package_name(suite).replace("-", "_") / "package.py"


def render_package(cell: Cell) -> Recipe:
    suite = cell.suite
    files = package_files(suite)
    text = files.pop(package_path(suite)).decode()
    return Recipe(cell, package_path(suite), text, _checksums(suite)[cell.version], others=files)


def package_files(suite: Suite) -> dict[PurePosixPath, bytes]:
    """The files of a Spack repository with this suite: package.py, repo.yaml and any bundled source archive."""
    path = package_path(suite)
    files = {path: _text(suite).encode(), REPO / "repo.yaml": _REPO_FILE.encode()}
    if suite.bundled:
        top = f"{package_name(suite)}-{suite.default_version}"
        files[path.with_name(f"{top}.tar")] = canary_archive(top)
    return files


def _checksums(suite: Suite) -> dict[str, str]:
    """The source checksum of each version, newest first, as Spack lists them."""
    if suite.bundled:
        return {suite.default_version: sha256(canary_archive(f"{package_name(suite)}-{suite.default_version}"))}
    known = [version for version, release in suite.releases.items() if release.sha256]
    return {version: suite.checksum(version) for version in sorted(known, key=Version, reverse=True)}


def _text(suite: Suite) -> str:
    checksums = _checksums(suite)
    newest = next(iter(checksums))
    # Spack can work out a URL that differs from the package's own only in its version.
    own_urls = (
        {}
        if suite.bundled
        else {v: suite.archive_url(v) for v, each in suite.releases.items() if each.url or each.commit}
    )
    usual = next((version for version in checksums if version not in own_urls), newest)
    versions = list(checksums)
    options = grouped((release.cmake_options, version) for version, release in suite.releases.items() if release.sha256)
    return _template(f"{suite.name}.py.j2")(
        suite=suite,
        checksums=checksums,
        url="" if suite.bundled else suite.archive_url(usual),
        own_urls=own_urls,
        conflicts=[(spec, rule.reason) for rule in suite.rules if rule.stops("spack") for spec in _specs(suite, rule)],
        cflags=[
            (spec, rule) for rule in suite.rules if rule.patch and rule.patch.cflags for spec in _specs(suite, rule)
        ],
        programs=_programs(suite, versions, smoke_only=suite.dialect == "osu"),
        folders=sorted({family.folder for family in suite.families}),
        cmake_options={_versions(listed, versions): names for names, listed in options.items()},
    )


def _programs(suite: Suite, versions: list[str], smoke_only: bool) -> dict[str, list[str]]:
    """The files that an install must hold, grouped by the Spack condition (versions and variant) that builds them."""
    by_condition: dict[str, list[str]] = {}
    for family in (each for each in suite.families if not each.optional):
        paths = [f"{family.folder}/{name}" for name in family.names if name in suite.smoke or not smoke_only]
        listed = [version for version in versions if within(version, family.versions)]
        accels = [""] if set(suite.accels) <= set(family.accels) else [f"+{accel}" for accel in family.accels]
        for accel in accels if paths and listed else ():
            by_condition.setdefault(f"{_versions(listed, versions)} {accel}".strip(), []).extend(paths)
    return {condition: sorted(paths) for condition, paths in by_condition.items()}


def _versions(listed: list[str], known: list[str]) -> str:
    """The Spack version constraint that selects `listed`. `known` are all the package's versions, newest first."""
    places = sorted(known.index(version) for version in listed)
    if len(places) == len(known):
        return ""
    if len(places) == 1 or places != list(range(places[0], places[-1] + 1)):
        return "@" + ",".join(f"={known[place]}" for place in reversed(places))
    low, high = known[places[-1]], known[places[0]]
    # In Spack, the range :7.5 includes 7.5.1. List the versions if the range would include too many.
    if any(each.startswith((f"{high}.", f"{high}-")) for each in known[: places[0]]):
        return "@" + ",".join(f"={known[place]}" for place in reversed(places))
    return f"@{low if places[-1] < len(known) - 1 else ''}:{high if places[0] else ''}"


def _specs(suite: Suite, rule: Rule) -> Iterator[str]:
    """Yield the Spack specs to which a rule applies.

    A rule about RCCL's version gives none, because Spack numbers RCCL by ROCm's release.
    """
    versions = list(_checksums(suite))
    listed = [version for version in versions if within(version, rule.versions)]
    general = len(rule.accels) == 3 and not (rule.toolkits or rule.ccls)
    for accel in (None,) if general else (each for each in rule.accels if each in suite.accels):
        toolkit, ccl = _TOOLKITS.get(accel, ("", "")) if accel else ("", "")
        if not listed or (rule.toolkits and not toolkit) or (rule.ccls and not ccl):
            continue
        words = [_versions(listed, versions), "" if accel is None else f"+{accel}" if toolkit else "~cuda~rocm"]
        words += [f"%gcc@{spack_range(rule.gccs)}"] if rule.gccs else []
        words += [
            f"^{name}@{spack_range(bounds)}" for name, bounds in ((toolkit, rule.toolkits), (ccl, rule.ccls)) if bounds
        ]
        yield " ".join(filter(None, words)) or "@:"


def spack_range(bounds: str) -> str:
    """Convert version bounds to a Spack range: `>=12.4,<13` gives `12.4:12`.

    Spack's bounds are inclusive, and an upper bound includes its patch releases.
    """
    low = high = ""
    for operator, number in re.findall(r"([<>=!]+)([\d.]+)", bounds):
        parts = [int(part) for part in number.split(".")]
        while operator == "<" and len(parts) > 1 and not parts[-1]:
            parts.pop()
        if operator == "!=" or (operator == "<" and not parts[-1]):
            raise InputError(f"Spack has no range like {bounds!r}", fix="Write the rule with <, <=, >= or ==.")
        moved = ".".join(map(str, [*parts[:-1], parts[-1] + {"<": -1, ">": 1}.get(operator, 0)]))
        low, high = (moved if operator[0] != "<" else low), (moved if operator[0] != ">" else high)
    return f"{low}:{high}"


def _call(words: Iterable[str], head: str, indent: int, brackets: str = "()") -> str:
    """Format a call or a list as ruff does: all on one line, the items on one line, or one item per line."""
    items, pad = list(words), " " * indent
    joined = ", ".join(items)
    if len(pad + head + joined) + 2 <= _COLUMNS:
        return f"{pad}{head}{brackets[0]}{joined}{brackets[1]}"
    together = brackets == "()" and indent + 4 + len(joined) <= _COLUMNS
    inner = [f"{pad}    {joined}"] if together else [f"{pad}    {item}," for item in items]
    return "\n".join([f"{pad}{head}{brackets[0]}", *inner, f"{pad}{brackets[1]}"])


def _string(text: str) -> str:
    """A Python string literal in double quotes. A JSON string is valid Python, and is pure ASCII."""
    return json.dumps(str(text))


def _message(text: str) -> str:
    """A `msg` argument, split where it is too long for its line."""
    pieces = re.findall(r".{1,70}(?:\s+|$)|.{70}", " ".join(text.split()))
    return "msg=" + (_string(text) if len(_string(text)) <= _COLUMNS - 13 else "\n        ".join(map(_string, pieces)))


@cache
def _template(name: str) -> Callable[..., str]:
    return template(Path(__file__).parent / "templates/spack" / name, {"py": _string, "call": _call, "msg": _message})
