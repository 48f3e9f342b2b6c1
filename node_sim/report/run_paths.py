"""Plots of a training's path: its thresholds and its scores against trials."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from node_sim.data.converter import Converter
from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.report.figures import (
    COLOURS,
    DASHED,
    INK,
    MUTED,
    PREDICTED,
    Picture,
    against_trials,
    draw,
    label,
    log_if_wide,
    series_style,
)
from node_sim.report.run_account import headline, optimum_name
from node_sim.results import History, ResultData
from node_sim.results.loss import judged_scores
from node_sim.results.optimum import aim_of
from node_sim.results.paths import RulePath
from node_sim.results.prediction import Prediction
from node_sim.results.runs import map_arrays, take
from node_sim.rule import Floats, Rule
from node_sim.scenario import Scenario
from node_sim.theory import score, successive_approximation

_MOST_NODES = 4
_MOST_POINTS = 200
_EXACT_CYCLES = 8  # beside the concurrent schedule, which has no cycles of its own
_EXACT_STEPS = 4000  # cycles times nodes
_CROSSES: dict[str, Any] = {"marker": "x", "linestyle": "none", "markersize": 5}
_UNDRAWN = " An aim beyond the converter's range is not drawn."
_EXACT = "Exact successive approximation"


class PathPlots:
    def __init__(self, result: ResultData, history: History, sensors: RulePath) -> None:
        scenario = self._scenario = result.scenario
        self._result, self._sensors, self._seeds = result, sensors, len(history.scores.pe)
        self._title = f"{label(scenario.name)}: {headline(result)}"
        athans = scenario.training.algorithm == "athans"
        self._by_cycle = scenario.training.has_paper_schedule
        self._log = not (self._by_cycle or scenario.timeline)
        last = len(history.trials) - 1
        # Before the first exchange a centre has no weights, and never alarms.
        first = int(last > 0 and scenario.centre is not None and not self._by_cycle)
        marks = self._marks = np.unique(np.linspace(first, last, _MOST_POINTS).round().astype(int))
        self._trials = np.array(history.trials)[marks]
        self._rule = take(history.rule, (slice(None), marks))
        self._scores = take(history.scores, (slice(None), marks))
        self._optimum = take(history.optimum, marks)
        cycles = marks + 1 if self._by_cycle else np.arange(1, _EXACT_CYCLES + 1)
        self._cycles = cycles[cycles <= max(_EXACT_STEPS // len(scenario.nodes), 2)]
        # The method moves single thresholds, so it says nothing of intervals.
        is_plain = len((result.optimum or {}).get("thresholds", ())) == len(scenario.sensors)
        self._exact = _successive(scenario, self._cycles) if athans and is_plain else None

    def thresholds(self) -> Picture:
        names, scenario, result = [self._scenario.primary], self._scenario, self._result
        for name in names:
            names += scenario.nodes[name].inputs[: _MOST_NODES - len(names)]
        names.sort(key=scenario.order.index)
        columns = min(len(names), 2)
        rows = -(-len(names) // columns)
        caption = "Thresholds against trials, in each sensor's own units. An interval has two."
        caption += _UNDRAWN
        if len(names) < len(scenario.nodes):
            caption += f" These are the {len(names)} nodes nearest the primary."
        aim = None if result.recording else aim_of(result.world)
        if aim and scenario.timeline:
            aim = f"{aim[0]}, at the end", aim[1]
        if result.recording and result.optimum:
            aim = "the offline search", Rule.from_dict(result.optimum)
        with draw("thresholds", caption, (9, 0.9 + 2.7 * rows)) as figure:
            grid = figure.add_gridspec(rows, columns)
            for index, name in enumerate(names):
                cell = grid[index:] if index == len(names) - 1 else grid[index]
                if self._exact and not self._by_cycle and name != scenario.centre:
                    pair = cell.subgridspec(1, 2, width_ratios=[3, 1])
                    axes = figure.add_subplot(pair[0])
                    exact = figure.add_subplot(pair[1], sharey=axes, xlabel="Cycle", title="exact")
                    exact.tick_params(labelleft=False)
                    exact.xaxis.set_major_locator(MaxNLocator(3, integer=True))
                else:
                    axes = exact = figure.add_subplot(cell)
                self._node(axes, exact, name, aim and aim[1])
            handles = [*_band_key(self._seeds), *_aim_key(aim)]
            handles += [Line2D([], [], color=MUTED, label=_EXACT, **_CROSSES)] * bool(self._exact)
            figure.legend(handles=handles, loc="outside upper center", ncols=4, title=self._title)
        return figure

    def _node(self, axes: Axes, exact: Axes, name: str, aim: Rule | None) -> None:
        if self._rule.fusion and name == self._scenario.centre:
            against_trials(axes, self._trials, log=self._log)
            axes.set(title=label(name), ylabel="Fusion threshold minus r")
            _band(axes, self._trials, self._rule.fusion.threshold - self._rule.fusion.r, COLOURS[0])
            return
        axes.set(title=label(name), ylabel="Threshold")
        trials, rule = self._sensors
        against_trials(axes, trials, log=self._log)
        inputs, converter = self._scenario.nodes[name].inputs, self._result.setups[name].converter
        # Of many patterns, one for each number of ones.
        patterns = range(4) if len(inputs) == 2 else [2**n - 1 for n in range(len(inputs) + 1)]
        places = self._trials[: len(self._cycles)] if self._by_cycle else self._cycles
        for pattern, colour in zip(patterns, COLOURS, strict=False):
            for index, edge in enumerate(_edges(rule, name, pattern)):
                _band(axes, trials, edge, colour, None if index else f"{pattern:0{len(inputs)}b}")
            for edge in _edges(self._exact, name, pattern):
                exact.plot(places, edge, color=colour, **_CROSSES)
            for each in {axes, exact}:
                _mark_aim(each, _edges(aim, name, pattern), converter, colour)
        if inputs:
            axes.set_title(f"{label(name)}, by the bits of {label(' '.join(inputs))}")
            axes.margins(y=0.2)
            axes.legend(ncols=5, loc="upper center", fontsize=8, columnspacing=0.6, handlelength=1)

    def scores(self) -> Picture:
        names = list(judged_scores(self._scenario))
        caption = (
            f"{' and '.join(SCORE_NAMES[name] for name in names)} as training goes on, "
            f"{'on all the test rows' if self._result.recording else 'exact'}."
        )
        places = self._marks + 1 if self._by_cycle else self._trials
        with draw("scores", caption, (9, 3.4)) as figure:
            figure.suptitle(self._title, size="medium")
            panels = figure.subplots(1, len(names), squeeze=False)[0]
            for axes, key in zip(panels, names, strict=True):
                against_trials(axes, places, log=self._log)
                if self._by_cycle:
                    axes.set_xlabel(f"Cycle, of about {self._trials[0]:,} trials")
                axes.set_ylabel(SCORE_NAMES[key])
                values = getattr(self._scores, key)
                _band(axes, places, values, COLOURS[0])
                self._references(axes, places, key)
                log_if_wide(axes.yaxis, [*np.median(values, 0), *axes.lines[-1].get_ydata()])
                others = axes.get_legend_handles_labels()[0]
                axes.legend(handles=[*_band_key(self._seeds, COLOURS[0]), *others])
        return figure

    def _references(self, axes: Axes, places: Any, key: str) -> None:
        result = self._result
        line: dict[str, Any] = {"color": INK, **DASHED}
        if self._exact and self._by_cycle:
            values = getattr(score(self._scenario, self._exact), key)
            axes.plot(self._cycles, values, color=COLOURS[1], label=_EXACT, **_CROSSES)
        if key == "pf":
            axes.axhline(self._scenario.training.false_alarm, label="Target", **line)
        elif self._optimum:
            axes.plot(places, getattr(self._optimum, key), label="Optimum of the moment", **line)
        elif result.optimum:
            axes.axhline(result.optimum[key], label=optimum_name(result), **line)
        if result.recording and key == "pe":
            parts = result.recording["baselines"]
            errors = np.sum([[each["fp"] + each["fn"] for each in part] for part in parts], 0)
            pe = errors.min() / sum(part["rows"] for part in result.recording["test"])
            name = f"Best baseline: {label(parts[0][errors.argmin()]['name'])}"
            axes.axhline(pe, color=MUTED, label=name, linestyle=":")


def passes(result: ResultData, paths: dict[tuple[str, int], RulePath]) -> Picture:
    caption = (
        f"Each threshold within its passes, in the first cycle of seed {result.seeds[0]}. The "
        "first steps of a pass are large, and the node keeps the mean of the passes' ends."
    )
    exact = take(_successive(result.scenario, np.array([1])), 0)
    handles = [
        Line2D([], [], color=COLOURS[0], alpha=0.3, label="One pass"),
        Line2D([], [], color=COLOURS[1], label="Mean of the passes"),
        *_aim_key((_EXACT, exact) if exact else None),
    ]
    with draw("passes", caption, (9, 0.7 + 2.5 * -(-len(paths) // 3))) as figure:
        for axes, (name, pattern) in _panels(figure, result.scenario, list(paths)):
            trials, rule = paths[name, pattern]
            for edge in _edges(rule, name, pattern):
                axes.plot(trials, edge.T, color=COLOURS[0], alpha=0.3, linewidth=0.8)
                axes.plot(trials, edge.mean(0), color=COLOURS[1])
            _mark_aim(axes, _edges(exact, name, pattern), result.setups[name].converter, INK)
            axes.set_xlabel("Trial of the pass")
        figure.legend(handles=handles, loc="outside upper center", ncols=3)
    return figure


def rounding_paths(
    scenario: Scenario,
    where: str,
    paths: dict[str, RulePath],
    aim: tuple[str, Rule] | None,
    predictions: dict[str, Prediction],
    converters: dict[str, Converter | None],
) -> Picture:
    """The first sensor's threshold, and the last one's for inputs that are all 0 or all 1."""
    caption = f"Thresholds under each rounding mode{where and ', at '}{where}.{_UNDRAWN}"
    title = f"{label(scenario.name)}, in {scenario.arithmetic.word_bits}-bit words"
    first, last = scenario.sensors[0], scenario.sensors[-1]
    shown = dict.fromkeys(
        [(first, 0), (last, 0), (last, 2 ** len(scenario.nodes[last].inputs) - 1)]
    )
    with draw("thresholds", caption, (9, 3.8)) as figure:
        for axes, (name, pattern) in _panels(figure, scenario, list(shown)):
            for mode, (trials, rule) in paths.items():
                style = series_style(mode)
                for index, edge in enumerate(_edges(rule, name, pattern)):
                    _band(axes, trials, edge, style["color"], None if index else mode)
                    axes.lines[-1].set_linestyle(style["linestyle"])
                if name == first and mode in predictions:
                    _predicted_path(axes, predictions[mode], style["color"])
            against_trials(axes, trials, log=not scenario.timeline)
            _mark_aim(axes, _edges(aim and aim[1], name, pattern), converters[name], INK)
        handles = [*axes.get_legend_handles_labels()[0], *_band_key(len(edge)), *_aim_key(aim)]
        if predictions:
            handles.append(Line2D([], [], color=INK, label="predicted", **PREDICTED))
            figure.caption += " A ring marks where theory has a drift begin, and a cross a stall."
        figure.legend(handles=handles, loc="outside upper center", ncols=5, title=title)
    return figure


def _predicted_path(axes: Axes, prediction: Prediction, colour: str) -> None:
    axes.plot(prediction.trials, prediction.thresholds, color=colour, **PREDICTED)
    for trial, marker in ((prediction.drifts_at, "o"), (prediction.stalls_at, "x")):
        if trial:
            threshold = prediction.thresholds[prediction.trials.index(trial)]
            axes.plot(trial, threshold, marker, color=colour, fillstyle="none", markersize=8)


def _successive(scenario: Scenario, cycles: Any) -> Rule | None:
    """The rules after these cycles. It is a method for independent sensors in a steady world."""
    if scenario.is_recording or scenario.timeline or scenario.data.correlation:
        return None
    rules = successive_approximation(scenario, int(cycles[-1]))
    return map_arrays(lambda *arrays: np.stack(arrays)[cycles - 1], *rules)


def _panels(
    figure: Picture, scenario: Scenario, shown: list[tuple[str, int]]
) -> Iterator[tuple[Axes, tuple[str, int]]]:
    """One for each node and input pattern, three to a row."""
    for index, (name, pattern) in enumerate(shown):
        inputs = scenario.nodes[name].inputs
        given = f", when {label(' '.join(inputs))} = {pattern:0{len(inputs)}b}" * bool(inputs)
        axes = figure.add_subplot(-(-len(shown) // 3), min(len(shown), 3), index + 1)
        axes.set(title=label(name) + given, ylabel="Threshold" * (index % 3 == 0))
        yield axes, (name, pattern)


def _band(axes: Axes, places: Any, values: Floats, colour: str, name: str | None = None) -> None:
    """The median of values [seed][place], inside the range of nine seeds in ten."""
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0, method="nearest")
    axes.plot(places, median, color=colour, label=name, marker="." if len(places) <= 20 else None)
    if len(values) > 1:
        axes.fill_between(places, low, high, color=colour, alpha=0.16, linewidth=0)


def _band_key(seeds: int, colour: str = MUTED) -> list[Any]:
    line = Line2D(
        [], [], color=colour, label=f"Median of {seeds} seeds" if seeds > 1 else "Trained"
    )
    return [line, Patch(color=colour, alpha=0.16, label="90% of seeds")][: min(seeds, 2)]


def _mark_aim(axes: Axes, edges: list[Floats], converter: Converter | None, colour: str) -> None:
    """An edge that no reading reaches would only squash the plot."""
    for edge in edges:
        if converter and converter.low <= edge <= converter.high:
            axes.axhline(float(edge), color=colour, **DASHED)


def _aim_key(aim: tuple[str, Rule] | None) -> list[Line2D]:
    return [Line2D([], [], color=INK, label=aim[0].capitalize(), **DASHED)] if aim else []


def _edges(rule: Rule | None, name: str, pattern: int) -> list[Floats]:
    """The first edge, and the second if there ever is one. An absent edge leaves a gap."""
    if rule is None:
        return []
    low, high = (edge[..., pattern] for edge in rule.intervals[name].edges)
    first, second = np.sort(
        np.where(np.isfinite([low, high]) & (low < high), [low, high], np.inf), 0
    )
    return [first, second] if np.isfinite(second).any() else [first]
