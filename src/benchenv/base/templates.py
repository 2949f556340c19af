"""Jinja environments for recipes, scripts and the page. Jinja is imported only when something is rendered."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def template(file: Path, filters: Mapping[str, Callable[..., Any]], **options: Any) -> Callable[..., str]:
    """Returns the function that renders it. An undefined name is an error, and a block tag leaves no empty line."""
    import jinja2

    loader = jinja2.FileSystemLoader(file.parent)
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True, **options
    )
    environment.filters.update(filters)
    return environment.get_template(file.name).render
