/* The bounds that the rest of the core relies on, checked for one lane. They are tables, with a
 * byte for each word, because a chain of comparisons would take a tenth of a small chip's image. */
#ifndef NS_VALID_H
#define NS_VALID_H

#include <stddef.h>

#include "ns_calibrate.h"

/* A chip whose constants would otherwise be copied to RAM may define this as a qualifier. */
#ifndef NS_TABLE
#define NS_TABLE
#endif

#define NS_BYTE(member) [offsetof(ns_options, member)]
#define NS_WORD(type, member) [offsetof(type, member) / sizeof(int32_t)]

#define NS_NOT_ZERO 0x80u
#define NS_WIDTH (NS_NOT_ZERO | 32u)

/* The largest value of each option. */
static const NS_TABLE uint8_t ns_option_bounds[sizeof(ns_options)] = {
    NS_BYTE(role) = NS_NP_CENTRE,
    NS_BYTE(inputs) = NS_MAX_SLOTS,
    NS_BYTE(features) = 2 * NS_FLOATING_STEP - 1,
    NS_BYTE(shape) = NS_EPANECHNIKOV,
    NS_BYTE(rounding) = NS_CARRY,
    NS_BYTE(overflow) = NS_WRAP,
    NS_BYTE(counter_bits) = NS_WIDTH,
    NS_BYTE(residue_bits) = NS_WIDTH,
    NS_BYTE(code_bits) = NS_WIDTH,
    NS_BYTE(rows) = NS_MAX_ROWS,
    NS_BYTE(observation.bits) = NS_WIDTH,
    NS_BYTE(observation.frac) = NS_CODE_FRAC,
    NS_BYTE(threshold.bits) = NS_WIDTH,
    NS_BYTE(threshold.frac) = 31,
    NS_BYTE(step.bits) = NS_WIDTH,
    NS_BYTE(step.frac) = 31,
    NS_BYTE(probability.bits) = NS_WIDTH,
    NS_BYTE(probability.frac) = NS_NOT_ZERO | 30u,
    NS_BYTE(weight.bits) = NS_WIDTH,
    NS_BYTE(weight.frac) = 10,
};
typedef char ns_rows_fit_their_bound[NS_MAX_ROWS < NS_NOT_ZERO ? 1 : -1];

/* A word's bound names a ceiling: one of these, or NS_TO_POWER + n for 2^n. The floor is the
 * ceiling's complement, unless a flag makes it 0. So a bound of 0 allows every word. */
enum {
    NS_TO_ANY,
    NS_TO_ZERO,
    NS_TO_MOST_COUNTED,
    NS_TO_THRESHOLD_COUNT,
    NS_TO_FROZEN,
    NS_TO_CENTRE,
    NS_TO_COUNTED,
    NS_TO_COUNTED_REST,
    NS_TO_COUNT_0,
    NS_TO_COUNT_1,
    NS_TO_INPUT_0,
    NS_TO_INPUT_1,
    NS_TO_PROBABILITY,
    NS_TO_THRESHOLD,
    NS_TO_POWER,
    NS_FROM_0_AT_CENTRE = 0x40,
    NS_FROM_0 = 0x80
};
enum {
    NS_LEVEL = NS_TO_POWER + 20,
    NS_FLAG = NS_FROM_0 + NS_TO_POWER,
    NS_POWER = NS_FLAG + 13,
    NS_SEEN = NS_FLAG + 10,
    NS_TALLY = NS_FLAG + 30
};
typedef char ns_bounds_match_the_constants
    [NS_MOST_LEVEL == INT32_C(1) << 20 && NS_MOST_SEEN == 1 << 10 ? 1 : -1];

/* This table ends with the bounds of one row, and the next with those of one slot. */
static const NS_TABLE uint8_t ns_law_bounds[] = {
    NS_WORD(ns_laws, step.level) = NS_LEVEL,    NS_WORD(ns_laws, step.power) = NS_POWER,
    NS_WORD(ns_laws, step.offset) = NS_TALLY,   NS_WORD(ns_laws, window.level) = NS_LEVEL,
    NS_WORD(ns_laws, window.power) = NS_POWER,  NS_WORD(ns_laws, window.offset) = NS_TALLY,
    NS_WORD(ns_laws, frozen.level) = NS_LEVEL,  NS_WORD(ns_laws, frozen.power) = NS_POWER,
    NS_WORD(ns_laws, frozen.offset) = NS_TALLY, NS_WORD(ns_laws, most_gain) = NS_LEVEL,
    NS_WORD(ns_laws, least_gain) = NS_LEVEL,    NS_WORD(ns_laws, target) = NS_LEVEL,
    NS_WORD(ns_laws, table[0].step) = NS_LEVEL, NS_WORD(ns_laws, table[0].window) = NS_LEVEL,
};

