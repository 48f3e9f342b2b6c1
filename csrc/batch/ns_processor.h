/* The hints that ns_fixed.h takes, for a PC with GCC or Clang. Include this before the core. */
#ifndef NS_PROCESSOR_H
#define NS_PROCESSOR_H

#include <stdint.h>
#include <string.h>

#define NS_INLINE static inline __attribute__((always_inline))
#define NS_OUTLINE static __attribute__((noinline, unused))
#define NS_UNROLL _Pragma("GCC unroll 32")
#if NS_LANES > 1 && defined(__clang__)
#define NS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif NS_LANES > 1
#define NS_INDEPENDENT _Pragma("GCC ivdep")
#endif

#if NS_LANES <= 1 /* vectors multiply halves more quickly */
#define NS_FAST_MULTIPLY(a, b) (int32_t)(uint32_t)((uint64_t)((int64_t)(a) * (b)) >> 30)
#endif

/* Vector units divide and normalise only floating-point numbers. */
#define NS_FAST_RATIO ns_ratio_by_double
#define NS_FAST_LEADING_ZEROS ns_leading_zeros_by_float

/* A double's quotient is right, or rounded up to the next integer, which the remainder shows. */
static inline int32_t ns_ratio_by_double(uint32_t part, uint32_t total) {
    const double above = (double)(int32_t)(part - 1u) + 1.0;
    const double below = (double)(int32_t)(total - 1u) + 1.0;
    const int32_t quotient = (int32_t)(above * 0x1p30 / below);
    return quotient + ((int32_t)((part << 30) - (uint32_t)quotient * total) >> 31);
}

/* Clearing the bit below each one keeps the conversion from rounding up to the next octave. */
static inline int32_t ns_leading_zeros_by_float(uint32_t value) {
    const uint32_t half = value >> 1;
    const float number = (float)(int32_t)(half & ~(half >> 1));
    int32_t bits;
    memcpy(&bits, &number, sizeof bits);
    const int32_t zeros = 157 - (bits >> 23);
    return zeros < 31 ? zeros : 31;
}

#endif
