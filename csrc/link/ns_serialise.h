/* The one serialisation of a node's state: a list of 32-bit words, which the wire, saved results
 * and digests all use. It depends on the options alone, never on the C types or their layout.
 *
 * One walk over the state reads it, writes it or checks it. Each word has bounds, which may rest on
 * words before it, and within which the core cannot overflow. node_sim/nodes/roles.py names the
 * words. Any change here or there needs a new NS_CORE_VERSION. */
#ifndef NS_SERIALISE_H
#define NS_SERIALISE_H

#include "ns_roles.h"

/* Rises whenever a node's words, or any bit that it computes from them, would change. */
#define NS_CORE_VERSION 2

/* Words `first` to `first + count - 1` are copied to or from `words`. */
typedef struct {
    ns_wide *words;
    uint16_t first;
    uint16_t count;
    bool writes;
    uint16_t index;  /* of the next word; in the end, the number of words */
    ns_mask invalid; /* a word was out of bounds; in a write, one that was written */
} ns_walk;

/* Visits one word, and gives the value that it should now have. */
NS_OUTLINE ns_wide ns_visit(ns_walk *walk, ns_wide value, int32_t least, ns_wide most) {
    const uint16_t place = (uint16_t)(walk->index++ - walk->first);
    if (place < walk->count && walk->writes) {
        value = walk->words[place];
    } else if (place < walk->count) {
        walk->words[place] = value;
    }
    if (place < walk->count || !walk->writes) {
        walk->invalid |= ns_less(value, NS_CONSTANT(ns_wide, least)) | ns_less(most, value);
    }
    return value;
}

#define NS_VISIT(type, field, least, most)                                                         \
    ((field) = NS_AS(type, ns_visit(walk, NS_AS(ns_wide, field), least, most)))
#define NS_UP_TO(most) NS_CONSTANT(ns_wide, most)

/* For a number that all lanes share. */
NS_OUTLINE uint32_t ns_walk_shared(ns_walk *walk, uint32_t value, int32_t least, int32_t most) {
    return (uint32_t)NS_FIRST_LANE(
        ns_visit(walk, NS_CONSTANT(ns_wide, value), least, NS_UP_TO(most)));
}

NS_OUTLINE void ns_walk_flag(ns_walk *walk, ns_mask *flag) {
    const ns_wide value = NS_AS(ns_wide, ns_one_if(ns_word, *flag));
    *flag = ns_is_positive(ns_visit(walk, value, 0, NS_UP_TO(1)));
}

NS_OUTLINE void ns_walk_log(ns_walk *walk, ns_log *log) {
    NS_VISIT(ns_log, *log, NS_OCTAVES(-32), NS_UP_TO(NS_OCTAVES(32)));
}

NS_OUTLINE void ns_walk_word(ns_walk *walk, ns_word *word, ns_small bits) {
    NS_VISIT(ns_word, *word, ~ns_largest(bits), NS_UP_TO(ns_largest(bits)));
}

NS_OUTLINE void ns_walk_probability(ns_walk *walk, const ns_options *options,
                                    ns_probability *word) {
    NS_VISIT(ns_probability, *word, 1, NS_UP_TO(ns_certain(options) - 1));
}

/* A pair of counters, which are at most another pair, or else at most what their width holds. */
NS_OUTLINE void ns_walk_counters(ns_walk *walk, const ns_options *options, ns_counter counters[2],
                                 const ns_counter *most) {
    for (ns_small h = 0; h < 2; h++) {
        NS_VISIT(ns_counter, counters[h], 0,
                 most != NULL ? NS_AS(ns_wide, most[h])
                              : NS_UP_TO(ns_largest((ns_small)(options->counter_bits + 1))));
    }
}

