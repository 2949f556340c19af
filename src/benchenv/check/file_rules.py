"""Rules for an easyconfig as a file and as Python text."""

import re
import stat
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pycodestyle
import pyflakes.checker

from benchenv.check.easyconfig import Easyconfig, Fault, PythonFile, rule
from benchenv.upstream.layout import easyconfigs_of, letter
from benchenv.upstream.tree import constants

_COLUMNS = 120
_READABLE = stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH | stat.S_IWUSR
_EXECUTABLE = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


@rule("file-name")
def file_name(file: Easyconfig) -> Iterator[Fault]:
    expected = file.node.spec.file_name
    if file.path.name != expected:
        yield Fault(file.line("name"), "the file's name does not say what it builds", f"Rename it to {expected}.")


@rule("location")
def location(file: Easyconfig) -> Iterator[Fault]:
    """A file in a tree must be in its software's folder. One outside a tree is fine: `eb --new-pr` moves it."""
    name, folder = file.node.spec.name, file.path.parent
    in_tree = (
        "easyconfigs" in (folder.parent.name, folder.parent.parent.name)
        or folder.parts[-2:] == ("easybuild", "easyconfigs")
        or (
            len(folder.parent.name) == 1 and (folder.name.lower() == name.lower() or folder.parent.name == letter(name))
        )
    )
    if in_tree and (folder.parent.name, folder.name) != (letter(name), name):
        yield Fault(
            file.line("name"), "the file is in the wrong folder of the tree", f"Move it to {letter(name)}/{name}/."
        )


@rule("name-case")
def name_case(file: Easyconfig) -> Iterator[Fault]:
    name = file.node.spec.name
    for root in file.tree.roots:
        other = _folders(root / letter(name)).get(name.lower(), name)
        if other != name and not (root / letter(name) / name).is_dir():
            yield Fault(file.line("name"), f"the tree spells this name {other}", f"Set name = '{other}'.")
            return


@cache
def _folders(parent: Path) -> dict[str, str]:
    return {path.name.lower(): path.name for path in parent.iterdir()} if parent.is_dir() else {}


@rule("module-name", level="new")
def module_name(file: Easyconfig) -> Iterator[Fault]:
    """No other easyconfig may give the same module. With a correct file name, only `modaltsoftname` can cause that."""
    other = file.value("modaltsoftname")
    if other and other != file.node.spec.name:
        twin = file.node.spec._replace(name=other).file_name
        if twin in {path.name for path in easyconfigs_of(other, file.tree.roots)}:
            yield Fault(file.line("modaltsoftname"), f"{twin} gives the same module", "Add a versionsuffix.")


@rule("permissions", textual=True)
def permissions(file: PythonFile) -> Iterator[Fault]:
    mode = stat.S_IMODE(file.path.stat().st_mode)
    if mode & _READABLE != _READABLE or mode & _EXECUTABLE:
        message = f"its mode is {mode:o}; all must be able to read it, the owner to write it, and nobody to execute it"
        yield Fault(1, message, "Run chmod 644 on it.")


class _Collector(pycodestyle.BaseReport):  # type: ignore[misc]
    def __init__(self, options: Any) -> None:
        super().__init__(options)
        self.found: list[tuple[int, str]] = []

    def error(self, line_number: int, offset: int, text: str, check: Any) -> None:
        if super().error(line_number, offset, text, check):
            self.found.append((line_number, text))


@cache
def _style() -> Any:
    options = pycodestyle.StyleGuide(max_line_length=_COLUMNS, config_file=None).options
    options.ignore = ("E741",)
    return options


@rule("style", level="advice", textual=True)
def line_ends(file: PythonFile) -> Iterator[Fault]:
    if "\r" in file.text:
        yield Fault(1, "its lines end in CR LF", "Save it with Unix line ends.")


@rule("style", textual=True)
def style(file: PythonFile) -> Iterator[Fault]:
    report = _Collector(_style())
    lines = re.findall(r"[^\n]*\n|[^\n]+", file.text.replace("\r\n", "\n"))
    pycodestyle.Checker(str(file.path), lines=lines, options=_style(), report=report).check_all()
    for line, text in sorted(report.found):
        # EasyBuild lets the empty lines of a description keep their indentation.
        if not (text.startswith("W293") and file.in_string(line)):
            yield Fault(line, text, f"Make it pass pycodestyle --max-line-length={_COLUMNS}.")


@rule("pyflakes", textual=True)
def flakes(file: PythonFile) -> Iterator[Fault]:
    for message in pyflakes.checker.Checker(file.syntax, builtins=list(constants())).messages:
        if "noqa" not in file.text.split("\n")[message.lineno - 1]:
            yield Fault(message.lineno, message.message % message.message_args, "Correct or remove it.")


@rule("redefined", textual=True)
def redefined(file: PythonFile) -> Iterator[Fault]:
    for name, lines in file.assignments.items():
        if len(lines) > 1:
            yield Fault(lines[1], f"{name} was already set on line {lines[0]}", "Set it once, or extend it with +=.")


@rule("blocks", textual=True)
def blocks(file: PythonFile) -> Iterator[Fault]:
    for line, text in file.search(r"^\s*\[[\w.-]+\]\s*$"):
        if any(statement.lineno == line for statement in file.syntax.body):
            yield Fault(line, f"{text.strip()} starts a block", "Write one easyconfig in each file.")


@rule("root-variable", textual=True)
def root_variable(file: PythonFile) -> Iterator[Fault]:
    for number, text in enumerate(file.text.split("\n"), 1):
        if "$root" in text:
            yield Fault(number, "$root does not work in Lua modules", "Use %(installdir)s.")


@rule("https", level="new", textual=True)
def https(file: PythonFile) -> Iterator[Fault]:
    for line, url in file.search(r"http://[^\s'\"]+"):
        yield Fault(
            line, f"{url} is not encrypted", "Use https://. Upstream takes http only where the server has no https."
        )
