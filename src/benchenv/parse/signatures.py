"""Match lines against the signatures of the known causes."""

from collections.abc import Iterable
from functools import lru_cache
from typing import get_args

from msgspec import Struct

from benchenv.base.names import clip
from benchenv.base.patterns import compiled, pattern_set
from benchenv.catalog.causes import Cause, Causes, Role, Signature, Stage
from benchenv.parse.lines import Line
from benchenv.record.model import Finding

LONGEST_EVIDENCE = 300
_ROLES: tuple[Role, ...] = get_args(Role)


class Clue(Struct, frozen=True):
    """A line that a signature matched."""

    finding: Finding
    cause: Cause
    survivable: bool = False
    #: The position of the signature in the catalog. Among vague signatures, earlier ones are more informative.
    order: int = 0
    echo: bool = False

    @property
    def fatal(self) -> bool:
        return self.finding.severity == "error" and not self.survivable


class Matcher:
    def __init__(self, causes: Iterable[Cause]) -> None:
        ordered = sorted(causes, key=lambda cause: _ROLES.index(cause.role))
        signatures = [(cause, signature) for cause in ordered for signature in cause.signatures]
        self._entries: list[tuple[Cause, Signature, int, str]] = [
            (cause, signature, order, pattern)
            for order, (cause, signature) in enumerate(signatures)
            for pattern in signature.match
        ]
        self.patterns = tuple(entry[3] for entry in self._entries)
        self._set = pattern_set(self.patterns)
        #: A pattern for the NCCL INFO lines that can show a root cause.
        self.notable = "|".join(
            f"(?:{pattern})"
            for cause, signature, _, pattern in self._entries
            if cause.role == "root" and cause.stage in ("run", "any") and signature.when == "always"
        )

    def match(self, line: Line, conditions: Iterable[str]) -> Clue | None:
        data = line.text.strip().encode()
        found = self._set.matching(data)
        if not found:
            return None
        holding = {"always", *conditions}
        entries = [self._entries[index] for index in found if self._entries[index][1].when in holding]
        info = b" NCCL INFO " in data
        if not entries or entries[0][0].role == "harmless" or (info and entries[0][0].role != "root"):
            return None
        if entries[0][0].role == "vague" and entries[-1][1].echo:
            entries = entries[-1:]
        cause, signature, order, pattern = entries[0]
        # A line is not survivable if it also matches the signature of a fatal error.
        proven = cause.severity != "error" or any(
            each.severity == "error" and not sign.survivable for each, sign, *_ in entries
        )
        return Clue(
            cause.finding(_evidence(data, pattern), line.number), cause, info or not proven, order, signature.echo
        )


@lru_cache(maxsize=4)
def matcher_of(causes: tuple[Cause, ...], stages: tuple[Stage, ...]) -> Matcher:
    """The matcher for the causes that can occur at `stages`. It is cached, because every log needs one."""
    return Matcher(Causes({cause.name: cause for cause in causes}).at(*stages))


def _evidence(data: bytes, pattern: str) -> str:
    """The line, or the part of a long one that matched."""
    if len(data) > LONGEST_EVIDENCE and (found := compiled(pattern).search(data)) and found.end() > LONGEST_EVIDENCE:
        start = data.rfind(b" ", 0, max(0, found.start() - 40)) + 1
        data = b"... " + data[start:] if start else data
    return clip(data[: 4 * LONGEST_EVIDENCE].decode(errors="replace"), LONGEST_EVIDENCE)
