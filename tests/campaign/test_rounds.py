"""Campaigns that are given further runs after earlier ones have been judged."""

import platform
from dataclasses import replace
from pathlib import Path

import pytest
from support import program, write
from support.measured import LATENCY, stand_in

from benchenv import (
    AddedRun,
    CampaignOptions,
    CampaignRequest,
    InputError,
    load_record,
    plan_request,
    run_campaign,
    run_plan,
    verdict,
)

INSTALL = "osu-micro-benchmarks@osu"
RESUME = CampaignRequest(command="run", resume=True)


def request(body=LATENCY):
    stand_in("osu", f'echo "$*" >>starts\n{body}')
    return CampaignRequest(command="run", prefix="osu", mpiexec="./mpiexec", benchmark="osu_latency", args="-m 1:8")


def three_rounds(record):
    assert all(run.state == "judged" for run in record.runs)
    done = len(record.runs)
    return [AddedRun(INSTALL, "osu_latency", args=f"-m 1:8 -i {done + 1}")] if done < 3 else []


def starts():
    return Path("starts").read_text().splitlines()


def test_each_round_is_planned_from_the_results_before_it():
    record = run_campaign(request(), next_round=three_rounds)
    assert [(run.id, run.round) for run in record.runs] == [(f"{INSTALL}/osu_latency/round{n}", n) for n in (1, 2, 3)]
    assert len({run.log for run in record.runs}) == 3
    assert starts() == ["-m 1:8", "-m 1:8 -i 2", "-m 1:8 -i 3"]
    assert verdict(record).exit_code == 0 and load_record(Path("benchenv-results")) == record


def test_a_failure_in_any_round_fails_the_campaign():
    record = run_campaign(request(f'[ "$4" != 2 ] || exit 1\n{LATENCY}'), next_round=three_rounds)
    assert ([run.status for run in record.runs], verdict(record).exit_code) == (["passed", "failed", "passed"], 1)


class InterruptAt:
    def __init__(self, number):
        self.number = number

    def started(self, label, done, total):
        if done + 1 == self.number:
            raise KeyboardInterrupt

    def finished(self, entry):
        pass


@pytest.mark.parametrize("round", [1, 2, 3])
def test_it_resumes_in_any_round_and_repeats_no_run(round):
    first = run_campaign(request(), next_round=three_rounds, progress=InterruptAt(round))
    assert (len(first.runs), first.finished, verdict(first).exit_code) == (round, None, 3)
    record = run_campaign(RESUME, next_round=three_rounds)
    assert (verdict(record).exit_code, record.id, len(record.runs), len(starts())) == (0, first.id, 3, 3)
    assert run_campaign(RESUME).runs == record.runs


def test_the_command_line_finishes_a_round_but_does_not_call_the_campaign_finished(cli):
    run_campaign(request(), next_round=three_rounds, progress=InterruptAt(2))
    result = cli("run", "--resume", "--allow-skips").expect(3)
    assert [run["status"] for run in result.record["runs"]] == ["passed"] * 2
    assert "may have further rounds" in result.stderr


def test_each_campaign_has_an_id_of_its_own():
    assert run_campaign(request()).id != run_campaign(request()).id != ""


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ([AddedRun("osu", "osu_latency")], "unknown install of this campaign"),
        ([AddedRun(INSTALL, "osu_latenzy")], "Did you mean 'osu_latency'"),
        ([AddedRun(INSTALL, "osu_latency", (f"not-{platform.node()}",))], "needs a scheduler"),
        ([AddedRun(INSTALL, "osu_latency"), AddedRun(INSTALL, "osu_latency", ranks=4)], "twice on the same hosts"),
        ([AddedRun(INSTALL, "osu_latency", args=("-m", "1K:4K"))], "1K"),
        ([AddedRun(INSTALL, "osu_latency", args=["a", ":", "b"])], "start of another program"),
    ],
)
def test_a_round_that_cannot_be_run_is_refused_and_the_campaign_can_go_on(added, message):
    with pytest.raises(InputError, match=message):
        run_campaign(request(), next_round=lambda record: added)
    assert verdict(load_record(Path("benchenv-results"))).exit_code == 3
    assert verdict(run_campaign(RESUME, next_round=three_rounds)).exit_code == 0


