"""Runs on a real Slurm with two nodes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
from support import ROOT, benchenv, causes, command, program, shared, write
from support.cluster import GOOD, outcomes, record, scripted, slurm
from support.logs import nccl
from support.measured import LATENCY
from support.smi import nvidia_smi

pytestmark = pytest.mark.usefixtures("cluster")


def shellcheck(*files):
    assert files
    subprocess.run(["shellcheck", *files], check=True)


def test_the_canary_is_built_in_a_job_and_runs_on_both_nodes_before_the_rest(cli, mpiexec, mvapich):
    args = ("--prefix", mvapich, "--benchmark", "canary_mpi,osu_hello", "--build-partition", "single")
    printed = cli("test", "--offline", *args, "--dry-run").expect(0).stdout
    assert (printed.count("#!/usr/bin/env bash"), Path("benchenv-results").exists()) == (5, False)
    result = cli("test", "--offline", *args).expect(0)
    jsonschema.validate(result.record, json.loads((ROOT / "docs/record.schema.json").read_text()))
    canary = result.record["runs"][:2]
    assert [(run["suite"], len(run["hosts"]), run["tables"][0]["ranks"]) for run in canary] == [
        ("canary", 1, 2),
        ("canary", 2, 2),
    ]
    assert "libmpi.so" in canary[1]["libraries"]["mpi"]
    assert {node["name"] for node in result.record["nodes"] if node["os"] and node["cpus"]} == {"n1", "n2"}
    assert [job["state"] for job in result.record["jobs"]] == ["COMPLETED"] * 5
    assert result.stderr.index("canary_mpi on 2 nodes") < result.stderr.index("mvapich on 2 nodes")
    shellcheck(*result.out.glob("jobs/*/job.sh"), *result.out.glob("logs/*/*.sh"))

    run = cli("run", "--suite", "canary", "--launcher", "srun", "--nodes", "2", "--ranks", "4").expect(0).run
    assert (run["argv"][:2], run["hosts"], run["tables"][0]["ranks"]) == (["srun", "--mpi=pmix"], ["n1", "n2"], 4)


@pytest.mark.parametrize(("launcher", "word"), [("srun", "--mpi=pmi2"), ("mpiexec", "-ppn")])
def test_the_real_osu_passes_across_both_nodes(cli, mvapich, launcher, word):
    result = cli("run", "--prefix", mvapich, "--nodes", "2", "--launcher", launcher).expect(0)
    runs = result.record["runs"]
    assert (len(runs), len(result.record["jobs"])) == (10, 1)
    assert all(run["hosts"] == ["n1", "n2"] and word in run["argv"] for run in runs)


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [(["--pmi", "pmix"], "launcher-pmi-mismatch", 1), (["--args", "-m 1:4 D D"], "device-buffers-ignored", 0)],
)
def test_the_real_osu_fails_with_the_cause_named(cli, mvapich, options, cause, status):
    run = cli("run", "--prefix", mvapich, "--nodes", "2", "--benchmark", "osu_bw", *options).expect(1).run
    assert (causes(run)[0], bool(run["exit_status"])) == (cause, bool(status))


def test_launchers_that_put_all_ranks_on_one_node_are_caught(cli, mvapich):
    write(Path("benchenv.yaml"), "site: {mpiexec_args: -ppn 2}")
    run = cli("run", "--prefix", mvapich, "--nodes", "2", "--benchmark", "osu_latency").expect(1).run
    assert causes(run) == ["wrong-hosts"]


TWO_NODES = ["--nodes", "2", "--gpus-per-node", "1"]


@pytest.mark.parametrize(
    ("log", "args", "options", "cause"),
    [
        ("corpus/nccl-allreduce-gh200-2node-v2.18", "-b 1M -e 128M -f 2", TWO_NODES, None),
        (
            "corpus/nccl-allreduce-a100-2node-efa-tagged",
            "-b 8 -e 4G -f 2 -g 8",
            [*TWO_NODES, "--transport", "efa"],
            None,
        ),
        (
            "corpus/rccl-allreduce-mi300x-1node",
            "-b 8 -e 8G -f 2 -g 8",
            ["--nodes", "1", "--ranks", "1", "--suite", "rccl-tests"],
            None,
        ),
        ("corpus/nccl-allreduce-gh200-2node-v2.18", "-b 1M -e 128M -f 2", ["--nodes", "2"], "wrong-rank-count"),
        ("failures/run-wrong-results", "-b 1M -e 4M -f 2", ["--nodes", "1"], "wrong-results"),
        (
            "corpus/nccl-allreduce-a100-2node-efa-tagged",
            "-b 8 -e 4G -f 2 -g 8",
            [*TWO_NODES, "--transport", "IB"],
            "wrong-transport",
        ),
        ("failures/run-socket-fallback", "-b 1M -e 4M -f 2", TWO_NODES, "socket-fallback"),
    ],
)
def test_replayed_logs(cli, log, args, options, cause):
    replay = scripted(f"cat {shared(f'{log}.log')}", "all_reduce_perf", args)
    assert causes(cli(*replay, *options).expect(1 if cause else 0).run)[:1] == ([cause] if cause else [])


@pytest.mark.parametrize(("network", "code"), [("IB", 0), ("Socket", 1)])
@pytest.mark.parametrize("variable", ["NCCL_DEBUG=WARN", "NCCL_DEBUG_SUBSYS=COLL"])
def test_a_quieter_nccl_does_not_hide_a_fall_back_to_sockets(cli, variable, network, code):
    body = f"""echo "$NCCL_DEBUG ${{NCCL_DEBUG_SUBSYS-}}" >>{Path("seen").absolute()}
