/* Fixed-point primitives. Each is defined for every argument within its stated bounds. With the
 * PC's hints, all but ns_divide are free of branches on data, so that a loop over lanes vectorises.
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

/* Hints that a build may give its compiler. NS_SHARED marks what an image that is short of flash
 * should keep as one routine, NS_SHARED_8 what only an 8-bit chip gains by keeping so, and
 * NS_OUTLINE what is large and seldom called. A processor that has a quicker way to the same bits
 * may define NS_FAST_MULTIPLY, NS_FAST_RATIO or NS_FAST_LEADING_ZEROS. */
#ifndef NS_INLINE
#define NS_INLINE static inline
#endif
#ifndef NS_SHARED
#define NS_SHARED NS_INLINE
#endif
#ifndef NS_SHARED_8
#define NS_SHARED_8 NS_INLINE
#endif
#ifndef NS_OUTLINE
#define NS_OUTLINE static inline
#endif
#ifndef NS_UNROLL
#define NS_UNROLL
#endif

/* Picks the ways that suit a 16-bit int. They are right with any int, so a PC can test them. */
#ifndef NS_NARROW_INT
#define NS_NARROW_INT (sizeof(int) < 4)
#endif

#define NS_ONE INT32_C(0x40000000) /* 1 in Q30 */
#define NS_LEVEL_BITS 12
#define NS_OCTAVES(count) ((int32_t)(count) * INT32_C(4096)) /* the level of 2^count */
#define NS_LEVEL_OF_LN2 INT32_C(-2166)

enum { NS_FLOOR, NS_TOWARD_ZERO, NS_HALF_UP, NS_HALF_EVEN, NS_STOCHASTIC, NS_CARRY };
enum { NS_SATURATE, NS_WRAP };

/* 0 to 255, in whatever width a register handles best. */
typedef uint_fast8_t ns_small;

/* A signed word of `bits` bits, whose LSB is 2^-frac. */
typedef struct {
    uint8_t bits;
    uint8_t frac;
} ns_format;

NS_SHARED_8 int32_t ns_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

NS_SHARED_8 int32_t ns_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

NS_SHARED int32_t ns_clamp(int32_t value, int32_t least, int32_t most) {
    return ns_min(ns_max(value, least), most);
}

/* For counts of bits, which need no 32-bit arithmetic. */
NS_SHARED_8 int ns_fewer(int a, int b) {
    return a < b ? a : b;
}

/* value * 2^shift, rounded down and cut to 32 bits, for any shift. Where int has 16 bits, a
 * processor shifts one place at a time but moves whole bytes at once. */
NS_SHARED uint32_t ns_shift(uint32_t value, int shift) {
    for (; NS_NARROW_INT && shift >= 8; shift -= 8) {
        value <<= 8;
    }
    for (; NS_NARROW_INT && shift <= -8; shift += 8) {
        value >>= 8;
    }
    const uint32_t shifted = shift >= 0 ? value << (shift & 31) : value >> (-shift & 31);
    return NS_NARROW_INT || (unsigned)(shift + 31) < 63u ? shifted : 0u;
}

/* |a - b|, which always fits 32 unsigned bits. */
NS_SHARED_8 uint32_t ns_distance(int32_t a, int32_t b) {
    return a > b ? (uint32_t)a - (uint32_t)b : (uint32_t)b - (uint32_t)a;
}

/* The largest word of 1 to 32 bits. The smallest is its complement. */
NS_SHARED int32_t ns_largest(ns_small bits) {
    return NS_NARROW_INT ? (int32_t)ns_shift(INT32_MAX, (int)bits - 32) : INT32_MAX >> (32 - bits);
}

/* Clips a value to a word of 1 to 32 bits. */
NS_SHARED int32_t ns_saturate(int32_t value, ns_small bits) {
    const int32_t most = ns_largest(bits);
    return ns_clamp(value, ~most, most);
}

/* Keeps the bits of a value that a word of 1 to 32 bits has room for. */
NS_INLINE int32_t ns_wrap(int32_t value, ns_small bits) {
    return (int32_t)((uint32_t)value << (32 - bits)) >> (32 - bits);
}

