"""Campaigns of several rounds, and nodes that share a job, on a real Slurm with two nodes."""

from pathlib import Path

import pytest
from support import write
from support.cluster import GOOD, queue, scripted, until

from benchenv import AddedRun, CampaignRequest, InputError, run_campaign, verdict

pytestmark = pytest.mark.usefixtures("cluster")
BAD_N2 = f'[ "$SLURMD_NODENAME" = n1 ] || exit 9\n{GOOD}'


def request(**more):
    scripted(BAD_N2)
    return CampaignRequest(prefix="install", benchmark="osu_latency", args="-m 1:8 -c", pmi="none", **more)


def each_node_after_the_pair(record):
    """Find out which node of a failed pair is at fault."""
    (run, *later) = record.runs
    return [] if later else [AddedRun(run.install, run.benchmark, (host,)) for host in ("n1", "n2")]


def test_runs_on_different_hosts_have_their_own_ids_and_files_and_survive_a_detach():
    record = run_campaign(request(nodes=2, detach=True), next_round=each_node_after_the_pair)
    for _ in range(2):
        assert record.finished is None and verdict(record).exit_code
        until(lambda: not queue())
        record = run_campaign(CampaignRequest(resume=True, detach=True), next_round=each_node_after_the_pair)
    assert [(run.id, run.status) for run in record.runs] == [
        ("osu-micro-benchmarks@install/osu_latency.nodes2/round1", "failed"),
        ("osu-micro-benchmarks@install/osu_latency.n1/round2", "passed"),
        ("osu-micro-benchmarks@install/osu_latency.n2/round2", "failed"),
    ]
    assert record.finished and len({run.log for run in record.runs}) == len(record.jobs) == 3


def test_a_round_on_an_unknown_node_is_refused():
    with pytest.raises(InputError, match="unknown node 'n3'"):
        run_campaign(
            request(nodes=1), next_round=lambda record: [AddedRun(record.runs[0].install, "osu_latency", "n3")]
        )


def test_nodes_that_share_a_job_keep_their_own_verdicts(cli):
    write(Path("benchenv.yaml"), "slurm: {max_node_jobs: 1}")
    result = cli(*scripted(BAD_N2), "--each-node", "--repeat", 2).expect(1)
    runs = [(run["node"], run["hosts"], run["status"]) for run in result.record["runs"]]
    assert runs == [("n1", ["n1"], "passed")] * 2 + [("n2", ["n2"], "failed")] * 2
    assert len(result.record["jobs"]) == 1
    assert "Nodes that failed: n2\nNodes that passed: n1\n" in result.stdout
