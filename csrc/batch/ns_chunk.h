/* Runs the core's trial function on consecutive trials, as fast as the node's state allows.
 *
 * Most of the time no fault is possible for many trials to come. Such a stretch is run `calm`, and
 * with the options that select code made constant, so the compiler leaves only the arithmetic. */
#ifndef NS_CHUNK_H
#define NS_CHUNK_H

#include "ns_passes.h"
#include "ns_trial.h"

#define NS_FEWEST_CALM 3 /* trials; fewer do not repay the proof */
#define NS_ANY (-1)      /* leaves an option as it is */

typedef struct {
    const ns_config *config;
    ns_learner *learner;
    uint8_t task;
    int32_t count;
    ns_signals first; /* of arrays [trial][lane] */
    uint32_t *out;
} ns_chunk;

NS_INLINE void ns_run_trials(ns_chunk chunk, const ns_config *restrict config, bool calm) {
    ns_learner *restrict learner = chunk.learner;
    for (int32_t at = 0; at < chunk.count * NS_LANES; at += NS_LANES) {
        const ns_signals trial = {chunk.first.label + at, chunk.first.code + at,
                                  chunk.first.inputs + at, chunk.first.feedback + at};
        ns_carry_out(config, learner, chunk.task, &trial, chunk.out + at, calm);
    }
}

NS_INLINE void ns_run_calm_as(ns_chunk chunk, int role, int task, int rounding) {
    ns_config config; /* calm trials never read the laws */
    config.options = chunk.config->options;
    config.options.shape = NS_RECTANGLE;
    config.options.features = 0;
    config.options.role = role == NS_ANY ? config.options.role : (uint8_t)role;
    config.options.rounding = (uint8_t)rounding;
    chunk.task = task == NS_ANY ? chunk.task : (uint8_t)task;
    ns_run_trials(chunk, &config, true);
}

NS_INLINE void ns_run_calm_rounding(const ns_chunk *chunk, int rounding) {
    const int role = chunk->config->options.role;
    const bool windows = role == NS_WINDOW_SENSOR;
    const int task = chunk->task & ~NS_CALIBRATE;
    if (windows && task == NS_LEARN) {
        ns_run_calm_as(*chunk, NS_WINDOW_SENSOR, NS_LEARN, rounding);
    } else if (windows && task == (NS_COUNT | NS_LEARN)) {
        ns_run_calm_as(*chunk, NS_WINDOW_SENSOR, NS_COUNT | NS_LEARN, rounding);
    } else if (role == NS_SIGMOID_SENSOR && task == NS_LEARN) {
        ns_run_calm_as(*chunk, NS_SIGMOID_SENSOR, NS_LEARN, rounding);
    } else {
        ns_run_calm_as(*chunk, NS_ANY, NS_ANY, rounding);
    }
}

NS_OUTLINE void ns_run_calm(const ns_chunk *chunk) {
    switch (chunk->config->options.rounding) {
    case NS_CARRY:
        ns_run_calm_rounding(chunk, NS_CARRY);
        break;
    case NS_STOCHASTIC:
        ns_run_calm_rounding(chunk, NS_STOCHASTIC);
        break;
    default: /* the pace has rounded the steps already */
        ns_run_calm_rounding(chunk, NS_FLOOR);
        break;
    }
}

NS_OUTLINE void ns_run_carefully(const ns_chunk *chunk) {
    ns_run_trials(*chunk, chunk->config, false);
}

NS_INLINE bool ns_ticks(const ns_chunk *chunk) {
    return (chunk->task & NS_LEARN) != 0 && chunk->config->options.role != NS_BAYES_CENTRE;
}

/* How many steps in a row must leave a threshold in range; or 0 if a step is nothing. */
NS_INLINE int32_t ns_calm_steps(const ns_options *options, const ns_learner *learner,
                                uint8_t slot) {
    const ns_steps *steps = &learner->pace.steps[slot];
    const int32_t most = ns_largest(options->threshold.bits);
    int32_t fewest = INT32_MAX;
    for (ns_lane lane = 0; lane < NS_LANES; lane++) {
        const int32_t threshold = learner->state.slots[slot].threshold[lane];
        const uint32_t up = (uint32_t)steps->whole[0][lane] | steps->fraction[0][lane];
        const uint32_t down = (uint32_t)steps->whole[1][lane] | steps->fraction[1][lane];
        const int32_t room = ((up != 0) & (down != 0)) ? most - (threshold ^ (threshold >> 31)) : 0;
        const int32_t step = ns_max(steps->whole[0][lane] + 1, -steps->whole[1][lane]);
        /* The factor outweighs any rounding. */
        fewest = ns_min(fewest, (int32_t)(0.99f * (float)room / (float)step));
    }
    return fewest;
}

/* How many of the chunk's trials are sure to be calm. */
NS_INLINE int32_t ns_calm_trials(const ns_chunk *chunk) {
    const ns_options *options = &chunk->config->options;
    const ns_state *state = &chunk->learner->state;
    int32_t count = chunk->count;
    if (options->shape != NS_RECTANGLE || ns_has(options, NS_HEEDS_PIVOTS) ||
        ns_code_width(options) < 32 || ns_calibrating(state)) {
        return 0;
    }
    if ((chunk->task & NS_COUNT) != 0) {
        count = ns_min(count, ns_largest_count(options) - state->clock.counted);
    }
    for (uint8_t slot = 0; ns_ticks(chunk) && slot < ns_threshold_count(options); slot++) {
        if (ns_learns(options, &state->clock, slot)) {
            count = ns_min(count, ns_calm_steps(options, chunk->learner, slot));
        }
    }
    return count;
}

/* The trial index must not reach INT32_MAX. */
NS_INLINE void ns_run_chunk(ns_chunk chunk, ns_passes *passes) {
    ns_learner *learner = chunk.learner;
    const ns_clock *clock = &learner->state.clock;
    const bool ticks = ns_ticks(&chunk);
    for (int32_t left = chunk.count; left > 0; left -= chunk.count) {
        if (ticks && clock->trial >= learner->pace.until) {
            ns_next_pace(passes, chunk.config, learner);
        }
        chunk.count = ticks ? ns_min(left, learner->pace.until - clock->trial) : left;
        const int32_t calm = ns_calm_trials(&chunk);
        if (calm >= ns_min(chunk.count, NS_FEWEST_CALM)) {
            chunk.count = calm;
            ns_run_calm(&chunk);
        } else {
            ns_run_carefully(&chunk);
        }
        const int32_t done = chunk.count * NS_LANES;
        chunk.first.label += done;
        chunk.first.code += done;
        chunk.first.inputs += done;
        chunk.first.feedback += done;
        chunk.out += done;
    }
}

#endif