/* The residue is a whole number of `residue_bits` bits. Only carry rounding has one. */
NS_OUTLINE void ns_walk_threshold(ns_walk *walk, const ns_options *options,
                                  ns_threshold *threshold) {
    ns_walk_word(walk, &threshold->value, options->threshold.bits);
    if (options->rounding == NS_CARRY) {
        const int spare_bits = NS_RESIDUE_BITS - options->residue_bits;
        const bool is_full_word = options->residue_bits == 32;
        const ns_wide residue = ns_visit(
            walk, (ns_wide)NS_AS(ns_uwide, threshold->residue >> spare_bits),
            is_full_word ? INT32_MIN : 0,
            NS_UP_TO(ns_largest((ns_small)(is_full_word ? 32 : options->residue_bits + 1))));
        threshold->residue = NS_AS(ns_residue, (ns_uwide)residue << spare_bits);
    }
}

NS_OUTLINE void ns_walk_common(ns_walk *walk, ns_common *common) {
    common->clock.trial = ns_walk_shared(walk, common->clock.trial, 0, INT32_MAX);
    common->clock.since_exchange =
        ns_walk_shared(walk, common->clock.since_exchange, INT32_MIN, INT32_MAX);
    NS_VISIT(ns_uwide, common->random, INT32_MIN, NS_UP_TO(INT32_MAX));
    for (ns_small fault = 0; fault < NS_FAULT_KINDS; fault++) {
#if NS_DIAGNOSES
        NS_VISIT(ns_wide, common->faults[fault], 0,
                 NS_UP_TO(fault == NS_SMALL_STEP_TRIAL ? INT32_MAX : NS_Q30_ONE));
#else
        (void)ns_walk_shared(walk, 0, 0, INT32_MAX);
#endif
    }
    if (walk->writes) {
        ns_end_stretch(&common->clock);
    }
}

NS_OUTLINE void ns_walk_ladder(ns_walk *walk, const ns_options *options, ns_ladder *ladder) {
    for (ns_small rung = 0; rung < NS_RUNGS; rung++) {
        ns_walk_word(walk, &ladder->rungs[rung], ns_reading_format(options).bits);
    }
    for (ns_small h = 0; h < 2; h++) {
        NS_VISIT(ns_short_counter, ladder->taken[h], 0, NS_UP_TO(NS_RUNGS / 2));
    }
    NS_VISIT(ns_short_counter, ladder->age, 0, NS_UP_TO(NS_OLDEST_LADDER));
    const ns_short_counter counted =
        (ns_short_counter)ns_choose(ns_ladder_is_complete(ladder), ladder->age, 0u);
    for (ns_small index = 0; index < ns_histogram_count(options); index++) {
        for (ns_small h = 0; h < 2; h++) {
            ns_short_counter *from_bin = ladder->histograms[index].from_bin[h];
            for (ns_small bin = 0; bin < NS_BINS; bin++) {
                NS_VISIT(ns_short_counter, from_bin[bin], 0,
                         NS_AS(ns_wide, bin > 0 ? from_bin[bin - 1] : counted));
            }
        }
    }
}

/* All that a sensor node needs to decide, and to go on with the window update. */
NS_OUTLINE void ns_walk_sensor(ns_walk *walk, const ns_options *options, ns_sensor *sensor) {
    ns_walk_common(walk, &sensor->common);
    sensor->until_free_trial = ns_walk_shared(walk, sensor->until_free_trial, 0, INT32_MAX);
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        ns_interval *interval = sensor->intervals + pattern;
        ns_walk_flag(walk, &interval->outside);
        ns_walk_flag(walk, &interval->started);
        ns_walk_probability(walk, options, &interval->coupling);
        ns_walk_log(walk, &interval->log_boost);
        for (ns_small side = 0; side < ns_side_count(options); side++) {
            ns_edge *edge = interval->edges + side;
            ns_walk_flag(walk, &interval->in_use[side]);
            ns_walk_log(walk, &edge->log_scale);
            ns_walk_threshold(walk, options, &edge->threshold);
            if (options->role == NS_SENSOR) {
                ns_walk_threshold(walk, options, &edge->mean);
            }
        }
    }
}

