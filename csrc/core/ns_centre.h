/* A fusion centre: a primary node with no sensor. It alarms when the weighted sum of its input bits
 * is above its threshold. Every cost is linear in the number of inputs.
 *
 * A Neyman-Pearson centre alarms above theta_F, and with chance r on a tie. Its threshold is the
 * one fixed-point number theta_F - r, and follows the false-alarm rate. A Bayes centre works its
 * threshold out, or if its sensors may be correlated, learns it by the window update. */
#ifndef NS_CENTRE_H
#define NS_CENTRE_H

#include "ns_counter.h"
#include "ns_rate.h"
#include "ns_window.h"

typedef struct {
    ns_word weight;
    ns_counter ones[2];
    ns_counter pivots[2];
} ns_voter;

typedef struct {
    ns_common common;
    ns_threshold threshold; /* in LSBs of a weight */
    ns_window window;       /* it follows from the rest, and is never saved */
    ns_wide log_base;       /* the likelihood ratio when every input is 0 */
    ns_log log_scale;       /* the sum's deviation under H0, in LSBs of a weight */
    ns_log log_h0;          /* P(H0), as counted */
    ns_mask settled;        /* it has counted enough for its threshold to start learning */
    ns_counter trials[2];
    ns_voter voters[NS_MAX_CENTRE_INPUTS];
} ns_centre;

/* The sum above which a centre alarms. A Neyman-Pearson centre rounds its threshold at random. */
NS_INLINE ns_word ns_centre_limit(const ns_options *options, ns_word threshold, ns_uwide random) {
    const ns_small frac = options->threshold.frac;
    if (options->role == NS_BAYES_CENTRE) {
        return (ns_word)(threshold >> frac);
    }
    const ns_wide noise = (ns_wide)((random >> 1) >> (31 - frac));
    return NS_AS(ns_word, (NS_AS(ns_wide, threshold) + noise) >> frac);
}

NS_INLINE bool ns_centre_learns(const ns_options *options) {
    return options->role == NS_NP_CENTRE || ns_has(options, NS_HEEDS_PIVOTS);
}

NS_OUTLINE void ns_centre_fade(const ns_options *options, ns_centre *centre, ns_mask fades,
                               bool empties) {
    ns_fade(centre->trials, fades, empties);
    for (ns_small input = 0; input < options->inputs; input++) {
        ns_fade(centre->voters[input].ones, fades, empties);
        ns_fade(centre->voters[input].pivots, fades, empties);
    }
}

/* The paper's gain falls with the number of H0 trials, so the prior does not matter to it. */
NS_OUTLINE void ns_centre_begin_stretch(const ns_config *config, ns_centre *centre) {
    const ns_options *options = &config->options;
    const bool seeks_rate = options->role == NS_NP_CENTRE;
    const ns_decayed decayed =
        ns_begin_stretch(config, &centre->common.clock, seeks_rate ? &centre->log_h0 : NULL);
    const ns_log log_scale = centre->log_scale + NS_OCTAVES(options->threshold.frac);
    const ns_log log_gain =
        ns_min(decayed.log_step, NS_CONSTANT(ns_log, config->tuning.log_most_gain)) + log_scale;
    if (seeks_rate) {
        ns_set_rate_steps(config, &centre->common, centre->window.steps, log_gain);
    } else {
        const ns_mask no = NS_CONSTANT(ns_mask, 0);
        const ns_wide coupling = ns_chance_of(NS_CONSTANT(ns_log, config->tuning.log_costs));
        ns_set_reach(options, &centre->window, NS_CONSTANT(ns_log, 0), log_scale, ns_not(no));
        ns_set_steps(config, &centre->common, centre->window.steps, log_gain, coupling, no,
                     ns_not(no));
    }
}

/* A bit for each input: whether the centre alarms if that input says 1, and not if it says 0. */
NS_INLINE ns_uword ns_centre_pivots(const ns_options *options, const ns_centre *centre,
                                    ns_uword inputs, ns_word sum, ns_word limit) {
    ns_uword pivots = NS_CONSTANT(ns_uword, 0);
    ns_uword mark = NS_CONSTANT(ns_uword, 1u);
    for (ns_small input = 0; input < options->inputs; input++, mark = (ns_uword)(mark << 1)) {
        const ns_word weight = centre->voters[input].weight;
        const ns_word others = (ns_word)(sum - ns_choose((inputs & mark) != 0, weight, 0));
        pivots =
            (ns_uword)(pivots | ns_choose((others <= limit) & (others + weight > limit), mark, 0u));
    }
    return pivots;
}

NS_INLINE void ns_centre_count(const ns_options *options, ns_centre *centre, ns_mask is_h1,
                               ns_uword inputs, ns_uword pivots) {
    const ns_mask full = ns_is_full(options, centre->trials);
    if (ns_any(full)) {
        ns_centre_fade(options, centre, full, false);
    }
    ns_count(centre->trials, is_h1, ns_not(NS_CONSTANT(ns_mask, 0)));
    for (ns_small input = 0; input < options->inputs;
         input++, inputs = (ns_uword)(inputs >> 1), pivots = (ns_uword)(pivots >> 1)) {
        ns_count(centre->voters[input].ones, is_h1, (inputs & 1u) != 0);
        ns_count(centre->voters[input].pivots, is_h1, (pivots & 1u) != 0);
    }
}

NS_INLINE void ns_centre_learn(const ns_config *config, ns_centre *centre, ns_mask is_h1,
                               ns_word sum, ns_mask alarm) {
    const ns_options *options = &config->options;
    ns_common *common = &centre->common;
    ns_tick(config, common);
    if (!ns_centre_learns(options)) {
        return;
    }
    if (ns_stretch_is_over(&common->clock)) {
        ns_centre_begin_stretch(config, centre);
    }
    if (options->role == NS_NP_CENTRE) {
        ns_rate_update(options, common, &centre->threshold, centre->window.steps, is_h1, alarm);
    } else {
        ns_window_update(options, common, &centre->threshold, &centre->window,
                         (ns_word)(sum << options->threshold.frac), is_h1, NS_CONSTANT(ns_mask, 0),
                         centre->settled);
    }
}

/* Carries out a task on one trial. Each call draws one random word. */
NS_INLINE ns_uword ns_centre_trial(const ns_config *config, ns_centre *centre, ns_small task,
                                   const ns_signals *trial) {
    const ns_options *options = &config->options;
    ns_word sum = NS_CONSTANT(ns_word, 0);
    ns_uword bits = trial->inputs;
    for (ns_small input = 0; input < options->inputs; input++, bits = (ns_uword)(bits >> 1)) {
        sum = (ns_word)(sum + ns_choose((bits & 1u) != 0, centre->voters[input].weight, 0));
    }
    centre->common.random = ns_next_random(centre->common.random);
    const ns_word limit = ns_centre_limit(options, centre->threshold.value, centre->common.random);
    const ns_mask alarm = sum > limit;

    ns_uword pivots = NS_CONSTANT(ns_uword, 0);
    if ((task & (NS_COUNT | NS_PIVOT)) != 0) {
        pivots = ns_centre_pivots(options, centre, trial->inputs, sum, limit);
    }
    if ((task & NS_COUNT) != 0) {
        ns_centre_count(options, centre, trial->is_h1, trial->inputs, pivots);
    }
    if ((task & NS_LEARN) != 0) {
        ns_centre_learn(config, centre, trial->is_h1, sum, alarm);
    }
    return (task & NS_PIVOT) != 0 ? pivots : ns_one_if(ns_uword, alarm);
}

#endif
