/* What every role keeps: a clock, random bits and tallies of faults.
 *
 * Training alternates between trials and exchanges. In an exchange, neighbours tell each other what
 * they have counted, and each node tunes itself to that. */
#ifndef NS_COMMON_H
#define NS_COMMON_H

#include "ns_config.h"

#define NS_FIRST_EXCHANGE 24u /* trials; one frame of a serial line holds as many */
#define NS_EXCHANGE_SHARE 16u /* later exchanges are a sixteenth of the training apart */

typedef struct {
    uint32_t trial;          /* n, the learning trials so far, up to the config's memory */
    uint32_t since_exchange; /* learning trials */
    uint32_t next_stretch;   /* steps are worked out again at this trial; it is never saved */
} ns_clock;

enum {
    NS_SATURATED_INPUTS, /* readings that were clipped, or a centre's weights that did not fit */
    NS_SATURATED_THRESHOLDS,
    NS_SATURATED_GAINS, /* 1 once a gain has not fitted */
    NS_LOST_UP_STEPS,   /* rounded to nothing */
    NS_LOST_DOWN_STEPS,
    NS_SMALL_STEP_TRIAL, /* when a step first fell below one LSB, or 0 */
    NS_INVALID_COUPLINGS,
    NS_FAULT_KINDS
};

typedef struct {
    ns_clock clock;
    ns_uwide random;
#if NS_DIAGNOSES
    ns_wide faults[NS_FAULT_KINDS];
#endif
} ns_common;

#if NS_DIAGNOSES
/* Counts a fault. A tally stops at 2^30. */
NS_INLINE void ns_tally(ns_common *common, ns_small fault, ns_mask happened) {
    if (ns_any(happened)) {
        const ns_wide tally = common->faults[fault] + NS_AS(ns_wide, ns_one_if(ns_word, happened));
        common->faults[fault] = tally - ((tally >> 30) & tally); /* 2^30 + 1 becomes 2^30 */
    }
}

/* Notes a value the first time that a fault happens. */
NS_INLINE void ns_note(ns_common *common, ns_small fault, ns_mask happened, uint32_t value) {
    const ns_mask is_first = happened & ns_not(ns_is_positive(common->faults[fault]));
    common->faults[fault] = ns_choose(is_first, NS_CONSTANT(ns_wide, value), common->faults[fault]);
}
#else
#define ns_tally(common, fault, happened) ((void)(common), (void)(happened))
#define ns_note(common, fault, happened, value) ((void)(common), (void)(happened))
#endif

/* Starts a learning trial. */
NS_INLINE void ns_tick(const ns_config *config, ns_common *common) {
    if (common->clock.trial < (uint32_t)config->tuning.memory) {
        common->clock.trial++;
    }
    common->clock.since_exchange++;
    if (config->options.rounding == NS_STOCHASTIC && !ns_is_centre(&config->options)) {
        common->random = ns_next_random(common->random); /* a centre draws as it decides */
    }
}

/* How many trials should pass between an exchange at this trial and the next. The nodes change ever
 * more slowly, so the exchanges grow rarer. */
NS_INLINE uint32_t ns_exchange_length(const ns_tuning *tuning, uint32_t trial) {
    const uint32_t share = trial / NS_EXCHANGE_SHARE;
    const uint32_t growing = share > NS_FIRST_EXCHANGE ? share : NS_FIRST_EXCHANGE;
    return tuning->exchange > 0 ? (uint32_t)tuning->exchange : growing;
}

/* The length counts from the trial of the last exchange, or from where the clock has stopped. */
NS_INLINE bool ns_exchange_is_due(const ns_tuning *tuning, const ns_clock *clock) {
    const uint32_t passed = clock->since_exchange;
    const bool stopped = clock->trial >= (uint32_t)tuning->memory || passed > clock->trial;
    return passed >= ns_exchange_length(tuning, stopped ? clock->trial : clock->trial - passed);
}

/* The format in which a sensor compares a reading with its threshold. */
NS_INLINE ns_format ns_reading_format(const ns_options *options) {
    return options->role == NS_SIGMOID_SENSOR ? options->observation : options->threshold;
}

/* The reading for a code. As at any converter, low bits are cut and excess is clipped, whatever the
 * rounding and overflow modes. */
NS_INLINE ns_word ns_read(const ns_options *options, ns_common *common, ns_wide code) {
    const ns_format seen = options->observation;
    const ns_format held = ns_reading_format(options);
    const int whole_bits = seen.bits - seen.frac < held.bits - held.frac ? seen.bits - seen.frac
                                                                         : held.bits - held.frac;
    const int32_t kept = ~ns_largest((ns_small)(33u - options->code_bits));
    const ns_wide cut = code & NS_CONSTANT(ns_wide, kept);
    const ns_word reading = NS_AS(ns_word, ns_shift_right(cut, NS_CODE_FRAC - held.frac));
    if (NS_CODE_FRAC + whole_bits >= 32) {
        return reading; /* both formats hold the converter's whole range */
    }
    const int32_t most = ns_largest((ns_small)(NS_CODE_FRAC + whole_bits));
    const ns_mask beyond = ns_is_positive((cut ^ (code >> 31)) & NS_CONSTANT(ns_wide, ~most));
    const ns_wide limit = ns_choose(ns_is_negative(code), NS_CONSTANT(ns_wide, ~most),
                                    NS_CONSTANT(ns_wide, most & kept));
    ns_tally(common, NS_SATURATED_INPUTS, beyond);
    return ns_choose(beyond, NS_AS(ns_word, ns_shift_right(limit, NS_CODE_FRAC - held.frac)),
                     reading);
}

#endif
