"""The summary that ends a command. Lines are never wrapped, so that paths and commands can be copied."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from benchenv.base.names import clip
from benchenv.record.model import Record
from benchenv.record.store import FILE_NAME
from benchenv.record.verdict import verdict
from benchenv.report import REPORT_FILES, wording
from benchenv.report.subjects import Subject, subjects

STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow", "incomplete": "yellow"}

_LISTED_AT_MOST = 12


def summary(record: Record, folder: Path) -> str:
    groups = subjects(record)
    lines = [line for subject in groups for line in [*_subject(subject), ""]]
    for each in record.excluded[:_LISTED_AT_MOST]:
        lines.append(styled(f"Left out: {each.cell}: {each.reason}", "yellow" if each.unmet else "dim"))
    if len(record.excluded) > _LISTED_AT_MOST:
        lines.append(styled(f"Left out: {len(record.excluded) - _LISTED_AT_MOST} more, listed in the report", "dim"))
    lines += [""] if record.excluded else []
    for subject in groups:
        lines += _failures(subject, folder)
    lines += map(styled, wording.node_results(record))
    lines += [styled(f"Note: {note}", "yellow") for note in record.notes]
    result = verdict(record)
    lines.append(styled(f"{result.word}: {result.reason}", f"bold {STYLES[result.word.lower()]}"))
    lines.append(styled("Results: " + "  ".join(str(folder / name) for name in (*REPORT_FILES, FILE_NAME))))
    if record.finished is None:
        lines.append(styled(f"To go on: benchenv {record.command} --resume --out {shlex.quote(str(folder))}"))
    return "\n".join(lines)


def styled(text: str, style: str = "") -> str:
    """`style` is any of bold and dim, and a colour. click.echo leaves the codes out where there is no terminal."""
    words = style.split()
    colour = next((word for word in words if word not in ("bold", "dim")), None)
    plain = wording.one_line(text)
    return click.style(plain, fg=colour, bold="bold" in words or None, dim="dim" in words or None) if style else plain


def _subject(subject: Subject) -> Iterator[str]:
    yield styled(f"{subject.name}: ", "bold") + styled(subject.outcome, STYLES[subject.status])
    if subject.install:
        yield styled(f"  {wording.describe_install(subject.install)}", "dim")
    if subject.build and subject.build.status == "skipped":
        yield from (styled(f"  {finding.remedy}") for finding in subject.build.findings)
    yield from (styled(f"  note: {remark}", "dim") for remark in subject.remarks)
    width = max((len(wording.run_label(run)) for run in subject.launched), default=0)
    for run in subject.launched:
        detail = wording.headline(run) if run.status == "passed" else clip(run.reason, 100)
        text = f"  {wording.run_label(run):<{width}}  {wording.ranks_text(run):<8}  {detail}"
        yield "  " + styled(f"{run.status:<7}", STYLES[run.status]) + styled(text.rstrip())
    for reason, names in subject.skips.items() if subject.launched else ():
        yield "  " + styled("skipped", STYLES["skipped"]) + styled(f"  {', '.join(names)}: {reason}")
    for each in subject.speed:
        text = f"  {wording.speed_title(each)}: {each.detail}" + f". {each.remedy}" * bool(
            each.remedy and each.status == "skipped"
        )
        yield "  " + styled(f"{each.status:<7}", STYLES[each.status]) + styled(text)
    yield from (styled(f"  advice: {text}", "dim") for text in wording.advice_lines(subject.advice))
    yield from (styled(f"  network: {text}", "dim") for text in wording.networks(subject.runs))
    yield from (styled(f"  {remedy}") for remedy in wording.skip_remedies(subject.runs))
    for note in wording.warnings(subject.runs):
        yield styled(f"  warning: {note}", "yellow")
    for note in wording.unconfirmed(subject.runs):
        yield styled(f"  unconfirmed: {note}", "dim")


def _failures(subject: Subject, folder: Path) -> Iterator[str]:
    for label, failure in subject.failures(folder):
        yield styled(f"FAILED {label}", STYLES["failed"])
        for name, text in wording.failure_lines(failure):
            yield styled(f"  {name}: {text}")
        yield ""
