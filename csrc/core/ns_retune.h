/* What a sensor node does at each exchange: it sizes its windows, takes its new couplings, and
 * moves an interval that the ladder shows to be in the wrong place altogether. */
#ifndef NS_RETUNE_H
#define NS_RETUNE_H

#include "ns_couple.h"
#include "ns_search.h"

#define NS_ENOUGH_TO_RETIRE 4u     /* errors beyond an edge; see ns_retire_edge */
#define NS_LOG_USUAL_MASS (-1039)  /* 0.06, for which the gain needs no boost */
#define NS_LOG_ADDED_TO_WANTED 719 /* 7 counts */
#define NS_LOG_ADDED_TO_CAUGHT 406 /* 3 counts */

/* The weighted count of readings that lie in the tails at an interval's edges: for each hypothesis,
 * about the lesser of those that fired and those that did not. */
NS_OUTLINE ns_log ns_log_tail_mass(const ns_options *options, const ns_interval *interval,
                                   const ns_interval_counts *counted) {
    ns_log mass[2];
    for (ns_small h = 0; h < 2; h++) {
        mass[h] = ns_log_share(options, interval->coupling, h != 0) +
                  ns_log_count(counted->fired[h]) - ns_log_count(counted->heeded[h]) +
                  ns_log_count((ns_counter)(counted->heeded[h] - counted->fired[h]));
    }
    const ns_log whole = ns_log_of_sum(mass[0], mass[1]);
    if (ns_side_count(options) == 1) {
        return whole;
    }
    const ns_mask has_two = interval->in_use[NS_MAX_SIDES - 1];
    return ns_choose(has_two, whole - NS_OCTAVES(1), whole); /* two edges share it */
}

/* Moves each edge's scale towards the one at which its window catches a set multiple of the tail
 * mass. That is the distance over which the density changes, for any law, and about one deviation
 * for a normal one. A few counts are added to both sides. They steady the scale, and widen a window
 * that catches nothing until it finds the readings on either side of a gap. */
NS_OUTLINE void ns_adapt_scales(const ns_options *options, ns_interval *interval,
                                const ns_interval_counts *counted, ns_log log_window) {
    const ns_log worth0 = ns_log_share(options, interval->coupling, false);
    const ns_log worth1 = ns_log_share(options, interval->coupling, true);
    const ns_log one_count = ns_min(worth0, worth1);
    const ns_log wanted =
        ns_log_of_sum(ns_log_tail_mass(options, interval, counted) + log_window + NS_OCTAVES(2),
                      one_count + NS_LOG_ADDED_TO_WANTED);
    for (ns_small side = 0; side < ns_side_count(options); side++) {
        if (ns_any(interval->in_use[side])) {
            ns_edge *edge = interval->edges + side;
            const ns_log hits =
                ns_log_of_sum(worth0 + ns_log2(NS_AS(ns_uwide, counted->hits[side][0])),
                              worth1 + ns_log2(NS_AS(ns_uwide, counted->hits[side][1])));
            const ns_log caught = ns_log_of_sum(hits, one_count + NS_LOG_ADDED_TO_CAUGHT);
            const ns_log change = ns_clamp(wanted - caught, NS_OCTAVES(-3), NS_OCTAVES(3));
            /* It goes 3/16 of the way, since the counts are noisy. */
            const ns_log scale = ns_clamp(edge->log_scale + ((3 * change + 8) >> 4), 0,
                                          NS_OCTAVES(options->threshold.bits - 1));
            edge->log_scale = ns_choose(interval->in_use[side], scale, edge->log_scale);
        }
    }
}

/* The best rule that the ladder offers. A second edge must earn its place. Independent sensors fire
 * the same way under every pattern, but correlated ones need not. */
NS_OUTLINE ns_choice ns_best_choice(const ns_options *options, const ns_counts *counts,
                                    const ns_histogram *histogram, const ns_worth *worth,
                                    ns_mask *two_sided) {
    ns_choice best, interval, falling, outer;
    ns_search(histogram, worth, false, &best, &interval);
    ns_search(histogram, worth, true, &falling, &outer);
    ns_choice either_way = best;
    ns_keep_better(&either_way, &falling);
    if (ns_has(options, NS_HEEDS_PIVOTS) && ns_has(options, NS_FINDS_POLARITY)) {
        best = either_way;
    } else {
        ns_replace(&best, &falling, counts->falling);
    }
    *two_sided = NS_CONSTANT(ns_mask, 0);
    if (ns_side_count(options) == 2) {
        ns_keep_better(&interval, &outer);
        const ns_wide with_one = ns_bins_of(&either_way);
        const ns_wide with_two = ns_bins_of(&interval);
        *two_sided = options->sides == 2
                         ? ns_not(*two_sided)
                         : ns_clearly_gains(histogram, worth, with_two & ~with_one,
                                            with_one & ~with_two, NS_CONSTANT(ns_mask, 0));
        ns_replace(&best, &interval, *two_sided);
    }
    return best;
}

