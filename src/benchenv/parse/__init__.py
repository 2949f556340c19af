"""Read what a benchmark printed into tables. A line that cannot be read is reported, never guessed."""

from benchenv.parse.log import Log, parse_log

__all__ = ["Log", "parse_log"]
