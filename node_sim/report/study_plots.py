"""A study's plots. Margins are fixed, since automatic layout would take longer than the study."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from node_sim.diagnosis import Loss
from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.report.figures import (
    DASHED,
    INK,
    MODES,
    MUTED,
    PREDICTED,
    Picture,
    against_trials,
    draw,
    label,
    log_if_wide,
    series_style,
    use_log_scale,
)
from node_sim.report.study_layout import FOOT, LEAST_LIMIT, PlotLayout, name_ticks, share_of_limit
from node_sim.results.cell import Band, Cell, total_sizes
from node_sim.results.loss import reach_of
from node_sim.scenario.grid import settings_text, short_key, value_text

_MOST_SERIES, _MOST_PANELS, _MOST_WRITTEN_CELLS = 14, 6, 200
_MARGINS = {"left": 0.095, "right": 0.78, "bottom": 0.13, "top": 0.96, "wspace": 0.4}
_LIMIT: dict[str, Any] = {"marker": "_", **DASHED}
_RING: dict[str, Any] = {
    "markersize": 13,
    "fillstyle": "none",
    "color": INK,
    "label": "recommended",
}
_BARS = Line2D([], [], color=MUTED, marker="|", markersize=10, ls="", label="95% confidence")


def roc(cells: Sequence[Cell], aims: list[str]) -> Picture:
    caption = f"Mean P_D against mean P_F, as {' and '.join(map(short_key, aims))} changes."
    curves: dict[str, list[Cell]] = {}
    for cell in cells:
        others = {key: value for key, value in cell.settings.items() if key not in aims}
        curves.setdefault(settings_text(others) or "Trained", []).append(cell)
    with draw("roc", caption, auto_layout=False) as figure:
        axes = figure.subplots(gridspec_kw=_MARGINS | {"right": 0.7})
        optima = set()
        for number, (name, own) in enumerate(_thinned(list(curves.items()), _MOST_SERIES)):
            own.sort(key=lambda cell: cell.summary["pf"]["mean"])
            pf, pd = (_means([getattr(c.scores, key) for c in own]) for key in ("pf", "pd"))
            axes.errorbar(pf[0], pd[0], pd[1], pf[1], **series_style(name, number))
            optima.add(tuple(sorted((c.optimum["pf"], c.optimum["pd"]) for c in own if c.optimum)))
        for number, points in enumerate(sorted(filter(None, optima))):
            name = "_again" if number else "Optimum"
            axes.plot(*np.transpose(points), "*", color=INK, markersize=7, label=name, **DASHED)
        log_if_wide(axes.xaxis, [cell.summary["pf"]["mean"] for cell in cells])
        axes.set(xlabel="P_F", ylabel="P_D")
        _legend(axes, None, _BARS)
    return figure


def scores(layout: PlotLayout) -> Picture:
    shown: dict[str, Callable[[Cell], Any]] = {
        SCORE_NAMES[name]: lambda cell, name=name: getattr(cell.scores, name)  # type: ignore[misc]
        for name in _plotted(layout)
    }
    if layout.cells[0].traffic is not None:
        shown["seconds on the wire"] = lambda cell: np.asarray(cell.traffic)[-1]
    with draw("scores", "The mean over the seeds." + layout.note, auto_layout=False) as figure:
        panels = figure.subplots(1, len(shown), squeeze=False, gridspec_kw=_MARGINS)[0]
        for axes, (title, values) in zip(panels, shown.items(), strict=True):
            for x, cells, style in _series(axes, layout):
                axes.errorbar(x, *_means(list(map(values, cells))), **style)
            log_if_wide(axes.yaxis, [values(cell).mean() for cell in layout.cells])
            axes.set_ylabel(title)
        _legend(panels[-1], layout.series_key, _BARS)
    return figure


def loss(layout: PlotLayout, reference: object) -> Picture:
    caption = (
        f"Mean loss against {reference}. Losses under a hundredth of their limit, and gains, are "
        "drawn at that level."
    )
    judged = list(dict.fromkeys(name for cell in layout.cells for name in cell.judged))
    with draw("loss", caption + layout.note, auto_layout=False) as figure:
        panels = figure.subplots(1, len(judged), squeeze=False, gridspec_kw=_MARGINS)[0]
        for axes, score in zip(panels, judged, strict=True):
            is_shared = len({cell.limits.get(score) for cell in layout.cells}) == 1
            for x, cells, style in _series(axes, layout):
                own = [{each.score: each for each in c.mean_losses}.get(score) for c in cells]
                low, mean, high, limit = np.transpose(list(map(_drawn, own)))
                axes.errorbar(x, mean, [mean - low, high - mean], **style)
                axes.plot(x, limit, color=INK if is_shared else style["color"], **_LIMIT)
                if any(predicted := [_predicted(cell, score) for cell in cells]):
                    axes.plot(x, np.array(predicted, float), color=style["color"], **PREDICTED)
            use_log_scale(axes.yaxis)
            axes.set_ylabel(f"mean loss in {SCORE_NAMES[score]}")
        keys = [Line2D([], [], color=INK, label="limit", **_LIMIT), _BARS]
        if any(cell.prediction for cell in layout.cells):
            keys.append(Line2D([], [], color=INK, label="predicted", **PREDICTED))
        _legend(panels[-1], layout.series_key, *keys)
    return figure


def _predicted(cell: Cell, score: str) -> float | None:
    """Theory gives the loss in the score that training seeks."""
    if cell.prediction is None or score != next(iter(cell.judged)):
        return None
    return max(cell.prediction.loss, FOOT * (cell.tolerance or LEAST_LIMIT))


def state_bits(
    cells: Sequence[Cell], chosen: Cell | None, tried: Sequence[tuple[str, int, float]] = ()
) -> Picture:
    """`tried` holds the rounding, the bits and the loss of each choice that a search measured."""
    caption = "The loss against what it costs, carry residues and generators included."
    caption += " Dots are the choices that the search measured." * bool(tried)

    def plot(own: Iterable[Cell], **style: Any) -> None:
        rows = sorted((cell.state_bits, *_drawn(cell.worst)) for cell in own)
        bits, *values, limit = np.transpose(rows)
        low, mean, high = values / limit
        axes.errorbar(bits, mean, [mean - low, high - mean], **style)

    with draw("state-bits", caption, auto_layout=False) as figure:
        axes = figure.subplots(gridspec_kw=_MARGINS)
        for mode in MODES:
            style = series_style(mode)
            if dots := [(bits, lost) for own, bits, lost in tried if own == mode]:
                bits, losses = np.transpose(dots)
                shares = np.maximum(losses / max(cells[0].tolerance, LEAST_LIMIT), FOOT)
                style.update(linestyle="", alpha=0.45, markersize=3)
                axes.plot(bits, shares, **style)
            elif not tried and (own := [cell for cell in cells if cell.rounding == mode]):
                is_line = len({cell.state_bits for cell in own}) == len(own)
                plot(own, **style if is_line else style | {"linestyle": ""})
        if tried:
            plot(cells, color=INK, marker="o", label="front, fresh seeds")
        if chosen:
            axes.plot(chosen.state_bits, share_of_limit(chosen), "o", **_RING)
        axes.axhline(1, color=INK, label="limit", **DASHED)
        use_log_scale(axes.yaxis)
        axes.set(xlabel="bits of state, in all nodes together", ylabel="mean loss / its limit")
        _legend(axes, None, _BARS)
    return figure


def board_front(cells: Sequence[Cell], chosen: Cell | None, board: str) -> Picture:
    caption = f"The loss against what the exported nodes take on the {board}, as they learn."
    sizes = np.array([total_sizes(cell.sizes or {})[:3] for cell in cells], float).T
    names = ("bytes of RAM, in all nodes", "bytes of flash", "cycles for a trial")
    known = [(name, xs) for name, xs in zip(names, sizes, strict=True) if np.isfinite(xs).all()]
    with draw("bytes", caption, auto_layout=False) as figure:
        panels = figure.subplots(1, len(known), sharey=True, gridspec_kw=_MARGINS | {"wspace": 0.1})
        for axes, (name, xs) in zip(panels, known, strict=True):
            for mode in MODES:
                if own := [at for at, cell in enumerate(cells) if cell.rounding == mode]:
                    style = series_style(mode) | {"linestyle": ""}
                    axes.plot(xs[own], [share_of_limit(cells[at]) for at in own], **style)
            if chosen:
                axes.plot(xs[cells.index(chosen)], share_of_limit(chosen), "o", **_RING)
            axes.axhline(1, color=INK, label="limit", **DASHED)
            axes.locator_params("x", nbins=3)
            axes.set(xlabel=name)
        use_log_scale(panels[0].yaxis)
        panels[0].set(ylabel="mean loss / its limit")
        _legend(panels[-1], None)
    return figure


def convergence(layout: PlotLayout) -> Picture:
    """A panel for each series and score, and in it a band for each value of the first key."""
    caption = f"The median of {len(layout.cells[0].converged_at)} seeds as training goes on."
    names, series = _plotted(layout), _thinned(list(layout.series.items()), _MOST_PANELS)
    columns = 2 if len(series) == 4 else min(len(series), 3)
    rows = -(-len(series) // columns) * len(names)
    height = 3.8 if rows == 1 else 0.6 + 2.3 * rows
    places = _thinned(list(range(len(layout.xs))), _MOST_SERIES)
    shades = colormaps["viridis"](np.linspace(0.9, 0, len(places)))
    colours = dict(zip(places, shades, strict=True))
    steady = not any(cell.changed_at for cell in layout.cells)  # the optimum is the last world's
    is_excess = steady and names != ["pd", "pf"] and all(cell.optimum for cell in layout.cells)
    trials = sorted(trial for cell in layout.cells for trial in cell.band.trials)
    with draw("convergence", caption + layout.note, (9, height), auto_layout=False) as figure:
        margins = {"left": 0.095, "right": 0.84, "bottom": 0.5 / height, "top": 1 - 0.3 / height}
        grid = figure.add_gridspec(rows, columns, wspace=0.08, hspace=0.32, **margins)
        firsts: dict[str, Axes] = {}
        for number, (name, cells) in enumerate(series):
            for index, score in enumerate(names):
                row, column = number // columns * len(names) + index, number % columns
                first = firsts.get(score)
                axes = figure.add_subplot(grid[row, column], sharex=first, sharey=first)
                if firsts.setdefault(score, axes) is axes:
                    against_trials(axes, trials, log=steady)
                    if is_excess or score == "pf":
                        use_log_scale(axes.yaxis)
                drawn = [(cells[at], colours[at]) for at in places if at in cells]
                _bands(axes, drawn, score, is_excess)
                axes.tick_params(labelleft=column == 0)
                axes.set_xlabel("Trials" * (row == rows - 1))
                if column == 0:
                    axes.set_ylabel(SCORE_NAMES[score] + " above the optimum" * is_excess)
                if layout.series_key and index == 0:
                    axes.set_title(label(f"{short_key(layout.series_key)} = {name}"), y=1)
        handles = [
            *(
                Line2D([], [], c=colours[at], label=label(value_text(layout.xs[at])))
                for at in places
            ),
            Line2D([], [], color=INK, label="reference", **DASHED),
            Patch(color=MUTED, alpha=0.2, label="80% of seeds"),
        ]
        figure.legend(handles=handles, title=layout.x_name, loc=2, bbox_to_anchor=(0.84, 1))
    return figure


def _bands(axes: Axes, drawn: list[tuple[Cell, Any]], score: str, is_excess: bool) -> None:
    def curves(cell: Cell, band: Band) -> Any:
        """The trials, and each quantile."""
        values = band.quantiles[score] - (cell.optimum[score] if is_excess and cell.optimum else 0)
        if axes.get_yscale() == "log":
            values = np.maximum(values, FOOT * max(cell.limits.get(score, 0), LEAST_LIMIT))
        return np.maximum(band.trials, 1), *values

    for cell, colour in drawn:
        trials, low, median, high = curves(cell, cell.band)
        axes.fill_between(trials, low, high, color=colour, alpha=min(0.2, 0.7 / len(drawn)), lw=0)
        axes.plot(trials, median, color=colour, marker="o" if len(trials) == 1 else "")
    for cell in {id(cell.reference): cell for cell, _ in drawn}.values():
        axes.plot(*curves(cell, cell.reference.band)[::2], color=INK, **DASHED)


def heat_map(layout: PlotLayout) -> Picture:
    caption = "Mean loss. Blue is below its limit, and bold cells hold with confidence."
    height = 1.1 + 0.38 * min(max(len(layout.series), 2), 16)
    bottom, tall = 0.55 / height, 1 - 0.7 / height
    shares = np.full((len(layout.series), len(layout.xs)), np.nan)
    is_written = shares.size <= _MOST_WRITTEN_CELLS and max(shares.shape) <= 16
    with draw("heat-map", caption + layout.note, (9, height), auto_layout=False) as figure:
        axes = figure.add_axes((0.14, bottom, 0.74, tall))
        for row, cells in enumerate(layout.series.values()):
            shares[row, list(cells)] = list(map(share_of_limit, cells.values()))
            for place, cell in cells.items() if is_written else ():
                mean = cell.worst.mean
                axes.text(
                    place,
                    row,
                    f"{mean:z.4f}" if cell.worst.limit > 5e-4 else f"{mean:z.0e}",
                    ha="center",
                    va="center",
                    size=7.5,
                    color=INK if 1 / 20 < shares[row, place] < 20 else "white",
                    weight="bold" if cell.within_tolerance else "normal",
                )
        # The limit lies at the middle of the scale, where blue turns to orange.
        norm = LogNorm(FOOT, 1 / FOOT, clip=True)
        image = axes.imshow(shares, "RdYlBu_r", norm, aspect="auto", interpolation="none")
        axes.grid(False)
        axes.set(xlabel=layout.x_name, ylabel=label(short_key(layout.series_key or "")))
        name_ticks(axes.xaxis, list(map(value_text, layout.xs)))
        name_ticks(axes.yaxis, list(layout.series))
        bar = figure.colorbar(image, figure.add_axes((0.895, bottom, 0.015, tall)))
        bar.set_label("loss / limit")
        bar.minorticks_off()
        bar.formatter = FuncFormatter(lambda value, _: f"{value:.10g}")
    return figure


def _series(axes: Axes, layout: PlotLayout) -> Iterable[tuple[list[float], list[Cell], Any]]:
    """Each line's places on the x axis, its cells and its style."""
    xs = layout.set_x(axes)
    for number, (name, cells) in enumerate(_thinned(list(layout.series.items()), _MOST_SERIES)):
        if cells:
            yield [xs[at] for at in cells], [*cells.values()], series_style(name or "mean", number)


