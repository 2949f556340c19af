"""The summary that ends a command. Lines are never wrapped, so that paths and commands can be copied."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from benchenv.base.names import clip
from benchenv.record.model import Record
from benchenv.record.store import FILE_NAME
from benchenv.record.verdict import verdict
from benchenv.report import REPORT_FILES, wording
from benchenv.report.subjects import Subject, subjects

STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow", "incomplete": "yellow"}

_LISTED_AT_MOST = 12


def summary(record: Record, folder: Path) -> Text:
    groups = subjects(record)
    lines = [line for subject in groups for line in [*_subject(subject), Text()]]
    for each in record.excluded[:_LISTED_AT_MOST]:
        lines.append(_line(f"Left out: {each.cell}: {each.reason}", "yellow" if each.unmet else "dim"))
    if len(record.excluded) > _LISTED_AT_MOST:
        lines.append(_line(f"Left out: {len(record.excluded) - _LISTED_AT_MOST} more, listed in the report", "dim"))
    lines += [Text()] if record.excluded else []
    for subject in groups:
        lines += _failures(subject, folder)
    lines += map(_line, wording.node_results(record.runs))
    lines += [_line(f"Note: {note}", "yellow") for note in record.notes]
    result = verdict(record)
    lines.append(_line(f"{result.word}: {result.reason}", f"bold {STYLES[result.word.lower()]}"))
    lines.append(_line("Results: " + "  ".join(str(folder / name) for name in (*REPORT_FILES, FILE_NAME))))
    if record.finished is None:
        lines.append(_line(f"To go on: benchenv {record.command} --resume --out {shlex.quote(str(folder))}"))
    return Text("\n").join(lines)


def _line(text: str, style: str = "") -> Text:
    return Text(wording.one_line(text), style)


def _subject(subject: Subject) -> Iterator[Text]:
    yield Text.assemble(_line(f"{subject.name}: ", "bold"), _line(subject.outcome, STYLES[subject.status]))
    if subject.install:
        yield _line(f"  {wording.describe_install(subject.install)}", "dim")
    if subject.build and subject.build.status == "skipped":
        yield from (_line(f"  {finding.remedy}") for finding in subject.build.findings)
    yield from (_line(f"  note: {remark}", "dim") for remark in subject.remarks)
    width = max((len(wording.run_label(run)) for run in subject.launched), default=0)
    for run in subject.launched:
        detail = wording.headline(run) if run.status == "passed" else clip(run.reason, 100)
        text = f"  {wording.run_label(run):<{width}}  {wording.ranks_text(run):<8}  {detail}"
        yield Text.assemble("  ", (f"{run.status:<7}", STYLES[run.status]), _line(text.rstrip()))
    for reason, names in subject.skips.items() if subject.launched else ():
        yield Text.assemble("  ", ("skipped", STYLES["skipped"]), _line(f"  {', '.join(names)}: {reason}"))
    for each in subject.speed:
        text = f"  {wording.speed_title(each)}: {each.detail}" + f". {each.remedy}" * bool(
            each.remedy and each.status == "skipped"
        )
        yield Text.assemble("  ", (f"{each.status:<7}", STYLES[each.status]), _line(text))
    yield from (_line(f"  advice: {text}", "dim") for text in wording.advice_lines(subject.advice))
    yield from (_line(f"  network: {text}", "dim") for text in wording.networks(subject.runs))
    yield from (_line(f"  {remedy}") for remedy in wording.skip_remedies(subject.runs))
    for note in wording.warnings(subject.runs):
        yield _line(f"  warning: {note}", "yellow")
    for note in wording.unconfirmed(subject.runs):
        yield _line(f"  unconfirmed: {note}", "dim")


def _failures(subject: Subject, folder: Path) -> Iterator[Text]:
    for label, failure in subject.failures(folder):
        yield _line(f"FAILED {label}", STYLES["failed"])
        for name, text in wording.failure_lines(failure):
            yield _line(f"  {name}: {text}")
        yield Text()
