"""Campaigns that are given further runs after earlier ones have been judged."""

import platform
from pathlib import Path

import pytest
from support import program
from support.measured import LATENCY, stand_in

from benchenv import AddedRun, CampaignRequest, InputError, load_record, run_campaign, verdict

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
