"""Read and write `record.json`."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from benchenv.base.files import write_atomically
from benchenv.record.model import SCHEMA, Record, Row
from benchenv.record.versioned import load_versioned

S = TypeVar("S", bound=msgspec.Struct)

RECORD_FILE = "record.json"
MAX_BYTES = 2**30

# These fields hold only benchenv's own words. They are not redacted, so a secret such as "passed" cannot change them.
_VOCABULARY = frozenset(
    {"status", "check", "state", "severity", "cause", "stage", "origin", "buffers", "command", "accel", "suite"}
    | {"benchmark", "better", "scheduler", "manager", "validation", "layout", "named_by", "against", "kind", "metric"}
)


def to_json(value: Any) -> str:
    return json_bytes(value).decode()


def json_bytes(value: Any, order: Literal["deterministic"] | None = None) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order=order), indent=2) + b"\n"


def save_record(record: Record, folder: Path, *, durable: bool = False) -> None:
    write_atomically(folder / RECORD_FILE, json_bytes(record), durable=durable)


def load_record(path: str | os.PathLike[str]) -> Record:
    """Read a record from its file or its folder."""
    file = Path(path) / RECORD_FILE if Path(path).is_dir() else Path(path)
    return load_versioned(file, Record, "record", "schema", SCHEMA, MAX_BYTES)


def cleaned(entry: S, redact: Callable[[str], str]) -> S:
    """A copy with its free text redacted and made valid Unicode."""
    fields = msgspec.structs.asdict(entry)
    changes = {
        name: _cleaned_value(value, redact) for name, value in fields.items() if value and name not in _VOCABULARY
    }
    return msgspec.structs.replace(entry, **changes)


def _cleaned_value(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return _cleaned_text(value, redact)
    if isinstance(value, tuple):
        # A row without labels has only numbers, and a large record has millions of them.
        return tuple(each if type(each) is Row and not each.labels else _cleaned_value(each, redact) for each in value)
    if isinstance(value, dict):
        return {key: _cleaned_value(item, redact) for key, item in value.items()}
    return cleaned(value, redact) if isinstance(value, msgspec.Struct) else value


@lru_cache(maxsize=1024)
def _cleaned_text(text: str, redact: Callable[[str], str]) -> str:
    """Cached, because the runs of a campaign share most of their text."""
    return redact(text).encode(errors="replace").decode()
