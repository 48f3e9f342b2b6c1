/* What a fusion centre does at each exchange: it weighs its inputs, and tells each its sensitivity.
 *
 * Independent bits have a log likelihood ratio of log_base plus their weighted sum. So a threshold
 * on the sum is a threshold on that ratio, which is what every sensor should be seeking too. */
#ifndef NS_WEIGHTS_H
#define NS_WEIGHTS_H

#include "ns_centre.h"

#define NS_LN2 2839    /* nats in an octave, with 12 fraction bits */
#define NS_LOG2_E 5909 /* octaves in a nat, likewise */
/* By then the sensors have found their thresholds, and the weights mean something. */
#define NS_SETTLING_TRIALS 1024
#define NS_EXTRA_MEMORY 2048u /* trials; noise in the weights would unsettle a false-alarm rate */

/* The trials of each hypothesis that give usable weights. Narrow counters cannot keep so many. */
NS_INLINE ns_small ns_settling_count(const ns_options *options) {
    return options->counter_bits >= 10 ? 32 : 1;
}

/* No counts give a weight of 64 nats, so 7 whole bits are enough. The threshold's format holds a
 * sum of such weights. */
NS_INLINE int32_t ns_largest_weight(const ns_options *options) {
    const ns_small enough = (ns_small)(options->weight.frac + 7);
    return ns_largest(options->weight.bits < enough ? options->weight.bits : enough);
}

/* A threshold's word for a log of under 2^10 octaves in size, and the way back. */
NS_INLINE ns_wide ns_sum_of_log(const ns_options *options, ns_wide log) {
    const ns_wide nats = (ns_saturate(log, 19) * NS_LN2) >> 4; /* with 16 fraction bits */
    return (nats * 16) >> (20 - options->weight.frac - options->threshold.frac);
}

NS_INLINE ns_wide ns_log_of_threshold(const ns_options *options, ns_word threshold) {
    const int frac = options->weight.frac + options->threshold.frac;
    const ns_wide bounded = ns_saturate(NS_AS(ns_wide, threshold), (ns_small)(11 + frac));
    return (((ns_wide)((ns_uwide)bounded << (20 - frac)) >> 12) * NS_LOG2_E) >> 12;
}

/* The log of the chance under a hypothesis that an input says 1, or that it says 0. */
NS_OUTLINE ns_log ns_log_vote(const ns_centre *centre, const ns_voter *voter, ns_small h,
                              bool one) {
    const ns_counter count =
        one ? voter->ones[h] : (ns_counter)(centre->trials[h] - voter->ones[h]);
    return ns_log_count(count) - ns_log2(2u * NS_AS(ns_uwide, centre->trials[h]) + 1u) +
           NS_OCTAVES(1);
}

/* The log likelihood ratio of one vote. */
NS_INLINE ns_log ns_log_evidence(const ns_centre *centre, const ns_voter *voter, bool one) {
    return ns_log_vote(centre, voter, 1, one) - ns_log_vote(centre, voter, 0, one);
}

/* w = ln(b (1 - a) / (a (1 - b))), from counted a = P_F and b = P_D. A useless input gets 0. */
NS_OUTLINE ns_wide ns_weight_of(const ns_options *options, ns_centre *centre,
                                const ns_voter *voter) {
    const ns_log log_ratio =
        ns_log_evidence(centre, voter, true) - ns_log_evidence(centre, voter, false);
    const ns_wide nats = NS_AS(ns_wide, ns_max(log_ratio, NS_CONSTANT(ns_log, 0))) * NS_LN2;
    const ns_wide wanted = ns_narrow(nats, 20 - options->weight.frac, options->rounding);
    const ns_wide most = NS_CONSTANT(ns_wide, ns_largest_weight(options));
    const ns_wide wrapped = ns_choose(ns_is_positive(wanted & (most + 1)), 0, wanted & most);
    const ns_mask overflows = ns_less(most, wanted);
    ns_tally(&centre->common, NS_SATURATED_INPUTS, overflows);
    return options->overflow == NS_WRAP ? wrapped : ns_choose(overflows, most, wanted);
}

