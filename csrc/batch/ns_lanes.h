/* The types and helpers of csrc/core/ns_word.h as vectors of GCC and Clang, with a lane for each
 * seed. Include this before the core, with NS_INLINE defined.
 *
 * Every signal of a trial, and every log, has NS_WORD_BITS and fills one register. With 16 bits,
 * the wide types take two registers. */
#ifndef NS_LANES_H
#define NS_LANES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NS_GROUP_LANES (NS_VECTOR_BYTES * 8 / NS_WORD_BITS)
#define NS_VECTOR(type) type __attribute__((vector_size(NS_GROUP_LANES * sizeof(type))))

#if NS_WORD_BITS == 16
typedef NS_VECTOR(int16_t) ns_word;
typedef NS_VECTOR(uint16_t) ns_uword;
#else
typedef NS_VECTOR(int32_t) ns_word;
typedef NS_VECTOR(uint32_t) ns_uword;
#endif
typedef ns_uword ns_residue;
typedef ns_word ns_probability;
typedef ns_uword ns_counter;
typedef ns_uword ns_short_counter;
typedef ns_word ns_mask; /* all ones or zero */

typedef ns_word ns_log;
typedef ns_uword ns_half;
typedef NS_VECTOR(int32_t) ns_wide;
typedef NS_VECTOR(uint32_t) ns_uwide;
typedef NS_VECTOR(int64_t) ns_total;
typedef NS_VECTOR(float) ns_float;

/* A wide value, register by register. */
#define NS_PARTS (32 / NS_WORD_BITS)
typedef int32_t ns_part __attribute__((vector_size(NS_VECTOR_BYTES)));
typedef union {
    ns_wide whole;
    ns_part parts[NS_PARTS];
} ns_parted;

/* GCC would fill two registers one lane at a time. */
NS_INLINE ns_wide ns_in_each_lane(int32_t value) {
    ns_parted each;
    for (int at = 0; at < NS_PARTS; at++) {
        each.parts[at] = (ns_part){0} + value;
    }
    return each.whole;
}

#define NS_IF_WIDE(like, yes, no) __builtin_choose_expr(sizeof(like) > sizeof(ns_word), yes, no)
#define NS_AS(type, value) __builtin_convertvector(value, type)
#define NS_CONSTANT(type, value)                                                                   \
    NS_IF_WIDE(type, NS_AS(type, ns_in_each_lane((int32_t)(value))),                               \
               ((type){0} + (__typeof__(((type){0})[0]))(value)))
#define NS_FIRST_LANE(value) ((value)[0])

/* The condition takes the width and the sign of the two values, which may be plain numbers. */
#define NS_LIKE(values, mask) ((__typeof__((values) | mask))mask)
#define NS_MASK_FOR(values, condition)                                                             \
    NS_LIKE(values, NS_IF_WIDE(values, NS_AS(ns_wide, condition), (condition)))
#define ns_choose(condition, yes, no)                                                              \
    ((NS_MASK_FOR((yes) | (no), condition) & (yes)) |                                              \
     (~NS_MASK_FOR((yes) | (no), condition) & (no)))
#define ns_not(condition) (~(condition))
#define ns_one_if(type, condition) ((type) - (condition))
#define NS_COUNT_IF(type, counter, condition) ((counter) -= (type)(condition))
#define ns_maybe(condition) true
#define ns_shift_right(value, places) ((value) >> (places))

/* GCC would compare two registers one lane at a time. */
NS_INLINE ns_mask ns_less(ns_wide a, ns_wide b) {
    ns_parted x = {a}, y = {b};
    for (int at = 0; at < NS_PARTS; at++) {
        x.parts[at] = x.parts[at] < y.parts[at];
    }
    return NS_AS(ns_mask, x.whole);
}

/* GCC's vectors cannot name the instructions below, so x86 asks for them. Each has a portable form.
 */
#ifdef __SSE2__
#include <immintrin.h>
#if NS_VECTOR_BYTES == 64
#define NS_X86(operation) _mm512_##operation
typedef __m512i ns_register;
#elif NS_VECTOR_BYTES == 32
#define NS_X86(operation) _mm256_##operation
typedef __m256i ns_register;
#else
#define NS_X86(operation) _mm_##operation
typedef __m128i ns_register;
#endif
#endif

