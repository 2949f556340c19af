"""The tables of nccl-tests and rccl-tests, read by their headings."""

import re

from benchenv.parse.draft import Draft, Reader
from benchenv.parse.lines import Line, read_size, read_value
from benchenv.record.model import Placement, Row

_VERSION = re.compile(r"# ([nr]ccl-tests) version (\S+)(?: .*?([nr]ccl)-library=(\d+))?")
_STARTING = re.compile(r"# Collective test starting: (\S+)")
_PREAMBLE = re.compile(r"#\s*nThreads?:? \d")
_GROUPS = re.compile(r"#\s*(out-of-place|in-place)(\s+in-place)?")
_HEADING = re.compile(r"#\s*size\s+count\s")
_DEVICE = re.compile(r"#\s+Rank\s+(\d{1,9})\s+(?:Group\s+\d+\s+)?Pid\s+\d+ on\s+(\S+) device\s+\d+ ?(.*)")
_AVERAGE = re.compile(r"# Avg bus bandwidth\s*: (\S+)")
_RCCL = re.compile(r"rc+l-tests: Version|RCCL version|# Errors with asterisks")

_LABELS = ("size", "count", "type", "redop", "root", "algo", "proto", "protocol", "nchannels", "channels")
_UNITS = {"time": "us", "cputime": "us", "hipevt": "us", "algbw": "GB/s", "busbw": "GB/s"}
# The lines that open a run, in the order in which they are printed. Old versions lack the first two.
_OPENERS = (_VERSION, _STARTING, _PREAMBLE, _GROUPS, _HEADING)


class NcclReader(Reader):
    _opened = 0
    _in_place_only = False

    def begin(self, line: Line, current: bool) -> bool:
        step = next((index for index, pattern in enumerate(_OPENERS) if pattern.match(line.text)), None)
        if step is None:
            return False
        if not current or step <= self._opened:
            self.drafts.append(Draft("nccl-tests", buffers="device"))
            self._in_place_only = False
        self._opened = step
        if version := _VERSION.match(line.text):
            self.draft.suite = version[1]
            self.draft.versions = {version[1]: version[2]} | ({version[3]: version[4]} if version[3] else {})
        elif starting := _STARTING.match(line.text):
            self.draft.benchmark = starting[1]
        elif groups := _GROUPS.match(line.text):
            self._in_place_only = groups[1] == "in-place"
        elif _HEADING.match(line.text):
            self._heading(line.text[1:].split())
        return True

    def read(self, line: Line) -> None:
        draft = self.draft
        if device := _DEVICE.match(line.text):
            draft.placements.append(Placement(int(device[1]), device[2], device[3] or None))
            draft.ranks = len(draft.placements)
            if "AMD" in device[3]:
                draft.suite = "rccl-tests"
        elif _RCCL.match(line.text):
            draft.suite = "rccl-tests"
        elif average := _AVERAGE.match(line.text):
            try:
                draft.avg_busbw = read_value(average[1] if line.whole else "")
                draft.complete = True
            except ValueError:
                self.reject(line)
        elif not draft.complete:
            self.read_row(line)

    def row(self, words: list[str]) -> Row:
        columns = self.draft.columns or []
        if columns[-1] == "timestamp":
            columns, words = columns[:-1], words[:-2]
        if "redop" in columns and len(words) == len(columns) - 1:
            # Up to 2.11 alltoall heads a redop column and leaves it blank.
            columns = [name for name in columns if name != "redop"]
        cells = dict(zip(columns, words, strict=True))
        metrics = {name: read_value(cells[name].rstrip("*")) for name in self.draft.units}
        wrong = [value for name, value in metrics.items() if name.endswith("wrong") and value is not None]
        if wrong:
            valid: bool | None = not any(wrong)
        else:
            # Old versions print the largest deviation; the footer says whether it was too large.
            valid = any(name.endswith("error") and value is not None for name, value in metrics.items()) or None
        return Row(read_size(cells["size"]), metrics, valid)

    def _heading(self, words: list[str]) -> None:
        columns: list[str] = []
        for word in words:
            name = word.lstrip("#").rstrip("%")
            if name in _LABELS or name == "timestamp":
                columns.append(name)
                continue
            metric = f"in_place_{name}" if self._in_place_only or name in columns else name
            columns.append(metric)
            self.draft.units[metric] = _UNITS.get(name, "")
        self.draft.columns = columns
