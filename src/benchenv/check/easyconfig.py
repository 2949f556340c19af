"""The easyconfig that is being checked, and how a rule is declared."""

import ast
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from easybuild.framework.easyconfig.easyconfig import resolve_template

from benchenv.catalog import Catalog
from benchenv.upstream.tree import Tree, TreeEntry, usual_names


class Fault(NamedTuple):
    line: int
    message: str
    fix: str


class _Templates(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return f"%({name})s"


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text, comments=True)
    except ValueError:  # The quote is closed by another parameter.
        return text.split()


@dataclass
class PythonFile:
    """A file that is valid Python."""

    path: Path
    text: str
    syntax: ast.Module

    @cached_property
    def assignments(self) -> dict[str, list[int]]:
        """The lines on which each name is set with `=` at the top level."""
        lines: dict[str, list[int]] = {}
        for statement in self.syntax.body:
            for target in statement.targets if isinstance(statement, ast.Assign) else ():
                if isinstance(target, ast.Name):
                    lines.setdefault(target.id, []).append(statement.lineno)
        return lines

    def line(self, parameter: str, containing: str = "") -> int:
        """The line that sets a parameter (1 if none does), or the first line from there on that has `containing`."""
        start = usual_names(self.assignments).get(parameter, [1])[0]
        lines = enumerate(self.text.split("\n")[start - 1 :], start)
        return next((number for number, text in lines if containing in text), start)

    def in_string(self, line: int) -> bool:
        strings = (node for node in ast.walk(self.syntax) if isinstance(node, (ast.Constant, ast.JoinedStr)))
        return any(node.lineno < line <= (node.end_lineno or 0) for node in strings)

    def search(self, pattern: str) -> list[tuple[int, str]]:
        """The line and text of each match that is not in a comment line."""
        lines = [(n, text) for n, text in enumerate(self.text.split("\n"), 1) if not text.lstrip().startswith("#")]
        return [(number, match[0]) for number, text in lines for match in re.finditer(pattern, text)]


@dataclass
class Easyconfig(PythonFile):
    """A file that EasyBuild accepts."""

    #: EasyBuild's EasyConfig, and the variables as the file set them.
    config: Any
    written: dict[str, Any]
    node: TreeEntry
    tree: Tree
    catalog: Catalog

    def value(self, parameter: str, default: Any = None) -> Any:
        return self.resolved(self.written.get(parameter, default))

    def resolved(self, value: Any) -> Any:
        """Resolve EasyBuild's templates in a value. Those that have no value before a build stay as they are."""
        return resolve_template(value, _Templates(self.config.template_values), expect_resolved=False)

    def words(self, *parameters: str) -> list[str]:
        """Option parameters, each a string or a list of them, split and unquoted as the shell will do it."""
        values = [self.written.get(parameter, "") for parameter in parameters]
        texts = [part for value in values for part in ([value] if isinstance(value, str) else value)]
        return [word for text in texts for word in _split(text)]

    @cached_property
    def dependencies(self) -> dict[str, str]:
        return {spec.name: spec.version for spec in self.node.dependencies}


@dataclass(frozen=True)
class CheckRule:
    name: str
    apply: Callable[[Any], Iterable[Fault]]
    #: Whether the rule needs only the file's text, and so also applies to a file that EasyBuild refuses.
    textual: bool
    #: `error`, `advice`, or `new`: a rule that upstream applies only to changed files, or waives for some by name.
    level: str


RULES: list[CheckRule] = []


def rule(
    name: str, *, level: str = "error", textual: bool = False
) -> Callable[[Callable[[Any], Iterable[Fault]]], CheckRule]:
    """Declare a rule. `level` is `error`, `new` or `advice`."""

    def declare(function: Callable[[Any], Iterable[Fault]]) -> CheckRule:
        RULES.append(CheckRule(name, function, textual, level))
        return RULES[-1]

    return declare
