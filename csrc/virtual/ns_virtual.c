#include "ns_virtual.h"

#include <string.h>

static void collect(void *context, uint8_t byte) {
    ns_virtual *self = context;
    self->output[self->output_length++] = byte;
}

void ns_virtual_init(ns_virtual *self, uint16_t receive_buffer) {
    memset(self, 0, sizeof *self);
    self->board.name = "virtual";
    self->board.receive_buffer = receive_buffer;
    self->board.send = collect;
    self->board.context = self;
    ns_endpoint_init(&self->endpoint);
}

size_t ns_virtual_exchange(ns_virtual *self, const uint8_t *input, size_t length, uint8_t *output) {
    self->output = output;
    self->output_length = 0;
    for (size_t i = 0; i < length; i++) {
        ns_endpoint_receive(&self->endpoint, &self->board, input[i]);
    }
    return self->output_length;
}
