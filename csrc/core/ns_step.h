/* Steps: how large they are, how they are rounded, and how they move a threshold.
 *
 * The gain shrinks slowly, so steps are worked out only four times for each doubling of the trial
 * index, for the middle of each such stretch. A trial then needs only additions and comparisons. */
#ifndef NS_STEP_H
#define NS_STEP_H

#include "ns_common.h"

typedef struct {
    ns_word value;
    ns_residue residue; /* what carry rounding has dropped: a fraction of an LSB, left-justified */
} ns_threshold;

/* A signed number of LSBs: its floor, and the rest as a fraction like the residue. */
typedef struct {
    ns_word whole;
    ns_residue fraction;
} ns_step;

NS_INLINE ns_step ns_choose_step(ns_mask second, const ns_step steps[2]) {
    const ns_step step = {(ns_word)ns_choose(second, steps[1].whole, steps[0].whole),
                          (ns_residue)ns_choose(second, steps[1].fraction, steps[0].fraction)};
    return step;
}

/* threshold += step, if `moves`. The step's fraction is added to the residue, or to random bits,
 * and what carries out of that sum is one more LSB. Other rounding modes have left no fraction.
 *
 * A step is under half of the format's range. So a sum has overflowed exactly when it lies on the
 * wrong side of the old value once it has been wrapped. */
NS_INLINE void ns_move(const ns_options *options, ns_common *common, ns_threshold *threshold,
                       ns_step step, ns_mask moves) {
    ns_word change = step.whole;
    if (options->rounding == NS_CARRY) {
        const ns_residue sum = (ns_residue)(threshold->residue + step.fraction);
        change = (ns_word)(change + ns_one_if(ns_word, sum < step.fraction));
        threshold->residue = ns_choose(moves, sum, threshold->residue);
    } else if (options->rounding == NS_STOCHASTIC) {
        const ns_residue random = NS_AS(ns_residue, common->random >> (32 - NS_RESIDUE_BITS));
        const ns_residue sum = (ns_residue)(random + step.fraction);
        change = (ns_word)(change + ns_one_if(ns_word, sum < step.fraction));
    }
    const int spare_bits = NS_WORD_BITS - options->threshold.bits;
    ns_word moved = (ns_word)((ns_uword)threshold->value + (ns_uword)change);
    const ns_word wrapped =
        (ns_word)((ns_word)(ns_uword)((ns_uword)moved << spare_bits) >> spare_bits);
    const ns_mask overflowed = moves & ((wrapped < threshold->value) ^ (change < 0));
    if (ns_any(overflowed)) {
        const ns_word most = NS_CONSTANT(ns_word, ns_largest(options->threshold.bits));
        const ns_word limit = (ns_word)ns_choose(change < 0, ~most, most);
        moved = ns_choose(overflowed, options->overflow == NS_SATURATE ? limit : wrapped, moved);
        ns_tally(common, NS_SATURATED_THRESHOLDS, overflowed);
    }
    threshold->value = ns_choose(moves, moved, threshold->value);
}

/* Takes one of two learning steps if `moves`, and tallies it if rounding has left nothing of it. */
NS_INLINE void ns_take_step(const ns_options *options, ns_common *common, ns_threshold *threshold,
                            const ns_step steps[2], ns_mask second, ns_mask moves, ns_mask down) {
    const ns_step step = ns_choose_step(second, steps);
    const ns_mask lost = moves & (step.whole == 0) & (step.fraction == 0);
    if (NS_DIAGNOSES && ns_any(lost)) {
        ns_tally(common, NS_LOST_UP_STEPS, lost & ns_not(down));
        ns_tally(common, NS_LOST_DOWN_STEPS, lost & down);
    }
    ns_move(options, common, threshold, step, moves);
}

/* A step of this size, by the rounding mode. */
NS_INLINE ns_step ns_round_step(const ns_options *options, ns_split size, ns_mask down) {
    const ns_split rounded = ns_round(size, down, options->rounding, options->residue_bits);
    const ns_step step = {NS_AS(ns_word, rounded.whole),
                          NS_AS(ns_residue, rounded.fraction >> (32 - NS_RESIDUE_BITS))};
    return step;
}

/* Sets the two steps of a threshold: share * gain one way, and (1 - share) * gain the other way.
 * The share is in Q30, and the gain is 2^log_gain LSBs.
 *
 * The gain is first cut to the step's format, and to under a quarter of the threshold's range. Each
 * product is cut to 31 bits, which loses nothing unless the share has more than 15. */
