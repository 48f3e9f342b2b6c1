/* Pairs of counters, one for each hypothesis. A node halves all of its counters together, before
 * one can overflow and when they grow stale, so their ratios survive. */
#ifndef NS_COUNTER_H
#define NS_COUNTER_H

#include "ns_config.h"

NS_INLINE void ns_count(ns_counter counters[2], ns_mask is_h1, ns_mask happened) {
    NS_COUNT_IF(ns_counter, counters[0], happened & ns_not(is_h1));
    NS_COUNT_IF(ns_counter, counters[1], happened & is_h1);
}

/* No counter exceeds the count of trials, so only that can be the first to fill. */
NS_INLINE ns_mask ns_is_full(const ns_options *options, const ns_counter trials[2]) {
    const ns_counter most =
        NS_CONSTANT(ns_counter, ns_largest((ns_small)(options->counter_bits + 1)));
    return (trials[0] == most) | (trials[1] == most);
}

NS_INLINE ns_mask ns_have_seen(const ns_counter trials[2], ns_small each) {
    const ns_counter least = NS_CONSTANT(ns_counter, each);
    return (trials[0] >= least) & (trials[1] >= least);
}

/* Counts are stale once they cover a seventh of the training, since the rules have moved on. But
 * those of a rare event are kept until there are `enough`. */
NS_INLINE ns_mask ns_are_stale(const ns_counter trials[2], uint32_t trial, ns_small enough,
                               bool regardless) {
    const ns_wide counted = NS_AS(ns_wide, trials[0]) + NS_AS(ns_wide, trials[1]);
    const ns_wide most = NS_CONSTANT(ns_wide, trial / 8u + trial / 64u);
    const ns_mask stale = ns_less(most, counted) & ns_have_seen(trials, enough);
    return regardless ? ns_not(NS_CONSTANT(ns_mask, 0)) : stale;
}

/* Halves a pair of counters, or empties them. */
NS_INLINE void ns_fade(ns_counter counters[2], ns_mask fades, bool empties) {
    for (ns_small h = 0; h < 2; h++) {
        const ns_counter faded = empties ? NS_CONSTANT(ns_counter, 0) : counters[h] >> 1;
        counters[h] = ns_choose(fades, faded, counters[h]);
    }
}

/* The log of a count and a quarter, so that a rare event is never taken for an impossible one. */
NS_OUTLINE ns_log ns_log_count(ns_counter count) {
    return ns_log2(4u * NS_AS(ns_uwide, count) + 1u) - NS_OCTAVES(2);
}

/* The log of P(H0) / P(H1), as counted. */
NS_INLINE ns_log ns_log_prior_odds(const ns_counter trials[2]) {
    return ns_log_count(trials[0]) - ns_log_count(trials[1]);
}

#endif
