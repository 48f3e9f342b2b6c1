#include "ns_commands.h"

enum { SAMPLE = 1 };

static bool sample(const ns_board *board, ns_cursor *request, ns_cursor *reply) {
    const uint8_t channel = ns_take_byte(request);
    bool pressed = false;
    if (channel >= board->adc_channels) {
        return false;
    }
    ns_put_word(reply, board->sample(board->context, channel, &pressed));
    ns_put_byte(reply, pressed);
    return true;
}

bool ns_run_command(ns_endpoint *endpoint, ns_cursor *request, ns_cursor *reply) {
    return ns_take_byte(request) == SAMPLE && sample(endpoint->board, request, reply);
}
