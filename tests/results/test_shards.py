import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from msgspec.structs import replace
from support import records, write
from support.measured import LATENCY, stand_in

from benchenv import render_report
from benchenv.ci.jobs import Work, divide
from benchenv.config import InstallEntry
from benchenv.plan.install_names import report_names
from benchenv.plan.shards import shard_of
from benchenv.record.model import Share
from benchenv.record.store import save_record

BODIES = {"good": LATENCY, "crashes": "exit 7", "slow": f"LATENCY=50\n{LATENCY}", "fine": LATENCY, "also": LATENCY}


def configure(names, more="thresholds: {benchmark: osu_latency, size: 8, value: 80}"):
    for name in names:
        stand_in(name, BODIES[name])
    installs = ", ".join(f"{{prefix: {name}, mpiexec: ./mpiexec}}" for name in names)
    write(Path("benchenv.yaml"), f"installs: [{installs}]\nrun: {{benchmarks: osu_latency, args: '-m 1:8'}}\n{more}")


def cases(path):
    return sorted((c.get("classname"), c.get("name"), [x.tag for x in c]) for c in ET.parse(path).iter("testcase"))


def shards(cli, total=3):
    return [cli("run", "--shard", f"{n}/{total}", "--out", f"all/{n}").code for n in range(1, total + 1)]


@pytest.mark.parametrize(("names", "codes"), [(BODIES, [0, 1, 1]), (["good", "fine", "also"], [0, 0, 0])])
def test_three_shards_merge_to_the_verdicts_of_the_whole(cli, names, codes):
    configure(names)
    whole = cli("run").expect(max(codes))
    assert shards(cli) == codes
    merged = cli("report", "all/1", "all/2", "all/3", "--into", "report").expect(max(codes))
    assert merged.stdout in whole.stdout
    assert cases("report/junit.xml") == cases(whole.out / "junit.xml")
    assert sorted(path.name for path in Path("report").iterdir()) == ["junit.xml", "report.html", "summary.md"]
    assert cli("report", "all", "--format", "junit").stdout == Path("report/junit.xml").read_text()


def test_a_missing_shard_fails(cli):
    configure(["good", "fine", "also"])
    shards(cli)
    for present in (["all/1", "all/3"], ["all/1", "all/3", "all/1"], ["all/1", "all/3", "lost"]):
        assert cli("report", *present, "--into", "report").expect(1).stdout == "FAILED: no record of 1 planned cell\n"
    assert ("install-fine", "(no record)", ["failure"]) in cases("report/junit.xml")
    assert "no record" in Path("report/report.html").read_text()
    cli("report", "all/1").expect(1)
    assert "lacks install-fine, install-also" in cli("report", "all/1", "lost", "--partial").expect(0).stdout
    assert "this report is partial" in cli("report", "all/1", "--partial", "--format", "junit").expect(0).stdout
    cli("report", "all", "lost").expect(2)
    cli("run", "--shard", "2/3", "--repeat", 2, "--out", "other").expect(0)
    plan = write(Path("plan.json"), cli("matrix").stdout)
    assert "the same plan, run options" in cli("report", "all/1", "other", "all/3", "--plan", plan).expect(1).stdout
    cli("report", "all", "--format", "json", "--out", "merged.json").expect(0)
    cli("report", "merged.json", "--plan", plan).expect(0)
    write(Path("all/2/record.json"), '{"schema": 1, "ru')
    for more in ([], ["--partial"]):
        assert "not a benchenv record" in cli("report", "all", *more).expect(1).stdout


def test_results_at_any_depth_are_merged(cli):
    save_record(records.record(runs=[records.run()]), Path("all/1"))
    save_record(records.record(runs=[records.run("failed", "old")]), Path("all/1/previous/x"))
    cli("report", "all").expect(0)
    save_record(records.record(runs=[records.run("failed", "boom")]), Path("all/1/a/b/c/d"))
    cli("report", "all").expect(1)


