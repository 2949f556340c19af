"""Names as users type them: matched in any letter case, with a suggestion when misspelt."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import TypeVar

from benchenv.base.errors import InputError

T = TypeVar("T")

_LISTED_AT_MOST = 16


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
    # Such as a generation without its family.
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


def names_part(typed: str, name: str) -> bool:
    """`gompi/2025b` is a part of `canary-1.0-gompi-2025b`."""
    return typed.strip().casefold().replace("/", "-") in name.casefold().replace("/", "-")


def clip(text: str, length: int) -> str:
    """Shorten text between words. A word cut in two could be a secret that is then no longer recognised."""
    return text if len(text) <= length else f"{text[:length].rpartition(' ')[0]} ...".lstrip()


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
