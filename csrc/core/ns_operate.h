/* The operations between trials. ns_types.h says what each does. */
#ifndef NS_OPERATE_H
#define NS_OPERATE_H

#include "ns_couple.h"
#include "ns_fusion.h"
#include "ns_rate.h"
#include "ns_window.h"

/* Whether a node in this role has the operation, with this index. */
NS_INLINE bool ns_can_operate(const ns_options *options, ns_small operation, ns_small index) {
    const unsigned bit = operation < NS_OPERATIONS ? 1u << operation : 0u;
    const unsigned everywhere = 1u << NS_COUPLE | 1u << NS_FORGET | 1u << NS_GIVE_SENSITIVITY;
    const unsigned takes_a_flag = 1u << NS_COUPLE | 1u << NS_FORGET | 1u << NS_TAKE_SENSITIVITY;
    const unsigned takes_an_input = 1u << NS_GIVE_SENSITIVITY | 1u << NS_TAKE_ESTIMATE;
    if (operation == NS_SETTLE) {
        return options->role == NS_SIGMOID_SENSOR;
    }
    if ((options->role == NS_WINDOW_SENSOR ? bit : bit & everywhere) == 0) {
        return false;
    }
    return index < ((bit & takes_a_flag) != 0     ? 2u
                    : (bit & takes_an_input) != 0 ? options->inputs
                                                  : ns_threshold_count(options));
}

/* Stores a message, whose words may be anything, as probabilities. */
NS_SHARED void ns_take(const ns_options *options, int32_t words[2][NS_LANES], const ns_pair *pair,
                       bool signs) {
    const int32_t most = ns_certain(options) - 1;
    for (ns_small h = 0; h < 2; h++) {
        NS_EACH_LANE (lane) {
            words[h][lane] = ns_clamp(pair->word[h][lane], signs ? -most : 0, most);
        }
    }
}

/* Carries out an operation that ns_can_operate allows. Those that give leave the node unchanged. */
NS_SHARED void ns_operate(const ns_config *config, ns_learner *learner, ns_small operation,
                          ns_small index, ns_pair *pair) {
    const ns_options *options = &config->options;
    ns_state *state = &learner->state;
    ns_slot *slot = &state->slots[index < NS_MAX_SLOTS ? index : 0]; /* if the index names one */
    learner->pace.until = 0;
    switch (operation) {
    case NS_GIVE_ESTIMATE:
        ns_give_estimate(options, state, pair);
        break;
    case NS_TAKE_ESTIMATE:
        ns_take(options, slot->input, pair, false);
        break;
    case NS_GIVE_SENSITIVITY:
        if (ns_is_centre(options)) {
            ns_give_pivot_rates(config, state, slot, pair);
        } else {
            ns_give_sensitivity(options, state, index, pair);
        }
        break;
    case NS_TAKE_SENSITIVITY:
        if (index != 0) {
            ns_neutral_sensitivity(options, state, pair);
        }
        ns_take(options, state->sensitivity, pair, true);
        break;
    case NS_COUPLE:
        if (ns_is_centre(options)) {
            ns_couple_centre(config, state);
        } else {
            ns_couple_sensor(config, state);
        }
        ns_end_calibration(state, index != 0 ? 0 : config->laws.enough);
        break;
    case NS_FORGET:
        ns_forget(options, state, index != 0);
        break;
    case NS_RESTART:
        ns_restart(options, state, index, pair);
        break;
    case NS_END_PASS:
        ns_end_pass(options, state, slot, pair);
        break;
    case NS_FREEZE:
        ns_freeze(options, state, pair);
        break;
    default:
        ns_settle(options, state);
        break;
    }
}

#endif