/* NS_COUPLE. Sets the weights, and the threshold that goes with them.
 *
 * A Bayes centre starts at the likelihood ratio of the priors and the costs, and a Neyman-Pearson
 * one at the sum's normal quantile. A threshold that has begun to learn keeps its likelihood ratio.
 * A Bayes centre always alarms if all its inputs do, so that they can always be pivotal. */
NS_OUTLINE void ns_centre_couple(const ns_config *config, ns_centre *centre) {
    const ns_options *options = &config->options;
    const int frac = options->threshold.frac;
    ns_wide log_base = NS_CONSTANT(ns_wide, 0);
    ns_wide total = log_base;
    ns_wide mean = log_base; /* in LSBs of the threshold */
    ns_log log_variance = NS_CONSTANT(ns_log, 0);
    for (ns_small input = 0; input < options->inputs; input++) {
        ns_voter *voter = centre->voters + input;
        const ns_wide weight = ns_weight_of(options, centre, voter);
        const ns_log log_weight = ns_log2((ns_uwide)weight);
        const ns_log log_mean = log_weight + ns_log_vote(centre, voter, 0, true);
        voter->weight = NS_AS(ns_word, weight);
        total += weight;
        log_base += ns_choose(ns_is_positive(weight),
                              NS_AS(ns_wide, ns_log_evidence(centre, voter, false)), 0);
        mean += ns_exp2(log_mean + NS_OCTAVES(frac));
        log_variance = ns_log_of_sum(log_variance,
                                     log_mean + log_weight + ns_log_vote(centre, voter, 0, false));
    }
    centre->log_scale = log_variance >> 1;
    centre->log_h0 = -ns_log_of_sum(NS_CONSTANT(ns_log, 0), -ns_log_prior_odds(centre->trials));

    const ns_wide lsb = NS_CONSTANT(ns_wide, INT32_C(1) << frac);
    ns_wide least = NS_CONSTANT(ns_wide, 0);
    ns_wide most = (total << frac) - 1;
    ns_wide threshold;
    if (options->role == NS_BAYES_CENTRE) {
        const ns_wide log_sought =
            config->tuning.log_costs + NS_AS(ns_wide, ns_log_prior_odds(centre->trials));
        threshold = ns_sum_of_log(options, log_sought - log_base);
    } else {
        const int32_t quantile = config->tuning.quantile;
        const ns_log log_quantile =
            ns_log2(NS_CONSTANT(ns_uwide, quantile < 0 ? -quantile : quantile));
        const ns_wide beyond = ns_exp2(centre->log_scale + log_quantile + NS_OCTAVES(frac - 8));
        threshold = ns_clamp_wide(quantile < 0 ? mean - beyond : mean + beyond, least, most - lsb);
        least -= lsb;
    }
    if (ns_centre_learns(options)) {
        const ns_wide kept = NS_AS(ns_wide, centre->threshold.value) +
                             ns_sum_of_log(options, centre->log_base - log_base);
        threshold = ns_choose(centre->settled, kept, threshold);
    }
    centre->threshold.value = NS_AS(ns_word, ns_clamp_wide(threshold, least, most));
    centre->log_base = log_base;
    const uint32_t trial = centre->common.clock.trial;
    if (trial >= NS_SETTLING_TRIALS || trial >= (uint32_t)config->tuning.memory) {
        centre->settled |= ns_have_seen(centre->trials, ns_settling_count(options));
    }
    centre->common.clock.since_exchange = 0;
    ns_end_stretch(&centre->common.clock);
}

/* The log likelihood ratio of so many LSBs of a weight. */
NS_INLINE ns_wide ns_log_of_weight(const ns_options *options, ns_wide weight) {
    return (weight * (NS_LOG2_E >> 4)) >> options->weight.frac;
}

