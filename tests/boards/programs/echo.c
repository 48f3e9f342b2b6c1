/* Echoes each byte, but computes for a long time after a 0xFF, while the ring must hold the rest.
 */
#include "ns_port.h"

static volatile uint8_t greeting = '>'; /* initialised data, which start-up must copy */
static volatile uint32_t spins;         /* and data that it must clear */

int main(void) {
    ns_port_init();
    ns_port_send((uint8_t)(greeting + spins));
    for (;;) {
        const uint8_t byte = ns_port_receive();
        for (spins = 0; byte == 0xFF && spins < 20000; spins++) {
        }
        ns_port_send(byte);
    }
}
