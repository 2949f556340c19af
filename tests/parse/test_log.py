import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared
from support.logs import nccl, osu

from benchenv import parse_log


def test_an_osu_table_is_read_whole():
    (table,) = parse_log(osu()).tables
    assert [(row.size, row.metrics, row.valid) for row in table.rows] == [
        (size, {"latency": size + 0.25}, True) for size in (1, 2, 4, 8)
    ]
    assert (table.units, table.datatype, table.buffers) == ({"latency": "us"}, "MPI_CHAR", "host")


def test_the_reference_logs_are_read_as_their_answers_say():
    folder = shared("corpus")
    for name, entry in json.loads((folder / "expected.json").read_text()).items():
        tables = parse_log((folder / name).read_bytes().decode(errors="replace")).tables
        assert len(tables) == len(entry["runs"]), name
        for table, expected in zip(tables, entry["runs"], strict=True):
            rows = table.rows
            read = {
                "suite": table.suite,
                "rows": len(rows),
                "first_size": rows[0].size if rows else None,
                "last_size": rows[-1].size if rows else None,
                "last_row_values": list(rows[-1].metrics.values()) if rows else expected["last_row_values"],
                "avg_busbw": table.avg_busbw,
                "ranks": table.ranks,
                "complete": table.complete,
            }
            assert {key: read[key] for key in expected} == expected, name


@pytest.mark.parametrize("text", [osu(), nccl()], ids=["osu", "nccl"])
@pytest.mark.parametrize("line", ["{}\r", "[1,0]<stdout>:{}", " 0: {}", "[0] {}", "\x1b[32m{}\x1b[0m"])
def test_labels_colours_and_line_ends_change_nothing(text, line):
    dressed = "".join(line.format(each) + "\n" for each in text.splitlines())
    assert parse_log("\ufeff" + dressed).tables == parse_log(text).tables


def test_no_break_spaces_and_bare_carriage_returns_change_nothing():
    assert parse_log(osu().replace(" ", "\xa0").replace("\n", "\r")).tables == parse_log(osu()).tables


@pytest.mark.parametrize("row", ["4  1.25", "4  1.2x5  Pass", "4  1.25  Pas", "4.5  1.25  Pass", "4  1e999  Pass"])
def test_a_broken_row_is_reported_and_not_guessed(row):
    log = parse_log(osu(sizes=[1]) + row + "\n")
    assert [row.size for row in log.tables[0].rows] == [1]
    assert [(finding.cause, finding.line) for finding in log.findings] == [("unreadable-line", 6)]


def test_an_unknown_column_is_reported():
    log = parse_log(osu().replace("Validation", "Jitter(us)"))
    assert (log.tables[0].rows, log.findings[0].cause) == ((), "unreadable-line")


@given(st.sampled_from([osu(validation=""), nccl()]), st.data())
def test_a_cut_log_never_gives_a_wrong_value(text, data):
    rows = [row for table in parse_log(text[: data.draw(st.integers(0, len(text)))]).tables for row in table.rows]
    assert rows == list(parse_log(text).tables[0].rows[: len(rows)])


LINES = [*osu().splitlines(), *nccl().splitlines(), "# benchenv canary 1.0: x", "# Size Latency(us) Wrong", "# 1 2"]
LINES += ["# Message Rate Profile", "# Overall(us) Validation", "This is a test with 2 processes", "1", "1 2 3"]


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=20), max_size=30))
def test_any_text_gives_rows_that_fit_their_table(lines):
    for table in parse_log("\n".join(lines)).tables:
        assert all(list(row.metrics) == list(table.units) for row in table.rows)
