"""A sensor node under the schedule that Wissinger and Athans published."""

import numpy as np

from node_sim.nodes.config import Config, Options, QFormat
from node_sim.nodes.mirror.common import tick
from node_sim.nodes.mirror.config import Pair, Signals
from node_sim.nodes.mirror.count import CountingSensor
from node_sim.nodes.mirror.couple import coupling
from node_sim.nodes.mirror.fixed import LOG, UINT32_MAX
from node_sim.nodes.mirror.ladder import has_counted, log_whole_spread
from node_sim.nodes.mirror.search import find_falling
from node_sim.nodes.mirror.sensor import interval_learn, sensor_begin_stretch
from node_sim.nodes.mirror.step import end_stretch, residue_format, stretch_is_over
from node_sim.nodes.mirror.word import ALWAYS, Integers, Number, choose, signal
from node_sim.nodes.terms import CODE_FRAC, RUNGS, Feature, Overflow


class Passes:
    total_high: Integers  # the two halves of a total of raw words
    total_low: Integers
    middle: Number
    active: int


class PassingSensor(CountingSensor):
    passes: Passes


def paper_prepare(config: Config, sensor: PassingSensor) -> None:
    active = sensor.passes.active
    tick(config, sensor.common)
    if stretch_is_over(sensor.common):
        sensor_begin_stretch(config, sensor, active, active + 1)


def paper_learn(config: Config, sensor: PassingSensor, trial: Signals) -> None:
    paper_prepare(config, sensor)
    interval_learn(config.options, sensor, sensor.intervals[sensor.passes.active], trial, ALWAYS)


def paper_couple(options: Options, sensor: PassingSensor) -> None:
    counts, ladder, passes = sensor.counts, sensor.ladder, sensor.passes
    histogram = ladder.from_bin[0]
    starts = ~sensor.intervals[0].started & has_counted(histogram)
    if starts.any():
        if Feature.FINDS_POLARITY in options.features:
            falling = find_falling(histogram, counts.falling, starts)
            counts.falling = np.where(starts, falling, counts.falling)
        if Feature.FINDS_SCALE in options.features:
            log_scale = log_whole_spread(options, ladder).cut(LOG)
            counts.log_scale = choose(starts, log_scale, counts.log_scale)
        passes.middle = choose(starts, ladder.rungs[RUNGS // 2], passes.middle)
    for pattern, interval in enumerate(sensor.intervals):
        edge = interval.edges[0]
        if Feature.FINDS_MIDDLE in options.features:
            edge.threshold.value = choose(starts, passes.middle, edge.threshold.value)
        interval.started = interval.started | starts
        interval.outside = counts.falling
        edge.log_scale = counts.log_scale
        interval.coupling = coupling(options, sensor, pattern)
    end_stretch(sensor.common)


def restart(options: Options, sensor: PassingSensor, pattern: int, start: Pair) -> None:
    given = signal(start[0], QFormat(32, CODE_FRAC)).narrow(options.threshold)
    threshold = sensor.intervals[pattern].edges[0].threshold
    threshold.value = choose(start[1] > 0, sensor.passes.middle, given)
    threshold.residue = signal(0, residue_format(options))
    sensor.passes.active = pattern
    sensor.common.trial = 0
    end_stretch(sensor.common)


def end_pass(options: Options, sensor: PassingSensor, count: Pair) -> None:
    passes, held = sensor.passes, options.threshold
    threshold = sensor.intervals[passes.active].edges[0].threshold
    ends = count[0] > 0
    total = (passes.total_high << 32 | passes.total_low & UINT32_MAX) + threshold.value.words(held)
    total = total << 1 >> 1  # it wraps at 63 bits
    mean = signal(total, QFormat(63, held.frac)) / np.where(ends, count[0], 1)
    # Only a wrong count can make a mean that wraps.
    rounded = mean.narrow(held._replace(bits=32), options.rounding, Overflow.WRAP)
    threshold.value = choose(ends, rounded.narrow(held), threshold.value)
    passes.total_high, passes.total_low = np.divmod(np.where(ends, 0, total), 2**32)