if [ "$NCCL_DEBUG" = INFO ] && [[ ${{NCCL_DEBUG_SUBSYS-INIT}} = *INIT* ]]; then
    echo "$SLURMD_NODENAME:7:7 [0] NCCL INFO Using network {network}" >"${{NCCL_DEBUG_FILE/.%h.%p/.$SLURMD_NODENAME.7}}"
fi
cat <<'END'\n{nccl().replace("node1 device  1", "node2 device  1")}END"""
    result = cli(*scripted(body, "all_reduce_perf", "-b 8 -e 32 -f 2"), *TWO_NODES, "--env", variable).expect(code)
    check, timed = result.record["runs"]
    assert (check["variant"], causes(check), timed["status"]) == ("network check", ["socket-fallback"][:code], "passed")
    assert variable.partition("=")[2] in Path("seen").read_text().splitlines()[-1]
    assert f"{variable} hides the network" in result.stdout


def test_a_node_that_misses_a_threshold_is_named(cli):
    write(Path("benchenv.yaml"), "thresholds: {benchmark: osu_latency, size: 8, value: 80}")
    body = f'[ "$SLURMD_NODENAME" = n1 ] || LATENCY=30\n{LATENCY}'
    stdout = cli(*scripted(body, args="-m 1:8"), "--each-node").expect(1).stdout
    assert "Nodes that failed: n2\nNodes that passed: n1\n" in stdout


def test_gpus_are_asked_for_and_sampled_on_the_nodes(cli, tmp_path, monkeypatch):
    nvidia_smi(tmp_path / "bin", f"0, $(cat {tmp_path}/ecc.$SLURMD_NODENAME 2>/dev/null || echo 0), 0x20")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    log = (
        nccl(ranks=range(4)).replace("node1 device  2", "node2 device  2").replace("node1 device  3", "node2 device  3")
    )
    body = (
        f"echo $CUDA_VISIBLE_DEVICES >>{tmp_path}/visible; sleep 1.5; echo 2 >{tmp_path}/ecc.n2\ncat <<'END'\n{log}END"
    )
    result = cli(*scripted(body, "all_reduce_perf", "-b 8 -e 32 -f 2"), "--nodes", "2", "--gpu-type", "h100").expect(1)
    assert Path("visible").read_text().split() == ["0,1"] * 4
    assert causes(result.run) == ["ecc-uncorrected", "gpu-throttled"]
    assert sorted(
        (each["node"], each["gpu"], each["metrics"]["ecc_uncorrected"]) for each in result.run["telemetry"]
    ) == [
        ("n1", 0, 0),
        ("n1", 1, 0),
        ("n2", 0, 2),
        ("n2", 1, 2),
    ]
    assert "2 x NVIDIA H100 (driver 580.65.06)" in (result.out / "report.md").read_text()
    assert "#SBATCH --gpus-per-node=h100:2" in next(result.out.glob("jobs/*/job.sh")).read_text()
    shellcheck(*result.out.glob("jobs/*/job.sh"))


def test_each_node_names_the_one_that_fails(cli):
    args = scripted(f'[ "$SLURMD_NODENAME" = n1 ] || exit 9\n{GOOD}')
    result = cli(*args, "--each-node", "--nodelist", "n[1-2]").expect(1)
    assert [(run["node"], run["status"]) for run in result.record["runs"]] == [("n1", "passed"), ("n2", "failed")]
    assert "Nodes that failed: n2\nNodes that passed: n1\n" in result.stdout


def test_a_run_that_hangs_does_not_take_the_next_with_it(cli, tmp_path):
    args = scripted(f"if [ $SLURM_PROCID = 0 ] && mkdir {tmp_path}/first; then sleep 600; fi 2>/dev/null\n{GOOD}")
    runs = cli(*args, "--nodes", "2", "--repeat", "2", "--timeout", "3").expect(1).record["runs"]
    assert outcomes(runs) == [("failed", "hang"), ("passed",)]


@pytest.mark.parametrize("launcher", ["srun", "mpiexec"])
def test_inside_an_allocation_nothing_is_submitted(mvapich, launcher):
    args = ("run", "--prefix", mvapich, "--benchmark", "osu_latency", "--nodes", "1,2,3", "--launcher", launcher)
    assert subprocess.run(["salloc", "--nodes=2", *command(*args)], capture_output=True).returncode == 3
    one, two, three = record()["runs"]
    assert (one["status"], one["hosts"], two["status"], two["hosts"]) == ("passed", ["n1"], "passed", ["n1", "n2"])
    assert (one["job"], three["reason"]) == (two["job"], "needs 3 nodes and the allocation has 2 usable")


ODD = "a 'b' \"c\" $(touch hacked) `touch hacked` \\ # ;\nd"


@pytest.mark.parametrize("launcher", ["srun", "openmpi", "hydra"])
def test_odd_text_reaches_the_benchmark_unchanged(cli, tmp_path, mvapich, mpiexec, launcher):
    config = {"run": {"env": {"NCCL_X": ODD, "MY_TOKEN": "t0ps3cret"}, "args": ["-m", "1:8", "-c", ODD]}}
    write(Path("benchenv.yaml"), json.dumps(config | {"slurm": {"options": ["--comment=" + ODD[:-2]]}}))
    body = f'printf "%s|" "$4" "$NCCL_X" "$MY_TOKEN" >{tmp_path}/seen.$SLURMD_NODENAME\n'
    body += f'[ "${{OMPI_COMM_WORLD_RANK:-${{PMI_RANK:-$SLURM_PROCID}}}}" = 0 ] || exit 0\n{GOOD}'
    write(Path(ODD, "bin/osu_latency"), f"#!/bin/bash\n{body}\n", executable=True)
    how = {
        "srun": ["--pmi", "none"],
        "openmpi": ["--mpiexec", mpiexec],
        "hydra": ["--mpiexec", mvapich / "bin/mpiexec"],
    }
    out = Path("out 'x' \"y\" $(touch hacked) #z")
    cli("run", "--prefix", ODD, "--benchmark", "osu_latency", "--nodes", "2", *how[launcher], "--out", out).expect(0)
    assert Path("seen.n1").read_text() == Path("seen.n2").read_text() == f"{ODD}|{ODD}|t0ps3cret|"
    assert not list(tmp_path.rglob("hacked"))
    assert not [file for file in out.rglob("*") if file.is_file() and b"t0ps3cret" in file.read_bytes()]
    (job,) = record(out)["jobs"]
    assert slurm("squeue", "-h", "-t", "all", "-j", job["id"], "-o", "%k") == ODD[:-2]
    # The script's own #SBATCH lines say the same as the command line that benchenv gives.
    again = slurm("sbatch", "--parsable", "--hold", out / job["script"])
    assert (
        slurm("squeue", "-h", "-j", again, "-o", "%k|%Z") == f"{ODD[:-2]}|{out.absolute() / Path(job['script']).parent}"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--partition", "gpus"], "Did you mean 'gpu'?"),
        (["--partition", "a b"], "not a plain name"),
        (["--nodelist", "n[1-3]"], "unknown node of this partition 'n3'"),
        (["--account", "$(id)"], "not a plain name"),
        (["--slurm-option=--wait"], "sets the sbatch option --wait itself"),
        (["--slurm-option=--part=single"], "sets the sbatch option"),
        (["--slurm-option=-vN1"], "sets the sbatch option"),
        (["--slurm-option=--comment=a\nb"], "not one sbatch option"),
        (["--out", "50%j"], "Slurm cannot write"),
        (["--args", "a : b"], "start of another program"),
        (["--scheduler", "local"], "cannot go with it"),
        (["--resume"], "no campaign to resume"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(cli, options, message):
    assert message in cli(*scripted(GOOD), *options).expect(2).stderr
    assert list(Path().iterdir()) == [Path("install")]


def test_architectures_choose_the_partition(cli):
    matrix = "matrix: {suites: nccl-tests, toolchains: gompi/2025b, gpu_archs: [sm_80, sm_90]}\n"
    write(Path("benchenv.yaml"), matrix + "slurm: {partitions: {sm_80: single, sm_90: gpu, gfx942: absent}}")
    (cell,) = json.loads(cli("plan", "--format", "json", "--benchmark", "all_reduce_perf").expect(0).stdout)["cells"]
    assert [(run["partition"], run["nodes"], run["ranks"]) for run in cell["runs"]] == [
        ("single", 1, 2),
        ("single", 2, 4),
        ("gpu", 1, 2),
        ("gpu", 2, 4),
    ]


def test_the_real_osu_in_a_real_apptainer_container(apptainer, mvapich, tmp_path):
    """The image is a folder that borrows this machine's /usr."""
    for folder in ("usr", "etc", "tmp", "proc", "sys", "dev", "root", "var/tmp", "opt/mpi"):
        Path("image", folder).mkdir(parents=True)
    for link in (path for path in Path("/").iterdir() if path.is_symlink()):
        Path("image", link.name).symlink_to(link.readlink())
    shutil.copy("/etc/passwd", "image/etc")
    write(Path("image/.singularity.d/env/90-image.sh"), "export NCCL_X=image\n")
    body = f'printf %s "$NCCL_X" >{tmp_path}/benchenv-results/seen\nexec /mpi/libexec/*/mpi/pt2pt/osu_latency "$@"'
    program(Path("image/opt/mpi/osu_latency"), body)
    install = {
        "image": "image",
        "suite": "osu",
        "path": "/opt/mpi",
        "mounts": ["/usr", f"{mvapich}:/mpi:ro"],
        "options": "--no-privs",
    }
    write(Path("benchenv.yaml"), json.dumps({"installs": [install], "run": {"env": {"NCCL_X": ODD}}}))
    env = {"PATH": f"{apptainer.parent}:{os.environ['PATH']}"}
    result = benchenv(
        "run", "--offline", "--benchmark", "osu_latency", "--nodes", "2", "--pmi", "pmi2", env=env
    ).expect(0)
    assert (result.run["hosts"], (result.out / "seen").read_text()) == (["n1", "n2"], ODD)
    benchenv("run", "--offline", "--benchmark", "osu_latency", "--mpiexec", mvapich / "bin/mpiexec", env=env).expect(0)


