/* The counters. All are halved together before any can pass its width, so their ratios survive. */
#ifndef NS_COUNT_H
#define NS_COUNT_H

#include "ns_types.h"

#define NS_MOST_COUNTER_BITS 28

NS_INLINE int32_t ns_largest_count(const ns_options *options) {
    return ns_largest((uint8_t)(ns_min(options->counter_bits, NS_MOST_COUNTER_BITS) + 1));
}

/* Shifts every counter right: by 1 to halve it, by 31 to empty it. */
NS_OUTLINE void ns_forget(const ns_options *options, ns_state *state, uint8_t shift) {
    const uint8_t pivot_shift = ns_is_centre(options) ? shift : 0;
    state->clock.counted >>= shift;
    for (uint8_t h = 0; h < 2; h++) {
        NS_EACH_LANE (lane) {
            state->count[h][lane] >>= shift;
        }
        for (uint8_t slot = 0; slot < ns_slot_count(options); slot++) {
            NS_EACH_LANE (lane) {
                state->slots[slot].above[h][lane] >>= shift;
                state->slots[slot].input[h][lane] >>= pivot_shift;
            }
        }
    }
}

/* Adds an event to the counter of its hypothesis. */
NS_INLINE void ns_count(int32_t counters[2][NS_LANES], ns_lane lane, bool h1, bool event) {
    if (NS_LANES == 1) {
        counters[h1 ? 1 : 0][lane] += event ? 1 : 0;
    } else {
        counters[0][lane] += event & !h1 ? 1 : 0;
        counters[1][lane] += event & h1 ? 1 : 0;
    }
}

NS_INLINE void ns_count_trial(const ns_options *options, ns_state *state, const ns_bit *label,
                              bool calm) {
    if (!calm && state->clock.counted >= ns_largest_count(options)) {
        ns_forget(options, state, 1);
    }
    state->clock.counted++;
    NS_EACH_LANE (lane) {
        ns_count(state->count, lane, label[lane] != 0, true);
    }
}

/* The level of count + 1/2, plus one octave. The half keeps every logarithm finite. */
NS_INLINE int32_t ns_count_level(int32_t count) {
    return ns_log2(2u * (uint32_t)count + 1u);
}

/* The level of P(H0) / P(H1), as counted. */
NS_INLINE int32_t ns_prior_odds(const ns_state *state, ns_lane lane) {
    return ns_count_level(state->count[0][lane]) - ns_count_level(state->count[1][lane]);
}

#endif
