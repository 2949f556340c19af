"""Decide whether a run passed. It passes on positive evidence only."""

from benchenv.judge.run import Judgement, judge_run

__all__ = ["Judgement", "judge_run"]
