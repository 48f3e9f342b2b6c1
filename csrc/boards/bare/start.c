/* The little of a C library that a freestanding program needs. */
#include <stddef.h>

#include "ns_bare.h"

extern uint8_t ns_data_image[], ns_data_start[], ns_data_end[], ns_bss_end[];

int main(void);

/* The compiler calls these two to copy and clear structs, at times only after link-time
 * optimisation has dropped whatever looked unused. */
__attribute__((used)) void *memcpy(void *to, const void *from, size_t size) {
    while (size-- > 0U) {
        ((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    }
    return to;
}

__attribute__((used)) void *memset(void *to, int value, size_t size) {
    while (size-- > 0U) {
        ((uint8_t *)to)[size] = (uint8_t)value;
    }
    return to;
}

void ns_start(void) {
    memcpy(ns_data_start, ns_data_image, (uintptr_t)ns_data_end - (uintptr_t)ns_data_start);
    memset(ns_data_end, 0, (uintptr_t)ns_bss_end - (uintptr_t)ns_data_end);
    __asm__ volatile("" ::: "memory"); /* the compiler cannot see that those were the statics */
    main();
    for (;;) {
    }
}
