/* What a node is told, and what it keeps.
 *
 * A code is an ADC value, signed and left-justified in 32 bits. The converter's range is 16 node
 * units, from -8 to 8, so a code is a reading with 28 fraction bits. Formats count their fraction
 * bits in node units.
 *
 * Arrays of two are indexed by the hypothesis unless they say otherwise. A node with k inputs
 * numbers them by their bit in the input pattern, so its first input is number k - 1. */
#ifndef NS_TYPES_H
#define NS_TYPES_H

#include "ns_fixed.h"

/* Capacities, which a build may lower. A sensor node takes 2^inputs slots, a centre one an input.
 */
#ifndef NS_MAX_SLOTS
#define NS_MAX_SLOTS 32
#endif
#ifndef NS_MAX_THRESHOLDS
#define NS_MAX_THRESHOLDS (NS_MAX_SLOTS < 16 ? NS_MAX_SLOTS : 16)
#endif
#ifndef NS_MAX_ROWS
#define NS_MAX_ROWS 64
#endif

/* Lanes are independent nodes that share one config and one clock. A board has one. The PC has
 * many, one for each seed, and its compiler turns each loop over them into vector instructions. */
#ifndef NS_LANES
#define NS_LANES 1
#endif
#if NS_LANES == 1
typedef ns_small ns_lane;
typedef ns_small ns_bit;
#else
typedef int ns_lane;
typedef uint32_t ns_bit;
#endif
#ifndef NS_INDEPENDENT
#define NS_INDEPENDENT
#endif
/* For one lane this only declares the constant 0. Compilers would spend registers and flash on a
 * loop, even one of a single turn. */
#if NS_LANES > 1 || defined(__FRAMAC__)
#define NS_EACH_LANE(lane) NS_INDEPENDENT for (ns_lane lane = 0; lane < NS_LANES; lane++)
#elif defined(__cplusplus)
#define NS_EACH_LANE(lane)                                                                         \
    if (const ns_lane lane = 0) {                                                                  \
    } else
#else
#define NS_EACH_LANE(lane) if (sizeof(enum {lane}) > 0)
#endif

#define NS_CODE_FRAC 28
#define NS_MOST_LEVEL INT32_C(0x100000) /* bounds every level and weight that a node is given */

enum {
    NS_WINDOW_SENSOR,  /* learns its thresholds by the window update */
    NS_SIGMOID_SENSOR, /* learns a false-alarm rate, on the sigmoid of its reading */
    NS_BAYES_CENTRE,
    NS_NP_CENTRE
};
enum { NS_RECTANGLE, NS_TRIANGLE, NS_EPANECHNIKOV };

/* The bits of ns_options.features. */
enum {
    NS_FINDS_POLARITY = 1, /* what calibration may change */
    NS_FINDS_SPREAD = 2,
    NS_FINDS_CENTRE = 4,
    NS_LEANS = 8,         /* each hypothesis's window leans towards the other's side */
    NS_ADAPTS = 16,       /* each threshold's gain follows how often readings fall near it */
    NS_HEEDS_PIVOTS = 32, /* a threshold learns only from trials that it decided */
    NS_FLOATING_STEP = 64 /* the gain is a mantissa and a shift; step.frac is unused */
};

typedef struct {
    uint8_t role;
    uint8_t inputs; /* 0 to 4 at a window sensor, 0 at a sigmoid sensor, 1 to 32 at a centre */
    uint8_t features;
    uint8_t shape;
    uint8_t rounding;
    uint8_t overflow;
    uint8_t counter_bits;  /* 4 to 32, of which at most 28 are used */
    uint8_t residue_bits;  /* 1 to 32 */
    uint8_t code_bits;     /* 1 to 32: the top bits of a code that are read */
    uint8_t rows;          /* of ns_laws.table */
    ns_format observation; /* frac <= 28 */
    ns_format threshold;   /* frac <= 28 at a window sensor; at a centre it counts LSBs of a weight,
                              and the two fracs sum to at most 20 */
    ns_format step;
    ns_format probability; /* 1 <= frac <= 30 */
    ns_format weight;      /* frac <= 10, in nats */
} ns_options;

/* 2^level (trial + offset)^-power, in units of the node's spread. */
typedef struct {
    int32_t level;
    int32_t power;  /* 0 to 2, times 2^12 */
    int32_t offset; /* 0 to 2^30 */
} ns_law;

/* From this trial on, these levels are added to the laws'. */
typedef struct {
    int32_t trial;
    int32_t step;
    int32_t window;
} ns_row;

typedef struct {
    ns_law step;
    ns_law window;
    ns_law frozen;      /* the step after NS_FREEZE */
    int32_t most_gain;  /* a level, in spreads */
    int32_t least_gain; /* a level, in LSBs of a threshold */
    int32_t enough;     /* calibration ends with this many readings of each hypothesis */
    int32_t target;     /* the level of the ratio of the two costs; at an NP centre, the normal
                           quantile of the false-alarm rate, times 2^12 */
    ns_row table[NS_MAX_ROWS];
} ns_laws;

