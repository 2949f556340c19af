import csv
import gzip
import io
import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st
from support import command, write
from support.logs import INFO, nccl, nccl_json, osu, rccl_csv

import benchenv


def test_parse_reads_files_folders_and_gzip(cli):
    write(Path("logs/a/osu.out"), osu())
    Path("logs/b.log.gz").write_bytes(gzip.compress(nccl().encode()))
    write(Path("logs/job.sh"), osu())
    write(Path("logs/notes.txt"), "it failed\n")
    Path("logs/core").write_bytes(b"\x7fELF" + bytes(100))
    write(Path("c.json"), nccl_json())
    result = cli("parse", "logs", "c.json", "--format", "json").expect(0)
    tables = json.loads(result.stdout)["tables"]
    assert [(table["file"], table["suite"], len(table["rows"])) for table in tables] == [
        ("logs/b.log.gz", "nccl-tests", 3),
        ("logs/a/osu.out", "osu-micro-benchmarks", 4),
        ("c.json", "nccl-tests", 2),
    ]
    assert tables[0].keys() >= {"benchmark", "ranks", "complete", "avg_busbw", "units", "better", "hosts", "devices"}
    assert "hunter2" not in result.stdout
    assert [len(log.tables[0].rows) for log in benchenv.read_logs("logs", Path("c.json"))] == [3, 4, 2]


@pytest.mark.parametrize("args", [["-"], []])
def test_parse_reads_stdin(args):
    printed = subprocess.check_output(command("parse", *args), input=gzip.compress(osu().encode()))
    assert printed.decode().splitlines()[0] == "stdin:2: osu-micro-benchmarks osu_latency MPI_CHAR"


def test_csv_has_a_line_for_each_value_and_no_formula(cli):
    write(Path("=x,y.log"), nccl(sizes=[8]) + osu(sizes=[1]))
    rows = list(csv.DictReader(io.StringIO(cli("parse", "=x,y.log", "--format", "csv").stdout)))
    assert [(row["table"], row["metric"], row["value"], row["unit"], row["better"]) for row in rows[6:]] == [
        ("1", "in_place_busbw", "1.25", "GB/s", "higher"),
        ("1", "in_place_wrong", "0", "", "lower"),
        ("2", "latency", "1.25", "us", "lower"),
    ]
    assert (rows[0]["file"], rows[0]["root"]) == ("'=x,y.log", "-1")


def test_what_was_not_read_is_said_on_stderr(cli):
    write(Path("cut.log"), osu()[:-9])
    assert "cut.log:8: not read: 8 " in cli("parse", "cut.log", "--format", "csv").expect(0).stderr


@pytest.mark.parametrize("name", ["parse", "diagnose"])
@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"Dear all,\nan error\nhappened\nhere\ntoday\n",
        b'{"a": "Segmentation fault"}',
        bytes(range(256)),
        b"\x1f\x8bx",
        b"a,b\n1,2\n",
    ],
)
def test_a_file_that_is_no_log_exits_2_and_the_others_are_still_read(cli, name, data):
    Path("other").write_bytes(data)
    write(Path("good.log"), osu())
    result = cli(name, "other", "good.log", "absent").expect(2)
    assert "Error: other: " in result.stderr and "Error: absent: " in result.stderr
    assert "good.log" in result.stdout


def test_an_empty_folder_and_a_log_with_no_table_exit_2(cli):
    Path("empty").mkdir()
    assert "holds no log" in cli("parse", "empty").expect(2).stderr
    write(Path("bad.log"), "x: error while loading shared libraries: libnccl.so.2\n")
    assert "(shared-library-missing)" in cli("parse", "bad.log").expect(2).stderr


def test_a_file_of_debug_lines_gives_its_network(cli):
    write(Path("debug.log"), f"{INFO}Using network IB\n{INFO}Channel 00 : [send] via NET/IB/0/GDRDMA\n")
    assert "network: IB, with GPUDirect RDMA" in cli("parse", "debug.log").expect(0).stdout


SEEDS = [text.encode() for text in (osu(), nccl(), nccl_json(), rccl_csv(), f"{INFO}Using network Socket\n{nccl()}")]
SEEDS += [gzip.compress(SEEDS[0], mtime=0), osu().encode("utf-16"), b""]
SPLICE = st.tuples(
    st.integers(0, 900),
    st.integers(0, 12),
    st.binary(max_size=6) | st.sampled_from([b"9" * 30, b"{}", b"[]", b'"', b"\n"]),
)


@settings(max_examples=400)
@given(st.sampled_from(SEEDS), st.lists(SPLICE, max_size=4), st.sampled_from(["text", "json", "csv"]))
@pytest.mark.slow
def test_no_bytes_cause_a_traceback(cli, data, splices, form):
    for at, length, new in splices:
        data = data[:at] + new + data[at + length :]
    Path("log").write_bytes(data)
    assert cli("parse", "log", "--format", form).code in (0, 2)
    assert cli("diagnose", "log").code in (0, 1, 2)


def test_diagnose_gives_cause_evidence_and_remedy(cli, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter22")
    write(Path("bad.log"), "\nnvcc fatal   : Unsupported gpu architecture 'compute_35' hunter22\n")
    write(Path("good.log"), nccl())
    (finding,) = json.loads(cli("diagnose", "bad.log", "good.log", "--format", "json").expect(1).stdout)["findings"]
    assert (finding["cause"], finding["file"], finding["line"]) == ("unsupported-gpu-arch", "bad.log", 2)
    assert finding["evidence"].endswith("'compute_35' ***") and "--gpu-arch" in finding["remedy"]
    assert cli("diagnose", "good.log").expect(0).stdout == "good.log: no failure found in 1 table\n"


def test_a_site_adds_signatures(cli):
    write(Path("benchenv.yaml"), "site: {overlay: site}")
    causes = "causes:\n- {name: license, remedy: Call us., signatures: {match: 'no licen[cs]e'}}\n"
    write(Path("site/causes.yaml"), causes + "- {name: harmless, signatures: {match: '^ERROR: quota'}}\n")
    write(Path("a.log"), f"ERROR: quota server is slow\n{osu()}")
    write(Path("b.log"), "mpi: no licence\n")
    cli("diagnose", "a.log").expect(0)
    assert "error: license: mpi: no licence\n    Call us." in cli("diagnose", "b.log").expect(1).stdout
    for pattern, message in (("(", "not an RE2 pattern"), ("a*", "matches an empty line")):
        write(Path("site/causes.yaml"), causes.replace("no licen[cs]e", pattern))
        assert "causes.yaml:2" in (error := cli("diagnose", "b.log").expect(2).stderr) and message in error
