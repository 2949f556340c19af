"""Judge the runs of a record against the thresholds of the config."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec.structs import replace

from benchenv.base.errors import InputError
from benchenv.base.groups import grouped
from benchenv.base.names import count, suggest
from benchenv.base.quantities import bound, figure, percent, size_text
from benchenv.config import Threshold
from benchenv.record.model import Band, Record, Speed, Status
from benchenv.record.series import AVERAGE, Samples
from benchenv.speed.statistics import within_bound

_MISSED = (
    "Check the network that was used, the fabric's settings and the telemetry. "
    "`benchenv compare` shows what differs from a good run."
)


def judge_thresholds(
    record: Record, measured: Sequence[Samples], thresholds: Sequence[Threshold], tolerance: float
) -> Iterator[Speed]:
    """Yield a speed check for each threshold and matching set of repeats. `measured` are the record's samples."""
    groups = grouped((samples.runs[0].identity, samples) for samples in measured if not samples.series.failed)
    for threshold in thresholds:
        planned = grouped((run.identity, run) for run in record.runs if not threshold.mismatches(run))
        if not planned:
            built = all(build.status == "passed" for build in record.builds) and all(
                run.status != "skipped" for run in record.runs
            )
            status: Status = "failed" if built else "skipped"
            yield Speed("", threshold.benchmark, "threshold", status, "no run matches it", _remedy(threshold))
        for identity, runs in planned.items():
            first, passed = runs[0], sum(run.status == "passed" for run in runs)
            checks = [_judge(threshold, each, tolerance) for each in groups.get(identity, ())]
            unjudged = Speed(first.install, first.benchmark, "threshold", "skipped", "", place=first.place)
            if passed < len(runs):
                # The passed repeats are enough to fail a threshold. To meet it, all the repeats must have passed.
                detail = f"not measured in full: {passed} of {count(len(runs), 'run')} passed"
                yield from [each for each in checks if each.status == "failed"] or [replace(unjudged, detail=detail)]
            else:
                nothing = replace(unjudged, status="failed", detail="it measures nothing", remedy=_remedy(threshold))
                yield from checks or [nothing]


def _remedy(threshold: Threshold) -> str:
    return f"Correct {threshold.title}, or the runs."


def _judge(threshold: Threshold, samples: Samples, tolerance: float) -> Speed:
    series = samples.series

    def speed(status: Status, detail: str, remedy: str = "") -> Speed:
        name = series.key.benchmark or threshold.benchmark
        return Speed(series.install, name, "threshold", status, detail, remedy, series.key, series.place)

    metric = (threshold.metric or series.main[0]).strip().casefold()
    if metric not in series.curves:
        return speed(
            "failed", f"the runs do not measure {metric}", f"{_remedy(threshold)} {suggest(metric, series.curves)}"
        )
    curve, values = series.curves[metric], samples.values[metric]
    sizes = series.among(threshold.sizes, values)
    expected = threshold.quantity.in_unit(curve.unit)
    if expected is None:
        return speed("failed", f"{metric} is in {curve.unit}, not in {threshold.quantity.unit}", _remedy(threshold))
    if (
        not sizes
        or not threshold.sizes.is_spanned_by(values)
        or any(len(values[size]) < len(samples.runs) for size in sizes)
    ):
        return speed("failed", f"not every run measures {metric} {threshold.sizes}", _remedy(threshold))

    tolerance = threshold.own_tolerance(tolerance)
    try:
        limit = bound(expected, curve.better, tolerance)
    except InputError as error:
        return speed("failed", error.cause, _remedy(threshold))
    means = {size: fmean(values[size]) for size in sizes}
    order = sorted(means, key=means.__getitem__, reverse=curve.better == "lower")
    at = order[-1] if threshold.over == "best" else order[0]
    value = fmean(means.values()) if threshold.over == "mean" else means[at]
    if len(sizes) == 1 or metric == AVERAGE:
        subject = metric + ("" if at is None else f" at {size_text(at)}")
    elif threshold.over == "mean":
        subject = f"the mean {metric} {threshold.sizes}"
    else:
        extreme = "best" if threshold.over == "best" else "worst"
        subject = f"the {extreme} {metric} {threshold.sizes}, at {size_text(at or 0)},"
    passed = within_bound(value, limit, curve.better)
    sides = ("at least", "below", "less") if curve.better == "higher" else ("at most", "above", "plus")
    detail = f"{subject} is {figure(value, 5)} {curve.unit} over {count(len(samples.runs), 'run')}, "
    detail += f"{sides[not passed]} {figure(limit, 5)} ({figure(expected, 5)} {sides[2]} {percent(tolerance)})"
    bands = tuple(Band(metric, size, expected, limit) for size in (sizes if threshold.over == "each" else [at]))
    found = speed("passed" if passed else "failed", detail, "" if passed else _MISSED)
    return replace(found, bands=() if threshold.over == "mean" else bands, measured=True)
