"""Whether one measurement is slower than another. docs/comparing.md has the method and its error rates."""

import math
from dataclasses import dataclass
from typing import Literal

from benchenv.base.quantities import bound
from benchenv.record.series import RESOLUTION, Point, logarithm

Outcome = Literal["same", "slower", "faster", "undecided"]
Direction = Literal["higher", "lower"]

#: The chance of each one-sided error, which gives intervals of 90%.
RISK = 0.05
MAX_REPEATS = 1000
# The normal quantile that gives more repeats a chance of four in five to decide.
_POWER = 0.84
# A value that lies on its limit is within it, whatever the last bit says.
_SLACK = 1e-9
# B is slower, whatever the noise, if its best repeat is this many times slower than the worst of A.
_FAR_APART = 2


@dataclass(frozen=True)
class Difference:
    """The logarithm of B's speed over A's, with its standard error. `freedom` is 0 if neither has a spread."""

    gain: float
    error: float
    freedom: float

    def margin(self, risk: float) -> float:
        return _quantile(self.freedom, risk) * self.error if self.error else 0.0


@dataclass(frozen=True)
class Judged:
    outcome: Outcome
    #: B's speed over A's: below 1 is slower, whichever way the metric points.
    ratio: float
    interval: tuple[float, float] | None
    #: For an undecided one: the repeats a side that would decide it. None if more than MAX_REPEATS.
    repeats_needed: int | None = None
    #: Whether it is undecided because the values differ only by a step of their last digit.
    coarse: bool = False


def within_bound(value: float, limit: float, better: Direction) -> bool:
    return value >= limit * (1 - _SLACK) if better == "higher" else value <= limit * (1 + _SLACK)


def allowance(better: Direction, tolerance: float) -> float:
    """The tolerance as a logarithm of speed."""
    return abs(math.log(bound(1.0, better, tolerance))) + _SLACK


def difference(a: Point, b: Point, better: Direction) -> Difference:
    """Welch's, on logarithms. A side with one sample is taken to have the spread of the other."""
    gain = (logarithm(b.mean) - logarithm(a.mean)) * (1 if better == "higher" else -1)
    parts = [spread**2 / point.repeats for point, spread in zip((a, b), _spreads(a, b), strict=True)]
    if min(a.repeats, b.repeats) == 1 or not sum(parts):
        return Difference(gain, math.sqrt(sum(parts)), a.repeats + b.repeats - 2)
    shares = [part / sum(parts) for part in parts]
    freedom = 1 / (shares[0] ** 2 / (a.repeats - 1) + shares[1] ** 2 / (b.repeats - 1))
    return Difference(gain, math.sqrt(sum(parts)), freedom)


def judge(a: Point, b: Point, better: Direction, allowed: float, tests: int) -> Judged:
    """`tests` is the number of points in the whole comparison, which share the risk of a false "slower"."""
    found = difference(a, b, better)
    gain, margin = found.gain, found.margin(RISK)
    interval = (_exp(gain - margin), _exp(gain + margin)) if found.freedom else None
    coarse = abs(a.mean - b.mean) <= RESOLUTION * (1 + 1e-6)
    if abs(gain) > allowed and not coarse and abs(gain) > found.margin(RISK / tests):
        return Judged("faster" if gain > 0 else "slower", _exp(gain), interval)
    if gain - margin >= -allowed:
        return Judged("same", _exp(gain), interval)
    if _is_slower_at_best(a, b, better, allowed, tests):
        return Judged("slower", _exp(gain), interval)
    if coarse and gain < -allowed:
        return Judged("undecided", _exp(gain), interval, coarse=True)
    return Judged("undecided", _exp(gain), interval, _repeats_needed(a, b, gain, allowed, tests))


def _is_slower_at_best(a: Point, b: Point, better: Direction, allowed: float, tests: int) -> bool:
    """Whether B's best repeat is slower. Worse repeats widen B's spread, and that must not make B undecided."""
    best, worst_of_a = (b.max, a.min) if better == "higher" else (b.min, a.max)
    if abs(a.mean - best) <= RESOLUTION * (1 + 1e-6):
        return False
    found = difference(a, Point(b.size, best, best, best, 0.0, b.repeats), better)
    # With two or three repeats of A, the t quantile is so large that no slowdown would reach it.
    gap = (logarithm(worst_of_a) - logarithm(best)) * (1 if better == "higher" else -1)
    apart = gap > max(allowed, math.log(_FAR_APART)) and abs(worst_of_a - best) > RESOLUTION * (1 + 1e-6)
    return apart or (-found.gain > allowed and -found.gain > found.margin(RISK / tests))


def _spreads(a: Point, b: Point) -> tuple[float, float]:
    return a.spread if a.repeats > 1 else b.spread, b.spread if b.repeats > 1 else a.spread


def _repeats_needed(a: Point, b: Point, gain: float, allowed: float, tests: int) -> int | None:
    """If the difference and the spread stay as they are."""
    distance, risk = (-gain, RISK / tests) if gain < -allowed else (gain + allowed, RISK)
    spread = math.hypot(*_spreads(a, b))
    repeats = min(a.repeats, b.repeats) + 1
    while repeats <= MAX_REPEATS:
        if (_quantile(2 * repeats - 2, risk) + _POWER) * spread / math.sqrt(repeats) <= distance:
            return repeats
        repeats += 1 + repeats // 20
    return None


def _quantile(freedom: float, risk: float) -> float:
    # Importing SciPy takes longer than comparing two logs, which does not need it.
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, risk))


def _exp(power: float) -> float:
    return math.exp(min(power, 700))
