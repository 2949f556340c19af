"""Judge the runs of a record against a baseline."""

from collections.abc import Iterator, Sequence

from benchenv.base.groups import grouped
from benchenv.base.quantities import bound
from benchenv.record.baseline import Baseline
from benchenv.record.model import Band, Speed, Status
from benchenv.record.series import Series, key_text
from benchenv.speed.compare import Criteria, Pair, judge_pairs
from benchenv.speed.pairing import Counterparts

_SLOWER = (
    "`benchenv compare BASELINE RESULTS` gives each size, and what differs. "
    "If the change is meant, save these results with `benchenv baseline --force`."
)


def judge_baseline(series: Sequence[Series], baseline: Baseline, tolerance: float) -> Iterator[Speed]:
    """Yield a speed check for each passed series.

    The settings of a sweep are meant to differ in speed, so they are judged only if the baseline has them.
    """
    by_setting = grouped((frozenset(each.setting.items()), each) for each in baseline.results)
    couples, counterparts = [], {setting: Counterparts(own) for setting, own in by_setting.items()}
    for each in (each for each in series if not each.failed):
        found = own.of(each) if (own := counterparts.get(frozenset(each.setting.items()))) else []
        if len(found) == 1:
            couples.append((found[0], each))
        elif found:
            detail = f"the baseline has it for {' and '.join(other.arm for other in found[:5])}, and none is its own"
            yield _speed(each, "skipped", detail, "Add it with `benchenv baseline`, or make one with --only.")
        elif not each.setting:
            detail = f"the baseline has no result for {key_text(each.key)}"
            yield _speed(each, "skipped", detail, "Add it with `benchenv baseline`.")
    pairs = judge_pairs(couples, Criteria(tolerance, whole=False))
    for (old, new), pair in zip(couples, pairs, strict=True):
        undecided = pair.verdict == "undecided" or pair.gaps
        status: Status = "failed" if pair.verdict == "slower" else "skipped" if undecided else "passed"
        remedy = _SLOWER if status == "failed" else ""
        yield _speed(new, status, _detail(pair), remedy, tuple(_bands(old, tolerance)))


def _detail(pair: Pair) -> str:
    gaps = [
        gap.replace("only B has", "the baseline lacks").replace("only A has", "only the baseline has")
        for gap in pair.gaps
    ]
    single = ["one sample a side, so judged by the tolerance alone"] if pair.repeats == (1, 1) else []
    if pair.verdict == "slower" and pair.repeats[0] == 1 < pair.repeats[1]:
        single = ["the baseline has one run, so its noise is not known"]
    unknown = [f"unconfirmed that both had the same {', '.join(pair.unconfirmed)}"] if pair.unconfirmed else []
    return "; ".join([pair.summary, *gaps, *single, *unknown])


def _speed(series: Series, status: Status, detail: str, remedy: str, bands: tuple[Band, ...] = ()) -> Speed:
    key = series.key
    return Speed(
        series.install, key.benchmark or "", "baseline", status, detail, remedy, key, series.place, bands, bool(bands)
    )


def _bands(series: Series, tolerance: float) -> Iterator[Band]:
    for name, curve in series.curves.items():
        for point in curve.points:
            yield Band(name, point.size, point.mean, bound(point.mean, curve.better, tolerance))
