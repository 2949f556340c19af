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
