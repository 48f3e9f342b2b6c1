/* One trial at one node. */
#ifndef NS_TRIAL_H
#define NS_TRIAL_H

#include "ns_calibrate.h"
#include "ns_fusion.h"
#include "ns_rate.h"
#include "ns_window.h"

/* The signals that a task reads. */
NS_INLINE uint8_t ns_needs(const ns_options *options, bool frozen, uint8_t task) {
    const bool centre = ns_is_centre(options);
    const bool learns = (task & NS_LEARN) != 0;
    const bool heeds = learns && !centre && ns_has(options, NS_HEEDS_PIVOTS);
    uint8_t needs = 0;
    if ((task & (NS_CALIBRATE | NS_COUNT | NS_LEARN)) != 0) {
        needs |= NS_LABEL;
    }
    if (!centre && !(frozen && task == NS_LEARN)) {
        needs |= NS_CODE;
    }
    if (options->inputs > 0 && (centre || heeds || (task & (NS_DECIDE | NS_PIVOT)) != 0)) {
        needs |= NS_INPUTS;
    }
    if (!centre && (heeds || (frozen && learns) || (task & NS_PIVOT) != 0)) {
        needs |= NS_FEEDBACK;
    }
    return needs;
}

/* Gives a sensor node's bit, or its inputs' pivots. */
NS_INLINE void ns_sensor_output(const ns_options *options, const ns_state *state, bool pivots,
                                const ns_signals *trial, const int32_t *reading, uint32_t *out) {
    const uint8_t last = (uint8_t)(ns_threshold_count(options) - 1);
    uint32_t fired[NS_LANES]; /* bit j: the decision under input pattern j */
    NS_EACH_LANE (lane) {
        fired[lane] = 0;
    }
    for (uint8_t slot = 0; slot <= last; slot++) {
        const int32_t *threshold =
            options->role == NS_SIGMOID_SENSOR ? state->boundary : state->slots[slot].threshold;
        NS_EACH_LANE (lane) {
            fired[lane] |= ns_fires(reading[lane], threshold[lane]) ? UINT32_C(1) << slot : 0u;
        }
    }
    NS_EACH_LANE (lane) {
        out[lane] = pivots ? 0u : (fired[lane] >> (trial->inputs[lane] & last)) & 1u;
    }
    for (uint32_t bit = 1; pivots && bit <= last; bit <<= 1) {
        NS_EACH_LANE (lane) {
            const uint32_t with = (trial->inputs[lane] & last) | bit;
            const uint32_t swings = (fired[lane] >> with) & ~(fired[lane] >> (with ^ bit)) & 1u;
            out[lane] |= bit & (0u - (swings & trial->feedback[lane]));
        }
    }
}

NS_INLINE void ns_sensor_trial(const ns_config *config, ns_learner *learner, uint8_t task,
                               const ns_signals *trial, uint32_t *out, bool calm) {
    const ns_options *options = &config->options;
    ns_state *state = &learner->state;
    int32_t observed[NS_LANES];
    int32_t reading[NS_LANES];
    NS_EACH_LANE (lane) {
        const int32_t code = trial->code[lane];
        observed[lane] = calm ? code & (int32_t)ns_code_mask(options) : ns_observe(options, code);
        reading[lane] = ns_reading(options, observed[lane], state->flip[lane]);
    }
    if (!calm && ns_largest_code(options) < INT32_MAX) {
        NS_EACH_LANE (lane) {
            const uint32_t change = (uint32_t)(observed[lane] ^ trial->code[lane]);
            state->saturated_inputs[lane] =
                ns_tally(state->saturated_inputs[lane], (change & ns_code_mask(options)) != 0);
        }
    }
    if (!calm && (task & NS_CALIBRATE) != 0 && ns_calibrating(state)) {
        ns_calibrate_trial(state, trial->label, observed);
    }
    if ((task & (NS_DECIDE | NS_PIVOT)) != 0) {
        ns_sensor_output(options, state, (task & NS_PIVOT) != 0, trial, reading, out);
    }
    if ((task & NS_COUNT) != 0) {
        ns_count_trial(options, state, trial->label, calm);
        for (uint8_t slot = 0; slot < ns_threshold_count(options); slot++) {
            NS_EACH_LANE (lane) {
                ns_count(state->slots[slot].above, lane, trial->label[lane] != 0,
                         ns_fires(reading[lane], state->slots[slot].threshold[lane]));
            }
        }
    }
    if ((task & NS_LEARN) != 0) {
        ns_tick(config, learner, calm);
        if (state->clock.frozen != 0) {
            ns_learn_rate(options, learner, trial->label, trial->feedback, calm);
        } else if (options->role == NS_WINDOW_SENSOR) {
            ns_learn_windows(config, learner, trial, reading, calm);
        } else {
            ns_bit alarm[NS_LANES];
            NS_EACH_LANE (lane) {
                alarm[lane] = ns_sigmoid_fires(options, state, lane, reading[lane]) ? 1 : 0;
            }
            ns_learn_rate(options, learner, trial->label, alarm, calm);
        }
    }
}

