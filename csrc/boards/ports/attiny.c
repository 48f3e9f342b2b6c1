/* ATtiny25, 45 and 85, for simavr alone. They have no UART, so two general purpose registers stand
 * in for one, and simavr/chip.c is at their other end. */
#include <avr/interrupt.h>
#include <avr/sleep.h>

#include "ns_port.h"

#define DATA GPIOR0
#define HAS_BYTE GPIOR1

void ns_port_init(void) {
    sleep_enable();
    sei();
}

uint8_t ns_port_receive(void) {
    while (!HAS_BYTE) {
        sleep_cpu();
    }
    HAS_BYTE = false;
    return DATA;
}

void ns_port_send(const uint8_t byte) {
    DATA = byte;
}
