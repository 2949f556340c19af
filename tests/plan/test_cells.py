from pathlib import Path

import pytest
from support import write

from benchenv import InputError, Selection, load_config
from benchenv.catalog import load_catalog
from benchenv.plan.cells import plan_cells


def plan(matrix, **selection):
    config = load_config(write(Path("benchenv.yaml"), f"matrix: {{{matrix}}}"))
    return plan_cells(config.matrix, load_catalog(), Selection(**selection))


def names(result):
    return [cell.name.replace("osu-micro-benchmarks", "osu") for cell in result.cells]


def test_each_suite_gets_its_usual_version_and_accelerator_once():
    result = plan("suites: [osu, OSU, nccl-tests], toolchains: [gompi/2022b, gompi/2025b]")
    assert names(result) == [
        "osu-6.2-gompi-2022b",
        "osu-7.5.1-gompi-2025b",
        "nccl-tests-2.13.6-gompi-2022b-cuda",
        "nccl-tests-2.17.6-gompi-2025b-cuda",
    ]


def test_impossible_combinations_are_left_out_with_a_reason():
    result = plan("suites: osu, versions: {osu: [7.2, 7.5]}, toolchains: rompi/2025a, accelerators: [cuda, rocm]")
    assert names(result) == ["osu-7.5-rompi-2025a-rocm"]
    reasons = {each.cell.removeprefix("osu-micro-benchmarks-"): each.reason for each in result.excluded}
    assert "no CUDA stack" in reasons["7.5-rompi-2025a-cuda"]
    assert "only from 7.3" in reasons["7.2-rompi-2025a-rocm"]
    assert all(each.unmet for each in result.excluded)
    mixed = plan("suites: osu, toolchains: [rompi/2025a, gompi/2025b], accelerators: [cuda, rocm]")
    assert [each.unmet for each in mixed.excluded] == [False, False]


def test_a_suite_that_gets_no_cell_is_unmet_unless_the_user_excluded_it():
    matrix = "suites: [osu, rccl-tests], toolchains: gompi/2025b"
    assert [each.unmet for each in plan(matrix).excluded] == [True]
    assert [each.unmet for each in plan(matrix + ", exclude: {suite: rccl-tests}").excluded] == [False]


def test_include_comes_after_exclude_and_can_set_architectures():
    result = plan(
        "suites: canary, accelerators: [none, cuda, rocm], gpu_archs: [sm_90, 80, gfx942], exclude: {accel: none},"
        "include: [{suite: canary, accel: rocm, gpu_archs: gfx90a}, {suite: osu, version: 7.4}]"
    )
    assert dict(zip(names(result), (cell.gpu_archs for cell in result.cells), strict=True)) == {
        "canary-1.0-host-cuda": ("8.0", "9.0"),
        "canary-1.0-host-rocm": ("gfx90a",),
        "osu-7.4-host": (),
    }
    assert "benchenv.yaml:1: matrix.exclude" in result.excluded[0].reason


def test_an_architecture_that_the_toolkit_lacks_leaves_the_cell_out():
    result = plan("suites: nccl-tests, toolchains: [gompi/2022b, gompi/2025b], gpu_archs: sm_100")
    assert names(result) == ["nccl-tests-2.17.6-gompi-2025b-cuda"]
    assert "CUDA 12.0.0 cannot compile for 10.0" in result.excluded[0].reason


def test_compatibility_rules_exclude_warn_or_patch():
    result = plan(
        "suites: [nccl-tests, osu], toolchains: gompi/2026.1, accelerators: cuda,"
        "versions: {nccl-tests: [2.16.3, 2.17.6, 2.19.6], osu: 7.5.2}"
    )
    assert [each.reason for each in result.excluded] == [
        "CUDA 13 needs C++17, which nccl-tests uses from 2.17.0 (source: the makefiles of nccl-tests)"
    ]
    warned, plain, patched = (" ".join(cell.notes) for cell in result.cells)
    assert ("--extended-lambda" in warned, plain, "global_variable.patch" in patched) == (True, "", True)


def test_options_replace_axes_and_filter_includes():
    matrix = "suites: osu, toolchains: gompi/2022b, include: {suite: rccl-tests, toolchain: rompi/2025a}"
    assert names(plan(matrix, toolchains=("gompi/2025b",))) == ["osu-7.5.1-gompi-2025b"]
    assert names(plan(matrix, suites=("osu",), versions=("7.4",))) == ["osu-7.4-gompi-2022b"]
    assert names(plan(matrix, suites=("rccl-tests",))) == ["rccl-tests-2024.09-rompi-2025a-rocm"]


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        ("suites: rccl-tests, toolchains: gompi/2025b", "(?s)matches no cell.*no ROCm stack"),
        ("suites: osu, exclude: {toolchain: gompi/2025b}", "matrix.exclude: this entry matches no cell"),
        ("suites: osu, exclude: {toolchain: gompi/2052b}", "unknown toolchain"),
        ("suites: osu, exclude: {}", "names no suite"),
        ("suites: osu, versions: {nccl-tests: 2.13.6}", "not among the suites"),
        ("suites: osu, versions: {osu: 7.50}", "(?s)version '7.50'.*Did you mean '7.5'"),
        ("suites: osu, gpu_archs: gfx924", "Did you mean 'gfx942'"),
        ("suites: rccl-tests, toolchains: rompi/2025a, gpu_archs: gfx950", "ROCm 6.4.1 cannot compile for gfx950"),
        ("include: {suite: nccl-tests, toolchain: rompi/2025a}", "cannot be built"),
        ("include: {suite: nccl-tests, gpu_archs: gfx942}", "not an architecture for accel cuda"),
    ],
)
def test_mistakes(matrix, words):
    with pytest.raises(InputError, match=words):
        plan(matrix)
