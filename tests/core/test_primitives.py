"""The core's arithmetic against Python's exact numbers: on every argument where they are few, and
otherwise on seeded ones."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from node_sim._native import ffi, lib

from node_sim.nodes.terms import CODE_FRAC, OCTAVE, ONE, Overflow, Rounding

MIN, MAX = -(2**31), 2**31 - 1
SIGNED, UNSIGNED = range(-128, 128), range(256)
KEEPING = Rounding.STOCHASTIC, Rounding.CARRY
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def within(least, most):
    near_powers = [sign * 2**n + by for n in range(33) for sign in (1, -1) for by in (-1, 0, 1)]
    edges = sorted({least, most, *(each for each in near_powers if least <= each <= most)})
    return st.integers(least, most) | st.sampled_from(edges)


words, unsigned_words = within(MIN, MAX), within(0, 2**32 - 1)


def word_range(bits):
    return range(-(2 ** (bits - 1)), 2 ** (bits - 1))


def fitted(value, bits, overflow=Overflow.SATURATE):
    least, most = word_range(bits)[0], word_range(bits)[-1]
    if overflow == Overflow.WRAP:
        return (value - least) % 2**bits + least
    return min(max(value, least), most)


def rounded(value, rounding):
    rules = {Rounding.FLOOR: math.floor, Rounding.TOWARD_ZERO: math.trunc}
    rules[Rounding.HALF_EVEN] = round
    return rules[rounding](value) if rounding in rules else math.floor(value + Fraction(1, 2))


def options(**members):
    return ffi.new("ns_options *", members)


def each_of(function, arguments):
    return np.array([function(argument) for argument in np.asarray(arguments).tolist()])


def check_order(a, b):
    assert (lib.ns_min(a, b), lib.ns_max(a, b)) == (min(a, b), max(a, b))
    assert lib.ns_distance(a, b) == abs(a - b)


def check_round(whole, fraction, kept_bits):
    for rounding, sign in product(Rounding, (1, -1)):
        kept = kept_bits if rounding in KEEPING else 0
        exact = sign * Fraction(whole * 2**32 + fraction, 2 ** (32 - kept))
        found = lib.ns_round((whole, fraction), sign < 0, rounding, kept)
        assert found.whole * 2**32 + found.fraction == rounded(exact, rounding) << 32 - kept


def check_narrow(value, drop):
    for rounding in Rounding:
        assert lib.ns_narrow(value, drop, rounding) == rounded(Fraction(value, 2**drop), rounding)


def check_shift(value, shift):
    assert lib.ns_shift(value, shift) == (value << 300 + shift >> 300) % 2**32


def check_move(value, step, bits):
    for overflow in Overflow:
        common, threshold = ffi.new("ns_common *"), ffi.new("ns_threshold *", [value])
        lib.ns_move(
            options(threshold=[bits], overflow=overflow), common, threshold, (step, 0), True
        )
        assert threshold.value == fitted(value + step, bits, overflow)
        assert common.faults[lib.NS_SATURATED_THRESHOLDS] == (value + step not in word_range(bits))


def test_every_pair_of_bytes_is_ordered_and_multiplies():
    for a, b in product(SIGNED, SIGNED):
        check_order(a, b)
        assert lib.ns_times(a + 128 << 8, b + 128 << 7) == (a + 128) * (b + 128)


@seeded
@given(words, words, words, st.integers(1, 32))
def test_words_are_ordered_and_clamped(a, b, c, bits):
    check_order(a, b)
    assert lib.ns_clamp(a, *sorted([b, c])) == sorted([a, b, c])[1]
    assert lib.ns_clamp_wide(a, *sorted([b, c])) == sorted([a, b, c])[1]
    assert lib.ns_largest(bits) == word_range(bits)[-1]
    assert lib.ns_saturate(a, bits) == fitted(a, bits)


@pytest.mark.parametrize("bits", range(4, 9))
def test_every_step_moves_every_threshold(bits):
    for value, step in product(word_range(bits), word_range(bits - 1)):
        check_move(value, step, bits)


@pytest.mark.parametrize("bits", range(9, 33))
@settings(seeded, max_examples=15)
@given(st.data())
def test_wider_thresholds_move_up_to_their_ends_and_past_them(bits, data):
    least, most = word_range(bits)[0], word_range(bits)[-1]
    step = data.draw(within(least // 2, most // 2))
    for value in (0, least, most, *(end - step + by for end in (least, most) for by in (-1, 0, 1))):
        check_move(fitted(value, bits), step, bits)


@seeded
@given(within(-(2**52), 2**52), st.integers(1, 200))
def test_carry_rounding_loses_nothing_of_a_run_of_steps(step, count):
    carrying = options(threshold=[32], rounding=Rounding.CARRY)
    common, threshold = ffi.new("ns_common *"), ffi.new("ns_threshold *")
    for _ in range(count):
        lib.ns_move(carrying, common, threshold, divmod(step, 2**32), True)
    assert (threshold.value, threshold.residue) == divmod(count * step, 2**32)


def test_stochastic_rounding_goes_up_as_often_as_the_fraction_says():
    stochastic, common = (
        options(threshold=[32], rounding=Rounding.STOCHASTIC),
        ffi.new("ns_common *"),
    )
    for fraction in UNSIGNED:
        threshold = ffi.new("ns_threshold *")
        for common.random in range(0, 2**32, 2**24):
            lib.ns_move(stochastic, common, threshold, (-1, fraction << 24), True)
        assert threshold.value == fraction - 256


def test_every_small_number_rounds_in_every_mode():
    for whole, fraction, kept_bits in product(range(4), UNSIGNED, (1, 7)):
        check_round(whole, fraction << 24, kept_bits)


def test_every_byte_narrows_and_shifts_by_every_count():
    for value, drop in product(UNSIGNED, range(32)):
        check_narrow(value, drop)
    for value, place, shift in product(UNSIGNED, (0, 24), range(-40, 41)):
        check_shift(value << place, shift)


@seeded
@given(within(0, MAX), unsigned_words, st.integers(0, 31), st.integers(-300, 300))
def test_words_round_narrow_and_shift(value, fraction, drop, shift):
    for each in (fraction, 1, 2**31 - 1, 2**31, 2**31 + 1):
        check_round(value, each if value < MAX else 0, drop + 1)
    check_narrow(value, drop)
    for places in (shift, drop, -drop):
        check_shift(fraction, places)
    rest, length = ffi.new("ns_half *"), fraction.bit_length()
    assert lib.ns_top_bit(fraction, rest) == (length - 1 if fraction else -32)
    assert rest[0] == (fraction << 16 >> length) % 2**15


def test_the_faults_that_other_libraries_have_had():
    check_move(MIN, 0, 32)
    assert lib.ns_distance(MIN, 0) == 2**31 and lib.ns_distance(MIN, MAX) == 2**32 - 1
    assert lib.ns_narrow(MAX, 1, Rounding.HALF_UP) == 2**30
    assert lib.ns_times(2**15, 2**16 - 1) == 2**16 - 1
    one_and_a_half = lib.ns_split_of(3, -1)
    for negative, result in [(False, 2), (True, -2)]:
        assert lib.ns_round(one_and_a_half, negative, Rounding.HALF_EVEN, 0).whole == result


@seeded
@given(words, st.integers(1, 32), st.data())
def test_a_reading_is_its_code_cut_and_clipped(code, code_bits, data):
    fracs = [data.draw(st.integers(0, CODE_FRAC)) for _ in range(2)]
    seen, held = ([data.draw(st.integers(max(frac + 1, 4), 32)), frac] for frac in fracs)
    end = 2 ** (CODE_FRAC - 1 + min(bits - frac for bits, frac in (seen, held)))
    lsb, common = 2 ** (32 - code_bits), ffi.new("ns_common *")
    cut = code // lsb * lsb
    clipped = min(max(cut, -end), (end - 1) // lsb * lsb)
    read = lib.ns_read(options(observation=seen, threshold=held, code_bits=code_bits), common, code)
    assert read == clipped >> CODE_FRAC - held[1]
    assert common.faults[lib.NS_SATURATED_INPUTS] == (clipped != cut)


def test_a_logarithm_is_close_for_every_mantissa_in_every_octave():
    values = [*range(1, 2**16), *(2**n + by for n in range(17, 32) for by in (-1, 0, 1)), 2**32 - 1]
    logs = each_of(lib.ns_log2, values)
    assert np.abs(logs / OCTAVE - np.log2(values)).max() <= 0.004
    assert (np.diff(logs) >= 0).all()
    assert [lib.ns_log2(2**n) for n in range(32)] == [n * OCTAVE for n in range(32)]
    assert lib.ns_log2(0) == -32 * OCTAVE


@seeded
@given(within(1, 2**32 - 1))
def test_a_logarithm_is_close_for_words(value):
    assert abs(lib.ns_log2(value) / OCTAVE - math.log2(value)) <= 0.004


def test_a_power_is_close_for_every_log_and_never_falls():
    logs = np.arange(-(2**15), 2**15)
    values, exact = each_of(lib.ns_exp2, logs), np.minimum(2.0 ** (logs / OCTAVE), ONE)
    assert (np.floor(exact * 0.9998) <= values).all() and (values <= exact * 1.0002).all()
    assert (np.diff(values) >= 0).all()
    assert [lib.ns_exp2(n * OCTAVE) for n in range(31)] == [2**n for n in range(31)]


@pytest.mark.parametrize("a", [-32 * OCTAVE, 0, 1001])
def test_the_log_of_a_sum_is_close_and_never_below_either_term(a):
    b = a + np.arange(-40 * OCTAVE, 40 * OCTAVE)
    sums = each_of(lambda each: lib.ns_log_of_sum(a, each), b)
    assert np.abs(sums / OCTAVE - np.logaddexp2(a / OCTAVE, b / OCTAVE)).max() <= 0.004
    assert (sums >= np.maximum(a, b)).all() and (np.diff(sums) >= 0).all()


def test_a_chance_is_close_for_all_odds_and_in_both_tails():
    logs = np.arange(1 - 2**15, 0)
    tails, exact = each_of(lib.ns_chance_of, logs), ONE / (1 + 2.0 ** (-logs / OCTAVE))
    assert (np.abs(tails - exact) <= np.minimum(0.0015 * ONE, 0.007 * exact + 1)).all()
    assert (ONE - each_of(lib.ns_chance_of, -logs) == tails).all()
    assert lib.ns_chance_of(0) == ONE // 2
    assert (np.diff([*tails, ONE // 2]) >= 0).all()


def test_the_generator_is_marsaglias():
    """It is linear, so one state for each bit fixes it. The others show that it is."""
    for state in (*UNSIGNED, *(2**n for n in range(32)), 2**32 - 1, 2463534242):
        expected = state ^ state << 13 & 0xFFFFFFFF
        expected ^= expected >> 17
        assert lib.ns_next_random(state) == expected ^ expected << 5 & 0xFFFFFFFF


def test_a_tally_stops_at_the_top():
    for count, event in product([*UNSIGNED, ONE - 1, ONE], [False, True]):
        common = ffi.new("ns_common *", {"faults": [count]})
        lib.ns_tally(common, 0, event)
        assert common.faults[0] == min(count + event, ONE)
