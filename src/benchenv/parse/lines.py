"""Lines and numbers as they reach a log."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from benchenv.base.names import clip
from benchenv.record.model import Finding, Severity

# No benchmark prints lines this long. Cutting them keeps every pattern fast on any input.
_LONGEST_LINE = 2000
_LONGEST_EVIDENCE = 300

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Open MPI's --tag-output, srun's --label and Hydra's -prepend-rank.
_RANK_LABEL = re.compile(r"\[\d+,\d+\]<std(?:out|err)>: ?|\s*\d+: |\[\d+\] ")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NOT_A_VALUE = re.compile(r"N/A|[-+]?(nan|inf)", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    text: str
    #: False for a last line with no newline: its last word may be a part of what was printed.
    whole: bool


def split_lines(text: str) -> Iterator[Line]:
    pieces = text.removeprefix("\ufeff").replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, piece in enumerate(pieces, 1):
        line = _COLOUR.sub("", piece[:_LONGEST_LINE])
        label = _RANK_LABEL.match(line)
        if line := line[label.end() if label else 0 :].strip():
            yield Line(number, line, number < len(pieces) and len(piece) <= _LONGEST_LINE)


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word))


def read_size(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", word):
        raise ValueError(word)
    return int(word)


def read_value(word: str) -> float | None:
    """A measurement, or None where the benchmark had none. Anything else is a ValueError."""
    if _NOT_A_VALUE.fullmatch(word):
        return None
    if not is_number(word) or not math.isfinite(float(word)):
        raise ValueError(word)
    return float(word)


def finding_at(line: Line, cause: str, remedy: str, severity: Severity = "error") -> Finding:
    return Finding(cause, severity, clip(line.text, _LONGEST_EVIDENCE), remedy, line.number)


def unreadable(line: Line) -> Finding:
    remedy = "The line was cut off or mixed with other output. Send debug output to another file and run again."
    return finding_at(line, "unreadable-line", remedy)