/* The ratio of the costs for which the centre's threshold is the Bayes one. */
NS_INLINE ns_log ns_centre_log_costs(const ns_config *config, const ns_centre *centre) {
    const ns_options *options = &config->options;
    if (options->role == NS_BAYES_CENTRE) {
        return NS_CONSTANT(ns_log, config->tuning.log_costs);
    }
    const ns_wide half_lsb = ns_log_of_weight(options, NS_CONSTANT(ns_wide, 1)) >> 1;
    const ns_wide log_ratio =
        centre->log_base + ns_log_of_threshold(options, centre->threshold.value) + half_lsb;
    return NS_AS(ns_log, ns_saturate(log_ratio, 14)) - ns_log_prior_odds(centre->trials);
}

/* The odds of H0 on the trials where an input is pivotal, as independence predicts them. On those
 * trials the others' likelihood ratio is about the centre's less this input's, if it can be. */
NS_OUTLINE ns_log ns_predicted_pivot_odds(const ns_options *options, const ns_centre *centre,
                                          const ns_voter *voter, ns_log log_costs) {
    const ns_log log_prior = ns_log_prior_odds(centre->trials);
    const ns_wide of_zero = NS_AS(ns_wide, ns_log_evidence(centre, voter, false));
    const ns_wide of_one = NS_AS(ns_wide, ns_log_evidence(centre, voter, true));
    ns_wide all_ones = centre->log_base;
    for (ns_small input = 0; input < options->inputs; input++) {
        all_ones += ns_log_of_weight(options, NS_AS(ns_wide, centre->voters[input].weight));
    }
    const ns_wide needed =
        NS_AS(ns_wide, log_costs) + NS_AS(ns_wide, log_prior) - ((of_zero + of_one) >> 1);
    const ns_wide others = ns_clamp_wide(needed, centre->log_base - of_zero, all_ones - of_one);
    return ns_clamp(log_prior - NS_AS(ns_log, ns_saturate(others, 14)), NS_OCTAVES(-24),
                    NS_OCTAVES(24));
}

/* An input's sensitivities are its chances of being pivotal, weighted by the centre's costs.
 *
 * Pivots are few, and all inputs would follow the same noise in them. So the two counts start at
 * the predicted odds, with inputs^2 / 2 for the rarer, because more inputs make the prediction
 * better. */
NS_OUTLINE void ns_centre_give_sensitivity(const ns_config *config, const ns_centre *centre,
                                           ns_small input, ns_pair *out) {
    const ns_options *options = &config->options;
    const ns_voter *voter = centre->voters + input;
    ns_log log_odds = ns_centre_log_costs(config, centre);
    if (!ns_has(options, NS_HEEDS_PIVOTS)) {
        const ns_log predicted = ns_predicted_pivot_odds(options, centre, voter, log_odds);
        const ns_log rarer = 2 * ns_log2(NS_CONSTANT(ns_uwide, options->inputs)) - NS_OCTAVES(1);
        ns_log pivots[2];
        for (ns_small h = 0; h < 2; h++) {
            const ns_log excess = ns_max(h == 0 ? predicted : -predicted, NS_CONSTANT(ns_log, 0));
            pivots[h] = ns_log_of_sum(ns_log2(NS_AS(ns_uwide, voter->pivots[h])), rarer + excess);
        }
        log_odds += pivots[0] - pivots[1] - ns_log_prior_odds(centre->trials);
    }
    ns_write_sensitivity(options, log_odds, ns_not(NS_CONSTANT(ns_mask, 0)), out);
}

/* NS_FORGET. */
NS_INLINE void ns_centre_forget(const ns_options *options, ns_centre *centre, bool empties) {
    const uint32_t trial =
        centre->common.clock.trial + (options->role == NS_NP_CENTRE ? NS_EXTRA_MEMORY : 0u);
    const ns_mask stale = ns_are_stale(centre->trials, trial, ns_settling_count(options), empties);
    ns_centre_fade(options, centre, stale, empties);
}

#endif
