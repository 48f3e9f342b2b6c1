/* Draws what a radio does to each message. Seed an ns_channel once, and call ns_draw_fates. */
#ifndef NS_FATES_H
#define NS_FATES_H

#include "ns_random.h"
#include "ns_source.h"

/* One kind of message on one node's radio. */
typedef struct {
    ns_keys drop_keys;
    ns_keys flip_keys;
    uint32_t drop_below;
    uint32_t flip_below;
} ns_channel;

NS_DRAW_LOOP void ns_seed_channel(ns_channel *channel, const ns_radio *radio, uint64_t first_seed,
                                  int32_t node, int32_t kind) {
    const uint32_t stream = NS_RADIO_STREAMS + 2u * (uint32_t)(node * NS_MESSAGE_KINDS + kind);
    const uint64_t seed = first_seed + ns_scramble(radio->seed);
    ns_set_keys(&channel->drop_keys, seed, stream);
    ns_set_keys(&channel->flip_keys, seed, stream + 1u);
    channel->drop_below = radio->drop_below;
    channel->flip_below = radio->flip_below;
}

/* The fates of `count` messages from number `first`, as NS_FLIPPED and NS_DROPPED. A dropped bit is
 * heard as 0, so a reader hears (bit ^ fate) == 1. */
NS_DRAW_LOOP void ns_draw_fates(const ns_channel *restrict channel, uint32_t first, int32_t count,
                                uint8_t (*restrict fates)[NS_LANES]) {
    for (int32_t message = 0; message < count; message++) {
        const uint32_t hashed = ns_hash_trial(first + (uint32_t)message);
        for (int lane = 0; lane < NS_LANES; lane++) {
            const uint32_t drop = ns_random_word(&channel->drop_keys, lane, hashed) >> 1;
            const uint32_t flip = ns_random_word(&channel->flip_keys, lane, hashed) >> 1;
            fates[message][lane] = (uint8_t)(NS_DROPPED * (drop < channel->drop_below) +
                                             NS_FLIPPED * (flip < channel->flip_below));
        }
    }
}

#endif
