/* What the .c file of an exported node needs beside the core. That file first defines the widths
 * and the capacities, and it has one constant config, which the compiler folds away. */
#ifndef NS_LEARNER_H
#define NS_LEARNER_H

/* Without optimisation nothing folds, and forced inlining would only multiply the code. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define NS_INLINE static inline __attribute__((always_inline))
#define NS_OUTLINE static __attribute__((noinline, unused))
#endif

#include "ns_record.h"

/* The node's header spells out the core's structs in plain types. */
#define NS_SAME_SIZE(name, ours, cores) typedef char name[sizeof(ours) == sizeof(cores) ? 1 : -1]

NS_OUTLINE void ns_copy_from_rom(void *to, const void *from, size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte++) {
        ((uint8_t *)to)[byte] = NS_ROM_BYTE(((const uint8_t *)from)[byte]);
    }
}

/* The code for a count from a converter of 1 to 32 bits. A count past full scale is clipped. */
NS_INLINE int32_t ns_code_of_count(uint32_t count, uint8_t bits) {
    const uint32_t most = UINT32_MAX >> (32 - bits);
    if (bits < 8 || bits > 16) {
        return (int32_t)(((count < most ? count : most) << (32 - bits)) ^ UINT32_C(0x80000000));
    }
    /* An AVR shifts one place at a time, but moves whole bytes for nothing. */
    const uint16_t held = count <= most ? (uint16_t)count : (uint16_t)most;
    const uint8_t high = (uint8_t)((held >> ((bits - 8) & 15)) ^ 0x80);
    const uint8_t low = (uint8_t)((uint8_t)held << ((16 - bits) & 15));
    return (int32_t)((uint32_t)(uint16_t)((unsigned)high << 8 | low) << 16);
}

/* The code for a signed reading, of which 2^bits values from `least` up are told apart. */
NS_INLINE int32_t ns_code_of_fixed(int32_t reading, int32_t least, uint8_t bits) {
    return ns_code_of_count(reading < least ? 0u : (uint32_t)reading - (uint32_t)least, bits);
}

NS_INLINE ns_signals ns_signals_of(const ns_options *options, bool label, int32_t code,
                                   uint32_t inputs, bool feedback) {
    const uint32_t all = options->inputs > 0 ? UINT32_MAX >> (32 - options->inputs) : 0u;
    const ns_signals trial = {label, ns_read(options, NULL, code), (ns_uword)(inputs & all),
                              feedback};
    return trial;
}

/* Ends a countdown, and adds its trials to the clock. */
NS_OUTLINE void ns_catch_up(const ns_config *config, ns_clock *clock, ns_countdown *countdown) {
    const uint8_t passed = (uint8_t)(countdown->length - countdown->left);
    if (clock->trial < (uint32_t)config->tuning.memory) {
        clock->trial += passed;
    }
    clock->since_exchange += passed;
    countdown->length = countdown->left = 0;
}

NS_OUTLINE uint8_t ns_at_most(uint8_t trials, uint32_t from, uint32_t to) {
    return to <= from ? 0 : to - from < trials ? (uint8_t)(to - from) : trials;
}

/* How many of the next learning trials neither read the clock nor find anything due. */
NS_INLINE uint8_t ns_uneventful_trials(const ns_config *config, const ns_clock *clock) {
    const uint32_t trial = clock->trial;
    const uint32_t passed = clock->since_exchange;
    if (config->options.shape != NS_RECTANGLE || config->options.rounding == NS_STOCHASTIC) {
        return 0;
    }
    const uint32_t due = ns_exchange_length(&config->tuning, trial > passed ? trial - passed : 0u);
    uint8_t trials = ns_at_most(UINT8_MAX, passed, due);
    if (trial < (uint32_t)config->tuning.memory) {
        trials = ns_at_most(trials, trial, (uint32_t)config->tuning.memory);
        trials = ns_at_most(trials, trial + 1u, clock->next_stretch);
        if (ns_has(&config->options, NS_HEEDS_PIVOTS)) {
            trials = ns_at_most(trials, trial % NS_FREE_TRIALS + 1u, NS_FREE_TRIALS);
        }
    }
    return trials;
}

/* If an exchange is due and nobody has made it, the means must still follow the thresholds. */
NS_OUTLINE void ns_prepare_eventful_trial(const ns_config *config, ns_sensor *sensor,
                                          ns_countdown *countdown) {
    ns_clock *clock = &sensor->common.clock;
    ns_catch_up(config, clock, countdown);
    if (ns_exchange_is_due(&config->tuning, clock)) {
        ns_sensor_average(&config->options, sensor);
    }
    ns_sensor_prepare(config, sensor, true);
    countdown->length = countdown->left = ns_uneventful_trials(config, clock);
}

/* In place of ns_sensor_prepare, for a learning trial. */
NS_INLINE void ns_prepare_to_learn(const ns_config *config, ns_sensor *sensor,
                                   ns_countdown *countdown) {
    if (countdown->left > 0) {
        countdown->left--;
    } else {
        ns_prepare_eventful_trial(config, sensor, countdown);
    }
}

#endif
