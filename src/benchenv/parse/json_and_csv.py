"""Read the suites' own JSON and CSV files. The environment stored in a JSON file is skipped and reaches no output."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from benchenv.catalog.metrics import IN_PLACE
from benchenv.parse.lines import Line
from benchenv.parse.nccl import is_valid, library_version, unit_of
from benchenv.parse.reader import ParsedSoFar
from benchenv.parse.table_draft import Draft
from benchenv.parse.values import read_size, read_value
from benchenv.record.model import Placement, Row

MAX_BYTES = 64 * 2**20

_Record = dict[str, Any]
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError)
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,:]*")

_RESULT = {"time": "time", "cpu_time": "cputime", "alg_bw": "algbw", "bus_bw": "busbw", "nwrong": "wrong"}
_PER_ITERATION = {"min_us": "i_min", "max_us": "i_max", "p99_us": "i_p99", "cv_pct": "i_cv"}
_CONFIG = {"nthreads": "threads", "ngpus": "gpus", "minimum_bytes": "min_bytes", "maximum_bytes": "max_bytes"}
_CONFIG |= {"warmup_iters": "warmup_iterations"}
_CONFIG |= {key: key for key in ("step_factor", "step_bytes", "iterations", "aggregated_iterations", "validation")}
_BINARIES = {"allreduce": "all_reduce", "allgather": "all_gather", "reducescatter": "reduce_scatter"}
_BINARIES |= {"allreducebias": "all_reduce_bias"}


def reader_for(start: bytes) -> Callable[[str, ParsedSoFar], None] | None:
    """The reader for a JSON or CSV file that begins with these bytes. None for any other text."""
    if re.match(rb'\s*(\[\s*)?\{[^{}]{0,1000}"(numCycle|busBw|algBw)"\s*:', start):
        return _read_rccl_json
    # Any other JSON also goes to this reader, and gives nothing. If it were read as text, environment variables in it
    # could be quoted as evidence.
    if re.match(rb'\s*\{\s*"[^"]*"\s*:', start):
        return _read_nccl_json
    return _read_rccl_csv if re.match(rb'(?i)\s*"?numCycle"?\s*[,;\t]', start) else None


def _values(text: str, at: int) -> Iterator[tuple[Any, int]]:
    """Yield the JSON values from offset `at` to the end of their list, each with the offset after it."""
    while (at := _skip(text, at)) < len(text) and text[at] not in "]}":
        value, at = _DECODER.raw_decode(text, at)
        yield value, at


def _skip(text: str, at: int) -> int:
    return found.end() if (found := _BETWEEN.match(text, at)) else at


def _members(text: str) -> Iterator[tuple[str, Any]]:
    """Yield the top-level keys and values of a JSON file, and each item of "results" under the key "result".

    They are decoded one by one, so the file of a run that died is read as far as it was written.
    """
    at = text.index("{") + 1
    while text[at := _skip(text, at)] != "}":
        key, at = _DECODER.raw_decode(text, at)
        at = _skip(text, at)
        if key == "results":
            for value, end in _values(text, at + 1):
                at = end - 1
                yield "result", value
            at = _skip(text, at + 1) + 1
        else:
            value, at = _DECODER.raw_decode(text, at)
            if not (key == "env" or at == len(text)):
                yield key, value


def _read_nccl_json(text: str, found: ParsedSoFar) -> None:
    draft = Draft("nccl-tests", 1, layout="nccl-json", buffers="device")
    recognised = False
    try:
        # C prints an infinite bandwidth as a word that JSON does not have.
        for key, value in _members(re.sub(r'(?<=":)\s*-?inf\b', "null", text)):
            recognised |= key in ("nccl_version", "rccl_version", "result")
            try:
                _take_member(draft, key, value, found)
            except _MALFORMED:
                found.reject(Line(1, f"an entry under {key!r} is not what nccl-tests writes"), draft)
    except _MALFORMED:
        recognised |= '"args"' in text[:1000]
        if recognised:
            found.reject(Line(1, f"the JSON breaks off after {len(draft.rows)} results"), draft)
    if recognised:
        found.add_table(draft)


def _take_member(draft: Draft, key: str, value: Any, found: ParsedSoFar) -> None:
    if key == "args":
        name = re.search(r"(\w+_perf)\w*$", value[0])
        draft.benchmark, draft.named_by = (name[1], "output") if name else (None, None)
    elif key in ("nccl_version", "rccl_version"):
        draft.versions[key[:4]] = library_version(read_size(str(value)))
        draft.suite = f"{key[:4]}-tests"
    elif key == "config":
        draft.settings = {name: read_size(str(value[key])) for key, name in _CONFIG.items() if key in value}
        for each in value.get("devices", ()):
            gpu = f"[{each['device_hex']}] {each['device_info']}".strip()
            draft.placements.append(Placement(read_size(str(each["rank"])), _text(each["hostname"]), _text(gpu)))
            draft.suite = "rccl-tests" if "AMD" in gpu else draft.suite
        # The file lists only the first GPU of each process.
        draft.ranks = len(draft.placements) * draft.settings.get("threads", 1) * draft.settings.get("gpus", 1) or None
    elif key == "result":
        metrics = {
            prefix + name: _number(part[key])
            for prefix, group in (("", "out_of_place"), (IN_PLACE, "in_place"))
            for part, names in ((value.get(group), _RESULT), (value.get(f"{group}_per_iter"), _PER_ITERATION))
            for key, name in names.items()
            if key in (part or ())
        }
        if not metrics or (draft.rows and list(metrics) != list(draft.units)):
            raise ValueError(key)
        labels = {name: _text(value[name]) for name in ("count", "type", "redop", "root") if value.get(name, "") != ""}
        found.add_row(draft, Row(read_size(str(value["size"])), metrics, is_valid(metrics), labels))
        draft.units = {name: unit_of(name) for name in metrics}
    elif key == "out_of_bounds":
        draft.wrong = value["count"] != 0
    elif key in ("average_bus_bandwidth", "average_bus_bandwidith"):
        draft.avg_busbw = _number(value["bandwidth" if "bandwidth" in value else "bandwidith"])
        draft.complete = True
        if str(value.get("okay")).lower() == "false":
            found.messages.append(Line(1, f"# Avg bus bandwidth : {draft.avg_busbw} FAILED"))
    elif key == "errors":
        found.messages += [Line(1, f"# error: {_text(error)}") for error in value if error]


def _read_rccl_json(text: str, found: ParsedSoFar) -> None:
    """Read rccl-tests' JSON, which is either one object on each line or a list of objects."""
    tables = _RcclTables(found, "rccl-json")
    at, number = text.index("{"), 1
    try:
        for record, end in _values(text, at):
            number += text.count("\n", at, end)
            tables.add(record, Line(number, " ".join(text[at:end].split()).lstrip(", ")))
            at = end
        if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
            raise ValueError(text[-1])
    except _MALFORMED:
        tables.reject(Line(number, "the JSON breaks off after this line"))
    tables.finish()


