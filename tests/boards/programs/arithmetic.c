/* Answers each request, an operation and four words, with the core's result. */
#include "ns_port.h"
#include "ns_step.h"

static int32_t receive_word(void) {
    uint32_t word = 0;
    for (uint8_t shift = 0; shift < 32; shift += 8) {
        word |= (uint32_t)ns_port_receive() << shift;
    }
    return (int32_t)word;
}

static uint32_t compute(uint8_t operation, int32_t a, int32_t b, int32_t c, int32_t d) {
    switch (operation) {
    case 's':
        return ns_saturate(a, b);
    case '+': {
        const ns_options options = {.overflow = d, .threshold = {c, 0}};
        ns_common common = {.random = 0};
        ns_threshold threshold = {a, 0};
        ns_move(&options, &common, &threshold, (ns_step){b, 0}, true);
        return threshold.value;
    }
    case 'n':
        return ns_round(ns_split_of(a, -b), d, c, 0).whole;
    case '<':
        return ns_shift(a, b);
    case '*':
        return ns_times(a, b);
    case 'r':
        return ns_next_random(a);
    case 'l':
        return ns_log2(a);
    case 'e':
        return ns_exp2(a);
    default:
        return ns_distance(a, b);
    }
}

int main(void) {
    ns_port_init();
    ns_port_send('>');
    for (;;) {
        const uint8_t operation = ns_port_receive();
        const int32_t a = receive_word();
        const int32_t b = receive_word();
        const int32_t c = receive_word();
        const uint32_t result = compute(operation, a, b, c, receive_word());
        for (uint8_t shift = 0; shift < 32; shift += 8) {
            ns_port_send((uint8_t)(result >> shift));
        }
    }
}
