"""Find the best setting of a sweep for each benchmark, node count and range of sizes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from benchenv.base.errors import InputError
from benchenv.base.groups import grouped
from benchenv.record.model import Key
from benchenv.record.series import RESOLUTION, STAND_INS, Curve, Point, Series, key_text, setting_text
from benchenv.speed.statistics import RISK, Direction, difference

#: The chance that noise alone makes any setting win over the default, in a whole sweep.
SWEEP_RISK = 0.01


@dataclass(frozen=True)
class Choice:
    """The setting for the measured sizes from `first` to `last`. It is empty where the default is kept."""

    first: int | None
    last: int | None
    #: The next size that was measured.
    following: int | None
    setting: dict[str, str]
    #: The lowest and the highest ratio of this setting's speed to the default's.
    gains: tuple[float, float]


@dataclass(frozen=True)
class Tuned:
    key: Key
    install: str
    place: str
    metric: str
    choices: tuple[Choice, ...]


@dataclass(frozen=True)
class _Sweep:
    default: Series
    metric: str
    others: tuple[Series, ...]

    @property
    def curve(self) -> Curve:
        return self.default.curves[self.metric]


def tune_series(series: Sequence[Series], tolerance: float) -> tuple[list[Tuned], list[str]]:
    """Return the best settings, and notes on what could not be tuned. `tolerance` is the least gain that counts."""
    groups = grouped(((each.key, each.install, each.place), each) for each in series if not each.failed)
    sweeps, gaps = [], []
    for group in groups.values():
        default = next((each for each in group if not each.setting), None)
        if default is None:
            gaps.append(f"{key_text(group[0].key)} has no passed run with the default setting")
        elif others := tuple(each for each in group if each.setting):
            # A time has more digits than the bus bandwidth that is made from it.
            time = STAND_INS.get(default.main[0])
            sweeps.append(_Sweep(default, time if time and time in default.curves else default.main[0], others))
    if not sweeps:
        fix = "\n".join(
            [*gaps, "Run one, such as --sweep NCCL_ALGO=Ring,Tree --sweep NCCL_PROTO=LL,Simple --repeat 5."]
        )
        raise InputError("there is no sweep with passed runs to tune from", fix=fix)
    if all(_is_single(sweep.default) for sweep in sweeps):
        raise InputError("one run of each setting cannot tell a gain from noise", fix="Sweep with --repeat 5.")
    for sweep in sweeps:
        if once := [
            setting_text(each.setting) or "the default" for each in (sweep.default, *sweep.others) if _is_single(each)
        ]:
            gaps.append(f"{key_text(sweep.default.key)} needs more than one run of {'; '.join(once)}")
    sweeps = [each for each in sweeps if not _is_single(each.default) and not all(map(_is_single, each.others))]
    tests = sum(len(sweep.others) * len(sweep.curve.points) for sweep in sweeps)
    tuned = [
        Tuned(
            each.default.key,
            each.default.install,
            each.default.place,
            each.metric,
            tuple(_choices(each, tolerance, tests)),
        )
        for each in sweeps
    ]
    return tuned, gaps


def _is_single(series: Series) -> bool:
    return all(point.repeats < 2 for curve in series.curves.values() for point in curve.points)


def _choices(sweep: _Sweep, tolerance: float, tests: int) -> Iterator[Choice]:
    """Split the sizes into ranges, each with its best setting.

    A setting needs one size at which its gain is beyond doubt. Its range reaches as far as the gain is likely.
    """
    better, defaults = sweep.curve.better, sweep.curve.points
    arms = [
        {point.size: point for point in each.curves[sweep.metric].points} if sweep.metric in each.curves else {}
        for each in sweep.others
    ]
    winners: list[int | None] = []
    for default in defaults:
        points = {index: arm[default.size] for index, arm in enumerate(arms) if default.size in arm}
        winners.append(_winner(default, points, better, tolerance, winners[-1] if winners else None))
    for winner, members in _ranges(list(winners)):
        if winner is not None and not any(
            _is_faster(defaults[at], arms[winner][defaults[at].size], better, SWEEP_RISK / tests) for at in members
        ):
            winners[members[0] : members[-1] + 1] = [None] * len(members)
    for winner, members in _ranges(winners):
        own = [defaults[at] for at in members]
        gains = [1.0] if winner is None else [math.exp(difference(p, arms[winner][p.size], better).gain) for p in own]
        following = defaults[members[-1] + 1].size if members[-1] + 1 < len(defaults) else None
        setting = {} if winner is None else sweep.others[winner].setting
        yield Choice(own[0].size, own[-1].size, following, setting, (min(gains), max(gains)))


def _ranges(winners: Sequence[int | None]) -> list[tuple[int | None, list[int]]]:
    return [(winner, list(members)) for winner, members in groupby(range(len(winners)), key=winners.__getitem__)]


def _winner(
    default: Point, points: Mapping[int, Point], better: Direction, tolerance: float, previous: int | None
) -> int | None:
    gains = {index: difference(default, point, better).gain for index, point in points.items()}
    likely = [
        index
        for index, point in points.items()
        if gains[index] > math.log1p(tolerance) and _is_faster(default, point, better, RISK)
    ]
    best = max(likely, key=gains.__getitem__, default=None)
    # Keep the previous size's setting unless another is clearly better, so that equal settings do not alternate.
    if best is not None and previous is not None and previous in likely:
        clearly = gains[best] - gains[previous] > math.log1p(tolerance)
        return best if clearly and _is_faster(points[previous], points[best], better, RISK) else previous
    return best


def _is_faster(a: Point, b: Point, better: Direction, risk: float) -> bool:
    found = difference(a, b, better)
    return (
        min(a.repeats, b.repeats) > 1 and abs(a.mean - b.mean) > RESOLUTION * 1.001 and found.gain > found.margin(risk)
    )
