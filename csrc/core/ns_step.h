/* Steps: the laws that size them, how they are rounded, and how they move a threshold.
 *
 * The laws are evaluated four times for each doubling of the trial index, at the middle of each
 * stretch. A trial therefore costs only additions and comparisons, all of 32 bits.
 *
 * `calm` is a caller's promise that lets the compiler drop checks: the window is a rectangle, the
 * pace is up to date, no lane is calibrating, and no reading, step, threshold or counter will fail
 * to fit. False is always right. */
#ifndef NS_STEP_H
#define NS_STEP_H

#include "ns_reading.h"

#define NS_LEVEL_OF_SIX INT32_C(10588)

/* One less than the length of the stretch that holds a trial. */
NS_INLINE int32_t ns_stretch(int32_t trial) {
    uint32_t bits = (uint32_t)trial;
    return (int32_t)ns_shift(UINT32_MAX, ns_normalise(&bits) - 34);
}

/* A law's level at half of `doubled_trial`. The product is at most 2^13 * 2^17. */
NS_SHARED int32_t ns_law_level(const ns_law *law, uint32_t doubled_trial) {
    const uint32_t shifted = doubled_trial + 2u * (uint32_t)law->offset;
    const uint32_t bounded = shifted < doubled_trial ? UINT32_MAX : shifted;
    return law->level - ((law->power * (ns_log2(bounded) - NS_OCTAVES(1))) >> NS_LEVEL_BITS);
}

/* A gain of mantissa * 2^(octave - 15) LSBs of a threshold. */
typedef struct {
    unsigned mantissa;
    int octave; /* at most 30 */
    bool saturated;
} ns_gain;

