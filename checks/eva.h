/* Two primitives build their results from pieces, in which an interval loses all its bounds. So the
 * core is analysed with what they are tested to give, and their own code apart, by `primitives`. */
#include <stdint.h>

#include "__fc_builtin.h"

#define NS_FAST_MULTIPLY exact_product
#define NS_FAST_RATIO any_ratio

static inline int32_t exact_product(int32_t a, int32_t b) {
    //@ assert bounds: a > INT32_MIN && -0x40000000 <= b <= 0x40000000;
    return (int32_t)((int64_t)a * b >> 30);
}

static inline int32_t any_ratio(uint32_t part, uint32_t total) {
    //@ assert bounds: part <= total && 0 < total <= 0x80000000;
    return Frama_C_long_interval(0, 0x40000000);
}
