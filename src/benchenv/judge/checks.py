"""The conditions that a run's tables must meet, one function each."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from benchenv.base.names import count
from benchenv.base.quantities import BLOCK_BYTES
from benchenv.catalog.values import within
from benchenv.judge.silent import reduction, unusable
from benchenv.plan.runs import RunSpec
from benchenv.record.model import Table

_COLLECTIVE = re.compile("allreduce|allgather|alltoall|barrier|bcast|gather|reduce|scatter")
_DATATYPE_BYTES = {"MPI_CHAR": 1, "MPI_INT": 4, "MPI_FLOAT": 4, "MPI_DOUBLE": 8}


class Result(Struct, frozen=True):
    state: Literal["passed", "failed", "unconfirmed"]
    detail: str
    cause: str = ""


def _tables(spec: RunSpec, tables: Sequence[Table]) -> Result:
    dialects = {"nccl-tests", "rccl-tests"} if spec.suite.dialect == "nccl" else {spec.suite.name}
    name, request = spec.benchmark.name, spec.request
    for table in tables:
        named = table.named_by == "output" and spec.suite.dialect != "osu"
        if table.suite not in dialects or (named and table.benchmark != name):
            detail = f"the output is that of {table.benchmark or table.suite}, not {name}"
            return Result("failed", detail, "wrong-program")
        if spec.suite.dialect == "osu" and not _is_output_of(name, table):
            detail = f"{name} printed '{table.title}' with {', '.join(table.units) or 'no table'}"
            return Result("failed", detail, "wrong-program")
    kinds = {(table.datatype, table.variant) for table in tables}
    if len(tables) > (len(kinds) if request.datatypes or request.tables > 1 else 1):
        detail = f"{len(tables)} separate runs printed results, so the processes did not form one job"
        return Result("failed", detail, "independent-single-rank-runs")
    # OSU 7.5 prints a fourth datatype, which older versions may lack.
    doubles = ["MPI_DOUBLE"] if request.datatypes and within(tables[0].versions.get(spec.suite.name), ">=7.5") else []
    missing = [each for each in (*request.datatypes, *doubles) if each not in {table.datatype for table in tables}]
    if missing or len(kinds) < request.tables * len({table.datatype for table in tables}):
        return Result("failed", f"no table for {', '.join(missing) or 'the message rate'}", "incomplete")
    if not all(table.complete for table in tables):
        return Result("failed", "the output was cut short", "incomplete")
    return Result("passed", count(len(tables), "whole table"))


def _is_output_of(name: str, table: Table) -> bool:
    """OSU's titles differ between versions. The collective that they name does not, nor whether a rate is measured."""
    if not table.title:
        return False
    title = table.title.lower().replace("-", "").replace("broadcast", "bcast")
    rate = any(metric.startswith(("bandwidth", "message_rate")) for metric in table.units)
    return _COLLECTIVE.findall(title)[:1] == _COLLECTIVE.findall(name)[:1] and (
        not table.units or rate == ("bw" in name)
    )


def _sizes(spec: RunSpec, tables: Sequence[Table]) -> Result | None:
    shape = spec.benchmark.family.shape
    if shape == "startup":
        printed = all(table.ranks is not None for table in tables)
        return None if printed else Result("failed", "the title came without its result", "no-rows")
    rows = [row for table in tables for row in table.rows]
    if not rows:
        return Result("failed", "the table has no rows", "no-rows")
    if problem := next(filter(None, map(unusable, tables)), ""):
        return Result("failed", problem, "no-measurement")
    for table in tables:
        if problem := _sweep_problem(spec, table) if shape == "sweep" else _single_problem(table):
            return Result(
                "failed", reduction(table) or problem, "sweep-cut-by-memory" if reduction(table) else "missing-sizes"
            )
    sizes = [row.size for row in rows if row.size is not None]
    return Result("passed", f"{count(len(rows), 'row')}" + (f", {min(sizes)} to {max(sizes)} B" if sizes else ""))


def _single_problem(table: Table) -> str:
    return "" if len(table.rows) == 1 else f"{count(len(table.rows), 'row')} where one is expected"


def _sweep_problem(spec: RunSpec, table: Table) -> str:
    printed = [row.size or 0 for row in table.rows]
    wanted = list(spec.request.sizes)
    slack = 0
    if spec.suite.dialect == "nccl":
        slack = BLOCK_BYTES * spec.ranks - 1
        if spec.request.several_sweeps and wanted:
            wanted *= -(-len(printed) // len(wanted))
    else:
        element = _DATATYPE_BYTES.get(table.datatype or "", spec.benchmark.family.element_size)
        wanted = [size for size in wanted if size >= (4 if spec.suite.dialect == "canary" else element)]
        # Older OSU latency tests start with an empty message.
        printed = printed[1:] if printed[:1] == [0] else printed
    for got, size in zip(printed, wanted, strict=False):
        if not size - slack <= got <= size:
            return f"size {size} is missing: the row in its place has size {got}"
    if len(printed) < len(wanted):
        return f"{len(printed)} of {len(wanted)} sizes: the table ends before {wanted[len(printed)]} B"
    return f"size {printed[len(wanted)]} was not asked for" if len(printed) > len(wanted) else ""


def _validation(spec: RunSpec, tables: Sequence[Table]) -> Result | None:
    family = spec.benchmark.family
    rows = [row for table in tables for row in table.rows]
    if wrong := [row for row in rows if row.valid is False]:
        return Result("failed", f"wrong data at size {wrong[0].size}", "wrong-results")
    if not rows or all(row.size is None for row in rows):
        return None
    if all(row.valid for row in rows):
        return Result("passed", "every row validated")
    if not spec.request.validation:
        why = "it was not turned on" if family.validate else "this benchmark has none"
        return Result("unconfirmed", why)
    if spec.suite.dialect == "nccl" and all(name.startswith("in_place") for name in tables[0].units):
        return Result("unconfirmed", "in-place results of this collective are not checked")
    return Result("failed", "validation was asked for and is not in the output", "validation-off")


def _buffers(spec: RunSpec, tables: Sequence[Table]) -> Result | None:
    asked = spec.request.buffers
    if asked == "host":
        return None
    for table in tables:
        if table.buffers in ("host", "unknown") or asked not in ("device", table.buffers):
            detail = f"{asked} buffers were asked for and the output shows {table.buffers} buffers"
            return Result("failed", detail, "device-buffers-ignored")
    return Result("passed", f"{tables[0].buffers} buffers")


def _communication(spec: RunSpec, tables: Sequence[Table]) -> Result | None:
    return Result("unconfirmed", "one rank proves loading and kernels, not communication") if spec.ranks == 1 else None


CHECKS: dict[str, Callable[[RunSpec, Sequence[Table]], Result | None]] = {
    "output": _tables,
    "sizes": _sizes,
    "validation": _validation,
    "buffers": _buffers,
    "communication": _communication,
}
