"""A centralised logistic fit, which shows what one bit a node costs."""

from dataclasses import dataclass, replace

import numpy as np

from node_sim.recording.parts import Part, thinned
from node_sim.recording.scoring import Confusion
from node_sim.rule import UNREACHABLE, Flags, Floats
from node_sim.scenario import Scenario

_RIDGE = 0.1
_WILD = 10  # times the span of most readings
_MOST_FITTED_SENSORS = 256
_MOST_FITTED_CELLS = 2**21  # of each class


@dataclass(frozen=True)
class Centralised:
    """One detector that sees every reading, and alarms when their weighted sum passes a limit."""

    slopes: dict[str, float]
    ranges: dict[str, tuple[float, float]]  # that the readings are clipped to
    limit: float = 0.0

    def sums(self, part: Part) -> Floats:
        total = np.zeros(part.rows)
        for name, slope in self.slopes.items():
            total += slope * part.readings[name].clip(*self.ranges[name])
        return total

    def score(self, part: Part) -> Confusion:
        return Confusion.of(part, self.sums(part) > self.limit)


def fit_centralised(scenario: Scenario, train: Part) -> Centralised | None:
    """A logistic fit of the network's sensors for the scenario's aim, unless they are too many."""
    if len(scenario.sensors) > _MOST_FITTED_SENSORS:
        return None
    rows, weights = thinned(train.labels == 1, _MOST_FITTED_CELLS // len(scenario.sensors))
    ranges, readings = {}, []
    for name in scenario.sensors:
        values = train.readings[name][rows]
        low, high = np.quantile(values.clip(-UNREACHABLE, UNREACHABLE), [0.01, 0.99])
        # One wild reading would flatten a slope. A rare switch has no spread, and stays whole.
        reach = _WILD * (high - low) or UNREACHABLE
        ranges[name] = low - reach, high + reach
        readings.append(values.clip(*ranges[name]))
    *slopes, intercept = fit_logistic(np.array(readings), train.labels[rows] == 1, weights)
    fitted, aim = Centralised(dict(zip(ranges, slopes, strict=True)), ranges), scenario.training
    if aim.algorithm == "np":
        quiet = fitted.sums(train)[train.labels == 0]
        return replace(fitted, limit=np.quantile(quiet, 1 - aim.false_alarm, method="higher"))
    return replace(fitted, limit=np.log(aim.costs.false_alarm) - np.log(aim.costs.miss) - intercept)


def fit_logistic(readings: Floats, events: Flags, weights: Floats) -> Floats:
    """The slope for each sensor of `readings` [sensor][row], and then the intercept.

    Newton's method on standardised readings. A slight ridge keeps separable classes finite.
    """
    middle, spread = readings.mean(1), readings.std(1)
    spread[spread == 0] = 1
    x = np.vstack([(readings - middle[:, None]) / spread[:, None], np.ones(len(events))])
    weights, slopes = weights / weights.mean(), np.zeros(len(x))
    ridge = np.append(np.full(len(readings), _RIDGE), 1e-9)

    def loss(slopes: Floats) -> float:
        odds = slopes @ x
        # A long dot product would wake BLAS's threads, which then spin for far longer.
        surprise = np.sum(weights * (np.logaddexp(0, odds) - events * odds))
        return float(surprise + ridge @ slopes**2 / 2)

    now = loss(slopes)
    for _ in range(50):
        chance = 0.5 + np.tanh(slopes @ x / 2) / 2
        curvature = (x * (weights * chance * (1 - chance))) @ x.T + np.diag(ridge)
        step = np.linalg.solve(curvature, x @ (weights * (events - chance)) - ridge * slopes)
        while (then := loss(slopes + step)) > now + 1e-9:
            step /= 2
        slopes, done, now = slopes + step, now - then < 1e-6, then
        if done:
            break
    return np.append(slopes[:-1] / spread, slopes[-1] - slopes[:-1] @ (middle / spread))
