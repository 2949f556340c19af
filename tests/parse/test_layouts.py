"""The layouts that the reference logs lack. Their formats are the suites', and their numbers are made up."""

import json

import pytest
from support.logs import INFO, content, nccl, nccl_json, osu, rccl_csv

from benchenv import diagnose, parse_log
from benchenv.catalog.metrics import find_metric
from benchenv.record.model import Network

HALF = "time algbw busbw #wrong"
BOTH = {"time": 1, "algbw": 2, "busbw": 3, "wrong": 0}
BOTH |= {f"in_place_{name}": value and value + 3 for name, value in BOTH.items()}


def table(heading, row, before="", after="# Avg bus bandwidth : 4.5\n"):
    log = parse_log(f"{before}# {heading}\n{row}\n{after}")
    (only,) = log.tables
    assert (only.complete, log.findings) == (True, ())
    assert all(map(find_metric, only.units))
    return only


def test_version_1_has_milliseconds_and_no_marks_in_its_footer():
    before = "nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor)\n#   Rank  0 on  n1 device  0 [0x04] Tesla P100\n"
    heading = "bytes N type op time algbw busbw res time algbw busbw res"
    old = table(
        heading,
        "8 2 float sum 0.011 2 3 0e+00 4 5 6 0e+00",
        before,
        " Out of bounds values : 0 OK\n Avg bus bandwidth : 4.5 \n",
    )
    assert (old.layout, old.units["time"], old.rows[0].metrics["time"]) == ("nccl-1", "ms", 0.011)
    assert (old.hosts, old.devices, old.validation, old.avg_busbw) == (("n1",), ("Tesla P100",), "passed", 4.5)


@pytest.mark.parametrize(
    ("labels", "cells"), [("", ""), ("redop", "sum"), ("redop", ""), ("root", "0"), ("redop root", "sum 0")]
)
def test_the_layouts_up_to_2_11(labels, cells):
    half = "time algbw busbw error"
    (row,) = table(f"size count type {labels} {half} {half}", f"8 2 float {cells} 1 2 3 5e-07 4 5 6 5e-07").rows
    assert (list(row.metrics.values()), row.valid) == ([1, 2, 3, 5e-07, 4, 5, 6, 5e-07], True)


def test_only_the_footer_or_an_asterisk_says_that_a_deviation_is_too_large():
    text = "# size count type time algbw busbw error\n8 2 float 1 2 3 1e+00{}\n# Out of bounds values : {}\n"
    assert parse_log(text.format("", "1 FAILED")).tables[0].validation == "failed"
    assert parse_log(text.format("*", "0 OK")).tables[0].validation == "failed"


@pytest.mark.parametrize(
    ("heading", "cells", "labels"),
    [
        ("timestamp", "2026-01-02 03:04:05", {"timestamp": "2026-01-02 03:04:05"}),
        ("algo proto nchannels", "RING LL 16", {"algo": "RING", "proto": "LL", "nchannels": "16"}),
    ],
)
def test_columns_after_the_measurements(heading, cells, labels):
    (row,) = table(
        f"size count type redop root {HALF} {HALF} {heading}", f"8 2 float sum -1 1 2 3 0 4 5 6 0 {cells}"
    ).rows
    assert (row.metrics, row.labels) == (BOTH, {"count": "2", "type": "float", "redop": "sum", "root": "-1", **labels})


def test_per_iteration_columns_and_cpu_time():
    half = "cputime algbw busbw #wrong i_min i_max i_p99 i_cv%"
    before = "#   out-of-place (+ per-iteration)    in-place (+ per-iteration)\n"
    read = table(f"size count type redop root {half} {half}", "8 2 float sum -1" + " 1.6e+07 2 3 0 5 6 7 8" * 2, before)
    assert (read.rows[0].metrics["in_place_cputime"], read.units["in_place_i_cv"]) == (1.6e7, "%")


def test_old_rccl_tests_and_its_cycles():
    before = "# nThreads: 1 nGpus: 1 nRanks: 1 minBytes: 8 maxBytes: 8 step: 2(factor) warmupIters: 5 iters: 20\n"
    before += "#   Rank  0 Pid 7 on n1 device  0 [0000:03:00.0] \n"
    rows = "# Testing 1 cycle.\n8 2 float sum -1 1 2 3 0\n# Testing 2 cycle.\n8 2 float sum -1 1 2 3 0"
    read = table(f"size count type redop root {HALF}", rows, before)
    assert (read.suite, len(read.rows), read.devices, read.settings["max_bytes"]) == ("rccl-tests", 2, (), 8)


