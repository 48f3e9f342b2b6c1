/* What a node is told, and what it can be asked to do.
 *
 * On each trial either H0 or H1 is true. A node sees its sensor's reading and one bit from each of
 * its inputs, and sends one bit to its reader. It fires when that bit is 1. The primary node has no
 * reader, and its bit is the network's alarm. A node fires with chance P_F under H0, and with
 * chance P_D under H1.
 *
 * A code is an ADC value, signed and left-justified in 32 bits. The converter's range is 16 node
 * units, from -8 to 8, so a code has 28 fraction bits. Formats count their fractions in node units.
 *
 * Arrays of two are indexed by the hypothesis unless they say otherwise. A node with k inputs
 * numbers them by their bit in the input pattern, so its first input is number k - 1. */
#ifndef NS_CONFIG_H
#define NS_CONFIG_H

#include "ns_fixed.h"

/* Capacities, which a build may lower. */
#ifndef NS_MAX_SENSOR_INPUTS
#define NS_MAX_SENSOR_INPUTS 4
#endif
#ifndef NS_MAX_CENTRE_INPUTS
#define NS_MAX_CENTRE_INPUTS 32
#endif
#ifndef NS_MAX_SIDES
#define NS_MAX_SIDES 2
#endif
#ifndef NS_MAX_ROWS
#define NS_MAX_ROWS 64
#endif
#ifndef NS_DIAGNOSES
#define NS_DIAGNOSES 1 /* 0 leaves out the tallies of faults */
#endif
#define NS_MAX_PATTERNS (1 << NS_MAX_SENSOR_INPUTS)

#define NS_CODE_FRAC 28
#define NS_POWER_FRAC 12

enum {
    NS_SENSOR,         /* the default: ns_sensor.h */
    NS_PAPER_SENSOR,   /* as Wissinger and Athans train it: ns_paper.h */
    NS_SIGMOID_SENSOR, /* as Wang, Shen and Zhang train it: ns_sigmoid.h */
    NS_BAYES_CENTRE,   /* seeks the least error: ns_centre.h */
    NS_NP_CENTRE       /* Neyman-Pearson, which seeks a false-alarm rate: the same */
};
enum { NS_RECTANGLE, NS_TRIANGLE, NS_EPANECHNIKOV }; /* the window's shape */

/* The bits of ns_options.features. */
enum {
    NS_FINDS_POLARITY = 1,  /* the node finds out whether readings rise or fall under H1 */
    NS_FINDS_SCALE = 2,     /* and how far they spread */
    NS_FINDS_MIDDLE = 4,    /* and where they lie; what it does not find, it was given */
    NS_LEANS = 8,           /* the window reaches further on the side where a reading is an error */
    NS_HEEDS_PIVOTS = 16,   /* the node learns from trials on which its bit decided the network's */
    NS_FLOATING_STEP = 32,  /* the gain is a mantissa and a shift; step.frac is unused */
    NS_SKIPS_AVERAGING = 64 /* each mean takes its threshold's value at each exchange */
};

typedef struct {
    uint8_t role;
    uint8_t inputs;
    uint8_t features;
    uint8_t sides; /* 1 or 2 edges for each pattern, or 0 to find out */
    uint8_t shape;
    uint8_t rounding;
    uint8_t overflow;
    uint8_t counter_bits; /* 4 to 28 */
    uint8_t residue_bits; /* of a step's fraction: 1 to 32 if the rounding keeps one, or else 0 */
    uint8_t code_bits;    /* the top bits of a code that are read */
    uint8_t rows;         /* of ns_tuning.table */
    ns_format observation;
    ns_format threshold; /* at a centre it counts LSBs of a weight */
    ns_format step;
    ns_format probability;
    ns_format weight; /* in nats */
} ns_options;

/* size * (trial + offset)^-power */
typedef struct {
    int32_t log_size;
    int32_t power; /* 0 to 2, with NS_POWER_FRAC fraction bits */
    int32_t offset;
} ns_decay;

/* From this trial on, the step and the window are multiplied by these. */
typedef struct {
    int32_t trial;
    int32_t log_step;
    int32_t log_window;
} ns_row;

