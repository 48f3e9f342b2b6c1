/* Couplings: how a sensor node learns what its thresholds mean to the whole network.
 *
 * lambda_h is the chance, under hypothesis h, that a threshold decides the network's bit. It is the
 * chance of the threshold's input pattern, times the node's sensitivity: how much more often the
 * network alarms when this node says 1. The coupling is L = lambda0 / (lambda0 + lambda1).
 *
 * So estimates (P_F, P_D) travel towards the primary, and sensitivities travel back. All come from
 * the nodes' own counters, and take the sensors to be independent. */
#ifndef NS_COUPLE_H
#define NS_COUPLE_H

#include "ns_count.h"

/* The log of the chance of an input pattern, leaving out the inputs whose bits are in `skipped`. */
NS_OUTLINE ns_log ns_log_pattern_chance(const ns_options *options, const ns_counts *counts,
                                        ns_small h, ns_small pattern, ns_small skipped) {
    ns_log chance = NS_CONSTANT(ns_log, 0);
    for (ns_small input = 0; input < options->inputs; input++) {
        if (((unsigned)skipped >> input & 1u) == 0) {
            chance += ns_log_share(options, counts->estimates[input][h],
                                   ((unsigned)pattern >> input & 1u) == 0);
            chance = ns_max(chance, NS_CONSTANT(ns_log, NS_OCTAVES(-60)));
        }
    }
    return chance;
}

/* count / trials, times the chance of a pattern, with 29 fraction bits. */
NS_OUTLINE ns_wide ns_weighted_rate(const ns_counts *counts, ns_small h, ns_counter count,
                                    ns_log log_chance) {
    return ns_exp2(log_chance + ns_log2(NS_AS(ns_uwide, count)) - ns_log_count(counts->trials[h]) +
                   NS_OCTAVES(29));
}

/* The log of a weighted rate times 2^log_factor, with one count added to it. */
NS_OUTLINE ns_log ns_log_rate(const ns_counts *counts, ns_small h, ns_wide rate,
                              ns_log log_factor) {
    return ns_log_of_sum(ns_log2((ns_uwide)rate) - NS_OCTAVES(29) + log_factor,
                         -ns_log_count(counts->trials[h]));
}

/* The chance under each hypothesis that this node fires. */
NS_OUTLINE void ns_give_estimate(const ns_options *options, const ns_counts *counts, ns_pair *out) {
    const ns_log unscaled = NS_CONSTANT(ns_log, 0);
    for (ns_small h = 0; h < 2; h++) {
        ns_wide fires = NS_CONSTANT(ns_wide, 0);
        ns_wide quiet = fires;
        for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
            const ns_interval_counts *counted = counts->intervals + pattern;
            const ns_log chance = ns_log_pattern_chance(options, counts, h, pattern, 0);
            fires += ns_weighted_rate(counts, h, counted->fired[h], chance);
            quiet += ns_weighted_rate(counts, h,
                                      (ns_counter)(counted->heeded[h] - counted->fired[h]), chance);
        }
        const ns_log odds =
            ns_log_rate(counts, h, fires, unscaled) - ns_log_rate(counts, h, quiet, unscaled);
        out->word[h] = NS_AS(ns_wide, ns_probability_of(options, odds));
    }
}

NS_INLINE void ns_take_estimate(const ns_options *options, ns_counts *counts, ns_small input,
                                const ns_pair *estimate) {
    for (ns_small h = 0; h < 2; h++) {
        counts->estimates[input][h] = ns_fit_probability(options, estimate->word[h]);
    }
}

/* An input's sensitivity is this node's own, times how much more often this node fires when that
 * input says 1. Only the ratio of the two hypotheses matters, which keeps it alive down a long
 * chain. The added count makes an input that never matters seek the least P_F + 1 - P_D, and so it
 * comes to matter. If the two have opposite signs there is no valid L, and the message is two
 * zeros. */