NS_OUTLINE void ns_walk_counts(ns_walk *walk, const ns_options *options, ns_counts *counts) {
    ns_walk_counters(walk, options, counts->trials, NULL);
    ns_walk_probability(walk, options, &counts->sensitivity);
    ns_walk_flag(walk, &counts->falling);
    ns_walk_log(walk, &counts->log_scale);
    for (ns_small input = 0; input < options->inputs; input++) {
        for (ns_small h = 0; h < 2; h++) {
            ns_walk_probability(walk, options, &counts->estimates[input][h]);
        }
    }
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        ns_interval_counts *counted = counts->intervals + pattern;
        ns_walk_counters(walk, options, counted->heeded, counts->trials);
        ns_walk_counters(walk, options, counted->fired, counted->heeded);
        for (ns_small side = 0; side < ns_side_count(options); side++) {
            ns_walk_counters(walk, options, counted->hits[side], counted->heeded);
        }
    }
    ns_walk_ladder(walk, options, &counts->ladder);
}

NS_OUTLINE void ns_walk_passes(ns_walk *walk, const ns_options *options, ns_passes *passes) {
    const ns_wide high =
        ns_visit(walk, NS_AS(ns_wide, passes->total >> 32), -NS_Q30_ONE, NS_UP_TO(NS_Q30_ONE - 1));
    const ns_wide low =
        ns_visit(walk, NS_AS(ns_wide, passes->total), INT32_MIN, NS_UP_TO(INT32_MAX));
    passes->total = NS_AS(ns_total, high) * (INT64_C(1) << 32) + NS_AS(ns_total, (ns_uwide)low);
    ns_walk_word(walk, &passes->middle, options->threshold.bits);
    passes->active =
        (ns_small)ns_walk_shared(walk, passes->active, 0, (int32_t)ns_pattern_count(options) - 1);
}

NS_OUTLINE void ns_walk_sigmoid(ns_walk *walk, const ns_options *options,
                                ns_sigmoid_sensor *sensor) {
    ns_walk_common(walk, &sensor->common);
    ns_walk_threshold(walk, options, &sensor->threshold);
    ns_walk_word(walk, &sensor->middle, options->observation.bits);
    NS_VISIT(ns_log, sensor->log_scale, NS_OCTAVES(-3), NS_UP_TO(NS_OCTAVES(32)));
    ns_walk_flag(walk, &sensor->falling);
    ns_walk_word(walk, &sensor->boundary, options->observation.bits);
}

NS_OUTLINE void ns_walk_centre(ns_walk *walk, const ns_options *options, ns_centre *centre) {
    ns_walk_common(walk, &centre->common);
    ns_walk_threshold(walk, options, &centre->threshold);
    NS_VISIT(ns_wide, centre->log_base, -(INT32_C(1) << 20), NS_UP_TO(INT32_C(1) << 20));
    ns_walk_log(walk, &centre->log_scale);
    ns_walk_log(walk, &centre->log_h0);
    ns_walk_flag(walk, &centre->settled);
    ns_walk_counters(walk, options, centre->trials, NULL);
    for (ns_small input = 0; input < options->inputs; input++) {
        ns_voter *voter = centre->voters + input;
        NS_VISIT(ns_word, voter->weight, 0, NS_UP_TO(ns_largest_weight(options)));
        ns_walk_counters(walk, options, voter->ones, centre->trials);
        ns_walk_counters(walk, options, voter->pivots, centre->trials);
    }
}

/* For options that are valid. */
NS_OUTLINE void ns_walk_state(ns_walk *walk, const ns_options *options, ns_state *state) {
    if (ns_is_centre(options)) {
        ns_walk_centre(walk, options, &state->centre);
    } else if (ns_is_sigmoid(options)) {
        ns_walk_sigmoid(walk, options, &state->sigmoid.sensor);
        ns_walk_ladder(walk, options, &state->sigmoid.ladder);
    } else {
        ns_walk_sensor(walk, options, &state->window.sensor);
        ns_walk_counts(walk, options, &state->window.counts);
        if (ns_is_paper(options)) {
            ns_walk_passes(walk, options, &state->window.passes);
        }
    }
}

#endif