/* Brings a value into a word of 1 to 32 bits. */
NS_INLINE int32_t ns_fit(int32_t value, ns_small bits, ns_small overflow) {
    return overflow == NS_WRAP ? ns_wrap(value, bits) : ns_saturate(value, bits);
}

/* Adds two words of `bits` bits, with no wider type. *overflowed says whether the sum fitted. */
NS_INLINE int32_t ns_add(int32_t a, int32_t b, ns_small bits, ns_small overflow, bool *overflowed) {
    const int32_t sum = (int32_t)((uint32_t)a + (uint32_t)b);
    const int32_t wrapped = ns_wrap(sum, bits);
    /* Below 32 bits the sum is exact. At 32, one that overflowed has the sign of neither term. */
    const int32_t turned = ((sum ^ a) & (sum ^ b)) >> 31;
    *overflowed = wrapped != (bits < 32 ? sum : sum ^ turned);
    const int32_t limit = ns_largest(bits) ^ (b >> 31);
    const int32_t mended = overflow == NS_WRAP ? wrapped : limit;
    return *overflowed ? mended : sum;
}

/* Rounds a split number, whose `whole` is below INT32_MAX unless `fraction` is 0. Stochastic and
 * carry rounding need state, which only the learning steps have; elsewhere they round half up. */
NS_SHARED int32_t ns_round(int32_t whole, uint32_t fraction, ns_small rounding) {
    uint32_t boundary = UINT32_C(0x7FFFFFFF); /* fractions above it round up */
    boundary = rounding == NS_HALF_EVEN ? boundary + (~(uint32_t)whole & 1u) : boundary;
    boundary = rounding == NS_TOWARD_ZERO ? ~(uint32_t)(whole >> 31) : boundary;
    boundary = rounding == NS_FLOOR ? UINT32_MAX : boundary;
    return fraction > boundary ? whole + 1 : whole;
}

/* Drops the lowest 0 to 31 bits. */
NS_SHARED int32_t ns_narrow(int32_t value, ns_small drop, ns_small rounding) {
    return ns_round(value >> drop, ((uint32_t)value << 1) << (31 - drop), rounding);
}

/* floor(a * b / 2^30), for |b| <= 2^30 and a above INT32_MIN. It works on halves, since a small
 * chip's 64-bit routines are larger and slower. */
NS_SHARED int32_t ns_multiply(int32_t a, int32_t b) {
#ifdef NS_FAST_MULTIPLY
    return NS_FAST_MULTIPLY(a, b);
#else
    const int16_t a_high = (int16_t)(a >> 16);
    const int16_t b_high = (int16_t)(b >> 16);
    const uint16_t a_low = (uint16_t)a;
    const uint16_t b_low = (uint16_t)b;
    const int32_t first = (int32_t)a_high * b_low + (int32_t)(((uint32_t)a_low * b_low) >> 16);
    const int32_t second = (int32_t)b_high * a_low + (uint16_t)first;
    return (int32_t)((uint32_t)((int32_t)a_high * b_high + (first >> 16)) * 4u +
                     (uint32_t)(second >> 14));
#endif
}

/* floor((high * 2^32 + low) / divisor), for high < divisor <= 2^31. It is long division, since
 * neither small chips nor vector units can divide integers. */
NS_SHARED uint32_t ns_divide(uint32_t high, uint32_t low, uint32_t divisor) {
    for (ns_small bit = 0; bit < 32; bit++) {
        high <<= 1;
        if (low > INT32_MAX) {
            high |= 1u;
        }
        low <<= 1;
        if (high >= divisor) {
            high -= divisor;
            low |= 1u;
        }
    }
    return low;
}

/* part / total in Q30, for part <= total and 0 < total <= 2^31. */
NS_SHARED int32_t ns_ratio(uint32_t part, uint32_t total) {
#ifdef NS_FAST_RATIO
    return NS_FAST_RATIO(part, total);
#else
    return (int32_t)ns_divide(part >> 2, part << 30, total);
#endif
}

