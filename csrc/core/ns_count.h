/* A sensor node's counters, from which it estimates all that it needs to know of itself.
 *
 * Under each hypothesis it counts the trials, and for each pattern how often that pattern's
 * interval would have fired. Their ratios are P_F and P_D, from which ns_couple.h works out the
 * couplings. It also counts the readings in each window, by which ns_retune.h sizes the window. */
#ifndef NS_COUNT_H
#define NS_COUNT_H

#include "ns_counter.h"
#include "ns_ladder.h"
#include "ns_sensor.h"

#define NS_ENOUGH_TRIALS 8 /* of each hypothesis, before a sensor node lets go of any counts */

/* Of the trials that one pattern's interval heeded, as ns_heeded says. */
typedef struct {
    ns_counter heeded[2];
    ns_counter fired[2];
    ns_counter hits[NS_MAX_SIDES][2]; /* readings in each edge's window */
} ns_interval_counts;

/* What a sensor node keeps in order to work with the others. One that only goes on with the window
 * update needs none of it. */
typedef struct {
    ns_counter trials[2];
    ns_probability sensitivity; /* lambda0 / (lambda0 + lambda1), of the node's own bit */
    ns_mask falling;            /* readings are lower under H1 */
    ns_log log_scale;           /* given to the node, unless it has NS_FINDS_SCALE */
    /* Each input's (P_F, P_D). There is one to spare, because C has no empty arrays. */
    ns_probability estimates[NS_MAX_SENSOR_INPUTS + 1][2];
    ns_interval_counts intervals[NS_MAX_PATTERNS];
    ns_ladder ladder;
} ns_counts;

NS_INLINE ns_log ns_log_trials(const ns_counts *counts) {
    return ns_log2(NS_AS(ns_uwide, counts->trials[0]) + NS_AS(ns_uwide, counts->trials[1]) + 1u);
}

NS_OUTLINE void ns_sensor_fade(const ns_options *options, ns_counts *counts, ns_mask fades,
                               bool empties) {
    ns_fade(counts->trials, fades, empties);
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        ns_interval_counts *interval = counts->intervals + pattern;
        ns_fade(interval->heeded, fades, empties);
        ns_fade(interval->fired, fades, empties);
        for (ns_small side = 0; side < ns_side_count(options); side++) {
            ns_fade(interval->hits[side], fades, empties);
        }
    }
}

/* Counts one trial at one pattern. It counts what the thresholds would decide, and not their means,
 * which lag so far that the network would oscillate. */
NS_INLINE void ns_interval_count(const ns_options *options, const ns_clock *clock,
                                 const ns_interval *interval, ns_interval_counts *counted,
                                 const ns_signals *trial, ns_mask heeded) {
    ns_count(counted->heeded, trial->is_h1, heeded);
    ns_count(counted->fired, trial->is_h1,
             heeded & ns_fires(options, interval, trial->reading, false));
    for (ns_small side = 0; side < ns_side_count(options); side++) {
        const ns_edge *edge = interval->edges + side;
        if (options->role == NS_SENSOR && ns_any(interval->in_use[side])) {
            const ns_mask down = trial->is_h1 ^ ns_fires_below(interval, side);
            ns_count(counted->hits[side], trial->is_h1,
                     heeded & ns_in_window(options, clock, &edge->window, edge->threshold.value,
                                           trial->reading, down));
        }
    }
}

/* Counts one trial, after ns_sensor_prepare. */
NS_INLINE void ns_sensor_count(const ns_options *options, const ns_sensor *sensor,
                               ns_counts *counts, const ns_signals *trial) {
    const ns_mask full = ns_is_full(options, counts->trials);
    if (ns_any(full)) {
        ns_sensor_fade(options, counts, full, false);
    }
    ns_count(counts->trials, trial->is_h1, ns_not(NS_CONSTANT(ns_mask, 0)));

    const ns_mask on_ladder = ns_ladder_is_counting(&counts->ladder);
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        const ns_mask heeded = ns_heeded(options, sensor, trial, pattern);
        if (!ns_maybe(heeded)) {
            continue;
        }
        ns_interval_count(options, &sensor->common.clock, sensor->intervals + pattern,
                          counts->intervals + pattern, trial, heeded);
        if (pattern < ns_histogram_count(options) && ns_any(heeded & on_ladder)) {
            ns_count_bins(&counts->ladder, &counts->ladder.histograms[pattern], trial->reading,
                          trial->is_h1, heeded & on_ladder);
        }
    }
    ns_ladder_advance(options, &counts->ladder, trial->reading, trial->is_h1);
}

/* NS_FORGET: empties the counters, or halves them if they are stale. */
NS_OUTLINE void ns_sensor_forget(const ns_options *options, const ns_sensor *sensor,
                                 ns_counts *counts, bool empties) {
    const uint32_t trial = sensor->common.clock.trial;
    const ns_mask stale = ns_are_stale(counts->trials, trial, NS_ENOUGH_TRIALS, empties);
    ns_sensor_fade(options, counts, stale, empties);
    if (!empties) {
        ns_renew_ladder(options, &counts->ladder, trial);
    }
}

#endif
