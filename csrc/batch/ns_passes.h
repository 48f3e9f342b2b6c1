/* Every pass of the paper's schedule goes through the same paces, so the first pass keeps them for
 * the others. They hold until an operation that could change a coupling, a spread or a weight. */
#ifndef NS_PASSES_H
#define NS_PASSES_H

#include <string.h>

#include "ns_step.h"

enum { NS_KEPT_PACES = 40 }; /* enough for passes of 2,000 trials */

typedef struct {
    uint32_t reach[2][NS_LANES];
    uint32_t span[NS_LANES];
    ns_steps steps;
} ns_kept_pace;

typedef struct {
    ns_kept_pace paces[NS_KEPT_PACES];
    int32_t untils[NS_KEPT_PACES];
    const ns_learner *owner; /* NULL if nothing is kept */
    int32_t focus;
    int32_t count;
    int32_t next;
} __attribute__((aligned(64))) ns_passes;

/* Call it after each operation at any node that shares `passes`. */
NS_INLINE void ns_follow_passes(ns_passes *passes, const ns_learner *learner, int32_t operation) {
    const int32_t focus = learner->state.clock.focus;
    if (operation == NS_RESTART) {
        passes->count = passes->owner == learner && passes->focus == focus ? passes->count : 0;
        passes->owner = learner;
        passes->focus = focus;
        passes->next = 0;
    } else if (operation == NS_END_PASS) {
        passes->next = NS_KEPT_PACES;
    } else {
        passes->owner = NULL;
    }
}

/* ns_set_pace for the next trial. What that notes in the state, it noted in the first pass. */
NS_INLINE void ns_next_pace(ns_passes *passes, const ns_config *config, ns_learner *learner) {
    ns_pace *pace = &learner->pace;
    /* A shaped step reads more of the pace than is kept. */
    const bool keeps = passes->owner == learner && config->options.shape == NS_RECTANGLE;
    const int32_t index = keeps ? passes->next : NS_KEPT_PACES;
    if (index >= passes->count) {
        ns_set_pace(config, learner, learner->state.clock.trial + 1);
    }
    if (index == NS_KEPT_PACES) {
        return;
    }
    ns_kept_pace *kept = &passes->paces[index];
    ns_steps *steps = &pace->steps[passes->focus - 1];
    if (index == passes->count) {
        memcpy(kept->reach, pace->reach, sizeof kept->reach);
        memcpy(kept->span, pace->span, sizeof kept->span);
        kept->steps = *steps;
        passes->untils[passes->count++] = pace->until;
    } else {
        memcpy(pace->reach, kept->reach, sizeof kept->reach);
        memcpy(pace->span, kept->span, sizeof kept->span);
        *steps = kept->steps;
        pace->until = passes->untils[index];
    }
    passes->next++;
}

#endif
