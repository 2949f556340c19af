"""Read the canary's output."""

import re

from benchenv.parse.lines import Line
from benchenv.parse.reader import NEXT, Reader
from benchenv.parse.table_draft import Draft
from benchenv.parse.values import is_value, read_size, read_value
from benchenv.record.model import Placement, Row

_TITLE = re.compile(r"# (benchenv canary (\S+)): (\S+)")
_LIBRARY = re.compile(r"# (MPI|CCL): (.*)")
_RANK = re.compile(r"# Rank (\d{1,9}) of (\d{1,9}) on (\S+)(?: device \d+ (.*))?")
_FOOTER = re.compile(r"# Wrong values: \d+ (OK|FAILED)")


class CanaryReader(Reader):
    @staticmethod
    def step_of(text: str) -> int | None:
        return 0 if _TITLE.fullmatch(text) else None

    def read(self, line: Line, text: str) -> None:
        if title := _TITLE.fullmatch(text):
            versions = {"canary": title[2]}
            self.start(Draft("canary", line.number, title[3], "output", "canary", title=title[1], versions=versions))
        if (draft := self.draft) is None:
            return
        if library := _LIBRARY.fullmatch(text):
            draft.versions[library[1].lower()] = " ".join(library[2].split())
        elif rank := _RANK.fullmatch(text):
            draft.placements.append(Placement(int(rank[1]), rank[3], rank[4]))
            draft.ranks = int(rank[2])
        elif text in ("# Buffers: cuda", "# Buffers: rocm"):
            draft.buffers = "cuda" if text.endswith("cuda") else "rocm"
        elif text.split() == ["#", "Size", "Latency(us)", "Wrong"]:
            draft.units = {"latency": "us", "wrong": ""}
            draft.columns = ["size", *draft.units]
        elif footer := _FOOTER.fullmatch(text):
            self.flush(followed=True)
            draft.complete = draft.closed = True
            draft.wrong = footer[1] == "FAILED"
        else:
            self.read_row(line)

    def row(self, draft: Draft, line: Line) -> Row:
        if not line.whole:
            raise ValueError(line.text)
        size, latency, wrong = line.text.split()
        metrics = {"latency": read_value(latency), "wrong": read_value(wrong)}
        return Row(read_size(size), metrics, metrics["wrong"] == 0)

    def is_row(self, line: Line, words: list[str]) -> bool:
        return bool(self.draft and not self.draft.closed) and all(map(is_value, words[:2]))

    def fit(self, draft: Draft, row: Row) -> int:
        return NEXT
