/* The false-alarm recursion of Wang, Shen and Zhang. On an H0 trial with decision u:
 *
 *     threshold += gain * (u - rate)
 *
 * A sigmoid sensor runs it on its own bit, an NP centre on the network's, and a frozen window
 * sensor on the network's too. The slot's coupling holds 1 - rate. */
#ifndef NS_RATE_H
#define NS_RATE_H

#include "ns_step.h"

NS_INLINE void ns_learn_rate(const ns_options *options, ns_learner *learner, const ns_bit *label,
                             const ns_bit *alarm, bool calm) {
    NS_EACH_LANE (lane) {
        if (NS_MAY(label[lane] == 0)) {
            const bool down = alarm[lane] == 0;
            const ns_step step = ns_paced_step(&learner->pace, 0, lane, down);
            ns_move(options, &learner->state, &learner->state.slots[0], lane, &step, down,
                    NS_GIVEN(label[lane] == 0), calm);
        }
    }
}

/* Whether the sigmoid of (reading - centre) / spread is at least the threshold. */
NS_SHARED bool ns_sigmoid_fires(const ns_options *options, const ns_state *state, ns_lane lane,
                                int32_t reading) {
    const int32_t code = (int32_t)((uint32_t)reading << (NS_CODE_FRAC - options->observation.frac));
    const int32_t offset = (code >> 2) - ((state->centre[lane] ^ state->flip[lane]) >> 2);
    const int32_t scale = ns_exp2(NS_OCTAVES(16) - state->spread[lane] - NS_LEVEL_OF_LN2);
    const uint32_t sigmoid = (uint32_t)ns_min(ns_sigmoid(ns_multiply(offset, scale)), NS_ONE - 1);
    return (int32_t)((sigmoid << 1) >> (31 - options->threshold.frac)) >=
           state->slots[0].threshold[lane];
}

/* Finds the largest reading that does not fire, by bisection, so that deciding needs no sigmoid. */
NS_INLINE void ns_settle(const ns_options *options, ns_state *state) {
    const int32_t most = ns_largest((ns_small)(32 - NS_CODE_FRAC + options->observation.frac));
    NS_EACH_LANE (lane) {
        state->boundary[lane] = ~most;
    }
    for (uint32_t stride = (uint32_t)most + 1u; stride > 0; stride >>= 1) {
        NS_EACH_LANE (lane) {
            const int32_t next = (int32_t)((uint32_t)state->boundary[lane] + stride);
            ns_assign(&state->boundary[lane], next,
                      NS_MASK(!ns_sigmoid_fires(options, state, lane, next)));
        }
    }
}

NS_INLINE void ns_freeze(const ns_options *options, ns_state *state, const ns_pair *rate) {
    ns_reset_clock(&state->clock, 0, true);
    NS_EACH_LANE (lane) {
        const int32_t quiet = NS_ONE - ns_clamp(rate->word[0][lane], 0, NS_ONE);
        state->slots[0].coupling[lane] = ns_probability(options, quiet);
        state->slots[0].weight[lane] = 0;
        state->calibrating[lane] = 0;
    }
}

#endif
