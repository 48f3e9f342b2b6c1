/* Answers each request, an operation and four words, with the core's result. */
#include "ns_fixed.h"
#include "ns_port.h"

static int32_t receive_word(void) {
    uint32_t word = 0;
    for (uint8_t shift = 0; shift < 32; shift += 8) {
        word |= (uint32_t)ns_port_receive() << shift;
    }
    return (int32_t)word;
}

static uint32_t compute(uint8_t operation, int32_t a, int32_t b, int32_t c, int32_t d) {
    bool overflowed;
    switch (operation) {
    case 'f':
        return ns_fit(a, b, c);
    case '+':
        return ns_add(a, b, c, d, &overflowed);
    case 'o':
        ns_add(a, b, c, d, &overflowed);
        return overflowed;
    case 'n':
        return ns_narrow(a, b, c);
    case '*':
        return ns_multiply(a, b);
    case '/':
        return ns_ratio(a, b);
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
