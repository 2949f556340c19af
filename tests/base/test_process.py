import os
import subprocess

import psutil
import pytest
from hypothesis import given, settings, strategies as st

from benchenv.base import process, shell

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run(code, log, timeout=30):
    return process.run_logged(["bash", "-c", code], log, env=os.environ, timeout=timeout)


@pytest.fixture(params=["pidfd", "no-pidfd"])
def each_way_to_wait(request, monkeypatch):
    if request.param == "no-pidfd":
        monkeypatch.delattr(os, "pidfd_open", raising=False)


@pytest.mark.usefixtures("each_way_to_wait")
def test_both_streams_reach_the_log(tmp_path):
    outcome = run("echo out; echo err >&2; exit 7", tmp_path / "log")
    assert (outcome.exit_status, outcome.stopped_by) == (7, None)
    assert (tmp_path / "log").read_text() == "out\nerr\n"


@pytest.mark.parametrize(
    "start",
    [
        "sleep 300 & echo $!",
        "(setsid sleep 300 & echo $!)",
        "(env -i sleep 300 & echo $!)",
        "setsid env -i sleep 300 & echo $!",
        "trap '' TERM; sleep 300 & echo $!",
    ],
    ids=["child", "daemon", "no-environment", "own-session-and-no-environment", "deaf"],
)
@pytest.mark.slow
def test_the_time_limit_ends_every_process(tmp_path, start):
    outcome = run(f"{start}; sleep 300", tmp_path / "log", timeout=1)
    assert outcome.stopped_by == "time limit"
    assert not alive(int((tmp_path / "log").read_text().split()[0]))


def test_a_command_that_ends_leaves_nothing_behind_and_spares_others(tmp_path):
    with subprocess.Popen(["sleep", "300"]) as bystander:
        outcome = run("setsid sleep 300 & echo $!", tmp_path / "log")
        spared = bystander.poll() is None
        bystander.kill()
    assert spared
    assert outcome.exit_status == 0
    assert not alive(int((tmp_path / "log").read_text()))


@pytest.mark.slow
def test_a_daemon_that_is_just_loading_its_program_is_ended(tmp_path):
    """The moment is short, and about one try in a hundred meets it."""
    for _ in range(300):
        run("setsid sleep 300 & echo $!", tmp_path / "log")
        assert not alive(int((tmp_path / "log").read_text()))


@pytest.mark.parametrize("newest", ["real", "started-again", "not-known"])
def test_what_a_brief_command_leaves_is_ended_however_pids_were_given_out(tmp_path, monkeypatch, newest):
    monkeypatch.setattr(process, "_BRIEF_SECONDS", 60)
    (tmp_path / "started-again").write_text("1\n")
    if newest != "real":
        monkeypatch.setattr(process, "_NEWEST_PID", tmp_path / newest)
    run("(setsid sleep 300 & echo $!); (env -i sleep 300 & echo $!)", tmp_path / "log")
    assert [alive(int(pid)) for pid in (tmp_path / "log").read_text().split()] == [False, False]


@pytest.mark.usefixtures("each_way_to_wait")
def test_endless_output_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 1000)
    assert run("while :; do echo word; done", tmp_path / "log").stopped_by == "output limit"


def test_a_program_that_cannot_start_is_an_outcome(tmp_path):
    outcome = process.run_logged([str(tmp_path / "absent")], tmp_path / "log", env={}, timeout=1)
    assert outcome.exit_status == 127
    assert "cannot start" in (tmp_path / "log").read_text()


@settings(max_examples=40)
@given(purpose=TEXT, value=TEXT, word=TEXT)
def test_scripts_pass_any_text_through_unchanged(tmp_path, purpose, value, word):
    argv = ["bash", "-c", 'printf "%s\\0%s" "$VALUE" "$1"', "-", word]
    (tmp_path / "script").write_bytes(shell.script(purpose, shell.exports({"VALUE": value}), argv).encode())
    assert subprocess.check_output(["bash", tmp_path / "script"]) == f"{value}\0{word}".encode()
