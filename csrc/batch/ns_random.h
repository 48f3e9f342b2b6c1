/* Random words for NS_LANES seeds at a time. A word is a keyed hash of its index, so it needs no
 * state, and a loop vectorises along seeds. Each use has a stream of its own, which gives the keys.
 */
#ifndef NS_RANDOM_H
#define NS_RANDOM_H

#include <stdint.h>

#include "ns_compiler.h"

#ifndef NS_LANES
#define NS_LANES 1
#endif
#define NS_DRAW_STEP static NS_ALWAYS_INLINE
#define NS_DRAW_LOOP static NS_NEVER_INLINE

#define NS_LABEL_STREAM 0u
#define NS_CODE_STREAM(node) (1u + 2u * (uint32_t)(node))
#define NS_NODE_STREAM(node) (2u + 2u * (uint32_t)(node))
#define NS_WRONG_LABEL_STREAM UINT32_C(0x40000000)
#define NS_FACTOR_STREAM UINT32_C(0x40000001)
#define NS_DITHER_STREAM(node) (UINT32_C(0x40000002) + (uint32_t)(node))
#define NS_RADIO_STREAMS UINT32_C(0x80000000)

/* The finaliser of Steele, Lea and Flood's SplitMix generator. */
NS_DRAW_STEP uint64_t ns_scramble(uint64_t value) {
    value = (value ^ (value >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94D049BB133111EB);
    return value ^ (value >> 31);
}

NS_DRAW_STEP uint64_t ns_stream_key(uint64_t seed, uint32_t stream) {
    const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15);
    return ns_scramble(ns_scramble(seed + golden) + golden * (stream + 1u));
}

typedef struct {
    uint32_t mask[NS_LANES];
    uint32_t factor[NS_LANES]; /* odd */
} ns_keys;

NS_DRAW_STEP void ns_set_keys(ns_keys *keys, uint64_t first_seed, uint32_t stream) {
    for (int lane = 0; lane < NS_LANES; lane++) {
        const uint64_t key = ns_stream_key(first_seed + (uint64_t)lane, stream);
        keys->mask[lane] = (uint32_t)key;
        keys->factor[lane] = (uint32_t)(key >> 32) | 1u;
    }
}

/* The part of the hash that all lanes share. The multipliers are from Wellons's hash search. */
NS_DRAW_STEP uint32_t ns_hash_trial(uint32_t trial) {
    trial = (trial ^ (trial >> 16)) * UINT32_C(0x7FEB352D);
    trial = (trial ^ (trial >> 15)) * UINT32_C(0x846CA68B);
    return trial ^ (trial >> 16);
}

/* Each stream permutes the hashed trial in its own way. So its words are as good as the hash, and
 * the top bits of two streams, which are those that count, are independent. */
NS_DRAW_STEP uint32_t ns_random_word(const ns_keys *keys, int lane, uint32_t hashed_trial) {
    return (hashed_trial ^ keys->mask[lane]) * keys->factor[lane];
}

#endif