def test_an_allocation_that_ends_leaves_its_runs_to_another(tmp_path):
    body = f"""[ "$SLURM_PROCID" = 0 ] || exit 0
echo >>{tmp_path}/starts
if [ "$(wc -l <{tmp_path}/starts)" = 2 ]; then scancel "$SLURM_JOB_ID"; sleep 60; fi
{GOOD}"""
    write(Path("osu/bin/osu_latency"), f"#!/bin/bash\n{body}\n", executable=True)
    args = ("run", "--prefix", "osu", "--benchmark", "osu_latency", "--args", "-m 1:8 -c", "--nodes", "1")
    salloc = ["salloc", "--nodes=1", "--ntasks=2"]
    first = [*salloc, "--nodelist=n2", "setsid", "--wait", *command(*args, "--pmi", "none", "--repeat", "3")]
    subprocess.run(first, capture_output=True)
    runs = record()["runs"]
    assert [(run["status"], causes(run)) for run in runs[1:]] == [("skipped", ["job-cancelled"])] * 2

    done = subprocess.run([*salloc, "--nodelist=n1", *command("run", "--resume")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [run["hosts"] for run in record()["runs"]] == [["n2"], ["n1"], ["n1"]]


def test_installs_take_turns_in_one_job_over_a_sweep_of_nodes_and_settings(cli):
    for name in "ab":
        args = scripted(
            f'[ "$SLURM_PROCID" != 0 ] || echo -n "{name}${{X-}} " >>{Path.cwd()}/order.$SLURM_NNODES\n{GOOD}',
            prefix=name,
        )
    record = cli(*args, "--prefix", "a", "--nodes", "1,2", "--repeat", 2, "--sweep", "X=1").expect(0).record
    assert [Path(f"order.{nodes}").read_text() for nodes in (1, 2)] == ["b b1 a a1 a1 a b1 b "] * 2
    assert len(record["jobs"]) == 2
    assert cli("compare", "benchenv-results", "--a", "@a").expect(0).stdout.count("B is the same") == 4


@pytest.mark.parametrize(("fabric", "code"), [("efa", 0), ("infiniband", 1)])
def test_a_preset_states_the_transport(cli, fabric, code):
    log = shared("corpus/nccl-allreduce-a100-2node-efa-tagged.log")
    replay = scripted(f"cat {log}", "all_reduce_perf", "-b 8 -e 4G -f 2 -g 8")
    run = cli(*replay, *TWO_NODES, "--fabric", fabric).expect(code).run
    assert causes(run) == ["wrong-transport"] * code + ["fabric-setting-open"]
