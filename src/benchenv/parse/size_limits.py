"""Limit the rows and tables of one log, and look ahead to refuse a larger log early."""

import operator
from collections import Counter, deque
from collections.abc import Callable, Iterator

from benchenv.base.errors import InputError
from benchenv.parse.log_source import BLOCK_BYTES

MAX_ROWS = 500_000
MAX_TABLES = 50_000
# Reading ahead holds blocks in memory, so it stops at a block that is not mostly tables.
_BYTES_PER_ROW, _BYTES_PER_TABLE = 256, 2560


def require_within_limits(rows: int, tables: int) -> None:
    if rows > MAX_ROWS or tables > MAX_TABLES:
        limit = f"{MAX_ROWS} rows" if rows > MAX_ROWS else f"{MAX_TABLES} tables"
        raise InputError(f"the log has more than the limit of {limit}", fix="Split it.")


def checked_ahead(blocks: Iterator[bytes], parsed: Callable[[], tuple[int, int]]) -> Iterator[bytes]:
    """Yield the blocks, and raise early if the log is over the limits.

    `parsed` returns the numbers of rows and tables parsed so far. After a block that was full of rows, the rows of the
    next blocks are estimated before they are parsed, which is far quicker.
    """
    for block in blocks:
        before = parsed()
        yield block
        rows, tables = parsed()
        read, held = (rows - before[0], tables - before[1]), deque[bytes]()
        if len(block) < BLOCK_BYTES // 2 or not _is_dense(block, *read):
            continue
        # Every row has a number with decimals, and is no comment and no debug line.
        like_rows = {shape for shape in _shapes(block) if b"." in shape and b"#" not in shape and b"CCL" not in shape}
        # Look ahead only if the estimate was not too high for the block that was just parsed.
        for ahead in blocks if all(map(operator.le, _estimate(block, like_rows), read)) else ():
            held.append(ahead)
            more_rows, more_tables = _estimate(ahead, like_rows)
            require_within_limits(rows := rows + more_rows, tables := tables + more_tables)
            if not _is_dense(ahead, more_rows, more_tables):
                break
        while held:
            yield held.popleft()


def _shapes(block: bytes) -> Counter[bytes]:
    """The lines without their digits and blanks, and how often each occurs."""
    return Counter(block.translate(None, b"0123456789 ").split(b"\n"))


def _estimate(block: bytes, like_rows: set[bytes]) -> tuple[int, int]:
    rows = sum(number for shape, number in _shapes(block).items() if shape in like_rows)
    return rows, block.count(b"# OSU ") + block.count(b"# nThread")


def _is_dense(block: bytes, rows: int, tables: int) -> bool:
    return rows * _BYTES_PER_ROW + tables * _BYTES_PER_TABLE >= len(block)
