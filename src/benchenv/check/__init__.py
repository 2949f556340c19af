"""Check recipes against upstream's rules and against the suites' own."""

from benchenv.check.model import Checked, EasyconfigFacts
from benchenv.check.supervisor import check_files

__all__ = ["Checked", "EasyconfigFacts", "check_files"]
