"""What the report's figures share."""

from html import escape
from typing import Any

import plotly.graph_objects as go

WINNER, OTHER, STOPPED, FAILED = "#d55e00", "#0072b2", "#9aa3ad", "#cc79a7"


def plain(text: object) -> str:
    """Plotly reads tags and entities in every label."""
    return escape(str(text), quote=False)


def figure(x_title: str, y_title: str, **layout: Any) -> go.Figure:
    return go.Figure(
        layout={
            "template": "simple_white",
            "height": 380,
            "margin": {"l": 60, "r": 20, "t": 30, "b": 50},
            "font": {"family": "system-ui, sans-serif", "size": 13},
            "legend": {"orientation": "h", "y": 1.1},
            "xaxis_title": x_title,
            "yaxis_title": y_title,
        }
        | layout
    )
