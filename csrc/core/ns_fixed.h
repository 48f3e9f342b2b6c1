/* Fixed-point arithmetic.
 *
 * Gains, counts and chances span many orders of magnitude. Between trials the core therefore works
 * on their base-2 logarithms, where a product is a sum, and it needs no division, root or power. */
#ifndef NS_FIXED_H
#define NS_FIXED_H

#include "ns_word.h"

#define NS_Q15_ONE 0x8000u /* Qn is a number with n fraction bits */
#define NS_Q30_ONE INT32_C(0x40000000)
#define NS_LOG_FRAC 8
#define NS_OCTAVES(count) ((int16_t)((count) * 256)) /* the log of 2^count */
#define NS_LOG_OF_ZERO NS_OCTAVES(-32) /* small enough to count for nothing in a sum */

enum { NS_FLOOR, NS_TOWARD_ZERO, NS_HALF_UP, NS_HALF_EVEN, NS_STOCHASTIC, NS_CARRY };
enum { NS_SATURATE, NS_WRAP };

/* A signed word of `bits` bits, whose LSB is 2^-frac. */
typedef struct {
    uint8_t bits;
    uint8_t frac;
} ns_format;

/* The largest word of 1 to 32 bits. The smallest is its complement. */
NS_INLINE int32_t ns_largest(ns_small bits) {
    const ns_small places =
        (ns_small)(bits - 1u); /* whole bytes move at once, even on an 8-bit chip */
    uint32_t power = 1u << (places & 7u);
    power = (places & 8u) != 0 ? power << 8 : power;
    power = (places & 16u) != 0 ? power << 16 : power;
    return (int32_t)(power - 1u);
}

NS_INLINE ns_log ns_clamp(ns_log value, int least, int most) {
    return ns_min(ns_max(value, NS_CONSTANT(ns_log, least)), NS_CONSTANT(ns_log, most));
}

NS_INLINE ns_wide ns_clamp_wide(ns_wide value, ns_wide least, ns_wide most) {
    const ns_wide capped = ns_min_wide(value, most);
    return ns_max_wide(capped, least);
}

NS_INLINE ns_mask ns_is_negative(ns_wide value) {
    return ns_less(value, NS_CONSTANT(ns_wide, 0));
}

NS_INLINE ns_mask ns_is_positive(ns_wide value) {
    return ns_less(NS_CONSTANT(ns_wide, 0), value);
}

/* Clips a value to a word of 1 to 32 bits. */
NS_INLINE ns_wide ns_saturate(ns_wide value, ns_small bits) {
    const ns_wide most = NS_CONSTANT(ns_wide, ns_largest(bits));
    return ns_clamp_wide(value, ~most, most);
}

/* |a - b|, which always fits the unsigned type. */
NS_INLINE ns_uword ns_distance(ns_word a, ns_word b) {
    return (ns_uword)ns_choose(a > b, (ns_uword)a - (ns_uword)b, (ns_uword)b - (ns_uword)a);
}

/* A number as its floor, and the rest with 32 fraction bits. */
typedef struct {
    ns_wide whole;
    ns_uwide fraction;
} ns_split;

/* size * 2^places, which must be below 2^31. */
NS_INLINE ns_split ns_split_of(ns_uwide size, ns_log places) {
    const ns_split split = {(ns_wide)ns_shift(size, places), ns_shift(size, places + 32)};
    return split;
}

/* Gives a size its sign, and rounds it to `kept_bits` fraction bits. Only stochastic and carry
 * rounding keep any, and for what they drop here they round half up. Every mode adds a term to the
 * size's fraction, and then cuts it. */
NS_INLINE ns_split ns_round(ns_split size, ns_mask negative, ns_small rounding,
                            ns_small kept_bits) {
    const ns_uwide dropped = NS_CONSTANT(ns_uwide, kept_bits < 32 ? UINT32_MAX >> kept_bits : 0u);
    ns_uwide term = ns_choose(negative, dropped >> 1, dropped - (dropped >> 1));
    if (rounding == NS_FLOOR) {
        term = ns_choose(negative, dropped, 0u);
    } else if (rounding == NS_TOWARD_ZERO) {
        term = NS_CONSTANT(ns_uwide, 0u);
    } else if (rounding == NS_HALF_EVEN) {
        term = (dropped >> 1) + ((ns_uwide)size.whole & 1u);
    }
    const ns_uwide sum = size.fraction + term;
    /* The carry and the borrow come from top bits, because wide vectors are slow to compare. */
    const ns_uwide carry = ((size.fraction & term) | ((size.fraction | term) & ~sum)) >> 31;
    const ns_uwide whole = (ns_uwide)size.whole + carry;
    const ns_uwide fraction = sum & ~dropped;
    const ns_uwide borrow = (fraction | (0u - fraction)) >> 31; /* 1 unless it is 0 */
    const ns_split rounded = {(ns_wide)ns_choose(negative, 0u - whole - borrow, whole),
                              ns_choose(negative, 0u - fraction, fraction)};
    return rounded;
}

