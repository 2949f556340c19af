"""What each column of a table means."""

import re
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from benchenv.base import yamlfile
from benchenv.record.model import Better
from benchenv.record.series import direction_of_unit

IN_PLACE = "in_place_"


class Metric(Struct, frozen=True):
    #: `<N>` stands for a number.
    name: str
    meaning: str
    #: The column or key that it is read from.
    source: str
    unit: str = ""
    better: Better = "neither"


class MetricGroup(Struct, frozen=True):
    title: str
    metrics: tuple[Metric, ...]
    note: str = ""


class _MetricFile(Struct, frozen=True):
    groups: tuple[MetricGroup, ...]


@cache
def metric_groups() -> tuple[MetricGroup, ...]:
    return yamlfile.load(Path(__file__).parent / "data/metrics.yaml", _MetricFile).groups


@lru_cache(maxsize=1024)
def find_metric(name: str) -> Metric | None:
    names = {name.removeprefix(IN_PLACE), re.sub(r"\d+", "<N>", name)}
    return next((metric for group in metric_groups() for metric in group.metrics if metric.name in names), None)


def direction(name: str, unit: str) -> Better:
    """Whether higher or lower is better for a metric. For one that is not in metrics.yaml, the unit decides."""
    if metric := find_metric(name):
        return metric.better
    return direction_of_unit(unit)
