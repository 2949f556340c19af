"""A scheduler that benchenv does not ship needs only its entry in SCHEDULERS to carry a campaign."""

import platform
from pathlib import Path

import pytest
from support import program
from support.measured import LATENCY, stand_in

from benchenv import AddedRun, CampaignRequest, InputError, load_record, run_campaign, verdict
from benchenv.schedulers import SCHEDULERS
from benchenv.schedulers.local import LocalScheduler
from benchenv.schedulers.protocol import Cluster, ClusterNode


class OneNodeQueue(LocalScheduler):
    name = "queue"

    def list_nodes(self):
        nodes = tuple(ClusterNode(name, "short", 4, {}) for name in (platform.node(), "production"))
        return Cluster(nodes, default_partition="short", chosen=(platform.node(),))


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(SCHEDULERS, "queue", lambda config, host, env: OneNodeQueue(host))


def request(scheduler):
    stand_in("osu", LATENCY)
    # On a cluster each rank must say where it started. Only one of the two prints the table.
    program(Path("mpiexec"), 'shift 2; "$@" >/dev/null; exec "$@"')
    osu = {"prefix": "osu", "mpiexec": "./mpiexec", "benchmark": "osu_latency", "args": "-m 1:8"}
    return CampaignRequest(command="run", scheduler=scheduler, nodes="1", **osu)


def test_it_is_chosen_by_name_and_again_on_resume():
    first = run_campaign(request("queue"))
    assert [(run.scheduler, run.hosts, run.status) for run in first.runs] == [("queue", (platform.node(),), "passed")]
    assert verdict(first).exit_code == 0 and load_record(CampaignRequest().out) == first
    assert run_campaign(CampaignRequest(command="run", resume=True)).runs == first.runs


def test_an_unknown_name_is_not_taken_for_slurm():
    with pytest.raises(InputError, match="unknown scheduler 'pbs'"):
        run_campaign(request("pbs"))


def test_a_later_round_stays_within_the_node_list():
    def elsewhere(record):
        return [AddedRun(record.runs[0].install, "osu_latency", hosts="production")]

    with pytest.raises(InputError, match="production is not in the campaign's node list"):
        run_campaign(request("queue"), next_round=elsewhere)
