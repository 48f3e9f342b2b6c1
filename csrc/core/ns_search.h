/* Finds the best interval on a ladder, and says whether it is clearly better than another rule.
 *
 * Firing in a bin gains (1 - L) for each H1 reading there, and loses L for each H0 reading. These
 * are the window update's own weights, so the search and the update seek the same rule. */
#ifndef NS_SEARCH_H
#define NS_SEARCH_H

#include "ns_ladder.h"

#define NS_LOG_CLEARLY 256 /* 2 standard errors */
#define NS_ALL_BINS ((INT32_C(1) << NS_BINS) - 1)

/* What a reading of each hypothesis counts for, from 1 to 2^14. No histogram holds 2^15 readings of
 * one, so a weighted sum has at most 29 bits. */
typedef struct {
    ns_wide of[2];
} ns_worth;

/* A rule that fires inside or outside the bins from `low` to below `high`. */
typedef struct {
    ns_wide gain; /* over never firing */
    ns_log low;   /* these two are numbers of bins, which only borrow a log's type */
    ns_log high;
    ns_mask outside;
} ns_choice;

/* A rule as a set, with a bit for each bin in which it fires. */
NS_INLINE ns_wide ns_bins_of(const ns_choice *choice) {
    const ns_uwide one = NS_CONSTANT(ns_uwide, 1u);
    const ns_wide within = (ns_wide)(ns_shift(one, choice->high) - ns_shift(one, choice->low));
    return ns_choose(choice->outside, within ^ NS_ALL_BINS, within);
}

/* The readings of a hypothesis in a set of bins. The last bin is taken first, so that the loop over
 * the others needs only 16 bits. */
NS_OUTLINE ns_wide ns_readings_in(const ns_histogram *histogram, ns_small h, ns_wide bins) {
    const ns_short_counter *from_bin = histogram->from_bin[h];
    ns_half readings = ns_choose(ns_is_positive(bins >> NS_RUNGS), from_bin[NS_RUNGS], 0u);
    ns_half others = NS_AS(ns_half, bins);
    for (ns_small bin = 0; bin < NS_RUNGS; bin++, others >>= 1) {
        readings += ns_choose((others & 1u) != 0, (ns_half)from_bin[bin] - from_bin[bin + 1], 0u);
    }
    return NS_AS(ns_wide, readings);
}

/* Whether it is clearly better to fire in the bins `added`, and not in the bins `removed`. One more
 * reading of each hypothesis counts towards the noise, since a rare one may be yet to come. If
 * `is_open`, any gain will do. */
NS_OUTLINE ns_mask ns_clearly_gains(const ns_histogram *histogram, const ns_worth *worth,
                                    ns_wide added, ns_wide removed, ns_mask is_open) {
    ns_wide weighed[2];
    ns_log log_variance = NS_CONSTANT(ns_log, NS_LOG_OF_ZERO);
    for (ns_small h = 0; h < 2; h++) {
        const ns_wide more = ns_readings_in(histogram, h, added);
        const ns_wide fewer = ns_readings_in(histogram, h, removed);
        weighed[h] = worth->of[h] * (more - fewer);
        log_variance = ns_log_of_sum(log_variance, 2 * ns_log2((ns_uwide)worth->of[h]) +
                                                       ns_log2((ns_uwide)(more + fewer + 1)));
    }
    const ns_wide gain = weighed[1] - weighed[0];
    const ns_log log_gain = ns_log2((ns_uwide)gain);
    return ns_is_positive(gain) & (is_open | (log_gain > (log_variance >> 1) + NS_LOG_CLEARLY));
}

/* Whether readings fall under H1: whether it is better to fire below the middle bin than above it.
 * The answer changes only if the other is clearly better or, while `is_open`, better at all. */
NS_OUTLINE ns_mask ns_find_falling(const ns_histogram *histogram, ns_mask was_falling,
                                   ns_mask is_open) {
    const ns_wide lower = NS_CONSTANT(ns_wide, (INT32_C(1) << NS_RUNGS / 2) - 1);
    const ns_wide upper = lower << (NS_RUNGS / 2 + 1);
    const ns_wide added = ns_choose(was_falling, upper, lower);
    const ns_wide removed = added ^ lower ^ upper;
    ns_worth worth; /* as if both hypotheses were equally common */
    for (ns_small h = 0; h < 2; h++) {
        worth.of[h] = (NS_AS(ns_wide, ns_from_bin(histogram, h ^ 1u, 0)) >> 1) + 1;
    }
    return was_falling ^ ns_clearly_gains(histogram, &worth, added, removed, is_open);
}

/* Takes all of the other rule but its gain, if it is `wanted`. */
NS_INLINE void ns_replace(ns_choice *kept, const ns_choice *other, ns_mask wanted) {
    kept->low = ns_choose(wanted, other->low, kept->low);
    kept->high = ns_choose(wanted, other->high, kept->high);
    kept->outside = ns_choose(wanted, other->outside, kept->outside);
}

NS_INLINE void ns_keep_better(ns_choice *kept, const ns_choice *other) {
    ns_replace(kept, other, ns_less(kept->gain, other->gain));
    kept->gain = ns_max_wide(kept->gain, other->gain);
}

/* Finds the best rule with one edge and the best with two, among those that fire inside their bins,
 * or among those that fire outside. One pass suffices, since the best interval that ends at a bin
 * begins at the best single edge before it. */
NS_OUTLINE void ns_search(const ns_histogram *histogram, const ns_worth *worth, bool outside,
                          ns_choice *one_edge, ns_choice *two_edges) {
    const ns_mask no = NS_CONSTANT(ns_mask, 0);
    ns_choice here = {NS_CONSTANT(ns_wide, -NS_Q30_ONE), NS_CONSTANT(ns_log, 0),
                      NS_CONSTANT(ns_log, NS_BINS), outside ? ns_not(no) : no};
    ns_wide everywhere = NS_CONSTANT(ns_wide, 0);
    *one_edge = *two_edges = here;
    for (ns_small bin = 0; bin <= NS_BINS; bin++) {
        /* What firing in this bin and all higher ones would gain. */
        const ns_wide upwards = worth->of[1] * NS_AS(ns_wide, ns_from_bin(histogram, 1, bin)) -
                                worth->of[0] * NS_AS(ns_wide, ns_from_bin(histogram, 0, bin));
        everywhere = bin == 0 ? upwards : everywhere;
        here.gain = outside ? everywhere - upwards : upwards;
        here.low = NS_CONSTANT(ns_log, bin);
        if (bin > 0) {
            ns_choice ending_here = *one_edge;
            ending_here.gain += outside ? upwards : -upwards;
            ending_here.high = here.low;
            ns_keep_better(two_edges, &ending_here);
        }
        ns_keep_better(one_edge, &here);
    }
}

#endif