NS_OUTLINE void ns_give_sensitivity(const ns_options *options, const ns_counts *counts,
                                    ns_small input, ns_pair *out) {
    const ns_small bit = (ns_small)(1u << input);
    ns_wide swing[2];
    ns_log log_odds = NS_CONSTANT(ns_log, 0);
    for (ns_small h = 0; h < 2; h++) {
        swing[h] = NS_CONSTANT(ns_wide, 0);
        for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
            if ((pattern & bit) != 0) {
                const ns_counter with = counts->intervals[pattern].fired[h];
                const ns_counter without = counts->intervals[pattern ^ bit].fired[h];
                const ns_mask falls = with < without;
                const ns_wide size = ns_weighted_rate(
                    counts, h, (ns_counter)ns_choose(falls, without - with, with - without),
                    ns_log_pattern_chance(options, counts, h, pattern, bit));
                swing[h] += ns_choose(falls, -size, size);
            }
        }
        const ns_wide size = ns_choose(ns_is_negative(swing[h]), -swing[h], swing[h]);
        const ns_log lambda =
            ns_log_rate(counts, h, size, ns_log_share(options, counts->sensitivity, h != 0));
        log_odds += h == 0 ? lambda : -lambda;
    }
    const ns_mask rises[2] = {ns_is_positive(swing[0]), ns_is_positive(swing[1])};
    const ns_mask drops[2] = {ns_is_negative(swing[0]), ns_is_negative(swing[1])};
    const ns_mask opposite = (drops[0] & rises[1]) | (rises[0] & drops[1]);
    ns_write_sensitivity(options, log_odds, ns_not(opposite), out);
}

/* The two words of a sensitivity sum to 1. Any other message, whether invalid or damaged on its
 * way, leaves the old one standing. */
NS_INLINE void ns_take_sensitivity(const ns_options *options, ns_sensor *sensor, ns_counts *counts,
                                   const ns_pair *message) {
    const ns_probability share = ns_fit_probability(options, message->word[0]);
    const ns_wide first = NS_AS(ns_wide, share);
    const ns_wide differs =
        (message->word[0] ^ first) | (message->word[1] ^ (ns_certain(options) - first));
    ns_mask invalid = ns_is_negative(differs);
    invalid |= ns_is_positive(differs);
    counts->sensitivity = ns_choose(invalid, counts->sensitivity, share);
    ns_tally(&sensor->common, NS_INVALID_COUPLINGS, invalid);
}

/* Whether a node that heeds pivots has had next to none, so that it learns from free trials alone.
 * That shows only once most trials are not free. */
NS_OUTLINE ns_mask ns_is_ignored(const ns_options *options, const ns_sensor *sensor,
                                 const ns_counts *counts) {
    const uint32_t period = sensor->common.clock.trial / NS_FREE_TRIALS + 1u;
    ns_uwide heeded = NS_CONSTANT(ns_uwide, 1u);
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        const ns_counter *own = counts->intervals[pattern].heeded;
        heeded += NS_AS(ns_uwide, own[0]) + NS_AS(ns_uwide, own[1]);
    }
    const ns_log log_free = ns_log_trials(counts) - ns_log2(NS_CONSTANT(ns_uwide, period));
    return period < 3 ? NS_CONSTANT(ns_mask, 0) : ns_log2(heeded) < log_free + NS_OCTAVES(1) / 4;
}

/* L for one pattern. Pivotal trials already arrive at the rates lambda0 and lambda1, so a node that
 * heeds only those has just the costs left to weigh, which are its sensitivity. If its reader
 * ignores it, it seeks the least P_F + 1 - P_D instead, which makes its bit tell the most. */
NS_OUTLINE ns_probability ns_coupling(const ns_options *options, const ns_sensor *sensor,
                                      const ns_counts *counts, ns_small pattern) {
    if (ns_has(options, NS_HEEDS_PIVOTS)) {
        const ns_probability neutral =
            ns_probability_of(options, -ns_log_prior_odds(counts->trials));
        return ns_choose(ns_is_ignored(options, sensor, counts), neutral, counts->sensitivity);
    }
    if (options->inputs == 0) {
        return counts->sensitivity;
    }
    ns_log lambda[2];
    for (ns_small h = 0; h < 2; h++) {
        lambda[h] = ns_log_share(options, counts->sensitivity, h != 0) +
                    ns_log_pattern_chance(options, counts, h, pattern, 0);
    }
    return ns_probability_of(options, lambda[0] - lambda[1]);
}

#endif