/* Whether a rule clearly beats an interval. The bins that hold the interval's edges are left out,
 * because within a bin the window update knows better than the ladder. */
NS_OUTLINE ns_mask ns_clearly_beats(const ns_options *options, const ns_ladder *ladder,
                                    const ns_histogram *histogram, const ns_worth *worth,
                                    ns_wide bins, const ns_interval *interval) {
    ns_wide always = NS_CONSTANT(ns_wide, 0);
    ns_wide never = always;
    ns_word top = ns_largest_reading(options);
    for (ns_small bin = NS_BINS; bin-- > 0;) {
        const ns_word below =
            bin > 0 ? ladder->rungs[bin - 1] : (ns_word)~ns_largest_reading(options);
        const ns_word bottom = (ns_word)(below + ns_one_if(ns_word, below < top));
        const ns_mask at_top = ns_fires(options, interval, top, true);
        const ns_mask at_bottom = ns_fires(options, interval, bottom, true);
        always = 2 * always + NS_AS(ns_wide, ns_one_if(ns_word, at_top & at_bottom));
        never = 2 * never + NS_AS(ns_wide, ns_one_if(ns_word, ns_not(at_top | at_bottom)));
        top = below;
    }
    return ns_clearly_gains(histogram, worth, bins & never, ~bins & always,
                            NS_CONSTANT(ns_mask, 0));
}

/* Puts an edge just below a bin, or takes it out of use. */
NS_OUTLINE void ns_place_edge(const ns_options *options, const ns_counts *counts, ns_edge *edge,
                              ns_log bin, ns_mask moves, ns_mask in_use) {
    const ns_log log_scale = ns_has(options, NS_FINDS_SCALE)
                                 ? ns_log_spread(&counts->ladder, bin - 1)
                                 : counts->log_scale;
    const ns_word most = ns_largest_reading(options);
    const ns_word rung = ns_rung(&counts->ladder, bin - 1);
    const ns_mask below_all = (bin < 1) & (rung > ~most);
    const ns_word value = ns_choose(in_use, (ns_word)(rung - ns_one_if(ns_word, below_all)), most);
    edge->threshold.value = ns_choose(moves, value, edge->threshold.value);
    edge->mean.value = ns_choose(moves, value, edge->mean.value);
    edge->log_scale = ns_choose(moves, log_scale, edge->log_scale);
}

NS_INLINE ns_mask ns_has_one_edge(const ns_options *options, const ns_interval *interval) {
    return ns_side_count(options) == 1
               ? interval->in_use[0]
               : interval->in_use[0] & ns_not(interval->in_use[NS_MAX_SIDES - 1]);
}

/* Clipped readings pile up at each end of the range, and an edge cannot get past them. So if a lone
 * edge is near an end, and the readings beyond it would be better decided like the rest, it goes
 * out of use. The interval then fires always or never, until the ladder finds something better. */
NS_OUTLINE void ns_retire_edge(const ns_options *options, ns_interval *interval,
                               ns_interval_counts *counted) {
    ns_edge *edge = &interval->edges[0];
    const ns_word most = ns_largest_reading(options);
    const ns_word near_end = (ns_word)(most - (most >> 3));
    const ns_mask at_bottom = edge->mean.value < -near_end;
    ns_mask retires =
        ns_has_one_edge(options, interval) & (at_bottom | (edge->mean.value > near_end));
    if (!ns_any(retires)) {
        return;
    }
    const ns_mask always = interval->outside ^ at_bottom;
    ns_mask has_evidence = NS_CONSTANT(ns_mask, 0);
    ns_log beyond[2];
    for (ns_small h = 0; h < 2; h++) {
        const ns_counter quiet = (ns_counter)(counted->heeded[h] - counted->fired[h]);
        const ns_counter count = ns_choose(always, quiet, counted->fired[h]);
        beyond[h] = ns_log_share(options, interval->coupling, h != 0) + ns_log_count(count);
        has_evidence |= (count >= NS_ENOUGH_TO_RETIRE) & (h == 0 ? ns_not(always) : always);
    }
    retires &= has_evidence & ns_not(always ^ (beyond[0] < beyond[1]));

    interval->in_use[0] &= ns_not(retires);
    interval->outside = ns_choose(retires, always, interval->outside);
    edge->threshold.value = ns_choose(retires, most, edge->threshold.value);
    edge->mean.value = ns_choose(retires, most, edge->mean.value);
    for (ns_small h = 0; h < 2; h++) {
        const ns_counter fired = (ns_counter)ns_choose(always, counted->heeded[h], 0u);
        counted->fired[h] = ns_choose(retires, fired, counted->fired[h]);
    }
}

/* Starts an interval at the ladder's best rule, and later jumps there if that is clearly better.
 * The window update alone cannot cross a region that it has no readings from, nor turn a rule
 * round. */
