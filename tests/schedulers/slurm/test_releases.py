"""A campaign that an earlier release has detached is collected by the present code."""

from pathlib import Path

import pytest
from support import write
from support.cluster import block, queue, scripted, slurm, until
from support.measured import LATENCY

pytestmark = pytest.mark.usefixtures("cluster")


@pytest.mark.parametrize(("option", "finished_first"), [("--nodes=1,2", True), ("--each-node", False)])
def test_its_jobs_are_collected_and_none_is_submitted_again(release, cli, option, finished_first):
    write(Path("benchenv.yaml"), "thresholds: {benchmark: osu_latency, size: 8, value: 100}")
    blocker = block()
    args = (*scripted(LATENCY, args="-m 1:8"), option, "--repeat", 2)
    jobs = [job["id"] for job in release(*args, "--detach").expect(3).record["jobs"]]
    slurm("scancel", blocker)
    if finished_first:
        until(lambda: not queue())
    result = cli("run", "--resume").expect(0)
    assert [run["job"] for run in result.record["runs"]] == [jobs[0], jobs[0], jobs[1], jobs[1]]
    assert "4 runs and 2 speed checks passed" in result.stdout and "submitted" not in result.stderr