def _read_rccl_csv(text: str, found: ParsedSoFar) -> None:
    tables = _RcclTables(found, "rccl-csv")
    delimiter = max(",;\t", key=text.lstrip()[:100].count)
    names: list[str] = []
    lines = text.split("\n")
    for number, row in enumerate(lines, 1):
        line, cells = Line(number, row), [row]
        with suppress(csv.Error):
            cells = [
                cell.strip(' "') for cell in next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])
            ]
        if not any(cells):
            continue
        if cells[0].lower() == "numcycle":
            names = [cell.lstrip("#") for cell in cells]
            continue
        # An MPI build prints a `nodes` value but leaves it out of the heading, so the type comes one cell later.
        short = "nodes" not in names and "type" in names and "".join(cells[names.index("type") :][:1]).isdigit()
        keys = [*names[:2], "nodes", *names[2:]] if short else names
        if len(cells) != len(keys) or (number == len(lines) and not row.endswith(('"', "N/A", f"{delimiter}0", " 0"))):
            tables.reject(line)
        else:
            tables.add({key: cell.replace(",", ".") for key, cell in zip(keys, cells, strict=True)}, line)
    tables.finish()


class _RcclTables:
    """Builds tables from rccl-tests' records, joining the out-of-place and in-place records of a size into one row."""

    def __init__(self, found: ParsedSoFar, layout: str) -> None:
        self._found = found
        self._layout = layout

    def add(self, record: _Record, line: Line) -> None:
        try:
            self._add({key.lower(): value for key, value in record.items()}, line)
        except _MALFORMED:
            self.reject(line)

    def reject(self, line: Line) -> None:
        self._found.reject(line, self._found.drafts[-1] if self._found.drafts else None)

    def finish(self) -> None:
        for draft in self._found.drafts:
            names = sorted(
                dict.fromkeys(name for row in draft.rows for name in row.metrics), key=lambda n: IN_PLACE in n
            )
            draft.units = {name: unit_of(name) for name in names}
            draft.complete = all(len(row.metrics) == len(names) for row in draft.rows)
            filled = [({name: row.metrics.get(name) for name in names}, row) for row in draft.rows]
            draft.rows = [Row(row.size, metrics, is_valid(metrics), row.labels) for metrics, row in filled]

    def _add(self, record: _Record, line: Line) -> None:
        name = re.sub(r"\W", "", _text(record.get("name") or record["collective"])).lower()
        benchmark = f"{_BINARIES.get(name, name)}_perf"
        counts = [record["gpus"]] if "gpus" in record else [record["ranks"], record["gpusperrank"]]
        ranks = read_size(str(counts[0])) * read_size(str(counts[1]) if counts[1:] else "1")
        prefix = IN_PLACE if str(record["inplace"]).lower() in ("1", "true") else ""
        metrics = {prefix + name: _number(record[name]) for name in ("time", "algbw", "busbw", "wrong")}
        labels = {"type": _text(record["type"]), "redop": _text(record["redop"]), "cycle": _text(record["numcycle"])}
        row = Row(read_size(str(record["size"])), metrics, None, labels)
        drafts = self._found.drafts
        if not drafts or (drafts[-1].benchmark, drafts[-1].ranks) != (benchmark, ranks):
            draft = Draft("rccl-tests", line.number, benchmark, "output", self._layout, buffers="device", ranks=ranks)
            self._found.add_table(draft)
        last = drafts[-1].rows[-1] if drafts[-1].rows else None
        if last and (last.size, last.labels) == (row.size, labels) and not last.metrics.keys() & metrics.keys():
            last.metrics.update(metrics)
        else:
            self._found.add_row(drafts[-1], row)


def _number(value: Any) -> float | None:
    return None if value is None else read_value(str(value))


def _text(value: Any) -> str:
    return str(value).strip()[:300].encode(errors="replace").decode()
