"""A baseline: results with their spread, to judge later runs against. It is meant to be read and committed."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from benchenv._version import __version__
from benchenv.base.errors import InputError
from benchenv.base.files import write_atomically
from benchenv.record.series import STAND_INS, Point, Series
from benchenv.record.store import to_json
from benchenv.record.versioned import load_versioned

BASELINE_FILE = "benchenv-baseline.json"
BASELINE_FORMAT = 1
_MAX_BYTES = 2**28
_POINT = re.compile(r'\{\n +"size": [^{}]*\}')


class Baseline(Struct, frozen=True):
    baseline_format: int
    benchenv: str
    results: tuple[Series, ...]


def baseline_of(results: Iterable[Series], earlier: Baseline | None = None) -> Baseline:
    """Make a baseline from results, on top of an `earlier` baseline if one is given.

    A result replaces only the same sizes of the same key, install, setting and place. The rest is kept.
    """
    kept = {each.identity: each for each in (earlier.results if earlier else ())}
    for series in map(_trimmed, results):
        curves = dict(kept[series.identity].curves) if series.identity in kept else {}
        for name, curve in series.curves.items():
            points = {point.size: point for point in (*curves.get(name, curve).points, *curve.points)}
            curves[name] = replace(curve, points=tuple(sorted(points.values(), key=lambda point: point.size or 0)))
        kept[series.identity] = replace(series, curves=curves)
    return Baseline(BASELINE_FORMAT, __version__, tuple(kept.values()))


def save_baseline(baseline: Baseline, path: Path) -> None:
    """Write a baseline as JSON with one line for each size, so that a diff shows which sizes changed."""
    write_atomically(
        path, _POINT.sub(lambda point: f"{{{' '.join(point[0][1:-1].split())}}}", to_json(baseline)), durable=True
    )


def load_baseline(path: Path) -> Baseline:
    if not path.exists():
        raise InputError("there is no such baseline", place=str(path), fix="Write it with `benchenv baseline`.")
    baseline = load_versioned(path, Baseline, "baseline", "baseline_format", BASELINE_FORMAT, _MAX_BYTES)
    for each in baseline.results:
        sizes = [[point.size for point in curve.points] for curve in each.curves.values()]
        if not sizes or any(not own or len(set(own)) < len(own) for own in sizes):
            raise InputError(f"a result of {each.key.benchmark} has no size, or one twice", place=str(path))
    return baseline


def _trimmed(series: Series) -> Series:
    names = [each for name in series.main for each in (name, STAND_INS.get(name)) if each in series.curves]
    curves = {name: curve for name, curve in series.curves.items() if name in names}
    rounded = {name: replace(curve, points=tuple(map(_rounded, curve.points))) for name, curve in curves.items()}
    return replace(series, curves=rounded)


def _rounded(point: Point) -> Point:
    return Point(point.size, float(f"{point.mean:.7g}"), point.min, point.max, round(point.spread, 5), point.repeats)
