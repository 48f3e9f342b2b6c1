#include "ns_commands.h"

/* The top four bits of a command's first byte. The low four are its first argument. */
enum { WRITE = 1, READ, COMMIT, TRIALS, TELL, ASK, SAMPLE };

static bool move_words(ns_node *node, bool writing, uint8_t section, ns_cursor *request,
                       ns_cursor *reply) {
    uint16_t index = (uint16_t)ns_take_word(request);
    for (uint8_t count = ns_take_byte(request); count > 0; count--, index++) {
        if (!writing) {
            ns_put_word(reply, (uint32_t)ns_node_read(node, section, index));
        } else if (!ns_node_write(node, section, index, (int32_t)ns_take_word(request))) {
            return false;
        }
    }
    return true;
}

static uint32_t take_signal(ns_cursor *request, uint8_t present, uint8_t bits) {
    return present != 0 ? ns_take_bits(request, bits) : 0;
}

static bool run_trials(ns_node *node, uint8_t signals, ns_cursor *request, ns_cursor *reply) {
    const ns_options *options = &node->config.options;
    const uint8_t task = ns_take_byte(request);
    const uint8_t result_bits = (task & NS_PIVOT) != 0 ? options->inputs : (task & NS_DECIDE) != 0;
    if (!node->ready || (ns_node_needs(node, task) & ~signals) != 0) {
        return false;
    }
    reply->mask = 0;
    for (uint8_t count = ns_take_byte(request); count > 0; count--) {
        const bool label = take_signal(request, signals & NS_LABEL, 1) != 0;
        const uint32_t code = take_signal(request, signals & NS_CODE, options->code_bits)
                              << (32 - options->code_bits);
        const uint32_t inputs = take_signal(request, signals & NS_INPUTS, options->inputs);
        const bool feedback = take_signal(request, signals & NS_FEEDBACK, 1) != 0;
        if (request->overrun) {
            return false;
        }
        ns_put_bits(reply, ns_node_trial(node, task, label, (int32_t)code, inputs, feedback),
                    result_bits);
    }
    return true;
}

static bool operate(ns_node *node, bool telling, uint8_t operation, ns_cursor *request,
                    ns_cursor *reply) {
    const uint8_t index = ns_take_byte(request);
    ns_pair pair;
    for (uint8_t i = 0; i < 2; i++) {
        pair.word[i][0] = telling ? (int32_t)ns_take_word(request) : 0;
    }
    if (request->overrun || !ns_node_operate(node, operation, index, &pair)) {
        return false;
    }
    if (!telling) {
        ns_put_word(reply, (uint32_t)pair.word[0][0]);
        ns_put_word(reply, (uint32_t)pair.word[1][0]);
    }
    return true;
}

static bool sample(const ns_board *board, uint8_t channel, ns_cursor *reply) {
    bool pressed = false;
    if (channel >= board->adc_channels) {
        return false;
    }
    ns_put_word(reply, board->sample(board->context, channel, &pressed));
    ns_put_byte(reply, pressed);
    return true;
}

bool ns_run_command(ns_endpoint *endpoint, ns_cursor *request, ns_cursor *reply) {
    const uint8_t first = ns_take_byte(request);
    const uint8_t command = first >> 4;
    const uint8_t argument = first & 0x0Fu;
    ns_node *node = &endpoint->node;
    if (command == TRIALS) {
        return run_trials(node, argument, request, reply);
    }
    if (command == WRITE || command == READ) {
        return move_words(node, command == WRITE, argument, request, reply);
    }
    if (command == TELL || command == ASK) {
        return operate(node, command == TELL, argument, request, reply);
    }
    if (command == COMMIT) {
        return ns_node_commit(node);
    }
    return command == SAMPLE && sample(endpoint->board, argument, reply);
}