static const NS_TABLE uint8_t ns_state_bounds[] = {
    NS_WORD(ns_state, clock.trial) = NS_FROM_0 + NS_TO_ANY,
    NS_WORD(ns_state, clock.counted) = NS_FROM_0 + NS_TO_MOST_COUNTED,
    NS_WORD(ns_state, clock.focus) = NS_FROM_0 + NS_TO_THRESHOLD_COUNT,
    NS_WORD(ns_state, clock.frozen) = NS_FROM_0 + NS_TO_FROZEN,
    NS_WORD(ns_state, flip) = NS_TO_ZERO,
    NS_WORD(ns_state, centre) = NS_TO_CENTRE,
    NS_WORD(ns_state, spread) = NS_LEVEL,
    NS_WORD(ns_state, slope) = NS_LEVEL,
    NS_WORD(ns_state, count[0]) = NS_FROM_0 + NS_TO_COUNTED,
    NS_WORD(ns_state, count[1]) = NS_FROM_0 + NS_TO_COUNTED_REST,
    NS_WORD(ns_state, sensitivity[0]) = NS_TO_PROBABILITY,
    NS_WORD(ns_state, sensitivity[1]) = NS_TO_PROBABILITY,
    NS_WORD(ns_state, calibrating) = NS_FLAG,
    NS_WORD(ns_state, seen[0]) = NS_SEEN,
    NS_WORD(ns_state, seen[1]) = NS_SEEN,
    NS_WORD(ns_state, saturated_inputs) = NS_TALLY,
    NS_WORD(ns_state, saturated_thresholds) = NS_TALLY,
    NS_WORD(ns_state, lost_steps[0]) = NS_TALLY,
    NS_WORD(ns_state, lost_steps[1]) = NS_TALLY,
    NS_WORD(ns_state, invalid_couplings) = NS_TALLY,
    NS_WORD(ns_state, slots[0].threshold) = NS_TO_THRESHOLD,
    NS_WORD(ns_state, slots[0].coupling) = NS_FROM_0 + NS_TO_PROBABILITY,
    NS_WORD(ns_state, slots[0].weight) = NS_FROM_0_AT_CENTRE + NS_LEVEL,
    NS_WORD(ns_state, slots[0].above[0]) = NS_FROM_0 + NS_TO_COUNT_0,
    NS_WORD(ns_state, slots[0].above[1]) = NS_FROM_0 + NS_TO_COUNT_1,
    NS_WORD(ns_state, slots[0].input[0]) = NS_FROM_0 + NS_TO_INPUT_0,
    NS_WORD(ns_state, slots[0].input[1]) = NS_FROM_0 + NS_TO_INPUT_1,
};

NS_INLINE bool ns_options_valid(const ns_options *options) {
    for (ns_small index = 0; index < sizeof(ns_options); index++) {
        const ns_small value = ((const uint8_t *)options)[index];
        const ns_small bound = ns_option_bounds[index];
        if (value > (bound & ~NS_NOT_ZERO) || (value == 0 && bound >= NS_NOT_ZERO)) {
            return false;
        }
    }
    bool fits_role = options->inputs == 0;
    if (ns_is_centre(options)) {
        fits_role = !fits_role && options->threshold.frac + options->weight.frac <= 20;
    } else if (options->role == NS_WINDOW_SENSOR) {
        fits_role = options->inputs <= 4 && ns_threshold_count(options) <= NS_MAX_THRESHOLDS &&
                    options->threshold.frac <= NS_CODE_FRAC;
    }
    return fits_role && options->threshold.bits >= 2 &&
           options->observation.frac < options->observation.bits &&
           options->threshold.frac < options->threshold.bits &&
           options->probability.frac < options->probability.bits &&
           options->weight.frac < options->weight.bits;
}

/* For options that are valid. A ceiling that rests on a word counts only after that has passed. */
NS_INLINE void ns_set_ceilings(const ns_options *options, const ns_state *state,
                               uint32_t ceilings[NS_TO_POWER]) {
    ceilings[NS_TO_ANY] = ceilings[NS_TO_CENTRE] = INT32_MAX;
    ceilings[NS_TO_ZERO] = 0;
    ceilings[NS_TO_MOST_COUNTED] = (uint32_t)ns_largest_count(options);
    ceilings[NS_TO_THRESHOLD_COUNT] = ns_threshold_count(options);
    ceilings[NS_TO_THRESHOLD] = (uint32_t)ns_largest(options->threshold.bits);
    ceilings[NS_TO_PROBABILITY] = ceilings[NS_TO_INPUT_0] = ceilings[NS_TO_INPUT_1] =
        (uint32_t)ns_certain(options) - 1u;
    ceilings[NS_TO_FROZEN] = (ns_small)state->clock.focus == 1;
    ceilings[NS_TO_COUNTED] = (uint32_t)state->clock.counted;
    ceilings[NS_TO_COUNT_0] = (uint32_t)state->count[0][0];
    ceilings[NS_TO_COUNTED_REST] = ceilings[NS_TO_COUNTED] - ceilings[NS_TO_COUNT_0];
    ceilings[NS_TO_COUNT_1] = (uint32_t)state->count[1][0];
    if (ns_is_centre(options)) {
        ceilings[NS_TO_CENTRE] = NS_ONE / 64;
        ceilings[NS_TO_INPUT_0] = ceilings[NS_TO_COUNT_0];
        ceilings[NS_TO_INPUT_1] = ceilings[NS_TO_COUNT_1];
    }
}

NS_INLINE bool ns_word_valid(const ns_options *options, const uint32_t ceilings[NS_TO_POWER],
                             int32_t word, ns_small bound) {
    const ns_small ceiling = bound % NS_FROM_0_AT_CENTRE;
    if (word < 0 && (bound == ceiling || (bound < NS_FROM_0 && !ns_is_centre(options)))) {
        word = ~word;
    }
    return (uint32_t)word <=
           (ceiling < NS_TO_POWER ? ceilings[ceiling] : UINT32_C(1) << (ceiling - NS_TO_POWER));
}

#endif
