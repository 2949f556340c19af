"""What records call the installs of a config. It must not depend on which of them one invocation takes on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from benchenv.base.files import absolute
from benchenv.base.names import names_part
from benchenv.config import Existing


class Label(Struct, frozen=True):
    #: None for a spec, whose install is not known until Spack is asked.
    text: str | None
    #: Tells apart the entries for one place, as with two launchers.
    number: int = 1

    def name(self, suite: str, found: str = "") -> str:
        return f"{suite}@{found if self.text is None else self.text}" + f" ({self.number})" * (self.number > 1)

    def may_have(self, part: str, suites: Iterable[str]) -> bool:
        return self.text is None or any(names_part(part, self.name(suite)) for suite in suites)


def labels_of(installs: Sequence[Existing]) -> list[Label]:
    """The last part of each one's place, and as many before it as tell it from the others."""
    places = list(map(_place, installs))
    endings = Counter(place[at:] for place in set(places) for at in range(len(place)))
    earlier: dict[tuple[str, ...], list[str | None]] = {}
    labels = []
    for each, place in zip(installs, places, strict=True):
        ending = next((place[at:] for at in reversed(range(len(place))) if endings[place[at:]] == 1), place)
        suites = earlier.setdefault(place, [])
        number = 1 + sum(None in (suite, each.suite) or suite == each.suite for suite in suites)
        suites.append(each.suite)
        labels.append(Label(None if each.spec else "/".join(ending), number))
    return labels


def _place(install: Existing) -> tuple[str, ...]:
    if install.prefix:
        return absolute(install.prefix).parts[1:]
    return (install.spec,) if install.spec else install.module or Path((install.image or "").lstrip("/")).parts
