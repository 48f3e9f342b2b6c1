/* Steps: the laws that size them, how they are rounded, and how they move a threshold.
 *
 * The laws are evaluated four times for each doubling of the trial index, at the middle of each
 * stretch. A trial therefore costs only additions and comparisons, all of 32 bits.
 *
 * `calm` is a caller's promise that lets the compiler drop checks: the pace is up to date, no lane
 * is calibrating, and no reading, step, threshold or counter will fail to fit. False is always
 * right. */
#ifndef NS_STEP_H
#define NS_STEP_H

#include "ns_reading.h"

#define NS_LEVEL_OF_SIX INT32_C(10588)

/* One less than the length of the stretch that holds a trial. */
NS_INLINE int32_t ns_stretch(int32_t trial) {
    int32_t stretch = 0;
    for (int32_t rest = trial >> 3; rest > 0; rest >>= 1) {
        stretch = 2 * stretch + 1;
    }
    return stretch;
}

/* A law's level at half of `doubled_trial`. The product is at most 2^13 * 2^17. */
NS_INLINE int32_t ns_law_level(const ns_law *law, uint32_t doubled_trial) {
    const uint32_t shifted = doubled_trial + 2u * (uint32_t)law->offset;
    const uint32_t bounded = shifted < doubled_trial ? UINT32_MAX : shifted;
    return law->level - ((law->power * (ns_log2(bounded) - NS_OCTAVES(1))) >> NS_LEVEL_BITS);
}

/* A gain of mantissa * 2^(octave - 15) LSBs of a threshold. */
typedef struct {
    uint32_t mantissa;
    int32_t octave; /* at most 30 */
    bool saturated;
} ns_gain;

/* A threshold's gain, cut to the step's format. It is below the largest threshold. */
NS_INLINE ns_gain ns_gain_of(const ns_config *config, const ns_learner *learner, uint8_t slot,
                             ns_lane lane) {
    const ns_options *options = &config->options;
    const bool floating = ns_has(options, NS_FLOATING_STEP);
    const int32_t frac = options->threshold.frac;
    const int32_t spread = learner->state.spread[lane];
    const int32_t weight = learner->state.slots[slot].weight[lane];

    const int32_t boost = options->role == NS_WINDOW_SENSOR ? weight : 0;
    const int32_t unit = options->role == NS_SIGMOID_SENSOR ? 0 : spread;
    const int32_t spreads = ns_min(learner->pace.gain + boost, config->laws.most_gain);
    const int32_t wanted = ns_max(spreads + unit + NS_OCTAVES(frac), config->laws.least_gain);

    const int32_t step_lsb = frac - options->step.frac;
    const int32_t step_top = floating ? 31 : step_lsb + options->step.bits - 1;
    const int32_t level =
        ns_min(wanted, NS_OCTAVES(ns_min(step_top, options->threshold.bits - 1)) - 1);
    const int32_t octave = level >> NS_LEVEL_BITS;
    const int32_t cut =
        ns_clamp(floating ? 17 - options->step.bits : step_lsb + 15 - octave, 0, 16);
    const ns_gain gain = {(ns_mantissa(level) >> cut) << cut, octave, level != wanted};
    return gain;
}

typedef struct {
    int32_t whole;
    uint32_t fraction;
    bool small; /* it was below one LSB before rounding */
} ns_step;

/* gain * share, up or down, for a share of 0 to 1 in Q30. The product is cut to 31 bits, which
 * loses nothing unless the share has more than 15. Stochastic and carry rounding leave a fraction,
 * for ns_move to resolve; carry first rounds it to the residue's width. */
