/* A fusion centre. It alarms when the weighted sum of its inputs is above theta_F, and with chance
 * r on a tie. theta_F - r is one fixed-point number, in LSBs of a weight. Every cost is linear in
 * the number of inputs. */
#ifndef NS_FUSION_H
#define NS_FUSION_H

#include "ns_count.h"
#include "ns_step.h"

#define NS_LN2 INT32_C(744261118)           /* in Q30 */
#define NS_HALF_OVER_LN2 INT32_C(774541002) /* in Q30 */

/* Draws theta_F - 1 with chance r, and otherwise theta_F. A sum above the result alarms. No sum
 * passes 2^25. */
NS_INLINE int32_t ns_fusion_limit(const ns_options *options, int32_t threshold, uint32_t random) {
    const uint32_t fraction = ((uint32_t)threshold << 1) << (31 - options->threshold.frac);
    const int32_t whole = ns_clamp(threshold >> options->threshold.frac, -2, NS_ONE);
    return random + fraction < fraction ? whole + 1 : whole;
}

/* Sets how far each lane's sum is above its limit: a positive margin alarms. */
NS_INLINE void ns_fuse(const ns_options *options, ns_state *state, const uint32_t *inputs,
                       int32_t margin[NS_LANES]) {
    NS_EACH_LANE (lane) {
        state->random[lane] = ns_next_random(state->random[lane]);
        margin[lane] =
            -ns_fusion_limit(options, state->slots[0].threshold[lane], state->random[lane]);
    }
    uint32_t mark = 1;
    for (ns_small input = 0; input < options->inputs; input++, mark <<= 1) {
        NS_EACH_LANE (lane) {
            margin[lane] +=
                ns_where(NS_MASK((inputs[lane] & mark) != 0), state->slots[input].weight[lane]);
        }
    }
}

/* Whether the other bit from one input would have changed the decision. */
NS_INLINE bool ns_is_pivotal(int32_t margin, int32_t weight, bool bit) {
    return (uint32_t)(bit ? margin - 1 : -margin) < (uint32_t)weight;
}

/* Sums over the inputs, under H0, in nats and times 2^8. No weight passes 2^6 nats. */
typedef struct {
    int32_t base[NS_LANES];  /* a level: the likelihood ratio when every input is 0 */
    int32_t total[NS_LANES]; /* of the weights, in their LSBs */
    int32_t mean[NS_LANES];
    int32_t variance[NS_LANES];
} ns_sums;

/* The level of the chance that an input is 1, or that it is 0, under a hypothesis. */
NS_SHARED int32_t ns_rate_level(const ns_state *state, const ns_slot *slot, ns_small h, bool one,
                                ns_lane lane) {
    const int32_t count = state->count[h][lane];
    const int32_t above = slot->above[h][lane];
    return ns_count_level(one ? above : count - above) - ns_log2(2u * (uint32_t)count + 2u);
}

/* w = ln(b (1 - a) / (a (1 - b))), from counted a = P_F and b = P_D. A useless input gets 0. */
NS_SHARED_8 void ns_set_weight(const ns_options *options, ns_state *state, ns_slot *slot,
                               ns_sums *sums) {
    const ns_format format = options->weight;
    NS_EACH_LANE (lane) {
        const int32_t one = ns_rate_level(state, slot, 0, true, lane);
        const int32_t zero = ns_rate_level(state, slot, 0, false, lane);
        const int32_t of_zero = ns_rate_level(state, slot, 1, false, lane) - zero;
        const int32_t of_one = ns_rate_level(state, slot, 1, true, lane) - one;
        const int32_t nats = ns_multiply(ns_max(of_one - of_zero, 0), NS_LN2);
        const int32_t wanted =
            ns_narrow(nats, (ns_small)(NS_LEVEL_BITS - format.frac), options->rounding);
        const int32_t fitted = ns_fit(wanted, format.bits, options->overflow);
        ns_tally(&state->saturated_inputs[lane], fitted != wanted);
        slot->weight[lane] = 0;
        if (NS_MAY(fitted > 0)) {
            const ns_mask counts = NS_MASK(NS_GIVEN(fitted > 0));
            slot->weight[lane] = ns_where(counts, fitted);
            ns_gather(&sums->base[lane], ns_where(counts, of_zero));
            ns_gather(&sums->total[lane], slot->weight[lane]);
            const int32_t size = ns_log2((uint32_t)fitted) - ns_octaves(format.frac);
            const int32_t mean = size + one + NS_OCTAVES(8);
            ns_gather(&sums->mean[lane], ns_where(counts, ns_exp2(mean)));
            ns_gather(&sums->variance[lane], ns_where(counts, ns_exp2(mean + size + zero)));
        }
    }
}