/* Drops the lowest bits of a value that is not negative. */
NS_INLINE ns_wide ns_narrow(ns_wide value, int dropped_bits, ns_small rounding) {
    const ns_split size = ns_split_of((ns_uwide)value, NS_CONSTANT(ns_log, -dropped_bits));
    return ns_round(size, NS_CONSTANT(ns_mask, 0), rounding, 0).whole;
}

/* x (1 - x) (a - b x), all in Q15 and from 0 to 1. Between those ends, each of log2(1 + x), 2^x
 * and 1 / (1 + x) is nearly a straight line that bows by this much, with a and b fitted to it. */
NS_INLINE ns_half ns_bow(ns_half x, unsigned a, unsigned b) {
    return ns_times(ns_times(x, NS_Q15_ONE - x),
                    NS_CONSTANT(ns_half, a) - ns_times(NS_CONSTANT(ns_half, b), x));
}

/* Within 0.004 octaves, and exact for powers of two. For 0 it gives NS_LOG_OF_ZERO. */
NS_OUTLINE ns_log ns_log2(ns_uwide value) {
    ns_half x;
    const ns_log octave = ns_top_bit(value, &x);
    const ns_log within = (ns_log)((x + ns_bow(x, 13791, 5124) + 64u) >> 7); /* Q15 to Q8 */
    return octave * NS_OCTAVES(1) + within;
}

/* 2 to the power of a log's fraction, in Q15: from 2^15 to below 2^16, within 0.02%. */
NS_INLINE ns_half ns_mantissa(ns_log log) {
    const ns_half x = ((ns_half)log & 0xFFu) << 7;
    return NS_Q15_ONE + x - ns_bow(NS_Q15_ONE - x, 12557, 2593);
}

/* The value of a log, rounded down, and at most 2^30. It never falls as the log rises. */
NS_OUTLINE ns_wide ns_exp2(ns_log log) {
    const ns_log bounded = ns_clamp(log, NS_OCTAVES(-1), NS_OCTAVES(30));
    return (ns_wide)ns_shift(NS_AS(ns_uwide, ns_mantissa(bounded)), (bounded >> NS_LOG_FRAC) - 15);
}

/* The log of a sum, from the logs of its two terms and their ratio in Q14. */
NS_OUTLINE ns_log ns_log_of_sum(ns_log a, ns_log b) {
    const ns_log larger = ns_max(a, b);
    const ns_wide ratio = ns_exp2(ns_min(a, b) - larger + NS_OCTAVES(14));
    return larger + ns_log2((ns_uwide)ratio + (1u << 14)) - NS_OCTAVES(14);
}

/* The chance in Q30 that has these odds, odds / (1 + odds): within 0.0015, and within 0.7% in
 * either tail. */
NS_OUTLINE ns_wide ns_chance_of(ns_log log_odds) {
    const ns_log smaller = ns_max(ns_min(log_odds, -log_odds), NS_CONSTANT(ns_log, NS_LOG_OF_ZERO));
    const ns_log octave = smaller >> NS_LOG_FRAC;
    const ns_half mantissa = ns_mantissa(smaller);
    const ns_half x = NS_AS(ns_half, ns_shift(NS_AS(ns_uwide, mantissa), octave));
    const ns_half inverse = NS_Q15_ONE - (x >> 1) - ns_bow(x, 14886, 7566); /* 1 / (1 + x) */
    const ns_uwide product = NS_AS(ns_uwide, mantissa) * NS_AS(ns_uwide, inverse);
    const ns_wide tail = (ns_wide)ns_shift(product, octave);
    return ns_choose(log_odds < 0, tail, NS_Q30_ONE - tail);
}

/* Marsaglia's xorshift generator, with shifts 13, 17 and 5. A state of 0 stays 0. */
NS_INLINE ns_uwide ns_next_random(ns_uwide state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ (state << 5);
}

#endif
