"""Which of a study's keys goes along a plot's x axis, and which makes its lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from node_sim.report.figures import label, use_log_scale
from node_sim.results.cell import Cell
from node_sim.scenario.grid import ROUNDING, WORD_BITS, short_key, value_text

FOOT = 0.01  # of the limit: smaller losses, and gains, are drawn here
LEAST_LIMIT = 1e-6  # to draw by, where no loss is allowed
_MOST_TICKS = 24


@dataclass(frozen=True)
class PlotLayout:
    """Cells by two keys. Where more keys vary, the cell with the largest loss stands for all."""

    x_key: str
    series_key: str | None
    xs: list[Any]
    series: dict[str, dict[int, Cell]]  # by the second key's value, and the place in `xs`
    note: str  # for captions

    @classmethod
    def of(
        cls,
        axes: dict[str, list[Any]],
        cells: Sequence[Cell],
        preferred: Sequence[str] = (WORD_BITS,),
    ) -> "PlotLayout":
        def fitness(key: str) -> tuple[bool, bool, bool, int]:
            return len(axes[key]) > 1, key in preferred, _is_numeric(axes[key]), len(axes[key])

        x_key = max(axes, key=fitness)
        others = [key for key in axes if key != x_key and len(axes[key]) > 1]
        series_key = ROUNDING if ROUNDING in others else next(iter(others), None)
        xs = sorted(axes[x_key]) if _is_numeric(axes[x_key]) else axes[x_key]
        places = {repr(x): place for place, x in enumerate(xs)}
        names = map(value_text, axes[series_key]) if series_key else [""]
        series: dict[str, dict[int, Cell]] = {name: {} for name in names}
        for cell in sorted(cells, key=lambda each: each.worst.share):
            name = value_text(cell.settings[series_key]) if series_key else ""
            series[name][places[repr(cell.settings[x_key])]] = cell
        ordered = {name: dict(sorted(row.items())) for name, row in series.items()}
        hidden = " and ".join(short_key(key) for key in others if key != series_key)
        note = f" Each shows its worst cell over {hidden}." if hidden else ""
        return cls(x_key, series_key, xs, ordered, note)

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.series.values() for cell in row.values()]

    @property
    def x_name(self) -> str:
        return "word length, bits" if self.x_key == WORD_BITS else label(short_key(self.x_key))

    def set_x(self, axes: Axes) -> list[float]:
        """Label the axis, and return where each value lies on it."""
        axes.set_xlabel(self.x_name)
        if not _is_numeric(self.xs):
            name_ticks(axes.xaxis, list(map(value_text, self.xs)))
            return list(range(len(self.xs)))
        if 0 < 30 * self.xs[0] <= self.xs[-1]:
            use_log_scale(axes.xaxis)
        elif all(isinstance(x, int) for x in self.xs):
            axes.xaxis.set_major_locator(MaxNLocator(14, integer=True, steps=[1, 2, 4, 5, 10]))
        return self.xs


def share_of_limit(cell: Cell) -> float:
    return max(cell.worst.mean / (cell.worst.limit or LEAST_LIMIT), FOOT)


def _is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def name_ticks(axis: Any, names: list[str], panels: int = 1) -> None:
    longest = max(min(len(name), 40) + 2 for name in names)
    room = max(90 // (panels * longest), 1) if axis.axis_name == "x" else 16
    places = range(0, len(names), -(-len(names) // min(room, _MOST_TICKS)))
    axis.set_ticks(places, [label(names[place]) for place in places])
