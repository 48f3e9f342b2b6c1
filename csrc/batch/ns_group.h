/* A group is one node for as many seeds as a register has lanes. ns_group.c is compiled for each
 * kernel and each width, and the loop over a schedule calls it through this table. */
#ifndef NS_GROUP_H
#define NS_GROUP_H

#include "ns_config.h"
#include "ns_source.h"

/* A chunk is the trials that a kernel takes at a time: few enough to stay in the first-level cache,
 * and to count in a byte. */
#define NS_CHUNK (NS_LANES == 1 ? 128 : 64)

/* Arrays [trial][NS_LANES], from the group's first lane. A signal that the task does not need may
 * hold anything. */
typedef struct {
    const ns_flag *labels;
    const int32_t *codes;
    const uint32_t *inputs;
    const ns_flag *feedback;
    uint32_t *out;
} ns_chunk;

typedef struct {
    int32_t lanes;
    size_t bytes; /* of a group's state */
    void (*run)(const ns_config *config, void *state, uint8_t task, int32_t count, ns_chunk chunk);
    /* `pair` is [word][NS_LANES], from the group's first lane. */
    void (*operate)(const ns_config *config, void *state, uint8_t operation, uint8_t index,
                    int32_t *pair);
    /* `words` is [word][lanes], and aligned. */
    void (*copy)(const ns_config *config, void *state, int32_t *words, int32_t count, bool writes);
} ns_group_kind;

#define NS_PASTE(a, b) NS_JOIN(a, _, b)
#define NS_GROUP_KIND(bits) NS_PASTE(NS_KERNEL, bits)
extern const ns_group_kind NS_GROUP_KIND(16), NS_GROUP_KIND(32);

#endif
