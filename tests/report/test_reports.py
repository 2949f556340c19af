from pathlib import Path
from xml.etree import ElementTree

import click
import pytest
from hypothesis import given, strategies as st
from markdown_it import MarkdownIt
from support.records import build, record, run

from benchenv import render_report
from benchenv.report.terminal import summary

AWKWARD = st.lists(
    st.sampled_from(
        ["<b>", "|", "`", "``", "*x*", "_x_", "[a](b)", "\n# ", "&amp;", "\\", "\x1b[0m", "]]>", "\0", "é"]
    ),
    min_size=1,
).map("".join)


def every_report(whole):
    return [click.unstyle(summary(whole, Path())), render_report(whole, "markdown"), render_report(whole, "junit")]


@pytest.mark.parametrize(
    ("builds", "runs", "words"),
    [
        ([build()], [run()], "built and run: 1 passed"),
        ([build(reused=True)], [run()], "reused and run: 1 passed"),
        ([build()], [run("skipped", "no GPU")], "built, not run: no GPU"),
        ([build("skipped", reason="missing gompi")], [run("skipped", "not built")], "not built: missing gompi"),
        ([], [run(), run("failed", "x")], "run here, not built here: 1 passed, 1 failed"),
    ],
)
def test_building_and_running_are_separate_claims(builds, runs, words):
    assert all(words in report for report in every_report(record(builds, runs)))


def test_a_failure_shows_its_stage_its_log_and_how_to_rerun_it():
    for report in every_report(record(runs=[run("failed", "boom")])):
        assert [word for word in ("stage: run", "boom", "logs/a.log", "bash logs/a.sh") if word not in report] == []


@pytest.mark.parametrize(
    ("runs", "counts"),
    [([run()], "1 0 0 0"), ([run(), run("failed"), run("skipped")], "3 1 1 0"), ([run("skipped")], "2 0 1 1")],
)
def test_junit_is_green_only_with_exit_0(runs, counts):
    root = ElementTree.fromstring(render_report(record(runs=runs), "junit"))
    assert " ".join(root.get(key) for key in ("tests", "failures", "skipped", "errors")) == counts


def structure(text):
    tokens = MarkdownIt("commonmark").enable("table").parse(render_report(record(runs=[run("failed", text, text)])))
    return [(token.type, {child.type for child in token.children or ()}) for token in tokens]


@given(AWKWARD)
def test_text_stays_text(text):
    text = f"a{text}z"
    assert structure(text) == structure("plain")
    whole = record(runs=[run("failed", text, text)])
    printable = "".join(char if char.isprintable() else " " for char in text)
    assert ElementTree.fromstring(render_report(whole, "junit")).find(".//failure").get("message") == printable
    assert printable in click.unstyle(summary(whole, Path()))
