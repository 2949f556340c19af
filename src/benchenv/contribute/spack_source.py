"""The text of a Spack package, to which lines can only be added. Places are found in its syntax tree."""

import ast
from collections.abc import Sequence
from itertools import groupby

from benchenv.base.errors import InputError

_CONTEXT_LINES = 3


class PackageSource:
    def __init__(self, text: str, class_name: str, place: str) -> None:
        self._class_name = class_name
        #: Each line without its line feed, and whether it was added.
        self._lines = [(line, False) for line in text.split("\n")[:-1]]
        if not text.endswith("\n") or "\r" in text:
            raise InputError("its lines do not all end with a line feed", place=place, fix="Run `ruff format` on it.")
        try:
            self._parse()
        except (SyntaxError, ValueError, StopIteration):
            raise InputError(f"this is not Python with a class {class_name}", place=place) from None

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line, _ in self._lines)

    def calls(self, directive: str) -> list[ast.Call]:
        """The calls of a directive such as `version`, in blocks and loops too."""
        return [call for statement in self._class.body for call in _calls(statement, directive)]

    def method(self, name: str) -> ast.FunctionDef | None:
        return next(
            (each for each in self._class.body if isinstance(each, ast.FunctionDef) and each.name == name), None
        )

    @property
    def names(self) -> set[str]:
        """The methods and attributes that the class defines."""
        assigned = [target for each in self._class.body if isinstance(each, ast.Assign) for target in each.targets]
        methods = {each.name for each in self._class.body if isinstance(each, ast.FunctionDef)}
        return methods | set(map(ast.unparse, assigned))

    def add_directive(self, text: str, after: Sequence[str]) -> None:
        """Add text below the last directive of the first kind in `after` that the class has, or else of any kind."""
        body = self._class.body
        found = [each for name in reversed(after) for each in body if _calls(each, name)]
        last = (found or [each for each in body if not isinstance(each, ast.FunctionDef)] or body)[-1]
        same_kind = any(f"{name}(" in text for name in after if _calls(last, name))
        self._insert(_end(last), text if same_kind else f"\n{text}")

    def add_before(self, call: ast.Call, text: str) -> None:
        """Add text above the statement of the class that holds `call`, and above its comment."""
        line = next(each.lineno for each in self._class.body if each.lineno <= call.lineno <= _end(each)) - 1
        while self._lines[line - 1][0].lstrip().startswith("#"):
            line -= 1
        self._insert(line, text)

    def add_methods(self, text: str) -> None:
        self._insert(_end(self._class), f"\n{text}")

    def add_import(self, module: str, name: str) -> None:
        """Import a name from another module of builtin, in alphabetical order."""
        imports = [each for each in self._module.body if isinstance(each, ast.ImportFrom)]
        if any(alias.name == name for each in imports for alias in each.names):
            return
        line, siblings = f"from {module} import {name}", [e for e in imports if str(e.module).startswith("spack_repo.")]
        if earlier := [each for each in siblings if str(each.module) <= module]:
            self._insert(_end(earlier[-1]), line)
        else:
            self._insert([*siblings, *imports, self._class][0].lineno - 1, line if siblings else f"{line}\n\n")

    def extend_result(self, method: str, items: str, condition: str = "") -> bool:
        """Add the list `items` to the list that a method returns. False if that would take a change to a line."""
        function = self.method(method)
        returns = [each for each in ast.walk(function) if isinstance(each, ast.Return)] if function else []
        if function is None or returns != [function.body[-1]]:
            return False
        result, pad = returns[0].value, " " * 8
        if isinstance(result, ast.Name):
            statement = f"{result.id} += {items}"
            text = f"{pad}if {condition}:\n{pad}    {statement}" if condition else pad + statement
            # Below the statement before, so that a comment stays with the return.
            self._insert(_end(function.body[-2]) if function.body[1:] else returns[0].lineno - 1, text)
            return True
        if isinstance(result, ast.List) and result.elts and self._lines[_end(result) - 1][0].strip() == "]":
            last = result.elts[-1]
            if self._lines[_end(last) - 1][0].encode()[last.end_col_offset :].startswith(b","):
                value = f"({items} if {condition} else [])" if condition else items
                self._insert(_end(result) - 1, f"{pad}    *{value},")
                return True
        return False

    def diff(self, path: str) -> str:
        """The additions as a patch for `git apply`. difflib would not do: it may show a kept line as moved."""
        added = [number for number, (_, new) in enumerate(self._lines) if new]
        shown = {near for number in added for near in range(number - _CONTEXT_LINES, number + _CONTEXT_LINES + 1)}
        lines = [f"--- a/{path}", f"+++ b/{path}"] if added else []
        for is_shown, group in groupby(range(len(self._lines)), shown.__contains__):
            numbers = list(group)
            if is_shown:
                hunk = [self._lines[number] for number in numbers]
                old_start = numbers[0] + 1 - sum(number < numbers[0] for number in added)
                lines.append(f"@@ -{old_start},{sum(not new for _, new in hunk)} +{numbers[0] + 1},{len(hunk)} @@")
                lines += [("+" if new else " ") + line for line, new in hunk]
        return "".join(f"{line}\n" for line in lines)

    def _insert(self, after_line: int, text: str) -> None:
        self._lines[after_line:after_line] = [(line, True) for line in text.removesuffix("\n").split("\n")]
        self._parse()

    def _parse(self) -> None:
        self._module = ast.parse(self.text)
        classes = (each for each in self._module.body if isinstance(each, ast.ClassDef))
        self._class = next(each for each in classes if each.name == self._class_name)


def argument(call: ast.Call, keyword: str = "") -> str:
    """A call's first argument, or the one of a keyword: its value if that is a plain string, else its code."""
    nodes = [each.value for each in call.keywords if each.arg == keyword] if keyword else call.args[:1]
    return "".join(str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node) for node in nodes)


def _calls(statement: ast.stmt, name: str) -> list[ast.Call]:
    nodes = () if isinstance(statement, ast.FunctionDef) else ast.walk(statement)
    return [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == name]


def _end(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno
