"""Jinja environments for recipes, scripts and the HTML report. Jinja is imported only when something is rendered."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def template(file: Path, filters: Mapping[str, Callable[..., Any]], **options: Any) -> Callable[..., str]:
    """Load a template and return its render function. Undefined names are errors; block tags leave no empty line."""
    import jinja2

    loader = jinja2.FileSystemLoader(file.parent)
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True, **options
    )
    environment.filters.update(filters)
    return environment.get_template(file.name).render
