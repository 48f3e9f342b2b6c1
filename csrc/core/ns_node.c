#include "ns_node.h"

#include <stddef.h>

#include "ns_operate.h"
#include "ns_trial.h"
#include "ns_valid.h"

#define NS_WORD_BYTES sizeof(int32_t)

uint16_t ns_node_words(const ns_node *node, ns_small section) {
    const ns_options *options = &node->config.options;
    if (section == NS_OPTIONS) {
        return sizeof(ns_options);
    }
    if (section == NS_LAWS) {
        return (uint16_t)((offsetof(ns_laws, table) + options->rows * sizeof(ns_row)) /
                          NS_WORD_BYTES);
    }
    const ns_small slots = node->ready ? ns_slot_count(options) : 0;
    return (uint16_t)((offsetof(ns_state, slots) + slots * sizeof(ns_slot)) / NS_WORD_BYTES);
}

/* Where a word lies in a node, or 0 past the capacity. */
static size_t offset_of(ns_small section, uint16_t index) {
    if (section == NS_OPTIONS && index < sizeof(ns_options)) {
        return offsetof(ns_node, config.options) + index;
    }
    if (section == NS_LAWS && index < sizeof(ns_laws) / NS_WORD_BYTES) {
        return offsetof(ns_node, config.laws) + index * NS_WORD_BYTES;
    }
    if (section == NS_STATE && index < sizeof(ns_state) / NS_WORD_BYTES) {
        return offsetof(ns_node, learner.state) + index * NS_WORD_BYTES;
    }
    return 0;
}

bool ns_node_write(ns_node *node, ns_small section, uint16_t index, int32_t word) {
    const size_t offset = offset_of(section, index);
    if (offset == 0) {
        return false;
    }
    uint8_t *byte = (uint8_t *)node + offset;
    if (section == NS_OPTIONS) {
        *byte = (uint8_t)word;
    } else {
        *(int32_t *)(void *)byte = word;
    }
    node->ready = false;
    return true;
}

int32_t ns_node_read(const ns_node *node, ns_small section, uint16_t index) {
    const size_t offset = offset_of(section, index);
    if (offset == 0) {
        return 0;
    }
    const uint8_t *byte = (const uint8_t *)node + offset;
    return section == NS_OPTIONS ? *byte : *(const int32_t *)(const void *)byte;
}

/* Checks the words in order. The last `record` bounds of a table serve each row or slot in turn.
 * Out of line, its ceilings are on the stack only while it runs. */
NS_OUTLINE bool all_valid(const ns_node *node) {
    const ns_options *options = &node->config.options;
    if (!ns_options_valid(options)) {
        return false;
    }
    uint32_t ceilings[NS_TO_POWER];
    ns_set_ceilings(options, &node->learner.state, ceilings);
    for (ns_small section = NS_LAWS; section <= NS_STATE; section++) {
        const bool laws = section == NS_LAWS;
        const NS_TABLE uint8_t *bounds = laws ? ns_law_bounds : ns_state_bounds;
        const ns_small length = laws ? sizeof ns_law_bounds : sizeof ns_state_bounds;
        const ns_small record = (laws ? sizeof(ns_row) : sizeof(ns_slot)) / NS_WORD_BYTES;
        const uint8_t *byte =
            laws ? (const uint8_t *)&node->config.laws : (const uint8_t *)&node->learner.state;
        ns_small records = laws ? options->rows : ns_slot_count(options);
        for (ns_small at = 0; records > 0 || at < length - record; byte += NS_WORD_BYTES) {
            if (!ns_word_valid(options, ceilings, *(const int32_t *)(const void *)byte,
                               bounds[at])) {
                return false;
            }
            if (++at == length) {
                at -= record;
                records--;
            }
        }
    }
    return true;
}

bool ns_node_valid(const ns_node *node) {
    return all_valid(node);
}

bool ns_node_commit(ns_node *node) {
    node->learner.pace.until = 0;
    node->ready = ns_node_valid(node);
    return node->ready;
}

ns_small ns_node_needs(const ns_node *node, ns_small task) {
    return ns_needs(&node->config.options, ns_is_frozen(&node->learner.state), task);
}

uint32_t ns_node_trial(ns_node *node, ns_small task, bool label, int32_t code, uint32_t inputs,
                       bool feedback) {
    if (!node->ready) {
        return 0;
    }
    return ns_learner_trial(&node->config, &node->learner, task, label, code, inputs, feedback);
}

bool ns_node_operate(ns_node *node, ns_small operation, ns_small index, ns_pair *pair) {
    if (!node->ready || !ns_can_operate(&node->config.options, operation, index)) {
        return false;
    }
    ns_operate(&node->config, &node->learner, operation, index, pair);
    return true;
}
