"""A passing campaign is harmed and sent by every path. No harm may end in a pass, or make another look better."""

import os
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st
from msgspec.structs import replace
from support import write
from support.measured import LATENCY, stand_in

from benchenv.plan.host import probe_host

INSTALLS = ("a", "b", "c")
HARMS = (
    "slower",
    "slower still",
    "not a number",
    "missing",
    "stopped",
    "lost record",
    "another host",
    "another binary",
)
# How bad each exit code is. 2 is a refusal to go on.
BADNESS = {0: 0, 3: 1, 2: 2, 1: 2}

# Each launch takes the next word of the file `todo` in its prefix: a latency, `nan`, or `stop` for Ctrl-C.
BODY = f"""todo=$(dirname "$0")/../todo
read -r word rest <"$todo" && echo "$rest" >"$todo"
[ "$word" != stop ] || {{ kill -INT {os.getpid()}; sleep 5; }}
table() {{ {LATENCY}; }}
if [ "$word" = nan ]; then table | sed 's/80.00/  nan/'; else LATENCY=$word table; fi"""


@dataclass(frozen=True)
class Route:
    sharded: bool
    resumed: bool
    latest: bool
    allow_skips: bool
    #: The threshold is in the config. The baseline is an option, which --resume may be given without.
    judged_by: str
    bare_resume: bool


routes = st.builds(Route, *[st.booleans()] * 4, st.sampled_from(["threshold", "baseline"]), st.booleans())


@pytest.fixture
def outcome(cli, tmp_path):
    numbers = count()

    def campaign(route, harms):
        """The exit code that a user ends with. Bad values hit install a, `missing` b, and the rest c."""
        (folder := tmp_path / str(next(numbers))).mkdir()
        os.chdir(folder)
        for name in INSTALLS:
            stand_in(name, BODY)
            stand_in(name, "exit 1", "osu_bw")
            write(Path(name, "todo"), "\n")
        installs = ", ".join(f"{{prefix: {name}, mpiexec: ./mpiexec}}" for name in INSTALLS)
        config = f"installs: [{installs}]\nrun: {{benchmarks: osu_latency, args: -m 1:8, repeat: 2, interleave: no}}\n"
        threshold = "thresholds: {benchmark: osu_latency, size: 8, value: 80}"
        write(Path("benchenv.yaml"), config + (threshold if route.judged_by == "threshold" else ""))
        judging = []
        if route.judged_by == "baseline":
            cli("run", "--repeat", 1, "--out", "good").expect(0)
            cli("baseline", "good").expect(0)
            judging = ["--baseline", "benchenv-baseline.json"]
        skips = ["--allow-skips"] if route.allow_skips else []
        parts = [["--shard", f"{n}/3"] for n in (1, 2, 3)] if route.sharded else [[]]
        for number, part in enumerate(parts if route.latest else []):
            cli("run", *part, *judging, *skips, "--out", f"nightly/1/{number}").expect(0)

        latencies = {"slower": "12 12", "slower still": "12 90"}
        words = next((latencies[harm] for harm in ("slower still", "slower") if harm in harms), "10 10").split()
        write(Path("a/todo"), " ".join([words[0], "nan" if "not a number" in harms else words[1]]) + "\n")
        resumed = route.resumed or bool({"another host", "another binary"} & harms)
        if resumed or "stopped" in harms:
            write(Path("c/todo"), "10 stop stop\n" if "stopped" in harms else "10 stop\n")
        if "missing" in harms:
            Path("b/bin/osu_latency").unlink()
        outs = [f"nightly/2/{number}" for number in range(len(parts))]
        codes = [cli("run", *part, *judging, *skips, "--out", out).code for part, out in zip(parts, outs, strict=True)]

        if "another binary" in harms:
            stand_in("c", f"{BODY}\n# rebuilt")
        with pytest.MonkeyPatch.context() as patch:
            if "another host" in harms:
                patch.setattr("benchenv.plan.make.probe_host", lambda env: replace(probe_host(env), name="other"))
            if resumed:
                options = [] if route.bare_resume else [*parts[-1], "--repeat", 2, *skips]
                codes[-1] = cli("run", "--resume", *options, "--out", outs[-1]).code
        if "lost record" in harms:
            Path(outs[-1], "record.json").unlink()
            if route.sharded:
                shutil.rmtree(outs[-1])
        report = cli("report", "nightly", *(["--latest"] if route.latest else [])).code
        # The exit code of a whole campaign is that of its report, unless --resume refused or the record was lost since.
        assert route.sharded or codes[0] in (report, 2) or "lost record" in harms
        return report

    return campaign


@pytest.mark.slow
@settings(max_examples=40)
@given(routes, st.sampled_from(HARMS), st.sampled_from(HARMS))
def test_no_harm_passes_and_a_second_never_helps(outcome, route, first, second):
    one, both = outcome(route, {first}), outcome(route, {first, second})
    if first in ("slower", "slower still", "not a number"):
        assert one == 1
    elif first == "missing":
        assert one == (0 if route.allow_skips else 3)
    else:
        assert one != 0
    assert BADNESS[both] >= BADNESS[one]


@pytest.mark.slow
@settings(max_examples=12)
@given(routes)
def test_with_no_harm_every_route_passes(outcome, route):
    assert outcome(route, set()) == 0
