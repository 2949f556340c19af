import pytest
from msgspec.structs import replace
from support.logs import GPU_HOST
from support.records import build, record, run

from benchenv import render_report
from benchenv.record.model import Finding, Gpu, PullRequest, Table
from benchenv.results.merge import merge


def comment(*args, **more):
    return render_report(record(*args, **more), "easybuild")


def test_the_comment_has_upstreams_five_lines_and_then_the_benchmarks():
    gpus = (Gpu("cuda", "NVIDIA H100", "9.0", "580.65"),) * 2
    host = replace(GPU_HOST, os="Debian 12", gpus=gpus, machine="x86_64", cpu_model="AMD EPYC", python="3.11.7")
    whole = replace(record([build(seconds=65.2)], [run()], github_user="someone"), host=host)
    lines = render_report(whole, "easybuild").splitlines()
    assert lines[:5] == [
        "Test report by @someone",
        "**SUCCESS**",
        "Build succeeded for 1 out of 1 (total: 1 min 5 secs) (1 easyconfigs in total)",
        "node1 - Linux Debian 12, x86_64, AMD EPYC (zen3), 2 x NVIDIA H100, 580.65, Python 3.11.7",
        "See the attached easybuild-report.md for a full test report.",
    ]
    assert lines[-1].startswith("| x.eb | canary_mpi |")


@pytest.mark.parametrize(
    ("builds", "runs", "word"),
    [
        ([build(), build("failed", reason="no CUDA_SUCCESS")], [run()], "FAILED"),
        ([build()], [run(), run("failed", "MPI_SUCCESS was not returned")], "FAILED"),
        ([build(check="failed", check_findings=(Finding("x", "error", "SUCCESS", ""),))], [run()], "FAILED"),
        ([build("skipped", reason="SUCCESS")], [], "INCOMPLETE"),
    ],
)
def test_only_a_pass_has_the_word_success(builds, runs, word):
    text = comment(builds, runs, github_user="SUCCESS")
    assert text.splitlines()[1] == f"**{word}**"
    assert "SUCCESS" not in text


def test_allow_skips_does_not_excuse_an_easyconfig_that_was_not_built():
    assert "SUCCESS" not in comment([build(), build("skipped")], [run()], allow_skips=True)
    assert "**SUCCESS**" in comment([build()], [run(), run("skipped")], allow_skips=True)


def test_a_gpu_build_says_so_unless_it_ran_on_a_gpu():
    cuda = replace(build(), accel="cuda")
    on_gpu = replace(run(), tables=(Table("canary", None, True, (), buffers="cuda"),))
    assert "GPU build that did not run on a GPU" in comment([cuda], [run("skipped", "no GPU")])
    assert "GPU build that did not run on a GPU" in comment([cuda], command="build")
    assert "GPU build that has no passed run on a GPU" in comment([cuda], [run()])
    assert "GPU build" not in comment([cuda], [on_gpu])


def test_no_build_is_never_0_out_of_0():
    assert "Build succeeded" not in comment([], [run()])


def test_a_long_comment_fits_on_github_and_keeps_its_failures():
    text = comment([build()], [run()] * 5000 + [run("failed", "the last one")])
    assert len(text) < 65536
    assert "the last one" in text


def pull_request(*files, commit="a" * 40):
    return PullRequest("site/recipes", 7, commit, "open", "develop", "b" * 40, files)


def test_a_pull_request_with_a_file_left_out_is_no_success():
    assert "**SUCCESS**" in comment([build()], [run()], pull_request=pull_request("x/x/x.eb", "x/x/x.patch"))
    text = comment([build()], [run()], pull_request=pull_request("x/x/x.eb", "y/y/y.eb"))
    assert "SUCCESS" not in text
    assert "y.eb is in the pull request and was not tested" in text


def test_borrowed_easyblocks_are_named():
    assert "--include-easyblocks-from-pr=12" in comment([build()], eb_config={"include-easyblocks-from-pr": "12"})


def test_merged_records_are_of_a_pull_request_only_if_all_tested_one_commit():
    def merged(other):
        records = {"a": record(pull_request=pull_request()), "b": record(pull_request=other)}
        return merge(records, {"a": "a", "b": "b"})

    assert merged(pull_request()).pull_request == pull_request()
    assert merged(None).pull_request is None
    mixed = merged(pull_request(commit="c" * 40))
    assert mixed.pull_request is None
    assert f"b tested site/recipes#7 at commit {'c' * 40}" in render_report(mixed)
