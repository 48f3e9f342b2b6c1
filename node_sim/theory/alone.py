"""The best that one sensor can do on its own, with one threshold or an interval."""

import numpy as np
from scipy.special import ndtr

from node_sim.rule import Floats
from node_sim.scenario import Scenario
from node_sim.theory.laws import Distribution, laws_of
from node_sim.theory.regions import best_intervals
from node_sim.theory.scoring import Scores, stakes

_CHANCES = ndtr(np.linspace(-7, 0, 57))  # of each tail of each law


def best_sensor(scenario: Scenario) -> tuple[str, Scores]:
    """The sensor of least risk, or under "np" of most detections within the false-alarm rate."""
    distinct = {tuple(laws_of(scenario, name)): name for name in scenario.sensors}
    rates = np.array([_best_rates(scenario, laws) for laws in distinct]).T
    best = _best(scenario, rates)
    return list(distinct.values())[best], Scores.of(scenario, rates[:, best])


def _best_rates(scenario: Scenario, laws: tuple[Distribution, ...]) -> Floats:
    """P_F and P_D of the best of all the rules whose edges lie on a grid of quantiles."""
    chances = np.append(_CHANCES, scenario.training.false_alarm * np.array([0.5, 1]) * (1 - 1e-9))
    edges = np.unique([law.quantile(chances, side) for law in laws for side in (1, -1)])
    above = np.array([[1, *law.beyond(edges[np.isfinite(edges)], 1), 0] for law in laws])
    is_np, gain = scenario.training.algorithm == "np", stakes(scenario) * [1, -1] @ above
    low, high = np.triu_indices(len(gain), 1) if is_np else best_intervals(gain)[:2]
    inside = above[:, low] - above[:, high]
    rates = np.hstack([inside, 1 - inside])
    return rates[:, _best(scenario, rates)].copy()  # a view would keep them all


def _best(scenario: Scenario, rates: Floats) -> int:
    if scenario.training.algorithm == "np":
        return int(np.argmax(rates[1] * (rates[0] <= scenario.training.false_alarm)))
    return int(np.argmin(Scores.of(scenario, rates).cost))
