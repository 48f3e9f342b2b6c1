"""Finds the best interval on a ladder, and says whether it is clearly better than another rule.

All of it is counting. A set of bins is an integer, with a bit for each.
"""

from typing import NamedTuple

import numpy as np

from node_sim.nodes.mirror.fixed import LOG, LOG_OF_ZERO, log2, log_of_sum
from node_sim.nodes.mirror.ladder import BINS, Histogram, from_bin
from node_sim.nodes.mirror.word import NEVER, Integers, Mask, Number, signal
from node_sim.nodes.terms import OCTAVE, ONE, RUNGS

LOG_CLEARLY = 256 / OCTAVE
ALL_BINS = 2**BINS - 1

Worth = list[Integers]  # what a reading of each hypothesis counts for


class Choice(NamedTuple):
    """A rule that fires inside or outside the bins from `low` to below `high`."""

    gain: Integers
    low: Integers
    high: Integers
    outside: Mask


def bins_of(choice: Choice) -> Integers:
    within = (1 << choice.high) - (1 << choice.low)
    return np.where(choice.outside, within ^ ALL_BINS, within)


def readings_in(histogram: Histogram, h: int, bins: Integers) -> Integers:
    held = -np.diff(histogram[h], axis=0, append=0)
    is_in_set = bins >> np.arange(BINS)[:, None] & 1
    readings: Integers = (held * is_in_set).sum(0)
    return readings


def clearly_gains(
    histogram: Histogram, worth: Worth, added: Integers, removed: Integers, is_open: Mask = NEVER
) -> Mask:
    weighed = []
    log_variance: Number = signal(LOG_OF_ZERO)
    for h in range(2):
        more, fewer = readings_in(histogram, h, added), readings_in(histogram, h, removed)
        weighed.append(worth[h] * (more - fewer))
        log_term = 2 * log2(signal(worth[h])) + log2(signal(more + fewer + 1))
        log_variance = log_of_sum(log_variance, log_term)
    gain: Integers = weighed[1] - weighed[0]
    is_clear = (log_variance * 0.5).cut(LOG) + LOG_CLEARLY < log2(signal(gain))
    return (gain > 0) & (is_open | is_clear)


def find_falling(histogram: Histogram, was_falling: Mask, is_open: Mask) -> Mask:
    lower = 2 ** (RUNGS // 2) - 1
    upper = lower << RUNGS // 2 + 1
    added, removed = np.where(was_falling, upper, lower), np.where(was_falling, lower, upper)
    worth = [from_bin(histogram, 1 - h, 0) // 2 + 1 for h in range(2)]
    return was_falling ^ clearly_gains(histogram, worth, added, removed, is_open)


def replace(kept: Choice, other: Choice, wanted: Mask) -> Choice:
    return Choice._make(np.where(wanted, new, old) for new, old in zip(other, kept, strict=True))


def keep_better(kept: Choice, other: Choice) -> Choice:
    return replace(kept, other, kept.gain < other.gain)


def search(histogram: Histogram, worth: Worth, outside: bool) -> tuple[Choice, Choice]:
    """The best rule with one edge, and the best with two."""

    def gain_from(first: int) -> Integers:
        return worth[1] * from_bin(histogram, 1, first) - worth[0] * from_bin(histogram, 0, first)

    here = Choice(np.array([-ONE]), np.array([0]), np.array([BINS]), np.array([outside]))
    one_edge = two_edges = here
    everywhere = gain_from(0)
    for first in range(BINS + 1):
        upwards = gain_from(first)
        here = here._replace(gain=everywhere - upwards if outside else upwards)
        here = here._replace(low=np.array([first]))
        if first > 0:
            gain = one_edge.gain + (upwards if outside else -upwards)
            two_edges = keep_better(two_edges, one_edge._replace(gain=gain, high=here.low))
        one_edge = keep_better(one_edge, here)
    return one_edge, two_edges
