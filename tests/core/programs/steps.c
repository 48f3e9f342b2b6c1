/* Loads nodes and carries out steps, as tests/random_steps.py writes them to the standard input.
 * After each step it prints the answers and the state. Every number is a little-endian word.
 *
 * It is built around ns_node.c with any types, or else around the vectors of ns_group.c. */
#include <stdio.h>
#include <stdlib.h>

#ifdef NS_VECTOR_BYTES
#define NS_KERNEL tested
#define NS_LANES NS_GROUP_LANES
#include "ns_group.c"
#else
#define NS_LANES 1
#include "ns_node.h"
#endif

#ifdef __AVR__ /* avr.c serves this register */
#include <avr/io.h>
#undef getchar
#undef putchar
#define getchar() GPIOR0
#define putchar(byte) (GPIOR0 = (uint8_t)(byte))
#endif

enum { END, LOAD, TRIALS, OPERATION, MOST_WORDS = 1100 };

static int32_t words[MOST_WORDS * NS_LANES] __attribute__((aligned(128)));
static uint16_t state_words;

static int32_t take(void) {
    uint32_t word = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        word |= (uint32_t)getchar() << shift;
    }
    return (int32_t)word;
}

/* Gives the number of words for each lane. */
static uint16_t take_words(int lanes) {
    const uint16_t count = (uint16_t)take();
    for (int at = 0; at < count * lanes; at++) {
        words[at] = take();
    }
    return count;
}

static void print(const int32_t *from, int count) {
    for (int at = 0; at < count * NS_LANES; at++) {
        for (int shift = 0; shift < 32; shift += 8) {
            putchar((uint8_t)((uint32_t)from[at] >> shift));
        }
    }
}

#ifdef NS_VECTOR_BYTES
static ns_config config;
static ns_state state;

static void load(void) {
    for (int index = 0, count = take_words(1); index < count; index++) {
        ((uint8_t *)&config.options)[index] = (uint8_t)words[index];
    }
    memcpy(&config.tuning, words, take_words(1) * sizeof *words);
    memset(&state, 0, sizeof state);
    state_words = take_words(NS_LANES);
    copy(&config, &state, words, state_words, true);
}

/* All in one chunk, since a kernel takes a chunk's trials in an order of its own. */
static void trials(uint8_t task, int32_t count) {
    static ns_flag labels[NS_CHUNK * NS_LANES], feedback[NS_CHUNK * NS_LANES];
    static int32_t codes[NS_CHUNK * NS_LANES];
    static uint32_t inputs[NS_CHUNK * NS_LANES];
    for (int at = 0; at < count * NS_LANES; at += NS_LANES) {
        take_words(NS_LANES);
        for (int lane = 0; lane < NS_LANES; lane++) {
            labels[at + lane] = (ns_flag)-words[lane];
            feedback[at + lane] = (ns_flag)-words[NS_LANES + lane];
            codes[at + lane] = words[2 * NS_LANES + lane];
            inputs[at + lane] = (uint32_t)words[3 * NS_LANES + lane];
        }
    }
    const ns_chunk chunk = {labels, codes, inputs, feedback, (uint32_t *)words};
    memset(words, 0, (size_t)count * NS_LANES * sizeof *words);
    run(&config, &state, task, count, chunk);
    print(words, count);
}

static void operation(uint8_t code, uint8_t index) {
    operate(&config, &state, code, index, words);
}

static void save(void) {
    copy(&config, &state, words, state_words, false);
}
#else
static ns_node node;

static void require(bool condition) {
    if (!condition) {
        exit(1);
    }
}

static void load(void) {
    for (ns_small section = NS_OPTIONS; section <= NS_STATE; section++) {
        state_words = take_words(1);
        require(ns_node_write(&node, section, 0, state_words, words));
    }
    require(ns_node_commit(&node));
}

static void trials(uint8_t task, int32_t count) {
    for (; count > 0; count--) {
        take_words(1);
        words[0] =
            (int32_t)ns_node_trial(&node, task, words[0], words[2], (uint32_t)words[3], words[1]);
        words[0] = (task & (NS_DECIDE | NS_PIVOT)) != 0 ? words[0] : 0;
        print(words, 1);
    }
}

static void operation(uint8_t code, uint8_t index) {
    ns_pair pair = {{words[0], words[1]}};
    require(ns_node_operate(&node, code, index, &pair));
    words[0] = pair.word[0];
    words[1] = pair.word[1];
}

static void save(void) {
    require(ns_node_valid(&node) && ns_node_read(&node, NS_STATE, 0, state_words, words));
}
#endif

int main(void) {
    for (int32_t step = take(); step != END; step = take()) {
        if (step == LOAD) {
            load();
        } else if (step == TRIALS) {
            const uint8_t task = (uint8_t)take();
            trials(task, take());
        } else {
            const uint8_t code = (uint8_t)take();
            const uint8_t index = (uint8_t)take();
            take_words(NS_LANES);
            operation(code, index);
            print(words, 2);
        }
        save();
        print(words, state_words);
    }
    return 0;
}
