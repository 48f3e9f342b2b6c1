/* A trained node that keeps learning. An export calls these with a constant config. */
#ifndef NS_LEARN_H
#define NS_LEARN_H

#include <stddef.h>

#include "ns_decide.h"

#include "ns_operate.h"
#include "ns_trial.h"

NS_INLINE void ns_learner_clear(ns_learner *learner) {
    for (size_t byte = 0; byte < sizeof *learner; byte++) {
        ((uint8_t *)learner)[byte] = 0;
    }
}

/* Returns false, and does nothing, if the node has no such operation or index. */
NS_INLINE bool ns_learner_operate(const ns_config *config, ns_learner *learner, uint8_t operation,
                                  uint8_t index, ns_pair *pair) {
    if (!ns_can_operate(&config->options, operation, index)) {
        return false;
    }
    ns_operate(config, learner, operation, index, pair);
    return true;
}

#endif
