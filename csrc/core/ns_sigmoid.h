/* A sensor as Wang, Shen and Zhang train it. It compares the sigmoid of its reading with a
 * threshold between 0 and 1, which follows a false-alarm rate of its own. */
#ifndef NS_SIGMOID_H
#define NS_SIGMOID_H

#include "ns_rate.h"
#include "ns_search.h"

#define NS_LOG_OF_LN2 (-135) /* 0.693, the nats in an octave */

typedef struct {
    ns_common common;
    ns_threshold threshold;
    ns_step steps[2]; /* they follow from the clock, and are never saved */
    ns_word middle;   /* the reading whose sigmoid is a half */
    ns_log log_scale; /* the sigmoid's unit, in LSBs of a reading */
    ns_mask falling;  /* it fires on low readings */
    ns_word boundary; /* the threshold as a reading, so that deciding needs no sigmoid */
} ns_sigmoid_sensor;

NS_INLINE ns_mask ns_sigmoid_decide(const ns_sigmoid_sensor *sensor, ns_word reading) {
    return (reading > sensor->boundary) ^ sensor->falling;
}

/* Whether the sigmoid of x = (reading - middle) / scale is at least the threshold.
 *
 * The sigmoid is the chance whose odds are e^x. Their log is the distance from the middle times a
 * factor, which is a shift and a mantissa. The shifted distance is clipped at 32 octaves, or 2^13,
 * so that its product with the mantissa fits. */
NS_INLINE ns_mask ns_sigmoid_fires(const ns_options *options, const ns_sigmoid_sensor *sensor,
                                   ns_word reading) {
    const ns_log log_factor = NS_OCTAVES(NS_LOG_FRAC) - NS_LOG_OF_LN2 - sensor->log_scale;
    const ns_log places = log_factor >> NS_LOG_FRAC;
    const ns_uwide distance = NS_AS(ns_uwide, ns_distance(reading, sensor->middle));
    const ns_mask far = ns_is_positive((ns_wide)(ns_shift(distance >> 1, places - 12)));
    const ns_half shifted = NS_AS(ns_half, ns_choose(far, 1u << 13, ns_shift(distance, places)));
    const ns_log size = (ns_log)ns_times(shifted, ns_mantissa(log_factor));
    const ns_mask towards_h0 = (reading < sensor->middle) ^ sensor->falling;
    const ns_wide chance = ns_chance_of(ns_choose(towards_h0, -size, size));
    const ns_uwide below_one = (ns_uwide)(chance - (chance >> 30));
    return NS_AS(ns_word, (below_one << 1) >> (31 - options->threshold.frac)) >=
           sensor->threshold.value;
}

NS_INLINE void ns_sigmoid_learn(const ns_config *config, ns_sigmoid_sensor *sensor,
                                const ns_signals *trial) {
    const ns_options *options = &config->options;
    ns_tick(config, &sensor->common);
    if (ns_stretch_is_over(&sensor->common.clock)) {
        const ns_log log_step = ns_begin_stretch(config, &sensor->common.clock, NULL).log_step;
        ns_set_rate_steps(config, &sensor->common, sensor->steps,
                          log_step + NS_OCTAVES(options->threshold.frac));
    }
    if (ns_maybe(ns_not(trial->is_h1))) {
        ns_rate_update(options, &sensor->common, &sensor->threshold, sensor->steps, trial->is_h1,
                       ns_sigmoid_fires(options, sensor, trial->reading));
    }
}

/* NS_COUNT, which serves only to calibrate. */
NS_INLINE void ns_sigmoid_count(const ns_options *options, ns_ladder *ladder,
                                const ns_signals *trial) {
    ns_count_bins(ladder, &ladder->histograms[0], trial->reading, trial->is_h1,
                  ns_ladder_is_counting(ladder));
    ns_ladder_advance(options, ladder, trial->reading, trial->is_h1);
}

/* NS_COUPLE: finds what the node was not given. The middle is the rung nearest to H0's median. */
NS_OUTLINE void ns_sigmoid_calibrate(const ns_options *options, ns_sigmoid_sensor *sensor,
                                     const ns_ladder *ladder) {
    const ns_histogram *histogram = &ladder->histograms[0];
    const ns_mask can = ns_has_counted(histogram);
    if (ns_has(options, NS_FINDS_POLARITY)) {
        sensor->falling = ns_find_falling(histogram, sensor->falling, can);
    }
    if (ns_has(options, NS_FINDS_SCALE)) {
        sensor->log_scale = ns_choose(can, ns_log_whole_spread(ladder), sensor->log_scale);
    }
    for (ns_small rung = 0; ns_has(options, NS_FINDS_MIDDLE) && rung < NS_RUNGS; rung++) {
        const ns_short_counter *from_bin = histogram->from_bin[0];
        const ns_mask is_nearer = from_bin[rung] > from_bin[0] - from_bin[rung + 1];
        sensor->middle = ns_choose(is_nearer, ladder->rungs[rung], sensor->middle);
    }
}

/* NS_SETTLE: finds by bisection the reading at which the sigmoid crosses the threshold. */
NS_OUTLINE void ns_settle(const ns_options *options, ns_sigmoid_sensor *sensor) {
    const int32_t most = ns_largest(options->observation.bits);
    sensor->boundary = NS_CONSTANT(ns_word, ~most);
    for (uint32_t stride = (uint32_t)most + 1u; stride > 0; stride >>= 1) {
        const ns_word next = (ns_word)((ns_uword)sensor->boundary + NS_CONSTANT(ns_uword, stride));
        const ns_mask is_above = ns_sigmoid_fires(options, sensor, next) ^ sensor->falling;
        sensor->boundary = ns_choose(is_above, sensor->boundary, next);
    }
}

#endif
