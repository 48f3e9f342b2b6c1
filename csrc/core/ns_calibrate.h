/* Self-calibration: a sensor's polarity, centre, spread and slope, from its labelled readings.
 *
 * It works on the top 20 bits of a code, made unsigned, and on at most 2^10 readings of each
 * hypothesis, so a sum has 30 bits. The spread comes from the differences between successive
 * readings of one hypothesis, which need no mean and so no division in a trial. */
#ifndef NS_CALIBRATE_H
#define NS_CALIBRATE_H

#include "ns_count.h"
#include "ns_step.h"

#define NS_MOST_SEEN INT32_C(1024)
#define NS_MOST_SLOPE NS_OCTAVES(3)   /* floors the spread of a sensor that sits on one value */
#define NS_LEAST_SLOPE NS_OCTAVES(-2) /* keeps the steps of a useless sensor finite */
#define NS_LEVEL_OF_HALF_ROOT_PI INT32_C(-714)
#define NS_LEVEL_OF_THREE INT32_C(6492)

/* For a node of which ns_calibrating holds. */
NS_INLINE void ns_calibrate_trial(ns_state *state, const ns_bit *label, const int32_t *observed) {
    NS_EACH_LANE (lane) {
        const bool h1 = label[lane] != 0;
        const int32_t value = (int32_t)(((uint32_t)observed[lane] ^ UINT32_C(0x80000000)) >> 12);
        NS_EACH_SIDE(h, h1) {
            const int32_t seen = state->seen[h][lane];
            const ns_mask takes =
                NS_MASK(NS_GIVEN(ns_is_calibrating(state, lane) & (h1 == (h != 0))) &
                        (seen < NS_MOST_SEEN));
            if (NS_MAY(takes)) {
                const ns_mask mask = NS_GIVEN(takes);
                const uint32_t change = ns_distance(value, (int32_t)state->previous[h][lane]);
                ns_gather((int32_t *)&state->total[h][lane],
                          ns_where(mask & NS_MASK(seen > 0), (int32_t)change));
                state->seen[h][lane] = seen + ns_where(mask, 1);
                ns_gather((int32_t *)&state->sum[h][lane], ns_where(mask, value));
                ns_assign((int32_t *)&state->previous[h][lane], value, mask);
            }
        }
    }
}

/* Whether any lane is still calibrating. */
NS_INLINE bool ns_calibrating(const ns_state *state) {
    ns_bit any = 0;
    for (ns_lane lane = 0; lane < NS_LANES; lane++) {
        any |= (ns_bit)state->calibrating[lane];
    }
    return any != 0;
}

/* Whether a lane is calibrating, and has this many readings of each hypothesis. */
NS_SHARED ns_mask ns_has_seen(const ns_state *state, ns_lane lane, int32_t enough) {
    const int32_t seen = ns_min(state->seen[0][lane], state->seen[1][lane]);
    return NS_MASK(ns_is_calibrating(state, lane)) & NS_MASK(seen >= enough);
}

/* The mean reading of a hypothesis, from 0 to 2^30 across the converter's range. */
NS_SHARED_8 int32_t ns_mean(const ns_state *state, ns_small h, ns_lane lane) {
    const uint32_t total = (uint32_t)(NS_GIVEN(state->seen[h][lane] > 0) ? state->seen[h][lane] : 1)
                           << 20;
    const uint32_t sum = state->sum[h][lane];
    return ns_ratio(sum < total ? sum : total - 1u, total);
}

/* The level of a hypothesis's standard deviation, in node units, of which 2^16 counts make one. For
 * a normal law it is sqrt(pi) / 2 times the mean change. */
NS_SHARED int32_t ns_deviation(const ns_state *state, ns_small h, ns_lane lane) {
    const unsigned changes = (unsigned)state->seen[h][lane] - 1u;
    return ns_log2(state->total[h][lane]) - ns_log2(changes) + NS_LEVEL_OF_HALF_ROOT_PI -
           NS_OCTAVES(16);
}

