"""A sensor node's counters, from which it estimates all that it needs to know of itself."""

from node_sim.nodes.config import Options
from node_sim.nodes.mirror.common import Clock
from node_sim.nodes.mirror.config import Signals
from node_sim.nodes.mirror.counter import are_stale, count, fade, is_full
from node_sim.nodes.mirror.fixed import log2
from node_sim.nodes.mirror.ladder import (
    Ladder,
    count_bins,
    ladder_advance,
    ladder_is_counting,
    renew_ladder,
)
from node_sim.nodes.mirror.sensor import Interval, Sensor, fires, fires_below, heeded
from node_sim.nodes.mirror.window import in_window
from node_sim.nodes.mirror.word import ALWAYS, Integers, Mask, Number, signal
from node_sim.nodes.terms import Role

ENOUGH_TRIALS = 8


class IntervalCounts:
    heeded: Integers
    fired: Integers
    hits: list[Integers]  # for each side


class Counts:
    trials: Integers
    sensitivity: Number
    falling: Mask
    log_scale: Number
    estimates: list[list[Number]]  # [input][hypothesis]
    intervals: list[IntervalCounts]


class CountingSensor(Sensor):
    """The C keeps these apart, so that a node which only goes on learning can leave them out."""

    counts: Counts
    ladder: Ladder


def log_trials(counts: Counts) -> Number:
    return log2(signal(counts.trials.sum(0) + 1))


def sensor_fade(counts: Counts, fades: Mask, empties: bool) -> None:
    fade(counts.trials, fades, empties)
    for counted in counts.intervals:
        for counters in (counted.heeded, counted.fired, *counted.hits):
            fade(counters, fades, empties)


def interval_count(
    options: Options,
    clock: Clock,
    interval: Interval,
    counted: IntervalCounts,
    trial: Signals,
    heeds: Mask,
) -> None:
    is_h1, reading = trial.is_h1, trial.reading
    count(counted.heeded, is_h1, heeds)
    count(counted.fired, is_h1, heeds & fires(interval, reading, False))
    for side, edge in enumerate(interval.edges):
        if options.role == Role.SENSOR and edge.in_use.any():
            down = is_h1 ^ fires_below(interval, side)
            hit = in_window(options, clock, edge.window, edge.threshold.value, reading, down)
            count(counted.hits[side], is_h1, heeds & hit)


def sensor_count(options: Options, sensor: CountingSensor, trial: Signals) -> None:
    counts, ladder, is_h1, reading = sensor.counts, sensor.ladder, trial.is_h1, trial.reading
    full = is_full(options, counts.trials)
    if full.any():
        sensor_fade(counts, full, False)
    count(counts.trials, is_h1, ALWAYS)

    on_ladder = ladder_is_counting(ladder)
    for pattern, interval in enumerate(sensor.intervals):
        heeds = heeded(options, sensor, trial, pattern)
        interval_count(options, sensor.common, interval, counts.intervals[pattern], trial, heeds)
        if pattern < len(ladder.from_bin):
            count_bins(ladder, ladder.from_bin[pattern], reading, is_h1, heeds & on_ladder)
    ladder_advance(options, ladder, reading, is_h1)


def sensor_forget(options: Options, sensor: CountingSensor, empties: bool) -> None:
    trial = sensor.common.trial
    stale = are_stale(sensor.counts.trials, trial, ENOUGH_TRIALS, empties)
    sensor_fade(sensor.counts, stale, empties)
    if not empties:
        renew_ladder(options, sensor.ladder, trial)
