"""Whether one measurement is slower than another. docs/comparing.md has the method and its error rates."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from benchenv.base.quantities import bound
from benchenv.record.series import RESOLUTION, MeasuredPoint, Point, logarithm, summary

SpeedVerdict = Literal["same", "slower", "faster", "undecided"]
Direction = Literal["higher", "lower"]

#: The chance of each one-sided error, which gives intervals of 90%.
RISK = 0.05
MAX_REPEATS = 1000
# The normal quantile for a power of 80%, used to estimate how many repeats are needed.
_POWER = 0.84
# A margin for floating-point rounding, so that a value exactly on its limit is within it.
_SLACK = 1e-9
# B is slower, whatever the noise, if most of its repeats are this many times slower than the worst of A.
_FAR_APART = 2
_MAX_TRIES = 32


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
    outcome: SpeedVerdict
    #: B's speed over A's: below 1 is slower, whichever way the metric points.
    ratio: float
    interval: tuple[float, float] | None
    #: If undecided, how many repeats on each side would decide it. None if more than MAX_REPEATS.
    repeats_needed: int | None = None
    #: Whether it is undecided because the values differ only by a step of their last digit.
    coarse: bool = False


def within_bound(value: float, limit: float, better: Direction) -> bool:
    return value >= limit * (1 - _SLACK) if better == "higher" else value <= limit * (1 + _SLACK)


def allowance(better: Direction, tolerance: float) -> float:
    """The tolerance as a difference between the logarithms of two speeds."""
    return abs(math.log(bound(1.0, better, tolerance))) + _SLACK


def difference(a: Point, b: Point, better: Direction) -> Difference:
    """Compare two points as in Welch's t-test, on logarithms. A side with one sample gets the other side's spread."""
    gain = (logarithm(b.mean) - logarithm(a.mean)) * (1 if better == "higher" else -1)
    parts = [spread**2 / point.repeats for point, spread in zip((a, b), _spreads(a, b), strict=True)]
    if min(a.repeats, b.repeats) == 1 or not sum(parts):
        return Difference(gain, math.sqrt(sum(parts)), a.repeats + b.repeats - 2)
    shares = [part / sum(parts) for part in parts]
    freedom = 1 / (shares[0] ** 2 / (a.repeats - 1) + shares[1] ** 2 / (b.repeats - 1))
    return Difference(gain, math.sqrt(sum(parts)), freedom)


def judge(a: Point, b: Point, better: Direction, allowed: float, tests: int) -> Judged:
    """Decide whether B is slower, faster or the same as A at one size. `allowed` is the result of `allowance`.

    `tests` is the number of points in the whole comparison, which share the risk of a false "slower".
    """
    found = difference(a, b, better)
    gain, margin = found.gain, found.margin(RISK)
    interval = (_exp(gain - margin), _exp(gain + margin)) if found.freedom else None
    coarse = _is_one_step(a.mean, b.mean)
    sure = abs(gain) > allowed and not coarse and abs(gain) > found.margin(RISK / tests)
    if sure and (gain > 0 or not isinstance(b, MeasuredPoint)):
        return Judged("faster" if gain > 0 else "slower", _exp(gain), interval)
    if gain - margin >= -allowed:
        return Judged("same", _exp(gain), interval)
    if gain < -allowed and _is_slower_without_outliers(a, b, better, allowed, tests):
        return Judged("slower", _exp(gain), interval)
    if coarse and gain < -allowed:
        return Judged("undecided", _exp(gain), interval, coarse=True)
    return Judged("undecided", _exp(gain), interval, _repeats_needed(a, b, gain, allowed, tests))


def _is_slower_without_outliers(a: Point, b: Point, better: Direction, allowed: float, tests: int) -> bool:
    """Whether B is slower, as measured or with its worst repeats improved. Their spread must not hide a slowdown."""
    sign = 1 if better == "higher" else -1
    values = b.values if isinstance(b, MeasuredPoint) else [b.max if sign > 0 else b.min] * min(b.repeats, MAX_REPEATS)
    best_first = sorted(values, key=lambda value: -sign * value)
    # With two or three repeats of A, the t quantile is so large that hardly any slowdown would reach it.
    worst_of_a, middle = a.min if sign > 0 else a.max, best_first[(len(values) - 1) // 2]
    apart = sign * (logarithm(worst_of_a) - logarithm(middle)) > max(allowed, math.log(_FAR_APART))
    if apart and not _is_one_step(worst_of_a, middle):
        return True
    # The degrees of freedom must not depend on B's spread. The risk is halved because the loop makes several tests.
    freedom = a.repeats + b.repeats - 2 if a.repeats == 1 else a.repeats - 2 + min(a.repeats, b.repeats)
    for floor in [*best_first[: 0 : -1 - len(values) // _MAX_TRIES], best_first[0]]:
        improved = summary(b.size, [sign * max(sign * value, sign * floor) for value in values])
        found = replace(difference(a, improved, better), freedom=freedom)
        if -found.gain <= allowed or _is_one_step(a.mean, improved.mean):
            break
        if -found.gain > found.margin(RISK / tests / 2):
            return True
    return False


def _is_one_step(one: float, other: float) -> bool:
    """Whether two values differ by no more than a step of the last printed digit."""
    return abs(one - other) <= RESOLUTION * (1 + 1e-6)


def _spreads(a: Point, b: Point) -> tuple[float, float]:
    return a.spread if a.repeats > 1 else b.spread, b.spread if b.repeats > 1 else a.spread


def _repeats_needed(a: Point, b: Point, gain: float, allowed: float, tests: int) -> int | None:
    """Estimate how many repeats on each side would decide, if the difference and the spread stay as they are."""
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
