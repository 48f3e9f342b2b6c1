/* A sensor node under the schedule that Wissinger and Athans published.
 *
 * One threshold learns at a time. It makes several passes of the window update, each from the same
 * value and from trial 1, and then takes their mean. The node has one edge, and a fixed scale. */
#ifndef NS_PAPER_H
#define NS_PAPER_H

#include "ns_couple.h"
#include "ns_search.h"

#define NS_TOTAL_SIGN (INT64_C(1) << 62)

typedef struct {
    ns_total total;  /* of the thresholds at the ends of the passes */
    ns_word middle;  /* of the readings; a pass starts here unless it is told where */
    ns_small active; /* the pattern whose threshold learns */
} ns_passes;

/* Makes the active window ready for the next learning trial. */
NS_INLINE void ns_paper_prepare(const ns_config *config, ns_sensor *sensor,
                                const ns_passes *passes) {
    ns_tick(config, &sensor->common);
    if (ns_stretch_is_over(&sensor->common.clock)) {
        ns_sensor_begin_stretch(config, sensor, passes->active, (ns_small)(passes->active + 1u));
    }
}

NS_INLINE void ns_paper_learn(const ns_config *config, ns_sensor *sensor, const ns_passes *passes,
                              const ns_signals *trial) {
    ns_paper_prepare(config, sensor, passes);
    ns_interval_learn(&config->options, &sensor->common, sensor->intervals + passes->active, trial,
                      ns_not(NS_CONSTANT(ns_mask, 0)));
}

/* NS_COUPLE. The first one that has a ladder also finds what the node was not given. */
NS_OUTLINE void ns_paper_couple(const ns_options *options, ns_sensor *sensor, ns_counts *counts,
                                ns_passes *passes) {
    const ns_histogram *histogram = &counts->ladder.histograms[0];
    const ns_mask starts = ns_not(sensor->intervals[0].started) & ns_has_counted(histogram);
    if (ns_any(starts)) {
        if (ns_has(options, NS_FINDS_POLARITY)) {
            const ns_mask falling = ns_find_falling(histogram, counts->falling, starts);
            counts->falling = ns_choose(starts, falling, counts->falling);
        }
        if (ns_has(options, NS_FINDS_SCALE)) {
            counts->log_scale =
                ns_choose(starts, ns_log_whole_spread(&counts->ladder), counts->log_scale);
        }
        passes->middle = ns_choose(starts, counts->ladder.rungs[NS_RUNGS / 2], passes->middle);
    }
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        ns_interval *interval = sensor->intervals + pattern;
        ns_threshold *threshold = &interval->edges[0].threshold;
        if (ns_has(options, NS_FINDS_MIDDLE)) {
            threshold->value = ns_choose(starts, passes->middle, threshold->value);
        }
        interval->started |= starts;
        interval->outside = counts->falling;
        interval->edges[0].log_scale = counts->log_scale;
        interval->coupling = ns_coupling(options, sensor, counts, pattern);
    }
    ns_end_stretch(&sensor->common.clock);
}

/* NS_RESTART. The pass starts from the code in the first word, or from the middle if the second
 * word is above 0. */
NS_OUTLINE void ns_restart(const ns_options *options, ns_sensor *sensor, ns_passes *passes,
                           ns_small pattern, const ns_pair *start) {
    const ns_wide reading = start->word[0] >> (NS_CODE_FRAC - options->threshold.frac);
    const ns_word given = NS_AS(ns_word, ns_saturate(reading, options->threshold.bits));
    ns_threshold *threshold = &sensor->intervals[pattern].edges[0].threshold;
    threshold->value = ns_choose(ns_is_positive(start->word[1]), passes->middle, given);
    threshold->residue = NS_CONSTANT(ns_residue, 0);
    passes->active = pattern;
    sensor->common.clock.trial = 0;
    ns_end_stretch(&sensor->common.clock);
}

/* NS_END_PASS. If the first word is above 0, the threshold becomes the mean of that many passes.
 * The total wraps at 63 bits, which takes far more passes than a training can have. */
NS_OUTLINE void ns_end_pass(const ns_options *options, ns_sensor *sensor, ns_passes *passes,
                            const ns_pair *count) {
    ns_threshold *threshold = &sensor->intervals[passes->active].edges[0].threshold;
    const ns_mask ends = ns_is_positive(count->word[0]);
    const ns_total sum = passes->total + NS_AS(ns_total, threshold->value);
    passes->total = ((sum & INT64_MAX) ^ NS_TOTAL_SIGN) - NS_TOTAL_SIGN;
    if (ns_any(ends)) {
        const ns_total divisor = NS_AS(ns_total, ns_choose(ends, count->word[0], 1));
        const ns_total sign = passes->total >> 63;
        const ns_total size = (passes->total ^ sign) - sign;
        const ns_split mean = {NS_AS(ns_wide, size / divisor),
                               NS_AS(ns_uwide, ((size % divisor) << 32) / divisor)};
        const ns_wide rounded =
            ns_round(mean, ns_is_negative(NS_AS(ns_wide, sign)), options->rounding, 0).whole;
        threshold->value = ns_choose(
            ends, NS_AS(ns_word, ns_saturate(rounded, options->threshold.bits)), threshold->value);
        passes->total *= NS_AS(ns_total, ns_choose(ends, 0, 1));
    }
}

#endif
