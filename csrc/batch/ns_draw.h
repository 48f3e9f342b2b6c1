/* Draws. A random word is a keyed hash of the trial's index, so it needs no state, and a loop
 * vectorises along seeds or along trials. Arrays are [trial][lane]. */
#ifndef NS_DRAW_H
#define NS_DRAW_H

#include <string.h>

#include "ns_batch.h"

#define NS_LABEL_STREAM 0u
#define NS_CODE_STREAM(node) (1u + 2u * (uint32_t)(node))
#define NS_NODE_STREAM(node) (2u + 2u * (uint32_t)(node))

#define NS_TAIL_PIECES (NS_TAIL_OCTAVES * NS_OCTAVE_PIECES)

/* The finaliser of Steele, Lea and Flood's SplitMix generator. */
NS_INLINE uint64_t ns_scramble(uint64_t value) {
    value = (value ^ (value >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94D049BB133111EB);
    return value ^ (value >> 31);
}

NS_INLINE uint64_t ns_stream_key(uint64_t seed, uint32_t stream) {
    const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15);
    return ns_scramble(ns_scramble(seed + golden) + golden * (stream + 1u));
}

typedef struct {
    uint32_t low[NS_LANES];
    uint32_t high[NS_LANES];
} ns_keys;

NS_INLINE void ns_set_keys(ns_keys *keys, uint64_t first_seed, uint32_t stream) {
    NS_EACH_LANE (lane) {
        const uint64_t key = ns_stream_key(first_seed + (uint64_t)lane, stream);
        keys->low[lane] = (uint32_t)key;
        keys->high[lane] = (uint32_t)(key >> 32);
    }
}

/* The part of the hash that all lanes share. The multipliers are from Wellons's hash search. */
NS_INLINE uint32_t ns_hash_trial(uint32_t trial) {
    trial = (trial ^ (trial >> 16)) * UINT32_C(0x7FEB352D);
    trial = (trial ^ (trial >> 15)) * UINT32_C(0x846CA68B);
    return trial ^ (trial >> 16);
}

NS_INLINE uint32_t ns_random_word(const ns_keys *keys, ns_lane lane, uint32_t hashed_trial) {
    uint32_t word = (hashed_trial ^ keys->low[lane]) * UINT32_C(0x21F0AAAD);
    word = ((word ^ (word >> 15)) + keys->high[lane]) * UINT32_C(0x735A2D97);
    return word ^ (word >> 15);
}

/* Inverts a law. The word's top bit picks a tail, and the rest is a chance within it. As a float,
 * that chance's exponent and leading bits index pieces that grow finer towards the far end. */
NS_INLINE int32_t ns_invert(const ns_piece *pieces, ns_bit label, uint32_t word) {
    const float chance = (float)(int32_t)((word & UINT32_C(0x7FFFFFFF)) | 1u);
    int32_t bits;
    memcpy(&bits, &chance, sizeof bits);
    bits = ns_min(bits - (127 << 23), (NS_TAIL_OCTAVES << 23) - 1);
    const int32_t tail = (int32_t)(2u * label + (word >> 31));
    const int32_t index = tail * NS_TAIL_PIECES + (bits >> 18);
    return pieces[index].base + (int32_t)(pieces[index].slope * (float)(bits & 0x3FFFF));
}

/* Each pass over a recording visits every row once, from a random row and with a random stride.
 * The rows are stored shuffled, so neighbours in time are not neighbours in training. */
NS_INLINE void ns_pick_rows(const ns_source *source, const ns_keys *keys, uint32_t first,
                            int32_t count, uint32_t rows[][NS_LANES]) {
    const uint32_t total = source->rows;
    uint32_t stride[NS_LANES];
    for (int32_t done = 0; done < count;) {
        const uint32_t pass = (first + (uint32_t)done) / total;
        const uint32_t within = (first + (uint32_t)done) % total;
        const int32_t end = ns_min(count, done + (int32_t)(total - within));
        NS_EACH_LANE (lane) {
            const uint32_t choice = ns_random_word(keys, lane, ns_hash_trial(2u * pass));
            const uint32_t start = ns_random_word(keys, lane, ns_hash_trial(2u * pass + 1u));
            stride[lane] = source->strides[((uint64_t)choice * source->stride_count) >> 32];
            rows[done][lane] = (uint32_t)((start + (uint64_t)stride[lane] * within) % total);
        }
        for (done++; done < end; done++) {
            NS_EACH_LANE (lane) {
                const uint32_t next = rows[done - 1][lane] + stride[lane];
                rows[done][lane] = next >= total ? next - total : next;
            }
        }
    }
}

/* Draws labels with the label stream's keys. For a recording it also sets `rows`. */
NS_INLINE void ns_draw_lane_labels(const ns_source *source, const ns_keys *keys, uint32_t first,
                                   int32_t count, uint32_t rows[][NS_LANES],
                                   ns_bit labels[][NS_LANES]) {
    const uint32_t h1_below = source->h1_below;
    const uint8_t *recorded = source->labels;
    if (source->rows > 0) {
        ns_pick_rows(source, keys, first, count, rows);
        for (int32_t trial = 0; trial < count; trial++) {
            NS_EACH_LANE (lane) {
                labels[trial][lane] = recorded[rows[trial][lane]];
            }
        }
        return;
    }
    for (int32_t trial = 0; trial < count; trial++) {
        const uint32_t hashed = ns_hash_trial(first + (uint32_t)trial);
        NS_EACH_LANE (lane) {
            labels[trial][lane] = ns_random_word(keys, lane, hashed) < h1_below ? 1 : 0;
        }
    }
}

/* Draws a node's codes with its own keys, from the labels or from the rows. */
NS_INLINE void ns_draw_lane_codes(const ns_source *source, int32_t node, const ns_keys *keys,
                                  uint32_t first, int32_t count, uint32_t rows[][NS_LANES],
                                  ns_bit labels[][NS_LANES], int32_t codes[][NS_LANES]) {
    if (source->rows > 0) {
        const int32_t *recorded = source->codes[node];
        for (int32_t trial = 0; trial < count; trial++) {
            NS_EACH_LANE (lane) {
                codes[trial][lane] = recorded[(int32_t)rows[trial][lane]];
            }
        }
        return;
    }
    const ns_piece *pieces = source->pieces[node];
    for (int32_t trial = 0; trial < count; trial++) {
        const uint32_t hashed = ns_hash_trial(first + (uint32_t)trial);
        NS_EACH_LANE (lane) {
            codes[trial][lane] =
                ns_invert(pieces, labels[trial][lane], ns_random_word(keys, lane, hashed));
        }
    }
}

#endif