/* Shifts a value left until its top bit is 1, and gives its octave. 0 counts as 1. */
NS_INLINE int ns_normalise(uint32_t *value) {
#ifdef NS_FAST_LEADING_ZEROS
    const int zeros = NS_FAST_LEADING_ZEROS(*value);
    *value = NS_NARROW_INT ? ns_shift(*value, zeros) : *value << zeros;
    return 31 - zeros;
#else
    ns_small octave = 31;
    for (; octave > 0 && *value <= INT32_MAX; octave--) {
        *value <<= 1;
    }
    return (int)octave;
#endif
}

/* a * b / 2^15 rounded down, where a, b and the result are below 2^16. */
NS_SHARED_8 unsigned ns_times(unsigned a, unsigned b) {
    const uint32_t product = (uint32_t)a * b;
    return (unsigned)(NS_NARROW_INT ? (product << 1) >> 16 : product >> 15);
}

/* x (1 - x) (a - b x), for x in [0, 1] and 0 <= b <= a <= 1, all in Q15: how far each of the three
 * curves below bows away from its chord. Every product is below 2^31. */
NS_SHARED unsigned ns_bow(unsigned x, unsigned a, unsigned b) {
    return ns_times(ns_times(x, 32768u - x), a - ns_times(b, x));
}

/* NS_OCTAVES, for a count that is not a constant. */
NS_SHARED_8 int32_t ns_octaves(int count) {
    return NS_NARROW_INT ? (int32_t)(int)((unsigned)count << 4) * 256 : NS_OCTAVES(count);
}

/* The whole part of a level below 2^23 in size. */
NS_SHARED_8 int ns_octave(int32_t level) {
    return (int)(level >> 8) >> (NS_LEVEL_BITS - 8);
}

/* The level of a value, within 0.0014 octaves, and exact for powers of two. 0 counts as 1. */
NS_SHARED int32_t ns_log2(uint32_t value) {
    const int octave = ns_normalise(&value);
    const unsigned x = (unsigned)(value >> 16) & 0x7FFFu;
    return ns_octaves(octave) + (int32_t)((x + ns_bow(x, 13791, 5124)) >> 3);
}

/* 2 to the power of a level's fraction, in Q15: from 2^15 to below 2^16, within 0.02%. */
NS_SHARED unsigned ns_mantissa(int32_t level) {
    const unsigned x = ((unsigned)level & 0xFFFu) << 3;
    return 32768u + x - ns_bow(32768u - x, 12557, 2593);
}

/* The value of a level, rounded down, and at most 2^30. It never falls as the level rises. */
NS_SHARED int32_t ns_exp2(int32_t level) {
    const int32_t bounded = ns_clamp(level, NS_OCTAVES(-1), NS_OCTAVES(30));
    const uint32_t mantissa = ns_mantissa(bounded);
    const int octave = ns_octave(bounded);
    return (int32_t)(NS_NARROW_INT ? ns_shift(mantissa, octave - 15)
                                   : (mantissa << 15) >> (30 - octave));
}

/* 1 / (1 + 2^-level) in Q30, within 0.0015, and within 0.7% in either tail. |level| < 2^30. */
NS_SHARED int32_t ns_sigmoid(int32_t level) {
    const int32_t odds = ns_exp2(NS_OCTAVES(30) - (level < 0 ? -level : level));
    const unsigned x = (unsigned)(((uint32_t)odds << 1) >> 16);
    const unsigned inverse = 32768u - (x >> 1) - ns_bow(x, 14886, 7566); /* 1 / (1 + x) */
    const int32_t tail = ns_multiply(odds, (int32_t)((uint32_t)inverse << 15));
    return level < 0 ? tail : NS_ONE - tail;
}

/* Marsaglia's xorshift generator, with shifts 13, 17 and 5. A state of 0 stays 0. */
NS_SHARED uint32_t ns_next_random(uint32_t state) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ (state << 5);
}

#endif
