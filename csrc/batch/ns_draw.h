/* Draws trials for NS_LANES seeds at a time. Arrays are [trial][lane].
 *
 * Seed an ns_trials once. For each block call ns_draw_trials, and then ns_draw_codes for each
 * sensor. */
#ifndef NS_DRAW_H
#define NS_DRAW_H

#include <stddef.h>
#include <string.h>

#include "ns_random.h"
#include "ns_source.h"

#define NS_DRAWS 256 /* inverted at a time */

NS_DRAW_STEP int32_t ns_at_most(int32_t value, int32_t limit) {
    return value < limit ? value : limit;
}

/* Where a word falls in a law's table: the piece's index, then 18 bits of the way along it. The
 * word's sign picks a tail, and its size is a chance within it. As a float, the size's exponent
 * and leading bits index pieces that grow finer towards the far end. */
NS_DRAW_STEP uint32_t ns_place(uint32_t label, uint32_t word) {
    const float chance = (float)(int32_t)word;
    uint32_t bits;
    memcpy(&bits, &chance, sizeof bits);
    return (bits & UINT32_C(0x0FFFFFFF)) | ((2u * label + (word >> 31)) << 28);
}

typedef struct {
    uint32_t piece[NS_DRAWS];
    float along[NS_DRAWS];
} ns_places;

#ifdef NS_PLAIN_C
#define NS_WIDTH 1

NS_DRAW_STEP void ns_invert(const ns_piece *pieces, int32_t count, const ns_places *places,
                            int32_t *codes) {
    for (int32_t at = 0; at < count; at++) {
        const ns_piece piece = pieces[places->piece[at]];
        codes[at] = piece.base + (int32_t)(piece.slope * places->along[at]);
    }
}
#else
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

NS_DRAW_STEP double ns_fetch(const ns_piece *piece) {
    double both;
    memcpy(&both, piece, sizeof both);
    return both;
}