/* A threshold's gain, cut to the step's format. It is below the largest threshold. */
NS_SHARED ns_gain ns_gain_of(const ns_config *config, const ns_learner *learner,
                             const ns_slot *slot, ns_lane lane) {
    const ns_options *options = &config->options;
    const bool floating = ns_has(options, NS_FLOATING_STEP);
    const int32_t spread = learner->state.spread[lane];
    const int32_t weight = slot->weight[lane];

    const int32_t boost = options->role == NS_WINDOW_SENSOR ? weight : 0;
    const int32_t unit = options->role == NS_SIGMOID_SENSOR ? 0 : spread;
    const int32_t spreads = ns_min(learner->pace.gain + boost, config->laws.most_gain);
    const int32_t wanted =
        ns_max(spreads + unit + ns_octaves(options->threshold.frac), config->laws.least_gain);

    const int step_lsb = options->threshold.frac - options->step.frac;
    const int step_top = floating ? 32 : step_lsb + options->step.bits;
    const int top = ns_fewer(step_top, options->threshold.bits) - 1;
    const bool saturated = ns_octave(wanted) >= top;
    const int octave = saturated ? top - 1 : ns_octave(wanted);
    const int kept = floating ? options->step.bits - 1 : octave + 1 - step_lsb;
    const unsigned mask = (unsigned)ns_shift(UINT32_MAX, -ns_fewer(kept - 16, 0));
    const ns_gain gain = {ns_mantissa(saturated ? -1 : wanted) & mask, octave, saturated};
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
NS_SHARED ns_step ns_step_of(const ns_options *options, const ns_gain *gain, int32_t share,
                             bool down) {
    const uint32_t product = gain->mantissa * (((uint32_t)share << 1) >> 16) +
                             ns_times(gain->mantissa, (unsigned)share & 0x7FFFu);
    const uint32_t below_residue =
        ns_shift(UINT32_MAX, options->rounding == NS_CARRY ? -options->residue_bits : -32);
    const uint32_t half = below_residue - (below_residue >> 1);
    ns_step step;
    step.whole = (int32_t)ns_shift(product, gain->octave - 30);
    step.small = step.whole == 0;
    step.fraction = ns_shift(product, gain->octave + 2) + half;
    step.whole = step.fraction < half ? step.whole + 1 : step.whole;
    step.fraction &= ~below_residue;

    step.fraction = down ? 0u - step.fraction : step.fraction;
    step.whole = down ? ~step.whole + (step.fraction == 0 ? 1 : 0) : step.whole;

    const bool later = options->rounding >= NS_STOCHASTIC;
    step.whole =
        ns_round(step.whole, step.fraction, later ? (ns_small)NS_FLOOR : options->rounding);
    step.fraction = later ? step.fraction : 0u;
    return step;
}

NS_SHARED_8 int32_t ns_fit_threshold(const ns_options *options, int32_t value) {
    return ns_saturate(value, options->threshold.bits);
}

/* 1, as a probability. */
NS_SHARED_8 int32_t ns_certain(const ns_options *options) {
    return INT32_C(1) << options->probability.frac;
}

/* A probability's word, for a Q30 value of 0 to 1. It is never 0 or 1, which would end learning. */
NS_SHARED int32_t ns_probability(const ns_options *options, int32_t value) {
    const ns_small drop = (ns_small)(30 - options->probability.frac);
    return ns_clamp(ns_narrow(value, drop, options->rounding), 1, ns_certain(options) - 1);
}

/* Gives a Q30 value and the rest of 1 as probabilities, or two zeros unless it is `known`. */
NS_SHARED void ns_split(const ns_options *options, int32_t value, ns_mask known, ns_pair *out,
                        ns_lane lane) {
    const int32_t share = ns_where(known, ns_probability(options, value));
    out->word[0][lane] = share;
    out->word[1][lane] = ns_where(known, ns_certain(options) - share);
}

/* A probability in Q30, or 1 minus it. A step takes L of the gain upward, and 1 - L downward. */
NS_SHARED int32_t ns_share(const ns_options *options, int32_t probability, bool rest) {
    const int32_t share = (int32_t)((uint32_t)probability << (30 - options->probability.frac));
    return rest ? NS_ONE - share : share;
}

/* Sets the reach of the window, which leans by slope * width^2 / 6, and at most its width. */
NS_INLINE void ns_pace_window(const ns_options *options, ns_learner *learner, int32_t width) {
    uint32_t (*reach)[NS_LANES] = learner->pace.reach;
    int32_t level[NS_LANES];
    NS_EACH_LANE (lane) {
        level[lane] = width + ns_octaves(options->threshold.frac) + learner->state.spread[lane];
        reach[0][lane] = reach[1][lane] = (uint32_t)ns_exp2(level[lane]);
        learner->pace.span[lane] = 2u * reach[0][lane];
    }
    if (ns_has(options, NS_LEANS)) {
        NS_EACH_LANE (lane) {
            const int32_t tilt = ns_min(learner->state.slope[lane] + width - NS_LEVEL_OF_SIX, 0);
            const uint32_t lean = (uint32_t)ns_exp2(level[lane] + tilt);
            reach[0][lane] -= lean;
            reach[1][lane] += lean;
        }
    }
}

NS_INLINE void ns_pace_steps(const ns_config *config, ns_learner *learner, ns_small slot,
                             int32_t trial) {
    ns_state *state = &learner->state;
    ns_steps *steps = &learner->pace.steps[slot];
    const ns_options *options = &config->options;
    NS_EACH_LANE (lane) {
        const ns_gain gain = ns_gain_of(config, learner, &state->slots[slot], lane);
        bool small = false;
        NS_UNROLL
        for (ns_small down = 0; down < 2; down++) {
            const int32_t share = ns_share(options, state->slots[slot].coupling[lane], down != 0);
            const ns_step step = ns_step_of(options, &gain, share, down != 0);
            steps->whole[down][lane] = step.whole;
            steps->fraction[down][lane] = step.fraction;
            small |= step.small;
        }
        if (NS_MAY(!ns_is_calibrating(state, lane))) {
            const bool live = NS_GIVEN(!ns_is_calibrating(state, lane));
            ns_assign(&state->small_step_trial[lane], trial,
                      NS_MASK(live & small & (state->small_step_trial[lane] == 0)));
            state->saturated_step[lane] |= (live & gain.saturated) ? 1 : 0;
        }
    }
}

/* Whether a threshold learns at present. */
NS_SHARED bool ns_learns(const ns_options *options, const ns_clock *clock, ns_small slot) {
    const ns_small focus = (ns_small)clock->focus;
    return options->inputs == 0 || focus == 0 || focus == slot + 1u;
}

/* From now on one threshold learns alone, from trial 1. */
NS_SHARED_8 void ns_reset_clock(ns_clock *clock, ns_small slot, bool frozen) {
    clock->trial = 0;
    clock->focus = (int32_t)(slot + 1u);
    clock->frozen = frozen;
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
    const bool frozen = ns_is_frozen(&learner->state);
    const ns_row *row = laws->table;
    pace->until = last;
    for (; row < laws->table + options->rows; row++) {
        if (row->trial > trial) {
            pace->until = ns_min(last, row->trial - 1);
            break;
        }
    }
    const bool tabled = row > laws->table;
    pace->gain = frozen ? ns_law_level(&laws->frozen, middle)
                        : ns_law_level(&laws->step, middle) + (tabled ? row[-1].step : 0);
    if (options->role == NS_WINDOW_SENSOR) {
        ns_pace_window(options, learner,
                       ns_law_level(&laws->window, middle) + (tabled ? row[-1].window : 0));
    }
    for (ns_small slot = 0; slot < ns_threshold_count(options); slot++) {
        if (ns_learns(options, clock, slot)) {
            ns_pace_steps(config, learner, slot, trial);
        }
    }
}

/* Starts a learning trial. */
NS_SHARED void ns_tick(const ns_config *config, ns_learner *learner, bool calm) {
    ns_state *state = &learner->state;
    if (calm || state->clock.trial < learner->pace.until) {
        state->clock.trial++;
    } else {
        if (state->clock.trial < INT32_MAX) {
            state->clock.trial++;
        }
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
NS_SHARED void ns_move(const ns_options *options, ns_state *state, ns_slot *slot, ns_lane lane,
                       const ns_step *step, bool down, bool moves, bool calm) {
    int32_t change = moves ? step->whole : 0;
    const uint32_t fraction = moves ? step->fraction : 0u;
    const bool lost = moves & (((uint32_t)change | fraction) == 0);
    if (!calm && NS_MAY(lost)) {
        NS_EACH_SIDE(side, down) {
            ns_tally(&state->lost_steps[side][lane], NS_GIVEN(lost & (down == (side != 0))));
        }
        if (NS_LANES == 1) {
            return;
        }
    }
    if (options->rounding >= NS_STOCHASTIC || (NS_LANES > 1 && !calm)) {
        const bool stochastic = options->rounding == NS_STOCHASTIC;
        const uint32_t random = state->random[lane];
        const uint32_t residue = slot->residue[lane];
        const uint32_t sum = (stochastic ? random : residue) + fraction;
        ns_assign((int32_t *)&slot->residue[lane], (int32_t)sum, NS_MASK(!stochastic));
        change = sum < fraction ? change + 1 : change;
    }
    if (calm) {
        slot->threshold[lane] += change;
        return;
    }
    bool overflowed;
    slot->threshold[lane] = ns_add(slot->threshold[lane], change, options->threshold.bits,
                                   options->overflow, &overflowed);
    if (NS_MAY(overflowed)) {
        ns_tally(&state->saturated_thresholds[lane], NS_GIVEN(overflowed));
    }
}

/* The step that the pace holds for a threshold. */
NS_SHARED ns_step ns_paced_step(const ns_pace *pace, ns_small slot, ns_lane lane, bool down) {
    const ns_step step = {NS_EITHER(pace->steps[slot].whole, down, lane),
                          (uint32_t)NS_EITHER(pace->steps[slot].fraction, down, lane), false};
    return step;
}

#endif
