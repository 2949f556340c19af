"""Judge the series of B against those of A."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from benchenv.base.errors import InputError
from benchenv.base.groups import grouped
from benchenv.base.names import count, lookup
from benchenv.base.quantities import Sizes, figure, percent, size_text
from benchenv.record.model import Key
from benchenv.record.series import STAND_INS, Point, Series, key_text
from benchenv.speed import pairing
from benchenv.speed.pairing import Change
from benchenv.speed.statistics import MAX_REPEATS, SpeedVerdict, allowance, judge

_WORST_FIRST: tuple[SpeedVerdict, ...] = ("slower", "undecided", "faster", "same")
_LEAST_BUSBW = 1.0


@dataclass(frozen=True)
class SizeComparison:
    """One size. `ratio` is B's speed over A's, so below 1 is slower, and `interval` holds it with 90% confidence."""

    size: int | None
    metric: str
    unit: str
    a: float
    b: float
    ratio: float
    interval: tuple[float, float] | None
    verdict: SpeedVerdict
    repeats_needed: int | None
    coarse: bool


@dataclass(frozen=True)
class Pair:
    key: Key
    a: str
    b: str
    repeats: tuple[int, int]
    verdict: SpeedVerdict
    summary: str
    #: The comparison at each size, by main metric.
    steps: dict[str, tuple[SizeComparison, ...]]
    differences: tuple[Change, ...]
    #: The parts of the key that a side does not show.
    unconfirmed: tuple[str, ...]
    #: What only one side has.
    gaps: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    tolerance: float
    pairs: tuple[Pair, ...]
    #: What could not be compared, and what failed in B.
    gaps: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()

    @property
    def verdict(self) -> SpeedVerdict | Literal["failed"]:
        outcomes = [pair.verdict for pair in self.pairs]
        if self.failures and "slower" not in outcomes:
            return "failed"
        return _worst([*outcomes, "undecided"] if self.gaps or any(pair.gaps for pair in self.pairs) else outcomes)

    @property
    def exit_code(self) -> int:
        return {"slower": 1, "failed": 1, "undecided": 3}.get(self.verdict, 0)


@dataclass(frozen=True)
class Criteria:
    tolerance: float
    #: The metric to compare, in place of each benchmark's main metrics.
    metric: str | None = None
    sizes: Sizes = field(default_factory=Sizes)
    #: Whether B must have all the results and sizes of A. False for a baseline, which holds more than any one run.
    whole: bool = True


class _Match(NamedTuple):
    main: str
    metric: str
    a: Point
    b: Point


def compare_series(a: Sequence[Series], b: Sequence[Series], criteria: Criteria) -> Comparison:
    """Judge each series of B against its match in A. Raises InputError if none has a match, or one has several."""
    if criteria.metric:
        metric = lookup("metric", criteria.metric, {name: name for each in (*a, *b) for name in each.curves})
        criteria = replace(criteria, metric=metric)
    a, b = ([each for each in side if _points(each, criteria)] for side in (a, b))
    if not a or not b:
        raise InputError(f"{'B' if a else 'A'} has no {criteria.metric or 'result'} {criteria.sizes}")
    couples, gaps, counterparts = [], [], pairing.Counterparts(a)
    for series in b:
        found = counterparts.of(series)
        if len(found) > 1:
            cause = f"{key_text(series.key)} could be compared with {' or '.join(map(_title, found[:5]))}"
            raise InputError(cause, fix="Choose one with --a, or narrow it with --benchmark.")
        couples += [(each, series) for each in found]
        gaps += [] if found else [f"only B has {_title(series)}"]
    if not couples:
        raise refusal(a, b)
    used = {id(each) for each, _ in couples}
    gaps += [f"only A has {_title(each)}" for each in a if criteria.whole and id(each) not in used]
    pairs = judge_pairs(couples, criteria)
    if not any(pair.steps for pair in pairs):
        raise InputError("A and B have no size and metric in common", fix="\n".join(pairs[0].gaps))
    return Comparison(criteria.tolerance, tuple(pairs), tuple(gaps))


def judge_pairs(couples: Sequence[tuple[Series, Series]], criteria: Criteria) -> list[Pair]:
    matches = [list(_matches(a, b, criteria)) for a, b in couples]
    tests = sum(map(len, matches))
    return [_pair(a, b, own, criteria, tests) for (a, b), own in zip(couples, matches, strict=True)]


def refusal(a: Sequence[Series], b: Sequence[Series]) -> InputError:
    """The error for sides that cannot be compared. It lists what differs between their two most similar series."""
    a, b = (list({each.key: each for each in reversed(side)}.values())[::-1] for side in (a, b))
    one, other = min(
        ((one, other) for one in a for other in b),
        key=lambda two: (two[0].key.benchmark != two[1].key.benchmark, len(pairing.unlike(two[0].key, two[1].key))),
    )
    lines = [f"  {each.name}: {each.a} in A, {each.b} in B" for each in pairing.unlike(one.key, other.key)]
    if besides := [f"  {each.name}: {each.a} in A, {each.b} in B" for each in pairing.changes(one, other)]:
        lines += ["What differs besides:", *besides]
    return InputError("the runs are unlike, so they cannot be compared:", fix="\n".join(lines))


def _title(series: Series) -> str:
    return f"{key_text(series.key)} ({series.arm})"


def _points(series: Series, criteria: Criteria) -> dict[tuple[str, int | None], Point]:
    found: dict[tuple[str, int | None], Point] = {}
    for name in (name for name in ([criteria.metric] if criteria.metric else series.main) if name in series.curves):
        points = {point.size: point for point in series.curves[name].points}
        found |= {(name, size): points[size] for size in series.among(criteria.sizes, points)}
    return found


def _matches(a: Series, b: Series, criteria: Criteria) -> Iterator[_Match]:
    ours, theirs = _points(a, criteria), _points(b, criteria)
    times = [
        {(name, point.size): point for name, curve in each.curves.items() for point in curve.points} for each in (a, b)
    ]
    for (name, size), point in theirs.items():
        if (name, size) not in ours or a.curves[name].unit != b.curves[name].unit:
            continue
        time = STAND_INS.get(name, ""), size
        if min(ours[name, size].min, point.min) < _LEAST_BUSBW and all(time in each for each in times):
            yield _Match(name, time[0], times[0][time], times[1][time])
        else:
            yield _Match(name, name, ours[name, size], point)


def _pair(a: Series, b: Series, matches: Sequence[_Match], criteria: Criteria, tests: int) -> Pair:
    steps: dict[str, list[SizeComparison]] = {}
    for main, metric, one, other in matches:
        curve = b.curves[metric]
        found = judge(one, other, curve.better, allowance(b.curves[main].better, criteria.tolerance), tests)
        values = (one.mean, other.mean, found.ratio, found.interval, found.outcome, found.repeats_needed, found.coarse)
        steps.setdefault(main, []).append(SizeComparison(one.size, metric, curve.unit, *values))
    matched = {(each.main, each.a.size) for each in matches}
    # A plain log does not show which sizes were asked for, so it may have been cut short.
    sides = {"B": b} | ({"A": a} if criteria.whole or b.environment is None else {})
    gaps = [text for side, series in sides.items() for text in _gaps(side, _points(series, criteria), matched)]
    for side, points in (
        ("A", [each.a for each in matches] if criteria.whole else []),
        ("B", [each.b for each in matches]),
    ):
        if len({point.repeats for point in points}) > 1:
            gaps.append(f"some runs of {side} lack sizes that others have")
    flat = [step for own in steps.values() for step in own]
    sizes, done = len({size for _, size in _points(a, criteria)}), {step.size for step in flat}
    repeats = min((each.a.repeats for each in matches), default=0), min((each.b.repeats for each in matches), default=0)
    return Pair(
        b.key,
        a.arm,
        b.arm,
        repeats,
        _worst(step.verdict for step in flat),
        _summary(flat, criteria.tolerance)
        + (
            f"; {sizes - len(done)} more in the baseline were not run"
            if len(done) < sizes and not criteria.whole
            else ""
        ),
        {name: tuple(own) for name, own in steps.items()},
        tuple(pairing.changes(a, b)),
        tuple(pairing.unconfirmed(a.key, b.key)),
        tuple(gaps),
    )


def _gaps(side: str, points: Iterable[tuple[str, int | None]], matched: set[tuple[str, int | None]]) -> Iterator[str]:
    sizes = grouped((name, size or 0) for name, size in (each for each in points if each not in matched))
    for name, own in sizes.items():
        listed = ", ".join(map(size_text, own)) if len(own) < 5 else f"{len(own)} sizes {Sizes(own[0], own[-1])}"
        yield f"only {side} has {name}" + (f" at {listed}" if any(own) else "")


def _worst(outcomes: Iterable[SpeedVerdict]) -> SpeedVerdict:
    return min(outcomes, key=_WORST_FIRST.index, default="undecided")


def _summary(steps: Sequence[SizeComparison], tolerance: float) -> str:
    if not steps:
        return "no size is on both sides"
    outcome = _worst(step.verdict for step in steps)
    own = [step for step in steps if step.verdict == outcome]
    sizes = f"{len({step.size for step in own})} of {count(len({step.size for step in steps}), 'size')}"
    where = "" if steps[0].size is None else f" at {sizes}"
    if outcome == "same":
        if any(step.ratio * (1 - tolerance) > 1 for step in own):
            return f"no slower by more than {percent(tolerance)}{where}, and perhaps faster"
        return f"the same within {percent(tolerance)}{where}"
    if outcome == "undecided":
        return f"undecided{where}: {_remedy(own)}"
    extreme = max(own, key=lambda step: max(step.ratio, 1 / step.ratio))
    largest = max(own, key=lambda step: step.size or 0)
    stands_out = extreme.size != largest.size and abs(math.log(extreme.ratio / largest.ratio)) > tolerance
    texts = [describe(step) for step in ([largest, extreme] if stands_out else [largest])]
    return f"{outcome}{where}: {'; '.join(texts)}"


def _remedy(steps: Sequence[SizeComparison]) -> str:
    if all(step.coarse for step in steps):
        return "the values differ by one step of their last digit, so use a wider tolerance or larger sizes"
    needed = [step.repeats_needed for step in steps if step.repeats_needed]
    near = sum(not (step.repeats_needed or step.coarse) for step in steps)
    texts = [f"about {max(needed)} repeats a side are needed"] if needed else []
    texts += (
        [f"{MAX_REPEATS} repeats would not decide {near}, for the noise or the nearness to the limit"] if near else []
    )
    return "; ".join(texts)


def describe(step: SizeComparison) -> str:
    """Describe the change at one size, such as "22.6 times slower at 128 MiB (busbw 5.43 against 122.6 GB/s)"."""
    factor = max(step.ratio, 1 / step.ratio)
    amount = (
        f"{figure(factor, 3)} times" if factor >= 2 else percent(abs(step.b / step.a - 1) if step.a else factor - 1)
    )
    where = "" if step.size is None else f" at {size_text(step.size)}"
    values = f"{step.metric} {figure(step.b)} against {figure(step.a)} {step.unit}"
    return f"{amount} {'slower' if step.ratio < 1 else 'faster'}{where} ({values})"
