"""osu_partitioned_latency leaves out the sizes that have fewer elements than it has partitions."""

import pytest
from support.logs import judge
from support.programs import Capture

from benchenv import parse_log

# Printed by OSU 7.5 under MVAPICH 4.1, with the options below.
ARGS = ("-m", "1:64", "-q", "4", "-i", "3")
OUTPUT = """
# OSU MPI Partitioned Latency Test v7.5
# Partitions: 4\t
# Datatype: MPI_CHAR.
# Size           Overall(us)       Compute(us)    Pure Comm.(us)        Overlap(%)
4                       3.59              2.16              1.65             13.27
8                       4.47              3.41              2.82             62.32
16                      5.66              4.07              3.40             53.12
32                      5.44              4.37              3.92             72.63
64                      5.27              4.34              3.78             75.53
"""


def status(args, output):
    return judge(
        Capture("osu", "7.5", "none", "osu_partitioned_latency", args, 2, output, 0, False).spec(), output
    ).status


def test_it_is_known_by_its_title():
    (table,) = parse_log(OUTPUT).tables
    assert (table.benchmark, table.complete, table.rows[0].metrics["overall"]) == (
        "osu_partitioned_latency",
        True,
        3.59,
    )


@pytest.mark.parametrize(("args", "without_first"), [(ARGS, "failed"), (("-m", "1:64"), "passed")])
def test_the_first_size_follows_the_partitions(args, without_first):
    shorter = "".join(line for line in OUTPUT.splitlines(keepends=True) if not line.startswith("4 "))
    assert status(args, shorter) == without_first
    assert status(args, OUTPUT) != without_first
