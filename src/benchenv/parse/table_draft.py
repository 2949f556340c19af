"""The mutable form of a table, used while its log is read."""

from typing import Literal

from msgspec import Struct, field

from benchenv.catalog.metrics import direction
from benchenv.parse.debug import DebugFacts
from benchenv.parse.lines import Line
from benchenv.record.model import Buffers, Placement, Row, Table, Validation


class Draft(Struct, eq=False):
    suite: str
    line: int
    benchmark: str | None = None
    named_by: Literal["output", "command", "columns"] | None = None
    layout: str = ""
    complete: bool = False
    title: str = ""
    variant: str = ""
    datatype: str | None = None
    buffers: Buffers = "host"
    ranks: int | None = None
    pairs: int | None = None
    avg_busbw: float | None = None
    interleaved: bool = False
    units: dict[str, str] = {}
    versions: dict[str, str] = {}
    settings: dict[str, int] = {}
    placements: list[Placement] = []
    rows: list[Row] = []

    #: The column name for each word of a row. None until the heading is seen.
    columns: list[str] | None = None
    #: For a later table under one title: the columns of the table before it, with their units.
    previous_columns: dict[str, str] = {}
    #: The last header line read, as its position in the order in which a run prints its header lines.
    step: int = -1
    #: Whether the table's footer was read, or the next table of its run has begun.
    closed: bool = False
    #: Whether a line says that its run failed.
    failed: bool = False
    #: Whether a footer or a message says that values were wrong.
    wrong: bool = False
    #: Whether any line of the table could not be read.
    damaged: bool = False
    #: Whether other output has come since its last row.
    paused: bool = False
    #: The programs that can have printed the table, if its title does not tell which. None if any can.
    programs: frozenset[str] | None = None
    #: Whether the columns were inferred from the first row, because no heading came before it.
    headless: bool = False
    stream: str = ""
    last_row: str = ""
    command: Line | None = None
    facts: DebugFacts = field(default_factory=DebugFacts)

    @property
    def validation(self) -> Validation | None:
        verdicts = {row.valid for row in self.rows}
        if self.wrong or False in verdicts:
            return "failed"
        return None if not verdicts else "off" if None in verdicts else "passed"

    def freeze(self) -> Table:
        derived = {
            "complete": self.complete and not self.damaged,
            "rows": tuple(self.rows),
            "placements": tuple(self.placements),
            "hosts": tuple(dict.fromkeys(each.host for each in self.placements if each.host)),
            "devices": tuple(dict.fromkeys(filter(None, (_model(each.gpu or "") for each in self.placements)))),
            "better": {name: direction(name, unit) for name, unit in self.units.items()},
            "versions": self.versions | self.facts.versions,
            "network": self.facts.network(),
        }
        own = {name: getattr(self, name) for name in Table.__struct_fields__ if name not in derived}
        return Table(**own, **derived)  # type: ignore[arg-type]


def _model(gpu: str) -> str:
    """The GPU model without its bus address: `[0000:07:00] NVIDIA A100` gives `NVIDIA A100`."""
    return gpu.rpartition("]")[2].strip()
