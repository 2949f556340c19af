"""Check files in a process of their own: an easyconfig is a program, and importing EasyBuild changes logging."""

import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from benchenv.base import process
from benchenv.base.errors import InputError, ToolError
from benchenv.base.files import absolute
from benchenv.check.model import Checked, CheckRequest
from benchenv.check.spack_rules import check_packages
from benchenv.config import Site
from benchenv.installs.spack_command import find_spack
from benchenv.record.model import Finding
from benchenv.upstream.layout import tree_top

SECONDS_PER_FILE = 30
_PACKAGE = "package.py"


def check_files(
    files: Iterable[str | os.PathLike[str]],
    *,
    trees: Sequence[Path] = (),
    robot_paths: Sequence[Path] = (),
    overlay: Path | None = None,
    spack: str | None = None,
) -> list[Checked]:
    """Check each file on its own; a folder stands for the recipes in it. This runs them as Python.

    Dependencies are looked for in `robot_paths`, then in `trees` or else on EasyBuild's robot path.
    A `package.py` is checked with the program `spack`, or else with the Spack that is found.
    """
    paths = _expand(files)
    packages = [path for path in paths if path.name == _PACKAGE]
    results = _check_easyconfigs([path for path in paths if path.name != _PACKAGE], trees, robot_paths, overlay)
    results += check_packages(packages, find_spack(Site(spack=spack), os.environ)) if packages else []
    order = {str(path): index for index, path in enumerate(paths)}
    return sorted(results, key=lambda result: order[result.path])


def _check_easyconfigs(
    paths: list[Path], trees: Sequence[Path], robot_paths: Sequence[Path], overlay: Path | None
) -> list[Checked]:
    full = [str(absolute(path)) for path in paths]
    tops = [str(tree_top(tree)) for tree in trees]
    results: list[Checked] = []
    while len(results) < len(paths):
        with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
            answers = Path(folder, "answers")
            overlay_text = str(absolute(overlay)) if overlay else None
            request = CheckRequest(
                full[len(results) :], full, list(map(str, robot_paths)), tops, overlay_text, str(answers)
            )
            results += _run_worker(request, Path(folder))
    return [msgspec.structs.replace(result, path=str(path)) for result, path in zip(results, paths, strict=True)]


def _expand(files: Iterable[str | os.PathLike[str]]) -> list[Path]:
    paths = []
    for path in map(Path, files):
        found = (
            sorted([*path.rglob("*.eb"), *path.rglob(f"packages/*/{_PACKAGE}"), *path.glob(_PACKAGE)])
            if path.is_dir()
            else [path]
            if path.is_file()
            else []
        )
        if not found:
            raise InputError(
                "it holds no easyconfig or Spack package" if path.is_dir() else "there is no such file", place=str(path)
            )
        # A patch is checked through the easyconfig that names it.
        paths += [each for each in found if each.suffix != ".patch"]
    if not paths:
        raise InputError("no easyconfig was given")
    return list(dict.fromkeys(paths))


def _run_worker(request: CheckRequest, folder: Path) -> list[Checked]:
    """Check files in one worker process, and return at least one result.

    If a file ends the process, its result is the last, and the files after it are not checked.
    """
    (folder / "request").write_bytes(msgspec.json.encode(request))
    # With -c the current folder would be searched for modules, and it may be a checkout that holds an `easybuild`.
    search = [entry for entry in sys.path if entry not in ("", str(Path.cwd()))]
    code = f"import sys; sys.path[:] = {search!r}; from benchenv.check.worker import main; main(sys.argv[1])"
    argv = [sys.executable, "-c", code, str(folder / "request")]
    ended = process.capture(
        argv, env={**os.environ, "TMPDIR": str(folder)}, timeout=60 + SECONDS_PER_FILE * len(request.files)
    )
    if not Path(request.answers).exists():
        raise ToolError(
            f"cannot start the check: {(ended.stderr.strip() or ended.stdout.strip()).rpartition(chr(10))[2]}"
        )
    results = msgspec.json.Decoder(Checked).decode_lines(Path(request.answers).read_bytes())
    if len(results) < len(request.files):
        finding = Finding("parse", "error", "running it ended the checking process", "Remove the code that exits.", 1)
        results.append(Checked(request.files[len(results)], (finding,)))
    return results
