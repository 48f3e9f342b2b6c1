/* Entry points for Frama-C's Eva, which follows every value of an interval at once.
 *
 * `learning` takes any one trial or operation at any valid node. Its bounds are those of ns_valid.h
 * or wider, because an interval cannot say that one word is below another. The fuzzer checks the
 * other half of the argument, that a valid node stays valid. */
#include "__fc_builtin.h"

#include "ns_endpoint.h"

#define ANY_BYTE ((uint8_t)within(0, UINT8_MAX))
#define ANY_BIT (within(0, 1) != 0)
#define ANY_WORD within(INT32_MIN, INT32_MAX)
#define ANY_LEVEL within(~NS_MOST_LEVEL, NS_MOST_LEVEL)
#define ANY_WIDTH ((uint8_t)within(1, 32))
#define ANY_COUNT within(0, (INT32_C(1) << 28) - 1)
#define ANY_PROBABILITY within(0, NS_ONE - 1)
#define ANY_TALLY within(0, NS_ONE)

static ns_endpoint endpoint;

static int32_t within(int32_t least, int32_t most) {
    return Frama_C_long_interval(least, most);
}

static ns_format any_format(uint8_t least_bits, uint8_t least_frac, uint8_t most_frac) {
    const ns_format format = {(uint8_t)within(least_bits, 32),
                              (uint8_t)within(least_frac, most_frac)};
    return format;
}

static ns_law any_law(void) {
    const ns_law law = {ANY_LEVEL, within(0, NS_OCTAVES(2)), within(0, NS_ONE)};
    return law;
}

static void any_options(ns_options *options, uint8_t role, uint8_t inputs) {
    const bool centre = role >= NS_BAYES_CENTRE;
    const bool windows = role == NS_WINDOW_SENSOR;
    options->role = role;
    options->inputs = inputs;
    options->features = ANY_BYTE;
    options->shape = (uint8_t)within(NS_RECTANGLE, NS_EPANECHNIKOV);
    options->rounding = (uint8_t)within(NS_FLOOR, NS_CARRY);
    options->overflow = (uint8_t)within(NS_SATURATE, NS_WRAP);
    options->counter_bits = ANY_WIDTH;
    options->residue_bits = ANY_WIDTH;
    options->code_bits = ANY_WIDTH;
    options->rows = (uint8_t)within(0, NS_MAX_ROWS);
    options->observation = any_format(1, 0, NS_CODE_FRAC);
    options->threshold = any_format(2, 0, centre ? 20 : windows ? NS_CODE_FRAC : 31);
    options->step = any_format(1, 0, 31);
    options->probability = any_format(2, 1, 30);
    options->weight = any_format(1, 0, 10);
}

static void any_laws(ns_laws *laws) {
    laws->step = laws->window = laws->frozen = any_law();
    laws->most_gain = ANY_LEVEL;
    laws->least_gain = ANY_LEVEL;
    laws->enough = ANY_WORD;
    laws->target = ANY_LEVEL;
    //@ loop unroll NS_MAX_ROWS;
    for (int row = 0; row < NS_MAX_ROWS; row++) {
        const ns_row any = {ANY_WORD, ANY_LEVEL, ANY_LEVEL};
        laws->table[row] = any;
    }
}

static void any_state(ns_state *state, const ns_options *options) {
    const bool centre = ns_is_centre(options);
    state->clock.trial = within(0, INT32_MAX);
    state->clock.counted = ANY_COUNT;
    state->clock.focus = within(0, ns_threshold_count(options));
    state->clock.frozen = within(0, 1);
    state->random[0] = (uint32_t)ANY_WORD;
    state->flip[0] = within(-1, 0);
    state->centre[0] = centre ? within(-NS_ONE / 64 - 1, NS_ONE / 64) : ANY_WORD;
    state->spread[0] = ANY_LEVEL;
    state->slope[0] = ANY_LEVEL;
    state->boundary[0] = ANY_WORD;
    state->calibrating[0] = within(0, 1);
    state->saturated_inputs[0] = ANY_TALLY;
    state->saturated_thresholds[0] = ANY_TALLY;
    state->saturated_step[0] = ANY_WORD;
    state->invalid_couplings[0] = ANY_TALLY;
    state->small_step_trial[0] = ANY_WORD;
    //@ loop unroll 2;
    for (int h = 0; h < 2; h++) {
        state->count[h][0] = ANY_COUNT;
        state->sensitivity[h][0] = within(-NS_ONE, NS_ONE - 1);
        state->seen[h][0] = within(0, 1024);
        state->sum[h][0] = (uint32_t)ANY_WORD;
        state->previous[h][0] = (uint32_t)ANY_WORD;
        state->total[h][0] = (uint32_t)ANY_WORD;
        state->lost_steps[h][0] = ANY_TALLY;
    }
    //@ loop unroll NS_MAX_SLOTS;
    for (int index = 0; index < NS_MAX_SLOTS; index++) {
        ns_slot *slot = &state->slots[index];
        slot->threshold[0] = ANY_WORD;
        slot->residue[0] = (uint32_t)ANY_WORD;
        slot->coupling[0] = ANY_PROBABILITY;
        slot->weight[0] = centre ? within(0, NS_MOST_LEVEL) : ANY_LEVEL;
        slot->above[0][0] = slot->above[1][0] = ANY_COUNT;
        slot->input[0][0] = slot->input[1][0] = centre ? ANY_COUNT : ANY_PROBABILITY;
    }
}

