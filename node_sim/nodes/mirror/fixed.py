"""Logarithms and powers, and random bits. `Number` has the rounding and the saturation."""

from collections.abc import Callable
from functools import lru_cache, singledispatch, wraps
from typing import cast

import numpy as np

from node_sim.nodes.config import QFormat
from node_sim.nodes.mirror.fxp import Fixed
from node_sim.nodes.mirror.word import Integers, Number, Operand, choose, maximum, minimum, signal
from node_sim.nodes.terms import Rounding

LOG = QFormat(16, 8)
WIDE_LOG = QFormat(32, 8)
HALF = QFormat(17, 15)  # from 0 to below 2
Q30 = QFormat(32, 30)
LOG_OF_ZERO = -32
UINT32_MAX = 2**32 - 1


def lsb(held: QFormat) -> float:
    return 2.0**-held.frac


def largest(held: QFormat) -> Number:
    return signal(held.largest, held)


def clamp(value: Number, least: Operand, most: Operand) -> Number:
    return maximum(minimum(value, most), least)


def times(a: Number, b: Operand) -> Number:
    return (a * b).cut(HALF)


def bow(x: Number, a: int, b: int) -> Number:
    """x (1 - x) (a - b x), where a and b are words of Q15."""
    return times(times(x, 1 - x), signal(a, HALF) - times(x, signal(b, HALF)))


def top_bit(value: Fixed) -> Integers:
    """The power of two of the highest 1."""
    return np.array(np.frexp(value.val.astype(float))[1] - 1 - value.n_frac, np.int64)


def _remembered(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    """Each rounding takes fxpmath 60 µs, and a training asks for the same few logs many times."""

    @lru_cache(maxsize=1024)
    def of_words(words: tuple[int, ...], held: QFormat) -> Number:
        return function(signal(np.array(words), held))

    @wraps(function)
    def of_number(value: Number) -> Number:
        value = cast(Fixed, value)
        return of_words(tuple(value.val.tolist()), QFormat(value.n_word, value.n_frac))

    return of_number


@singledispatch
@_remembered
def log2(value: Number) -> Number:
    """The log of zero lies 32 octaves below that of the value's LSB."""
    value = cast(Fixed, value)
    octave = top_bit(value)
    x = value.shift(-octave, HALF) - 1
    log = (signal(octave) + x + bow(x, 13791, 5124)).narrow(LOG, Rounding.HALF_UP)
    return choose(value > 0, log, LOG_OF_ZERO - value.n_frac)


@singledispatch
@_remembered
def mantissa(log: Number) -> Number:
    """2 to the power of a log's fraction."""
    x = log - signal(log.floor(), QFormat(LOG.bits, 0))
    return (1 + x - bow(1 - x, 12557, 2593)).cut(HALF)


@singledispatch
def exp2(log: Number, frac: int = 0) -> Number:
    """The value of a log, rounded down to `frac` fraction bits, and at most 2**30 of their LSB."""
    bounded = clamp(log, -1 - frac, 30 - frac)
    return mantissa(bounded).shift(bounded.floor(), QFormat(32, frac))


def log_of_sum(a: Operand, b: Operand) -> Number:
    larger = maximum(a, b)
    return larger + log2(1 + exp2(minimum(a, b) - larger, 14))


@singledispatch
def chance_of(log_odds: Number) -> Number:
    smaller = maximum(-abs(log_odds), LOG_OF_ZERO)
    octave, factor = smaller.floor(), mantissa(smaller)
    x = factor.shift(octave, HALF)
    inverse = 1 - times(x, 0.5) - bow(x, 14886, 7566)  # 1 / (1 + x)
    tail = (factor * inverse).shift(octave, Q30)
    return choose(log_odds < 0, tail, 1 - tail)


def next_random(state: Integers) -> Integers:
    state = state & UINT32_MAX
    state ^= state << 13 & UINT32_MAX
    state ^= state >> 17
    return state ^ state << 5 & UINT32_MAX


def random_fraction(random: Integers, bits: int) -> Number:
    """From 0 to below 1: the top bits of a random word."""
    return signal((random & UINT32_MAX) >> 32 - bits, QFormat(bits + 1, bits))