@pytest.mark.parametrize(
    ("cells", "busbw", "in_place", "name"),
    [
        ("sum -1", 15, 0, "all_reduce_perf"),
        ("sum -1", 7.5, 0, "reduce_scatter_perf"),
        ("sum 0", 10, 0, "reduce_perf"),
        ("none 0", 10, 0, "broadcast_perf"),
        ("none -1", 7.5, 0, "all_gather_perf"),
        ("sum -1", 10, "N/A", "sendrecv_perf"),
        ("none 0", 7.5, 0, None),
        ("none -1", 7.5, "N/A", None),
    ],
)
def test_the_collective_is_named_only_if_no_other_fits(cells, busbw, in_place, name):
    devices = "".join(nccl(ranks=range(4)).splitlines(keepends=True)[:7])
    read = table(
        f"size count type redop root {HALF} {HALF}",
        f"32 {2 if busbw == 7.5 else 8} float {cells} 1 10 {busbw} 0 1 10 {busbw} {in_place}",
        devices,
    )
    assert (read.benchmark, read.named_by) == (name, name and "columns")


@pytest.mark.parametrize(
    ("title", "name", "buffers"),
    [
        ("MPI-ROCM Bi-Directional Bandwidth", "osu_bibw", "rocm"),
        ("MPI_Put-CUDA Latency", "osu_put_latency", "cuda"),
        ("NCCL-CUDA Allreduce Latency", "osu_xccl_allreduce", "cuda"),
        ("MPI Allreduce Persistent Latency", "osu_allreduce_persistent", "host"),
        ("OpenSHMEM Put", None, "host"),
    ],
)
def test_osu_titles(title, name, buffers):
    (read,) = parse_log("#Using NCCL\n#Using NCCL\n" + osu(title=title)).tables
    assert (read.benchmark, read.buffers, len(read.rows)) == (name, buffers, 4)


def test_a_gpu_build_of_osu_can_say_that_it_used_host_buffers():
    text = osu(title="MPI-CUDA Latency").replace(
        "# Data", "# Send Buffer on HOST (H) and Receive Buffer on HOST (H)\n# Data"
    )
    assert parse_log(text).tables[0].buffers == "host"


def test_an_unknown_column_is_read_by_its_heading():
    (read,) = parse_log("# Size  Latency (us) Wait Jitter(ns)  Partitions\n8  1.50  2.50  4\n").tables
    assert read.rows[0].metrics == {"latency": 1.5, "wait_jitter": 2.5, "partitions": 4}
    assert (read.units["wait_jitter"], read.better["wait_jitter"], read.better["partitions"]) == (
        "ns",
        "lower",
        "neither",
    )


@pytest.mark.parametrize(
    "form",
    [
        str,
        lambda text: text.replace("bandwidth", "bandwidith"),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
    ],
)
def test_the_json_of_nccl_tests(form):
    log = parse_log(form(nccl_json()))
    (read,) = log.tables
    assert [(row.size, row.metrics, row.labels["root"]) for row in read.rows] == [(8, BOTH, "-1"), (16, BOTH, "-1")]
    assert (read.benchmark, read.ranks, read.hosts, read.versions) == (
        "all_reduce_perf",
        4,
        ("n1", "n2"),
        {"nccl": "2.28.7"},
    )
    assert (read.complete, read.avg_busbw, diagnose(log)) == (True, 4.5, ())


def test_the_environment_in_a_json_file_is_never_passed_on():
    text = nccl_json()
    for length in range(len(text) + 1):
        log = parse_log(text[:length])
        assert "hunter2" not in repr((log.tables, log.tail[:0], diagnose(log))), length
    assert not parse_log(text[: text.index('"out_of_bounds')]).tables[0].complete


def test_failures_in_a_json_file():
    assert diagnose(parse_log(nccl_json().replace('"count":0', '"count":2')))[0].cause == "wrong-results"
    assert diagnose(parse_log(nccl_json().replace('"unchecked"', '"false"')))[0].cause == "below-minimum-bandwidth"


RECORDS = [
    {"numCycle": 0, "name": "AllReduce", "nodes": 2, "ranks": 4, "ranksPerNode": 2, "gpusPerRank": 1, "size": size}
    | {"type": "float", "redop": "sum", "inPlace": place, "time": 1 + 3 * place, "algBw": 2 + 3 * place}
    | {"busBw": 3 + 3 * place, "wrong": "0"}
    for size in (8, 16)
    for place in (0, 1)
]


