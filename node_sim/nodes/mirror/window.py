"""The window update of Wissinger and Athans.

A labelled reading in a window around the threshold K moves it:

    H0:  K += L * gain
    H1:  K -= (1 - L) * gain
"""

from typing import NamedTuple

from node_sim.nodes.config import Options
from node_sim.nodes.mirror.common import Clock, Common
from node_sim.nodes.mirror.fixed import exp2, lsb
from node_sim.nodes.mirror.step import Steps, Threshold, choose_step, take_step
from node_sim.nodes.mirror.word import Mask, Number, Operand, choose, maximum, minimum
from node_sim.nodes.terms import OCTAVE, Feature, Rounding, Shape

LOG_LEAN = -320 / OCTAVE
LOG_MOST_LEAN = -40 / OCTAVE


class Window(NamedTuple):
    reach_if_right: Number
    reach_if_wrong: Number
    steps: Steps  # L * gain and (1 - L) * gain, with their directions


def shaped_reach(options: Options, clock: Clock, reach: Number) -> Number:
    if options.shape == Shape.RECTANGLE:
        return reach
    first, second = clock.since_exchange * 159 % 256, clock.since_exchange * 107 % 256
    in_256 = max(first, second) if options.shape == Shape.EPANECHNIKOV else first
    return (reach * (in_256 / 256)).narrow(options.threshold, Rounding.HALF_UP)


def in_window(
    options: Options,
    clock: Clock,
    window: Window,
    threshold: Number,
    reading: Number,
    pulls_down: Mask,
) -> Mask:
    """The boundary lies between K and the next word, so both of those are at distance 0."""
    above = reading > threshold
    below_by = threshold - reading
    distance = choose(above, -lsb(options.threshold) - below_by, below_by)
    reach = choose(above ^ pulls_down, window.reach_if_wrong, window.reach_if_right)
    return distance < shaped_reach(options, clock, reach)


def window_update(
    options: Options,
    common: Common,
    k: Threshold,
    window: Window,
    reading: Number,
    is_h1: Mask,
    fires_below: Mask,
    heeded: Mask,
) -> None:
    down = is_h1 ^ fires_below
    hit = heeded & in_window(options, common, window, k.value, reading, down)
    if hit.any():
        take_step(options, common, k, choose_step(is_h1, window.steps), hit, down)


def set_reach(
    options: Options, log_window: Operand, log_scale: Number, in_use: Mask
) -> tuple[Number, Number]:
    """If the reading is decided rightly, and if wrongly. The unit is 2**log_scale LSBs."""
    held = options.threshold
    log_twice = minimum(log_window + log_scale, held.bits - 3) + 1 - held.frac
    twice = exp2(log_twice, held.frac)
    lean: Operand = 0
    if Feature.LEANS in options.features:
        lean = exp2(log_twice + minimum(log_window + LOG_LEAN, LOG_MOST_LEAN), held.frac)
    if_right = ((twice - lean) * 0.5).narrow(held, Rounding.HALF_UP)
    if_wrong = ((twice + lean) * 0.5).narrow(held, Rounding.HALF_UP)
    return choose(in_use, if_right, 0), choose(in_use, maximum(if_wrong, lsb(held)), 0)