NS_INLINE void ns_centre_trial(const ns_config *config, ns_learner *learner, uint8_t task,
                               const ns_signals *trial, uint32_t *out, bool calm) {
    const ns_options *options = &config->options;
    ns_state *state = &learner->state;
    const bool counts = (task & NS_COUNT) != 0;
    const bool pivots = (task & NS_PIVOT) != 0;
    int32_t margin[NS_LANES];
    ns_bit alarm[NS_LANES];
    ns_fuse(options, state, trial->inputs, margin);
    NS_EACH_LANE (lane) {
        alarm[lane] = margin[lane] > 0 ? 1 : 0;
        out[lane] = pivots ? 0u : alarm[lane];
    }
    if (!calm && (task & NS_CALIBRATE) != 0) {
        NS_EACH_LANE (lane) {
            const bool h1 = trial->label[lane] != 0;
            const bool room = NS_EITHER(state->seen, h1, lane) < NS_MOST_SEEN;
            ns_count(state->seen, lane, h1, room & (state->calibrating[lane] != 0));
        }
    }
    if (counts) {
        ns_count_trial(options, state, trial->label, calm);
    }
    for (uint8_t input = 0; (counts || pivots) && input < options->inputs; input++) {
        ns_slot *slot = &state->slots[input];
        const uint32_t mark = UINT32_C(1) << input;
        if (pivots) {
            NS_EACH_LANE (lane) {
                const bool bit = (trial->inputs[lane] & mark) != 0;
                out[lane] |= ns_is_pivotal(margin[lane], slot->weight[lane], bit) ? mark : 0u;
            }
        }
        if (counts) {
            NS_EACH_LANE (lane) {
                const bool h1 = trial->label[lane] != 0;
                const bool bit = (trial->inputs[lane] & mark) != 0;
                ns_count(slot->above, lane, h1, bit);
                ns_count(slot->input, lane, h1,
                         ns_is_pivotal(margin[lane], slot->weight[lane], bit));
            }
        }
    }
    if ((task & NS_LEARN) != 0 && options->role == NS_NP_CENTRE) {
        ns_tick(config, learner, calm);
        ns_learn_rate(options, learner, trial->label, alarm, calm);
    }
}

/* Carries out a task on one trial. Every signal must point at NS_LANES values, zeros where the task
 * does not need it. `out` has room for as many, and is meaningful after NS_DECIDE or NS_PIVOT. */
NS_INLINE void ns_trial(const ns_config *config, ns_learner *learner, uint8_t task,
                        const ns_signals *trial, uint32_t *out) {
    if (ns_is_centre(&config->options)) {
        ns_centre_trial(config, learner, task, trial, out, false);
    } else {
        ns_sensor_trial(config, learner, task, trial, out, false);
    }
}

#endif
