"""The rule with the most detections at a given false-alarm rate.

For a fixed fusion rule, the best local thresholds all buy detections at one price in false alarms.
Each step moves them towards a common price, chosen so that P_F becomes alpha. Randomising at the
centre makes every step a valid rule, so the best one seen is kept.
"""

from collections import defaultdict
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtr, ndtri

from node_sim.rule import Floats, Integers, Rule
from node_sim.scenario import Scenario
from node_sim.theory import centre
from node_sim.theory.curve import Curve, curve_of, log_ratio
from node_sim.theory.votes import sum_law, tails

LANES, SURVIVORS = 32, 4
STEPS = 10  # of each search
LONGEST_STEP, FARTHEST = 0.5, 8.0
SETTLED = 1e-8


@dataclass
class Candidates:
    """Rules side by side, with lanes on the last axis."""

    # A sensor fires on a share ndtr(-strictness) of the readings of H0 and H1 together.
    strictness: Floats
    polarity: Integers
    weights: Integers
    pd: Floats

    def take(self, lanes: Integers) -> "Candidates":
        return Candidates(*(getattr(self, field.name)[..., lanes] for field in fields(self)))

    def improved_by(self, other: "Candidates") -> "Candidates":
        better = other.pd > self.pd
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return Candidates(*(np.where(better, new, old) for new, old in pairs))

    def leaders(self) -> Integers:
        """The best lanes, one for each distinct P_D; of near equals, the earliest."""
        return np.resize(np.unique(-self.pd.round(9), return_index=True)[1], SURVIVORS)


class Star:
    """The sensors of a fusion centre. Arrays lead with an axis for the sensor."""

    def __init__(self, scenario: Scenario) -> None:
        self.names, self.alpha = scenario.sensors, scenario.training.false_alarm
        self.curves = [curve_of(scenario, name) for name in self.names]
        self._alike: dict[Curve, list[int]] = defaultdict(list)
        for index, curve in enumerate(self.curves):
            self._alike[curve].append(index)
        self._probits = {curve: _probits(curve) for curve in self._alike}

    def thresholds(self, strictness: Floats, polarity: Integers) -> Floats:
        result = strictness * polarity
        for curve, rows in self._alike.items():
            result[rows] = np.interp(result[rows], self._probits[curve], curve.grid)
        return result

    def rates(self, thresholds: Floats, polarity: Integers) -> Floats:
        result = np.empty((2, *thresholds.shape))
        for curve, rows in self._alike.items():
            result[:, rows] = curve.fires(thresholds[rows], polarity[rows])
        return result.swapaxes(0, 1)

    def log_likelihood_ratios(self, thresholds: Floats) -> Floats:
        result = np.empty_like(thresholds)
        for curve, rows in self._alike.items():
            result[rows] = curve.log_likelihood_ratio(thresholds[rows])
        return result.clip(-40, 40)

    def rule(self, thresholds: Floats, polarity: Integers, weights: Integers | None = None) -> Rule:
        """One lane's thresholds, with the centre that meets the false-alarm rate."""
        rates = self.rates(thresholds, polarity)
        if weights is None:
            weights = centre.log_weights(rates, centre.FINE)
        threshold, r, _ = centre.false_alarm_cut(sum_law(weights, rates), self.alpha)
        return Rule(
            dict(zip(self.names, thresholds, strict=True)),
            {name: np.array(side[0]) for name, side in zip(self.names, polarity, strict=True)},
            centre.fusion_of(self.names, weights, threshold, r),
        )


