/* A sensor node: how it decides its one bit, and how it learns from one trial.
 *
 * For each pattern of its input bits the node has an interval, and fires either inside or outside
 * it. Most intervals have only a low edge, which is then a plain threshold. The window update moves
 * each edge in large steps, and the node decides by the edge's running mean, which is far steadier.
 *
 * This much needs no other node. ns_count.h and ns_couple.h tune it to the network. */
#ifndef NS_SENSOR_H
#define NS_SENSOR_H

#include "ns_window.h"

#define NS_FREE_TRIALS 512u /* see ns_heeded */

typedef struct {
    ns_threshold threshold; /* K */
    ns_threshold mean;
    ns_window window;
    ns_log log_scale; /* the unit of its window and its steps, in LSBs */
} ns_edge;

typedef struct {
    ns_edge edges[NS_MAX_SIDES];  /* low, then high */
    ns_mask in_use[NS_MAX_SIDES]; /* an edge that is not in use stays at the largest word */
    ns_mask outside;              /* it fires when the reading is outside low < reading <= high */
    ns_mask started;              /* it has taken its first rule from the ladder */
    ns_probability coupling;      /* L */
    ns_log log_boost;             /* multiplies the gain, where readings near an edge are rare */
} ns_interval;

typedef struct {
    ns_common common;
    uint32_t until_free_trial; /* a free trial is heeded whether the node is pivotal or not */
    ns_interval intervals[NS_MAX_PATTERNS];
} ns_sensor;

/* Whether an interval fires, by its edges' means or by the thresholds that are being moved. */
NS_INLINE ns_mask ns_fires(const ns_options *options, const ns_interval *interval, ns_word reading,
                           bool by_means) {
    const ns_edge *low = &interval->edges[0];
    const ns_edge *high = &interval->edges[NS_MAX_SIDES - 1];
    ns_mask within = reading > (by_means ? low->mean.value : low->threshold.value);
    if (ns_side_count(options) == 2) {
        within &= reading <= (by_means ? high->mean.value : high->threshold.value);
    }
    return within ^ interval->outside;
}

/* Whether the node fires just below an edge, and not just above it. */
NS_INLINE ns_mask ns_fires_below(const ns_interval *interval, ns_small side) {
    return side == 0 ? interval->outside : ns_not(interval->outside);
}

NS_INLINE ns_mask ns_is_pattern(ns_uword inputs, ns_small pattern) {
    return inputs == NS_CONSTANT(ns_uword, pattern);
}

/* The one-bit message: whether the interval that the inputs' bits select fires on the reading. Only
 * one pattern is active, but it may be another in each lane. */
NS_INLINE ns_mask ns_sensor_decide(const ns_options *options, const ns_sensor *sensor,
                                   ns_word reading, ns_uword inputs, bool by_means) {
    ns_mask bit = NS_CONSTANT(ns_mask, 0);
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        const ns_mask active = ns_is_pattern(inputs, pattern);
        if (ns_maybe(active)) {
            bit |= active & ns_fires(options, &sensor->intervals[pattern], reading, by_means);
        }
    }
    return bit;
}

/* A bit for each input: whether it is pivotal, which means that the network alarms if that input
 * says 1, and stays quiet if it says 0. */
NS_INLINE ns_uword ns_sensor_pivots(const ns_options *options, const ns_sensor *sensor,
                                    const ns_signals *trial) {
    const bool by_means = options->role == NS_SENSOR;
    const ns_mask sent = ns_sensor_decide(options, sensor, trial->reading, trial->inputs, by_means);
    ns_uword pivots = NS_CONSTANT(ns_uword, 0);
    for (ns_small input = 0; input < options->inputs; input++) {
        const ns_uword bit = NS_CONSTANT(ns_uword, 1u << input);
        const ns_mask said = (trial->inputs & bit) != 0;
        const ns_mask otherwise = ns_sensor_decide(options, sensor, trial->reading,
                                                   (ns_uword)(trial->inputs ^ bit), by_means);
        const ns_mask swings = (sent ^ otherwise) & ns_not(sent ^ said);
        pivots = (ns_uword)(pivots | ns_choose(swings & trial->pivotal, bit, 0u));
    }
    return pivots;
}

/* Whether a pattern's interval should learn from a trial.
 *
 * If sensors are independent, every trial teaches every interval, and L allows for the network. If
 * not, only the trials that an interval decided can teach it. But at first no node is pivotal, so
 * each also heeds a share of the other trials, which falls as NS_FREE_TRIALS / n. On those it makes
 * its own error least, and so the primary starts no worse than one sensor. */
