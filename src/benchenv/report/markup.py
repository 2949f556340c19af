"""Write Markdown, escaping text so that it is never read as markup."""

import re
from collections.abc import Iterable, Sequence

from benchenv.report import wording

# An underscore inside a word means nothing in Markdown, and benchmark names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


def escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"\\{found[0]}", wording.one_line(text))


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{wording.one_line(text)}{padding}{fence}"


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: bool = False) -> str:
    """Rows of `numbers` are aligned to the right, and are not escaped: they must hold no text from outside."""
    body = rows if numbers else (map(escaped, row) for row in rows)
    lines = [map(escaped, heading), ["---:" if numbers else "---"] * len(heading), *body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
