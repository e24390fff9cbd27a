"""The documents' map through DataMapPlot, which is an optional dependency."""

import html
import re
from types import ModuleType
from typing import Any

import numpy as np

from gpu_topics.analysis.plots.figure import Frame
from gpu_topics.analysis.plots.maps import Scatter

UNLABELLED = "Unlabelled"  # DataMapPlot's name for the points in no topic


def import_datamapplot() -> ModuleType:
    try:
        import datamapplot
    except ImportError as error:
        raise ImportError(
            "This figure needs DataMapPlot: pip install '.[datamap]' in the checkout. "
            "report and visualize_documents draw the same map without it."
        ) from error
    return datamapplot


def still_datamap(scatter: Scatter, frame: Frame, subtitle: str, options: dict[str, Any]) -> Any:
    """A Matplotlib figure, in the system's fonts so that nothing is downloaded."""

    def plain(text: str) -> str:
        return text.replace("$", r"\$")  # Matplotlib typesets what is between dollars

    settings = {
        "title": plain(frame.title),
        "sub_title": plain(subtitle) or None,
        "figsize": (frame.width / 100, frame.height / 100),
        "dpi": 100,
        "use_system_fonts": True,
        "font_family": "sans-serif",
    }
    labels = np.array([*map(plain, scatter.names.values()), UNLABELLED], object)[scatter.groups]
    return import_datamapplot().create_plot(scatter.points, labels, **settings | options)[0]


def interactive_datamap(
    scatter: Scatter, frame: Frame, subtitle: str, options: dict[str, Any]
) -> Any:
    def plain(text: str) -> str:  # titles are pasted into HTML, and into a JavaScript string
        return re.sub(r"[`$\\]", lambda match: f"&#{ord(match[0])};", html.escape(text))

    settings = {
        "title": plain(frame.title),
        "sub_title": plain(subtitle) or None,
        "width": frame.width,
        "height": frame.height,
        "hover_text": scatter.texts,
    }
    labels = np.array([*scatter.names.values(), UNLABELLED], object)[scatter.groups]
    return import_datamapplot().create_interactive_plot(
        scatter.points, labels, **settings | options
    )