typedef struct {
    ns_decay step;          /* the gain, in units of the node's scale */
    ns_decay window;        /* the window's reach, likewise */
    int32_t log_most_gain;  /* in units of the scale */
    int32_t log_least_gain; /* in LSBs of a threshold */
    int32_t memory;         /* the trial index stops here, and so do the decays */
    int32_t exchange;       /* trials between exchanges, or 0 for the default */
    int32_t log_costs;      /* of a false alarm's cost over a miss's */
    int32_t rate;           /* the false-alarm rate that the node seeks, in Q30 */
    int32_t quantile;       /* the normal quantile of that rate, with 8 fraction bits */
    ns_row table[NS_MAX_ROWS];
} ns_tuning;

typedef struct {
    ns_options options;
    ns_tuning tuning;
} ns_config;

/* A task is a sum of these. They take effect in this order. */
enum {
    NS_DECIDE = 1, /* gives the node's bit */
    NS_PIVOT = 2,  /* gives a bit for each input instead: whether it decided the network's bit */
    NS_COUNT = 4,  /* updates the counters */
    NS_LEARN = 8   /* moves the thresholds */
};

/* What one trial brings to a node. */
typedef struct {
    ns_mask is_h1;
    ns_word reading;
    ns_uword inputs; /* their pattern of bits */
    ns_mask pivotal; /* this node's bit decided the network's; always true at the primary */
} ns_signals;

/* Operations between trials. Each has an index, and takes or gives a pair of words. */
enum {
    NS_GIVE_ESTIMATE,    /* gives (P_F, P_D) */
    NS_TAKE_ESTIMATE,    /* takes that of input `index` */
    NS_GIVE_SENSITIVITY, /* gives that of input `index` */
    NS_TAKE_SENSITIVITY, /* takes the node's own */
    NS_COUPLE,           /* brings all that follows from the counters up to date */
    NS_FORGET,           /* lets go of stale counts, or with index 1 of all counts */
    NS_RESTART,          /* starts a pass of the paper's schedule, for pattern `index` */
    NS_END_PASS,         /* and ends it */
    NS_SETTLE            /* a sigmoid sensor turns its threshold into a reading */
};

typedef struct {
    ns_wide word[2];
} ns_pair;

NS_INLINE bool ns_has(const ns_options *options, ns_small feature) {
    return (options->features & feature) != 0;
}

NS_INLINE bool ns_is_centre(const ns_options *options) {
    return options->role == NS_BAYES_CENTRE || options->role == NS_NP_CENTRE;
}

/* How many patterns of input bits a sensor node tells apart. */
NS_INLINE ns_small ns_pattern_count(const ns_options *options) {
    return (ns_small)(1u << options->inputs);
}

/* How many edges each pattern may have. */
NS_INLINE ns_small ns_side_count(const ns_options *options) {
    return options->sides == 1 ? 1 : NS_MAX_SIDES;
}

/* A probability in Q30, or 1 minus it. */
NS_INLINE ns_wide ns_share(const ns_options *options, ns_probability probability, bool rest) {
    const ns_wide share = NS_AS(ns_wide, probability) << (30 - options->probability.frac);
    return rest ? NS_Q30_ONE - share : share;
}

NS_INLINE ns_log ns_log_share(const ns_options *options, ns_probability probability, bool rest) {
    return ns_log2((ns_uwide)ns_share(options, probability, rest)) - NS_OCTAVES(30);
}

/* 1, as a probability. */
NS_INLINE int32_t ns_certain(const ns_options *options) {
    return INT32_C(1) << options->probability.frac;
}

/* Brings a value into the range of probabilities. That leaves out 0 and 1, which end learning. */
NS_INLINE ns_probability ns_fit_probability(const ns_options *options, ns_wide value) {
    const ns_wide most = NS_CONSTANT(ns_wide, ns_certain(options) - 1);
    return NS_AS(ns_probability, ns_clamp_wide(value, NS_CONSTANT(ns_wide, 1), most));
}

/* The probability that has these odds. */
NS_OUTLINE ns_probability ns_probability_of(const ns_options *options, ns_log log_odds) {
    const int dropped_bits = 30 - options->probability.frac;
    return ns_fit_probability(options,
                              ns_narrow(ns_chance_of(log_odds), dropped_bits, options->rounding));
}

/* A sensitivity's message: lambda0 and lambda1 scaled to sum to 1, or two zeros unless `valid`. */
NS_INLINE void ns_write_sensitivity(const ns_options *options, ns_log log_odds, ns_mask valid,
                                    ns_pair *out) {
    const ns_wide share = NS_AS(ns_wide, ns_probability_of(options, log_odds));
    out->word[0] = ns_choose(valid, share, 0);
    out->word[1] = ns_choose(valid, ns_certain(options) - share, 0);
}

#endif