/* base + slope * along, for a count that is rounded up to NS_WIDTH. */
NS_DRAW_STEP void ns_invert(const ns_piece *pieces, int32_t count, const ns_places *places,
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
#endif

/* Each pass over a recording visits every row once, from a random row and with a random stride.
 * The rows are stored shuffled, so neighbours in time are not neighbours in training. */
NS_DRAW_STEP void ns_pick_rows(const ns_source *source, const ns_keys *keys, uint32_t first,
                               int32_t count, uint32_t (*restrict rows)[NS_LANES]) {
    const uint32_t total = source->rows;
    uint32_t stride[NS_LANES];
    for (int32_t done = 0; done < count;) {
        const uint32_t pass = (first + (uint32_t)done) / total;
        const uint32_t within = (first + (uint32_t)done) % total;
        const int32_t end = ns_at_most(count, done + (int32_t)(total - within));
        for (int lane = 0; lane < NS_LANES; lane++) {
            const uint32_t choice = ns_random_word(keys, lane, ns_hash_trial(2u * pass));
            const uint32_t start = ns_random_word(keys, lane, ns_hash_trial(2u * pass + 1u));
            stride[lane] = source->strides[((uint64_t)choice * source->stride_count) >> 32];
            rows[done][lane] = (uint32_t)((start + (uint64_t)stride[lane] * within) % total);
        }
        for (done++; done < end; done++) {
            for (int lane = 0; lane < NS_LANES; lane++) {
                const uint32_t next = rows[done - 1][lane] + stride[lane];
                rows[done][lane] = next >= total ? next - total : next;
            }
        }
    }
}

/* Draws from the laws in `pieces`, of which `truth` picks one. `values` needs room for a multiple
 * of NS_WIDTH. */
NS_DRAW_LOOP void ns_draw_by_chance(const ns_piece *pieces, const ns_keys *keys, uint32_t first,
                                    int32_t count, const uint32_t *truth, int32_t *values) {
    ns_places places NS_ALIGNED;
    for (int32_t done = 0; done < count; done += NS_DRAWS / NS_LANES) {
        const int32_t part = ns_at_most(count - done, NS_DRAWS / NS_LANES);
        for (int32_t trial = 0; trial < part; trial++) {
            const uint32_t hashed = ns_hash_trial(first + (uint32_t)(done + trial));
            for (int lane = 0; lane < NS_LANES; lane++) {
                const uint32_t place = ns_place(truth[(done + trial) * NS_LANES + lane],
                                                ns_random_word(keys, lane, hashed));
                places.piece[trial * NS_LANES + lane] = place >> 18;
                places.along[trial * NS_LANES + lane] = (float)(int32_t)(place & 0x3FFFFu);
            }
        }
        for (int32_t spare = part * NS_LANES; spare % NS_WIDTH != 0; spare++) {
            places.piece[spare] = 0;
            places.along[spare] = 0;
        }
        ns_invert(pieces, part * NS_LANES, &places, &values[done * NS_LANES]);
    }
}

/* Turns normal scores into codes. Many binary searches go side by side, to hide their latency. */
NS_DRAW_LOOP void ns_search_scores(const ns_sensor_source *sensor, int32_t count,
                                   const uint32_t *truth, int32_t *restrict values) {
    const int32_t *starts = sensor->scores;
    const int32_t size = 1 << sensor->search_steps;
    int32_t found[NS_DRAWS];
    for (int32_t done = 0; done < count; done += NS_DRAWS) {
        const int32_t part = ns_at_most(count - done, NS_DRAWS);
        for (int32_t at = 0; at < part; at++) {
            found[at] = (int32_t)truth[done + at] * size;
        }
        for (int32_t step = size / 2; step > 0; step /= 2) {
            for (int32_t at = 0; at < part; at++) {
                found[at] += step & -(int32_t)(starts[found[at] + step] <= values[done + at]);
            }
        }
        for (int32_t at = 0; at < part; at++) {
            const ns_piece piece = sensor->pieces[found[at]];
            const float along = (float)(values[done + at] - starts[found[at]]);
            values[done + at] = piece.base + (int32_t)(piece.slope * along);
        }
    }
}

/* A changing value on one trial. Moves *ramp on to the ramp that holds then. */
NS_DRAW_STEP double ns_follow(const ns_ramp **ramp, uint32_t trial) {
    while ((*ramp)[1].first <= trial) {
        ++*ramp;
    }
    return (*ramp)->value + (*ramp)->slope * (double)(trial - (*ramp)->first);
}

NS_DRAW_STEP int32_t ns_nearest_code(double value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : (int32_t)value;
}

/* Shifts or replaces codes, and then clips them to the converter's own range. */
NS_DRAW_LOOP void ns_drift(const ns_sensor_source *sensor, uint32_t first, int32_t count,
                           int32_t (*restrict codes)[NS_LANES]) {
    const ns_ramp *ramp = sensor->drift;
    const int32_t spare_bits = sensor->spare_bits;
    const int32_t top = INT32_MAX >> spare_bits;
    for (int32_t trial = 0; trial < count; trial++) {
        const double value = ns_follow(&ramp, first + (uint32_t)trial);
        /* A code was rounded down, so rounding its shift up keeps a sum that lies on an edge. */
        int32_t shift = ns_nearest_code(value, -INT32_MAX, INT32_MAX - 1);
        shift += shift < value;
        int32_t low = ns_nearest_code(-1.0 - top - shift, INT32_MIN, INT32_MAX);
        int32_t high = ns_nearest_code((double)top - shift, INT32_MIN, INT32_MAX);
        if (ramp->stuck) {
            low = high = ns_nearest_code(value, -1 - top, top);
            shift = 0;
        }
        for (int lane = 0; lane < NS_LANES; lane++) {
            const int32_t code = ns_at_most(codes[trial][lane], high);
            codes[trial][lane] =
                (int32_t)((uint32_t)((code < low ? low : code) + shift) << spare_bits);
        }
    }
}

/* Adds noise that is uniform over `width` codes and centred on 0. The converter clips the sum. */
NS_DRAW_LOOP void ns_dither(const ns_keys *keys, uint32_t width, uint32_t first, int32_t count,
                            int32_t (*restrict codes)[NS_LANES]) {
    for (int32_t trial = 0; trial < count; trial++) {
        const uint32_t hashed = ns_hash_trial(first + (uint32_t)trial);
        for (int lane = 0; lane < NS_LANES; lane++) {
            const uint64_t noise = ((uint64_t)ns_random_word(keys, lane, hashed) * width) >> 32;
            const int64_t sum = codes[trial][lane] + (int64_t)noise - (int64_t)(width / 2u);
            codes[trial][lane] = ns_nearest_code((double)sum, INT32_MIN, INT32_MAX);
        }
    }
}

/* A block of trials: its labels, and what else its sensors share. */
typedef struct {
    ns_flag labels[NS_MAX_BLOCK][NS_LANES]; /* as the nodes are told them */
    uint32_t truth[NS_MAX_BLOCK][NS_LANES];
    uint32_t rows[NS_MAX_BLOCK][NS_LANES];
    int32_t factor[NS_MAX_BLOCK][NS_LANES];
    ns_keys label_keys;
    ns_keys wrong_label_keys;
    ns_keys factor_keys;
    uint64_t first_seed;
    uint32_t first;
} NS_ALIGNED ns_trials;

NS_DRAW_LOOP void ns_seed_trials(ns_trials *trials, uint64_t first_seed) {
    trials->first_seed = first_seed;
    ns_set_keys(&trials->label_keys, first_seed, NS_LABEL_STREAM);
    ns_set_keys(&trials->wrong_label_keys, first_seed, NS_WRONG_LABEL_STREAM);
    ns_set_keys(&trials->factor_keys, first_seed, NS_FACTOR_STREAM);
}

NS_DRAW_STEP void ns_draw_truth(const ns_source *source, ns_trials *restrict trials,
                                int32_t count) {
    const ns_ramp *prior = source->prior;
    if (source->rows > 0) {
        ns_pick_rows(source, &trials->label_keys, trials->first, count, trials->rows);
        for (int32_t trial = 0; trial < count; trial++) {
            for (int lane = 0; lane < NS_LANES; lane++) {
                trials->truth[trial][lane] = source->labels[trials->rows[trial][lane]];
            }
        }
        return;
    }
    for (int32_t trial = 0; trial < count; trial++) {
        const uint32_t number = trials->first + (uint32_t)trial;
        const uint32_t h1_below = prior ? (uint32_t)ns_follow(&prior, number) : source->h1_below;
        const uint32_t hashed = ns_hash_trial(number);
        for (int lane = 0; lane < NS_LANES; lane++) {
            trials->truth[trial][lane] =
                ns_random_word(&trials->label_keys, lane, hashed) < h1_below;
        }
    }
}

/* Draws `count` trials, at most NS_MAX_BLOCK, from number `first`. */
NS_DRAW_LOOP void ns_draw_trials(const ns_source *restrict source, ns_trials *restrict trials,
                                 uint32_t first, int32_t count) {
    const uint32_t *truth = (const uint32_t *)&trials->truth;
    ns_flag *labels = (ns_flag *)&trials->labels;
    trials->first = first;
    ns_draw_truth(source, trials, count);
    for (int32_t at = 0; at < count * NS_LANES; at++) {
        labels[at] = (ns_flag) - (ns_flag)truth[at];
    }
    for (int32_t trial = 0; source->wrong_below > 0 && trial < count; trial++) {
        const uint32_t hashed = ns_hash_trial(first + (uint32_t)trial);
        for (int lane = 0; lane < NS_LANES; lane++) {
            const uint32_t word = ns_random_word(&trials->wrong_label_keys, lane, hashed);
            trials->labels[trial][lane] ^= (ns_flag) - (word >> 1 < source->wrong_below);
        }
    }
    if (source->common_factor) {
        ns_draw_by_chance(source->common_factor, &trials->factor_keys, first, count, truth,
                          (int32_t *)&trials->factor);
    }
}

/* Draws a sensor's codes on `count` of a block's trials, from its trial `at`. The keys are those of
 * NS_CODE_STREAM(node). With one lane, `codes` needs room for a multiple of NS_WIDTH trials. */
NS_DRAW_LOOP void ns_draw_codes(const ns_source *source, int32_t node, const ns_keys *keys,
                                const ns_trials *trials, int32_t at, int32_t count,
                                int32_t (*restrict codes)[NS_LANES]) {
    const ns_sensor_source *sensor = &source->sensors[node];
    const uint32_t first = trials->first + (uint32_t)at;
    const uint32_t *truth = (const uint32_t *)&trials->truth[at];
    if (sensor->recorded) {
        const volatile int32_t *recorded =
            sensor->recorded; /* plain loads beat a vector's gather */
        for (int32_t trial = 0; trial < count; trial++) {
            for (int lane = 0; lane < NS_LANES; lane++) {
                codes[trial][lane] = recorded[(int32_t)trials->rows[at + trial][lane]];
            }
        }
    } else if (sensor->scores) {
        ns_draw_by_chance(source->own_score, keys, first, count, truth, (int32_t *)codes);
        for (int32_t trial = 0; source->common_factor && trial < count; trial++) {
            for (int lane = 0; lane < NS_LANES; lane++) {
                codes[trial][lane] += trials->factor[at + trial][lane];
            }
        }
        ns_search_scores(sensor, count * NS_LANES, truth, (int32_t *)codes);
    } else {
        ns_draw_by_chance(sensor->pieces, keys, first, count, truth, (int32_t *)codes);
    }
    if (sensor->drift) {
        ns_drift(sensor, first, count, codes);
    }
    if (sensor->dither > 0) {
        ns_keys dither_keys;
        ns_set_keys(&dither_keys, trials->first_seed, NS_DITHER_STREAM(node));
        ns_dither(&dither_keys, sensor->dither, first, count, codes);
    }
}

#endif
