"""Time benchenv beside ReFrame and a bare shell loop. docs/speed.md holds the figures.

Run it after ci/quickstart, with the Python of .benchenv/venv. It installs ReFrame there. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

STATE = Path(__file__).resolve().parents[1] / ".benchenv"
REFRAME = "reframe-hpc==4.10.4"
OSU_ARGS = "-m 1:64 -i 100 -x 10"
RUNS = 20

SITE = """
site_configuration = {
    "systems": [{"name": "here", "hostnames": [".*"], "partitions": [
        {"name": "local", "scheduler": "local", "launcher": "mpiexec", "environs": ["builtin"]}]}],
}
"""
CHECK = """
import reframe as rfm
import reframe.utility.sanity as sn

@rfm.simple_test
class Latency(rfm.RunOnlyRegressionTest):
    case = parameter(range({cases}))
    valid_systems = valid_prog_environs = ["*"]
    executable, executable_opts, num_tasks = {program!r}, {args!r}, 2

    @sanity_function
    def has_its_last_row(self):
        return sn.assert_found(r"^64\\s", self.stdout)

    @performance_function("us")
    def latency(self):
        return sn.extractsingle(r"^64\\s+(\\S+)", self.stdout, 1, float)
"""


def reframe_program():
    folder = STATE / "reframe"
    if not (folder / "bin/reframe").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", REFRAME], check=True)
    return str(folder / "bin/reframe")


def cases(folder):
    """Each command, and what its output must show for it to have done the work."""
    prefix = STATE / "mvapich"
    latency = str(next(prefix.glob("libexec/**/osu_latency")))
    (folder / "site.py").write_text(SITE)
    for number in (RUNS, 1000):
        (folder / f"check{number}.py").write_text(CHECK.format(cases=number, program=latency, args=OSU_ARGS.split()))
    ours, theirs = str(Path(sysconfig.get_path("scripts"), "benchenv")), reframe_program()
    osu = ["--offline", "--prefix", str(prefix), "--benchmark", "osu_latency", "--args", OSU_ARGS]
    launch = f"{shlex.join([str(prefix / 'bin/mpiexec'), '-n', '2', latency])} {OSU_ARGS}"
    # Like ReFrame's 1,000 cases, these differ in a parameter.
    plan = [ours, "plan", *osu, "--format", "json", "--sweep", f"CASE={','.join(map(str, range(1, 1000)))}"]
    reframe = [theirs, "--config-file", "site.py", "--nocolor", "--checkpath"]

    def planned(number):
        return lambda text: len(json.loads(text)["installs"][0]["runs"]) == number

    return {
        "shell loop": (
            ["bash", "-ec", f"for _ in {{1..{RUNS}}}; do {launch}; done"],
            lambda text: text.count("\n64 ") == RUNS,
        ),
        "benchenv run": ([ours, "run", *osu, "--repeat", str(RUNS)], lambda text: f"PASSED: {RUNS} runs" in text),
        "reframe run": (
            [*reframe, f"check{RUNS}.py", "--run", "--exec-policy", "serial"],
            lambda text: f"Ran {RUNS}/{RUNS}" in text,
        ),
        "benchenv plan 1,000": (plan, planned(1000)),
        "benchenv plan 10,000": ([*plan, "--repeat", "10"], planned(10_000)),
        "reframe list 1,000": ([*reframe, "check1000.py", "--list"], lambda text: "Found 1000 check" in text),
        "benchenv --version": ([ours, "--version"], bool),
        "benchenv --help": ([ours, "--help"], lambda text: "Build and test:" in text),
        "reframe --version": ([theirs, "--version"], bool),
    }


def measure(argv, done, env, folder):
    """Seconds, and the peak memory of the largest process in MB."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        child = subprocess.Popen(argv, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        output.seek(0)
        text = output.read()
    if status or not done(text):
        sys.exit(f"{shlex.join(argv)[:200]} did not do its work:\n{text[-2000:]}")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "HOME": folder, "PATH": f"{STATE}/mvapich/bin:{os.environ['PATH']}"}
        # An untimed round gives both their bytecode, and lets ReFrame detect the CPU.
        env["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        commands = cases(Path(folder))
        taken = [{name: measure(*case, env, folder) for name, case in commands.items()} for _ in range(1 + rounds)][1:]

    print(f"{len(os.sched_getaffinity(0))} CPUs, {REFRAME}, median and range of {rounds} interleaved rounds")
    median, peak = {}, {}
    for name in commands:
        times = [each[name][0] for each in taken]
        median[name], peak[name] = statistics.median(times), max(each[name][1] for each in taken)
        print(f"{name:<22}{median[name]:6.2f} s  ({min(times):.2f} to {max(times):.2f})  {peak[name]:4.0f} MB")
    limits = [
        ("benchenv run", "shell loop", 1.2),
        ("benchenv plan 1,000", "reframe list 1,000", 1 / 10),
        ("benchenv plan 10,000", "benchenv plan 1,000", 12),
        ("benchenv --version", "reframe --version", 1 / 3),
        ("benchenv --help", "reframe --version", 1 / 3),
    ]
    results = [(f"{one} / {other}", median[one] / median[other], limit) for one, other, limit in limits]
    results.append(("MB of benchenv plan 10,000", peak["benchenv plan 10,000"], 200))
    print(f"\nreframe run / shell loop: {median['reframe run'] / median['shell loop']:.3g}")
    for name, value, limit in results:
        print(f"{name}: {value:.3g}, at most {limit:.3g}: {'met' if value <= limit else 'MISSED'}")
    return int(any(value > limit for _, value, limit in results))


if __name__ == "__main__":
    sys.exit(main())