NS_OUTLINE void ns_set_steps(const ns_config *config, ns_common *common, ns_step steps[2],
                             ns_log log_gain, ns_wide share, ns_mask first_is_down,
                             ns_mask in_use) {
    const ns_options *options = &config->options;
    const bool floating = ns_has(options, NS_FLOATING_STEP);
    /* Bit positions, counted from the threshold's LSB. A gain is below 2^top. */
    const int16_t step_lsb = (int16_t)(options->threshold.frac - options->step.frac);
    const int step_top = floating ? 32 : step_lsb + options->step.bits - 1;
    const int top = step_top < options->threshold.bits - 2 ? step_top : options->threshold.bits - 2;
    const ns_log wanted = ns_max(log_gain, NS_CONSTANT(ns_log, config->tuning.log_least_gain));
    const ns_log fitted = ns_min(wanted, NS_CONSTANT(ns_log, NS_OCTAVES(top) - 1));
    const ns_log octave = fitted >> NS_LOG_FRAC;
    const ns_log kept_bits =
        floating ? NS_CONSTANT(ns_log, options->step.bits - 1) : octave + 1 - step_lsb;
    const ns_uwide kept = ns_shift(NS_CONSTANT(ns_uwide, UINT32_MAX), 16 - kept_bits);
    const ns_half mantissa = ns_mantissa(fitted) & NS_AS(ns_half, kept);
    ns_note(common, NS_SATURATED_GAINS, in_use & (fitted < wanted), 1u);

    for (ns_small which = 0; which < 2; which++) {
        const ns_uwide part = (ns_uwide)(which == 0 ? share : NS_Q30_ONE - share);
        const ns_uwide product =
            NS_AS(ns_uwide, mantissa) * (part >> 15) +
            NS_AS(ns_uwide, ns_times(NS_AS(ns_half, part) & (NS_Q15_ONE - 1u), mantissa));
        const ns_split size = ns_split_of(product, octave - 30);
        steps[which] =
            ns_round_step(options, size, which == 0 ? first_is_down : ns_not(first_is_down));
        ns_note(common, NS_SMALL_STEP_TRIAL, in_use & ns_not(ns_is_positive(size.whole)),
                common->clock.trial);
    }
}

/* The gain and the window's reach at present, in units of the node's scale. */
typedef struct {
    ns_log log_step;
    ns_log log_window;
} ns_decayed;

NS_INLINE ns_log ns_decay_at(const ns_decay *decay, ns_uwide trial) {
    const ns_log log_trial = ns_log2(trial + NS_CONSTANT(ns_uwide, decay->offset));
    const ns_log bounded = ns_max(log_trial, NS_CONSTANT(ns_log, 0));
    return NS_AS(ns_log,
                 decay->log_size - ((NS_AS(ns_wide, bounded) * decay->power) >> NS_POWER_FRAC));
}

/* Finds the stretch that the clock is in, notes where it ends, and evaluates the decays there.
 * If `log_counted` is given, the step's decay counts only that share of the trials.
 *
 * A stretch is the trials whose indexes, with the decays' offset, share their top three bits. A row
 * of the table also ends one. */
NS_OUTLINE ns_decayed ns_begin_stretch(const ns_config *config, ns_clock *clock,
                                       const ns_log *log_counted) {
    const ns_tuning *tuning = &config->tuning;
    const uint32_t offset =
        (uint32_t)(tuning->step.offset < tuning->window.offset ? tuning->step.offset
                                                               : tuning->window.offset);
    const uint32_t shifted = clock->trial + offset;
    uint32_t length = 1;
    for (uint32_t rest = shifted; rest >= 8u; rest >>= 1) {
        length <<= 1;
    }
    const uint32_t first = shifted & ~(length - 1u);
    const uint32_t middle = first + length / 2u > offset ? first + length / 2u - offset : 0u;
    const ns_uwide trials = NS_CONSTANT(ns_uwide, middle);
    const ns_uwide counted =
        log_counted != NULL ? (ns_uwide)ns_exp2(ns_log2(trials) + *log_counted) : trials;
    ns_decayed decayed = {ns_decay_at(&tuning->step, counted),
                          ns_decay_at(&tuning->window, trials)};
    clock->next_stretch = first + length - offset;

    ns_small row = 0;
    while (row < config->options.rows && (uint32_t)tuning->table[row].trial <= clock->trial) {
        row++;
    }
    if (row > 0) {
        decayed.log_step += (int16_t)tuning->table[row - 1].log_step;
        decayed.log_window += (int16_t)tuning->table[row - 1].log_window;
    }
    if (row < config->options.rows && (uint32_t)tuning->table[row].trial < clock->next_stretch) {
        clock->next_stretch = (uint32_t)tuning->table[row].trial;
    }
    decayed.log_step = ns_clamp(decayed.log_step, NS_OCTAVES(-64), NS_OCTAVES(32));
    decayed.log_window = ns_clamp(decayed.log_window, NS_OCTAVES(-32), NS_OCTAVES(32));
    return decayed;
}

NS_INLINE bool ns_stretch_is_over(const ns_clock *clock) {
    return clock->trial >= clock->next_stretch;
}

/* For when anything changes that steps are worked out from. */
NS_INLINE void ns_end_stretch(ns_clock *clock) {
    clock->next_stretch = 0;
}

#endif
