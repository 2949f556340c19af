"""Campaigns that are killed, that meet each other, or that cannot write."""

import os
import random
import subprocess
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from support import command, write
from support.cluster import until
from support.measured import LATENCY, runs, saved, stand_in

from benchenv import load_record
from benchenv.base.files import write_atomically
from benchenv.record.baseline import load_baseline

OUT = Path("benchenv-results")
RUNS = 12


def arguments(body=LATENCY, number=RUNS):
    """Each run notes its own name when it starts."""
    cases = ",".join(map(str, range(1, number)))
    return [
        "run",
        *stand_in("osu", f'echo "${{CASE-0}}" >>launches\n{body}'),
        "--args",
        "-m 1:8",
        "--sweep",
        f"CASE={cases}",
    ]


def start(*args):
    return subprocess.Popen(command(*args), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def case(run):
    return run.setting.get("CASE", "0")


def until_there(path, child):
    while not path.exists() and child.poll() is None:
        time.sleep(0.001)


@pytest.mark.slow
def test_sigkill_at_50_moments(cli, tmp_path, monkeypatch):
    """The moments lie between the first record and the end. Before it, nothing has been done that could be lost."""
    with start(*arguments()) as child:
        until_there(OUT / "record.json", child)
        begun = time.monotonic()
        assert child.wait() == 0
    span, rng, progress = time.monotonic() - begun, random.Random(8), set()
    for trial in range(50):
        (tmp_path / str(trial)).mkdir()
        monkeypatch.chdir(tmp_path / str(trial))
        with start(*arguments()) as child:
            until_there(OUT / "record.json", child)
            time.sleep(rng.uniform(0, span))
            child.kill()
        first = load_record(OUT)
        recorded = {case(run) for run in first.runs if run.status == "passed"}
        ended = {path.stem.partition("CASE-")[2] or "0" for path in OUT.glob("logs/*/*.result")}
        assert len(first.runs) == RUNS
        assert recorded <= ended
        assert first.finished is None or len(recorded) == RUNS
        progress.add(len(ended))

        cli("run", "--resume").expect(0)
        launches = Counter(Path("launches").read_text().split())
        assert sorted(map(case, load_record(OUT).runs)) == sorted(launches) == sorted(map(str, range(RUNS)))
        # Only the run that was under way, and so has no result, may be started again.
        again = [name for name, times in launches.items() if times > 1]
        assert launches.total() <= RUNS + 1
        assert not ended.intersection(again)
    assert len(progress) > RUNS / 3


def test_a_resumed_record_never_has_fewer_results(cli):
    args = arguments(f'[ "${{CASE-}}" != 2 ] || [ -e go ] || {{ kill -INT {os.getpid()}; sleep 5; }}\n{LATENCY}', 3)
    cli(*args).expect(3)
    write(Path("go"), "")
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("benchenv.campaign.journal.save_record", lambda record, *_, **__: seen.append(record))
        cli("run", "--resume").expect(0)
    assert min(sum(run.status == "passed" for run in record.runs) for record in seen) == 2


def test_a_second_invocation_is_refused_and_harms_nothing(cli):
    args = arguments(f"until [ -e go ]; do sleep 0.05; done\n{LATENCY}", 2)
    with start(*args) as first:
        try:
            until(Path("launches").exists)
            for more in ([], ["--resume"]):
                assert "another benchenv is writing here" in cli(*args, *more).expect(2).stderr
        finally:
            write(Path("go"), "")
        assert first.wait() == 0
    assert [run.status for run in load_record(OUT).runs] == ["passed"] * 2


def test_baselines_that_are_saved_at_once_all_arrive():
    children = [start("baseline", saved(f"r{n}", runs(f"cell{n}", 1)), "--out", "b.json") for n in range(6)]
    assert [child.communicate() and child.returncode for child in children] == [0] * 6
    assert len(load_baseline(Path("b.json")).results) == 6


@pytest.fixture
def small_disk():
    OUT.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", OUT], capture_output=True)
    if mounted.returncode:
        pytest.skip("this needs the right to mount a tmpfs")
    yield OUT.absolute()
    subprocess.run(["umount", OUT], check=True)


def contents():
    return {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file() and path.name != "filler"}


@pytest.mark.parametrize("trouble", ["No space left", "Read-only file system"])
def test_earlier_results_are_kept(cli, small_disk, trouble):
    args = arguments(number=2)
    cli(*args).expect(0)
    cli("baseline", OUT, "--out", OUT / "b.json").expect(0)
    before = contents()
    if trouble == "No space left":
        with suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(2**21))
    else:
        subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    for again in (
        args,
        ["run", "--resume"],
        ["baseline", OUT, "--out", OUT / "b.json"],
        ["report", OUT, "--out", OUT / "report.md"],
    ):
        assert trouble in cli(*again).expect(2).stderr
    assert contents() == before


def test_a_disk_that_fills_up_fails_no_run(cli, small_disk):
    filling = f'[ "${{CASE-}}" != 1 ] || [ -e go ] || head -c 2M /dev/zero >{small_disk}/filler 2>/dev/null'
    assert "No space left" in cli(*arguments(f"{filling}\n{LATENCY}", 3)).expect(2).stderr
    assert "failed" not in [run.status for run in load_record(OUT).runs]
    (small_disk / "filler").unlink()
    write(Path("go"), "")
    cli("run", "--resume").expect(0)
    assert Path("launches").read_text().split() == ["0", "1", "1", "2"]


def test_links_and_pipes_are_not_replaced():
    Path("link").symlink_to(write(Path("published/page"), "old"))
    write_atomically(Path("link"), "new")
    assert Path("published/page").read_text() == "new"
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(Path("pipe"), "through")
        assert reader.read() == b"through"
