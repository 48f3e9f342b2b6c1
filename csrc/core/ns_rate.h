/* The false-alarm recursion of Wang, Shen and Zhang. On an H0 trial with decision u, 0 or 1:
 *
 *     threshold += gain * (u - rate)
 *
 * So the threshold comes to rest where that share of the H0 trials alarm. */
#ifndef NS_RATE_H
#define NS_RATE_H

#include "ns_step.h"

/* Sets the steps for u = 0 and u = 1. */
NS_INLINE void ns_set_rate_steps(const ns_config *config, ns_common *common, ns_step steps[2],
                                 ns_log log_gain) {
    const ns_mask yes = ns_not(NS_CONSTANT(ns_mask, 0));
    ns_set_steps(config, common, steps, log_gain, NS_CONSTANT(ns_wide, config->tuning.rate), yes,
                 yes);
}

NS_INLINE void ns_rate_update(const ns_options *options, ns_common *common, ns_threshold *threshold,
                              const ns_step steps[2], ns_mask is_h1, ns_mask alarm) {
    const ns_mask is_h0 = ns_not(is_h1);
    if (ns_maybe(is_h0)) {
        ns_take_step(options, common, threshold, steps, alarm, is_h0, ns_not(alarm));
    }
}

#endif
