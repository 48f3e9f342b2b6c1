#include "ns_node.h"

#include <stddef.h>

#include "ns_operate.h"
#include "ns_trial.h"
#include "ns_valid.h"

#define NS_WORD_BYTES sizeof(int32_t)

uint16_t ns_node_words(const ns_node *node, uint8_t section) {
    const ns_options *options = &node->config.options;
    if (section == NS_OPTIONS) {
        return sizeof(ns_options);
    }
    if (section == NS_LAWS) {
        return (uint16_t)((offsetof(ns_laws, table) + options->rows * sizeof(ns_row)) /
                          NS_WORD_BYTES);
    }
    const uint8_t slots = node->ready ? ns_slot_count(options) : 0;
    return (uint16_t)((offsetof(ns_state, slots) + slots * sizeof(ns_slot)) / NS_WORD_BYTES);
}

/* Where a word lies in a node, or sizeof(ns_node) past the capacity. */
static size_t place(uint8_t section, uint16_t index) {
    if (section == NS_OPTIONS && index < sizeof(ns_options)) {
        return offsetof(ns_node, config.options) + index;
    }
    if (section == NS_LAWS && index < sizeof(ns_laws) / NS_WORD_BYTES) {
        return offsetof(ns_node, config.laws) + index * NS_WORD_BYTES;
    }
    if (section == NS_STATE && index < sizeof(ns_state) / NS_WORD_BYTES) {
        return offsetof(ns_node, learner.state) + index * NS_WORD_BYTES;
    }
    return sizeof(ns_node);
}

bool ns_node_write(ns_node *node, uint8_t section, uint16_t index, int32_t word) {
    const size_t offset = place(section, index);
    if (offset == sizeof(ns_node)) {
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

int32_t ns_node_read(const ns_node *node, uint8_t section, uint16_t index) {
    const size_t offset = place(section, index);
    if (offset == sizeof(ns_node)) {
        return 0;
    }
    const uint8_t *byte = (const uint8_t *)node + offset;
    return section == NS_OPTIONS ? *byte : *(const int32_t *)(const void *)byte;
}

bool ns_node_valid(const ns_node *node) {
    return ns_config_valid(&node->config) &&
           ns_state_valid(&node->config.options, &node->learner.state);
}

bool ns_node_commit(ns_node *node) {
    node->learner.pace.until = 0;
    node->ready = ns_node_valid(node);
    return node->ready;
}

uint8_t ns_node_needs(const ns_node *node, uint8_t task) {
    return ns_needs(&node->config.options, node->learner.state.clock.frozen != 0, task);
}

uint32_t ns_node_trial(ns_node *node, uint8_t task, bool label, int32_t code, uint32_t inputs,
                       bool feedback) {
    const ns_bit label_bit = label ? 1 : 0;
    const ns_bit feedback_bit = feedback ? 1 : 0;
    const ns_signals trial = {&label_bit, &code, &inputs, &feedback_bit};
    uint32_t out = 0;
    if (node->ready) {
        ns_trial(&node->config, &node->learner, task, &trial, &out);
    }
    return out;
}

bool ns_node_operate(ns_node *node, uint8_t operation, uint8_t index, ns_pair *pair) {
    if (!node->ready || !ns_can_operate(&node->config.options, operation, index)) {
        return false;
    }
    ns_operate(&node->config, &node->learner, operation, index, pair);
    return true;
}
