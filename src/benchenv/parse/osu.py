"""OSU's tables. They have no footer, so one counts as complete until a crash or a broken line says otherwise."""

import re
from dataclasses import replace

from benchenv.parse.draft import Draft, Reader
from benchenv.parse.lines import Line, read_size, read_value
from benchenv.record.model import Row

SUITE = "osu-micro-benchmarks"

_TITLE = re.compile(r"# (OSU .*?Test)(?: v(\S+))?")
_HELLO = re.compile(r"This is a test with (\d{1,9}) processes")
_INIT = re.compile(r"nprocs: (\d{1,9}), min: (\d{1,9}) ms, max: (\d{1,9}) ms, avg: (\d{1,9}) ms")
_INIT_METRICS = ("min_init", "max_init", "avg_init")
_PAIRS = re.compile(r"# \[ pairs: (\d{1,9}) \]")
_WINDOWS = re.compile(r"#(\s+\d{1,9})+")
_MATRICES = {"# Uni-directional Bandwidth (MB/sec)": "bandwidth", "# Message Rate Profile": "message_rate"}
_VALID = {"pass": True, "passed": True, "fail": False, "failed": False, "skipped": None}

# Headings hold blanks and may be only one blank apart, so they are matched, not split: pattern, metric, unit.
_COLUMNS = [
    (re.compile(pattern.replace(" ", r"\s*") + r"(?:\s+|$)"), metric, unit)
    for pattern, metric, unit in [
        (r"Size", "size", ""),
        (r"Validation", "validation", ""),
        (r"(?:Avg )?Latency \(us\)", "latency", "us"),
        (r"Min Latency \(us\)", "min_latency", "us"),
        (r"Max Latency \(us\)", "max_latency", "us"),
        (r"Iterations", "iterations", ""),
        (r"(?:(?:Bi-)?Bandwidth \(MB/s\)|MB/s)", "bandwidth", "MB/s"),
        (r"Messages/s", "message_rate", "1/s"),
        (r"Overall \(us\)", "overall", "us"),
        (r"Compute \(us\)", "compute", "us"),
        (r"Coll\. Init \(us\)", "init", "us"),
        (r"MPI_Test \(us\)", "mpi_test", "us"),
        (r"MPI_Wait \(us\)", "mpi_wait", "us"),
        (r"Pure Comm\. \(us\)", "communication", "us"),
        (r"Min Comm\. \(us\)", "min_communication", "us"),
        (r"Max Comm\. \(us\)", "max_communication", "us"),
        (r"Overlap \(%\)", "overlap", "%"),
        (r"P(\d\d?) Tail Lat \(us\)", r"p\1_latency", "us"),
        (r"P(\d\d?) Tail BW \(MB/s\)", r"p\1_bandwidth", "MB/s"),
        (r"Transmit Size", "transmit_size", "B"),
    ]
]
_HEADING = re.compile(r"#\s*(Size\s|Avg Latency)|#?\s*Overall\(us\)")


class OsuReader(Reader):
    def begin(self, line: Line, current: bool) -> bool:
        title = _TITLE.fullmatch(line.text)
        if not title:
            return False
        draft = Draft(SUITE, complete=True, title=title[1], versions={SUITE: title[2]} if title[2] else {})
        if "-CUDA" in title[1]:
            draft.buffers = "cuda"
        elif "-ROCM" in title[1]:
            draft.buffers = "rocm"
        elif re.search(r"-(OPENACC|SYCL)|[NR]CCL", title[1]):
            draft.buffers = "device"
        self.drafts.append(draft)
        return True

    def read(self, line: Line) -> None:
        text = line.text
        if text.startswith("# Datatype:"):
            datatype = text.removeprefix("# Datatype:").strip(" .")
            self._fresh(changed=datatype != self.draft.datatype).datatype = datatype
        elif text in _MATRICES:
            self._fresh().variant = _MATRICES[text]
        elif self.draft.variant and _WINDOWS.fullmatch(text):
            draft = self._fresh()
            unit = "MB/s" if draft.variant == "bandwidth" else "1/s"
            draft.units = {f"{draft.variant}_window_{window}": unit for window in text[1:].split()}
            draft.columns = ["size", *draft.units]
        elif _HEADING.match(text):
            self._heading(line)
        elif pairs := _PAIRS.match(text):
            self.draft.pairs = int(pairs[1])
        elif startup := _HELLO.fullmatch(text) or _INIT.fullmatch(text):
            self._startup([int(number) for number in startup.groups()])
        else:
            self.read_row(line)

    def row(self, words: list[str]) -> Row:
        columns = self.draft.columns or []
        if "size" not in columns and len(words) == len(columns) - 1:
            # osu_barrier prints a Validation heading and no value under it.
            columns = [name for name in columns if name != "validation"]
        cells = dict(zip(columns, words, strict=True))
        size = read_size(cells.pop("size")) if "size" in cells else None
        validation = cells.pop("validation", "skipped").lower()
        if validation not in _VALID:
            raise ValueError(validation)
        return Row(size, {name: read_value(word) for name, word in cells.items()}, _VALID[validation])

    def _fresh(self, changed: bool = False) -> Draft:
        """The table that a new heading belongs to. Each thread of osu_latency_mt repeats the heading of one table."""
        if self.draft.rows or (changed and self.draft.columns):
            self.drafts.append(replace(self.draft, columns=None, units={}, rows=[]))
        return self.draft

    def _heading(self, line: Line) -> None:
        draft = self._fresh()
        rest = line.text.lstrip("# \t")
        columns = {}
        while rest:
            found = next(((m, *entry[1:]) for entry in _COLUMNS if (m := entry[0].match(rest))), None)
            if found is None:
                draft.columns = None
                self.reject(line)
                return
            match, metric, unit = found
            columns[match.expand(metric)] = unit
            rest = rest[match.end() :].lstrip()
        draft.columns = list(columns)
        draft.units = {name: unit for name, unit in columns.items() if name not in ("size", "validation")}

    def _startup(self, numbers: list[int]) -> None:
        draft = self._fresh()
        draft.ranks = numbers[0]
        metrics: dict[str, float | None] = dict(zip(_INIT_METRICS, map(float, numbers[1:]), strict=False))
        draft.units = dict.fromkeys(metrics, "ms")
        if metrics:
            draft.rows.append(Row(None, metrics))
