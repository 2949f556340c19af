"""The canary's output."""

import re

from benchenv.parse.draft import Draft, Reader
from benchenv.parse.lines import Line, read_size, read_value
from benchenv.record.model import Placement, Row

_TITLE = re.compile(r"# (benchenv canary (\S+)): (\S+)")
_LIBRARY = re.compile(r"# (MPI|CCL): (.*)")
_RANK = re.compile(r"# Rank (\d{1,9}) of (\d{1,9}) on (\S+)(?: device \d+ (.*))?")


class CanaryReader(Reader):
    def begin(self, line: Line, current: bool) -> bool:
        title = _TITLE.fullmatch(line.text)
        if title:
            self.drafts.append(Draft("canary", title[3], title=title[1], versions={"canary": title[2]}))
        return bool(title)

    def read(self, line: Line) -> None:
        draft = self.draft
        if library := _LIBRARY.fullmatch(line.text):
            draft.versions[library[1].lower()] = " ".join(library[2].split())
        elif rank := _RANK.fullmatch(line.text):
            draft.placements.append(Placement(int(rank[1]), rank[3], rank[4]))
            draft.ranks = int(rank[2])
        elif line.text == "# Buffers: cuda":
            draft.buffers = "cuda"
        elif line.text == "# Buffers: rocm":
            draft.buffers = "rocm"
        elif line.text.split() == ["#", "Size", "Latency(us)", "Wrong"]:
            draft.units = {"latency": "us", "wrong": ""}
            draft.columns = ["size", *draft.units]
        elif re.fullmatch(r"# Wrong values: \d+ (OK|FAILED)", line.text):
            draft.complete = True
        else:
            self.read_row(line)

    def row(self, words: list[str]) -> Row:
        size, latency, wrong = words
        metrics = {"latency": read_value(latency), "wrong": read_value(wrong)}
        return Row(read_size(size), metrics, metrics["wrong"] == 0)
