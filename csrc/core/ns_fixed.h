/* Fixed-point primitives. Each is defined for every argument within its stated bounds, and is free
 * of branches on data, so that a loop over lanes vectorises.
 *
 * Three internal scales recur:
 *   Q30    a probability, or another fraction, times 2^30
 *   level  a base-2 logarithm, times 2^12: gains multiply and divide as sums of levels
 *   split  a number as its floor, `whole`, and 32 more bits, `fraction` */
#ifndef NS_FIXED_H
#define NS_FIXED_H

#include <stdbool.h>
#include <stdint.h>

/* The two things that the core asks of a compiler beyond C99. */
typedef char ns_right_shift_keeps_the_sign[(INT32_C(-3) >> 1) == -2 ? 1 : -1];
typedef char ns_conversion_to_signed_wraps[(int32_t)UINT32_MAX == -1 ? 1 : -1];

/* Hints that a build may give its compiler. NS_OUTLINE marks what is large and seldom called. A
 * processor that has a quicker way to the same bits may define NS_FAST_RATIO or
 * NS_FAST_LEADING_ZEROS. */
#ifndef NS_INLINE
#define NS_INLINE static inline
#endif
#ifndef NS_OUTLINE
#define NS_OUTLINE static inline
#endif
#ifndef NS_UNROLL
#define NS_UNROLL
#endif

#define NS_ONE INT32_C(0x40000000) /* 1 in Q30 */
#define NS_LEVEL_BITS 12
#define NS_OCTAVES(count) ((int32_t)(count) * INT32_C(4096)) /* the level of 2^count */
#define NS_LEVEL_OF_LN2 INT32_C(-2166)

enum { NS_FLOOR, NS_TOWARD_ZERO, NS_HALF_UP, NS_HALF_EVEN, NS_STOCHASTIC, NS_CARRY };
enum { NS_SATURATE, NS_WRAP };

/* A signed word of `bits` bits, whose LSB is 2^-frac. */
typedef struct {
    uint8_t bits;
    uint8_t frac;
} ns_format;

NS_INLINE int32_t ns_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

NS_INLINE int32_t ns_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

NS_INLINE int32_t ns_clamp(int32_t value, int32_t least, int32_t most) {
    return ns_min(ns_max(value, least), most);
}

/* Stores a value where the mask is all ones, and keeps the word where it is 0. */
NS_INLINE void ns_assign(int32_t *word, int32_t value, int32_t mask) {
    *word ^= (*word ^ value) & mask;
}

/* |a - b|, which always fits 32 unsigned bits. */
NS_INLINE uint32_t ns_distance(int32_t a, int32_t b) {
    return (uint32_t)ns_max(a, b) - (uint32_t)ns_min(a, b);
}

/* The largest word of 1 to 32 bits. The smallest is its complement. */
NS_INLINE int32_t ns_largest(uint8_t bits) {
    return INT32_MAX >> (32 - bits);
}

/* Brings a value into a word of 1 to 32 bits. */
NS_INLINE int32_t ns_fit(int32_t value, uint8_t bits, uint8_t overflow) {
    const int32_t most = ns_largest(bits);
    const int32_t wrapped = (int32_t)((uint32_t)value << (32 - bits)) >> (32 - bits);
    return overflow == NS_WRAP ? wrapped : ns_clamp(value, ~most, most);
}

/* Adds two words of `bits` bits, with no wider type. *overflowed says whether the sum fitted. */
NS_INLINE int32_t ns_add(int32_t a, int32_t b, uint8_t bits, uint8_t overflow, bool *overflowed) {
    const int32_t most = ns_largest(bits);
    const int32_t safe = ns_clamp(a, ~most - ns_min(b, 0), most - ns_max(b, 0));
    *overflowed = safe != a;
    return overflow == NS_WRAP ? ns_fit((int32_t)((uint32_t)a + (uint32_t)b), bits, NS_WRAP)
                               : safe + b;
}

/* Rounds a split number, whose `whole` is below INT32_MAX unless `fraction` is 0. Stochastic and
 * carry rounding need state, which only the learning steps have; elsewhere they round half up. */
NS_INLINE int32_t ns_round(int32_t whole, uint32_t fraction, uint8_t rounding) {
    uint32_t boundary = UINT32_C(0x7FFFFFFF); /* fractions above it round up */
    boundary = rounding == NS_HALF_EVEN ? boundary + (~(uint32_t)whole & 1u) : boundary;
    boundary = rounding == NS_TOWARD_ZERO ? ~(uint32_t)(whole >> 31) : boundary;
    boundary = rounding == NS_FLOOR ? UINT32_MAX : boundary;
    return whole + (fraction > boundary ? 1 : 0);
}

