"""Bring the records and logs that a report is to show into one record."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.files import decode, read_bytes
from benchenv.campaign.expectations import expectations_of
from benchenv.campaign.reading import Source, empty_record, read_record, short_names
from benchenv.catalog import load_catalog
from benchenv.config import Config
from benchenv.record.merge import merge, newest
from benchenv.record.model import Record
from benchenv.record.shards import missing_runs
from benchenv.record.store import FILE_NAME

_MAX_DEPTH = 3


@dataclass(frozen=True)
class Results:
    record: Record
    #: Each as it was read, for a trend.
    history: tuple[Record, ...]


class _Job(msgspec.Struct):
    cell: str


class _Planned(msgspec.Struct):
    """What `matrix --format github` or `plan --format json` prints."""

    include: list[_Job] | None = None
    selected: list[str] | None = None


def read_results(
    *paths: Source,
    latest: bool = False,
    config: Config | None = None,
    planned: Sequence[str] | None = None,
    partial: bool = False,
    builds_only: bool = False,
) -> Results:
    """With `latest`, only the newest result of each install counts. A `config` adds its thresholds and baseline.

    Unless it is `partial`, each cell that is `planned`, or that a shard names, must have a record of its runs.
    """
    config = config or Config()
    found: list[Source] = []
    for path in paths:
        found += [*_folders(Path(path), _MAX_DEPTH)] or [path]
    # A job that died leaves nothing. That is a failed cell, which the report must show.
    void = [path for path in found if _is_void(path)]
    found = [path for path in found if path not in void]
    by_label = dict(zip(short_names(found), found, strict=True))
    records = {label: read_record(path, config.site.overlay, label) for label, path in by_label.items()}
    # The paths in a record start at its folder, and those of plain logs are as they were named.
    folders = {
        label: "" if not records[label].host.name else str(path if Path(path).is_dir() else Path(path).parent)
        for label, path in by_label.items()
    }
    counted = newest(records) if latest else records
    missing = [] if partial else missing_runs(list(records.values()), planned, not builds_only)
    if void and not missing:
        raise InputError("there are no results there", place=os.fspath(void[0]), fix="Name results folders or logs.")
    record = merge(counted, folders) if records else empty_record()
    record = expectations_of(config, load_catalog(config.site.overlay)).judged(record)
    return Results(replace(record, runs=(*record.runs, *missing)), tuple(records.values()))


def load_planned(path: Path) -> list[str]:
    fix = "Give the output of `benchenv matrix --format github` or `benchenv plan --format json`."
    try:
        found = msgspec.json.decode(decode(read_bytes(path, 2**28)), type=_Planned)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a plan: {error}", place=str(path), fix=fix) from None
    if found.include is None and found.selected is None:
        raise InputError("not a plan", place=str(path), fix=fix)
    return found.selected or [name for job in found.include or () for name in job.cell.split(",")]


def _folders(path: Path, depth: int) -> Iterator[Path]:
    """The results folders at or below a path."""
    if (path / FILE_NAME).exists():
        yield path
    elif depth and path.is_dir():
        for inner in sorted(each for each in path.iterdir() if not each.name.startswith(".")):
            yield from _folders(inner, depth - 1)


def _is_void(path: Source) -> bool:
    place = Path(path)
    return path != "-" and (not place.exists() or (place.is_dir() and not any(place.glob("[!.]*"))))
