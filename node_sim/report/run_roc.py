"""The receiver operating characteristic, with the points at which the trained networks work."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from node_sim.radio import Radio
from node_sim.recording import Recording, score_part
from node_sim.report.figures import COLOURS, INK, MUTED, Picture, draw, label, use_log_scale
from node_sim.report.run_account import optimum_name
from node_sim.results import ResultData
from node_sim.results.runs import part_at
from node_sim.rule import UNREACHABLE, Floats, Intervals, Rule
from node_sim.theory import score
from node_sim.theory.laws import laws_of

_MOST_DOTS = 500
_MOST_SENSORS = 3
_POINTS = 161
_LEAST_RATE = 1e-13  # a P_F below it is drawn as 0
_SMALL_RATE = 0.01  # a P_F below it needs a logarithmic axis


def network_curve(result: ResultData, rows: Recording | None) -> Floats:
    """(P_F, P_D) of the median run, as its primary's thresholds all move together."""
    scenario, rule = result.world, _shifted(result)
    radio = Radio.when_deployed(scenario)
    if rows is None:
        scores = score(scenario, rule)
        return np.array([scores.pf, scores.pd])
    parts = (part_at(scenario, part, result.trials) for part in rows.tests)
    tests = [score_part(scenario, rule, part, radio) for part in parts]
    tp, fp, tn, fn = np.sum([[test.tp, test.fp, test.tn, test.fn] for test in tests], 0)
    return np.array([fp / (fp + tn), tp / (tp + fn)])


def _shifted(result: ResultData) -> Rule:
    rule, primary = result.rule_of(), result.scenario.primary
    if fusion := rule.fusion:
        weights = np.array(list(fusion.weights.values()))
        sums = np.linspace(weights.clip(max=0).sum() - 1, weights.clip(0).sum(), _POINTS)
        limits = np.union1d(sums.round(), fusion.threshold - np.arange(2)).astype(int)
        return replace(rule, fusion=replace(fusion, threshold=limits, r=0 * limits))
    converter = result.setups[primary].converter
    assert converter is not None
    shifts = (converter.high - converter.low) * np.linspace(-1, 1, _POINTS) ** 3
    # Each edge moves inwards. An interval with no edge is given one at an end of the range.
    node, span = rule.intervals[primary], (converter.low, converter.high)
    has_high = node.high < UNREACHABLE
    has_low = (node.low > -UNREACHABLE) | ~has_high
    inwards = shifts[:, None] * np.where(node.inside, 1, -1) * np.where(node.inside[0], 1, -1)
    low = np.where(has_low, node.low.clip(*span) + inwards, node.low)
    high = np.where(has_high, node.high.clip(*span) - inwards, node.high)
    return replace(rule, intervals=rule.intervals | {primary: Intervals.of(low, high, node.inside)})


def sensor_curve(result: ResultData, rows: Recording | None, name: str) -> Floats:
    """(P_F, P_D) of one threshold on one sensor, on the side where it detects."""
    chances = np.concatenate([[0], ndtr(np.linspace(-6, 6, _POINTS)), [1]])
    if rows is None:
        h0, h1 = laws_of(result.world, name)
        levels = np.append(h0.quantile(chances, 1), -np.inf)
        above = np.array([h0.beyond(levels, 1), h1.beyond(levels, 1)])
    else:
        readings = np.concatenate([part.readings[name] for part in rows.tests])
        labels = np.concatenate([part.labels for part in rows.tests])
        classes = [np.sort(readings[labels == hypothesis]) for hypothesis in (0, 1)]
        levels = np.unique([np.quantile(each, chances, method="nearest") for each in classes])
        levels = np.append(levels, np.inf)[::-1]
        above = np.array([1 - np.searchsorted(each, levels) / len(each) for each in classes])
    return above if _area(above) >= 0.5 else 1 - above[:, ::-1]


def _area(curve: Floats) -> float:
    return float(np.trapezoid(curve[1], curve[0]))


def roc(result: ResultData, rows: Recording | None) -> Picture:
    # A mixture of two neighbouring rules lies on a straight line, which a log axis bends.
    corners = network_curve(result, rows)
    places = np.arange(corners.shape[1])
    between = (places[:, None] + ndtr(np.linspace(-5, 5, 41))).ravel()
    network = [np.interp(between, places, rates) for rates in corners]
    # Of many sensors, those nearest the primary are the candidates.
    alone = {name: sensor_curve(result, rows, name) for name in result.scenario.sensors[-32:]}
    best = sorted(alone, key=lambda name: -_area(alone[name]))[:_MOST_SENSORS]
    median = result.seeds.index(result.median_seed)
    pf, pd = result.pf[:_MOST_DOTS], result.pd[:_MOST_DOTS]
    marked = [(result.pf[median], result.pd[median])]
    if result.optimum:
        marked.append((result.optimum["pf"], result.optimum["pd"]))

    caption = (
        f"The ROC of {'the median' if len(pf) > 1 else 'this'} run, "
        f"{'on the test rows' if rows else 'exact'}, as its primary's thresholds move together, "
        "beside one threshold on each of the best single sensors."
    )
    with draw("roc", caption, (9, 4), auto_layout=False) as figure:
        figure.subplots_adjust(0.07, 0.12, 0.98, 0.93, wspace=0.22)
        whole, near = figure.subplots(1, 2)
        for axes in (whole, near):
            axes.plot(*network, color=COLOURS[0], label="Network")
            for name, colour, dashes in zip(best, COLOURS[2:], ("-", "--", ":"), strict=False):
                text = f"{label(name)} alone, one threshold"
                axes.plot(*alone[name], dashes, color=colour, linewidth=1.2, label=text)
            if len(pf) > 1:
                name = f"{len(pf)} seeds"
                axes.plot(pf, pd, ".", color=MUTED, alpha=0.4, markersize=3, label=name)
            axes.plot(*marked[0], "o", color=COLOURS[1], label="Operating point")
            if result.optimum:
                axes.plot(*marked[1], "*", color=INK, markersize=8, label=optimum_name(result))
            axes.set(xlabel="P_F", ylabel="P_D")
        whole.set(ylim=(-0.02, 1.02), title="ROC")
        points = np.vstack([marked, np.quantile([pf, pd], [0.01, 0.99], axis=1, method="nearest")])
        margin = np.maximum(np.ptp(points, axis=0) / 2, 0.015)
        low, high = (points.min(0) - margin).clip(0), (points.max(0) + margin).clip(0, 1)
        near.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), title="Near the operating point")
        rates = points[points[:, 0] > _LEAST_RATE, 0]
        is_small = _LEAST_RATE < marked[0][0] < _SMALL_RATE
        if is_small:
            near.set_xlim(rates.min() / 4, min(4 * rates.max(), 1))
            whole.set_xlim(rates.min() / 100, 1)
            for axes in (whole, near):
                use_log_scale(axes.xaxis)
            if rates.max() < 5 * rates.min():
                near.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
            whole.xaxis.get_major_locator().set_params(numticks=5)
        whole.legend(loc="upper left" if is_small and marked[0][1] < 0.5 else "lower right")
    return figure
