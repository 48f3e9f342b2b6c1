/* What a chip must provide. Everything else in the firmware is shared.
 *
 * The board's file supplies NS_CLOCK_HZ, NS_BAUD and NS_BUFFER_BYTES as defines, and NS_ADC_BITS
 * if the port has a converter.
 */
#ifndef NS_PORT_H
#define NS_PORT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps a function whole and under its own name: the cost counters find it by its symbol. */
#define NS_LANDMARK __attribute__((noinline, noclone, used))

/* Starts the clock, and the UART at 8N1 with its receive interrupt. */
NS_LANDMARK void ns_port_init(void);

/* Returns the oldest unread byte, and sleeps while there is none. Up to NS_BUFFER_BYTES wait
 * without loss, however long the caller computes. */
NS_LANDMARK uint8_t ns_port_receive(void);

/* Waits until the UART has taken the byte. */
NS_LANDMARK void ns_port_send(uint8_t byte);

#ifdef NS_ADC_BITS
/* One conversion, in counts. */
uint16_t ns_port_read_adc(uint8_t channel);

/* True while the label button is held. */
bool ns_port_button(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
