/* A trained node that only decides. An export calls these with constants, which the compiler folds
 * away. They keep nothing in memory but a centre's generator. */
#ifndef NS_DECIDE_H
#define NS_DECIDE_H

/* NS_FOLDED puts the core's code into its caller, where the formats are constants. NS_OUTLINE
 * keeps what is large and seldom called out of it. */
#ifdef __GNUC__
#define NS_FOLDED static inline __attribute__((flatten))
#ifndef NS_OUTLINE
#define NS_OUTLINE static __attribute__((noinline, flatten, unused))
#endif
#ifndef NS_FAST_LEADING_ZEROS
#define NS_FAST_LEADING_ZEROS(value) (__builtin_clzl((value) | 1u) - (int)(8 * sizeof(long) - 32))
#endif
#else
#define NS_FOLDED static inline
#endif

#include "ns_fusion.h"
#include "ns_reading.h"

/* The code for a count from a converter of 1 to 32 bits. A count past full scale is clipped. */
NS_INLINE int32_t ns_code_of_count(uint32_t count, uint8_t bits) {
    const uint32_t most = UINT32_MAX >> (32 - bits);
    const uint32_t held = count < most ? count : most;
    /* An AVR shifts 32 bits one place at a time, but moves whole bytes for nothing. */
    const uint32_t shifted = bits <= 16
                                 ? (uint32_t)(uint16_t)((unsigned)held << ((32 - bits) & 15)) << 16
                                 : held << (32 - bits);
    return (int32_t)(shifted ^ UINT32_C(0x80000000));
}

/* The code for a signed reading, of which 2^bits values from `least` up are told apart. */
NS_INLINE int32_t ns_code_of_fixed(int32_t reading, int32_t least, uint8_t bits) {
    return ns_code_of_count(reading < least ? 0u : (uint32_t)reading - (uint32_t)least, bits);
}

NS_INLINE bool ns_sensor_decides(const ns_options *options, int32_t flip, int32_t threshold,
                                 int32_t code) {
    return ns_fires(ns_reading(options, ns_observe(options, code), flip), threshold);
}

/* Advances *random, which settles ties. */
NS_INLINE bool ns_centre_decides(const ns_options *options, const int32_t *weights,
                                 int32_t threshold, uint32_t inputs, uint32_t *random) {
    int32_t sum = 0;
    for (uint8_t input = 0; input < options->inputs; input++, inputs >>= 1) {
        sum += (inputs & 1u) != 0 ? weights[input] : 0;
    }
    *random = ns_next_random(*random);
    return sum > ns_fusion_limit(options, threshold, *random);
}

#endif
