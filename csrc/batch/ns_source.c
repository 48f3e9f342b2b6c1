/* The draws for Python, one seed at a time. */
#include "ns_draw.h"
#include "ns_fates.h"

void ns_source_labels(const ns_source *source, uint64_t first_seed, int32_t seeds, uint32_t first,
                      int32_t count, uint8_t *labels) {
    ns_trials trials;
    for (int32_t seed = 0; seed < seeds; seed++) {
        ns_seed_trials(&trials, first_seed + (uint64_t)seed);
        for (int32_t at = 0; at < count; at += NS_MAX_BLOCK) {
            const int32_t part = ns_at_most(count - at, NS_MAX_BLOCK);
            ns_draw_trials(source, &trials, first + (uint32_t)at, part);
            for (int32_t trial = 0; trial < part; trial++) {
                labels[(int64_t)seed * count + at + trial] = trials.labels[trial][0] != 0;
            }
        }
    }
}

void ns_source_codes(const ns_source *source, uint64_t first_seed, int32_t seeds, uint32_t first,
                     int32_t count, int32_t node, int32_t *codes) {
    ns_trials trials;
    ns_keys keys;
    int32_t drawn[NS_MAX_BLOCK][1];
    for (int32_t seed = 0; seed < seeds; seed++) {
        ns_seed_trials(&trials, first_seed + (uint64_t)seed);
        ns_set_keys(&keys, first_seed + (uint64_t)seed, NS_CODE_STREAM(node));
        for (int32_t at = 0; at < count; at += NS_MAX_BLOCK) {
            const int32_t part = ns_at_most(count - at, NS_MAX_BLOCK);
            ns_draw_trials(source, &trials, first + (uint32_t)at, part);
            ns_draw_codes(source, node, &keys, &trials, 0, part, drawn);
            memcpy(codes + (int64_t)seed * count + at, drawn, (size_t)part * sizeof(int32_t));
        }
    }
}

void ns_radio_fates(const ns_radio *radio, uint64_t first_seed, int32_t seeds, uint32_t first,
                    int32_t count, int32_t node, int32_t kind, uint8_t *fates) {
    ns_channel channel;
    for (int32_t seed = 0; seed < seeds; seed++) {
        ns_seed_channel(&channel, radio, first_seed + (uint64_t)seed, node, kind);
        ns_draw_fates(&channel, first, count, (uint8_t (*)[1])(fates + (int64_t)seed * count));
    }
}
