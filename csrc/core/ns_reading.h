/* From an ADC code to a reading, which a threshold can be compared with. */
#ifndef NS_READING_H
#define NS_READING_H

#include "ns_types.h"

/* The format of a reading: a window sensor's thresholds', or a sigmoid sensor's observations'. */
NS_INLINE ns_format ns_reading_format(const ns_options *options) {
    return options->role == NS_WINDOW_SENSOR ? options->threshold : options->observation;
}

NS_INLINE uint32_t ns_code_mask(const ns_options *options) {
    return UINT32_MAX << (32 - options->code_bits);
}

/* The largest code that both the observation's format and the reading's can hold. */
NS_INLINE int32_t ns_largest_code(const ns_options *options) {
    const ns_format seen = options->observation;
    const ns_format held = ns_reading_format(options);
    const int32_t whole_bits = ns_min(seen.bits - seen.frac, held.bits - held.frac);
    return ns_largest((uint8_t)ns_min(NS_CODE_FRAC + whole_bits, 32));
}

/* The code as the node sees it. As at any converter, low bits are cut and excess is clipped,
 * whatever the rounding and overflow modes. */
NS_INLINE int32_t ns_observe(const ns_options *options, int32_t code) {
    const int32_t most = ns_largest_code(options);
    return (int32_t)((uint32_t)ns_clamp(code, ~most, most) & ns_code_mask(options));
}

/* The reading for an observed code. Polarity -1 complements it, which cannot overflow. */
NS_INLINE int32_t ns_reading(const ns_options *options, int32_t observed, int32_t flip) {
    return (observed ^ flip) >> (NS_CODE_FRAC - ns_reading_format(options).frac);
}

/* The one-bit decision of a sensor. */
NS_INLINE bool ns_fires(int32_t reading, int32_t threshold) {
    return reading > threshold;
}

#endif
