"""Name the known defect that a failure matches. That changes the remedy, and never the verdict."""

from collections.abc import Sequence

from msgspec.structs import replace

from benchenv.catalog.loader import shipped_suite
from benchenv.catalog.programs import Defect
from benchenv.parse import Log
from benchenv.parse.osu_names import SUITE as OSU
from benchenv.plan.defects import Circumstances, possible_defects
from benchenv.plan.runs import RunSpec
from benchenv.record.model import Finding, Table


def with_defect_of_run(findings: Sequence[Finding], spec: RunSpec, log: Log) -> tuple[Finding, ...]:
    expected = spec.expected
    run = Circumstances(
        spec.benchmark.name,
        spec.version or spec.suite.default_version,
        spec.open_mpi,
        expected.buffers,
        expected.validation,
        _datatype(log),
        spec.nodes,
        spec.args,
    )
    defects = [each for each in possible_defects(spec.suite, run) if each not in spec.avoided]
    return _named(findings, defects)


def with_defect_of_log(findings: Sequence[Finding], log: Log, args: Sequence[str] | None) -> tuple[Finding, ...]:
    """A plain log shows the program, its version and its buffers, but not its MPI."""
    table = _failing_table(log)
    if table is None or not table.benchmark or OSU not in table.versions:
        return tuple(findings)
    command = log.contexts[log.tables.index(table)].command
    run = Circumstances(
        table.benchmark,
        table.versions[OSU],
        buffers=table.buffers,
        validation=table.validation != "off",
        datatype=_datatype(log),
        args=args or (command.text.split() if command else ()),
    )
    return _named(findings, possible_defects(shipped_suite(OSU), run))


def _failing_table(log: Log) -> Table | None:
    bad = (each for each in log.tables if each.validation == "failed" or not each.complete)
    return next(bad, log.tables[-1] if log.tables else None)


def _datatype(log: Log) -> str | None:
    """Wrong data in a second datatype is not explained by a defect of the first."""
    wrong = [(each.datatype or "").replace("SIGNED_", "") for each in log.tables if each.validation == "failed"]
    return " ".join(dict.fromkeys(wrong)) if wrong else None


def _named(findings: Sequence[Finding], defects: Sequence[Defect]) -> tuple[Finding, ...]:
    """Reports show the remedy of the first finding, which is the root cause."""
    if not findings or findings[0].severity != "error":
        return tuple(findings)
    first, *others = findings
    for defect in defects:
        if first.cause in defect.causes:
            return replace(first, remedy=f"{defect.explanation} Otherwise: {first.remedy}"), *others
    return tuple(findings)
