/* The primary's part on the bus: it has the nodes decide, learn, exchange and save.
 *
 * What the nodes do, and in which order, comes as tables from the schedule that the PC runs. */
#ifndef NS_PRIMARY_H
#define NS_PRIMARY_H

#include "ns_bus.h"

#define NS_PRIMARY (NS_BUS_NODES - 1)
#define NS_RESEND_MS 25u
#define NS_PATIENCE_MS 500u               /* after which a node that does not answer is missing */
#define NS_SLOW_PATIENCE_MS 4000u         /* for an exchange's search, or a save */
#define NS_SAVE_AFTER_MS 2000u            /* without a label */
#define NS_SAVE_EVERY_MS UINT32_C(900000) /* while labels keep coming */

/* The columns of the tables. */
enum { NS_READER, NS_POSITION };
enum { NS_WHO, NS_WHAT, NS_INDEX, NS_MAILBOX };

typedef enum {
    NS_UNLABELLED,
    NS_BY_PERSON,   /* the label goes through ns_teacher.h */
    NS_BY_REFERENCE /* labels come as often as their events do, so each sample is a trial */
} ns_labelling;

/* All zeros is a primary that has just started. */
typedef struct {
    ns_bus bus;
    ns_teacher teacher;
    bool present[NS_BUS_NODES];
    uint8_t sequences[NS_BUS_NODES];
    bool bits[NS_BUS_NODES];
    bool unsaved;
    bool save_failed;
    uint32_t labelled_at;
    uint32_t saved_at;
} ns_primary;

static inline ns_bus_message ns_request_to(uint8_t node, uint8_t command, uint8_t first,
                                           uint8_t second) {
    const ns_bus_message request = {node, 0, command, first, second, {{0, 0}}};
    return request;
}

/* Replaces a request with its answer. Returns false, and marks the node missing, if none comes. */
static inline bool ns_ask(ns_primary *primary, ns_bus_message *request, uint16_t patience_ms) {
    const uint8_t node = request->node;
    if (node == NS_PRIMARY) {
        ns_bus_carry_out(&primary->bus, request);
        return true;
    }
    request->sequence = ++primary->sequences[node];
    const uint32_t start = ns_board_milliseconds();
    for (uint32_t sent = start; sent - start < patience_ms; sent = ns_board_milliseconds()) {
        ns_bus_send(request);
        while (ns_board_milliseconds() - sent < NS_RESEND_MS) {
            ns_bus_message heard;
            if (!ns_bus_receive(&primary->bus, &heard)) {
                continue;
            }
            if (heard.command == NS_BUS_ANSWER && heard.node == node &&
                heard.sequence == request->sequence) {
                *request = heard;
                return true;
            }
            ns_bus_hear(&primary->bus, &heard);
        }
    }
    primary->present[node] = false;
    return false;
}

static inline bool ns_all_present(const ns_primary *primary) {
    bool all = true;
    for (uint8_t node = 0; node != NS_PRIMARY; node++) {
        all = all && primary->present[node];
    }
    return all;
}

static inline void ns_drop_samples(ns_primary *primary) {
    const ns_teacher empty = {0, {0, 0}, {0, 0}, {false, false}};
    primary->teacher = empty;
}

static inline void ns_invite_the_missing(ns_primary *primary) {
    for (uint8_t node = 0; node != NS_PRIMARY; node++) {
        if (!primary->present[node]) {
            ns_bus_message join = ns_request_to(node, NS_BUS_JOIN, 0, 0);
            join.pair.word[0] = (int32_t)NS_BUS_IDENTITY;
            primary->present[node] = ns_ask(primary, &join, 1);
            ns_drop_samples(primary);
        }
    }
}

/* Gives every node that is present the same request. Returns false if any gave a 1, or nothing. */
static inline bool ns_ask_all(ns_primary *primary, uint8_t command, uint8_t first,
                              uint16_t patience_ms) {
    bool done = true;
    for (uint8_t node = 0; node < NS_BUS_NODES; node++) {
        if (node == NS_PRIMARY || primary->present[node]) {
            ns_bus_message request = ns_request_to(node, command, first, 0);
            done = ns_ask(primary, &request, patience_ms) && request.pair.word[0] == 0 && done;
        }
    }
    return done;
}

/* A node's pattern of input bits. A missing input is taken to agree with most of the others: a
 * plain 0 would silence a reader that needs all its inputs to alarm. */
static inline int32_t ns_inputs_of(const ns_primary *primary, uint8_t reader) {
    uint32_t ones = 0, missing = 0;
    int votes = 0;
    for (uint8_t node = 0; node != NS_PRIMARY; node++) {
        if (NS_ROM_BYTE(ns_wires[node][NS_READER]) == reader) {
            const uint32_t mark = UINT32_C(1) << NS_ROM_BYTE(ns_wires[node][NS_POSITION]);
            if (!primary->present[node]) {
                missing |= mark;
            } else if (primary->bits[node]) {
                ones |= mark;
                votes++;
            } else {
                votes--;
            }
        }
    }
    return (int32_t)(votes > 0 ? ones | missing : ones);
}

