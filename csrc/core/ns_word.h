/* The types that signals are held in.
 *
 * A build chooses each signal's width: 8, 16 or 32 bits. A format of fewer bits sits in the low end
 * of its type. Results depend on the formats alone, so any types that are wide enough will do.
 *
 * On a board these types are plain integers. The PC trains many seeds at once, and there each is a
 * vector with a lane for each seed. So the core writes ns_choose where it would write `?:` on data,
 * and combines conditions with &, | and ^. */
#ifndef NS_WORD_H
#define NS_WORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The two things that the core asks of a compiler beyond C99. */
typedef char ns_right_shift_keeps_the_sign[(INT32_C(-3) >> 1) == -2 ? 1 : -1];
typedef char ns_conversion_to_signed_wraps[(int32_t)UINT32_MAX == -1 ? 1 : -1];

#ifndef NS_WORD_BITS
#define NS_WORD_BITS 32
#endif
#ifndef NS_RESIDUE_BITS
#define NS_RESIDUE_BITS NS_WORD_BITS
#endif
#ifndef NS_PROBABILITY_BITS
#define NS_PROBABILITY_BITS NS_WORD_BITS
#endif
#ifndef NS_COUNTER_BITS
#define NS_COUNTER_BITS NS_WORD_BITS
#endif

/* A build may choose what is inlined. NS_OUTLINE marks functions that run seldom, and NS_HOT those
 * that are worth inlining even where flash is short. */
#ifndef NS_INLINE
#define NS_INLINE static inline
#endif
#ifndef NS_OUTLINE
#define NS_OUTLINE static inline
#endif
#ifndef NS_HOT
#define NS_HOT NS_INLINE
#endif

#define NS_JOIN(a, b, c) a##b##c
#define NS_SIGNED(bits) NS_JOIN(int, bits, _t)
#define NS_UNSIGNED(bits) NS_JOIN(uint, bits, _t)

/* An index or a small setting, which is the same in every lane. */
typedef uint_fast8_t ns_small;

/* The PC defines the same names as vectors, in csrc/batch/ns_lanes.h. */
#ifndef NS_LANES_H
typedef NS_SIGNED(NS_WORD_BITS) ns_word;    /* a reading, a threshold or a weight */
typedef NS_UNSIGNED(NS_WORD_BITS) ns_uword; /* a distance, or a bit for each input */
typedef NS_UNSIGNED(NS_RESIDUE_BITS) ns_residue;
typedef NS_SIGNED(NS_PROBABILITY_BITS) ns_probability;
typedef NS_UNSIGNED(NS_COUNTER_BITS) ns_counter;
typedef uint16_t ns_short_counter;
typedef bool ns_mask; /* a condition */

/* These serve the work between trials. */
typedef int ns_log;       /* a base-2 logarithm, with 8 fraction bits; it always fits 16 bits */
typedef unsigned ns_half; /* below 2^16, so that a product of two fits an ns_uwide */
typedef int32_t ns_wide;
typedef uint32_t ns_uwide;
typedef int64_t ns_total;

#define NS_AS(type, value) ((type)(value))       /* converts a signal */
#define NS_CONSTANT(type, value) ((type)(value)) /* makes a signal of a plain number */

#define NS_FIRST_LANE(value) (value)

#define ns_choose(condition, yes, no) ((condition) ? (yes) : (no))
#define ns_not(condition) (!(condition))
#define ns_one_if(type, condition) ((type)(condition))
#define NS_COUNT_IF(type, counter, condition) ((void)((condition) ? ++(counter) : 0))

/* Both guard work that changes nothing where the condition is false. A vector does the work under
 * ns_any if any lane needs it, and that under ns_maybe always, since a test would cost more. */
#define ns_any(condition) (condition)
#define ns_maybe(condition) (condition)

/* Values of ns_wide are compared through these, because `<` is slow on a vector of them. */
#define ns_less(a, b) ((a) < (b))
#define ns_min_wide(a, b) ((a) < (b) ? (a) : (b))
#define ns_max_wide(a, b) ((a) < (b) ? (b) : (a))

/* a * b / 2^15 rounded down, which must be below 2^16. A vector doubles `a` in 16 bits, so `a` must
 * be below 2^15 unless `b` is 0. */
NS_INLINE ns_half ns_times(ns_half a, ns_half b) {
    return (ns_half)(((ns_uwide)a * b) >> 15);
}

/* value >> places. An 8-bit chip takes a step for each place, but moves two bytes at once. */
NS_INLINE ns_wide ns_shift_right(ns_wide value, int places) {
    return (places >= 16 ? value >> 16 : value) >> (places & 15);
}

/* value * 2^places, rounded down and cut to 32 bits, for any number of places. An 8-bit chip shifts
 * one place at a time, but moves whole bytes at once. */
NS_INLINE ns_uwide ns_shift(ns_uwide value, ns_log places) {
    for (; places >= 8; places -= 8) {
        value <<= 8;
    }
    for (; places <= -8; places += 8) {
        value >>= 8;
    }
    return places >= 0 ? value << places : value >> -places;
}

/* Gives the position of the highest 1, and the 15 bits after it as `rest`. For 0 it gives -32. */
NS_INLINE ns_log ns_top_bit(ns_uwide value, ns_half *rest) {
    ns_log position = 0;
    ns_uwide high = value;
    for (; high > 0xFFu; high >>= 8) {
        position += 8;
    }
    for (ns_small byte = (ns_small)high; byte > 1u; byte = (ns_small)(byte >> 1)) {
        position++;
    }
    *rest = (ns_half)ns_shift(value, 15 - position) & 0x7FFFu;
    return high != 0 ? position : -32;
}

NS_INLINE ns_log ns_min(ns_log a, ns_log b) {
    return a < b ? a : b;
}

NS_INLINE ns_log ns_max(ns_log a, ns_log b) {
    return a < b ? b : a;
}

#endif

#endif
