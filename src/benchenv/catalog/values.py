"""The kinds of value in catalog files. Their patterns keep overlay text from becoming code in a recipe."""

import re
from functools import cache
from typing import Annotated

from msgspec import Meta
from packaging.specifiers import SpecifierSet
from packaging.version import Version

Word = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,99}\Z", description="a plain name or version")]
_NUMBER = r"[0-9]{1,9}(\.[0-9]{1,9}){0,5}"
Number = Annotated[str, Meta(pattern=rf"^{_NUMBER}(-[0-9]{{1,9}})?\Z", description="a version such as 7.5.1 or 7.1-1")]
_BOUND = rf"(<|<=|>|>=|==|!=){_NUMBER}"
Range = Annotated[str, Meta(pattern=rf"^({_BOUND}(, ?{_BOUND})*)?\Z", description="a range such as '>=7.3,<8'")]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z", description="a variable name")]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z", description="64 lower-case hexadecimal digits")]
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z", description="a full commit hash")]
Url = Annotated[
    str, Meta(pattern=r"^https?://[A-Za-z0-9._:-]+/[A-Za-z0-9._~/{}+-]+\Z", description="a plain http or https URL")
]


@cache
def within(version: str | None, bounds: str) -> bool:
    """Whether a version lies in a range. An unknown or unnumbered one lies only in the empty, unbounded range."""
    if not bounds:
        return True
    number = re.match(_NUMBER, version or "")
    return number is not None and Version(number[0]) in SpecifierSet(bounds)
