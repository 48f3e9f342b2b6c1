"""Plots in one style, as Matplotlib figures. They touch neither pyplot nor the user's settings."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, StrMethodFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
INK, MUTED, GRID = "#1c2430", "#667085", "#e6e9ee"
DASHED: dict[str, Any] = {"linestyle": "--", "linewidth": 1}
PREDICTED: dict[str, Any] = {"linestyle": ":", "linewidth": 1.8}
MODES = ("carry", "floor", "stochastic", "toward-zero", "half-up", "half-even")
_MARKERS = "osD^vxP"
_LONGEST_LABEL = 40
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "errorbar.capsize": 2,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica", "Arial"],
    "font.size": 9,
    "grid.color": GRID,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "node-sim",  # equal plots give equal files
    "text.color": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


class Picture(Figure):
    """A figure to edit and save as any other. A notebook shows it."""

    name: str  # of its files
    caption: str

    @property
    def png(self) -> bytes:
        return self._file("png", dpi=130, pil_kwargs={"compress_level": 3})

    @property
    def svg(self) -> bytes:
        return self._file("svg", metadata={"Date": None, "Creator": None, "Type": None})

    def draw(self, renderer: Any) -> None:
        with matplotlib.rc_context(_STYLE):  # ticks are only made now
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return self.png

    def _file(self, kind: str, **options: Any) -> bytes:
        content = io.BytesIO()
        with _own_style():
            self.savefig(content, format=kind, **options)
        return content.getvalue()


@contextmanager
def _own_style() -> Iterator[None]:
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # A name in another script shows as boxes in the PNG, and correctly in the SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@contextmanager
def draw(
    name: str, caption: str, size: tuple[float, float] = (9, 3.8), *, auto_layout: bool = True
) -> Iterator[Picture]:
    """A figure of this many inches, to fill inside the block.

    Automatic layout takes about as long as the drawing, so fixed margins suit a page in a hurry.
    """
    with _own_style():
        picture = Picture(size, layout="constrained" if auto_layout else None)
        picture.name, picture.caption = name, caption
        yield picture


def picture_files(pictures: Iterable[Picture]) -> dict[str, bytes]:
    """Each picture's two files, by name."""
    files: dict[str, bytes] = {}
    for picture in pictures:
        svg = picture.svg
        picture.set_layout_engine("none")  # it is laid out by now
        files |= {f"{picture.name}.png": picture.png, f"{picture.name}.svg": svg}
    return files


def series_style(name: str, number: int = 0) -> dict[str, Any]:
    """A rounding mode looks the same in every plot."""
    index = MODES.index(name) if name in MODES else number
    return {
        "label": label(name),
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        # half-even often lies on half-up
        "linestyle": "--" if name == "half-even" or index >= len(COLOURS) else "-",
    }


def label(text: object) -> str:
    """A user's text, fit for a plot: short, with no control characters, and shown in a legend."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
    if len(shown) > _LONGEST_LABEL:
        shown = shown[: _LONGEST_LABEL - 1] + "…"
    shown = shown.replace("$", r"\$")  # or it would be read as mathematics
    return " " + shown if shown.startswith("_") else shown


def use_log_scale(axis: Any) -> None:
    """Make an x or y axis logarithmic. Plain labels draw far faster than powers of ten."""
    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_locator(NullLocator())


def log_if_wide(axis: Any, values: Iterable[float]) -> None:
    """Small rates need a logarithmic axis, if the large ones are not to hide them."""
    positive = [value for value in values if value > 0]
    if positive and max(positive) >= 30 * min(positive):
        use_log_scale(axis)
        # A network that is all but dead would otherwise stretch it over many empty decades.
        bottom, top = axis.get_view_interval()
        if axis.axis_name == "y" and bottom < min(positive) / 100:
            axis.axes.set_ylim(min(positive) / 100, min(top, 10 * max(positive)))


def against_trials(axes: Axes, trials: Any, *, log: bool = True) -> None:
    axes.set_xlabel("Trials")
    if log and trials[-1] >= 30 * trials[0]:
        use_log_scale(axes.xaxis)
        axes.xaxis.get_major_locator().set_params(numticks=5)  # type: ignore[call-arg]
        axes.set_xlim(max(trials[0], 1) / 1.3, trials[-1] * 1.3)  # also where nothing is drawn yet
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
