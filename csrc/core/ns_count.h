/* The counters. All are halved together before any can pass its width, so their ratios survive. */
#ifndef NS_COUNT_H
#define NS_COUNT_H

#include "ns_types.h"

#define NS_MOST_COUNTER_BITS 28

NS_SHARED int32_t ns_largest_count(const ns_options *options) {
    return ns_largest((ns_small)(ns_fewer(options->counter_bits, NS_MOST_COUNTER_BITS) + 1));
}

/* Halves a pair of counters, or empties them. */
NS_SHARED void ns_fade(int32_t counters[2][NS_LANES], bool empties) {
    for (ns_small h = 0; h < 2; h++) {
        NS_EACH_LANE (lane) {
            counters[h][lane] = empties ? 0 : counters[h][lane] >> 1;
        }
    }
}

NS_OUTLINE void ns_forget(const ns_options *options, ns_state *state, bool empties) {
    state->clock.counted = empties ? 0 : state->clock.counted >> 1;
    ns_fade(state->count, empties);
    for (ns_small slot = 0; slot < ns_slot_count(options); slot++) {
        ns_fade(state->slots[slot].above, empties);
        if (ns_is_centre(options)) {
            ns_fade(state->slots[slot].input, empties);
        }
    }
}

/* Adds an event to the counter of its hypothesis. */
NS_SHARED_8 void ns_count(int32_t counters[2][NS_LANES], ns_lane lane, bool h1, bool event) {
    if (NS_MAY(event)) {
        NS_EACH_SIDE(h, h1) {
            counters[h][lane] += NS_GIVEN(event & (h1 == (h != 0))) ? 1 : 0;
        }
    }
}

NS_INLINE void ns_count_trial(const ns_options *options, ns_state *state, const ns_bit *label,
                              bool calm) {
    if (!calm && state->clock.counted >= ns_largest_count(options)) {
        ns_forget(options, state, false);
    }
    state->clock.counted++;
    NS_EACH_LANE (lane) {
        ns_count(state->count, lane, label[lane] != 0, true);
    }
}

/* The level of count + 1/2, plus one octave. The half keeps every logarithm finite. */
NS_SHARED int32_t ns_count_level(int32_t count) {
    return ns_log2(2u * (uint32_t)count + 1u);
}

/* The level of the ratio of a pair of counts. */
NS_SHARED_8 int32_t ns_odds(const int32_t *first, const int32_t *second) {
    return ns_count_level(*first) - ns_count_level(*second);
}

/* The level of P(H0) / P(H1), as counted. */
NS_SHARED_8 int32_t ns_prior_odds(const ns_state *state, ns_lane lane) {
    return ns_odds(&state->count[0][lane], &state->count[1][lane]);
}

#endif
