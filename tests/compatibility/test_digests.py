"""The digests here were computed by the first release. Shards of two releases merge only while they stay."""

from pathlib import Path

from benchenv import Selection
from benchenv.config import Config, RunOptions, Threshold
from benchenv.plan.shards import share_of
from benchenv.record.model import Share


def test_the_campaign_of_a_shard():
    sweep = ({"A": ("1", "2")},)
    run = RunOptions("full", ("osu_bw",), ("-m", "1:8"), ranks=4, repeat=3, nodes=(1, 2), sweep=sweep)
    thresholds = (Threshold("osu_bw", "10 GB/s", size="1M", nodes=2),)
    config = Config(run=run, thresholds=thresholds, tolerance="3%", baseline=Path("b.json"))
    share = share_of(["a", "b", "c"], Selection(shard=(2, 2)), config)
    assert share == Share("e2dd3a432b8e3717", ("a", "b", "c"), ("b",), "2/2")
    assert share_of(["a"], Selection(), Config()).campaign == "a04527313018b234"
