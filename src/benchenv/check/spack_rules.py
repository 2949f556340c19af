"""Check Spack packages against the rules of spack-packages, each package on its own."""

import ast
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchenv.base.files import read_text, write_atomically
from benchenv.base.names import clip
from benchenv.check.model import Checked
from benchenv.installs.spack_command import Spack
from benchenv.record.model import Finding

_NAMESPACE = "benchenv_check"
_COLUMNS = 99
_HEADER = ("# Copyright Spack Project Developers.", "# SPDX-License-Identifier: (Apache-2.0 OR MIT)")
# Upstream lets these lines run long.
_LONG_BY_NATURE = re.compile(r"(https?|ftp|file)://|sha256=|# noqa")


def check_packages(paths: Sequence[Path], spack: Spack) -> list[Checked]:
    results = []
    for path in paths:
        findings = list(_style(read_text(path, 2**20)))
        findings += [] if any(each.cause == "parse" for each in findings) else _audit(path, spack)
        results.append(Checked(str(path), tuple(findings)))
    return results


def _style(text: str) -> Iterator[Finding]:
    try:
        tree = ast.parse(text, feature_version=(3, 7))
    except (SyntaxError, ValueError) as error:
        remedy = "Correct it. Spack's packages must work with Python 3.6."
        yield Finding("parse", "error", str(getattr(error, "msg", error)), remedy, getattr(error, "lineno", None) or 1)
        return
    lines = text.splitlines()
    if not all(any(line.startswith(start) for line in lines[:5]) for start in _HEADER):
        yield Finding(
            "spack-header", "error", "the licence header is missing", "Copy it from any of Spack's packages.", 1
        )
    for number, line in enumerate(lines, 1):
        if len(line) > _COLUMNS and not _LONG_BY_NATURE.search(line):
            yield Finding("spack-style", "error", f"the line is longer than {_COLUMNS} columns", "Break it.", number)
        elif line != line.rstrip() or line.startswith("\t"):
            yield Finding("spack-style", "error", "the line has trailing blanks or a tab", "Remove them.", number)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if isinstance(call.func, ast.Name) and call.func.id == "version" and not any(map(_pins, call.keywords)):
            yield Finding("spack-checksum", "error", "the version has no sha256 or commit", "Add one.", call.lineno)


def _pins(keyword: ast.keyword) -> bool:
    """Whether a keyword of `version()` pins the source. A computed value passes here, and is left to `spack audit`."""
    pattern = {"sha256": "[0-9a-f]{64}", "commit": "[0-9a-f]{40}", "branch": ".+", None: ""}.get(keyword.arg)
    if pattern is None or not isinstance(keyword.value, ast.Constant):
        return pattern is not None
    return isinstance(keyword.value.value, str) and bool(re.fullmatch(pattern, keyword.value.value))


def _audit(path: Path, spack: Spack) -> list[Finding]:
    """Run `spack audit` on a copy of the package's folder, in a temporary repository that comes before the site's."""
    name = path.absolute().parent.name
    with tempfile.TemporaryDirectory(prefix="benchenv-") as folder:
        repo = Path(folder, "spack_repo", _NAMESPACE)
        package = repo / "packages" / name.replace("-", "_")
        package.mkdir(parents=True)
        for file in (each for each in path.absolute().parent.iterdir() if each.is_file()):
            shutil.copyfile(file, package / file.name)
        write_atomically(repo / "repo.yaml", f"repo:\n  namespace: {_NAMESPACE}\n  api: v2.0\n")
        write_atomically(Path(folder, "config/repos.yaml"), f"repos:\n  {_NAMESPACE}: {repo}\n")
        answer = spack.within("-C", f"{folder}/config").ask("audit", "packages", name.replace("_", "-"))
        said = (answer.stdout + answer.stderr).replace(str(package), str(path.parent))
    # Only an audit that reports on its rules has looked at the package.
    if answer.ok and "PKG-DIRECTIVES" in said:
        return []
    issues = re.findall(r"(?m)^\d+\. (.+(?:\n {4}.+)*)", said) or [said or "spack audit printed nothing"]
    return [
        Finding("spack-audit", "error", clip(" ".join(each.split()), 500), "Correct what Spack names.", 1)
        for each in issues
    ]
