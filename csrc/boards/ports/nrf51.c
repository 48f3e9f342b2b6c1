/* nRF51822, as on the BBC micro:bit v1.
 *
 * Every address, field and value is from Nordic's register description, nrf51.svd.
 */
#include "ns_cortex_m.h"
#include "ns_port.h"

#define CLOCK_TASKS_HFCLKSTART NS_REGISTER(0x40000000U)
#define CLOCK_EVENTS_HFCLKSTARTED NS_REGISTER(0x40000100U)

#define UART(offset) NS_REGISTER(0x40002000U + (offset))
#define UART_TASKS_STARTRX UART(0x000U)
#define UART_TASKS_STARTTX UART(0x008U)
#define UART_EVENTS_RXDRDY UART(0x108U)
#define UART_EVENTS_TXDRDY UART(0x11CU)
#define UART_INTENSET UART(0x304U)
#define UART_ENABLE UART(0x500U)
#define UART_PSELTXD UART(0x50CU)
#define UART_PSELRXD UART(0x514U)
#define UART_RXD UART(0x518U)
#define UART_TXD UART(0x51CU)
#define UART_BAUDRATE UART(0x524U)
#define UART_IRQ 2U
#define INTEN_RXDRDY NS_BIT(2)
#define ENABLE_ENABLED 4U

#define GPIO_OUTSET NS_REGISTER(0x50000508U)
#define GPIO_PIN_CNF(pin) NS_REGISTER(0x50000700U + 4U * (pin))
#define PIN_OUTPUT 3U
#define PIN_INPUT 0U

#define TIMER0_TASKS_START NS_REGISTER(0x40008000U)

/* To the USB interface chip: TGT_TX and TGT_RX in mbed's PinNames.h for the micro:bit. */
#define TX_PIN 24U
#define RX_PIN 25U

/* The register is baud / clock in units of 2^-32, to 20 bits. 115,200 gives the listed
 * Baud115200, 0x01D7E000. */
#define BAUDRATE ((uint32_t)((((uint64_t)NS_BAUD << 32) / NS_CLOCK_HZ + 0x800U) & 0xFFFFF000U))

static void uart_interrupt(void) {
    while (UART_EVENTS_RXDRDY != 0U) {
        UART_EVENTS_RXDRDY = 0U; /* first, because reading RXD raises it for the next byte */
        ns_ring_put((uint8_t)UART_RXD);
    }
}

NS_VECTORS(UART_IRQ, uart_interrupt);

void ns_port_init(void) {
    /* The crystal: the RC oscillator that runs from reset is too loose for a UART. */
    CLOCK_TASKS_HFCLKSTART = 1U;
    while (CLOCK_EVENTS_HFCLKSTARTED == 0U) {
    }
    GPIO_OUTSET = NS_BIT(TX_PIN);
    GPIO_PIN_CNF(TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(RX_PIN) = PIN_INPUT;
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    UART_BAUDRATE = BAUDRATE;
    UART_ENABLE = ENABLE_ENABLED;
    UART_INTENSET = INTEN_RXDRDY;
    UART_TASKS_STARTTX = 1U;
    UART_TASKS_STARTRX = 1U;
    ns_enable_irq(UART_IRQ);
    /* Unused, but starting it makes QEMU look at its serial line now, and not a second later. */
    TIMER0_TASKS_START = 1U;
}

uint8_t ns_port_receive(void) {
    ns_sleep_until_received();
    return ns_ring_take();
}

void ns_port_send(const uint8_t byte) {
    UART_TXD = byte;
    while (UART_EVENTS_TXDRDY == 0U) {
    }
    UART_EVENTS_TXDRDY = 0U;
}