/* Drops the lowest 0 to 31 bits. */
NS_INLINE int32_t ns_narrow(int32_t value, uint8_t drop, uint8_t rounding) {
    return ns_round(value >> drop, ((uint32_t)value << 1) << (31 - drop), rounding);
}

/* floor(a * b / 2^30), for |b| <= 2^30 and a above INT32_MIN. */
NS_INLINE int32_t ns_multiply(int32_t a, int32_t b) {
    return (int32_t)(uint32_t)((uint64_t)((int64_t)a * b) >> 30);
}

/* floor((high * 2^32 + low) / divisor), for high < divisor <= 2^31. It is long division, since
 * neither small chips nor vector units can divide integers. */
NS_INLINE uint32_t ns_divide(uint32_t high, uint32_t low, uint32_t divisor) {
    NS_UNROLL
    for (uint8_t bit = 0; bit < 32; bit++) {
        high = (high << 1) | (low >> 31);
        const bool goes = high >= divisor;
        low = (low << 1) + (goes ? 1u : 0u);
        high -= goes ? divisor : 0u;
    }
    return low;
}

/* part / total in Q30, for part <= total and 0 < total <= 2^31. */
NS_INLINE int32_t ns_ratio(uint32_t part, uint32_t total) {
#ifdef NS_FAST_RATIO
    return NS_FAST_RATIO(part, total);
#else
    return (int32_t)ns_divide(part >> 2, part << 30, total);
#endif
}

/* How many zeros stand above the highest one, and 31 for 0. */
NS_INLINE int32_t ns_leading_zeros(uint32_t value) {
#ifdef NS_FAST_LEADING_ZEROS
    return NS_FAST_LEADING_ZEROS(value);
#else
    uint8_t zeros = 0;
    for (value |= 1u; value <= INT32_MAX; value <<= 1) {
        zeros++;
    }
    return zeros;
#endif
}

/* x (1 - x) (a - b x), for x in [0, 1] and 0 <= b <= a <= 1, all in Q15: how far each of the three
 * curves below bows away from its chord. Every product is below 2^31. */
NS_INLINE uint32_t ns_bow(uint32_t x, uint16_t a, uint16_t b) {
    return (((x * (UINT32_C(32768) - x)) >> 15) * (a - ((b * x) >> 15))) >> 15;
}

/* The level of a value, within 0.0014 octaves, and exact for powers of two. 0 counts as 1. */
NS_INLINE int32_t ns_log2(uint32_t value) {
    const int32_t zeros = ns_leading_zeros(value);
    const uint32_t x = ((value << zeros) >> 16) & 0x7FFFu;
    return NS_OCTAVES(31 - zeros) + (int32_t)((x + ns_bow(x, 13791, 5124)) >> 3);
}

/* 2 to the power of a level's fraction, in Q15: from 2^15 to below 2^16, within 0.02%. */
NS_INLINE uint32_t ns_mantissa(int32_t level) {
    const uint32_t x = ((uint32_t)level & 0xFFFu) << 3;
    return UINT32_C(32768) + x - ns_bow(UINT32_C(32768) - x, 12557, 2593);
}

/* The value of a level, rounded down, and at most 2^30. */
NS_INLINE int32_t ns_exp2(int32_t level) {
    const int32_t bounded = ns_clamp(level, NS_OCTAVES(-1), NS_OCTAVES(30));
    return (int32_t)((ns_mantissa(bounded) << 15) >> (30 - (bounded >> NS_LEVEL_BITS)));
}

/* 1 / (1 + 2^-level) in Q30, within 0.0015, and within 0.7% in either tail. |level| < 2^30. */
NS_INLINE int32_t ns_sigmoid(int32_t level) {
    const int32_t odds = ns_exp2(NS_OCTAVES(30) - ns_max(level, -level));
    const uint32_t x = (uint32_t)odds >> 15;
    const uint32_t inverse = UINT32_C(32768) - (x >> 1) - ns_bow(x, 14886, 7566); /* 1 / (1 + x) */
    const int32_t tail = ns_multiply(odds, (int32_t)(inverse << 15));
    return level < 0 ? tail : NS_ONE - tail;
}

/* Marsaglia's xorshift generator, with shifts 13, 17 and 5. A state of 0 stays 0. */
NS_INLINE uint32_t ns_next_random(uint32_t state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ (state << 5);
}

/* Counts an event, in a tally of 0 to 2^30 that stops at the top. */
NS_INLINE int32_t ns_tally(int32_t tally, bool event) {
    return ns_min(tally + (event ? 1 : 0), NS_ONE);
}

#endif