def _means(samples: list[Any]) -> Any:
    """The means, and the reaches of their confidence intervals."""
    return np.transpose([(values.mean(), reach_of(values) or 0) for values in samples])


def _drawn(loss: Loss | None) -> list[float]:
    """The bottom, the mean, the top and the limit, as a logarithmic axis can show them."""
    if loss is None:
        return [np.nan] * 4
    limit = loss.limit or LEAST_LIMIT
    values = loss.mean - (loss.reach or 0), loss.mean, loss.top
    return [*(max(value, FOOT * limit) for value in values), limit]


def _plotted(layout: PlotLayout) -> list[str]:
    """The scores that the cells are judged by. Where they differ, the risk suits them all."""
    first = layout.cells[0].judged
    return list(first) if all(cell.judged == first for cell in layout.cells) else ["cost"]


def _thinned(items: list[Any], most: int) -> list[Any]:
    """At most so many, evenly spread, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(len(items), most)).round()
    return [items[int(place)] for place in places]


def _legend(axes: Axes, key: str | None, *more: Line2D) -> None:
    handles = axes.get_legend_handles_labels()[0]
    # Matplotlib lists lines with error bars last, but they are the subject.
    handles = [*sorted(handles, key=lambda each: isinstance(each, Line2D)), *more]
    title = label(short_key(key)) if key else None
    axes.legend(handles=handles, title=title, loc=2, bbox_to_anchor=(1.01, 1), alignment="left")
