"""What several commands print in the same way."""

import os
from collections.abc import Iterable, Iterator, Sequence

import click

import benchenv
from benchenv.record.model import Excluded, Record
from benchenv.report.wording import one_line


def emit(text: str) -> None:
    """Write text to stdout as UTF-8, whatever the locale says."""
    click.echo(text.encode(errors="replace"), nl=False)


def show(text: str, *, err: bool = False) -> None:
    colour = False if os.environ.get("NO_COLOR") else True if os.environ.get("FORCE_COLOR") else None
    click.echo(text, err=err, color=colour)


def lines_text(lines: Iterable[str]) -> str:
    return "".join(f"{one_line(line).rstrip()}\n" for line in lines)


def grid(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join([*(cell.rjust(width) for cell, width in zip(row[:-1], widths, strict=False)), row[-1]])


def report_errors(errors: Sequence[Exception]) -> int:
    for error in errors:
        click.echo(f"Error: {error}", err=True)
    return 2 if errors else 0


def not_posted(error: Exception, record: Record) -> int:
    """Report a failed upload. The exit code is 1 if something in the record failed, or else 3."""
    click.echo(f"Error: {error}", err=True)
    return benchenv.verdict(record).exit_code or 3


def left_out_code(excluded: Iterable[Excluded]) -> int:
    """The exit code: 3 if something that was asked for has no cell, or else 0."""
    return 3 if any(each.unmet for each in excluded) else 0
