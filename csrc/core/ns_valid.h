/* The bounds that the rest of the core relies on, checked for one lane. */
#ifndef NS_VALID_H
#define NS_VALID_H

#include "ns_calibrate.h"

NS_INLINE bool ns_within(int32_t value, int32_t least, int32_t most) {
    return (uint32_t)value - (uint32_t)least <= (uint32_t)most - (uint32_t)least;
}

NS_INLINE bool ns_is_level(int32_t value) {
    return ns_within(value, -NS_MOST_LEVEL, NS_MOST_LEVEL);
}

NS_INLINE bool ns_is_width(uint8_t bits) {
    return bits >= 1 && bits <= 32;
}

NS_INLINE bool ns_format_valid(ns_format format, uint8_t most_frac) {
    return ns_is_width(format.bits) && format.frac < format.bits && format.frac <= most_frac;
}

NS_INLINE bool ns_options_valid(const ns_options *options) {
    const bool centre = ns_is_centre(options);
    const bool windows = options->role == NS_WINDOW_SENSOR;
    const uint8_t threshold_frac =
        centre ? (uint8_t)(20 - options->weight.frac) : (windows ? NS_CODE_FRAC : 31);
    const bool inputs_fit = centre ? options->inputs >= 1 && options->inputs <= NS_MAX_SLOTS
                                   : options->inputs <= (windows ? 4 : 0) &&
                                         ns_threshold_count(options) <= NS_MAX_THRESHOLDS;
    return options->role <= NS_NP_CENTRE && inputs_fit && options->rows <= NS_MAX_ROWS &&
           options->shape <= NS_EPANECHNIKOV && options->rounding <= NS_CARRY &&
           options->overflow <= NS_WRAP && ns_is_width(options->counter_bits) &&
           ns_is_width(options->residue_bits) && ns_is_width(options->code_bits) &&
           ns_is_width(options->step.bits) && options->step.frac <= 31 &&
           ns_format_valid(options->observation, NS_CODE_FRAC) &&
           ns_format_valid(options->weight, 10) && options->threshold.bits >= 2 &&
           ns_format_valid(options->threshold, threshold_frac) &&
           ns_format_valid(options->probability, 30) && options->probability.frac >= 1;
}

NS_INLINE bool ns_law_valid(const ns_law *law) {
    return ns_is_level(law->level) && ns_within(law->power, 0, NS_OCTAVES(2)) &&
           ns_within(law->offset, 0, NS_ONE);
}

NS_INLINE bool ns_config_valid(const ns_config *config) {
    const ns_laws *laws = &config->laws;
    bool valid = ns_options_valid(&config->options) && ns_law_valid(&laws->step) &&
                 ns_law_valid(&laws->window) && ns_law_valid(&laws->frozen) &&
                 ns_is_level(laws->most_gain) && ns_is_level(laws->least_gain) &&
                 ns_is_level(laws->target);
    for (uint8_t row = 0; valid && row < config->options.rows; row++) {
        valid = ns_is_level(laws->table[row].step) && ns_is_level(laws->table[row].window);
    }
    return valid;
}

NS_INLINE bool ns_slot_valid(const ns_options *options, const ns_state *state,
                             const ns_slot *slot) {
    const bool centre = ns_is_centre(options);
    const int32_t top = ns_largest(options->threshold.bits);
    const int32_t most = ns_largest((uint8_t)(options->probability.frac + 1));
    bool valid = ns_within(slot->threshold[0], ~top, top) &&
                 ns_within(slot->coupling[0], 0, most) &&
                 ns_within(slot->weight[0], centre ? 0 : -NS_MOST_LEVEL, NS_MOST_LEVEL);
    for (uint8_t h = 0; h < 2; h++) {
        valid = valid && ns_within(slot->above[h][0], 0, state->count[h][0]) &&
                ns_within(slot->input[h][0], 0, centre ? state->count[h][0] : most);
    }
    return valid;
}

/* For options that are valid. */
NS_INLINE bool ns_state_valid(const ns_options *options, const ns_state *state) {
    const ns_clock *clock = &state->clock;
    const int32_t most = ns_largest((uint8_t)(options->probability.frac + 1));
    bool valid =
        clock->trial >= 0 && ns_within(clock->counted, 0, ns_largest_count(options)) &&
        ns_within(clock->focus, 0, ns_threshold_count(options)) &&
        (clock->frozen == 0 || clock->focus == 1) && ns_within(state->flip[0], -1, 0) &&
        ns_is_level(state->spread[0]) && ns_is_level(state->slope[0]) &&
        (!ns_is_centre(options) || ns_within(state->centre[0], -NS_ONE / 64, NS_ONE / 64)) &&
        ns_within(state->count[0][0], 0, clock->counted) &&
        ns_within(state->count[1][0], 0, clock->counted - state->count[0][0]) &&
        ns_within(state->saturated_inputs[0], 0, NS_ONE) &&
        ns_within(state->saturated_thresholds[0], 0, NS_ONE) &&
        ns_within(state->invalid_couplings[0], 0, NS_ONE);
    for (uint8_t h = 0; h < 2; h++) {
        valid = valid && ns_within(state->sensitivity[h][0], -most, most) &&
                ns_within(state->seen[h][0], 0, NS_MOST_SEEN) &&
                ns_within(state->lost_steps[h][0], 0, NS_ONE);
    }
    for (uint8_t slot = 0; valid && slot < ns_slot_count(options); slot++) {
        valid = ns_slot_valid(options, state, &state->slots[slot]);
    }
    return valid;
}

#endif
