"""A table while its log is being read, and what the readers of all suites share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal

from benchenv.parse.lines import Line, is_number, unreadable
from benchenv.record.model import Finding, Placement, Row, Table


@dataclass
class Draft:
    suite: str
    benchmark: str | None = None
    complete: bool = False
    title: str = ""
    variant: str = ""
    datatype: str | None = None
    buffers: Literal["host", "cuda", "rocm", "device"] = "host"
    ranks: int | None = None
    pairs: int | None = None
    avg_busbw: float | None = None
    #: The name of each word of a row. None until the heading is seen.
    columns: list[str] | None = None
    units: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    placements: list[Placement] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    def freeze(self) -> Table:
        values = {name: getattr(self, name) for name in Table.__struct_fields__}
        values.update(rows=tuple(self.rows), placements=tuple(self.placements))
        return Table(**values)


class Reader(ABC):
    """Reads one suite's output line by line."""

    def __init__(self, drafts: list[Draft], findings: list[Finding]) -> None:
        self.drafts = drafts
        self.findings = findings

    @property
    def draft(self) -> Draft:
        return self.drafts[-1]

    @abstractmethod
    def begin(self, line: Line, current: bool) -> bool:
        """Start a table if this line opens one of this suite. `current` says whether the last table is its own."""

    @abstractmethod
    def read(self, line: Line) -> None:
        """Take any other line of the current table."""

    @abstractmethod
    def row(self, words: list[str]) -> Row:
        """Read a row under the current heading, or raise ValueError."""

    def read_row(self, line: Line) -> None:
        words = line.text.split()
        if self.draft.columns is None or not is_number(words[0]):
            return
        try:
            if not line.whole:
                raise ValueError(line.text)
            self.draft.rows.append(self.row(words))
        except ValueError:
            self.reject(line)

    def reject(self, line: Line) -> None:
        self.findings.append(unreadable(line))
        self.draft.complete = False
