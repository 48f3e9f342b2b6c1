"""The loss budget as stacked bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from node_sim.report.figures import COLOURS, DASHED, INK, Picture, draw, label, use_log_scale
from node_sim.report.study_layout import FOOT, PlotLayout, name_ticks, share_of_limit
from node_sim.results.budget import PART_NAMES
from node_sim.results.cell import Cell
from node_sim.scenario.grid import short_key, value_text

_MOST_PANELS = 6
_SLIGHT: dict[str, Any] = {"marker": "o", "linestyle": "", "color": INK, "clip_on": False}
_CAPTION = (
    "What causes each loss. The top of a bar is the mean loss on a logarithmic scale, and the bar "
    "is divided in proportion to the parts. A part that gains is left out."
)


def budget(layout: PlotLayout) -> Picture:
    series = list(layout.series.items())[:_MOST_PANELS]
    columns = 2 if len(series) == 4 else min(len(series), 3)
    rows = -(-len(series) // columns)
    height = 3.8 if rows == 1 else 5.4
    margins = {"left": 0.095, "right": 0.98, "bottom": 0.5 / height, "top": 1 - 0.65 / height}
    with draw("budget", _CAPTION + layout.note, (9, height), auto_layout=False) as figure:
        grid = figure.add_gridspec(rows, columns, wspace=0.08, hspace=0.3, **margins)
        first = None
        for number, (name, cells) in enumerate(series):
            axes = figure.add_subplot(grid[divmod(number, columns)], sharex=first, sharey=first)
            first = first or axes
            _stack(axes, cells)
            axes.tick_params(labelleft=number % columns == 0)
            axes.set_ylabel("mean loss / its limit" * (number % columns == 0))
            axes.set_xlabel(layout.x_name * (number // columns == rows - 1))
            if layout.series_key:
                axes.set_title(label(f"{short_key(layout.series_key)} = {name}"), y=1)
        use_log_scale(axes.yaxis)
        axes.set_ylim(FOOT, 2 * max(1, *map(share_of_limit, layout.cells)))
        name_ticks(axes.xaxis, list(map(value_text, layout.xs)), columns)
        parts = [
            Patch(color=c, label=n) for c, n in zip(COLOURS, PART_NAMES.values(), strict=False)
        ]
        limit = Line2D([], [], color=INK, label="limit", **DASHED)
        slight = Line2D([], [], label="no loss to speak of", **_SLIGHT)
        figure.legend(handles=[*parts, slight, limit], loc="upper center", ncols=5)
    return figure


def _stack(axes: Axes, cells: dict[int, Cell]) -> None:
    """A stepped patch for each part draws far faster than a rectangle for each bar."""
    axes.axhline(1, color=INK, **DASHED)
    axes.grid(False, axis="x")
    if not cells:
        return
    parts = np.array([[0, *c.budget.parts.values()] for c in cells.values() if c.budget]).clip(0)
    shares = parts.cumsum(1).T / np.maximum(parts.sum(1), 1e-300)
    heights = np.array([share_of_limit(cell) for cell in cells.values()]) / FOOT
    slight = np.array(list(cells))[heights < 1.1]  # a bar that low would not show
    axes.plot(slight, np.full(len(slight), FOOT), **_SLIGHT)
    levels = np.insert(FOOT * heights**shares, range(1, len(cells)), FOOT, axis=1)  # the gaps
    edges = np.add.outer(list(cells), [-0.4, 0.4]).ravel()
    for low, high, colour in zip(levels, levels[1:], COLOURS, strict=False):
        axes.stairs(high, edges, baseline=low, fill=True, color=colour, linewidth=0)
