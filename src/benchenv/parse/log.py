"""Hand each line of a log to the reader of its suite."""

from collections import deque
from dataclasses import dataclass

from benchenv.parse.canary import CanaryReader
from benchenv.parse.draft import Draft, Reader
from benchenv.parse.lines import Line, split_lines
from benchenv.parse.nccl import NcclReader
from benchenv.parse.osu import OsuReader
from benchenv.parse.trouble import CRASH, find_trouble
from benchenv.record.model import Finding, Table

_TAIL_LINES = 3


@dataclass(frozen=True)
class Log:
    tables: tuple[Table, ...]
    #: The first line of each kind of trouble, in the order printed.
    findings: tuple[Finding, ...]
    #: The last lines that hold words.
    tail: tuple[Line, ...]


def parse_log(text: str) -> Log:
    """Read the output of OSU, nccl-tests, rccl-tests or the canary. Other text gives no tables."""
    drafts: list[Draft] = []
    findings: list[Finding] = []
    readers = [kind(drafts, findings) for kind in (OsuReader, NcclReader, CanaryReader)]
    current: Reader | None = None
    tail: deque[Line] = deque(maxlen=_TAIL_LINES)
    for line in split_lines(text):
        if line.text.strip("-=*# "):
            tail.append(line)
        if trouble := find_trouble(line):
            findings.append(trouble)
            if trouble.cause == CRASH and isinstance(current, OsuReader):
                current.draft.complete = False
        if opener := next((reader for reader in readers if reader.begin(line, reader is current)), None):
            current = opener
        elif current:
            current.read(line)
    first_of_each: dict[str, Finding] = {}
    for finding in findings:
        first_of_each.setdefault(finding.cause, finding)
    return Log(tuple(draft.freeze() for draft in drafts), tuple(first_of_each.values()), tuple(tail))