NS_OUTLINE void ns_jump(const ns_options *options, ns_interval *interval, ns_counts *counts,
                        ns_small pattern) {
    const bool heeds_pivots = ns_has(options, NS_HEEDS_PIVOTS);
    const ns_histogram *histogram = &counts->ladder.histograms[heeds_pivots ? pattern : 0];
    ns_interval_counts *counted = counts->intervals + pattern;
    /* L and 1 - L in Q14, rounded up so that neither is 0. */
    const ns_worth worth = {{(ns_share(options, interval->coupling, false) + 0xFFFF) >> 16,
                             (ns_share(options, interval->coupling, true) + 0xFFFF) >> 16}};
    ns_mask two_sided;
    const ns_choice best = ns_best_choice(options, counts, histogram, &worth, &two_sided);
    const ns_wide bins = ns_bins_of(&best);

    ns_mask must = ns_not(interval->started);
    if (!heeds_pivots) {
        must |= ns_has_one_edge(options, interval) & (interval->outside ^ counts->falling);
    }
    const ns_mask better =
        ns_clearly_beats(options, &counts->ladder, histogram, &worth, bins, interval);
    const ns_mask jumps = ns_has_counted(histogram) & (must | better);
    if (!ns_any(jumps)) {
        return;
    }

    interval->started |= jumps;
    interval->outside = ns_choose(jumps, best.outside, interval->outside);
    for (ns_small side = 0; side < ns_side_count(options); side++) {
        const ns_mask in_use = side == 0 ? jumps : two_sided;
        interval->in_use[side] = ns_choose(jumps, in_use, interval->in_use[side]);
        ns_place_edge(options, counts, &interval->edges[side], side == 0 ? best.low : best.high,
                      jumps, in_use);
        ns_fade(counted->hits[side], jumps, true);
    }
    for (ns_small h = 0; h < 2; h++) { /* the counters take what the new rule would have given */
        const ns_wide heeded = NS_AS(ns_wide, counted->heeded[h]);
        const ns_wide fired = ns_exp2(ns_log2((ns_uwide)heeded) +
                                      ns_log2((ns_uwide)ns_readings_in(histogram, h, bins)) -
                                      ns_log2(NS_AS(ns_uwide, histogram->from_bin[h][0]) + 1u));
        const ns_wide fitted = ns_clamp_wide(fired, NS_CONSTANT(ns_wide, 0), heeded);
        counted->fired[h] = ns_choose(jumps, NS_AS(ns_counter, fitted), counted->fired[h]);
    }
}

/* Which way a sensor fires. One that fires at both ends has no such way, and noise would turn it.
 */
NS_INLINE void ns_find_polarity(const ns_options *options, const ns_sensor *sensor,
                                ns_counts *counts) {
    ns_mask has_two = NS_CONSTANT(ns_mask, 0);
    for (ns_small pattern = 0; ns_side_count(options) == 2 && pattern < ns_pattern_count(options);
         pattern++) {
        has_two |= sensor->intervals[pattern].in_use[NS_MAX_SIDES - 1];
    }
    const ns_mask is_open = ns_not(sensor->intervals[0].started);
    const ns_mask falling =
        ns_find_falling(&counts->ladder.histograms[0], counts->falling, is_open);
    counts->falling = ns_choose(has_two, counts->falling, falling);
}

/* NS_COUPLE. */
NS_OUTLINE void ns_sensor_retune(const ns_config *config, ns_sensor *sensor, ns_counts *counts) {
    const ns_options *options = &config->options;
    const ns_log log_window = ns_begin_stretch(config, &sensor->common.clock, NULL).log_window;
    const ns_log log_trials = ns_log_trials(counts);
    ns_end_stretch(&sensor->common.clock);
    ns_sensor_average(options, sensor);
    if (ns_has(options, NS_FINDS_POLARITY) && !ns_has(options, NS_HEEDS_PIVOTS)) {
        ns_find_polarity(options, sensor, counts);
    }
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        ns_interval *interval = sensor->intervals + pattern;
        const ns_interval_counts *counted = counts->intervals + pattern;
        interval->coupling = ns_coupling(options, sensor, counts, pattern);
        if (ns_has(options, NS_FINDS_SCALE)) {
            ns_adapt_scales(options, interval, counted, log_window);
        }
        ns_retire_edge(options, interval, &counts->intervals[pattern]);
        ns_jump(options, interval, counts, pattern);

        /* Newton's step is inversely proportional to the mass. Its power 13/16 is steadier,
         * and still lets an edge far out in a tail learn about as fast as any. */
        const ns_log thinness =
            NS_LOG_USUAL_MASS - (ns_log_tail_mass(options, interval, counted) - log_trials);
        interval->log_boost =
            ns_clamp(thinness - (thinness >> 2) + (thinness >> 4), NS_OCTAVES(-8), NS_OCTAVES(24));
    }
}

#endif