def test_a_later_round_may_run_another_program_and_its_replacement_is_noticed():
    hello = "printf '# OSU MPI Hello World Test v7.5\\nThis is a test with 2 processes\\n'"
    first = request()
    program(Path("osu/bin/osu_hello"), hello)

    def then_hello(record):
        return [AddedRun(INSTALL, "osu_hello", args=())] if len(record.runs) == 1 else []

    assert [run.status for run in run_campaign(first, next_round=then_hello).runs] == ["passed"] * 2
    program(Path("osu/bin/osu_hello"), "exit 1")
    with pytest.raises(InputError, match="has changed since the campaign began"):
        run_campaign(RESUME)


@pytest.mark.parametrize("latencies", [(16, 3), (3, 16)])
@pytest.mark.parametrize("limit", ["threshold", "baseline"])
def test_a_fast_round_does_not_make_up_for_a_slow_one(cli, latencies, limit):
    asked = request(f"LATENCY=$(cat latency)\n{LATENCY}")
    if limit == "baseline":
        write(Path("latency"), "10")
        run_campaign(asked)
        cli("baseline", "benchenv-results", "--out", "b.json").expect(0)
        asked = replace(asked, baseline="b.json")
    else:
        write(Path("benchenv.yaml"), "thresholds: {benchmark: osu_latency, size: 1, value: 10 us}")

    def retry(record):
        write(Path("latency"), str(latencies[1]))
        return [AddedRun(INSTALL, "osu_latency")] if len(record.runs) == 1 else []

    write(Path("latency"), str(latencies[0]))
    record = run_campaign(asked, next_round=retry)
    assert [each.status for each in record.speed] == ["failed" if each > 10 else "passed" for each in latencies]
    assert record.speed[1].detail.startswith("round 2: ") and verdict(record).exit_code == 1


def test_a_later_round_need_not_measure_the_size_of_a_threshold():
    write(Path("benchenv.yaml"), "thresholds: {benchmark: osu_latency, size: 8, value: 100 us}")
    asked = request(f'({LATENCY}) | if [ "$2" = 1:4 ]; then head -n -1; else cat; fi')
    smaller = [AddedRun(INSTALL, "osu_latency", args="-m 1:4")]
    record = run_campaign(asked, next_round=lambda record: smaller if len(record.runs) == 1 else [])
    assert (len(record.runs), len(record.speed), verdict(record).exit_code) == (2, 1, 0)


@pytest.mark.parametrize("answer", [lambda record: None, lambda record: record.runs, lambda record: AddedRun("a", "b")])
def test_next_round_must_return_added_runs(answer):
    with pytest.raises(InputError, match="the result of next_round"):
        run_campaign(request(), next_round=answer)


def test_a_resumed_run_is_counted_out_of_the_total(cli):
    run_campaign(request())
    assert "[1/1] run osu_latency" in cli("run", "--resume").expect(0).stderr


def test_a_campaign_from_a_plan_says_how_it_is_resumed():
    plan = plan_request(request(), "run")
    first = run_plan(plan, CampaignOptions("run"))
    with pytest.raises(InputError) as caught:
        run_campaign(RESUME)
    assert "the same plan to run_plan" in caught.value.fix
    assert run_plan(plan, CampaignOptions("run", resume=True)).runs == first.runs


@pytest.mark.parametrize(("size", "code"), [(8, 0), (16, 1)])
def test_a_report_holds_a_threshold_to_the_first_round_that_has_its_runs(cli, size, code):
    asked = request()
    program(Path("osu/bin/osu_allreduce"), LATENCY.replace("MPI Latency", "MPI Allreduce Latency"))
    added = [AddedRun(INSTALL, "osu_allreduce")]
    run_campaign(asked, next_round=lambda record: added if len(record.runs) == 1 else [])
    write(Path("limits.yaml"), f"thresholds: {{benchmark: osu_allreduce, size: {size}, value: 100 us}}")
    cli("report", "benchenv-results", "--config", "limits.yaml").expect(code)
