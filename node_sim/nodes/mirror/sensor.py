"""A sensor node: how it decides its one bit, and how it learns from one trial."""

import numpy as np

from node_sim.nodes.config import Config, Options
from node_sim.nodes.mirror.common import Common, tick
from node_sim.nodes.mirror.config import Signals
from node_sim.nodes.mirror.fixed import LOG, UINT32_MAX
from node_sim.nodes.mirror.own_rule import own_update
from node_sim.nodes.mirror.step import (
    Gain,
    Threshold,
    begin_stretch,
    fit_gain,
    move,
    round_step,
    set_steps,
    share_of,
    stretch_is_over,
)
from node_sim.nodes.mirror.window import Window, in_window, set_reach, window_update
from node_sim.nodes.mirror.word import (
    ALWAYS,
    NEVER,
    Integers,
    Mask,
    Number,
    minimum,
    signal,
)
from node_sim.nodes.terms import Feature, Role
from node_sim.nodes.update_rule import EdgeTrial, UpdateRule

FREE_TRIALS = 512


class Edge:
    in_use: Mask
    threshold: Threshold
    mean: Threshold
    gain: Gain
    window: Window
    log_scale: Number


class Interval:
    edges: list[Edge]  # low, then high
    outside: Mask
    started: Mask
    coupling: Number
    log_boost: Number


class Sensor:
    common: Common
    until_free_trial: int
    intervals: list[Interval]
    own_rule: UpdateRule | None = None  # it takes the place of the window update


def fires(interval: Interval, reading: Number, by_means: bool) -> Mask:
    low, *high = (edge.mean if by_means else edge.threshold for edge in interval.edges)
    within = reading > low.value
    if high:
        within = within & (reading <= high[0].value)
    return within ^ interval.outside


def fires_below(interval: Interval, side: int) -> Mask:
    return interval.outside if side == 0 else ~interval.outside


def sensor_decide(
    options: Options, sensor: Sensor, reading: Number, inputs: Integers, by_means: bool
) -> Mask:
    bit = NEVER
    for pattern, interval in enumerate(sensor.intervals):
        bit = bit | (inputs == pattern) & fires(interval, reading, by_means)
    return bit


def sensor_pivots(options: Options, sensor: Sensor, trial: Signals) -> Integers:
    by_means = options.role == Role.SENSOR
    sent = sensor_decide(options, sensor, trial.reading, trial.inputs, by_means)
    pivots = np.zeros_like(trial.inputs)
    for bit in (1 << index for index in range(options.inputs)):
        said = trial.inputs & bit != 0
        otherwise = sensor_decide(options, sensor, trial.reading, trial.inputs ^ bit, by_means)
        swings = (sent != otherwise) & (sent == said)
        pivots |= np.where(swings & trial.pivotal, bit, 0)
    return pivots


def heeded(options: Options, sensor: Sensor, trial: Signals, pattern: int) -> Mask:
    if not options.heeds_pivots:
        return ALWAYS
    active: Mask = trial.inputs == pattern
    return active if sensor.until_free_trial == 0 else active & trial.pivotal


def sensor_begin_stretch(config: Config, sensor: Sensor, first: int, end: int) -> None:
    options, common = config.options, sensor.common
    decayed = begin_stretch(config, common)
    log_most_gain = signal(config.tuning.log_most_gain, LOG)
    for interval in sensor.intervals[first:end]:
        log_gain = minimum(decayed.log_step + interval.log_boost, log_most_gain)
        for side, edge in enumerate(interval.edges):
            if edge.in_use.any():
                reach = set_reach(options, decayed.log_window, edge.log_scale, edge.in_use)
                edge.gain = fit_gain(config, common, log_gain + edge.log_scale, edge.in_use)
                below = fires_below(interval, side)
                steps = set_steps(options, common, edge.gain, interval.coupling, below, edge.in_use)
                edge.window = Window(*reach, steps)


def interval_learn(
    options: Options, sensor: Sensor, interval: Interval, trial: Signals, heeds: Mask
) -> None:
    common, reading, is_h1 = sensor.common, trial.reading, trial.is_h1
    for side, edge in enumerate(interval.edges):
        if not (heeds.any() and edge.in_use.any()):
            continue
        k, below = edge.threshold, fires_below(interval, side)
        if sensor.own_rule is None:
            window_update(options, common, k, edge.window, reading, is_h1, below, heeds)
        else:
            gain = share_of(options, edge.gain, 1)
            hit = in_window(options, common, edge.window, k.value, reading, is_h1 ^ below)
            seen = EdgeTrial(common.trial, is_h1, reading, k.value, interval.coupling, gain, hit)
            own_update(options, common, k, sensor.own_rule, seen, below, heeds & edge.in_use)


def sensor_prepare(config: Config, sensor: Sensor, learns: bool) -> None:
    if learns:
        tick(config, sensor.common)
    if stretch_is_over(sensor.common):
        sensor_begin_stretch(config, sensor, 0, config.options.pattern_count)


def await_free_trial(options: Options, sensor: Sensor) -> None:
    if options.heeds_pivots:
        wait = sensor.until_free_trial
        sensor.until_free_trial = wait - 1 if wait > 0 else sensor.common.trial // FREE_TRIALS


def sensor_learn(options: Options, sensor: Sensor, trial: Signals) -> None:
    for pattern, interval in enumerate(sensor.intervals):
        interval_learn(options, sensor, interval, trial, heeded(options, sensor, trial, pattern))
    await_free_trial(options, sensor)


def sensor_average(options: Options, sensor: Sensor) -> None:
    """Moves each mean towards its threshold, by 2**-places of the gap."""
    clock = sensor.common
    if clock.since_exchange == 0:
        return
    places, rest = 0, clock.trial
    while rest // 2 > clock.since_exchange + rest // 8 & UINT32_MAX:
        places, rest = places + 1, rest // 2
    clock.since_exchange = 0
    for interval in sensor.intervals:
        for edge in interval.edges:
            if places < 2 or Feature.SKIPS_AVERAGING in options.features:
                edge.mean.value = edge.threshold.value
            elif edge.in_use.any():
                gap = edge.threshold.value - edge.mean.value
                step = round_step(options, abs(gap) * 2**-places, gap < 0)
                move(options, sensor.common, edge.mean, step, edge.in_use)
