/* What every Cortex-M port shares. Addresses are those of Arm's CMSIS core_cm0.h and core_cm4.h. */
#ifndef NS_CORTEX_M_H
#define NS_CORTEX_M_H

#include "ns_bare.h"
#include "ns_ring.h"

#define NVIC_ISER(word) NS_REGISTER(0xE000E100U + 4U * (word))
#define SCB_AIRCR NS_REGISTER(0xE000ED0CU)
#define AIRCR_RESET_REQUEST (0x05FA0000U | NS_BIT(2))

typedef union {
    uint32_t *stack;
    void (*handler)(void);
} ns_vector;

/* The vector table, up to the one interrupt that the port uses. */
#define NS_VECTORS(irq, on_irq)                                                                    \
    NS_FIRST_IN_FLASH static const ns_vector vectors[] = {{.stack = ns_stack_top},                 \
                                                          {.handler = ns_start},                   \
                                                          {.handler = fault_interrupt},            \
                                                          {.handler = fault_interrupt},            \
                                                          [16 + (irq)] = {.handler = (on_irq)}}

/* The host notices a reset and restores the node; a hung one would end the run. */
static void fault_interrupt(void) {
    SCB_AIRCR = AIRCR_RESET_REQUEST;
    for (;;) {
    }
}

static inline void ns_enable_irq(const uint32_t irq) {
    NVIC_ISER(irq / 32U) = NS_BIT(irq % 32U);
}

/* WFI wakes for a masked interrupt too, so a byte that comes after the test is not slept on. */
static inline void ns_sleep_until_received(void) {
    while (ns_ring_is_empty()) {
        __asm__ volatile("cpsid i" ::: "memory");
        if (ns_ring_is_empty()) {
            __asm__ volatile("wfi");
        }
        __asm__ volatile("cpsie i" ::: "memory");
    }
}

#endif