NS_INLINE bool ns_any(ns_mask condition) {
#if NS_VECTOR_BYTES == 64
    return _mm512_test_epi32_mask((__m512i)condition, (__m512i)condition) != 0;
#elif defined(NS_X86)
    return NS_X86(movemask_epi8)((ns_register)condition) != 0;
#else
    uint64_t halves[2];
    memcpy(halves, &condition, sizeof halves);
    return (halves[0] | halves[1]) != 0;
#endif
}

#if NS_WORD_BITS == 16 && defined(NS_X86)
#define NS_ON_WORDS(type, operation, a, b)                                                         \
    ((type)NS_X86(operation)((ns_register)(a), (ns_register)(b)))
#define ns_times(a, b) NS_ON_WORDS(ns_half, mulhi_epu16, (a) << 1, b)
#define ns_min(a, b) NS_ON_WORDS(ns_log, min_epi16, a, b)
#define ns_max(a, b) NS_ON_WORDS(ns_log, max_epi16, a, b)
#else
#define ns_times(a, b) NS_AS(ns_half, (NS_AS(ns_uwide, a) * NS_AS(ns_uwide, b)) >> 15)
#define ns_min(a, b) NS_AS(ns_log, ns_min_wide(NS_AS(ns_wide, a), NS_AS(ns_wide, b)))
#define ns_max(a, b) NS_AS(ns_log, ns_max_wide(NS_AS(ns_wide, a), NS_AS(ns_wide, b)))
#endif

#if NS_VECTOR_BYTES >= 32
#define NS_DEFINE_ON_PARTS(name, operation)                                                        \
    NS_INLINE ns_wide name(ns_wide a, ns_wide b) {                                                 \
        ns_parted x = {a}, y = {b};                                                                \
        for (int at = 0; at < NS_PARTS; at++) {                                                    \
            x.parts[at] =                                                                          \
                (ns_part)NS_X86(operation)((ns_register)x.parts[at], (ns_register)y.parts[at]);    \
        }                                                                                          \
        return x.whole;                                                                            \
    }
NS_DEFINE_ON_PARTS(ns_min_wide, min_epi32)
NS_DEFINE_ON_PARTS(ns_max_wide, max_epi32)
NS_DEFINE_ON_PARTS(ns_left, sllv_epi32) /* these two give 0 for any count but 0 to 31 */
NS_DEFINE_ON_PARTS(ns_right, srlv_epi32)

NS_INLINE ns_uwide ns_shift(ns_uwide value, ns_log places) {
    const ns_wide count = NS_AS(ns_wide, places);
    return (ns_uwide)(ns_left((ns_wide)value, count) | ns_right((ns_wide)value, -count));
}
#else
NS_INLINE ns_wide ns_min_wide(ns_wide a, ns_wide b) {
    return ns_choose(ns_less(a, b), a, b);
}

NS_INLINE ns_wide ns_max_wide(ns_wide a, ns_wide b) {
    return ns_choose(ns_less(a, b), b, a);
}

NS_INLINE ns_uwide ns_shift(ns_uwide value, ns_log places) {
    const ns_uwide left = NS_AS(ns_uwide, (ns_uword)(places & (places > 0) & 31));
    const ns_uwide right = NS_AS(ns_uwide, (ns_uword)(-places & (places < 0) & 31));
    return ns_choose((places > -32) & (places < 32), value << left >> right, 0u);
}
#endif

/* A float holds both. Clearing a bit below its top 16 keeps it from rounding up into them. */
NS_INLINE ns_log ns_top_bit(ns_uwide value, ns_half *rest) {
    const ns_uwide bits = (ns_uwide)NS_AS(ns_float, value & ~(value >> 20));
    *rest = NS_AS(ns_half, bits >> 8) & 0x7FFFu;
    return ns_max(NS_AS(ns_log, bits >> 23) - 127, NS_CONSTANT(ns_log, -32));
}

#endif
