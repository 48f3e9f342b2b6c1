/* A chain of frames that is only reached through a pointer, and ends in libgcc. */
#include "ns_port.h"

static volatile uint64_t dividend = UINT64_MAX, divisor = 1000003;

__attribute__((noinline)) static uint8_t inner(void) {
    volatile uint8_t scratch[300];
    scratch[0] = (uint8_t)(dividend / divisor);
    return scratch[0];
}

static uint8_t outer(void) {
    volatile uint8_t scratch[40];
    scratch[0] = inner();
    return scratch[0];
}

static uint8_t (*volatile hook)(void) = outer;

int main(void) {
    ns_port_init();
    for (;;) {
        ns_port_send(hook());
        ns_port_receive();
    }
}
