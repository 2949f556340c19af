"""Add the results of speed checks to a record."""

from pathlib import Path

from msgspec.structs import replace

from benchenv.catalog.published_figures import load_references
from benchenv.config.speed import SpeedLimits
from benchenv.record.model import Record, Speed
from benchenv.record.series import samples_of
from benchenv.speed.advice import advise


def judge_speed(record: Record, limits: SpeedLimits, overlay: Path | None = None) -> Record:
    """Add speed checks to a record, and published figures for its GPUs. The checks that it has already stay."""
    on_gpus = any(table.avg_busbw is not None for run in record.runs for table in run.tables)
    if not (on_gpus or limits.thresholds or limits.baseline):
        return record
    # Most smoke tests judge no speed, and start 20 ms sooner without the statistics.
    from benchenv.speed.against_baseline import judge_baseline
    from benchenv.speed.thresholds import judge_thresholds

    samples = samples_of(record)
    series = [each.series for each in samples]
    speed = [*record.speed, *judge_thresholds(record, samples, limits.thresholds, limits.tolerance)]
    if limits.baseline:
        nothing = Speed("", "", "baseline", "skipped", "no run gave a figure to judge")
        speed += list(judge_baseline(series, limits.baseline, limits.tolerance)) or [nothing]
    advice = [*record.advice, *advise(series, load_references(overlay) if on_gpus else ())]
    return replace(record, speed=tuple(dict.fromkeys(speed)), advice=tuple(dict.fromkeys(advice)))
