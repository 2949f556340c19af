"""What `compare`, `baseline` and `tune` print."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from statistics import median

from benchenv.base.names import count
from benchenv.base.quantities import Sizes, figure, percent, size_text
from benchenv.campaign.comparing import Tuning
from benchenv.record.series import Series, key_text, setting_text
from benchenv.record.store import to_json
from benchenv.report.wording import one_line
from benchenv.speed.compare import Comparison, Criteria, Pair, Step, judge_pairs

_LISTED_AT_MOST = 20


def as_json(found: Comparison) -> str:
    return to_json({"verdict": found.verdict, **asdict(found)})


def as_text(found: Comparison) -> str:
    lines = [line for pair in found.pairs for line in [*_pair(pair), ""]]
    lines += [*found.failures, *(f"Not compared: {gap}" for gap in found.gaps[:_LISTED_AT_MOST])]
    lines += [f"Not compared: {len(found.gaps) - _LISTED_AT_MOST} more"] * (len(found.gaps) > _LISTED_AT_MOST)
    several = len({pair.b for pair in found.pairs}) > 1
    lines += [f"{key_text(pair.key)}{f' of {pair.b}' * several}: B is {pair.summary}" for pair in found.pairs]
    return _text([*lines, f"{found.verdict.upper()}: {_conclusion(found)}"])


def _conclusion(found: Comparison) -> str:
    tolerance = f"the tolerance of {percent(found.tolerance)}"
    if found.verdict == "undecided" and all(pair.verdict != "undecided" for pair in found.pairs):
        return "B is no slower where it was compared, but not all was. --benchmark, --sizes, --a and --b narrow it"
    return {
        "slower": f"B is slower than A by more than {tolerance}",
        "faster": f"B is faster than A at some sizes, and at none slower by more than {tolerance}",
        "same": f"B is as fast as A, within {tolerance}",
        "undecided": f"these runs cannot show whether B is within {tolerance} of A",
        "failed": "B has failures",
    }[found.verdict]


def _pair(pair: Pair) -> Iterator[str]:
    yield key_text(pair.key)
    yield from (
        f"  {side}: {arm}, {count(n, 'sample')}"
        for side, arm, n in zip("AB", (pair.a, pair.b), pair.repeats, strict=True)
    )
    if pair.repeats == (1, 1):
        yield "  With one sample a side there is no interval, so it is judged by the tolerance alone."
    elif 1 in pair.repeats:
        yield "  The side with one sample is taken to have the spread of the other."
    yield from (f"  differs: {each.name}: {each.a} -> {each.b}" for each in pair.differences)
    if not pair.differences:
        yield "  No version or setting that both sides show differs."
    if pair.unconfirmed:
        yield f"  unconfirmed: that both had the same {', '.join(pair.unconfirmed)}"
    yield from (f"  not compared: {gap}" for gap in pair.gaps)
    for steps in pair.steps.values():
        heading = ["size", "metric", "A", "B", "speed B/A", *(["90% interval"] * (pair.repeats != (1, 1))), "verdict"]
        yield ""
        yield from _grid([heading, *(_row(step, pair.repeats != (1, 1)) for step in steps)])


def _row(step: Step, with_interval: bool) -> list[str]:
    interval = " to ".join(figure(end, 3) for end in step.interval or ())
    verdict = step.verdict + (f", needs {step.repeats_needed} repeats" if step.repeats_needed else "")
    size = "" if step.size is None else size_text(step.size)
    values = [figure(step.a), figure(step.b), f"{step.ratio:.3f}"]
    return [size, f"{step.metric} ({step.unit})", *values, *[interval] * with_interval, verdict]


def saved_text(saved: Sequence[Series], earlier: Sequence[Series], tolerance: float) -> str:
    before = {each.identity: each for each in earlier}
    lines = []
    for series in saved:
        points = series.curves[series.main[0]].points
        repeats, spread = min(point.repeats for point in points), median(point.spread for point in points)
        noise = f"median spread {percent(spread)}" if repeats > 1 else "no spread"
        lines.append(
            f"{key_text(series.key)} of {series.arm}: {count(len(points), 'size')}, {count(repeats, 'run')}, {noise}"
        )
        if spread > tolerance:
            lines.append("  warning: that is more than the tolerance, so few verdicts against it will be decided")
        if old := before.get(series.identity):
            (pair,) = judge_pairs([(old, series)], Criteria(tolerance, whole=False))
            lines.append(f"  against the result that it replaces, it is {pair.summary}")
    return _text(lines)


def tuning_text(tuning: Tuning) -> str:
    lines = []
    for each in tuning.tuned:
        rows = [["sizes", "speed over default", "best"]]
        for choice in each.choices:
            sizes = "" if choice.first is None else str(Sizes(choice.first, choice.last)).removeprefix("from ")
            gains = " to ".join(dict.fromkeys(f"{gain:.2f}" for gain in choice.gains)) if choice.setting else ""
            rows.append(
                [sizes, gains, setting_text(choice.setting) or "the default: no gain beyond noise and tolerance"]
            )
        lines += [f"{key_text(each.key)} of {each.install} {each.place}".strip(), *_grid(rows), ""]
    return _text([*lines, *(f"Incomplete: {gap}" for gap in tuning.gaps)])


def _grid(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join([*(cell.rjust(width) for cell, width in zip(row[:-1], widths, strict=False)), row[-1]])


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{one_line(line).rstrip()}\n" for line in lines)