def test_jobs_for_cells_are_held_to_the_plan(cli):
    configure(["good", "fine", "also"])
    write(Path("plan.json"), cli("plan", "--format", "json", "--cell", "*good,INSTALL-FINE").expect(0).stdout)
    assert "2 planned cells" in cli("report", "all", "--plan", "plan.json", "--into", "report").expect(1).stdout
    cli("run", "--cell", "install-good", "--out", "all/1").expect(0)
    cli("report", "all").expect(0)
    cli("report", "all", "--plan", "plan.json").expect(1)
    cli("run", "--cell", "install-fine", "--out", "all/2").expect(0)
    cli("report", "all", "--plan", "plan.json").expect(0)
    cli("report", "all").expect(1)
    cli("report", "all", "--plan", write(Path("other.json"), "{}")).expect(2)


def test_a_shard_needs_only_its_own_installs(cli):
    configure(["good", "fine"])
    Path("fine").rename("elsewhere")
    cli("run", "--shard", "1/2").expect(0)


def test_a_threshold_that_no_shard_has_fails_the_merge(cli):
    configure(["good", "fine"], "thresholds: {benchmark: osu_bw, value: 1}")
    assert shards(cli, 2) == [0, 0]
    for more in ([], ["--partial"]):
        assert "the threshold of osu_bw on line 3" in cli("report", "all", *more).expect(1).stdout


def test_a_part_never_drops_a_threshold_in_silence(cli):
    configure(["good", "slow"], "thresholds: {benchmark: osu_latency, value: 900, install: slow}")
    assert "line 3 was not judged" in cli("run", "--cell", "install-good").expect(0).stdout
    shards(cli, 2)
    assert "line 3 was not judged" not in cli("report", "all").expect(0).stdout
    for keys in ("install: slow, nodes: 2", "install: install-slow"):
        configure(["good", "slow"], f"thresholds: {{benchmark: osu_latency, value: 900, {keys}}}")
        assert "no run matches" in cli("run", "--cell", "install-slow").expect(2).stderr
    assert "Did you mean 'slow'?" in cli("matrix").expect(2).stderr


def test_installs_in_folders_of_one_name_stay_apart_in_shards(cli):
    def install(mpi, latency):
        stand_in(f"{mpi}/osu", f"LATENCY={latency}\n{LATENCY}")
        return f"{{prefix: {mpi}/osu, mpiexec: ./mpiexec}}"

    config = (
        f"installs: [{install('mpich', 30)}, {install('ompi', 10)}]\nrun: {{benchmarks: osu_latency, args: -m 1:8}}\n"
    )
    write(Path("benchenv.yaml"), config)
    whole = cli("run").expect(0)
    assert [each["name"].partition("@")[2] for each in whole.record["installs"]] == ["mpich/osu", "ompi/osu"]
    cli("baseline", whole.out).expect(0)
    write(Path("benchenv.yaml"), f"{config}baseline: benchenv-baseline.json")
    install("ompi", 25)
    assert shards(cli, 2) == [0, 1]
    cli("report", "all", "--latest").expect(1)


@pytest.mark.parametrize(
    ("installs", "names"),
    [
        ([{"module": ("mpich", "OSU/7.5")}, {"module": ("ompi", "OSU/7.5")}], ["s@mpich/OSU/7.5", "s@ompi/OSU/7.5"]),
        ([{"module": ("GCC", "OSU/7.5")}, {"image": "/images/a.sif"}], ["s@OSU/7.5", "s@a.sif"]),
        ([{"prefix": Path("/osu")}, {"prefix": Path("/opt/osu")}], ["s@osu", "s@opt/osu"]),
        ([{"prefix": Path("osu")}, {"prefix": Path("osu"), "mpiexec": "other"}], ["s@osu", "s@osu (2)"]),
        ([{"prefix": Path("p"), "suite": "osu"}, {"prefix": Path("p"), "suite": "canary"}], ["s@p", "s@p"]),
        ([{"spec": "osu"}, {"spec": "osu"}], ["s@found", "s@found (2)"]),
    ],
)
def test_the_names_of_installs(installs, names):
    assert [label.name("s", "found") for label in report_names([InstallEntry(**each) for each in installs])] == names