typedef struct {
    ns_options options;
    ns_laws laws;
} ns_config;

typedef struct {
    int32_t trial;   /* learning trials since the last restart */
    int32_t counted; /* no lane's two counts sum to more */
    int32_t focus;   /* 0 if all thresholds learn, or 1 + the slot of the one that does */
    int32_t frozen;  /* 1 after NS_FREEZE */
} ns_clock;

/* One threshold of a sensor node, and one input of any node. A centre's own threshold, which is
 * theta_F - r, is in slot 0. */
typedef struct {
    int32_t threshold[NS_LANES]; /* compared with the reading, which polarity -1 complements */
    uint32_t residue[NS_LANES];  /* what carry rounding has dropped, as a fraction of an LSB */
    int32_t coupling[NS_LANES];  /* a probability: L, or 1 minus the false-alarm rate sought */
    int32_t weight[NS_LANES];    /* a sensor: a level added to the gain; a centre: the input's */
    int32_t above[2][NS_LANES];  /* counts: readings above the threshold, or ones from the input */
    int32_t input[2][NS_LANES];  /* a sensor: the input's estimate; a centre: its count of pivots */
} ns_slot;

/* Every member is made of 32-bit words, and the slots come last, so a word has the same index
 * whatever the capacity. */
typedef struct {
    ns_clock clock;
    uint32_t random[NS_LANES];
    int32_t flip[NS_LANES];     /* 0 for polarity 1, or all ones */
    int32_t centre[NS_LANES];   /* a sensor: a code; a centre: the level of its likelihood ratio
                                   when every input is 0 */
    int32_t spread[NS_LANES];   /* a level: in node units, or in LSBs of a weight */
    int32_t slope[NS_LANES];    /* a level: the distance between the two means, in spreads */
    int32_t boundary[NS_LANES]; /* a sigmoid sensor: its threshold, as a reading */
    int32_t count[2][NS_LANES];
    int32_t sensitivity[2][NS_LANES]; /* signed probabilities, of which only the ratio matters */

    /* Calibration */
    int32_t calibrating[NS_LANES];
    int32_t seen[2][NS_LANES];
    uint32_t sum[2][NS_LANES];
    uint32_t previous[2][NS_LANES];
    uint32_t total[2][NS_LANES]; /* of the changes between readings; after calibration, the low and
                                    high words of the sum of the passes' thresholds */

    /* Faults. Readings, weights and thresholds that did not fit their formats are tallied. */
    int32_t saturated_inputs[NS_LANES]; /* readings, or a centre's weights */
    int32_t saturated_thresholds[NS_LANES];
    int32_t saturated_step[NS_LANES]; /* 1 once a gain has not fitted */
    int32_t lost_steps[2][NS_LANES];  /* rounded to nothing: [0] upward, [1] downward */
    int32_t invalid_couplings[NS_LANES];
    int32_t small_step_trial[NS_LANES]; /* when a step first fell below one LSB, or 0 */

    ns_slot slots[NS_MAX_SLOTS];
} ns_state;

/* The two steps of a threshold, as split numbers of LSBs: [0] upward, [1] downward. */
typedef struct {
    int32_t whole[2][NS_LANES];
    uint32_t fraction[2][NS_LANES];
} ns_steps;

/* What the laws give at present. It follows from the config and the state, and is never saved. */
typedef struct {
    uint32_t reach[2][NS_LANES]; /* of a window: [0] towards its own side, [1] the other way */
    ns_steps steps[NS_MAX_THRESHOLDS];
    uint32_t span[NS_LANES]; /* the sum of the reaches */
    int32_t until;           /* the last trial that it holds for; 0 makes it stale */
    int32_t gain;            /* the step law's level */
} ns_pace;

/* A chip reaches the first words of a struct most cheaply, so a short pace comes first. */
typedef struct {
#if NS_LANES == 1 && NS_MAX_THRESHOLDS <= 4
    ns_pace pace;
    ns_state state;
#else
    ns_state state;
    ns_pace pace;
#endif
} ns_learner;

/* A task is a sum of these. They take effect in this order. */
enum {
    NS_CALIBRATE = 1,
    NS_DECIDE = 2, /* gives the node's bit */
    NS_PIVOT = 4,  /* gives a bit for each input instead: whether it decided the network's bit */
    NS_COUNT = 8,
    NS_LEARN = 16
};

/* What a trial may carry. ns_needs says which of these a task reads. */
enum { NS_LABEL = 1, NS_CODE = 2, NS_INPUTS = 4, NS_FEEDBACK = 8 };

typedef struct {
    const ns_bit *label;
    const int32_t *code;
    const uint32_t *inputs;
    const ns_bit *feedback; /* whether this node was pivotal; after NS_FREEZE, the network's bit */
} ns_signals;

