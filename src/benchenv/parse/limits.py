"""The most rows and tables that one log may have, and a quick look ahead that finds a log with more."""

import operator
import re
from collections import deque
from collections.abc import Callable, Iterator

from benchenv.base.errors import InputError
from benchenv.parse.source import BLOCK_BYTES

MAX_ROWS = 500_000
MAX_TABLES = 50_000
# Reading ahead holds blocks in memory, so it stops at a block that is not mostly tables.
_BYTES_PER_ROW, _BYTES_PER_TABLE = 256, 2560
# Every row has a number with decimals. The match takes the rest of the line, so that a line counts once.
_DECIMALS = re.compile(rb"\.\d\d?\b[^\n]*")
_COMMENT_WITH_DECIMALS = re.compile(rb"#[^\n]*\.\d")


def require_within_limits(rows: int, tables: int) -> None:
    if rows > MAX_ROWS or tables > MAX_TABLES:
        limit = f"{MAX_ROWS} rows" if rows > MAX_ROWS else f"{MAX_TABLES} tables"
        raise InputError(f"the log has more than the limit of {limit}", fix="Split it.")


def checked_ahead(blocks: Iterator[bytes], parsed: Callable[[], tuple[int, int]]) -> Iterator[bytes]:
    """Pass the blocks on. `parsed` gives the numbers of rows and tables that have been read from them so far.

    After a block that was full of rows, those that follow are counted before they are parsed, which is far quicker.
    """
    for block in blocks:
        before = parsed()
        yield block
        rows, tables = parsed()
        read, held = (rows - before[0], tables - before[1]), deque[bytes]()
        # The estimate is used only for a log in which it has proved not to be too high.
        if len(block) >= BLOCK_BYTES // 2 and _is_dense(block, *read) and all(map(operator.le, _estimate(block), read)):
            for ahead in blocks:
                held.append(ahead)
                more_rows, more_tables = _estimate(ahead)
                require_within_limits(rows := rows + more_rows, tables := tables + more_tables)
                if not _is_dense(ahead, more_rows, more_tables):
                    break
        while held:
            yield held.popleft()


def _estimate(block: bytes) -> tuple[int, int]:
    rows = len(_DECIMALS.findall(block)) - len(_COMMENT_WITH_DECIMALS.findall(block)) - block.count(b"CCL ")
    return max(0, rows), block.count(b"# OSU ") + block.count(b"# nThread")


def _is_dense(block: bytes, rows: int, tables: int) -> bool:
    return rows * _BYTES_PER_ROW + tables * _BYTES_PER_TABLE >= len(block)
