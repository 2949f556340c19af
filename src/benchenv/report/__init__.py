"""Reports. Each is made from the record alone, and claims only what the record has evidence for."""

from typing import Literal

from benchenv.base.names import unknown
from benchenv.record.model import Record
from benchenv.record.store import to_json

Format = Literal["markdown", "junit", "json"]

#: The reports that are written beside each record.
REPORT_FILES: dict[str, Format] = {"report.md": "markdown", "junit.xml": "junit"}


def render_report(record: Record, format: Format = "markdown") -> str:
    if format == "markdown":
        from benchenv.report.markdown import render_markdown

        return render_markdown(record)
    if format == "junit":
        from benchenv.report.junit import render_junit

        return render_junit(record)
    if format == "json":
        return to_json(record)
    raise unknown("report format", format, ("markdown", "junit", "json"))
