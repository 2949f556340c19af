"""Add the verdicts on its speed to a record."""

from collections.abc import Sequence

from msgspec.structs import replace

from benchenv.catalog.references import System
from benchenv.config import Threshold
from benchenv.record.baseline import Baseline
from benchenv.record.model import Record, Speed
from benchenv.record.series import series_of
from benchenv.speed.advice import advise
from benchenv.speed.against_baseline import judge_baseline
from benchenv.speed.thresholds import judge_thresholds


def with_speed(
    record: Record,
    thresholds: Sequence[Threshold],
    baseline: Baseline | None,
    tolerance: float,
    systems: Sequence[System],
) -> Record:
    """The checks that it has already stay."""
    series = series_of(record)
    speed = [*record.speed, *(judge_thresholds(record, thresholds, tolerance) if thresholds else ())]
    if baseline:
        nothing = Speed("", "", "baseline", "skipped", "no run gave a figure to judge")
        speed += list(judge_baseline(series, baseline, tolerance)) or [nothing]
    advice = [*record.advice, *advise(series, systems)]
    return replace(record, speed=tuple(dict.fromkeys(speed)), advice=tuple(dict.fromkeys(advice)))
