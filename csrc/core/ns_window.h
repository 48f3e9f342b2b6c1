/* The window update of Wissinger and Athans. For a reading within the window of a threshold K:
 *
 *     H0:  K += L * gain
 *     H1:  K -= (1 - L) * gain */
#ifndef NS_WINDOW_H
#define NS_WINDOW_H

#include "ns_step.h"

/* A shaped window's step, which falls to nothing `reach` from the threshold. */
NS_SHARED_8 ns_step ns_shaped_step(const ns_config *config, const ns_learner *learner,
                                   const ns_slot *slot, ns_lane lane, bool down, uint32_t distance,
                                   uint32_t reach) {
    const ns_options *options = &config->options;
    const uint32_t edge = (reach + 3u) >> 1; /* halved, to stay within 2^31 */
    const int32_t out = ns_ratio((NS_GIVEN(distance <= reach) ? distance : reach) >> 1, edge);
    const int32_t drop = options->shape == NS_TRIANGLE ? out : ns_multiply(out, out);
    const int32_t share = ns_multiply(ns_share(options, slot->coupling[lane], down), NS_ONE - drop);
    const ns_gain gain = ns_gain_of(config, learner, slot, lane);
    return ns_step_of(options, &gain, share, down);
}

/* Under H0 the window runs from reach[0] below the threshold to reach[1] above it, and under H1 the
 * other way round. So one unsigned comparison tests both edges. */
NS_INLINE void ns_window_update(const ns_config *config, ns_learner *learner, ns_small slot,
                                const ns_signals *trial, const int32_t *reading, bool shaped,
                                bool calm) {
    const ns_bit heeds_pivots = ns_has(&config->options, NS_HEEDS_PIVOTS);
    const bool may_wrap = NS_LANES > 1 || config->options.threshold.bits == 32;
    ns_state *state = &learner->state;
    ns_slot *moved = &state->slots[slot];
    NS_EACH_LANE (lane) {
        const bool h1 = trial->label[lane] != 0;
        const uint32_t span = learner->pace.span[lane];
        const uint32_t below = (uint32_t)NS_EITHER(learner->pace.reach, h1, lane);
        const uint32_t place = (uint32_t)reading[lane] - (uint32_t)moved->threshold[lane] + below;
        if (NS_MAY(place <= span)) {
            const bool above = place > below;
            const bool wrapped =
                may_wrap & (above != ns_fires(reading[lane], moved->threshold[lane]));
            const ns_bit idle =
                (ns_bit)((ns_bit)(trial->inputs[lane] != slot) | (trial->feedback[lane] ^ 1u));
            const ns_bit excused =
                (ns_bit)((calm ? 0u : (ns_bit)state->calibrating[lane]) | (idle & heeds_pivots));
            if (NS_MAY(!wrapped && excused == 0)) {
                const ns_step step = shaped ? ns_shaped_step(config, learner, moved, lane, h1,
                                                             above ? place - below : below - place,
                                                             above ? span - below : below)
                                            : ns_paced_step(&learner->pace, slot, lane, h1);
                ns_move(&config->options, state, moved, lane, &step, h1,
                        NS_GIVEN((place <= span) & !wrapped & (excused == 0)), calm);
            }
        }
    }
}

NS_INLINE void ns_learn_windows(const ns_config *config, ns_learner *learner,
                                const ns_signals *trial, const int32_t *reading, bool calm) {
    const ns_options *options = &config->options;
    const ns_clock *clock = &learner->state.clock;
    const bool shaped = !calm && options->shape != NS_RECTANGLE;
    ns_small slot = 0;
    do { /* so that one threshold needs no loop */
        if (!ns_learns(options, clock, slot)) {
            continue;
        }
        if (NS_LANES > 1 && !shaped) { /* a constant lets each loop over lanes vectorise */
            ns_window_update(config, learner, slot, trial, reading, false, calm);
        } else {
            ns_window_update(config, learner, slot, trial, reading, shaped, calm);
        }
    } while (++slot < ns_threshold_count(options));
}

/* Starts a pass of the paper's schedule. */
NS_INLINE void ns_restart(const ns_options *options, ns_state *state, ns_small slot,
                          const ns_pair *start) {
    ns_reset_clock(&state->clock, slot, false);
    NS_EACH_LANE (lane) {
        const int32_t code = start->word[1][lane] != 0 ? state->centre[lane] : start->word[0][lane];
        state->slots[slot].threshold[lane] =
            ns_fit_threshold(options, ns_reading(options, code, state->flip[lane]));
        state->slots[slot].residue[lane] = 0;
    }
}

/* Ends a pass. Thresholds are summed with 2^31 added, so that the total is unsigned. */
NS_INLINE void ns_end_pass(const ns_options *options, ns_state *state, ns_slot *slot,
                           const ns_pair *passes) {
    const uint32_t bias = UINT32_C(0x80000000);
    NS_EACH_LANE (lane) {
        const uint32_t last = (uint32_t)slot->threshold[lane] ^ bias;
        uint32_t low = state->total[0][lane] + last;
        uint32_t high = low < last ? state->total[1][lane] + 1u : state->total[1][lane];
        const uint32_t count = (uint32_t)passes->word[0][lane];
        if (count <= INT32_MAX && high < count) {
            const uint32_t whole = ns_divide(high, low, count);
            const uint32_t fraction = ns_divide(low - whole * count, 0, count);
            const int32_t below = (int32_t)(whole ^ bias);
            const int32_t mean =
                ns_round(below, below < INT32_MAX ? fraction : 0u, options->rounding);
            slot->threshold[lane] = ns_fit_threshold(options, mean);
            low = 0;
            high = 0;
        }
        state->total[0][lane] = low;
        state->total[1][lane] = high;
    }
}

#endif
