"""Which series may be compared with which, and what else differs between them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from benchenv.base.errors import InputError
from benchenv.base.groups import grouped
from benchenv.base.names import names_part, place_of, suggest
from benchenv.record.model import Key
from benchenv.record.series import Series, setting_text

DEFAULT = "default"
_NAMES = {"gpu": "GPU", "placement": "buffer placement"}
_ESSENTIAL = ("benchmark", "gpu", "nodes", "ranks")


@dataclass(frozen=True)
class Change:
    name: str
    a: str
    b: str


def unlike(a: Key, b: Key) -> list[Change]:
    """The fields in which two keys differ. A field that is unknown on either side is not a difference."""
    pairs = ((name, getattr(a, name), getattr(b, name)) for name in a.__struct_fields__)
    return [
        Change(_NAMES.get(name, name), str(one or "none"), str(other or "none"))
        for name, one, other in pairs
        if None not in (one, other) and one != other
    ]


def unconfirmed(a: Key, b: Key) -> list[str]:
    names = [*_ESSENTIAL, *(["placement"] if a.placement or b.placement else [])]
    return [_NAMES.get(name, name) for name in names if None in (getattr(a, name), getattr(b, name))]


class Counterparts:
    """Finds, among many series, those with a like key that have most in common with a given one."""

    def __init__(self, others: Sequence[Series]) -> None:
        self._like = cache(lambda key: [each for each in others if not unlike(each.key, key)])
        #: A cache: for the traits matched so far, the remaining candidates grouped by their next trait.
        self._groups: dict[tuple[object, ...], dict[object, list[Series]]] = {}

    def of(self, series: Series) -> list[Series]:
        found: list[Series] = self._like(series.key)
        path: tuple[object, ...] = (series.key,)
        for index, wanted in enumerate(_traits(series)):
            if path not in self._groups:
                self._groups[path] = grouped((_traits(each)[index], each) for each in found)
            # Where none has the same setting, the default setting is the nearest.
            shared = [each for each in (wanted, frozenset()) if each in self._groups[path]][:1]
            found = self._groups[path][shared[0]] if shared else found
            path = (*path, tuple(shared))
        return found


def _traits(series: Series) -> tuple[object, ...]:
    """The properties by which a series is matched to its counterpart, the most important first."""
    built_with = series.facts.get("toolchain"), series.facts.get("package manager")
    return series.key, frozenset(series.setting.items()), series.install, series.place, *built_with


def changes(a: Series, b: Series) -> Iterator[Change]:
    """The facts and environment variables that differ between two series. Only what both sides record is compared."""
    for name, value in a.facts.items():
        if b.facts.get(name, value) != value:
            yield Change(name, value, b.facts[name])
    if a.environment is not None and b.environment is not None:
        for name in sorted({*a.environment, *b.environment}):
            if a.environment.get(name) != b.environment.get(name):
                yield Change(name, a.environment.get(name, "(not set)"), b.environment.get(name, "(not set)"))


def select(series: Sequence[Series], terms: Sequence[str]) -> list[Series]:
    """Keep the series that match all the terms. Raises InputError if a term leaves none.

    A term is NAME=VALUE of a sweep, `default`, a package manager, a node, a partition, or part of an install's name.
    """
    chosen = list(series)
    for term in terms:
        found = _matching(chosen, term.strip())
        if not found:
            names = [name for each in chosen for name in (each.install, setting_text(each.setting), each.place) if name]
            raise InputError(f"no result is of {term!r}", place=place_of(term), fix=suggest(term, names))
        chosen = found
    return chosen


def _matching(series: Sequence[Series], term: str) -> list[Series]:
    name, _, value = term.casefold().partition("=")
    tests: list[Callable[[Series], bool]] = [
        lambda each: term in (each.install, each.place, setting_text(each.setting)),
        lambda each: (name, value) in [(key.casefold(), text.casefold()) for key, text in each.setting.items()],
        lambda each: term.casefold() == DEFAULT and not each.setting,
        lambda each: term.casefold() == each.facts.get("package manager"),
        lambda each: names_part(term, each.install),
    ]
    return next((found for test in tests if (found := list(filter(test, series)))), [])
