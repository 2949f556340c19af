"""Every real OSU binary that runs on one host, with each option that changes its table."""

import re
import subprocess

import pytest

from benchenv import parse_log
from benchenv.catalog.metrics import find_metric

# A word of a row, told without the parser: on a line that has only numbers and verdicts.
ROW = re.compile(r"\s*\d[\d.]*(\s+(-?[\d.]+|-?nan|inf|Pass|Fail|passed|failed))*\s*")


@pytest.mark.parametrize("option", ["", "-f", "-z", "-c", "-T all"])
def test_the_output_of_each_binary_is_read_in_full(mvapich, option):
    read = 0
    for binary in sorted(mvapich.glob("libexec/osu-micro-benchmarks/**/osu_*")):
        name, folder = binary.name, binary.parent.name
        if folder == "congestion" or (folder == "startup" and option):
            continue
        args = [] if folder == "startup" else ["-i", "1", "-x", "1", *option.split()]
        args += [] if folder == "startup" or re.search("barrier|cas|fop", name) else ["-m", "8:16"]
        args += ["-t", "1:1"] if name == "osu_latency_mt" else []
        # osu_latency_mt never calls MPI_Finalize, so Hydra may kill the rank that ends last.
        patient = ["-disable-auto-cleanup"] if name == "osu_latency_mt" else []
        argv = [mvapich / "bin/mpiexec", *patient, "-n", "3" if "neighbor" in name else "2", binary, *args]
        text = subprocess.run(argv, capture_output=True, text=True, timeout=300).stdout
        if option and "Usage" in text:
            continue
        log = parse_log(text)
        printed = [line.split() for line in text.splitlines() if ROW.fullmatch(line)]
        rows = [row for table in log.tables for row in table.rows if table.layout != "osu-startup"]
        values = [[value for value in (row.size, *row.metrics.values()) if value is not None] for row in rows]
        assert values == [[float(word) for word in words if not word[-1].isalpha()] for words in printed], text
        assert rows or log.tables[0].ranks == 2, text
        assert {table.benchmark for table in log.tables} == {name}
        assert all(table.complete and all(map(find_metric, table.units)) for table in log.tables), text
        assert {finding.cause for finding in log.findings} <= {"wrong-results"}, text
        assert option != "-T all" or "barrier" in name or log.tables[-1].datatype == "MPI_DOUBLE" or "cas" in name, text
        read += 1
    print(f"{read} binaries read with {option or 'no option'}")
    assert read >= 40
