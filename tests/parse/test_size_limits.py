"""Logs past a limit are refused early, and the short cuts for long logs change no result."""

import gzip
import io

import pytest
from hypothesis import given, settings, strategies as st
from support.logs import INFO, nccl, osu

from benchenv import InputError, diagnose, parse_log
from benchenv.parse import lines, log_source, parse_stream, size_limits


def read(text):
    return parse_stream(io.BytesIO(text.encode()), "log")


def test_a_log_that_unpacks_to_too_much(monkeypatch):
    monkeypatch.setattr(log_source, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than the limit"):
        parse_stream(io.BytesIO(gzip.compress(b"\n" * 2**21)), "log")


@pytest.fixture
def small_limits(monkeypatch):
    for module in (log_source, size_limits):
        monkeypatch.setattr(module, "BLOCK_BYTES", 2**12)
    monkeypatch.setattr(size_limits, "MAX_ROWS", 3000)
    monkeypatch.setattr(size_limits, "MAX_TABLES", 300)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(
    ("make", "most", "unit"),
    [
        (lambda rows: osu(range(1, rows + 1)), 3000, "rows"),
        (lambda rows: nccl(range(8, 8 * rows + 1, 8)), 3000, "rows"),
        (lambda rows: osu(range(1, rows + 1)).replace("Pass\n", f"Pass\n{INFO}took 0.25 s\n"), 3000, "rows"),
        (lambda tables: osu() * tables, 300, "tables"),
        (lambda tables: nccl() * tables, 300, "tables"),
    ],
)
def test_the_limits_are_exact(make, most, unit):
    tables = read(make(most)).tables
    assert len(tables if unit == "tables" else tables[0].rows) == most
    with pytest.raises(InputError, match=f"log: .* limit of {most} {unit}"):
        read(make(most + 1))


@pytest.mark.usefixtures("small_limits")
def test_too_many_rows_are_refused_before_most_are_parsed(monkeypatch):
    parsed = []
    monkeypatch.setattr("benchenv.parse.reader.require_within_limits", lambda rows, tables: parsed.append(rows))
    with pytest.raises(InputError, match="limit of 3000 rows"):
        read(osu(range(1, 4000)))
    assert max(parsed) < 300


@pytest.mark.usefixtures("small_limits")
@pytest.mark.slow
def test_other_lines_with_numbers_do_not_count_as_rows():
    for rows in range(1000, 1100, 7):
        log = read(osu(range(1, rows + 1)) + "epoch 7: loss 0.25 after 1.50 s\n" * 5000)
        assert len(log.tables[0].rows) == rows


WARNINGS = [
    "node{n}:7:8 [0] transport/net_ib.cc:1192 NCCL WARN NET/IB : Got completion from peer 10.0.0.{n} with error 12",
    "node1:7:8 [{n}] misc/socket.cc:50 NCCL WARN socketStartConnect: Connect to 10.0.0.1<{n}> failed : timed out",
    "node1:7:8 [0] enqueue.cc:{n} NCCL WARN Cuda failure {n} 'out of memory'",
    "node1:7:8 [0] init.cc:{n} NCCL WARN a message that no signature knows, number {n}",
    "[1700000000.{n}] [node1:7:0] ucp_context.c:1849 UCX  WARN  unused environment variable: UCX_{n}",
]


@settings(max_examples=40)
@given(st.sampled_from([osu(), nccl(), ""]), st.lists(st.sampled_from(WARNINGS), min_size=1), st.randoms())
def test_skipping_repeated_warnings_changes_no_table_and_no_finding(text, kinds, rng):
    printed = text.splitlines()
    for _ in range(3):
        at = rng.randint(0, len(printed))
        printed[at:at] = [rng.choice(kinds).format(n=rng.randrange(200)) for _ in range(50)]
    text = "\n".join([*printed, ""])
    quick = parse_log(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_MANY_WARNINGS", 10**9)
        whole = parse_log(text)
    assert (quick.tables, diagnose(quick)) == (whole.tables, diagnose(whole))
