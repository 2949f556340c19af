"""`benchenv compare`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import benchenv
from benchenv import Comparison, Pair, SizeComparison
from benchenv.base.names import Name, count, split_names
from benchenv.base.quantities import figure, percent, size_text
from benchenv.cli.options import (
    CONFIG,
    SOURCE,
    TEXT,
    TOLERANCE,
    WHICH,
    argument,
    config_of,
    flag,
    formats,
    option,
    repeatable,
    takes,
)
from benchenv.cli.output import emit, grid, lines_text
from benchenv.record.series import key_text
from benchenv.record.store import to_json

_LISTED_AT_MOST = 20


@takes(
    argument("a", SOURCE),
    argument("b", SOURCE, required=False),
    repeatable("--a a_only", "WHICH", f"Of A, only {WHICH}.", TEXT),
    repeatable("--b b_only", "WHICH", "The same for B.", TEXT),
    repeatable("--benchmark", "NAME", "Compare only these."),
    option("--metric", "NAME", "[default: each benchmark's main ones]", TEXT),
    option("--sizes", "MIN:MAX", "Compare only these sizes, such as 1M:1G.", TEXT),
    flag("--allow-skips", "Exit 0 and not 3 for what is undecided, unless all of it is."),
    formats("text", "json"),
    CONFIG,
    TOLERANCE,
)
def command(a: str, b: str | None, output_format: str, **values: Any) -> int:
    """Judge B against A. Exits 1 if B is slower, and 3 if that is undecided.

    Each is a results folder, a baseline, a log, or a folder of logs that are repeats.
    With no B, --a and --b choose both sides from A.
    """
    config = config_of(values).with_speed_options(None, values["tolerance"])
    found = benchenv.compare(
        a,
        b,
        tolerance=config.usual_tolerance,
        a_only=[Name(term, "--a") for term in values["a_only"]],
        b_only=[Name(term, "--b") for term in values["b_only"]],
        benchmarks=split_names(values["benchmark"], "--benchmark"),
        metric=values["metric"] and Name(values["metric"], "--metric"),
        sizes=values["sizes"] and Name(values["sizes"], "--sizes"),
        overlay=config.site.overlay,
    )
    emit(to_json({"verdict": found.verdict, **asdict(found)}) if output_format == "json" else _text(found))
    decided = any(step.verdict != "undecided" for pair in found.pairs for own in pair.steps.values() for step in own)
    return 0 if found.exit_code == 3 and values["allow_skips"] and decided else found.exit_code


def _text(found: Comparison) -> str:
    lines = [line for pair in found.pairs for line in [*_pair(pair), ""]]
    lines += [*found.failures, *(f"Not compared: {gap}" for gap in found.gaps[:_LISTED_AT_MOST])]
    if len(found.gaps) > _LISTED_AT_MOST:
        lines.append(f"Not compared: {len(found.gaps) - _LISTED_AT_MOST} more")
    several = len({pair.b for pair in found.pairs}) > 1
    lines += [f"{key_text(pair.key)}{f' of {pair.b}' if several else ''}: B is {pair.summary}" for pair in found.pairs]
    return lines_text([*lines, f"{found.verdict.upper()}: {_conclusion(found)}"])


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
        heading = [
            "size",
            "metric",
            "A",
            "B",
            "speed B/A",
            *(["90% interval"] if pair.repeats != (1, 1) else []),
            "verdict",
        ]
        yield ""
        yield from grid([heading, *(_row(step, pair.repeats != (1, 1)) for step in steps)])


def _row(step: SizeComparison, with_interval: bool) -> list[str]:
    interval = " to ".join(figure(end, 3) for end in step.interval or ())
    verdict = step.verdict + (f", needs {step.repeats_needed} repeats" if step.repeats_needed else "")
    size = "" if step.size is None else size_text(step.size)
    values = [figure(step.a), figure(step.b), f"{step.ratio:.3f}"]
    return [size, f"{step.metric} ({step.unit})", *values, *([interval] if with_interval else []), verdict]
