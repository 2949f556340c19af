"""The Markdown report."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from benchenv.record.model import Record, Run, Table
from benchenv.record.verdict import verdict
from benchenv.report import wording
from benchenv.report.subjects import Subject, subjects

# An underscore inside a word means nothing in Markdown, and benchmark names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def render_markdown(record: Record) -> str:
    groups = subjects(record)
    blocks = [*_overview(record, groups), *_failures(groups), *_left_out(record)]
    for subject in groups:
        blocks += _details(subject)
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", wording.one_line(text))


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{wording.one_line(text)}{padding}{fence}"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]], rule: str = "---") -> str:
    lines = [map(_text, heading), [rule] * len(heading), *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _overview(record: Record, groups: list[Subject]) -> Iterator[str]:
    result, host = verdict(record), record.host
    yield f"# benchenv {record.command}: {result.word}"
    yield f"{result.reason[:1].upper()}{result.reason[1:]}. Speed was not judged."
    rows = [(each.name, "yes" if each.build else "no", each.built, each.ran, each.outcome) for each in groups]
    yield _table(("Cell or install", "Generated", "Built", "Ran", "Result"), rows)
    tools = [f"benchenv {record.benchenv}", *(f"{name} {version}" for name, version in record.tools.items())]
    yield _bullets(
        _text(line)
        for line in (
            f"Host: {host.name}, {host.os}, {host.cpus} CPUs ({host.cpu}), {wording.describe_gpus(host) or 'no GPU'}",
            f"Tools: {', '.join(tools)}",
            f"Started {record.started}, " + (f"finished {record.finished}" if record.finished else "not finished"),
        )
    )


def _failures(groups: list[Subject]) -> Iterator[str]:
    failures = [failure for subject in groups for failure in subject.failures]
    if failures:
        yield "## Failures"
        yield "Paths start at the folder of the record."
    for title, entry in failures:
        yield f"### {_text(title)}"
        yield _bullets(
            f"{_text(name)}: {_text(text) if name in ('stage', 'remedy') else _code(text)}"
            for name, text in wording.failure_lines(wording.failure_of(entry))
        )


def _left_out(record: Record) -> Iterator[str]:
    if record.excluded:
        yield "## Left out of the matrix"
        yield _table(("Cell", "Reason"), [(each.cell, each.reason) for each in record.excluded])


def _details(subject: Subject) -> Iterator[str]:
    yield f"## {_text(subject.name)}"
    yield _bullets(_facts(subject))
    if subject.launched:
        rows = [
            (wording.run_label(run), run.status, str(run.ranks), run.reason or wording.headline(run), _open(run))
            for run in subject.launched
        ]
        yield _table(("Benchmark", "Status", "Ranks", "Result", "Unconfirmed"), rows)
    if notes := wording.warnings(subject.runs):
        yield _bullets(_text(f"Warning: {note}") for note in notes)
    if notes := wording.unconfirmed(subject.runs):
        yield _bullets(_text(f"Unconfirmed: {note}") for note in notes)
    for run in subject.launched:
        if run.argv:
            yield f"<details><summary>{re.sub(r'[^A-Za-z0-9_# ]', '', wording.run_label(run))}</summary>"
            yield _code(shlex.join(run.argv))
            yield from (block for table in run.tables for block in _measurements(table))
            yield "</details>"


def _facts(subject: Subject) -> Iterator[str]:
    yield _text(f"Result: {subject.outcome}")
    if build := subject.build:
        yield f"Recipe: {_code(build.recipe)}"
        if build.module:
            yield f"Module: {_code(build.module)}"
        if build.gpu_archs:
            yield _text(f"GPU architectures: {', '.join(build.gpu_archs)}")
        if build.missing:
            yield _text(f"Missing: {', '.join(build.missing)}")
        if build.status == "skipped":
            yield from (_text(f"Remedy: {finding.remedy}") for finding in build.findings)
    if install := subject.install:
        yield _text(f"Tested: {wording.describe_install(install)}")
        if install.environment:
            yield "Environment: " + ", ".join(_code(f"{name}={value}") for name, value in install.environment.items())
    for reason, names in subject.skips.items():
        yield _text(f"Skipped, {reason}: {', '.join(names)}")


def _open(run: Run) -> str:
    return ", ".join(check.name for check in run.checks if check.state == "unconfirmed")


def _measurements(table: Table) -> Iterator[str]:
    if table.placements:
        yield _bullets(_text(f"Rank {each.rank} on {each.host} {each.gpu or ''}".strip()) for each in table.placements)
    if not table.rows:
        return
    if table.datatype:
        yield _text(f"Datatype: {table.datatype}")
    heading = ["size (B)", *(f"{name} ({unit})" if unit else name for name, unit in table.units.items()), "validation"]
    rows = [
        [
            "" if row.size is None else str(row.size),
            *(wording.number_text(row.metrics.get(name)) for name in table.units),
            {True: "passed", False: "failed", None: "none"}[row.valid],
        ]
        for row in table.rows
    ]
    yield _table(heading, rows, rule="---:")
