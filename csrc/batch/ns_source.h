/* Where a simulation's trials come from. Trial t of a seed is a function of those two alone, so
 * any part of it can be drawn at any time. node_sim.data builds these tables, and is trusted. */
#ifndef NS_SOURCE_H
#define NS_SOURCE_H

#include <stdint.h>

enum {
    NS_MAX_BLOCK = 256,   /* trials */
    NS_TAIL_OCTAVES = 32, /* a law's table reaches chances of 2^-32 in each tail */
    NS_OCTAVE_PIECES = 32
};

typedef int16_t ns_flag; /* all ones or zero, which a kernel can load as a condition */

/* One straight piece of an inverse distribution function: base + slope * the way along it. */
typedef struct {
    int32_t base;
    float slope;
} ns_piece;

/* A value that changes in time: from trial `first` until the next ramp it is value + slope * the
 * trials since. A list of ramps begins at trial 0, and ends with one at UINT32_MAX. */
typedef struct {
    uint32_t first;
    int32_t stuck; /* 1 if the value replaces a sensor's code, and 0 if it is added */
    double value;
    double slope;
} ns_ramp;

/* A sensor has recorded codes, or laws. A smooth, independent law is looked up by its chance.
 * Any other is searched by a normal score, which may share a factor with the other sensors. */
typedef struct {
    const int32_t *recorded;
    const ns_piece *pieces; /* [hypothesis][tail][octave][piece], or else as `scores` */
    const int32_t *scores;  /* [hypothesis][2^search_steps]: where each piece starts, or NULL */
    int32_t search_steps;
    const ns_ramp *drift; /* or NULL */
    int32_t spare_bits;   /* a drifting sensor's codes are this much coarser until they drifted */
    uint32_t dither;      /* the width of uniform noise that is added to its codes, or 0 */
} ns_sensor_source;

/* The radio between a node and its reader. Rates are multiplied by 2^31. */
typedef struct {
    uint32_t drop_below;
    uint32_t flip_below;
    uint64_t seed;
} ns_radio;

enum { NS_FLIPPED = 1, NS_DROPPED = 2 }; /* the bits of a message's fate */

/* With a node's number, the kind of message names a channel of that node's radio. */
enum {
    NS_MESSAGE_BIT,      /* the node's own, to its reader */
    NS_MESSAGE_FEEDBACK, /* to the node */
    NS_MESSAGE_PAIR,     /* an estimate or a sensitivity */
    NS_MESSAGE_PAIR_BIT,
    NS_MESSAGE_DEPLOYED_BIT,
    NS_MESSAGE_KINDS = 8
};

typedef struct {
    const ns_sensor_source *sensors; /* for each node */
    const ns_radio *radios;          /* for each node, or NULL if nothing is lost in training */
    uint32_t wrong_below;            /* the chance of a wrong label, times 2^31 */

    /* Laws, if `rows` is 0 */
    uint32_t h1_below;             /* P(H1) * 2^32 */
    const ns_ramp *prior;          /* h1_below in time, or NULL */
    const ns_piece *own_score;     /* the normal law of each sensor's own part of its score */
    const ns_piece *common_factor; /* the normal law of the part that all share, or NULL */

    /* A recording */
    uint32_t rows;
    const uint8_t *labels;
    const uint32_t *strides; /* each is coprime to `rows` */
    uint32_t stride_count;
} ns_source;

/* These fill [seed][number] for `count` trials or messages, from number `first`. */
void ns_source_labels(const ns_source *source, uint64_t first_seed, int32_t seeds, uint32_t first,
                      int32_t count, uint8_t *labels);
void ns_source_codes(const ns_source *source, uint64_t first_seed, int32_t seeds, uint32_t first,
                     int32_t count, int32_t node, int32_t *codes);
void ns_radio_fates(const ns_radio *radio, uint64_t first_seed, int32_t seeds, uint32_t first,
                    int32_t count, int32_t node, int32_t kind, uint8_t *fates);

#endif
