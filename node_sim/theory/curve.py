"""One sensor's operating curve, and its best interval for any ratio of couplings."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from node_sim.rule import Flags, Floats, Integers
from node_sim.scenario import Scenario
from node_sim.theory import regions
from node_sim.theory.factor import INDEPENDENT, Factor
from node_sim.theory.grid import cell_masses, cell_values, finite, knots_of
from node_sim.theory.laws import Laws, laws_of

TINY = 1e-300  # keeps logarithms finite
CUTS = 8  # cells between neighbouring quantiles
RARE = 1e-6  # such cells stay whole: they matter little, and some laws are slow out there
STRAIGHT = 1e-7  # log likelihood ratios this close are one straight stretch of the curve
PRICES = 96  # at which a second edge is tried

Response = tuple[Floats, Floats]  # a table of price against the best place of an edge


class Setting(NamedTuple):
    """One sensor node in every lane. Open edges are infinite."""

    low: Floats  # (lanes, patterns)
    high: Floats
    inside: Flags
    firing: Floats  # (2, lanes, patterns)


class IntervalShape(NamedTuple):
    """A family of intervals, with one for each price."""

    low: Response
    high: Response | None
    inside: bool


def log_ratio(pair: Floats) -> Floats:
    """log(pair[1] / pair[0]), finite even for zeros."""
    logs = np.log(np.maximum(pair, TINY))
    return np.asarray(logs[1] - logs[0])


class Curve:
    """Arrays of chances lead with an axis for H0 and H1."""

    def __init__(self, laws: Laws, one_sided: bool) -> None:
        self.laws, self.one_sided = laws, one_sided
        smooth = [part for law in laws for _, part in law.parts if not len(part.values)]
        ends = [part.quantile(np.zeros(1), side) for part in smooth for side in (1, -1)]
        self.corners = finite(np.array(ends))  # where a bounded law ends, the curve bends sharply
        values = np.union1d(laws[0].values, laws[1].values)
        self.is_lumpy = len(values) > 0
        self._knots = knots_of(smooth, self.corners, cell_values(laws, values))
        mass = cell_masses(self.fires(self._knots, -1), self.fires(self._knots, 1))
        self._worth_cutting = (mass.max(0) > RARE) & bool(smooth)
        self.grid = self._subdivide(CUTS)
        self.below, self.above = self.fires(self.grid, -1), self.fires(self.grid, 1)
        self._mass = cell_masses(self.below, self.above)
        self._ratio = self.log_likelihood_ratio(self.grid)
        self._has_value = np.diff(values.searchsorted(self.grid, "right")) > 0
        lead = self.above[1] - self.above[0]
        self.polarity = 1 if lead.max() >= -lead.min() - 1e-12 else -1
        self.two_sided = bool(min(lead.max(), -lead.min()) > 1e-12)
        self._responses = {side: self._response(0, len(self.grid) - 1, side) for side in (1, -1)}
        sides = self.polarity, -self.polarity
        self.shapes = [IntervalShape(self._responses[side], None, side > 0) for side in sides]
        self.shapes += [] if one_sided else self._interval_shapes()
        if len(self.shapes) == 2 and not self.two_sided:
            del self.shapes[1]

    def fires(self, thresholds: Floats, polarity: ArrayLike) -> Floats:
        return np.array([law.beyond(thresholds, polarity) for law in self.laws])

    def log_likelihood_ratio(self, readings: Floats) -> Floats:
        h0, h1 = (np.fmin(np.fmax(law.logpdf(readings), -1e6), 700) for law in self.laws)
        return np.asarray(h1 - h0)

    def threshold(self, price: Floats, polarity: int) -> Floats:
        """The threshold that maximises P_D - exp(price) * P_F. It is always finite."""
        return np.asarray(np.interp(price, *self._responses[polarity]))

    def respond(self, couplings: Floats, price: Floats, forced: Integers | None = None) -> Setting:
        """The best setting for couplings (2, lanes, patterns), whose ratio is exp(price).

        Where `forced` is not negative, it picks one of the shapes instead.
        """
        options = [self._setting(shape, price) for shape in self.shapes]
        if len(options) == 1:
            return options[0]
        low, high, inside, firing = map(np.array, zip(*options, strict=True))
        gains = couplings[1] * firing[:, 1] - couplings[0] * firing[:, 0]
        choice = regions.choose(gains, regions.margin_for(couplings), self.one_sided)
        if forced is not None:
            choice = np.where(forced[:, None] < 0, choice, forced[:, None] % len(options))
        return Setting(*(regions.pick(each, choice) for each in (low, high, inside, firing)))

    def most_gain(self, couplings: Floats) -> float:
        """What the best region on the grid gains, for one pair of couplings."""
        gain = np.append(0, (couplings[1] * self._mass[1] - couplings[0] * self._mass[0]).cumsum())
        best = regions.best_thresholds if self.one_sided else regions.best_intervals
        return float(best(gain)[-1].max())

    def candidates(self) -> Setting:
        """Lanes with every shape at many prices, and with thresholds all over the grid."""
        options = [self._setting(shape, self._prices[:, None])[:3] for shape in self.shapes]
        likely = self.grid[np.minimum(self.below, self.above).max(0) > RARE**2]
        cuts = likely[:: len(likely) // PRICES + 1, None]
        for shape in self.shapes[:2]:
            options.append((cuts, np.full_like(cuts, np.inf), np.full(cuts.shape, shape.inside)))
        low, high, inside = map(np.concatenate, zip(*options, strict=True))
        firing = INDEPENDENT.firing(self.laws, low, high, inside)
        _, distinct = np.unique(firing[..., 0], axis=1, return_index=True)
        return Setting(low[distinct], high[distinct], inside[distinct], firing[:, distinct])

    def spread_at(self, readings: Floats) -> Floats:
        """About a standard deviation's worth of readings there; 0 if the laws are not smooth."""
        spreads = 8 * np.gradient(self._knots) * (not self.is_lumpy)
        return np.asarray(np.interp(readings, self._knots, spreads))

    def fine_masses(self, factor: Factor) -> Floats:
        """The chance (points, 2, cells) of many narrow cells, which together hold every reading."""
        grid = self._subdivide(8 * CUTS)
        below, above = (factor.beyond(self.laws, grid, side) for side in (-1, 1))
        return cell_masses(below, above).swapaxes(0, 1)

    def _setting(self, shape: IntervalShape, price: Floats) -> Setting:
        low, inside = np.interp(price, *shape.low), np.full(price.shape, shape.inside)
        if shape.high is None:
            firing = self.fires(low, 1 if shape.inside else -1)
            return Setting(low, np.full(price.shape, np.inf), inside, firing)
        high = np.maximum(np.interp(price, *shape.high), low)
        firing = INDEPENDENT.firing(self.laws, low, high, inside)
        return Setting(low, high, inside, firing)

    @cached_property
    def _prices(self) -> Floats:
        """Log likelihood ratios between those of the cells."""
        slopes = np.unique(log_ratio(self._mass[:, self._mass.max(0) > RARE**2]).clip(-40, 40))
        between = np.concatenate([slopes[:1] - 1, (slopes[1:] + slopes[:-1]) / 2, slopes[-1:] + 1])
        return np.asarray(between[:: len(between) // PRICES + 1])

    def _interval_shapes(self) -> list[IntervalShape]:
        """An interval holds a peak of the likelihood ratio, or leaves out a trough.

        Each edge then answers to the price by itself, on its own side of that cell.
        """
        rises = np.diff(log_ratio(self._mass[:, self._mass.max(0) > 0])) > 0
        if rises.all() or not rises.any():
            return []
        couplings = np.exp(np.maximum([self._prices, -self._prices], 0))[..., None]
        # No cell can repay a loss of 2, so clipping changes nothing, and keeps the sums exact.
        cells = (couplings[1] * self._mass[1] - couplings[0] * self._mass[0]).clip(-2, 2)
        gain = np.pad(cells.cumsum(-1), ((0, 0), (1, 0)))
        lows, highs, _, gains = regions.best_intervals(gain)
        useful = gains > regions.best_thresholds(gain)[-1].max(0) + 1e-9
        shapes, last, slopes = [], len(self.grid) - 1, log_ratio(self._mass)
        for kind, side in enumerate((1, -1)):
            peaks: list[int] = []
            heights = np.where(self._mass.max(0) > RARE**2, side * slopes, -np.inf)
            spans = zip(lows[kind, useful[kind]], highs[kind, useful[kind]], strict=True)
            for low, high in sorted(spans, key=lambda span: span[1] - span[0]):
                if not any(low <= peak < high for peak in peaks):
                    peaks.append(peak := low + heights[low:high].argmax())
                    edges = self._response(0, peak + 1, side), self._response(peak, last, -side)
                    shapes.append(IntervalShape(*edges, side > 0))
        return shapes

    def _response(self, first: int, last: int, side: int) -> Response:
        """For an edge between two cuts of the grid, which fires above (side 1) or below."""
        cuts, cells = np.arange(first, last + 1)[::side], np.arange(first, last)[::side]
        mass, has_value = self._mass[:, cells], self._has_value[cells]
        return _hull(self.grid[cuts], mass, self._ratio[cuts], has_value)

    def _subdivide(self, cuts: int) -> Floats:
        inner = self._knots[:-1, None] + np.diff(self._knots)[:, None] * (np.arange(cuts) / cuts)
        return np.union1d(self._knots, inner[self._worth_cutting])


def curve_of(scenario: Scenario, name: str) -> Curve:
    return _curve(laws_of(scenario, name), scenario.nodes[name].sides == 1)


@lru_cache(maxsize=1024)
def _curve(laws: Laws, one_sided: bool) -> Curve:
    return Curve(laws, one_sided)


def _hull(grid: Floats, mass: Floats, ratio: Floats, has_value: Flags) -> Response:
    """A table of price against the best threshold, for a bit that fires further along the grid.

    Only corners of the curve's convex hull are ever best. Merging neighbouring cells until their
    likelihood ratios rise finds the hull. Along a smooth stretch the price is the likelihood ratio
    at the threshold; a corner beside a merged stretch or a discrete value holds for many prices.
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
    merged = (np.diff(corners) > 1) | has_value[corners[:-1]]
    arrive = np.where(np.append(False, merged), np.minimum(tangent, left + STRAIGHT / 4), tangent)
    leave = np.where(np.append(merged, False), np.maximum(tangent, right - STRAIGHT / 4), tangent)
    return np.column_stack([arrive, leave]).ravel(), grid[corners].repeat(2)
