"""Bring the records and logs that a report is to show into one record."""

from dataclasses import dataclass
from pathlib import Path

from benchenv.campaign.reading import Source, read_record, short_names
from benchenv.campaign.speed import expectations_of
from benchenv.catalog import load_catalog
from benchenv.config import Config
from benchenv.record.merge import merge, newest
from benchenv.record.model import Record


@dataclass(frozen=True)
class Results:
    record: Record
    #: Each as it was read, for a trend.
    history: tuple[Record, ...]


def read_results(*paths: Source, latest: bool = False, config: Config | None = None) -> Results:
    """With `latest`, only the newest result of each install counts. A `config` adds its thresholds and baseline."""
    config = config or Config()
    by_label = dict(zip(short_names(paths), paths, strict=True))
    records = {label: read_record(path, config.site.overlay, label) for label, path in by_label.items()}
    # The paths in a record start at its folder, and those of plain logs are as they were named.
    folders = {
        label: "" if not records[label].host.name else str(path if Path(path).is_dir() else Path(path).parent)
        for label, path in by_label.items()
    }
    record = merge(newest(records) if latest else records, folders)
    record = expectations_of(config, load_catalog(config.site.overlay)).judged(record)
    return Results(record, tuple(records.values()))
