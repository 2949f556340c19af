from pathlib import Path

from support import ROOT, write

ONE = ("generate", "--suite", "osu", "--toolchain", "gompi/2025b", "--accel", "cuda")
FILE = Path("easyconfigs/o/OSU-Micro-Benchmarks/OSU-Micro-Benchmarks-7.5.1-gompi-2025b-CUDA-12.9.1.eb")


def test_the_committed_easyconfigs_are_the_default_matrix(cli):
    cli("generate", "--check", "--out", ROOT).expect(0)
    written = cli("generate").expect(0).stdout.split()
    assert sorted(written) == sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("easyconfigs/*/*/*.eb"))


def test_check_tells_missing_from_different_and_writes_nothing(cli):
    assert cli(*ONE, "--check").expect(1).stdout == f"missing: {FILE}\n"
    assert not FILE.parent.exists()
    assert cli(*ONE).expect(0).stdout == f"{FILE}\n"
    assert cli(*ONE, "--check", "--gpu-arch", "sm_90").expect(1).stdout == f"differs: {FILE}\n"


def test_its_own_files_are_updated_and_edited_ones_are_kept(cli):
    cli(*ONE).expect(0)
    cli(*ONE, "--gpu-arch", "sm_89").expect(0)
    edited = FILE.read_text() + "# mine\n"
    assert "'8.9'" in edited
    write(FILE, edited)
    assert str(FILE) in cli("generate").expect(2).stderr
    assert [path.read_text() for path in Path().rglob("*.eb")] == [edited]
    cli(*ONE, "--force").expect(0)
    assert "# mine" not in FILE.read_text()
