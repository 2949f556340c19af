"""`pr FILE...`: hand-edited files, changes to existing ones, patches, and a new toolchain with its benchmark."""

import hashlib
import json
from pathlib import Path

import pytest
from support import write
from support.trees import OSU

from benchenv.upstream.layout import installed_tree

pytestmark = pytest.mark.slow

HOST = OSU / "OSU-Micro-Benchmarks-7.5.1-gompi-2025b.eb"
DIFF = "Fix a thing.\nAuthor: a tester\n--- a/x\n+++ b/x\n"
DIGEST = hashlib.sha256(DIFF.encode()).hexdigest()


def pr(cli, *args, code=0):
    return json.loads(cli("pr", *args, "--offline", "--format", "json").expect(code).stdout)


def sent(result):
    return [Path(word).name for word in result["argv"][1:] if not word.startswith("--")]


def option(result, name):
    return next((word.partition("=")[2] for word in result["argv"] if word.startswith(f"--{name}=")), None)


def with_patch(text, name, digest=DIGEST):
    return text.replace("checksums = [", f"patches = ['{name}']\nchecksums = [\n    ").replace(
        "e22']", f"e22',\n    '{digest}',\n]"
    )


@pytest.mark.parametrize("patch_folder", ["mine", "elsewhere"])
def test_a_changed_file_goes_with_its_patch_and_a_commit_message(cli, patch_folder):
    ours = write(Path("mine", HOST.name), with_patch(HOST.read_text(), "fix.patch"))
    patch = write(Path(patch_folder, "fix.patch"), DIFF)
    result = pr(cli, ours, *([patch] if patch_folder == "elsewhere" else []))
    assert sent(result) == [HOST.name, "fix.patch"]
    assert option(result, "pr-commit-msg") == f"update {HOST.name}; add fix.patch"
    assert result["diff"].startswith(f"--- {HOST.name}\n")
    assert f"Changes `{HOST.name}`" in result["description"]


def test_an_update_has_a_message_and_no_title(cli):
    result = pr(cli, HOST, "--update-pr", "7", "-m", "undo the 'change'")
    assert result["argv"][1:] == ["--update-pr=7", str(HOST), "--pr-commit-msg=undo the 'change'"]
    assert pr(cli, HOST, code=3)["present"] == [HOST.name]


def test_a_new_mpi_and_toolchain_go_with_a_generated_benchmark(cli):
    for path in ("m/MPICH/MPICH-5.0.1-GCC-15.2.0.eb", "g/gmpich/gmpich-2026.1.eb"):
        name, text = (
            each.replace("5.0.1", "5.0.9").replace("2026.1", "2026.9")
            if "gmpich" in path
            else each.replace("5.0.1", "5.0.9")
            for each in (Path(path).name, (installed_tree() / path).read_text())
        )
        write(Path("mine", name), text)
    result = pr(cli, "mine", "--suite", "osu", "--toolchain", "gmpich/2026.9")
    assert sent(result) == [
        "MPICH-5.0.9-GCC-15.2.0.eb",
        "gmpich-2026.9.eb",
        "OSU-Micro-Benchmarks-7.5.2-gmpich-2026.9.eb",
    ]
    assert result["title"].endswith("] MPICH v5.0.9, gmpich v2026.9, OSU-Micro-Benchmarks v7.5.2")
    assert option(result, "pr-commit-msg") is None
    # Upstream could not resolve the toolchain without its MPI.
    assert pr(cli, "mine/gmpich-2026.9.eb", code=1)["argv"] == []


@pytest.mark.parametrize("style", ["minimal", "hardened"])
def test_an_overlays_patch_is_sent_and_a_sites_architectures_are_not(cli, style):
    rule = {"reason": "it needs a fix", "source": "us", "patch": {"name": "ours.patch", "sha256": DIGEST}}
    write(Path("overlay/suites/nccl-tests.yaml"), json.dumps({"rules": [rule]}))
    write(Path("overlay/patches/ours.patch"), DIFF)
    write(Path("benchenv.yaml"), "site: {overlay: overlay}")
    cell = ("--suite", "nccl-tests", "--toolchain", "gompi/2025b", "--style", style)
    usual = Path(pr(cli, *cell)["files"][0]["file"]).read_text()
    result = pr(cli, *cell, "--gpu-arch", "8.6")
    assert sent(result)[1:] == ["ours.patch"]
    assert Path(result["files"][0]["file"]).read_text() == usual


def test_a_patch_that_would_break_or_serve_nothing_is_refused(cli):
    patch = write(Path("fix.patch"), DIFF)
    assert "goes with an easyconfig" in cli("pr", patch).expect(2).stderr
    assert "no easyconfig of the contribution uses" in cli("pr", HOST, patch).expect(2).stderr
    assert "no such file" in cli("pr", HOST, "absent.patch").expect(2).stderr

    name = "OSU-Micro-Benchmarks-7.5.2_nccl_stream_global_variable.patch"
    write(Path("mine", name), DIFF)
    ours = write(Path("mine", HOST.name), with_patch(HOST.read_text(), name))
    assert "also in OSU-Micro-Benchmarks-7.5.2-gompi-2026.1-CUDA" in cli("pr", ours).expect(2).stderr
