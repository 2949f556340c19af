"""Edit the text of an easyconfig in place, so that its comments and layout stay."""

import ast
from collections.abc import Sequence


class EasyconfigText:
    """Each edit parses the text again, so a node is good only until the next edit. A bad text raises SyntaxError."""

    def __init__(self, text: str) -> None:
        self._set(text.encode())

    @property
    def text(self) -> str:
        return self._data.decode()

    @property
    def parameters(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(_target, self._statements))))

    def statements(self, name: str) -> list[ast.Assign | ast.AugAssign]:
        """The top-level statements that set a name or add to it."""
        return [each for each in self._statements if _target(each) == name]

    def value(self, name: str) -> ast.expr | None:
        return next((each.value for each in self.statements(name)), None)

    def literal(self, name: str) -> object:
        """The value of a name that is set to a plain literal, or else None."""
        try:
            return ast.literal_eval(self.value(name) or "None")
        except (ValueError, TypeError):
            return None

    def entries(self, name: str) -> list[ast.expr]:
        """The entries of the lists that a name is set to or extended with."""
        return [
            entry for each in self.statements(name) if isinstance(each.value, ast.List) for entry in each.value.elts
        ]

    def source(self, node: ast.expr | ast.stmt) -> str:
        return self._data[slice(*self._span(node))].decode()

    def lines_of(self, name: str) -> str:
        """The lines that set a name, each statement with the comment lines right above it."""
        return "".join(self._data[slice(*self._line_span(each, True))].decode() for each in self.statements(name))

    def replace(self, node: ast.expr | ast.stmt, source: str) -> None:
        self._splice(*self._span(node), source)

    def replace_in(self, name: str, old: str, new: str) -> None:
        """Replace text in the statements that set a name."""
        for index in range(len(self.statements(name))):
            statement = self.statements(name)[index]
            self.replace(statement, self.source(statement).replace(old, new))

    def set_string(self, node: ast.expr, value: str) -> None:
        """Replace a node with a string, in double quotes if it had them. The value must hold no quote."""
        self.replace(node, f'"{value}"' if self.source(node).startswith('"') else ascii(str(value)))

    def set_lines(self, name: str, lines: str, *, after: Sequence[str] = (), paragraph: bool = False) -> None:
        """Replace the statements of a name with `lines`. A new name goes below the last of `after` that is there."""
        while len(self.statements(name)) > 1:
            self.remove(self.statements(name)[-1])
        if found := self.statements(name):
            self._splice(*self._line_span(found[0]), lines)
        else:
            self.insert(lines, after, paragraph=paragraph)

    def insert(self, lines: str, after: Sequence[str], *, paragraph: bool = False) -> None:
        above = [each for each in self._statements if _target(each) in after] or self._statements
        end = self._line_span(above[-1])[1]
        self._splice(end, end, f"\n{lines}" if paragraph else lines)

    def remove(self, node: ast.expr | ast.stmt) -> None:
        """Remove a statement or a list's entry. If it has its lines to itself, they go, with the comments above."""
        start, end = self._span(node)
        first, last = self._line_span(node)
        rest = self._data[end:last].partition(b"#")[0]
        if self._data[first:start].strip() or rest.strip(b", \t\r\n"):
            self._splice(start, end + len(rest) - len(rest.lstrip(b", ")), "")
            return
        first = self._line_span(node, True)[0]
        was_paragraph = self._data[:first].endswith(b"\n\n") and self._data[last:].startswith(b"\n")
        self._splice(first, last + 1 if was_paragraph else last, "")

    def append(self, node: ast.List | ast.Dict, source: str) -> None:
        """Add an entry to a list or dict: on a line of its own, unless the bracket closes on the last entry's line."""
        entries = node.elts if isinstance(node, ast.List) else node.values
        closing = self._span(node)[1] - 1
        if not entries:
            self._splice(closing, closing, source)
            return
        end = self._span(entries[-1])[1]
        if entries[-1].end_lineno == node.end_lineno:
            column = end - self._starts[(node.end_lineno or 1) - 1]
            gap = " " if column + len(source) < 117 else "\n" + " " * (node.col_offset + 1)
            self._splice(end, end, f",{gap}{source}")
            return
        line = self._starts[(node.end_lineno or 1) - 1]
        comma = "" if self._data[end:].lstrip(b" ").startswith(b",") else ","
        self._splice(end, line, f"{comma}{self._data[end:line].decode()}    {source},\n")

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        """A node's start and end. Python counts columns in bytes."""
        end = self._starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end

    def _line_span(self, node: ast.expr | ast.stmt, with_comments: bool = False) -> tuple[int, int]:
        first = node.lineno - 1
        while with_comments and first and self._data[self._starts[first - 1] :].lstrip(b" ").startswith(b"#"):
            first -= 1
        return self._starts[first], self._starts[node.end_lineno or 1]

    def _splice(self, start: int, end: int, source: str) -> None:
        self._set(self._data[:start] + source.encode() + self._data[end:])

    def _set(self, data: bytes) -> None:
        self._data = data if data.endswith(b"\n") else data + b"\n"
        self._statements = [each for each in ast.parse(self.text).body if isinstance(each, ast.Assign | ast.AugAssign)]
        self._starts = [0]
        for line in self._data.splitlines(keepends=True):
            self._starts.append(self._starts[-1] + len(line))


def entry_name(entry: ast.expr) -> str | None:
    """The name in an entry of `dependencies` or `patches`: a string, or the first item of a tuple."""
    first = entry.elts[0] if isinstance(entry, ast.Tuple) and entry.elts else entry
    return first.value if isinstance(first, ast.Constant) and isinstance(first.value, str) else None


def _target(statement: ast.Assign | ast.AugAssign) -> str | None:
    target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    return target.id if isinstance(target, ast.Name) else None