NS_INLINE ns_step ns_step_of(const ns_options *options, ns_gain gain, int32_t share, bool down) {
    const uint32_t below_residue =
        options->rounding == NS_CARRY ? (UINT32_MAX >> 1) >> (options->residue_bits - 1) : 0u;
    const uint32_t product = gain.mantissa * ((uint32_t)share >> 15) +
                             ((gain.mantissa * ((uint32_t)share & 0x7FFFu)) >> 15);
    const int32_t drop = 30 - gain.octave;
    const uint32_t exact_whole = product >> ns_min(drop, 31);
    const uint32_t exact_fraction =
        drop < 32 ? (product << 1) << ns_max(31 - drop, 0) : product >> ns_clamp(drop - 32, 0, 31);
    const uint32_t nudged = exact_fraction + ((below_residue + 1u) >> 1);
    const int32_t size_whole = (int32_t)(exact_whole + (nudged < exact_fraction ? 1u : 0u));
    const uint32_t size_fraction = nudged & ~below_residue;

    const int32_t whole = down ? -size_whole - (size_fraction != 0 ? 1 : 0) : size_whole;
    const uint32_t fraction = down ? 0u - size_fraction : size_fraction;
    const int32_t rounded = ns_round(whole, fraction, options->rounding);
    const bool later = options->rounding >= NS_STOCHASTIC;
    const ns_step step = {later ? whole : rounded, later ? fraction : 0u, exact_whole == 0};
    return step;
}

/* A probability in Q30. */
NS_INLINE int32_t ns_widen(const ns_options *options, int32_t probability) {
    return (int32_t)((uint32_t)probability << (30 - options->probability.frac));
}

/* A probability's word, for a Q30 value of 0 to 1. It is never 0 or 1, which would end learning. */
NS_INLINE int32_t ns_probability(const ns_options *options, int32_t value) {
    const uint8_t drop = (uint8_t)(30 - options->probability.frac);
    return ns_clamp(ns_narrow(value, drop, options->rounding), 1, (NS_ONE >> drop) - 1);
}

/* The share of the gain that a step takes: L upward, 1 - L downward. */
NS_INLINE int32_t ns_share(const ns_options *options, int32_t coupling, bool down) {
    const int32_t share = ns_widen(options, coupling);
    return down ? NS_ONE - share : share;
}

/* Sets the reach of the window, which leans by slope * width^2 / 6, and at most its width. */
NS_INLINE void ns_pace_window(const ns_options *options, ns_learner *learner) {
    const int32_t width = learner->pace.width;
    const int32_t level = width + NS_OCTAVES(options->threshold.frac);
    uint32_t (*reach)[NS_LANES] = learner->pace.reach;
    NS_EACH_LANE (lane) {
        reach[0][lane] = reach[1][lane] = (uint32_t)ns_exp2(level + learner->state.spread[lane]);
    }
    if (ns_has(options, NS_LEANS)) {
        NS_EACH_LANE (lane) {
            const int32_t tilt = ns_min(learner->state.slope[lane] + width - NS_LEVEL_OF_SIX, 0);
            const int32_t wanted = ns_exp2(level + learner->state.spread[lane] + tilt);
            const uint32_t lean = (uint32_t)ns_min(wanted, (int32_t)reach[0][lane]);
            reach[0][lane] -= lean;
            reach[1][lane] += lean;
        }
    }
}

NS_INLINE void ns_pace_steps(const ns_config *config, ns_learner *learner, uint8_t slot,
                             int32_t trial) {
    ns_state *state = &learner->state;
    ns_steps *steps = &learner->pace.steps[slot];
    const ns_options *options = &config->options;
    NS_EACH_LANE (lane) {
        const ns_gain gain = ns_gain_of(config, learner, slot, lane);
        const bool live = state->calibrating[lane] == 0;
        bool small = false;
        NS_UNROLL
        for (uint8_t down = 0; down < 2; down++) {
            const int32_t share = ns_share(options, state->slots[slot].coupling[lane], down);
            const ns_step step = ns_step_of(options, gain, share, down);
            steps->whole[down][lane] = step.whole;
            steps->fraction[down][lane] = step.fraction;
            small |= step.small;
        }
        const bool first = live & small & (state->small_step_trial[lane] == 0);
        state->small_step_trial[lane] |= first ? trial : 0;
        state->saturated_step[lane] |= live & gain.saturated ? 1 : 0;
    }
}

/* The thresholds that learn are those from ns_first_learner to just before ns_end_learner. */
NS_INLINE uint8_t ns_first_learner(const ns_clock *clock) {
    return clock->focus != 0 ? (uint8_t)(clock->focus - 1) : 0;
}

