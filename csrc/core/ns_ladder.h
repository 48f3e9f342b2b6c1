/* The ladder: a coarse view of a sensor's whole range, which assumes no law and no unit.
 *
 * Eight readings of each hypothesis, sorted, are its rungs. They cut the range into 17 bins, and no
 * tail or error code can upset them. The node then counts how many readings fall above each rung.
 * That shows where an edge should start, which way it fires, and whether it needs a second. */
#ifndef NS_LADDER_H
#define NS_LADDER_H

#include "ns_common.h"

#define NS_RUNGS 16
#define NS_BINS (NS_RUNGS + 1)  /* bin b holds the readings above rung b - 1, up to rung b */
#define NS_LADDER_PATIENCE 1024 /* trials that it waits for the readings of a rare event */
#define NS_YOUNGEST_LADDER 256u /* trials that it counts before it may be renewed */
#define NS_OLDEST_LADDER 32767  /* trials that its counters hold */

/* For normal readings, these shares of a distance between rungs are about one deviation. */
#define NS_LOG_OF_SIX_BINS (-132)    /* 0.7 */
#define NS_LOG_OF_ELEVEN_BINS (-336) /* 0.40 */

/* A node that heeds pivots counts each pattern apart. Any other needs only one histogram. */
#ifndef NS_MAX_HISTOGRAMS
#define NS_MAX_HISTOGRAMS NS_MAX_PATTERNS
#endif

typedef struct {
    ns_short_counter from_bin[2][NS_BINS]; /* readings in this bin or a higher one */
} ns_histogram;

typedef struct {
    ns_word rungs[NS_RUNGS];   /* those still to come are the largest word */
    ns_short_counter taken[2]; /* rungs so far */
    ns_short_counter age;      /* trials since it was emptied, and then since it was complete */
    ns_histogram histograms[NS_MAX_HISTOGRAMS];
} ns_ladder;

NS_INLINE ns_small ns_histogram_count(const ns_options *options) {
    return ns_has(options, NS_HEEDS_PIVOTS) ? ns_pattern_count(options) : 1;
}

NS_INLINE ns_word ns_largest_reading(const ns_options *options) {
    return NS_CONSTANT(ns_word, ns_largest(ns_reading_format(options).bits));
}

NS_INLINE ns_mask ns_ladder_is_complete(const ns_ladder *ladder) {
    return ladder->taken[0] + ladder->taken[1] == NS_RUNGS;
}

/* Whether the ladder counts the next trial. It stops before a counter could overflow. */
NS_INLINE ns_mask ns_ladder_is_counting(const ns_ladder *ladder) {
    return ns_ladder_is_complete(ladder) & (ladder->age < NS_OLDEST_LADDER);
}

/* Takes a reading as a rung if one of its hypothesis is still wanted. After a long wait for a rare
 * event, one reading serves for all the rungs that are left. A value that is a rung already gives
 * the one just below it, so that a value which recurs has a bin to itself. */
NS_OUTLINE void ns_take_rung(const ns_options *options, ns_ladder *ladder, ns_word reading,
                             ns_mask is_h1) {
    const ns_word least = (ns_word)~ns_largest_reading(options);
    const ns_mask was_complete = ns_ladder_is_complete(ladder);
    ns_mask takes = ns_choose(is_h1, ladder->taken[1], ladder->taken[0]) < NS_RUNGS / 2;
    ns_mask repeats = NS_CONSTANT(ns_mask, 0);
    for (ns_small rung = 0; rung < NS_RUNGS; rung++) {
        repeats |= ladder->rungs[rung] == reading;
    }
    const ns_word new_rung = (ns_word)(reading - ns_one_if(ns_word, repeats & (reading > least)));
    while (ns_any(takes)) {
        ns_word carried = new_rung; /* an insertion, which moves the higher rungs up */
        for (ns_small rung = 0; rung < NS_RUNGS; rung++) {
            const ns_word held = ladder->rungs[rung];
            const ns_mask swaps = takes & (new_rung < held);
            ladder->rungs[rung] = ns_choose(swaps, carried, held);
            carried = ns_choose(swaps, held, carried);
        }
        NS_COUNT_IF(ns_short_counter, ladder->taken[0], takes & ns_not(is_h1));
        NS_COUNT_IF(ns_short_counter, ladder->taken[1], takes & is_h1);
        takes &= (ladder->age >= NS_LADDER_PATIENCE) &
                 (ns_choose(is_h1, ladder->taken[1], ladder->taken[0]) < NS_RUNGS / 2);
    }
    const ns_mask completed = ns_ladder_is_complete(ladder) & ns_not(was_complete);
    ladder->age = (ns_short_counter)ns_choose(completed, 0u, ladder->age);
}

