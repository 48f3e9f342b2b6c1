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

NS_INLINE void ns_calibrate_trial(ns_state *state, const ns_bit *label, const int32_t *observed) {
    NS_EACH_LANE (lane) {
        const bool h1 = label[lane] != 0;
        const int32_t seen = NS_EITHER(state->seen, h1, lane);
        const bool takes = (state->calibrating[lane] != 0) & (seen < NS_MOST_SEEN);
        const uint32_t value = ((uint32_t)observed[lane] ^ UINT32_C(0x80000000)) >> 12;
        const int32_t previous = (int32_t)NS_EITHER(state->previous, h1, lane);
        const uint32_t change = takes & (seen > 0) ? ns_distance((int32_t)value, previous) : 0u;
        NS_UNROLL
        for (uint8_t h = 0; h < 2; h++) {
            const uint32_t mask = takes & (h1 == (h != 0)) ? UINT32_MAX : 0u;
            state->seen[h][lane] += (int32_t)(mask & 1u);
            state->sum[h][lane] += value & mask;
            state->total[h][lane] += change & mask;
            state->previous[h][lane] ^= (state->previous[h][lane] ^ value) & mask;
        }
    }
}

/* Whether any lane is still calibrating. */
NS_INLINE bool ns_calibrating(const ns_state *state) {
    int32_t any = 0;
    for (ns_lane lane = 0; lane < NS_LANES; lane++) {
        any |= state->calibrating[lane];
    }
    return any != 0;
}

/* All ones if a lane is calibrating and has a reading of each hypothesis to go on, or else 0. */
NS_INLINE int32_t ns_can_calibrate(const ns_state *state, ns_lane lane) {
    const int32_t seen = ns_min(state->seen[0][lane], state->seen[1][lane]);
    return (-seen >> 31) & (state->calibrating[lane] != 0 ? -1 : 0);
}

/* The mean reading of a hypothesis, from 0 to 2^30 across the converter's range. */
NS_INLINE int32_t ns_mean(const ns_state *state, uint8_t h, ns_lane lane) {
    const uint32_t total = (uint32_t)ns_max(state->seen[h][lane], 1) << 20;
    const uint32_t sum = state->sum[h][lane];
    return ns_ratio(sum < total ? sum : total - 1u, total);
}

/* The level of a hypothesis's standard deviation, in node units, of which 2^16 counts make one. For
 * a normal law it is sqrt(pi) / 2 times the mean change. */
NS_INLINE int32_t ns_deviation(const ns_state *state, uint8_t h, ns_lane lane) {
    const int32_t changes = ns_max(state->seen[h][lane] - 1, 1);
    return ns_log2(state->total[h][lane]) - ns_log2((uint32_t)changes) + NS_LEVEL_OF_HALF_ROOT_PI -
           NS_OCTAVES(16);
}

NS_INLINE void ns_calibrate(const ns_options *options, ns_state *state) {
    const int32_t lsb = NS_OCTAVES(4 - options->code_bits);
    const bool centres_on_h0 = options->role == NS_SIGMOID_SENSOR;
    const int32_t finds_polarity = ns_has(options, NS_FINDS_POLARITY) ? -1 : 0;
    const int32_t finds_centre = ns_has(options, NS_FINDS_CENTRE) ? -1 : 0;
    const int32_t finds_spread = ns_has(options, NS_FINDS_SPREAD) ? -1 : 0;
    NS_EACH_LANE (lane) {
        const int32_t can = ns_can_calibrate(state, lane);
        const int32_t mean0 = ns_mean(state, 0, lane);
        const int32_t mean1 = ns_mean(state, 1, lane);
        const int32_t gap = ns_log2(ns_distance(mean0, mean1)) - NS_OCTAVES(26);
        const int32_t least = ns_max(gap - NS_MOST_SLOPE, lsb);
        const int32_t deviation0 = ns_max(ns_deviation(state, 0, lane), least);
        const int32_t deviation1 = ns_max(ns_deviation(state, 1, lane), least);
        const int32_t spread = (deviation0 + deviation1) >> 1;
        const int32_t share = centres_on_h0 ? 0 : ns_sigmoid((deviation0 - deviation1) >> 1);
        const int32_t between = mean0 + ns_multiply(mean1 - mean0, share);
        const int32_t centre = (int32_t)(((uint32_t)between << 2) ^ UINT32_C(0x80000000));

        ns_assign(&state->flip[lane], (mean1 - mean0) >> 31, can & finds_polarity);
        ns_assign(&state->centre[lane], centre, can & finds_centre);
        ns_assign(&state->spread[lane], spread, can & finds_spread);
        ns_assign(&state->slope[lane], ns_max(gap - spread, NS_LEAST_SLOPE), can);
    }
}

