/* FE310-G002, as on the SiFive HiFive1 Rev B, run straight from its 16 MHz crystal.
 *
 * Addresses, pins and the interrupt number are from SiFive's freedom-e-sdk
 * (bsp/sifive-hifive1-revb: core.dts and metal-platform.h). Fields are from the drivers of
 * SiFive's freedom-metal, named below.
 */
#include "ns_bare.h"
#include "ns_port.h"
#include "ns_ring.h"

/* sifive_fe310-g000_hfrosc.c, _hfxosc.c and _pll.c */
#define PRCI_HFROSCCFG NS_REGISTER(0x10008000U)
#define PRCI_HFXOSCCFG NS_REGISTER(0x10008004U)
#define PRCI_PLLCFG NS_REGISTER(0x10008008U)
#define PRCI_PLLOUTDIV NS_REGISTER(0x1000800CU)
#define OSCILLATOR_ENABLE NS_BIT(30)
#define OSCILLATOR_READY NS_BIT(31)
#define PLL_SELECT NS_BIT(16)
#define PLL_FROM_CRYSTAL NS_BIT(17)
#define PLL_BYPASS NS_BIT(18)
#define PLL_DIVIDE_BY_1 NS_BIT(8)

#define GPIO_IOF_EN NS_REGISTER(0x10012038U)
#define GPIO_IOF_SEL NS_REGISTER(0x1001203CU)
#define UART_PINS (NS_BIT(16) | NS_BIT(17))

/* sifive_uart0.c */
#define UART_TXDATA NS_REGISTER(0x10013000U)
#define UART_RXDATA NS_REGISTER(0x10013004U)
#define UART_TXCTRL NS_REGISTER(0x10013008U)
#define UART_RXCTRL NS_REGISTER(0x1001300CU)
#define UART_IE NS_REGISTER(0x10013010U)
#define UART_DIV NS_REGISTER(0x10013018U)
#define TXDATA_FULL NS_BIT(31)
#define RXDATA_EMPTY NS_BIT(31)
#define CTRL_ENABLE NS_BIT(0)
#define IE_RXWM NS_BIT(1)
#define UART_IRQ 3U

#define PLIC_PRIORITY(irq) NS_REGISTER(0x0C000000U + 4U * (irq))
#define PLIC_ENABLE(word) NS_REGISTER(0x0C002000U + 4U * (word))
#define PLIC_THRESHOLD NS_REGISTER(0x0C200000U)
#define PLIC_CLAIM NS_REGISTER(0x0C200004U)

/* The RISC-V privileged specification */
#define MSTATUS_MIE NS_BIT(3)
#define MIE_EXTERNAL NS_BIT(11)

/* The board's bootloader jumps here. */
NS_FIRST_IN_FLASH __attribute__((naked)) static void reset(void) {
    __asm__ volatile("csrci mstatus, 8\n"
                     "la sp, ns_stack_top\n"
                     "j ns_start");
}

__attribute__((interrupt, aligned(64))) static void uart_interrupt(void) {
    const uint32_t claimed = PLIC_CLAIM;
    for (uint32_t data = UART_RXDATA; (data & RXDATA_EMPTY) == 0U; data = UART_RXDATA) {
        ns_ring_put((uint8_t)data);
    }
    PLIC_CLAIM = claimed;
}

static void start_oscillator(volatile uint32_t *const oscillator) {
    *oscillator |= OSCILLATOR_ENABLE;
    while ((*oscillator & OSCILLATOR_READY) == 0U) {
    }
}

/* The bootloader may have left any clock running. The ring oscillator carries the core while the
 * other path is changed. */
static void switch_to_crystal(void) {
    start_oscillator(&PRCI_HFROSCCFG);
    PRCI_PLLCFG &= ~PLL_SELECT;
    start_oscillator(&PRCI_HFXOSCCFG);
    PRCI_PLLCFG |= PLL_FROM_CRYSTAL | PLL_BYPASS;
    PRCI_PLLOUTDIV = PLL_DIVIDE_BY_1;
    PRCI_PLLCFG |= PLL_SELECT;
}

void ns_port_init(void) {
    switch_to_crystal();
    UART_DIV = (NS_CLOCK_HZ + NS_BAUD / 2U) / NS_BAUD - 1U; /* 138 for 115,200: 0.08% slow */
    UART_TXCTRL = CTRL_ENABLE;
    UART_RXCTRL = CTRL_ENABLE;
    UART_IE = IE_RXWM;
    GPIO_IOF_SEL &= ~UART_PINS;
    GPIO_IOF_EN |= UART_PINS;

    PLIC_ENABLE(0U) = NS_BIT(UART_IRQ);
    PLIC_ENABLE(1U) = 0U;
    PLIC_PRIORITY(UART_IRQ) = 1U;
    PLIC_THRESHOLD = 0U;
    __asm__ volatile("csrw mtvec, %0" ::"r"(uart_interrupt));
    __asm__ volatile("csrw mie, %0" ::"r"(MIE_EXTERNAL));
    __asm__ volatile("csrs mstatus, %0" ::"r"(MSTATUS_MIE));
}

uint8_t ns_port_receive(void) {
    /* WFI wakes for a masked interrupt too, so a byte that comes after the test is not slept on. */
    while (ns_ring_is_empty()) {
        __asm__ volatile("csrc mstatus, %0" ::"r"(MSTATUS_MIE) : "memory");
        if (ns_ring_is_empty()) {
            __asm__ volatile("wfi");
        }
        __asm__ volatile("csrs mstatus, %0" ::"r"(MSTATUS_MIE) : "memory");
    }
    return ns_ring_take();
}

void ns_port_send(const uint8_t byte) {
    while ((UART_TXDATA & TXDATA_FULL) != 0U) {
    }
    UART_TXDATA = byte;
}
