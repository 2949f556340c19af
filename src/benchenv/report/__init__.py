"""Reports. Each is made from the record alone, and claims only what the record has evidence for."""

from collections.abc import Sequence
from typing import Literal, get_args

from benchenv.base.names import unknown
from benchenv.record.model import Record
from benchenv.record.store import to_json

Format = Literal["markdown", "summary", "easybuild", "easybuild-full", "junit", "html", "json", "csv"]

#: The reports that are written beside each record.
REPORT_FILES = ("report.md", "junit.xml")
#: Those that the last job of a pipeline publishes.
MERGED_FILES: dict[str, Format] = {"junit.xml": "junit", "summary.md": "summary", "report.html": "html"}
#: The full report that the `easybuild` comment refers to.
EASYBUILD_FILE = "easybuild-report.md"


def render_report(record: Record, format: Format = "markdown", *, history: Sequence[Record] = ()) -> str:
    """Records from several dates in `history` give the HTML page a trend."""
    if format in ("markdown", "summary"):
        from benchenv.report.markdown import render_markdown, render_summary

        return render_markdown(record) if format == "markdown" else render_summary(record)
    if format in ("easybuild", "easybuild-full"):
        from benchenv.report.easybuild import render_comment, render_full

        return render_comment(record) if format == "easybuild" else render_full(record)
    if format == "junit":
        from benchenv.report.junit import render_junit

        return render_junit(record)
    if format == "html":
        from benchenv.report.html import render_html

        return render_html(record, history)
    if format == "csv":
        from benchenv.report.measurements import render_csv

        return render_csv(record)
    if format == "json":
        return to_json(record)
    raise unknown("report format", format, get_args(Format))
