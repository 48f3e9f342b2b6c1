/* One trial at one node. */
#ifndef NS_TRIAL_H
#define NS_TRIAL_H

#include "ns_calibrate.h"
#include "ns_fusion.h"
#include "ns_rate.h"
#include "ns_window.h"

/* The signals that a task reads. */
NS_INLINE ns_small ns_needs(const ns_options *options, bool frozen, ns_small task) {
    const bool learns = (task & NS_LEARN) != 0;
    ns_small needs = (task & (NS_CALIBRATE | NS_COUNT | NS_LEARN)) != 0 ? NS_LABEL : 0;
    if (ns_is_centre(options)) {
        return needs | NS_INPUTS;
    }
    if (frozen && learns) {
        needs |= NS_FEEDBACK;
    }
    if (!frozen || task != NS_LEARN) {
        needs |= NS_CODE;
    }
    if ((task & NS_PIVOT) != 0 || (learns && ns_has(options, NS_HEEDS_PIVOTS))) {
        needs |= NS_INPUTS | NS_FEEDBACK;
    }
    if ((task & NS_DECIDE) != 0) {
        needs |= NS_INPUTS;
    }
    return options->inputs > 0 ? needs : needs & (NS_LABEL | NS_CODE | NS_FEEDBACK);
}

/* Gives a sensor node's bit, or its inputs' pivots. */
NS_INLINE void ns_sensor_output(const ns_options *options, const ns_state *state, bool pivots,
                                const ns_signals *trial, const int32_t *reading, uint32_t *out) {
    const ns_small last = (ns_small)(ns_threshold_count(options) - 1);
    unsigned fired[NS_LANES]; /* bit j: the decision under input pattern j */
    NS_EACH_LANE (lane) {
        fired[lane] = 0;
    }
    for (ns_small slot = 0; slot <= last; slot++) {
        const int32_t *threshold =
            options->role == NS_SIGMOID_SENSOR ? state->boundary : state->slots[slot].threshold;
        NS_EACH_LANE (lane) {
            fired[lane] |= ns_fires(reading[lane], threshold[lane]) ? 1u << slot : 0u;
        }
    }
    NS_EACH_LANE (lane) {
        out[lane] = pivots ? 0u : (fired[lane] >> (trial->inputs[lane] & last)) & 1u;
    }
    for (unsigned bit = 1; pivots && bit <= last; bit <<= 1) {
        NS_EACH_LANE (lane) {
            const unsigned with = ((unsigned)trial->inputs[lane] & last) | bit;
            const unsigned swings = (fired[lane] >> with) & ~(fired[lane] >> (with ^ bit)) & 1u;
            out[lane] |= bit & (0u - (swings & trial->feedback[lane]));
        }
    }
}

/* Sets a sensor's reading, and calibrates with it if asked. */
NS_INLINE void ns_sense(const ns_options *options, ns_state *state, bool calibrates,
                        const ns_signals *trial, int32_t *reading, bool calm) {
    const ns_small width = ns_code_width(options);
    const int32_t mask = (int32_t)ns_code_mask(options);
    int32_t observed[NS_LANES];
    NS_EACH_LANE (lane) {
        observed[lane] = trial->code[lane] & mask;
    }
    if (!calm && width < 32) {
        NS_EACH_LANE (lane) {
            const int32_t clipped = ns_observe(options, trial->code[lane]);
            ns_tally(&state->saturated_inputs[lane], clipped != observed[lane]);
            observed[lane] = clipped;
        }
    }
    if (calibrates) {
        ns_calibrate_trial(state, trial->label, observed);
    }
    NS_EACH_LANE (lane) {
        reading[lane] = ns_reading(options, observed[lane], state->flip[lane]);
    }
}

NS_INLINE void ns_count_readings(const ns_options *options, ns_state *state, const ns_bit *label,
                                 const int32_t *reading) {
    for (ns_small slot = 0; slot < ns_threshold_count(options); slot++) {
        NS_EACH_LANE (lane) {
            ns_count(state->slots[slot].above, lane, label[lane] != 0,
                     ns_fires(reading[lane], state->slots[slot].threshold[lane]));
        }
    }
}

