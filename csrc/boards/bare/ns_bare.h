/* For ports that link no C library: the start-up that image.ld and start.c provide. */
#ifndef NS_BARE_H
#define NS_BARE_H

#include <stdint.h>

#define NS_REGISTER(address) (*(volatile uint32_t *)(address))
#define NS_BIT(position) (UINT32_C(1) << (position))

/* Goes first in flash: a vector table, or the first instructions. */
#define NS_FIRST_IN_FLASH __attribute__((section(".first"), used))

extern uint32_t ns_stack_top[];

/* Sets up static storage and calls main. The stack pointer must be valid. */
__attribute__((noreturn, used)) void ns_start(void);

#endif
