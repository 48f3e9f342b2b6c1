"""One sensor's operating curve, and its best threshold for any ratio of couplings."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from node_sim.rule import Floats, Integers
from node_sim.scenario import Scenario
from node_sim.theory.laws import Distribution, laws_of

TINY = 1e-300  # keeps logarithms finite
TAILS = ndtr(np.arange(-8.5, 0.1, 0.25))  # from 1e-17, which a probability near 1 cannot show
CUTS = 8  # cells between neighbouring quantiles
RARE = 1e-6  # such cells stay whole: they matter little, and some laws are slow out there
STRAIGHT = 1e-7  # log likelihood ratios this close are one straight stretch of the curve


def log_ratio(pair: Floats) -> Floats:
    """log(pair[1] / pair[0]), finite even for zeros."""
    logs = np.log(np.maximum(pair, TINY))
    return np.asarray(logs[1] - logs[0])


class Curve:
    """Arrays of chances lead with an axis for H0 and H1."""

    def __init__(self, laws: tuple[Distribution, Distribution]) -> None:
        self.laws = laws
        ends = [law.quantile(np.zeros(1), side) for law in laws for side in (1, -1)]
        self.corners = _finite(np.array(ends))  # where a bounded law ends, the curve bends sharply
        self._knots = _knots(laws, self.corners)
        mass = _cell_masses(self.fires(self._knots, -1), self.fires(self._knots, 1))
        self._worth_cutting = mass.max(0) > RARE
        self.grid = self._subdivide(CUTS)
        self.below, self.above = self.fires(self.grid, -1), self.fires(self.grid, 1)
        mass, ratio = _cell_masses(self.below, self.above), self.log_likelihood_ratio(self.grid)
        self._responses = {
            1: _response(self.grid, mass, ratio),
            -1: _response(self.grid[::-1], mass[:, ::-1], ratio[::-1]),
        }
        lead = self.above[1] - self.above[0]
        self.polarity = 1 if lead.max() >= -lead.min() - 1e-12 else -1
        self.two_sided = bool(min(lead.max(), -lead.min()) > 1e-12)

    def fires(self, thresholds: Floats, polarity: ArrayLike) -> Floats:
        return np.array([law.beyond(thresholds, polarity) for law in self.laws])

    def log_likelihood_ratio(self, readings: Floats) -> Floats:
        h0, h1 = (np.fmin(np.fmax(law.logpdf(readings), -1e6), 700) for law in self.laws)
        return np.asarray(h1 - h0)

    def threshold(self, price: Floats, polarity: int) -> Floats:
        """The threshold that maximises P_D - exp(price) * P_F. It is always finite."""
        return np.asarray(np.interp(price, *self._responses[polarity]))

    def respond(
        self, couplings: Floats, price: Floats, forced: Integers | None = None
    ) -> tuple[Floats, Integers, Floats]:
        """The best thresholds (lanes, patterns), their shared polarity, and how often they fire.

        Where `forced` is 1 or -1, a sensor that informs on both sides takes that polarity.
        """
        if not self.two_sided:
            best = self.threshold(price, self.polarity)
            return best, np.full(len(best), self.polarity), self.fires(best, self.polarity)
        both = np.array(
            [self.threshold(price, self.polarity), self.threshold(price, -self.polarity)]
        )
        firing = self.fires(both, np.array([self.polarity, -self.polarity])[:, None, None])
        gain = (couplings[1] * firing[1] - couplings[0] * firing[0]).sum(-1)
        flip = gain[1] > gain[0] + 1e-13 * np.abs(gain[0])
        if forced is not None:
            flip = np.where(forced == 0, flip, forced != self.polarity)
        side, lane = flip.astype(int), np.arange(len(flip))
        return both[side, lane], self.polarity * (1 - 2 * side), firing[:, side, lane]

    @cached_property
    def fine_masses(self) -> Floats:
        """The chance of each of many narrow cells, which together hold every reading."""
        grid = self._subdivide(8 * CUTS)
        return _cell_masses(self.fires(grid, -1), self.fires(grid, 1))

    def _subdivide(self, cuts: int) -> Floats:
        inner = self._knots[:-1, None] + np.diff(self._knots)[:, None] * (np.arange(cuts) / cuts)
        return np.union1d(self._knots, inner[self._worth_cutting])


def curve_of(scenario: Scenario, name: str) -> Curve:
    return _curve(laws_of(scenario, name))


@lru_cache(maxsize=1024)
def _curve(laws: tuple[Distribution, Distribution]) -> Curve:
    return Curve(laws)


def _knots(laws: tuple[Distribution, Distribution], ends: Floats) -> Floats:
    """Quantiles of both laws, and a point on either side of each end of a bounded one."""
    first, second = map(_quantiles, laws)
    # A knot that all but repeats another would make a cell whose mass is rounding noise.
    after = first.searchsorted(second).clip(1, len(first) - 1)
    apart = np.minimum(np.abs(second - first[after - 1]), np.abs(second - first[after]))
    second = second[apart > 0.02 * np.gradient(second)]
    margin = 4 * np.abs(np.spacing(ends))
    return np.unique(np.concatenate([first, second, ends - margin, ends, ends + margin]))


def _quantiles(law: Distribution) -> Floats:
    found = _finite(np.append(law.quantile(TAILS, -1), law.quantile(TAILS[:-1], 1)))
    # A constant sensor's law may be narrower than a float can resolve.
    return found if len(found) > 1 else found + np.abs(np.spacing(found)) * [-4, 4]


def _finite(values: Floats) -> Floats:
    return np.unique(values[np.abs(values) < 1e300])


def _cell_masses(below: Floats, above: Floats) -> Floats:
    """Each cell is measured from its nearer tail, where the subtraction is accurate."""
    return np.where(below[:, 1:] < 0.5, np.diff(below), -np.diff(above)).clip(min=0)


def _response(grid: Floats, mass: Floats, ratio: Floats) -> tuple[Floats, Floats]:
    """A table of price against the best threshold, for a bit that fires further along the grid.

    Only corners of the curve's convex hull are ever best. Merging neighbouring cells until their
    likelihood ratios rise finds the hull. Along a smooth stretch the price is the likelihood ratio
    at the threshold; a corner beside a merged stretch holds for a whole range of prices.
    """
    starts = np.flatnonzero(mass.sum(0) > 0)
    first, last = starts[0], starts[-1] + 1
    mass = mass[:, starts]
    while True:
        slope = log_ratio(mass)
        rising = np.flatnonzero(np.append(True, np.diff(slope) > STRAIGHT))
        if len(rising) == len(starts):
            break
        starts, mass = starts[rising], np.add.reduceat(mass, rising, axis=1)
    corners = np.append(np.append(first, starts[1:]), last)
    left, right = np.append(slope[0] - STRAIGHT, slope), np.append(slope, slope[-1] + STRAIGHT)
    tangent = ratio[corners].clip(left, right)
    merged = np.diff(corners) > 1
    arrive = np.where(np.append(False, merged), np.minimum(tangent, left + STRAIGHT / 4), tangent)
    leave = np.where(np.append(merged, False), np.maximum(tangent, right - STRAIGHT / 4), tangent)
    return np.column_stack([arrive, leave]).ravel(), grid[corners].repeat(2)
