"""Names as users type them: matched in any letter case, with a suggestion when misspelt."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from benchenv.base.errors import InputError

T = TypeVar("T")

_LISTED_AT_MOST = 16
_HOSTS_BY_NAME = 8


class Name(str):
    """Text that remembers where the user wrote it, such as `benchenv.yaml:3: matrix.suites` or `--suite`."""

    place: str

    def __new__(cls, text: str, place: str = "") -> Name:
        name = super().__new__(cls, text)
        name.place = place
        return name


def place_of(text: str) -> str:
    return text.place if isinstance(text, Name) else ""


def suggest(typed: str, valid: Iterable[str]) -> str:
    """Name the nearest valid spelling, and list the choices if they are few."""
    by_fold = {name.casefold(): name for name in valid}
    folded = typed.casefold()[:200]
    few = len(by_fold) <= _LISTED_AT_MOST
    near = difflib.get_close_matches(folded, by_fold, n=1, cutoff=0.5 if few else 0.2)
    # Several names end in what was typed, as when `2025b` is typed for `gompi/2025b`.
    if len(ends := [name for fold, name in by_fold.items() if fold.endswith(f"/{folded}")]) > 1:
        return f"Did you mean {' or '.join(map(repr, ends))}?"
    if "," in folded and folded.partition(",")[0].strip() in by_fold:
        return "Write a list in brackets: [a, b]."
    near = near or [name for name in by_fold if folded and folded in name]
    sentences = [f"Did you mean '{by_fold[near[0]]}'?"] if near else []
    if few and by_fold:
        sentences.append(f"Valid: {', '.join(by_fold.values())}.")
    return " ".join(sentences)


def unknown(kind: str, typed: str, valid: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} {typed[:200]!r}", place=place_of(typed), fix=suggest(typed, valid))


def lookup(kind: str, typed: str, choices: Mapping[str, T]) -> T:
    folded = typed.strip().casefold()
    for name, value in choices.items():
        if name.casefold() == folded:
            return value
    raise unknown(kind, typed, choices)


def as_tuple(values: Any) -> tuple[Any, ...]:
    """Convert values to a tuple. A single name, number or path becomes a tuple of one."""
    return (values,) if isinstance(values, str | int | os.PathLike) else tuple(values or ())


def split_names(values: Iterable[object], option: str) -> tuple[str, ...]:
    """Split the values of a repeatable option at commas. Each name remembers its option, for error messages."""
    return tuple(Name(part, option) for value in values for part in str(value).split(","))


def names_part(typed: str, name: str) -> bool:
    """Whether `name` contains `typed`, in any case and with / for -: `gompi/2025b` is in `canary-1.0-gompi-2025b`."""
    return typed.strip().casefold().replace("/", "-") in name.casefold().replace("/", "-")


def root_variable(software: str) -> str:
    """The variable in which an EasyBuild module gives the prefix of its software."""
    return "EBROOT" + software.upper().replace("-", "MIN")


def clip(text: str, length: int) -> str:
    """Shorten text between words. A word cut in two could be a secret that is then no longer recognised."""
    return text if len(text) <= length else f"{text[:length].rpartition(' ')[0]} ...".lstrip()


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def host_list(hosts: Sequence[str]) -> str:
    """Format hosts: a few by name, and many as ranges such as n[01-64], which srun and pdsh accept too."""
    if len(hosts) <= _HOSTS_BY_NAME or not all(re.fullmatch(r"[\w.-]+", host) for host in hosts):
        return ", ".join(hosts)
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    return str(NodeSet(",".join(hosts), resolver=RESOLVER_NOGROUP))