/* A centre's threshold for a sum of `nats` times 2^12. The two formats' fractions sum to 0 to 20.
 */
NS_SHARED_8 int32_t ns_sum_of_nats(const ns_options *options, int32_t nats) {
    const int32_t bounded = ns_saturate(nats, 23);
    return (bounded * 256) >> (20 - options->weight.frac - options->threshold.frac);
}

NS_INLINE int32_t ns_nats_of_sum(const ns_options *options, int32_t sum) {
    const ns_small frac = (ns_small)(options->weight.frac + options->threshold.frac);
    return (int32_t)((uint32_t)ns_saturate(sum, (ns_small)(11 + frac)) << (20 - frac)) >> 8;
}

/* Sets the weights, and the threshold that goes with them.
 *
 * Bayes: the sum at which the likelihood ratio is that of the priors and the costs.
 * Neyman-Pearson, while calibrating: the quantile of a normal law with the sum's mean and variance.
 * After that: the sum at which the likelihood ratio is what it was under the old weights. */
NS_INLINE void ns_couple_centre(const ns_config *config, ns_state *state) {
    const ns_options *options = &config->options;
    const int32_t target = config->laws.target;
    const bool bayes = options->role == NS_BAYES_CENTRE;
    ns_sums sums;
    NS_EACH_LANE (lane) {
        sums.base[lane] = sums.total[lane] = sums.mean[lane] = sums.variance[lane] = 0;
    }
    for (ns_small input = 0; input < options->inputs; input++) {
        ns_set_weight(options, state, &state->slots[input], &sums);
    }
    NS_EACH_LANE (lane) {
        const int32_t deviation = (ns_log2((uint32_t)sums.variance[lane]) >> 1) - NS_OCTAVES(4);
        state->spread[lane] = ns_max(deviation + ns_octaves(options->weight.frac), 0);
        const ns_mask guesses = NS_MASK(!bayes) & NS_MASK(ns_is_calibrating(state, lane));
        int32_t threshold = 0;
        if (NS_MAY(guesses)) {
            const int32_t beyond = ns_multiply(target * 1024, ns_exp2(deviation + NS_OCTAVES(20)));
            const int32_t quantile = ns_sum_of_nats(options, sums.mean[lane] * 16 + beyond);
            const int32_t total =
                ns_saturate(sums.total[lane], (ns_small)(11 + options->weight.frac));
            const int32_t lsb = INT32_C(1) << options->threshold.frac;
            threshold = ns_min(quantile, total * lsb - (lsb >> 1));
        }
        if (NS_MAY(!guesses)) {
            const int32_t ratio = bayes ? target + ns_prior_odds(state, lane) : state->centre[lane];
            const int32_t gap =
                ns_sum_of_nats(options, ns_multiply(ratio - sums.base[lane], NS_LN2));
            const int32_t kept =
                ns_where(NS_MASK(!bayes), ns_saturate(state->slots[0].threshold[lane], 31));
            ns_assign(&threshold, kept + gap, NS_MASK(NS_GIVEN(!guesses)));
        }
        state->slots[0].threshold[lane] = ns_fit_threshold(options, threshold);
        state->centre[lane] = sums.base[lane];
    }
}

/* An input's sensitivities are its chances of being pivotal. They are weighted so that the input
 * seeks the centre's own likelihood ratio, under whatever prior the training has. */
NS_INLINE void ns_give_pivot_rates(const ns_config *config, const ns_state *state,
                                   const ns_slot *slot, ns_pair *out) {
    const ns_options *options = &config->options;
    const bool bayes = options->role == NS_BAYES_CENTRE;
    const int32_t target = config->laws.target;
    const int32_t half_weight = 2048 >> options->weight.frac;
    NS_EACH_LANE (lane) {
        const int32_t nats = ns_nats_of_sum(options, state->slots[0].threshold[lane]) + half_weight;
        const int32_t ratio = ns_multiply(2 * nats, NS_HALF_OVER_LN2) + state->centre[lane];
        const int32_t prior = ns_prior_odds(state, lane);
        const int32_t costs = bayes ? target : ratio - prior;
        const int32_t sought = costs + ns_odds(&slot->input[0][lane], &slot->input[1][lane]);
        const ns_mask calibrated = NS_MASK(!ns_is_calibrating(state, lane));
        const int32_t share = ns_sigmoid(ns_where(calibrated, sought) - prior);
        const int32_t evidence =
            slot->input[0][lane] | slot->input[1][lane] | state->calibrating[lane];
        ns_split(options, share, NS_MASK(evidence != 0), out, lane);
    }
}

#endif
