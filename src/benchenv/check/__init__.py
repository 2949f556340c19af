"""Hold easyconfigs to upstream's rules and to the suites' own."""

from benchenv.check.model import Checked, Facts
from benchenv.check.supervisor import check_files

__all__ = ["Checked", "Facts", "check_files"]
