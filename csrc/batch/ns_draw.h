/* Draws. A random word is a keyed hash of the trial's index, so it needs no state, and a loop
 * vectorises along seeds or along trials. Arrays are [trial][lane]. */
#ifndef NS_DRAW_H
#define NS_DRAW_H

#include <string.h>

#include "ns_processor.h"

#include "ns_batch.h"

#define NS_LABEL_STREAM 0u
#define NS_CODE_STREAM(node) (1u + 2u * (uint32_t)(node))
#define NS_NODE_STREAM(node) (2u + 2u * (uint32_t)(node))

#define NS_DRAWS 256 /* inverted at a time */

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
    uint32_t mask[NS_LANES];
    uint32_t factor[NS_LANES]; /* odd */
} ns_keys;

NS_INLINE void ns_set_keys(ns_keys *keys, uint64_t first_seed, uint32_t stream) {
    NS_EACH_LANE (lane) {
        const uint64_t key = ns_stream_key(first_seed + (uint64_t)lane, stream);
        keys->mask[lane] = (uint32_t)key;
        keys->factor[lane] = (uint32_t)(key >> 32) | 1u;
    }
}

/* The part of the hash that all lanes share. The multipliers are from Wellons's hash search. */
NS_INLINE uint32_t ns_hash_trial(uint32_t trial) {
    trial = (trial ^ (trial >> 16)) * UINT32_C(0x7FEB352D);
    trial = (trial ^ (trial >> 15)) * UINT32_C(0x846CA68B);
    return trial ^ (trial >> 16);
}

/* Each stream permutes the hashed trial in its own way. So its words are as good as the hash, and
 * the top bits of two streams, which are those that count, are independent. */
NS_INLINE uint32_t ns_random_word(const ns_keys *keys, ns_lane lane, uint32_t hashed_trial) {
    return (hashed_trial ^ keys->mask[lane]) * keys->factor[lane];
}

/* Where a word falls in a law's table: the piece's index, then 18 bits of the way along it. The
 * word's sign picks a tail, and its size is a chance within it. As a float, the size's exponent
 * and leading bits index pieces that grow finer towards the far end. */
NS_INLINE uint32_t ns_place(ns_bit label, uint32_t word) {
    const float chance = (float)(int32_t)word;
    uint32_t bits;
    memcpy(&bits, &chance, sizeof bits);
    return (bits & UINT32_C(0x0FFFFFFF)) | ((2u * label + (word >> 31)) << 28);
}

typedef struct {
    uint32_t piece[NS_DRAWS];
    float along[NS_DRAWS];
} ns_places;

/* Compilers would gather each half of a piece. Fetching whole pieces, in an order that two cheap
 * shuffles can sort, takes half the time. */
#ifdef __AVX2__
#define NS_WIDTH 8
#define NS_FIRST_PIECES(get) get(0), get(1), get(4), get(5)
#define NS_OTHER_PIECES(get) get(2), get(3), get(6), get(7)
#define NS_BASES 0, 2, 8, 10, 4, 6, 12, 14
#define NS_SLOPES 1, 3, 9, 11, 5, 7, 13, 15
#else
#define NS_WIDTH 4
#define NS_FIRST_PIECES(get) get(0), get(1)
#define NS_OTHER_PIECES(get) get(2), get(3)
#define NS_BASES 0, 2, 4, 6
#define NS_SLOPES 1, 3, 5, 7
#endif
#ifdef __clang__
#define NS_SHUFFLE __builtin_shufflevector
#else
#define NS_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ns_words){__VA_ARGS__})
#endif

typedef double ns_pieces __attribute__((vector_size(4 * NS_WIDTH)));
typedef float ns_floats __attribute__((vector_size(4 * NS_WIDTH)));
typedef int32_t ns_words __attribute__((vector_size(4 * NS_WIDTH)));

NS_INLINE double ns_fetch(const ns_piece *piece) {
    double both;
    memcpy(&both, piece, sizeof both);
    return both;
}

/* base + slope * along, for a count that is rounded up to NS_WIDTH. */
NS_INLINE void ns_invert(const ns_piece *pieces, int32_t count, const ns_places *places,
                         int32_t *codes) {
#define NS_PIECE(offset) ns_fetch(&pieces[places->piece[at + (offset)]])
    for (int32_t at = 0; at < count; at += NS_WIDTH) {
        const ns_floats first = (ns_floats)(ns_pieces){NS_FIRST_PIECES(NS_PIECE)};
        const ns_floats other = (ns_floats)(ns_pieces){NS_OTHER_PIECES(NS_PIECE)};
        ns_floats along;
        memcpy(&along, &places->along[at], sizeof along);
        const ns_words rise =
            __builtin_convertvector(NS_SHUFFLE(first, other, NS_SLOPES) * along, ns_words);
        const ns_words code = (ns_words)NS_SHUFFLE(first, other, NS_BASES) + rise;
        memcpy(&codes[at], &code, sizeof code);
    }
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
NS_OUTLINE void ns_draw_lane_labels(const ns_source *source, const ns_keys *keys, uint32_t first,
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

/* Draws a node's codes with its own keys, from the labels or from the rows. `codes` needs room for
 * a multiple of NS_WIDTH. */
NS_OUTLINE void ns_draw_lane_codes(const ns_source *source, int32_t node, const ns_keys *keys,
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
    ns_places places __attribute__((aligned(64)));
    for (int32_t done = 0; done < count; done += NS_DRAWS / NS_LANES) {
        const int32_t part = ns_min(count - done, NS_DRAWS / NS_LANES);
        for (int32_t trial = 0; trial < part; trial++) {
            const uint32_t hashed = ns_hash_trial(first + (uint32_t)(done + trial));
            NS_EACH_LANE (lane) {
                const uint32_t place =
                    ns_place(labels[done + trial][lane], ns_random_word(keys, lane, hashed));
                places.piece[trial * NS_LANES + lane] = place >> 18;
                places.along[trial * NS_LANES + lane] = (float)(int32_t)(place & 0x3FFFFu);
            }
        }
        for (int32_t spare = part * NS_LANES; spare % NS_WIDTH != 0; spare++) {
            places.piece[spare] = 0;
            places.along[spare] = 0;
        }
        ns_invert(source->pieces[node], part * NS_LANES, &places, codes[done]);
    }
}

#endif
