"""Fills a page's template, in which users' text stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vhaf.data.notes import counted


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.2f}"


def rendered(template: str, /, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("tuning.report", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters.update(percent=percent, counted=counted)
    return pages.get_template(template).render(**values)
