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
    return whole + (random + fraction < fraction ? 1 : 0);
}

/* Sets how far each lane's sum is above its limit: a positive margin alarms. */
NS_INLINE void ns_fuse(const ns_options *options, ns_state *state, const uint32_t *inputs,
                       int32_t margin[NS_LANES]) {
    NS_EACH_LANE (lane) {
        state->random[lane] = ns_next_random(state->random[lane]);
        margin[lane] =
            -ns_fusion_limit(options, state->slots[0].threshold[lane], state->random[lane]);
    }
    for (uint8_t input = 0; input < options->inputs; input++) {
        NS_EACH_LANE (lane) {
            margin[lane] +=
                state->slots[input].weight[lane] & -(int32_t)((inputs[lane] >> input) & 1u);
        }
    }
}

/* Whether the other bit from one input would have changed the decision. */
NS_INLINE bool ns_is_pivotal(int32_t margin, int32_t weight, bool bit) {
    const int32_t without = bit ? margin - weight : margin;
    return (without <= 0) & (without + weight > 0);
}

/* Sums over the inputs, under H0, in nats and times 2^8. No weight passes 2^6 nats. */
typedef struct {
    int32_t base[NS_LANES];  /* a level: the likelihood ratio when every input is 0 */
    int32_t total[NS_LANES]; /* of the weights, in their LSBs */
    int32_t mean[NS_LANES];
    int32_t variance[NS_LANES];
} ns_sums;

/* w = ln(b (1 - a) / (a (1 - b))), from counted a = P_F and b = P_D. A useless input gets 0. */
NS_INLINE void ns_set_weight(const ns_options *options, ns_state *state, uint8_t input,
                             ns_sums *sums) {
    ns_slot *slot = &state->slots[input];
    const ns_format format = options->weight;
    NS_EACH_LANE (lane) {
        int32_t one[2];
        int32_t zero[2];
        NS_UNROLL
        for (uint8_t h = 0; h < 2; h++) {
            const int32_t trials = ns_log2(2u * (uint32_t)state->count[h][lane] + 2u);
            one[h] = ns_count_level(slot->above[h][lane]) - trials;
            zero[h] = ns_count_level(state->count[h][lane] - slot->above[h][lane]) - trials;
        }
        const int32_t nats = ns_multiply(ns_max(one[1] - zero[1] - one[0] + zero[0], 0), NS_LN2);
        const int32_t wanted =
            ns_narrow(nats, (uint8_t)(NS_LEVEL_BITS - format.frac), options->rounding);
        const int32_t fitted = ns_fit(wanted, format.bits, options->overflow);
        const int32_t weight = ns_max(fitted, 0);
        slot->weight[lane] = weight;
        state->saturated_inputs[lane] = ns_tally(state->saturated_inputs[lane], fitted != wanted);

        const int32_t counts = weight > 0 ? -1 : 0;
        const int32_t size = ns_log2((uint32_t)weight) - NS_OCTAVES(format.frac);
        sums->base[lane] += (zero[1] - zero[0]) & counts;
        sums->total[lane] += weight;
        sums->mean[lane] += ns_exp2(size + one[0] + NS_OCTAVES(8)) & counts;
        sums->variance[lane] += ns_exp2(2 * size + one[0] + zero[0] + NS_OCTAVES(8)) & counts;
    }
}

/* A centre's threshold for a sum of `nats` times 2^12. The two formats' fractions sum to 0 to 20.
 */
NS_INLINE int32_t ns_sum_of_nats(const ns_options *options, int32_t nats) {
    const int32_t bounded = ns_fit(nats, 23, NS_SATURATE);
    return (bounded * 256) >> (20 - options->weight.frac - options->threshold.frac);
}

NS_INLINE int32_t ns_nats_of_sum(const ns_options *options, int32_t sum) {
    const uint8_t frac = (uint8_t)(options->weight.frac + options->threshold.frac);
    return (ns_fit(sum, (uint8_t)(11 + frac), NS_SATURATE) * (INT32_C(1) << (20 - frac))) >> 8;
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
    const int32_t half_lsb = (int32_t)((UINT32_C(1) << options->threshold.frac) >> 1);
    ns_sums sums;
    NS_EACH_LANE (lane) {
        sums.base[lane] = sums.total[lane] = sums.mean[lane] = sums.variance[lane] = 0;
    }
    for (uint8_t input = 0; input < options->inputs; input++) {
        ns_set_weight(options, state, input, &sums);
    }
    NS_EACH_LANE (lane) {
        const int32_t base = sums.base[lane];
        const int32_t deviation = (ns_log2((uint32_t)sums.variance[lane]) >> 1) - NS_OCTAVES(4);
        const int32_t beyond = ns_multiply(target * 1024, ns_exp2(deviation + NS_OCTAVES(20)));
        const int32_t total =
            ns_fit(sums.total[lane], (uint8_t)(11 + options->weight.frac), NS_SATURATE);
        const int32_t quantile = ns_min(ns_sum_of_nats(options, sums.mean[lane] * 16 + beyond),
                                        total * (INT32_C(1) << options->threshold.frac) - half_lsb);

        const int32_t ratio = bayes ? target + ns_prior_odds(state, lane) : state->centre[lane];
        const int32_t gap = ns_sum_of_nats(options, ns_multiply(ratio - base, NS_LN2));
        const int32_t kept = ns_fit(state->slots[0].threshold[lane], 31, NS_SATURATE) + gap;
        const int32_t learned = state->calibrating[lane] != 0 ? quantile : kept;
        state->slots[0].threshold[lane] =
            ns_fit(bayes ? gap : learned, options->threshold.bits, NS_SATURATE);
        state->centre[lane] = base;
        state->spread[lane] = ns_max(deviation + NS_OCTAVES(options->weight.frac), 0);
    }
}

/* An input's sensitivities are its chances of being pivotal. They are weighted so that the input
 * seeks the centre's own likelihood ratio, under whatever prior the training has. */
NS_INLINE void ns_give_pivot_rates(const ns_config *config, const ns_state *state, uint8_t input,
                                   ns_pair *out) {
    const ns_options *options = &config->options;
    const bool bayes = options->role == NS_BAYES_CENTRE;
    const int32_t target = config->laws.target;
    const int32_t one = NS_ONE >> (30 - options->probability.frac);
    const int32_t half_weight = NS_OCTAVES(1) >> (options->weight.frac + 1);
    NS_EACH_LANE (lane) {
        const int32_t pivots0 = state->slots[input].input[0][lane];
        const int32_t pivots1 = state->slots[input].input[1][lane];
        const int32_t prior = ns_prior_odds(state, lane);
        const int32_t nats = ns_nats_of_sum(options, state->slots[0].threshold[lane]) + half_weight;
        const int32_t ratio = ns_multiply(2 * nats, NS_HALF_OVER_LN2) + state->centre[lane];
        const int32_t rates = ns_count_level(pivots0) - ns_count_level(pivots1) - prior;
        const int32_t sought = rates + (bayes ? target + prior : ratio);
        const int32_t odds = (state->calibrating[lane] != 0 ? 0 : sought) - prior;
        const int32_t share = ns_probability(options, ns_sigmoid(odds));
        const int32_t known = (pivots0 | pivots1 | state->calibrating[lane]) != 0 ? -1 : 0;
        out->word[0][lane] = share & known;
        out->word[1][lane] = (one - share) & known;
    }
}

#endif