@pytest.mark.parametrize(
    "text",
    [
        rccl_csv(),
        rccl_csv().replace("collective, ", "collective, nodes, "),
        rccl_csv().replace(", ", ";").replace("\n", "\r\n"),
        rccl_csv().replace("ranks, rankspernode, gpusperrank", "gpus").replace("2, 4, 2, 1,", "4,"),
        "".join(json.dumps(record) + "\n" for record in RECORDS),
        json.dumps(RECORDS, indent=4, sort_keys=True),
    ],
    ids=["mpi", "mended-heading", "spreadsheet", "no-mpi", "json-lines", "json-list"],
)
def test_the_files_of_rccl_tests(text):
    (read,) = parse_log(text).tables
    assert [(row.size, row.metrics, row.valid) for row in read.rows] == [(8, BOTH, True), (16, BOTH, True)]
    assert (read.suite, read.benchmark, read.ranks, read.complete) == ("rccl-tests", "all_reduce_perf", 4, True)


def with_info(*lines, text=None):
    return (text or nccl()).replace("#     ", "".join(f"{INFO}{line}\n" for line in lines) + "#     ", 1)


@pytest.mark.parametrize(
    ("lines", "network"),
    [
        (
            ["NET/Plugin: Loaded net plugin AWS Libfabric (v6)", "NET/OFI Selected provider is cxi, fabric is cxi"],
            Network(plugin="AWS Libfabric (v6)", provider="cxi"),
        ),
        (
            [
                "Using network IB",
                "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA",
                "Channel 01 : 0 -> 1 via P2P/IPC",
            ],
            Network("IB", ("NET/IB/GDRDMA", "P2P"), True),
        ),
        (
            ["Channel 00 : [send] via NET/IBext_v6/0(1)/GDRDMA/Shared", "Channel 01 : [send] via NET/IBext_v6/1"],
            Network("IBext_v6", ("NET/IBext_v6", "NET/IBext_v6/GDRDMA"), False),
        ),
        (["Ring 00 : 0 -> 1 [send] via NET/Socket/0"], Network("Socket", ("NET/Socket",), False)),
        (["Using tuner plugin: 'mine'"], Network(tuner="mine")),
        (["TUNER/Plugin: Using tuner plugin mine"], Network(tuner="mine")),
        (["TUNER/Plugin: Using mine (v5)"], Network(tuner="mine (v5)")),
        (["TUNER/Plugin: Using internal tuner plugin."], Network(tuner="internal")),
        (["TUNER/Plugin: Failed to find ncclTunerPlugin_v2, using internal tuner instead."], Network(tuner="internal")),
        (
            ["TUNER/Plugin: Using tuner plugin ofi", "NET/OFI No table. Fall back to NCCL's tuner."],
            Network(tuner="internal"),
        ),
        (["NET/Plugin: No plugin found (libnccl-net.so)", "NET/Plugin: Failed to find ncclNetPlugin_v8 symbol."], None),
    ],
)
def test_debug_facts(lines, network):
    log = parse_log(with_info(*lines))
    assert (log.tables[0].network, log.network, log.findings) == (network, network, ())


def test_each_run_of_a_log_has_its_own_network():
    log = parse_log(with_info("Using network IB") + with_info("Using network Socket", "NCCL version 2.21.5+cuda12.5"))
    assert [table.network.name for table in log.tables] == ["IB", "Socket"]
    assert (log.tables[1].versions, content(log)) == ({"nccl": "2.21.5+cuda12.5"}, content(parse_log(nccl() * 2)))


@pytest.mark.parametrize(
    ("title", "heading", "values", "metrics"),
    [
        ("Bandwidth", "Bandwidth (MB/s)", "20.50", ["bandwidth"]),
        ("Multiple Bandwidth / Message Rate", "MB/s  Messages/s", "20.50  500.00", ["bandwidth", "message_rate"]),
    ],
)
def test_later_datatypes_of_osu_7_2_have_bandwidths_under_a_heading_of_latency(title, heading, values, metrics):
    first = f"# OSU MPI {title} Test v7.2\n# Size  {heading}\n# Datatype: MPI_CHAR.\n4  {values}\n"
    later = [f"# Datatype: {name}.\n# Size  Avg Latency(us)\n4  {values}\n" for name in ("MPI_INT", "MPI_FLOAT")]
    tables = parse_log(first + "".join(later)).tables
    assert [(each.benchmark, list(each.units), len(each.rows)) for each in tables] == [
        (tables[0].benchmark, metrics, 1)
    ] * 3