def most_detections_rule(scenario: Scenario, effort: int = 1) -> Rule:
    """`effort` multiplies the starts and the rounds of shaking."""
    star, random = Star(scenario), np.random.default_rng(0)
    size, lanes = len(star.names), effort * LANES
    best = _climb(star, *_starts(star, random, lanes), STEPS, centre.COARSE)
    alike = len(set(star.curves)) == 1
    for _ in range(effort * (1 if alike else min(size // 2, 4, 64 // size))):
        best = best.take(np.resize(best.leaders(), lanes))
        shaken = random.random((size, lanes)) < random.uniform(1, max(3, size / 2), lanes) / size
        shaken[:, :SURVIVORS] = False
        strictness, polarity = _starts(star, random, lanes)
        strictness = np.where(shaken, strictness, best.strictness)
        polarity = np.where(shaken, polarity, best.polarity)
        best = _climb(star, strictness, polarity, STEPS, centre.COARSE)
    best = best.take(best.leaders())
    best = _climb(star, best.strictness, best.polarity, 6 * STEPS, best.weights)
    best = best.take(best.leaders()[:1])
    best = best.improved_by(_climb(star, best.strictness, best.polarity, 4 * STEPS, centre.FINE))
    return star.rule(star.thresholds(best.strictness, best.polarity), best.polarity, best.weights)


def _probits(curve: Curve) -> Floats:
    """The strictness of each threshold on the curve's grid, at polarity 1."""
    below, above = curve.below.mean(0), curve.above.mean(0)
    probits = np.where(below < 0.5, ndtri(below), -ndtri(above)).clip(-9, 9)
    return np.asarray(np.maximum.accumulate(probits))


def _starts(star: Star, random: np.random.Generator, lanes: int) -> tuple[Floats, Integers]:
    """Local false-alarm rates from those of an OR to those of an AND; alike in the even lanes."""
    size = len(star.names)
    ends = -ndtri([1 - (1 - star.alpha) ** (1 / size), star.alpha ** (1 / size)])
    uneven = np.arange(lanes) % 2 * random.uniform(0.1, 1, lanes)
    strictness, polarity = np.empty((size, lanes)), np.empty((size, lanes), np.int64)
    for index, curve in enumerate(star.curves):
        pf = ndtr(-np.linspace(*ends, lanes) + uneven * random.normal(0, 1, lanes))
        up = np.interp(pf, *curve.above[:, ::-1])
        down = np.interp(pf, *curve.below)
        rises = up >= down if curve.two_sided else np.full(lanes, curve.polarity > 0)
        rises ^= curve.two_sided & (random.random(lanes) < uneven / 2)
        polarity[index] = np.where(rises, 1, -1)
        strictness[index] = -ndtri((pf + np.where(rises, up, down)) / 2)
    return strictness.clip(-FARTHEST, FARTHEST), polarity


def _climb(
    star: Star, strictness: Floats, polarity: Integers, steps: int, weighting: int | Integers
) -> Candidates:
    """`weighting` is fixed weights, or the largest weight when they are refitted at each step."""
    best, lane = None, np.arange(strictness.shape[1])
    reach, last_move = np.full(strictness.shape, 0.4), np.zeros(strictness.shape)
    for _ in range(steps):
        thresholds = star.thresholds(strictness, polarity)
        rates = star.rates(thresholds, polarity)
        weights = centre.log_weights(rates, weighting) if isinstance(weighting, int) else weighting
        mass = sum_law(weights, rates)
        threshold, r, (_, pd) = centre.false_alarm_cut(mass, star.alpha)
        seen = Candidates(strictness, polarity, weights, pd)
        best = seen if best is None else best.improved_by(seen)

        # Aim at the nearer of the two rules between which the centre randomises, unless that one
        # ignores the sensors.
        tail = tails(mass[0])
        loosen = (r > 0.5) & (tail[lane, threshold] < 1 - 1e-9) | (tail[lane, threshold + 1] == 0)
        threshold = threshold - loosen
        sways = np.array(list(centre.sensitivities(weights, rates, threshold))).swapaxes(0, 1)
        ratio = star.log_likelihood_ratios(thresholds)
        density = np.sqrt(2 / np.pi) * np.exp(-(strictness**2) / 2) / (1 + np.exp(ratio))
        pf = np.maximum(tail[lane, threshold + 1], 1e-300)
        excess = pf * np.log(pf / star.alpha)  # P_F is nearer linear in its logarithm
        move = _move(ratio + log_ratio(sways), sways[0] * density, reach, excess)
        if np.abs(move).max() < SETTLED and np.abs(excess).max() < 1e-13 * star.alpha:
            break
        overshot = (move * last_move < 0) & (np.abs(move) > np.abs(last_move) / 2)
        reach = np.minimum(reach * np.where(overshot, 0.5, 1.15), 2)
        strictness, last_move = (strictness + move).clip(-FARTHEST, FARTHEST), move
    assert best is not None
    return best


def _move(prices: Floats, savings: Floats, reach: Floats, excess: Floats) -> Floats:
    """Steps towards the common log price at which the sensors shed `excess` false alarms.

    `savings` is the fall in P_F for a unit step. The total is piecewise linear in the price.
    """
    gap = np.minimum(1, LONGEST_STEP / reach)
    knots = np.sort(np.concatenate([prices - gap, prices + gap]), axis=0)
    shed = ((knots[:, None] - prices).clip(-gap, gap) * (reach * savings)).sum(1)
    price = np.array([np.interp(*lane) for lane in zip(excess, shed.T, knots.T, strict=True)])
    return np.asarray(reach * (price - prices).clip(-gap, gap))
