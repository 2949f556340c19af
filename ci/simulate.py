"""Measure how often `compare` and `tune` are right on simulated runs. docs/comparing.md holds the figures."""

import math
import random
from collections import Counter

from benchenv.record.model import Key
from benchenv.record.series import Curve, Series, summary
from benchenv.speed.compare import Criteria, compare_series
from benchenv.speed.tune import tune_series

SIZES = [2**power for power in range(10, 30)]
REPEATS = 5
TOLERANCE = 0.05


def series(rng, noise, times=None, setting=None, repeats=REPEATS, shared=False):
    """Each value is its true time times a normal factor. With `shared`, all the sizes of a run have one factor."""
    factors = [[rng.gauss(1, noise) for _ in SIZES] for _ in range(repeats)]
    points = [
        summary(size, [100 * (times or {}).get(size, 1) * max(0.1, run[0 if shared else at]) for run in factors])
        for at, size in enumerate(SIZES)
    ]
    curves = {"latency": Curve("us", "lower", tuple(points))}
    return Series(key=Key("simulated", "benchmark"), install="simulated", setting=setting or {}, curves=curves)


def verdicts(trials, slowed, noise=0.02, repeats_of_a=None, **how):
    """The share of each verdict when B takes 10% longer at `slowed` sizes."""
    rng, counts = random.Random(1), Counter()
    for _ in range(trials):
        times = dict.fromkeys(rng.sample(SIZES, slowed), 1.1)
        a = series(rng, noise, **(how | {"repeats": repeats_of_a} if repeats_of_a else how))
        b = series(rng, noise, times, **how)
        counts[compare_series([a], [b], Criteria(TOLERANCE)).verdict] += 1
    return {name: counts[name] / trials for name in ("slower", "undecided", "same", "faster")}


def rules_from_noise(trials, noise):
    """The share of sweeps of six settings, all as fast as the default, that give any choice."""
    rng, false = random.Random(1), 0
    for _ in range(trials):
        sweep = [series(rng, noise, setting={"X": str(arm)} if arm else {}) for arm in range(7)]
        (tuned,), _ = tune_series(sweep, TOLERANCE)
        false += any(choice.setting for choice in tuned.choices)
    return false / trials


def main(trials=10_000):
    cases = {
        "Unchanged": {"slowed": 0},
        "10% slower at every size": {"slowed": len(SIZES)},
        "10% slower at one size": {"slowed": 1},
        "Unchanged, 10 repeats": {"slowed": 0, "repeats": 10},
        "Unchanged, 10% noise": {"slowed": 0, "noise": 0.1},
        "Unchanged, noise shared by a run's sizes": {"slowed": 0, "shared": True},
        "10% slower, noise shared by a run's sizes": {"slowed": len(SIZES), "shared": True},
        "Unchanged, 2 repeats": {"slowed": 0, "repeats": 2},
        "Unchanged, A has one run": {"slowed": 0, "repeats_of_a": 1},
        "Unchanged, A has one run, 10% noise": {"slowed": 0, "repeats_of_a": 1, "noise": 0.1},
    }
    print("| B is | slower | undecided | same | faster |\n|---|---:|---:|---:|---:|")
    for name, case in cases.items():
        print(f"| {name} | {' | '.join(f'{share:.2%}' for share in verdicts(trials, **case).values())} |")
    for noise in (0.02, 0.1):
        sweeps = math.ceil(trials / 5)
        print(f"tune, {noise:.0%} noise: a choice in {rules_from_noise(sweeps, noise):.2%} of {sweeps} sweeps")


if __name__ == "__main__":
    main()
