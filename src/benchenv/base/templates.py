"""Jinja environments for recipes, scripts and the page. Jinja is imported only when something is rendered."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Template


def template(file: Path, filters: dict[str, Callable[..., Any]], **options: Any) -> "Template":
    """A name that is not defined is an error, and a line with only a block tag leaves no trace."""
    import jinja2

    loader = jinja2.FileSystemLoader(file.parent)
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True, **options
    )
    environment.filters.update(filters)
    return environment.get_template(file.name)
