"""Recognise the prefixes that launchers, CI services and loggers put before each line."""

import re

# These patterns are also given to RE2, so they use nothing that it lacks.
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_MONTH_DAY = r"[A-Z][a-z]{2} [ \d]?\d "
_STAMP = (
    rf"(?:\[?(?:[A-Z][a-z]{{2}} {_MONTH_DAY}{_CLOCK}(?: [A-Z]{{3,4}})? \d{{4}}"
    rf"|(?:\d{{4}}[-/]\d\d[-/]\d\d[T _-]|{_MONTH_DAY})?{_CLOCK}(?:Z| ?[-+]\d\d:?\d\d| UTC)?)\]?:?"
    r"|\[ *\d+\.\d+\]|\d{10}\.\d{3,9})[ \t]?"
)
#: Open MPI's --tag-output, which can also land inside a line.
TAG = r"(?:\[[^\]\s]+\]){1,2}<std(?:out|err|diag)>:"
# srun's --label, Hydra's -prepend-rank, and the labels of torchrun.
_LABEL = rf"{TAG} ?| *\d+: |\[\d+\] |\[(?:rank|default)\d+\]: ?"
_NOT_OF_STREAM = re.compile(rf"{_STAMP}|<std\w+>|\s", re.ASCII)
_MAX_LEARNT = 64
_LONGEST_LEARNT = 200


class Prefixes:
    """Splits prefixes off lines. It knows the usual ones, and learns others from the first line of a table."""

    def __init__(self) -> None:
        self._learnt: list[str] = []
        self._update()

    def split(self, text: str) -> tuple[str, str]:
        """The name of the stream that a line belongs to, and the line without its prefixes."""
        prefix = self._whole.match(text)
        if not prefix or not prefix[0]:
            return "", text
        return _NOT_OF_STREAM.sub("", prefix[0]), text[prefix.end() :]

    def learn(self, prefix: str) -> None:
        if len(prefix) <= _LONGEST_LEARNT and prefix.isascii():
            parts = re.findall(r"\d+|[ \t]+|.", prefix.strip())
            shape = "".join(r"\d+" if p.isdigit() else r"[ \t]+" if p.isspace() else re.escape(p) for p in parts)
            after = r"\t" if prefix.endswith("\t") else " ?" if prefix.endswith(" ") else ""
            if (shape := f" *{shape}{after}") not in self._learnt:
                self._learnt = [shape, *self._learnt][:_MAX_LEARNT]
                self._update()

    def _update(self) -> None:
        usual = f"(?:{_STAMP}|{_LABEL}){{0,3}}"
        #: Matches all the prefixes of a line.
        self.pattern = f"{usual}(?:(?:{'|'.join(self._learnt)}){usual})?" if self._learnt else usual
        self._whole = re.compile(self.pattern, re.ASCII)
