/* Estimates and couplings at a sensor node. Estimates (P_F, P_D) travel towards the primary, and
 * sensitivities away from it. Products are held in Q30, and cut to a probability's format once. */
#ifndef NS_COUPLE_H
#define NS_COUPLE_H

#include "ns_calibrate.h"

/* Here an input is named by its bit in the pattern, as a mask. */
#define NS_NO_INPUT 0u

/* The chance of a slot's input pattern under a hypothesis, leaving out input `skipped`. It is 0 if
 * an input has no estimate. */
NS_SHARED void ns_pattern_chance(const ns_options *options, const ns_state *state, ns_small slot,
                                 ns_small h, ns_small skipped, int32_t chance[NS_LANES]) {
    NS_EACH_LANE (lane) {
        chance[lane] = NS_ONE;
    }
    for (ns_small input = 0; input < options->inputs; input++, slot /= 2, skipped /= 2) {
        if ((skipped & 1u) == 0) {
            const bool quiet = (slot & 1u) == 0;
            NS_EACH_LANE (lane) {
                const int32_t estimate = state->slots[input].input[h][lane];
                const int32_t share = ns_share(options, estimate, quiet);
                chance[lane] = ns_multiply(chance[lane], ns_where(NS_MASK(estimate != 0), share));
            }
        }
    }
}

/* With NS_NO_INPUT, the chance that the node fires. With an input, how much more often it fires
 * when that input is 1 than when it is 0. Half a count is added, so a rare event is never taken
 * for an impossible one. The result is in Q30, and 0 if the counter is empty. */
NS_OUTLINE void ns_firing_chance(const ns_options *options, const ns_state *state, ns_small h,
                                 ns_small input, int32_t result[NS_LANES]) {
    int scale[NS_LANES]; /* the octave of the count */
    int32_t chance[NS_LANES];
    NS_EACH_LANE (lane) {
        scale[lane] = ns_octave(ns_log2((uint32_t)state->count[h][lane] + 1u));
        result[lane] = (int32_t)(UINT32_C(0x10000000) >> scale[lane]);
    }
    /* Counts are scaled to below 2^30, and the chances of the patterns added sum to at most 1. */
    for (ns_small slot = 0; slot < ns_threshold_count(options); slot++) {
        const ns_mask subtracts = NS_MASK((input & ~slot) != 0);
        ns_pattern_chance(options, state, slot, h, input, chance);
        NS_EACH_LANE (lane) {
            const uint32_t above = (uint32_t)state->slots[slot].above[h][lane];
            const int32_t part = ns_multiply((int32_t)(above << (29 - scale[lane])), chance[lane]);
            ns_gather(&result[lane], ns_negate(subtracts, part));
        }
    }
    NS_EACH_LANE (lane) {
        const int32_t count = state->count[h][lane];
        const int32_t each = ns_ratio(UINT32_C(1) << scale[lane], (uint32_t)count + 1u);
        result[lane] = ns_where(NS_MASK(count > 0), 2 * ns_multiply(result[lane], each));
    }
}

NS_INLINE void ns_give_estimate(const ns_options *options, const ns_state *state, ns_pair *out) {
    for (ns_small h = 0; h < 2; h++) {
        ns_firing_chance(options, state, h, NS_NO_INPUT, out->word[h]);
        NS_EACH_LANE (lane) {
            const int32_t estimate = ns_probability(options, out->word[h][lane]);
            ns_assign(&out->word[h][lane], estimate, NS_MASK(state->count[h][lane] > 0));
        }
    }
}

/* Multiplies a pair in Q30 by the node's own sensitivities, and scales it to probabilities whose
 * sizes sum to 1. Only the ratio matters, and the scaling keeps it alive down a deep chain. If
 * either product is 0, so are both results. */
NS_OUTLINE void ns_weigh(const ns_options *options, const ns_state *state, ns_pair *pair) {
    NS_EACH_LANE (lane) {
        ns_mask negative[2];
        ns_mask known = NS_MASK(true);
        uint32_t total = 0;
        NS_UNROLL
        for (ns_small h = 0; h < 2; h++) {
            const int32_t own = ns_share(options, state->sensitivity[h][lane], false);
            const int32_t lambda = ns_multiply(pair->word[h][lane], own);
            negative[h] = NS_MASK(lambda < 0);
            known &= NS_MASK(lambda != 0);
            pair->word[h][lane] = ns_negate(negative[h], lambda);
            total += (uint32_t)pair->word[h][lane];
        }
        const int32_t share = ns_ratio((uint32_t)pair->word[0][lane], total > 0 ? total : 1u);
        ns_split(options, share, known, pair, lane);
        NS_UNROLL
        for (ns_small h = 0; h < 2; h++) {
            pair->word[h][lane] = ns_negate(negative[h], pair->word[h][lane]);
        }
    }
}

