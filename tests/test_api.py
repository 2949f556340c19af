"""The Python API, with no YAML file and no command line."""

import dataclasses
from functools import partial
from pathlib import Path

import click
import pytest
from support import write
from support.measured import LATENCY, stand_in

import benchenv
from benchenv import CampaignRequest, Config, InputError, InstallEntry, RunOptions, Selection, Threshold
from benchenv.cli import benchenv as commands

SETTINGS = {
    "installs": [{"prefix": Path("osu"), "mpiexec": "./mpiexec"}],
    "run": {"benchmarks": "osu_latency", "args": "-m 1:8", "repeat": 2, "env": {"LATENCY": 20}},
    "thresholds": [{"benchmark": "osu_latency", "size": 8, "value": "100 us"}],
}


def test_a_mapping_is_read_as_a_file_would_be():
    text = """installs: {prefix: osu, mpiexec: ./mpiexec}
run: {benchmarks: [osu_latency], args: -m 1:8, repeat: 2, env: {LATENCY: 20}}
thresholds: {benchmark: osu_latency, size: 8, value: 100 us}"""
    assert benchenv.load_config(SETTINGS) == benchenv.load_config(path=write(Path("benchenv.yaml"), text))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"run": {"repeats": 2}}, "run: unknown key 'repeats'.*Did you mean 'repeat'"),
        ({"run": {"repeat": 0}}, "run.repeat: '0' is not"),
        ({"run": {"args": object()}}, "only text, numbers, paths"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(settings, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        benchenv.load_config(settings)


def test_a_config_of_python_values_is_run_and_judged():
    stand_in("osu", LATENCY)
    typed = Config(
        installs=(InstallEntry(prefix=Path("osu"), mpiexec="./mpiexec"),),
        run=RunOptions(benchmarks=("osu_latency",), args=("-m", "1:8"), repeat=2, env={"LATENCY": "20"}),
        thresholds=(Threshold("osu_latency", "100 us", size="8"),),
    )
    for config in (typed, benchenv.load_config(SETTINGS)):
        record = benchenv.run_plan(benchenv.make_plan(config), benchenv.CampaignOptions("run"))
        assert [each.status for each in (*record.runs, *record.speed)] == ["passed", "passed", "failed"]
        assert benchenv.verdict(record).word == "FAILED"


def test_one_name_stands_for_a_list_of_one():
    assert Selection(suites="canary", toolchains=["host"]) == Selection(suites=("canary",), toolchains=("host",))
    assert [cell.suite.name for cell in benchenv.make_plan(selection=Selection(suites="canary")).cells] == ["canary"]


def test_a_request_does_what_the_command_line_does(cli):
    typed = cli("run", *stand_in("osu", LATENCY), "--args", "-m 1:8", "--repeat", 2).expect(0).record["runs"]
    options = {"prefix": "osu", "mpiexec": "./mpiexec", "benchmark": "osu_latency", "args": "-m 1:8", "repeat": 2}
    request = CampaignRequest(command="run", out="python", **options)
    assert len(benchenv.dry_run(request)[1]) == 2 and not Path("python").exists()
    runs = benchenv.run_campaign(request).runs
    assert [(run.id, list(run.argv), run.status) for run in runs] == [(r["id"], r["argv"], r["status"]) for r in typed]


@pytest.mark.parametrize("name", ["test", "build", "run"])
def test_each_option_is_a_field_of_the_request(name):
    options = {each.name for each in commands.get_command(click.Context(commands), name).params}
    assert options - {each.name for each in dataclasses.fields(CampaignRequest)} == {"dry_run"}


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (CampaignRequest, "allow_skips", "false"),
        (CampaignRequest, "allow_skips", 1),
        (CampaignRequest, "command", "rn"),
        (CampaignRequest, "args", ["-m", "1:8"]),
        (CampaignRequest, "config", {"run": {}}),
        (CampaignRequest, "env", {"A": "1"}),
        (CampaignRequest, "version", 7.5),
        (benchenv.CampaignOptions, "command", "rn"),
        (Selection, "shard", "1/2"),
        (benchenv.make_plan, "config", {"run": {}}),
        (partial(benchenv.AddedRun, "install", "osu_bw"), "ranks", "2"),
        (partial(benchenv.AddedRun, "install", "osu_bw"), "ranks", -1),
    ],
)
def test_a_value_of_the_wrong_type_is_refused_by_its_name(make, name, value):
    with pytest.raises(InputError) as caught:
        make(**{name: value})
    assert caught.value.place == name


def test_paths_and_text_stand_for_each_other():
    given = CampaignRequest(out="r\udcff", prefix="osu", mpiexec=Path("/m"), image=Path("/i.sif"), nodes=range(1, 3))
    assert (given.out, given.prefix, given.mpiexec) == (Path("r\udcff"), (Path("osu"),), "/m")
    assert (given.image, given.nodes) == (("/i.sif",), (1, 2))


def test_execute_takes_any_true_value_for_a_switch():
    stand_in("osu", LATENCY)
    benchenv.execute(benchenv.make_plan(benchenv.load_config(SETTINGS)), "out", "run", allow_skips=1)
    assert benchenv.load_record(Path("out")).allow_skips is True
