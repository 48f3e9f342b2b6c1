/* Prints a hash of each primitive's results. Built with and without ns_processor.h, whose shortcuts
 * must change nothing. They go through floating point, so the arguments crowd where that rounds. */
#include <inttypes.h>
#include <stdio.h>

#include "ns_fixed.h"

enum { ROUNDS = 2000000 };

static uint64_t hash;
static uint64_t state = 1;

static void take(int32_t result) {
    hash = (hash ^ (uint32_t)result) * UINT64_C(0x100000001B3);
    hash ^= hash >> 32;
}

static void report(const char *name) {
    printf("%s %" PRIx64 "\n", name, hash);
    hash = 0;
}

static uint32_t draw(void) {
    state = state * UINT64_C(6364136223846793005) + 1u;
    return (uint32_t)(state >> 32);
}

static uint32_t draw_any_size(void) {
    const uint32_t drop = draw() >> 27;
    return draw() >> drop;
}

/* Of an odd number, modulo 2^32, by Newton's method. */
static uint32_t inverse(uint32_t odd) {
    uint32_t result = odd;
    for (int turn = 0; turn < 4; turn++) {
        result *= 2u - odd * result;
    }
    return result;
}

static void ratios(void) {
    for (uint32_t total = 1; total <= 1024; total++) {
        for (uint32_t part = 0; part <= total; part++) {
            take(ns_ratio(part, total));
            take(ns_ratio(part << 21, total << 21));
        }
    }
    for (int round = 0; round < ROUNDS; round++) {
        const uint32_t total = (draw_any_size() >> 1) + 1u;
        take(ns_ratio(draw() % total, total));
        /* part * 2^30 = quotient * odd - 1: as close below a whole quotient as a ratio can come. */
        const uint32_t odd = (draw() >> 1) | 1u;
        take(ns_ratio((uint32_t)((uint64_t)(inverse(odd) % NS_ONE) * odd >> 30), odd));
    }
    report("ratio");
}

static void logarithms(void) {
    for (uint32_t top = 0; top < 0x10000; top++) {
        for (int shift = 0; shift <= 16; shift++) {
            take(ns_log2(top << shift));
            take(ns_log2((top << shift) - 1u));
        }
    }
    for (int round = 0; round < ROUNDS; round++) {
        take(ns_log2(draw_any_size()));
    }
    report("log2");
}

static void products(void) {
    for (int round = 0; round < ROUNDS; round++) {
        const int32_t a = (int32_t)(draw_any_size() >> 1);
        const int32_t b = (int32_t)(draw_any_size() >> 2) + (round & 1);
        take(ns_multiply(round & 2 ? a : -a, round & 4 ? b : -b));
    }
    report("multiply");
}

int main(void) {
    ratios();
    logarithms();
    products();
    return 0;
}