NS_INLINE uint8_t ns_end_learner(const ns_options *options, const ns_clock *clock) {
    return clock->focus != 0 ? (uint8_t)clock->focus : ns_threshold_count(options);
}

/* Brings the pace up to a trial. */
NS_OUTLINE void ns_set_pace(const ns_config *config, ns_learner *learner, int32_t trial) {
    const ns_options *options = &config->options;
    const ns_laws *laws = &config->laws;
    const ns_clock *clock = &learner->state.clock;
    ns_pace *pace = &learner->pace;

    const int32_t stretch = ns_stretch(trial);
    const int32_t last = trial | stretch;
    const uint32_t middle = 2u * (uint32_t)last - (uint32_t)stretch;
    ns_row row = {0, 0, 0};
    pace->until = last;
    for (uint8_t index = 0; index < options->rows; index++) {
        if (laws->table[index].trial > trial) {
            pace->until = ns_min(last, laws->table[index].trial - 1);
            break;
        }
        row = laws->table[index];
    }
    pace->gain = clock->frozen != 0 ? ns_law_level(&laws->frozen, middle)
                                    : ns_law_level(&laws->step, middle) + row.step;
    if (options->role == NS_WINDOW_SENSOR) {
        pace->width = ns_law_level(&laws->window, middle) + row.window;
        ns_pace_window(options, learner);
    }
    for (uint8_t slot = ns_first_learner(clock); slot < ns_end_learner(options, clock); slot++) {
        ns_pace_steps(config, learner, slot, trial);
    }
}

/* Starts a learning trial. */
NS_INLINE void ns_tick(const ns_config *config, ns_learner *learner, bool calm) {
    ns_state *state = &learner->state;
    state->clock.trial += calm || state->clock.trial < INT32_MAX ? 1 : 0;
    if (!calm && state->clock.trial > learner->pace.until) {
        ns_set_pace(config, learner, state->clock.trial);
    }
    if (config->options.rounding == NS_STOCHASTIC) {
        NS_EACH_LANE (lane) {
            state->random[lane] = ns_next_random(state->random[lane]);
        }
    }
}

/* Moves a threshold by a step, if `moves`. The step's fraction is added to the residue, or to
 * random bits, and what carries out of that sum is one more LSB. */
NS_INLINE void ns_move(const ns_options *options, ns_state *state, ns_slot *slot, ns_lane lane,
                       ns_step step, bool down, bool moves, bool calm) {
    const int32_t whole = moves ? step.whole : 0;
    const uint32_t fraction = moves ? step.fraction : 0u;
    const bool stochastic = options->rounding == NS_STOCHASTIC;
    int32_t change = whole;
    if (options->rounding >= NS_STOCHASTIC || (NS_LANES > 1 && !calm)) {
        const uint32_t random = state->random[lane];
        const uint32_t residue = slot->residue[lane];
        const uint32_t sum = (stochastic ? random : residue) + fraction;
        slot->residue[lane] = stochastic ? residue : sum;
        change += sum < fraction ? 1 : 0;
    }
    if (calm) {
        slot->threshold[lane] += change;
        return;
    }
    bool overflowed;
    slot->threshold[lane] = ns_add(slot->threshold[lane], change, options->threshold.bits,
                                   options->overflow, &overflowed);
    const bool lost = moves & (((uint32_t)whole | fraction) == 0);
    if (NS_LANES > 1 || lost || overflowed) {
        state->saturated_thresholds[lane] = ns_tally(state->saturated_thresholds[lane], overflowed);
        state->lost_steps[0][lane] = ns_tally(state->lost_steps[0][lane], lost & !down);
        state->lost_steps[1][lane] = ns_tally(state->lost_steps[1][lane], lost & down);
    }
}

/* The step that the pace holds for a threshold. */
NS_INLINE ns_step ns_paced_step(const ns_pace *pace, uint8_t slot, ns_lane lane, bool down) {
    const ns_step step = {NS_EITHER(pace->steps[slot].whole, down, lane),
                          (uint32_t)NS_EITHER(pace->steps[slot].fraction, down, lane), false};
    return step;
}

#endif
