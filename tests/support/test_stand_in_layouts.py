"""The stand-ins print what the real programs print, but for the numbers."""

import re
import subprocess

from benchenv import parse_log
from support.logs import nccl, nccl_layout, osu
from support.measured import LATENCY
from support.programs import capture

SIZES = (1, 2, 4, 8, 16, 32)


def masked(text):
    """Each number becomes a mark at the column where it ends."""
    return re.sub(r" *\d[\da]*(\.\d+)?", lambda number: "9".rjust(len(number[0])), text)


def test_osu():
    real = capture("osu-7.5-cuda", "osu_latency", "H H").output
    assert masked(osu(SIZES)) == masked(real)
    unvalidated = re.sub(r" +(Pass|Validation)", "", real)
    assert masked(osu(SIZES, validation="")) == masked(unvalidated)
    script = subprocess.check_output(["bash", "-c", LATENCY], text=True)
    assert masked(script).splitlines() == masked(unvalidated).splitlines()[:8]


def test_nccl_tests():
    real = capture("nccl-tests-2.19.6", "all_reduce_perf").output
    (table,), half = parse_log(real).tables, ("12.50", "1.25", "1.25", 0)
    places = [(rank, "node01", rank, table.devices[0]) for rank in (0, 1)]
    ours = nccl_layout("all_reduce_perf", places, [(row.size, half, half) for row in table.rows], table.avg_busbw)
    assert masked(ours).strip() == masked(real).strip()


def test_nccl_tests_with_no_name():
    def words(text):
        return [re.sub(r"\[.*| unalign.*|[\d.]+", "", line).split() for line in text.strip("#\n").splitlines()]

    real = capture("nccl-tests-2.13.6", "all_reduce_perf").output.replace("node01", "node1")
    assert words(nccl(sizes=(8, 32, 128, 512, 2048))) == words(real)