NS_INLINE ns_mask ns_heeded(const ns_options *options, const ns_sensor *sensor,
                            const ns_signals *trial, ns_small pattern) {
    if (!ns_has(options, NS_HEEDS_PIVOTS)) {
        return ns_not(NS_CONSTANT(ns_mask, 0));
    }
    const ns_mask active = ns_is_pattern(trial->inputs, pattern);
    return sensor->until_free_trial == 0 ? active : active & trial->pivotal;
}

/* Works out the windows and the steps of some patterns, for the stretch that the clock is in. */
NS_OUTLINE void ns_sensor_begin_stretch(const ns_config *config, ns_sensor *sensor, ns_small first,
                                        ns_small end) {
    const ns_options *options = &config->options;
    const ns_decayed decayed = ns_begin_stretch(config, &sensor->common.clock, NULL);
    for (ns_small pattern = first; pattern < end; pattern++) {
        ns_interval *interval = sensor->intervals + pattern;
        const ns_log log_gain = ns_min(decayed.log_step + interval->log_boost,
                                       NS_CONSTANT(ns_log, config->tuning.log_most_gain));
        for (ns_small side = 0; side < ns_side_count(options); side++) {
            ns_edge *edge = interval->edges + side;
            const ns_mask in_use = interval->in_use[side];
            if (ns_any(interval->in_use[side])) {
                ns_set_reach(options, &edge->window, decayed.log_window, edge->log_scale, in_use);
                ns_set_steps(config, &sensor->common, edge->window.steps,
                             log_gain + edge->log_scale,
                             ns_share(options, interval->coupling, false),
                             ns_fires_below(interval, side), in_use);
            }
        }
    }
}

/* The window update, at each edge of one pattern. */
NS_INLINE void ns_interval_learn(const ns_options *options, ns_common *common,
                                 ns_interval *interval, const ns_signals *trial, ns_mask heeded) {
    for (ns_small side = 0; side < ns_side_count(options); side++) {
        ns_edge *edge = interval->edges + side;
        if (ns_maybe(heeded) && ns_any(interval->in_use[side])) {
            ns_window_update(options, common, &edge->threshold, &edge->window, trial->reading,
                             trial->is_h1, ns_fires_below(interval, side), heeded);
        }
    }
}

/* Makes the windows ready for the next trial, which is a learning trial if `learns`. */
NS_INLINE void ns_sensor_prepare(const ns_config *config, ns_sensor *sensor, bool learns) {
    if (learns) {
        ns_tick(config, &sensor->common);
    }
    if (ns_stretch_is_over(&sensor->common.clock)) {
        ns_sensor_begin_stretch(config, sensor, 0, ns_pattern_count(&config->options));
    }
}

/* Ends a learning trial, by counting down to the next free one. */
NS_INLINE void ns_await_free_trial(const ns_options *options, ns_sensor *sensor) {
    if (ns_has(options, NS_HEEDS_PIVOTS)) {
        const uint32_t wait = sensor->until_free_trial;
        sensor->until_free_trial =
            wait > 0 ? wait - 1u : sensor->common.clock.trial / NS_FREE_TRIALS;
    }
}

/* Learns from one trial, after ns_sensor_prepare. */
NS_INLINE void ns_sensor_learn(const ns_options *options, ns_sensor *sensor,
                               const ns_signals *trial) {
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        ns_interval_learn(options, &sensor->common, sensor->intervals + pattern, trial,
                          ns_heeded(options, sensor, trial, pattern));
    }
    ns_await_free_trial(options, sensor);
}

/* Moves each mean towards its threshold. Call it at each exchange, or in place of one.
 *
 * The weight is the power of two nearest to twice the share of all trials that have passed since
 * the last call. So a mean covers about the later half of the training. */
NS_OUTLINE void ns_sensor_average(const ns_options *options, ns_sensor *sensor) {
    ns_clock *clock = &sensor->common.clock;
    if (clock->since_exchange == 0) {
        return;
    }
    int places = 0; /* the weight is 2^-places */
    for (uint32_t rest = clock->trial; (rest >> 1) > clock->since_exchange + (rest >> 3);
         rest >>= 1) {
        places++;
    }
    clock->since_exchange = 0;
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        for (ns_small side = 0; side < ns_side_count(options); side++) {
            ns_edge *edge = &sensor->intervals[pattern].edges[side];
            const ns_mask in_use = sensor->intervals[pattern].in_use[side];
            if (places < 2 || ns_has(options, NS_SKIPS_AVERAGING)) {
                edge->mean.value = edge->threshold.value;
            } else if (ns_any(in_use)) {
                const ns_uword gap = ns_distance(edge->threshold.value, edge->mean.value);
                const ns_mask down = edge->threshold.value < edge->mean.value;
                const ns_split size =
                    ns_split_of(NS_AS(ns_uwide, gap), NS_CONSTANT(ns_log, -places));
                ns_move(options, &sensor->common, &edge->mean, ns_round_step(options, size, down),
                        in_use);
            }
        }
    }
}

#endif
