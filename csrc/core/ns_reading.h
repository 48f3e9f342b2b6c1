/* From an ADC code to a reading, which a threshold can be compared with. */
#ifndef NS_READING_H
#define NS_READING_H

#include "ns_types.h"

/* The format of a reading: a window sensor's thresholds', or a sigmoid sensor's observations'. */
NS_INLINE const ns_format *ns_reading_format(const ns_options *options) {
    return options->role == NS_WINDOW_SENSOR ? &options->threshold : &options->observation;
}

NS_INLINE uint32_t ns_code_mask(const ns_options *options) {
    return ns_shift(UINT32_MAX, 32 - options->code_bits);
}

/* The width of the codes that both the observation's format and the reading's can hold. */
NS_SHARED_8 ns_small ns_code_width(const ns_options *options) {
    const ns_format *seen = &options->observation;
    const ns_format *held = ns_reading_format(options);
    const int whole_bits = ns_fewer(seen->bits - seen->frac, held->bits - held->frac);
    return (ns_small)ns_fewer(NS_CODE_FRAC + whole_bits, 32);
}

/* The code as the node sees it. As at any converter, low bits are cut and excess is clipped,
 * whatever the rounding and overflow modes. */
NS_INLINE int32_t ns_observe(const ns_options *options, int32_t code) {
    return (int32_t)((uint32_t)ns_saturate(code, ns_code_width(options)) & ns_code_mask(options));
}

/* The reading for an observed code. Polarity -1 complements it, which cannot overflow. */
NS_SHARED int32_t ns_reading(const ns_options *options, int32_t observed, int32_t flip) {
    const int32_t plain = observed >> (NS_CODE_FRAC - ns_reading_format(options)->frac);
    if (NS_NARROW_INT) { /* one byte of the flip tells all */
        return (uint8_t)flip != 0 ? ~plain : plain;
    }
    return plain ^ flip;
}

/* The one-bit decision of a sensor. */
NS_INLINE bool ns_fires(int32_t reading, int32_t threshold) {
    return reading > threshold;
}

#endif
