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

NS_INLINE uint32_t ns_learner_trial(const ns_config *config, ns_learner *learner, uint8_t task,
                                    bool label, int32_t code, uint32_t inputs, bool feedback) {
    const ns_bit label_bit = label ? 1 : 0;
    const ns_bit feedback_bit = feedback ? 1 : 0;
    const ns_signals trial = {&label_bit, &code, &inputs, &feedback_bit};
    uint32_t out = 0;
    ns_trial(config, learner, task, &trial, &out);
    return out;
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
