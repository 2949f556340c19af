import fnmatch

import pytest
from support import write

from benchenv import InputError
from benchenv.catalog import load_catalog
from benchenv.catalog.causes import load_causes

CATALOG = load_catalog()
RELEASE = f"{{sha256: {'a' * 64}, checksum: computed, source: test}}"


@pytest.mark.parametrize("suite", CATALOG.suites.values(), ids=CATALOG.suites)
def test_each_version_has_each_binary_once_and_something_to_smoke_test(suite):
    assert set(suite.smoke) <= set(suite.benchmark_names)
    for pattern in (pattern for each in (*suite.variations, *suite.defects) for pattern in each.programs):
        assert fnmatch.filter(suite.benchmark_names, pattern)
    assert {cause for defect in suite.defects for cause in defect.causes} <= set(load_causes())
    assert suite.version(suite.default_version) == suite.default_version
    for version in suite.releases or [suite.default_version]:
        for accel in suite.accels:
            names = [each.name for each in suite.benchmarks(version, accel)]
            assert len(names) == len(set(names))
            assert set(names) & set(suite.smoke)


def test_names_in_any_spelling():
    assert CATALOG.suite("OSU") is CATALOG.suite("OSU-Micro-Benchmarks")
    assert CATALOG.toolchain("GOMPI-2025B").label == "gompi/2025b"
    assert {CATALOG.architecture(typed).name for typed in ("sm_90", "SM90", "90", "9.0")} == {"9.0"}
    assert [CATALOG.architecture(typed).name for typed in ("sm_100a", "GFX90A")] == ["10.0a", "gfx90a"]
    assert CATALOG.suite("nccl-tests").version("v2.13.6") == "2.13.6"
    assert CATALOG.suite("rccl-tests").version("ae3e635") == "2024.09"


def test_an_overlay_adds_versions_and_toolchains(tmp_path):
    write(tmp_path / "suites/osu.yaml", f"releases: {{7.10: {RELEASE}}}")
    write(
        tmp_path / "toolchains/ours.yaml",
        "{name: gompi, version: 2030.10, source: x, mpi: {name: OpenMPI, version: 6}, suites: {osu: 7.10}}",
    )
    catalog = load_catalog(tmp_path)
    assert {"7.10", "7.5"} <= set(catalog.suite("osu").releases)
    assert catalog.toolchain("gompi/2030.10").suites == {"osu-micro-benchmarks": "7.10"}
    assert "7.10" not in load_catalog().suite("osu").releases


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("suites/osu.yaml", "releases: {8.0: {sha256: abc, checksum: computed, source: x}}", "64 lower-case"),
        ("suites/osu.yaml", "releases: {8.0: {checksum: computed, source: x}}", "'sha256' is missing"),
        ("suites/oso.yaml", "", "Did you mean 'osu'"),
        ("suites/rccl-tests.yaml", f"releases: {{2025.01: {RELEASE}}}", "'commit' is missing"),
        ("toolchains/a.yaml", "{name: \"x'+exit()+'\", source: x}", "plain name"),
        ("toolchains/a.yaml", "{name: gompi, source: x}", "'version' and 'mpi'"),
    ],
)
def test_a_bad_overlay_is_refused(tmp_path, name, text, words):
    write(tmp_path / name, text)
    with pytest.raises(InputError, match=words) as error:
        load_catalog(tmp_path)
    assert name in str(error.value)
