"""Tables and figures. The names here are for plugins that add a command."""

from pacregistry.progress import steps
from pacregistry.reports.output import write_text
from pacregistry.reports.plots.style import (
    axes_or_new,
    legend_below,
    line_style,
    log_mass_axis,
    new_figure,
    panel_figure,
    save_figure,
    side_legend,
)
from pacregistry.reports.tables.table import Table

__all__ = [
    "Table",
    "axes_or_new",
    "legend_below",
    "line_style",
    "log_mass_axis",
    "new_figure",
    "panel_figure",
    "save_figure",
    "side_legend",
    "steps",
    "write_text",
]