def test_a_shard_with_nothing_to_run_leaves_the_baseline_to_the_others(cli):
    configure(["good", "fine"], "")
    Path("fine/bin/osu_latency").rename("fine/bin/canary_mpi")
    cli("baseline", cli("run", "--cell", "install-good").expect(0).out).expect(0)
    configure(["good"], "baseline: benchenv-baseline.json")
    text = Path("benchenv.yaml").read_text().replace("}]", "}, {prefix: fine, mpiexec: ./mpiexec}]")
    write(Path("benchenv.yaml"), text)
    whole = cli("run").expect(0)
    assert shards(cli, 2) == [0, 3]
    cli("report", "all", "--into", "report").expect(0)
    assert cases("report/junit.xml") == cases(whole.out / "junit.xml")


@pytest.mark.parametrize(
    "option", [("--shard", "0/2"), ("--shard", "3/2"), ("--shard", "3/3"), ("--shard", "x"), ("--cell", "install-god")]
)
def test_bad_selections(cli, option):
    configure(["good", "fine"])
    assert not cli("run", *option).expect(2).out.exists()


def test_a_build_does_not_stand_for_its_runs(cli):
    share = Share("x", ("cell",), ("cell",))
    save_record(records.record([records.build()], command="build", share=share), Path("all/build"))
    plan = ["--plan", write(Path("plan.json"), '{"include": [{"cell": "cell", "builds": true}]}'), "--format", "json"]
    cli("report", "all", *plan).expect(1)
    with_install = write(Path("both.json"), '{"selected": ["cell", "install-osu"]}')
    for more in (plan, ["--plan", with_install]):
        cli("report", "all", *more, "--builds-only").expect(0)
    ran = records.record([records.build(reused=True)], [records.run()], command="run", share=share)
    save_record(ran, Path("all/run"))
    (build,) = json.loads(cli("report", "all", *plan).expect(0).stdout)["builds"]
    assert (build["cell"], build["reused"]) == ("cell", False)
    save_record(replace(ran, builds=(records.build("skipped"),), runs=(records.run("skipped"),)), Path("all/run"))
    cli("report", "all", *plan).expect(3)
    save_record(ran, Path("all/run"))
    assert "its build has no record" in cli("report", "all/run", *plan).expect(1).stdout


def test_the_newest_results_hide_no_failure_that_was_not_tried_again(cli):
    def on(day, *runs):
        save_record(replace(records.record(runs=runs), started=f"2026-03-0{day}T10:00:00+00:00"), Path("all", str(day)))

    on(1, records.run("failed", "boom"))
    on(2, replace(records.run(), nodes=2), records.run("skipped"))
    cli("report", "all", "--latest").expect(1)
    on(3, records.run())
    cli("report", "all", "--latest").expect(0)
    cli("report", "all").expect(1)


def test_a_step_summary_stays_within_its_limit():
    runs = [records.run("failed", "é" * 250, f"cell-{number}") for number in range(2000)]
    text = render_report(records.record(runs=runs), "summary")
    assert len(text.encode()) < 2**20
    assert text.startswith("# benchenv test: FAILED")


@given(st.lists(st.tuples(st.sampled_from(["none", "cuda", "rocm"]), st.booleans()), max_size=40), st.integers(6, 30))
def test_every_cell_is_in_exactly_one_job_and_one_shard(kinds, most):
    work = [Work(str(number), *kind) for number, kind in enumerate(kinds)]
    jobs, names = divide(work, most), [each.name for each in work]
    assert sorted((name, job.accel, job.builds) for job in jobs for name in job.cells) == sorted(
        (w.name, w.accel, w.builds) for w in work
    )
    assert len({job.name for job in jobs if job.cells}) == min(most, len(work))
    parts = [shard_of(names, (index, most)) for index in range(1, min(most, len(names)) + 1)]
    assert sorted(name for part in parts for name in part) == sorted(names)