/* Each case that is split off here is analysed apart, so that indices and shifts are exact. */
static void operate(ns_node *node) {
    ns_pair pair = {{{ANY_WORD}, {ANY_WORD}}};
    const uint8_t operation = (uint8_t)within(0, NS_OPERATIONS);
    const uint8_t index = (uint8_t)within(0, NS_MAX_SLOTS);
    //@ split operation;
    //@ split index;
    ns_node_operate(node, operation < NS_OPERATIONS ? operation : (uint8_t)within(operation, 255),
                    index < NS_MAX_SLOTS ? index : (uint8_t)within(index, 255), &pair);
}

/* The pace starts stale, so the trial also works out every pace that a node can hold. */
static void learn_as(uint8_t role, uint8_t inputs) {
    ns_node *node = &endpoint.node;
    any_options(&node->config.options, role, inputs);
    any_laws(&node->config.laws);
    any_state(&node->learner.state, &node->config.options);
    node->ready = true;
    if (ANY_BIT) {
        ns_node_needs(node, ANY_BYTE);
        ns_node_trial(node, ANY_BYTE, ANY_BIT, ANY_WORD, (uint32_t)ANY_WORD, ANY_BIT);
    } else {
        operate(node);
    }
}

void learning(void) {
    const uint8_t role = (uint8_t)within(NS_WINDOW_SENSOR, NS_NP_CENTRE);
    uint8_t inputs;
    //@ split role;
    inputs = (uint8_t)within(0, role == NS_WINDOW_SENSOR ? 4 : 0);
    //@ split inputs;
    learn_as(role, role >= NS_BAYES_CENTRE ? (uint8_t)within(1, NS_MAX_SLOTS) : inputs);
}

void primitives(void) {
    ns_multiply(within(-INT32_MAX, INT32_MAX), within(-NS_ONE, NS_ONE));
    ns_ratio((uint32_t)ANY_WORD, (uint32_t)ANY_WORD);
}

/* Reading, writing and checking a node that holds anything at all. */
void restoring(void) {
    ns_node *node = &endpoint.node;
    Frama_C_make_unknown((char *)&node->config, sizeof node->config);
    Frama_C_make_unknown((char *)&node->learner, sizeof node->learner);
    ns_node_read(node, ANY_BYTE, (uint16_t)ANY_WORD);
    ns_node_commit(node);
    ns_node_write(node, ANY_BYTE, (uint16_t)ANY_WORD, ANY_WORD);
}

static void send(void *context, uint8_t byte) {
}

static uint16_t sample(void *context, uint8_t channel, bool *pressed) {
    *pressed = ANY_BIT;
    return (uint16_t)ANY_WORD;
}

/* The entry points above stand for these in `listening`. */
//@ assigns \result, node->learner \from *node;
uint32_t ns_node_trial(ns_node *node, uint8_t task, bool label, int32_t code, uint32_t inputs,
                       bool feedback);
//@ assigns \result, node->learner, *pair \from *node, *pair; ensures 0 <= \result <= 1;
bool ns_node_operate(ns_node *node, uint8_t operation, uint8_t index, ns_pair *pair);
//@ assigns \result, node->ready \from *node; ensures 0 <= \result <= 1 && 0 <= node->ready <= 1;
bool ns_node_commit(ns_node *node);
/*@ assigns \result, node->config, node->learner, node->ready \from word;
    ensures 0 <= \result <= 1 && 0 <= node->ready <= 1; */
bool ns_node_write(ns_node *node, uint8_t section, uint16_t index, int32_t word);

/* Any bytes, for ever. */
void listening(void) {
    static const ns_board board = {"eva", 1, NS_FRAME_BYTES, 10, 6, send, sample, NULL};
    ns_endpoint_init(&endpoint);
    while (ANY_BIT) {
        ns_endpoint_receive(&endpoint, &board, ANY_BYTE);
    }
}
