"""Name the installs of a config for the record. A name must not depend on which installs one call selects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from benchenv.base.files import absolute
from benchenv.base.names import names_part
from benchenv.config import InstallEntry


class InstallName(Struct, frozen=True):
    #: None for a spec, whose install is not known until Spack is asked.
    text: str | None
    #: Tells apart several entries with the same location, such as one install with two launchers.
    number: int = 1

    def name(self, suite: str, found: str = "") -> str:
        return f"{suite}@{found if self.text is None else self.text}" + (f" ({self.number})" if self.number > 1 else "")

    def may_have(self, part: str, suites: Iterable[str]) -> bool:
        return self.text is None or any(names_part(part, self.name(suite)) for suite in suites)


def report_names(installs: Sequence[InstallEntry]) -> list[InstallName]:
    """Name each install by the shortest ending of its location that tells it from the others."""
    locations = list(map(_location_parts, installs))
    endings = Counter(parts[at:] for parts in set(locations) for at in range(len(parts)))
    earlier: dict[tuple[str, ...], list[str | None]] = {}
    labels = []
    for each, parts in zip(installs, locations, strict=True):
        ending = next((parts[at:] for at in reversed(range(len(parts))) if endings[parts[at:]] == 1), parts)
        suites = earlier.setdefault(parts, [])
        number = 1 + sum(None in (suite, each.suite) or suite == each.suite for suite in suites)
        suites.append(each.suite)
        labels.append(InstallName(None if each.spec else "/".join(ending), number))
    return labels


def _location_parts(install: InstallEntry) -> tuple[str, ...]:
    if install.prefix:
        return absolute(install.prefix).parts[1:]
    return (install.spec,) if install.spec else install.module or Path((install.image or "").lstrip("/")).parts