/* Gives a centre's bit or its inputs' pivots, and counts its inputs. */
NS_INLINE void ns_centre_trial(const ns_options *options, ns_state *state, ns_small task,
                               const ns_signals *trial, ns_bit *alarm, uint32_t *out) {
    int32_t margin[NS_LANES];
    ns_fuse(options, state, trial->inputs, margin);
    NS_EACH_LANE (lane) {
        alarm[lane] = margin[lane] > 0 ? 1 : 0;
        out[lane] = 0;
    }
    uint32_t mark = 1;
    for (ns_small input = 0; (task & (NS_COUNT | NS_PIVOT)) != 0 && input < options->inputs;
         input++, mark <<= 1) {
        ns_slot *slot = &state->slots[input];
        ns_bit bit[NS_LANES];
        ns_bit pivotal[NS_LANES];
        NS_EACH_LANE (lane) {
            bit[lane] = (trial->inputs[lane] & mark) != 0;
            pivotal[lane] = ns_is_pivotal(margin[lane], slot->weight[lane], bit[lane] != 0);
            out[lane] = pivotal[lane] != 0 ? out[lane] | mark : out[lane];
        }
        if ((task & NS_COUNT) != 0) {
            NS_EACH_LANE (lane) {
                ns_count(slot->above, lane, trial->label[lane] != 0, bit[lane] != 0);
                ns_count(slot->input, lane, trial->label[lane] != 0, pivotal[lane] != 0);
            }
        }
    }
    if ((task & NS_PIVOT) == 0) {
        NS_EACH_LANE (lane) {
            out[lane] = alarm[lane];
        }
    }
}

/* ns_trial, with the promise that ns_step.h describes. */
NS_INLINE void ns_carry_out(const ns_config *config, ns_learner *learner, ns_small task,
                            const ns_signals *trial, uint32_t *out, bool calm) {
    const ns_options *options = &config->options;
    ns_state *state = &learner->state;
    const bool calibrates = !calm && (task & NS_CALIBRATE) != 0 && ns_calibrating(state);
    const bool learns = (task & NS_LEARN) != 0 && options->role != NS_BAYES_CENTRE;
    ns_bit alarm[NS_LANES];
    if ((task & NS_COUNT) != 0) {
        ns_count_trial(options, state, trial->label, calm);
    }
    if (ns_is_centre(options)) {
        if (calibrates) {
            NS_EACH_LANE (lane) {
                const bool h1 = trial->label[lane] != 0;
                const bool room = (unsigned)NS_EITHER(state->seen, h1, lane) < NS_MOST_SEEN;
                ns_count(state->seen, lane, h1, room & NS_GIVEN(ns_is_calibrating(state, lane)));
            }
        }
        ns_centre_trial(options, state, task, trial, alarm, out);
        if (learns) {
            ns_tick(config, learner, calm);
        }
    } else {
        int32_t reading[NS_LANES];
        if (learns) {
            ns_tick(config, learner, calm);
        }
        ns_sense(options, state, calibrates, trial, reading, calm);
        if ((task & (NS_DECIDE | NS_PIVOT)) != 0) {
            ns_sensor_output(options, state, (task & NS_PIVOT) != 0, trial, reading, out);
        }
        if ((task & NS_COUNT) != 0) {
            ns_count_readings(options, state, trial->label, reading);
        }
        if (!learns) {
            return;
        }
        if (ns_is_frozen(state)) {
            NS_EACH_LANE (lane) {
                alarm[lane] = trial->feedback[lane];
            }
        } else if (options->role == NS_WINDOW_SENSOR) {
            ns_learn_windows(config, learner, trial, reading, calm);
            return;
        } else {
            NS_EACH_LANE (lane) {
                alarm[lane] = ns_sigmoid_fires(options, state, lane, reading[lane]) ? 1 : 0;
            }
        }
    }
    if (learns) {
        ns_learn_rate(options, learner, trial->label, alarm, calm);
    }
}

/* Carries out a task on one trial. Every signal must point at NS_LANES values, zeros where the task
 * does not need it. `out` has room for as many, and is meaningful after NS_DECIDE or NS_PIVOT. */
NS_INLINE void ns_trial(const ns_config *config, ns_learner *learner, ns_small task,
                        const ns_signals *trial, uint32_t *out) {
    ns_carry_out(config, learner, task, trial, out, false);
}

#if NS_LANES == 1
/* ns_trial, on plain values. */
NS_SHARED uint32_t ns_learner_trial(const ns_config *config, ns_learner *learner, ns_small task,
                                    bool label, int32_t code, uint32_t inputs, bool feedback) {
    const ns_bit label_bit = label ? 1 : 0;
    const ns_bit feedback_bit = feedback ? 1 : 0;
    const ns_signals trial = {&label_bit, &code, &inputs, &feedback_bit};
    uint32_t out = 0;
    ns_trial(config, learner, task, &trial, &out);
    return out;
}
#endif

#endif