/* All sample and decide. Returns whether any sample differs from the newest of this label. */
static inline bool ns_decide_together(ns_primary *primary, bool label) {
    ns_bus *bus = &primary->bus;
    bool differs = false;
    bus->sample_number = (uint8_t)(bus->sample_number % 255u + 1u); /* a new node holds 0 */
    bus->readings[NS_LIVE] = ns_board_sample();
    for (uint8_t node = 0; node < NS_BUS_NODES; node++) {
        ns_bus_message request =
            ns_request_to(node, NS_BUS_DECIDE, bus->sample_number, bus->fault ? NS_FLAG_FAULT : 0);
        request.pair.word[0] = ns_inputs_of(primary, node);
        request.pair.word[1] = ns_newest_of(&primary->teacher, label);
        if ((node == NS_PRIMARY || primary->present[node]) &&
            ns_ask(primary, &request, NS_PATIENCE_MS)) {
            primary->bits[node] = request.pair.word[0] != 0;
            differs = differs || request.pair.word[1] != 0;
        }
    }
    return differs;
}

/* Estimates and sensitivities go from node to node by way of the primary's mailboxes. */
static inline void ns_exchange_together(ns_primary *primary) {
    ns_pair mail[NS_BUS_NODES] = {{{0, 0}}};
    for (uint16_t step = 0; step != NS_BUS_EXCHANGE_STEPS && ns_all_present(primary); step++) {
        const uint8_t *row = ns_exchange_steps[step];
        ns_pair *mailbox = &mail[NS_ROM_BYTE(row[NS_MAILBOX])];
        ns_bus_message request =
            ns_request_to(NS_ROM_BYTE(row[NS_WHO]), NS_BUS_OPERATE, NS_ROM_BYTE(row[NS_WHAT]),
                          NS_ROM_BYTE(row[NS_INDEX]));
        request.pair = *mailbox;
        (void)ns_ask(primary, &request, NS_SLOW_PATIENCE_MS);
        *mailbox = request.pair;
    }
}

/* One trial. It ends early if a node goes missing, since the others would learn a wrong network. */
static inline void ns_learn_together(ns_primary *primary, uint8_t slot, bool label) {
    uint32_t pivots[NS_BUS_NODES] = {0};
    for (uint16_t step = 0; step < NS_BUS_TRIAL_STEPS && ns_all_present(primary); step++) {
        const uint8_t node = NS_ROM_BYTE(ns_trial_steps[step][NS_WHO]);
        const uint8_t task = NS_ROM_BYTE(ns_trial_steps[step][NS_WHAT]);
        const uint32_t of_reader = pivots[NS_ROM_BYTE(ns_wires[node][NS_READER])];
        const bool pivotal =
            node == NS_PRIMARY || (of_reader >> NS_ROM_BYTE(ns_wires[node][NS_POSITION]) & 1u) != 0;
        ns_bus_message request = ns_request_to(node, NS_BUS_TRIAL, task, slot);
        request.pair.word[0] = ns_inputs_of(primary, node);
        request.pair.word[1] = (label ? NS_FLAG_H1 : 0) | (pivotal ? NS_FLAG_PIVOTAL : 0);
        (void)ns_ask(primary, &request, NS_PATIENCE_MS);
        if ((task & NS_PIVOT) != 0) {
            pivots[node] = (uint32_t)request.pair.word[0];
        } else if ((task & NS_DECIDE) != 0) {
            primary->bits[node] = request.pair.word[0] != 0;
        }
    }
    primary->unsaved = true;
    if (ns_node_is_due()) {
        ns_exchange_together(primary);
    }
}

static inline void ns_save_if_due(ns_primary *primary) {
    const uint32_t now = ns_board_milliseconds();
    if (!primary->unsaved) {
        primary->saved_at = now;
    } else if (now - primary->labelled_at >= NS_SAVE_AFTER_MS ||
               now - primary->saved_at >= NS_SAVE_EVERY_MS) {
        primary->save_failed = !ns_ask_all(primary, NS_BUS_SAVE, 0, NS_SLOW_PATIENCE_MS);
        primary->unsaved = false;
    }
}

/* Every node forgets all its training. The records stay until the new training is saved. */
static inline void ns_start_over_together(ns_primary *primary) {
    if (ns_all_present(primary)) {
        (void)ns_ask_all(primary, NS_BUS_START_OVER, 0, NS_PATIENCE_MS);
        ns_drop_samples(primary);
        primary->unsaved = false;
    }
}

/* One round: the network decides, into `bus.bit`, and learns from the label if it has one. */
static inline void ns_lead(ns_primary *primary, ns_labelling labelling, bool label) {
    uint8_t slot;
    ns_invite_the_missing(primary);
    const bool differs = ns_decide_together(primary, label);
    if (labelling != NS_UNLABELLED && ns_all_present(primary)) {
        if (labelling == NS_BY_REFERENCE) {
            ns_learn_together(primary, NS_LIVE, label);
        } else if (ns_teacher_keeps(&primary->teacher, label, differs)) {
            (void)ns_ask_all(primary, NS_BUS_KEEP, ns_newest_of(&primary->teacher, label),
                             NS_PATIENCE_MS);
            while (ns_teacher_gives(&primary->teacher, NS_BUS_PRIOR, &slot)) {
                ns_learn_together(primary, slot, ns_label_of_slot(slot));
            }
        }
        primary->labelled_at = ns_board_milliseconds();
    }
    ns_save_if_due(primary);
    primary->bus.fault = !ns_all_present(primary) || primary->save_failed;
}

#endif