/* Operations between trials. Each has an index, and takes or gives a pair of words. */
enum {
    NS_GIVE_ESTIMATE,    /* gives (P_F, P_D); 0 means that a counter is empty */
    NS_TAKE_ESTIMATE,    /* takes that of input `index` */
    NS_GIVE_SENSITIVITY, /* gives that of input `index` */
    NS_TAKE_SENSITIVITY, /* takes the node's own; with index 1, a neutral one instead */
    NS_COUPLE,           /* brings calibration, couplings and weights up to date; with index 1,
 also ends calibration */
    NS_FORGET,           /* halves the counters, or with index 1 empties them */
    NS_RESTART,          /* threshold `index` learns alone, from trial 1: from the code in the first
                            word, or from the centre if the second is not 0 */
    NS_END_PASS,         /* adds threshold `index` to the total; if the first word is not 0, sets
                            it to the mean of that many passes */
    NS_FREEZE,           /* a sensor turns to the network's false-alarm rate, the first word in Q30,
                            from trial 1 */
    NS_SETTLE,           /* a sigmoid sensor brings `boundary` up to date */
    NS_OPERATIONS
};

typedef struct {
    int32_t word[2][NS_LANES];
} ns_pair;

NS_INLINE bool ns_has(const ns_options *options, ns_small feature) {
    return (options->features & feature) != 0;
}

NS_INLINE bool ns_is_centre(const ns_options *options) {
    return options->role >= NS_BAYES_CENTRE;
}

NS_SHARED ns_small ns_threshold_count(const ns_options *options) {
    return (ns_small)(options->role == NS_WINDOW_SENSOR ? 1u << options->inputs : 1u);
}

NS_SHARED ns_small ns_slot_count(const ns_options *options) {
    return ns_is_centre(options) ? options->inputs : ns_threshold_count(options);
}

/* Both flags are 0 or 1, so a small chip need read only one byte. */
NS_INLINE bool ns_is_frozen(const ns_state *state) {
    return (ns_small)state->clock.frozen != 0;
}

NS_INLINE bool ns_is_calibrating(const ns_state *state, ns_lane lane) {
    return (ns_bit)state->calibrating[lane] != 0;
}

/* One lane can branch and index. A vector must work out every case, and choose.
 *
 * NS_MAY(c) guards work that changes nothing unless c holds. NS_GIVEN(c) is c, inside such a guard.
 * NS_EACH_SIDE visits at least index `which` of a pair. NS_EITHER is pair[which][lane]. */
#if NS_LANES == 1
#define NS_MAY(condition) (condition)
#define NS_GIVEN(condition) true
#define NS_EACH_SIDE(side, which)                                                                  \
    for (ns_small side = (which) ? 1 : 0, side##_turn = 0; side##_turn < 1; side##_turn++)
#define NS_EITHER(pair, which, lane) ((pair)[(which) ? 1 : 0][lane])
#else
#define NS_MAY(condition) true
#define NS_GIVEN(condition) (condition)
#define NS_EACH_SIDE(side, which) NS_UNROLL for (ns_small side = 0; side < 2; side++)
NS_INLINE int32_t ns_choose(bool which, int32_t no, int32_t yes) {
    return which ? yes : no;
}
#define NS_EITHER(pair, which, lane)                                                               \
    ns_choose(which, (int32_t)(pair)[0][lane], (int32_t)(pair)[1][lane])
#endif

/* A condition in the form that its lanes can use: a bool, or all ones or 0. */
#if NS_LANES == 1
typedef bool ns_mask;
#define NS_MASK(condition) (condition)
#else
typedef int32_t ns_mask;
#define NS_MASK(condition) (-(int32_t)(condition))
#endif

/* A value where the mask is set, and elsewhere 0. */
NS_INLINE int32_t ns_where(ns_mask mask, int32_t value) {
#if NS_LANES == 1
    return mask ? value : 0;
#else
    return value & mask;
#endif
}

/* Minus a value where the mask is set, and elsewhere the value. */
NS_SHARED_8 int32_t ns_negate(ns_mask mask, int32_t value) {
#if NS_LANES == 1
    return mask ? -value : value;
#else
    return (value ^ mask) - mask;
#endif
}

/* Adds to a word, modulo 2^32. */
NS_SHARED_8 void ns_gather(int32_t *word, int32_t value) {
    *word = (int32_t)((uint32_t)*word + (uint32_t)value);
}

/* Stores a value where the mask is set. */
NS_INLINE void ns_assign(int32_t *word, int32_t value, ns_mask mask) {
#if NS_LANES == 1
    if (mask) {
        *word = value;
    }
#else
    *word ^= (*word ^ value) & mask;
#endif
}

/* Counts an event, in a tally of 0 to 2^30 that stops at the top. */
NS_SHARED void ns_tally(int32_t *tally, bool event) {
    ns_assign(tally, *tally + 1, NS_MASK(event) & NS_MASK(*tally < NS_ONE));
}

#endif