/* For a node that has a reading of each hypothesis. */
NS_INLINE void ns_calibrate(const ns_options *options, ns_state *state) {
    const int32_t lsb = ns_octaves(4 - options->code_bits);
    const ns_mask centres_between = NS_MASK(options->role != NS_SIGMOID_SENSOR);
    const ns_mask finds_polarity = NS_MASK(ns_has(options, NS_FINDS_POLARITY));
    const ns_mask finds_centre = NS_MASK(ns_has(options, NS_FINDS_CENTRE));
    const ns_mask finds_spread = NS_MASK(ns_has(options, NS_FINDS_SPREAD));
    NS_EACH_LANE (lane) {
        const ns_mask can = NS_GIVEN(ns_has_seen(state, lane, 1));
        const int32_t mean0 = ns_mean(state, 0, lane);
        const int32_t rise = ns_mean(state, 1, lane) - mean0;
        ns_assign(&state->flip[lane], rise >> 31, can & finds_polarity);

        const int32_t gap = ns_log2(ns_distance(rise, 0)) - NS_OCTAVES(26);
        const int32_t least = ns_max(gap - NS_MOST_SLOPE, lsb);
        const int32_t deviation0 = ns_max(ns_deviation(state, 0, lane), least);
        const int32_t deviation1 = ns_max(ns_deviation(state, 1, lane), least);
        const int32_t spread = (deviation0 + deviation1) >> 1;
        ns_assign(&state->spread[lane], spread, can & finds_spread);
        ns_assign(&state->slope[lane], ns_max(gap - spread, NS_LEAST_SLOPE), can);

        const int32_t share = ns_where(centres_between, ns_sigmoid(spread - deviation1));
        const int32_t between = mean0 + ns_multiply(rise, share);
        const int32_t centre = (int32_t)(((uint32_t)between << 2) ^ UINT32_C(0x80000000));
        ns_assign(&state->centre[lane], centre, can & finds_centre);
    }
}

/* The chance in Q30 that a normal variate is above z / 2^12, within 0.002, for |z| < 2^15. */
NS_INLINE int32_t ns_normal_tail(int z) {
    const int steepness = 9441 + (int)(((((int32_t)z * z) >> 12) * 417) >> 12);
    return ns_sigmoid(-(((int32_t)z * steepness) >> 12));
}

/* The level of L or of 1 - L, plus 30 octaves. */
NS_SHARED int32_t ns_share_level(const ns_options *options, const ns_slot *slot, ns_lane lane,
                                 bool rest) {
    return ns_log2((uint32_t)ns_share(options, slot->coupling[lane], rest));
}

/* While a node calibrates, puts a threshold where it would belong if the readings were Gaussian:
 * ln(L P(H0) / ((1 - L) P(H1))) / slope spreads from the centre, and at most three. Its counters
 * get what they would then hold, which is neither stale nor noisy. The window update starts from
 * there, so the calibration readings are not wasted. */
NS_SHARED void ns_seed_threshold(const ns_options *options, ns_state *state, ns_slot *seeded) {
    NS_EACH_LANE (lane) {
        const ns_mask can = NS_GIVEN(ns_has_seen(state, lane, 1));
        const int32_t slope = ns_min(state->slope[lane], NS_MOST_SLOPE);
        const int32_t odds = ns_share_level(options, seeded, lane, false) -
                             ns_share_level(options, seeded, lane, true) +
                             ns_prior_odds(state, lane);
        const ns_mask below = NS_MASK(odds < 0);
        const int32_t nats =
            ns_log2((uint32_t)ns_negate(below, odds)) - NS_OCTAVES(12) + NS_LEVEL_OF_LN2;
        const int32_t spreads = ns_min(nats - slope, NS_LEVEL_OF_THREE);
        const int32_t size = ns_exp2(spreads + state->spread[lane] + NS_OCTAVES(26));
        const int32_t centre = (state->centre[lane] ^ state->flip[lane]) >> 2;
        const int32_t quarter = ns_saturate(centre + ns_negate(below, size), 30);
        const int32_t reading = ns_reading(options, quarter * 4, 0);
        ns_assign(&seeded->threshold[lane], ns_fit_threshold(options, reading), can);

        const int z = (int)ns_negate(below, ns_exp2(spreads + NS_OCTAVES(12)));
        const int half_gap = (int)ns_exp2(slope + NS_OCTAVES(11));
        NS_UNROLL
        for (ns_small h = 0; h < 2; h++) {
            const int32_t tail = ns_normal_tail(h != 0 ? z - half_gap : z + half_gap);
            const int32_t twice = ns_multiply(2 * state->count[h][lane], tail);
            ns_assign(&seeded->above[h][lane], (twice + 1) >> 1, can);
        }
    }
}

/* Ends calibration in the lanes that have seen enough, and frees the total for the passes. */
NS_INLINE void ns_end_calibration(ns_state *state, int32_t enough) {
    NS_EACH_LANE (lane) {
        const ns_mask ends = ns_has_seen(state, lane, enough);
        ns_assign(&state->calibrating[lane], 0, ends);
        ns_assign((int32_t *)&state->total[0][lane], 0, ends);
        ns_assign((int32_t *)&state->total[1][lane], 0, ends);
    }
}

#endif
