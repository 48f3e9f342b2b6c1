"""Steps: how large they are, how they are rounded, and how they move a threshold.

A step is one number here. The C holds its whole LSBs and its fraction apart.
"""

from typing import NamedTuple

from node_sim.nodes.config import Config, DecayWords, Options, QFormat
from node_sim.nodes.mirror.common import Clock, Common, note, tally
from node_sim.nodes.mirror.fixed import (
    HALF,
    LOG,
    Q30,
    UINT32_MAX,
    WIDE_LOG,
    clamp,
    exp2,
    log2,
    lsb,
    mantissa,
    random_fraction,
)
from node_sim.nodes.mirror.word import (
    Integers,
    Mask,
    Number,
    Operand,
    choose,
    maximum,
    minimum,
    signal,
)
from node_sim.nodes.terms import POWER_ONE, Feature, Rounding

Steps = tuple[Number, Number]


class Threshold:
    value: Number
    residue: Number  # under carry rounding: from 0 to below one LSB of the value


class Gain(NamedTuple):
    """mantissa * 2**places, in the threshold's units."""

    mantissa: Number
    places: Integers


class Decayed(NamedTuple):
    log_step: Number
    log_window: Number


def residue_format(options: Options) -> QFormat:
    return QFormat(options.residue_bits + 1, options.threshold.frac + options.residue_bits)


def step_format(options: Options, fraction_bits: int) -> QFormat:
    """Holds half of the threshold's range, with so many bits below its LSB."""
    bits, frac = options.threshold
    return QFormat(min(bits + fraction_bits, 63), frac + fraction_bits)


def choose_step(second: Mask, steps: Steps) -> Number:
    return choose(second, steps[1], steps[0])


def move(options: Options, common: Common, threshold: Threshold, step: Number, moves: Mask) -> None:
    """threshold += step, if `moves`. What lies below an LSB joins the residue, or random bits."""
    held, step = options.threshold, choose(moves, step, 0)
    if options.rounding == Rounding.CARRY:
        step += threshold.residue
    elif options.rounding == Rounding.STOCHASTIC:
        step += random_fraction(common.random, options.residue_bits) * lsb(held)
    change = step.cut(held)
    if options.rounding == Rounding.CARRY:
        threshold.residue = (step - change).cut(residue_format(options))
    moved = threshold.value + change
    threshold.value = moved.narrow(held, overflow=options.overflow)
    tally(common.faults.saturated_thresholds, threshold.value != moved)


def take_step(
    options: Options, common: Common, threshold: Threshold, step: Number, moves: Mask, down: Mask
) -> None:
    lost = moves & (step == 0)
    if lost.any():
        tally(common.faults.lost_up_steps, lost & ~down)
        tally(common.faults.lost_down_steps, lost & down)
    move(options, common, threshold, step, moves)


def round_step(options: Options, size: Number, down: Mask) -> Number:
    held = step_format(options, options.residue_bits)
    return choose(down, -size, size).narrow(held, options.rounding)


def fit_gain(config: Config, common: Common, log_gain: Number, in_use: Mask) -> Gain:
    """The first half of ns_set_steps: 2**log_gain LSBs, as the step's format holds it."""
    options, frac = config.options, config.options.threshold.frac
    floating = Feature.FLOATING_STEP in options.features
    step_top = 32 if floating else frac - options.step.frac + options.step.bits - 1
    top = min(step_top, options.threshold.bits - 2)
    wanted = maximum(log_gain, signal(config.tuning.log_least_gain, LOG))
    fitted = minimum(wanted, top - lsb(LOG))
    note(common.faults.saturated_gains, in_use & (fitted < wanted), 1)
    factor, places = mantissa(fitted), fitted.floor() - frac
    if floating:
        return Gain(factor.cut(QFormat(options.step.bits, options.step.bits - 2)), places)
    return Gain(factor.shift(places, options.step).shift(-places, HALF), places)


def share_of(options: Options, gain: Gain, share: Operand) -> Number:
    return (gain.mantissa * share).cut(Q30).shift(gain.places, step_format(options, 32))


def set_steps(
    options: Options, common: Common, gain: Gain, share: Number, first_is_down: Mask, in_use: Mask
) -> Steps:
    """share * gain one way, and (1 - share) * gain the other way."""

    def step(part: Number, down: Mask) -> Number:
        size = share_of(options, gain, part)
        small = size < lsb(options.threshold)
        note(common.faults.small_step_trial, in_use & small, common.trial)
        return round_step(options, size, down)

    return step(share, first_is_down), step(1 - share, ~first_is_down)


def decay_at(decay: DecayWords, trial: Number) -> Number:
    log_trial = maximum(log2(trial + signal(decay.offset)), 0)
    return signal(decay.log_size, LOG) - (log_trial * (decay.power / POWER_ONE)).cut(WIDE_LOG)


def begin_stretch(config: Config, clock: Clock, log_counted: Number | None = None) -> Decayed:
    tuning = config.tuning
    offset = min(tuning.step.offset, tuning.window.offset)
    shifted = clock.trial + offset
    length = 1 << max(shifted.bit_length() - 3, 0)
    first = shifted // length * length
    trials = signal(max(first + length // 2 - offset, 0))
    counted = trials if log_counted is None else exp2(log2(trials) + log_counted)
    log_step, log_window = decay_at(tuning.step, counted), decay_at(tuning.window, trials)
    clock.next_stretch = first + length - offset

    in_force = None
    for row in tuning.table:
        if row.trial & UINT32_MAX > clock.trial:
            clock.next_stretch = min(clock.next_stretch, row.trial & UINT32_MAX)
            break
        in_force = row
    if in_force:
        log_step += signal(in_force.log_step, LOG)
        log_window += signal(in_force.log_window, LOG)
    return Decayed(clamp(log_step, -64, 32), clamp(log_window, -32, 32))


def stretch_is_over(clock: Clock) -> bool:
    return clock.trial >= clock.next_stretch


def end_stretch(clock: Clock) -> None:
    clock.next_stretch = 0
