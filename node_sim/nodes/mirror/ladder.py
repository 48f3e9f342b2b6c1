"""The ladder: sorted readings that cut a sensor's range into bins, and the counts in those bins."""

import numpy as np

from node_sim.nodes.config import Options
from node_sim.nodes.mirror.counter import count
from node_sim.nodes.mirror.fixed import largest, log2, lsb
from node_sim.nodes.mirror.word import Integers, Mask, Number, choose, maximum
from node_sim.nodes.terms import OCTAVE, RUNGS

BINS = RUNGS + 1
LADDER_PATIENCE = 1024
YOUNGEST_LADDER = 256
OLDEST_LADDER = 32767
LOG_OF_SIX_BINS = -132 / OCTAVE
LOG_OF_ELEVEN_BINS = -336 / OCTAVE

Histogram = Integers  # [hypothesis][bin][lane]: the readings in this bin or a higher one


class Ladder:
    rungs: list[Number]
    taken: Integers
    age: Integers
    from_bin: list[Histogram]


def largest_reading(options: Options) -> Number:
    return largest(options.reading)


def ladder_is_complete(ladder: Ladder) -> Mask:
    complete: Mask = ladder.taken[0] + ladder.taken[1] == RUNGS
    return complete


def ladder_is_counting(ladder: Ladder) -> Mask:
    return ladder_is_complete(ladder) & (ladder.age < OLDEST_LADDER)


def take_rung(options: Options, ladder: Ladder, reading: Number, is_h1: Mask) -> None:
    def is_wanted() -> Mask:
        taken: Integers = np.where(is_h1, ladder.taken[1], ladder.taken[0])
        return taken < RUNGS // 2

    was_complete = ladder_is_complete(ladder)
    takes = is_wanted()
    repeats = np.any([rung == reading for rung in ladder.rungs], 0)
    new_rung = choose(repeats, reading - lsb(options.reading), reading).narrow(options.reading)
    while takes.any():
        carried = new_rung
        for index, held in enumerate(ladder.rungs):
            swaps = takes & (new_rung < held)
            ladder.rungs[index] = choose(swaps, carried, held)
            carried = choose(swaps, held, carried)
        count(ladder.taken, is_h1, takes)
        takes &= (ladder.age >= LADDER_PATIENCE) & is_wanted()
    ladder.age[ladder_is_complete(ladder) & ~was_complete] = 0


def count_bins(
    ladder: Ladder, histogram: Histogram, reading: Number, is_h1: Mask, counted: Mask
) -> None:
    reaches = [counted]
    for rung in ladder.rungs:
        reaches.append(reaches[-1] & (reading > rung))
    count(histogram, is_h1, np.array(reaches))


def ladder_advance(options: Options, ladder: Ladder, reading: Number, is_h1: Mask) -> None:
    ladder.age += ladder.age < OLDEST_LADDER
    if not ladder_is_complete(ladder).all():
        take_rung(options, ladder, reading, is_h1)


def renew_ladder(options: Options, ladder: Ladder, trial: int) -> None:
    oldest = min(max(trial // 2, YOUNGEST_LADDER), OLDEST_LADDER)
    renews = ladder_is_complete(ladder) & (ladder.age >= oldest)
    ladder.rungs = [choose(renews, largest_reading(options), rung) for rung in ladder.rungs]
    for counters in (ladder.age, ladder.taken, *ladder.from_bin):
        counters[..., renews] = 0


def from_bin(histogram: Histogram, h: int, first: int) -> Integers:
    readings: Integers = histogram[h, first] if first < BINS else np.zeros_like(histogram[h, 0])
    return readings


def has_counted(histogram: Histogram) -> Mask:
    counted: Mask = histogram[0, 0] + histogram[1, 0] > 0
    return counted


def rung(ladder: Ladder, index: Integers) -> Number:
    """The rung with this index, or the nearest that there is."""
    found = ladder.rungs[0]
    for later in range(1, RUNGS):
        found = choose(index < later, found, ladder.rungs[later])
    return found


def log_spread(options: Options, ladder: Ladder, index: Integers) -> Number:
    """In LSBs."""
    first = np.clip(index - 3, 0, RUNGS - 7)
    span = abs(rung(ladder, first + 6) - rung(ladder, first))
    return maximum(log2(span) + options.reading.frac + LOG_OF_SIX_BINS, 0)


def log_whole_spread(options: Options, ladder: Ladder) -> Number:
    span = abs(ladder.rungs[RUNGS - 3] - ladder.rungs[2])
    return maximum(log2(span) + options.reading.frac + LOG_OF_ELEVEN_BINS, 0)