NS_INLINE void ns_give_sensitivity(const ns_options *options, const ns_state *state, ns_small input,
                                   ns_pair *out) {
    for (ns_small h = 0; h < 2; h++) {
        ns_firing_chance(options, state, h, (ns_small)(1u << input), out->word[h]);
    }
    ns_weigh(options, state, out);
}

/* Sensitivities that cancel the prior: the node then makes P_F + 1 - P_D least. */
NS_INLINE void ns_neutral_sensitivity(const ns_options *options, const ns_state *state,
                                      ns_pair *out) {
    NS_EACH_LANE (lane) {
        ns_split(options, ns_sigmoid(-ns_prior_odds(state, lane)), NS_MASK(true), out, lane);
    }
}

/* L = lambda0 / (lambda0 + lambda1). With opposite signs, or nothing known, the old L stays. */
NS_INLINE void ns_set_coupling(const ns_options *options, ns_state *state, ns_small slot) {
    ns_pair lambda;
    for (ns_small h = 0; h < 2; h++) {
        /* cppcheck-suppress uninitvar ; it is only written */
        ns_pattern_chance(options, state, slot, h, NS_NO_INPUT, lambda.word[h]);
    }
    ns_weigh(options, state, &lambda);
    NS_EACH_LANE (lane) {
        const int32_t lambda0 = lambda.word[0][lane];
        const bool valid = (lambda0 != 0) & ((lambda0 < 0) == (lambda.word[1][lane] < 0));
        ns_assign(&state->slots[slot].coupling[lane], (int32_t)ns_distance(lambda0, 0),
                  NS_MASK(valid));
        ns_tally(&state->invalid_couplings[lane], !valid);
    }
}

/* Sets a threshold's share of the gain to 1 / (16 slope mass), which is Newton's step up to a
 * constant. The mass, L P(H0) P_F (1 - P_F) + (1 - L) P(H1) P_D (1 - P_D), stands for the density
 * of readings at the threshold. So a rare event, or a threshold far out, learns as fast as any.
 * Only Gaussian readings keep a steep slope between their means, so it counts as 1/2 to 2. About
 * one trial in four is pivotal. */
NS_INLINE void ns_adapt_gain(const ns_options *options, const ns_state *state, ns_slot *slot) {
    const bool heeds_pivots = ns_has(options, NS_HEEDS_PIVOTS);
    NS_EACH_LANE (lane) {
        const int32_t trials = ns_count_level(state->count[0][lane] + state->count[1][lane] + 1);
        uint32_t mass = 0;
        NS_UNROLL
        for (ns_small h = 0; h < 2; h++) {
            int32_t level = ns_share_level(options, slot, lane, h != 0) - trials;
            level += ns_count_level(slot->above[h][lane]);
            level += ns_count_level(state->count[h][lane] - slot->above[h][lane]);
            level -= ns_count_level(state->count[h][lane]);
            mass += (uint32_t)ns_exp2(level);
        }
        const int32_t thinness = NS_OCTAVES(26) - ns_log2(mass);
        slot->weight[lane] = thinness + (heeds_pivots ? NS_OCTAVES(2) : 0) -
                             ns_clamp(state->slope[lane], NS_OCTAVES(-1), NS_OCTAVES(1));
    }
}

NS_INLINE void ns_couple_sensor(const ns_config *config, ns_state *state) {
    const ns_options *options = &config->options;
    const bool calibrating = NS_LANES == 1 ? ns_has_seen(state, 0, 1) != 0 : ns_calibrating(state);
    const ns_small windows = options->role == NS_WINDOW_SENSOR ? ns_threshold_count(options) : 0;
    if (calibrating) {
        ns_calibrate(options, state);
    }
    for (ns_small slot = 0; slot < windows; slot++) {
        ns_set_coupling(options, state, slot);
        if (calibrating) {
            ns_seed_threshold(options, state, &state->slots[slot]);
        }
        if (ns_has(options, NS_ADAPTS)) {
            ns_adapt_gain(options, state, &state->slots[slot]);
        }
        /* Pivotal trials already arrive at the rates lambda0 and lambda1: only the costs remain. */
        if (ns_has(options, NS_HEEDS_PIVOTS)) {
            NS_EACH_LANE (lane) {
                state->slots[slot].coupling[lane] =
                    ns_probability(options, ns_sigmoid(config->laws.target));
            }
        }
    }
}

#endif
