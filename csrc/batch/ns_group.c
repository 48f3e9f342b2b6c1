/* The core, compiled for one group of seeds. */
#include <string.h>

#include "ns_compiler.h"

#define NS_INLINE static NS_ALWAYS_INLINE
#define NS_OUTLINE NS_INLINE
#if NS_VECTOR_BYTES > 0
#include "ns_lanes.h"
#else
#include "ns_word.h"
#define NS_GROUP_LANES 1
#define NS_VECTOR(type) type
/* A PC loses more by a branch on a random label than by the work that the branch would save. */
#undef NS_COUNT_IF
#define NS_COUNT_IF(type, counter, condition) ((counter) = (type)((counter) + (condition)))
#endif

/* A log is a long chain of steps, and inlined logs overlap. Other rare work stays out of line. */
#include "ns_fixed.h"
#undef NS_OUTLINE
#define NS_OUTLINE static NS_NEVER_INLINE

#include "ns_chunk.h"
#include "ns_serialise.h"

static void run(const ns_config *config, void *state, uint8_t task, int32_t count, ns_chunk chunk) {
    const ns_options options = config->options;
    ns_chunk_work work;
    work.config = config;
    work.state = state;
    work.chunk = chunk;
    for (int32_t at = 0; at < count; at++) {
        const ns_wide codes = load_words(&chunk.codes[at * NS_LANES]);
        work.readings[at] = ns_is_centre(&options) ? NS_CONSTANT(ns_word, 0)
                                                   : ns_read(&options, ns_common_of(state), codes);
    }
    run_chunk(&work, task, count);
    for (int32_t at = 0; (task & (NS_DECIDE | NS_PIVOT)) != 0 && at < count; at++) {
        const ns_uwide answers = NS_AS(ns_uwide, work.answers[at]);
        memcpy(&chunk.out[at * NS_LANES], &answers, sizeof answers);
    }
}

static void operate(const ns_config *config, void *state, uint8_t operation, uint8_t index,
                    int32_t *words) {
    ns_pair pair = {{load_words(words), load_words(words + NS_LANES)}};
    (void)ns_operate(config, state, operation, index, &pair);
    memcpy(words, &pair.word[0], sizeof(ns_wide));
    memcpy(words + NS_LANES, &pair.word[1], sizeof(ns_wide));
}

static void copy(const ns_config *config, void *state, int32_t *words, int32_t count, bool writes) {
    ns_walk walk = {(ns_wide *)(void *)words, 0, (uint16_t)count, writes, 0,
                    NS_CONSTANT(ns_mask, 0)};
    ns_walk_state(&walk, &config->options, state);
}

const ns_group_kind NS_GROUP_KIND(NS_WORD_BITS) = {NS_GROUP_LANES, sizeof(ns_state), run, operate,
                                                   copy};
