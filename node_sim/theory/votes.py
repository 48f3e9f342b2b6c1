"""The law of a fusion centre's weighted sum of independent bits, for many lanes at once.

Throughout, `weights` is (inputs, lanes), and `rates` is (inputs, 2, lanes): the chance that each
input fires under H0 and under H1.
"""

import numpy as np

from node_sim.rule import Floats, Integers

BLOCK = 1 << 15  # lanes times sums held at once, to stay in the cache
SEARCH_COST = 12  # of sorting and searching one pattern, in updates of one sum


def shifted(values: Floats, by: Integers, width: int, fill: float = 0.0) -> Floats:
    """out[h, lane, s] = values[h, lane, s + by[lane]] for s < width, and `fill` out of bounds."""
    size = values.shape[-1]
    by = np.minimum(np.maximum(by, -width), size)
    before, after = max(-int(by.min()), 0), max(int(by.max()) + width - size, 0)
    padded = np.empty((*values.shape[:-1], before + size + after))
    padded[..., :before] = padded[..., before + size :] = fill
    padded[..., before : before + size] = values
    # As sliding_window_view, whose checks cost more than the work itself on a few lanes.
    shape = (*values.shape[:-1], padded.shape[-1] - width + 1, width)
    windows = np.ndarray(shape, float, padded, strides=(*padded.strides, padded.itemsize))
    return np.asarray(windows[:, np.arange(len(by)), before + by])


def add_vote(mass: Floats, weight: Integers, rate: Floats, width: int) -> Floats:
    """The law of the sum after one more input, for sums below `width`."""
    result = shifted(mass, -weight, width)
    result *= rate[..., None]
    result[..., : mass.shape[-1]] += mass[..., :width] * (1 - rate[..., None])
    return result


def sum_law(weights: Integers, rates: Floats) -> Floats:
    """mass[h, lane, s] is the chance that the sum is s. No weight may be negative."""
    mass = np.ones((2, weights.shape[1], 1))
    for weight, rate, most in zip(weights, rates, weights.cumsum(0).max(1), strict=True):
        mass = add_vote(mass, weight, rate, most + 1)
    return mass


def tails(mass: Floats) -> Floats:
    """out[..., i] is the mass from index i on. It ends with a zero."""
    result = np.zeros((*mass.shape[:-1], mass.shape[-1] + 1))
    np.cumsum(mass[..., ::-1], axis=-1, out=result[..., -2::-1])
    return result


def alarm_rates(weights: Integers, rates: Floats, threshold: Integers, r: Floats) -> Floats:
    """The centre's P_F and P_D, as (2, lanes), for weights of any sign and size.

    Each half of the inputs is summed alone, by whichever is shorter: every possible sum, or every
    pattern of bits. So 32 inputs never cost more than 2 * 2**16 patterns.
    """
    threshold = threshold - weights.clip(max=0).sum(0)
    rates = np.where(weights[:, None] < 0, 1 - rates, rates)
    weights = np.abs(weights)
    half = (len(weights) + 1) // 2
    sums, patterns = int(weights.sum(0).max()) // 2 + 1, 2**half
    by_sums = half * sums < SEARCH_COST * patterns
    step = max(1, BLOCK // (sums if by_sums else patterns))
    result = np.empty((2, len(threshold)))
    for start in range(0, len(threshold), step):
        lanes = slice(start, start + step)
        first = weights[:half, lanes], rates[:half, :, lanes]
        second = weights[half:, lanes], rates[half:, :, lanes]
        mass, over, reached = (_by_sums if by_sums else _by_patterns)(
            first, second, threshold[lanes]
        )
        strict, loose = (np.einsum("hls,hls->hl", mass, tail) for tail in (over, reached))
        result[:, lanes] = strict + r[lanes] * (loose - strict)
    return result


Half = tuple[Integers, Floats]


def _by_sums(first: Half, second: Half, threshold: Integers) -> tuple[Floats, Floats, Floats]:
    """Each outcome of the first half: its chance, and the second's of passing or of reaching."""
    mass, tail = sum_law(*first), tails(sum_law(*second))
    # Reversed, the tail rises with the first half's sum: from zero, up to certainty.
    start = tail.shape[-1] - 2 - threshold
    width = mass.shape[-1] + 1
    rising = shifted(tail[..., ::-1], start, width)
    rising[:, start[:, None] + np.arange(width) >= tail.shape[-1]] = 1
    return mass, rising[..., :-1], rising[..., 1:]


def _by_patterns(first: Half, second: Half, threshold: Integers) -> tuple[Floats, Floats, Floats]:
    """As `_by_sums`, with a pattern of bits as the outcome."""
    (sums, mass), (other_sums, other_mass) = _patterns(*first), _patterns(*second)
    lane = np.arange(len(threshold))[:, None]
    # Lanes are set apart on one line, so that one sort and one search serve them all.
    span = int(other_sums.max()) + 3
    line = (other_sums + lane * span).ravel()
    order = line.argsort()
    line = line[order]
    tail = tails(other_mass.reshape(2, -1).take(order, 1).reshape(other_mass.shape)).reshape(2, -1)
    needed = (threshold[:, None] - sums).clip(-1, span - 2) + lane * span
    over = tail.take(line.searchsorted(needed, "right") + lane, 1)
    return mass, over, tail.take(line.searchsorted(needed, "left") + lane, 1)


def _patterns(weights: Integers, rates: Floats) -> tuple[Integers, Floats]:
    sums, mass = np.zeros((1, weights.shape[1]), np.int64), np.ones((2, 1, weights.shape[1]))
    for weight, rate in zip(weights, rates[:, :, None], strict=True):
        sums = np.concatenate([sums, sums + weight])
        mass = np.concatenate([mass * (1 - rate), mass * rate], axis=1)
    return sums.T, mass.transpose(0, 2, 1)