/* Counts a reading in one histogram, if `counted`. */
NS_INLINE void ns_count_bins(const ns_ladder *ladder, ns_histogram *histogram, ns_word reading,
                             ns_mask is_h1, ns_mask counted) {
    ns_mask reaches = counted;
    for (ns_small bin = 0; bin < NS_BINS; bin++) {
        reaches = bin == 0 ? reaches : reaches & (reading > ladder->rungs[bin - 1]);
        if (!ns_maybe(reaches)) {
            break;
        }
        NS_COUNT_IF(ns_short_counter, histogram->from_bin[0][bin], reaches & ns_not(is_h1));
        NS_COUNT_IF(ns_short_counter, histogram->from_bin[1][bin], reaches & is_h1);
    }
}

/* Ends a trial, after any histograms have counted it. */
NS_INLINE void ns_ladder_advance(const ns_options *options, ns_ladder *ladder, ns_word reading,
                                 ns_mask is_h1) {
    NS_COUNT_IF(ns_short_counter, ladder->age, ladder->age < NS_OLDEST_LADDER);
    if (ns_any(ns_not(ns_ladder_is_complete(ladder)))) {
        ns_take_rung(options, ladder, reading, is_h1);
    }
}

/* Starts again once the ladder has counted half of all the trials. The new rungs fall elsewhere,
 * and the new counts know nothing of rules that the network has left behind. */
NS_OUTLINE void ns_renew_ladder(const ns_options *options, ns_ladder *ladder, uint32_t trial) {
    const uint32_t half = trial / 2u < NS_YOUNGEST_LADDER ? NS_YOUNGEST_LADDER : trial / 2u;
    const ns_short_counter oldest =
        NS_CONSTANT(ns_short_counter, half < NS_OLDEST_LADDER ? half : NS_OLDEST_LADDER);
    const ns_mask renews = ns_ladder_is_complete(ladder) & (ladder->age >= oldest);
    if (!ns_any(renews)) {
        return;
    }
    ladder->age = (ns_short_counter)ns_choose(renews, 0u, ladder->age);
    for (ns_small rung = 0; rung < NS_RUNGS; rung++) {
        ladder->rungs[rung] = ns_choose(renews, ns_largest_reading(options), ladder->rungs[rung]);
    }
    for (ns_small h = 0; h < 2; h++) {
        ladder->taken[h] = (ns_short_counter)ns_choose(renews, 0u, ladder->taken[h]);
        for (ns_small index = 0; index < ns_histogram_count(options); index++) {
            ns_short_counter *from_bin = ladder->histograms[index].from_bin[h];
            for (ns_small bin = 0; bin < NS_BINS; bin++) {
                from_bin[bin] = (ns_short_counter)ns_choose(renews, 0u, from_bin[bin]);
            }
        }
    }
}

/* How many readings of a hypothesis lie in a bin or above it. Past the last bin there are none.
 * This is a plain count, in the narrowest signed type that holds it. */
NS_INLINE ns_log ns_from_bin(const ns_histogram *histogram, ns_small h, ns_small bin) {
    return bin < NS_BINS ? NS_AS(ns_log, histogram->from_bin[h][bin]) : NS_CONSTANT(ns_log, 0);
}

NS_INLINE ns_mask ns_has_counted(const ns_histogram *histogram) {
    return (histogram->from_bin[0][0] | histogram->from_bin[1][0]) != 0;
}

/* The rung with this index, or the nearest that there is. */
NS_OUTLINE ns_word ns_rung(const ns_ladder *ladder, ns_log index) {
    ns_word found = ladder->rungs[0];
    for (ns_small rung = 1; rung < NS_RUNGS; rung++) {
        found = ns_choose(index < NS_CONSTANT(ns_log, rung), found, ladder->rungs[rung]);
    }
    return found;
}

/* How far readings spread around a rung, in LSBs, from the six bins that are nearest to it. */
NS_OUTLINE ns_log ns_log_spread(const ns_ladder *ladder, ns_log index) {
    const ns_log first = ns_clamp(index - 3, 0, NS_RUNGS - 7);
    const ns_uword span = ns_distance(ns_rung(ladder, first + 6), ns_rung(ladder, first));
    return ns_max(ns_log2(NS_AS(ns_uwide, span)) + NS_LOG_OF_SIX_BINS, NS_CONSTANT(ns_log, 0));
}

/* The same for the ladder as a whole, which the published methods take as their unit. */
NS_INLINE ns_log ns_log_whole_spread(const ns_ladder *ladder) {
    const ns_uword span = ns_distance(ladder->rungs[NS_RUNGS - 3], ladder->rungs[2]);
    return ns_max(ns_log2(NS_AS(ns_uwide, span)) + NS_LOG_OF_ELEVEN_BINS, NS_CONSTANT(ns_log, 0));
}

#endif