/* The chance in Q30 that a normal variate is above z / 2^12, within 0.002, for |z| < 2^15. */
NS_INLINE int32_t ns_normal_tail(int32_t z) {
    const int32_t steepness = 9441 + ((((z * z) >> 12) * 417) >> 12);
    return ns_sigmoid(-((z * steepness) >> 12));
}

/* While a node calibrates, puts a threshold where it would belong if the readings were Gaussian:
 * ln(L P(H0) / ((1 - L) P(H1))) / slope spreads from the centre, and at most three. Its counters
 * get what they would then hold, which is neither stale nor noisy. The window update starts from
 * there, so the calibration readings are not wasted. */
NS_INLINE void ns_seed_threshold(const ns_options *options, ns_state *state, uint8_t slot) {
    ns_slot *seeded = &state->slots[slot];
    NS_EACH_LANE (lane) {
        const int32_t can = ns_can_calibrate(state, lane);
        const int32_t slope = ns_min(state->slope[lane], NS_MOST_SLOPE);
        const int32_t odds = ns_log2((uint32_t)ns_share(options, seeded->coupling[lane], false)) -
                             ns_log2((uint32_t)ns_share(options, seeded->coupling[lane], true)) +
                             ns_prior_odds(state, lane);
        const int32_t sign = (odds >> 31) | 1;
        const int32_t nats = ns_log2((uint32_t)(sign * odds)) - NS_OCTAVES(12) + NS_LEVEL_OF_LN2;
        const int32_t spreads = ns_min(nats - slope, NS_LEVEL_OF_THREE);
        const int32_t size = ns_exp2(spreads + state->spread[lane] + NS_OCTAVES(26));
        const int32_t centre = (state->centre[lane] ^ state->flip[lane]) >> 2;
        const int32_t quarter = ns_fit(centre + sign * size, 30, NS_SATURATE);
        const int32_t reading = ns_reading(options, quarter * 4, 0);
        ns_assign(&seeded->threshold[lane], ns_fit(reading, options->threshold.bits, NS_SATURATE),
                  can);

        const int32_t z = sign * ns_exp2(spreads + NS_OCTAVES(12));
        const int32_t half_gap = ns_exp2(slope + NS_OCTAVES(11));
        NS_UNROLL
        for (uint8_t h = 0; h < 2; h++) {
            const int32_t tail = ns_normal_tail(h != 0 ? z - half_gap : z + half_gap);
            const int32_t twice = ns_multiply(2 * state->count[h][lane], tail);
            ns_assign(&seeded->above[h][lane], (twice + 1) >> 1, can);
        }
    }
}

/* Ends calibration in the lanes that have seen enough, and frees the total for the passes. */
NS_INLINE void ns_end_calibration(ns_state *state, int32_t enough) {
    NS_EACH_LANE (lane) {
        const int32_t seen = ns_min(state->seen[0][lane], state->seen[1][lane]);
        const uint32_t keeps = (state->calibrating[lane] != 0) & (seen >= enough) ? 0u : UINT32_MAX;
        state->calibrating[lane] &= (int32_t)keeps;
        state->total[0][lane] &= keeps;
        state->total[1][lane] &= keeps;
    }
}

#endif
