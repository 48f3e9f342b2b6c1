/* A node whose formats and role are set at run time: what the firmware and the PC both run.
 *
 *     static ns_node node;                      zeroed, so not yet ready
 *     ns_node_write(&node, section, index, word);   for the options, the laws, then the state
 *     ns_node_commit(&node);
 *     ns_node_trial(&node, task, ...);  ns_node_operate(&node, operation, ...);
 *
 * Every function is safe on any arguments. None allocates, and none loops on data. A node's future
 * depends on nothing but its three sections, so reading and writing them saves and restores it. */
#ifndef NS_NODE_H
#define NS_NODE_H

#include "ns_types.h"

/* Words are numbered in the order of the struct's members. An option is one byte. */
enum { NS_OPTIONS, NS_LAWS, NS_STATE, NS_SECTIONS };

typedef struct {
    bool ready; /* committed, and not written since */
    ns_config config;
    ns_learner learner;
} ns_node;

/* How many words of a section are in use, by the options. */
uint16_t ns_node_words(const ns_node *node, ns_small section);

/* Returns false, and does nothing, for an index past the node's capacity. */
bool ns_node_write(ns_node *node, ns_small section, uint16_t index, int32_t word);

/* Gives 0 past the node's capacity. */
int32_t ns_node_read(const ns_node *node, ns_small section, uint16_t index);

/* Whether the config is possible within the capacities, and the state keeps its invariants. Trials
 * and operations leave a valid node valid. */
bool ns_node_valid(const ns_node *node);

/* Makes a valid node ready, and returns whether it is. */
bool ns_node_commit(ns_node *node);

/* The sum of the signals that a task reads, from NS_LABEL, NS_CODE, NS_INPUTS and NS_FEEDBACK. Of a
 * code, only the top options.code_bits bits are read. */
ns_small ns_node_needs(const ns_node *node, ns_small task);

/* Carries out a task on one trial. Pass 0 for signals that it does not need. Gives the node's bit
 * for NS_DECIDE, or a bit for each input for NS_PIVOT. A node that is not ready gives 0. */
uint32_t ns_node_trial(ns_node *node, ns_small task, bool label, int32_t code, uint32_t inputs,
                       bool feedback);

/* Returns false, and does nothing, if the node is not ready or has no such operation or index. */
bool ns_node_operate(ns_node *node, ns_small operation, ns_small index, ns_pair *pair);

#endif
