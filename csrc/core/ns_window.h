/* The window update of Wissinger and Athans. For a reading within the window of a threshold K:
 *
 *     H0:  K += L * gain
 *     H1:  K -= (1 - L) * gain */
#ifndef NS_WINDOW_H
#define NS_WINDOW_H

#include "ns_step.h"

/* A shaped window's step, which falls to nothing at the edge. */
NS_INLINE ns_step ns_shaped_step(const ns_config *config, const ns_learner *learner, uint8_t slot,
                                 ns_lane lane, bool down, uint32_t distance, uint32_t reach) {
    const ns_options *options = &config->options;
    const uint32_t edge = (reach >> 1) + (reach & 1u) + 1u; /* halved, to stay within 2^31 */
    const int32_t out = ns_ratio((distance < reach ? distance : reach) >> 1, edge);
    const int32_t drop = options->shape == NS_TRIANGLE ? out : ns_multiply(out, out);
    const int32_t share = ns_share(options, learner->state.slots[slot].coupling[lane], down);
    return ns_step_of(options, ns_gain_of(config, learner, slot, lane),
                      ns_multiply(share, NS_ONE - drop), down);
}

NS_INLINE void ns_window_update(const ns_config *config, ns_learner *learner, uint8_t slot,
                                const ns_signals *trial, const int32_t *reading, bool shaped,
                                bool calm) {
    const int32_t heeds_pivots = ns_has(&config->options, NS_HEEDS_PIVOTS) ? -1 : 0;
    ns_state *state = &learner->state;
    NS_EACH_LANE (lane) {
        const bool h1 = trial->label[lane] != 0;
        const int32_t threshold = state->slots[slot].threshold[lane];
        const uint32_t distance = ns_distance(reading[lane], threshold);
        const bool wrong_side = ns_fires(reading[lane], threshold) != h1;
        const uint32_t reach = (uint32_t)NS_EITHER(learner->pace.reach, wrong_side, lane);
        if (NS_LANES > 1 || distance <= reach) {
            const uint32_t idle = (trial->inputs[lane] ^ slot) | (trial->feedback[lane] ^ 1u);
            const int32_t excused =
                (calm ? 0 : state->calibrating[lane]) | ((int32_t)idle & heeds_pivots);
            const ns_step step =
                shaped ? ns_shaped_step(config, learner, slot, lane, h1, distance, reach)
                       : ns_paced_step(&learner->pace, slot, lane, h1);
            ns_move(&config->options, state, &state->slots[slot], lane, step, h1,
                    (distance <= reach) & (excused == 0), calm);
        }
    }
}

NS_INLINE void ns_learn_windows(const ns_config *config, ns_learner *learner,
                                const ns_signals *trial, const int32_t *reading, bool calm) {
    const ns_options *options = &config->options;
    const ns_clock *clock = &learner->state.clock;
    const bool shaped = options->shape != NS_RECTANGLE;
    for (uint8_t slot = ns_first_learner(clock); slot < ns_end_learner(options, clock); slot++) {
        if (NS_LANES > 1 && !shaped) { /* a constant lets each loop over lanes vectorise */
            ns_window_update(config, learner, slot, trial, reading, false, calm);
        } else {
            ns_window_update(config, learner, slot, trial, reading, shaped, calm);
        }
    }
}

/* Starts a pass of the paper's schedule. */
NS_INLINE void ns_restart(const ns_options *options, ns_state *state, uint8_t slot,
                          const ns_pair *start) {
    state->clock.trial = 0;
    state->clock.focus = slot + 1;
    state->clock.frozen = 0;
    NS_EACH_LANE (lane) {
        const int32_t code = start->word[1][lane] != 0 ? state->centre[lane] : start->word[0][lane];
        state->slots[slot].threshold[lane] = ns_fit(ns_reading(options, code, state->flip[lane]),
                                                    options->threshold.bits, NS_SATURATE);
        state->slots[slot].residue[lane] = 0;
    }
}

/* Ends a pass. Thresholds are summed with 2^31 added, so that the total is unsigned. */
NS_INLINE void ns_end_pass(const ns_options *options, ns_state *state, uint8_t slot,
                           const ns_pair *passes) {
    const uint32_t bias = UINT32_C(0x80000000);
    NS_EACH_LANE (lane) {
        const uint32_t last = (uint32_t)state->slots[slot].threshold[lane] ^ bias;
        uint32_t low = state->total[0][lane] + last;
        uint32_t high = state->total[1][lane] + (low < last ? 1u : 0u);
        const uint32_t count = (uint32_t)ns_max(passes->word[0][lane], 0);
        if (high < count) {
            const uint32_t whole = ns_divide(high, low, count);
            const uint32_t fraction = ns_divide(low - whole * count, 0, count);
            const int32_t below = (int32_t)(whole ^ bias);
            const int32_t mean =
                ns_round(below, below < INT32_MAX ? fraction : 0u, options->rounding);
            state->slots[slot].threshold[lane] = ns_fit(mean, options->threshold.bits, NS_SATURATE);
            low = 0;
            high = 0;
        }
        state->total[0][lane] = low;
        state->total[1][lane] = high;
    }
}

#endif
