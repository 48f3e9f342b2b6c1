/* The receive ring of a port: its interrupt puts, and ns_port_receive takes.
 *
 * Each index is one byte and has one writer, so neither side needs a lock.
 */
#ifndef NS_RING_H
#define NS_RING_H

#include <stdbool.h>
#include <stdint.h>

#if NS_BUFFER_BYTES > 255 || (NS_BUFFER_BYTES & (NS_BUFFER_BYTES + 1)) != 0
#error "The buffer must be one less than a power of two, and at most 255."
#endif

static volatile struct {
    uint8_t newest;
    uint8_t taken;
    uint8_t bytes[NS_BUFFER_BYTES + 1];
} ns_ring;

static inline bool ns_ring_is_empty(void) {
    return ns_ring.newest == ns_ring.taken;
}

/* A full ring drops the byte. The frame then fails its CRC, and the host sends it again. */
static inline void ns_ring_put(const uint8_t byte) {
    const uint8_t slot = (uint8_t)((ns_ring.newest + 1U) & NS_BUFFER_BYTES);
    if (slot != ns_ring.taken) {
        ns_ring.bytes[slot] = byte;
        ns_ring.newest = slot;
    }
}

/* The ring must not be empty. */
static inline uint8_t ns_ring_take(void) {
    const uint8_t slot = (uint8_t)((ns_ring.taken + 1U) & NS_BUFFER_BYTES);
    const uint8_t byte = ns_ring.bytes[slot];
    ns_ring.taken = slot;
    return byte;
}

#endif
