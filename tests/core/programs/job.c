/* Runs jobs on every kernel that the processor has, and prints a line of final states for each. */
#include <stdio.h>

#include "ns_batch.h"

#include "jobs.inc" /* from tests/jobs.py: SEEDS, and `jobs` */

static void print_word(uint32_t word) {
    for (int shift = 28; shift >= 0; shift -= 4) {
        putchar("0123456789abcdef"[word >> shift & 15u]);
    }
}

static void print_finals(const ns_job *job) {
    for (int32_t station = 0; station < job->cell_count * job->node_count; station++) {
        for (int32_t word = 0; word < SEEDS * job->state_words[station % job->node_count]; word++) {
            print_word((uint32_t)job->finals[station][word]);
            job->finals[station][word] = 0;
        }
    }
}

int main(void) {
    for (int kernel = NS_ONE_LANE; kernel <= ns_best_kernel(); kernel++) {
        for (size_t index = 0; index < sizeof jobs / sizeof *jobs; index++) {
            if (!ns_run_job(jobs[index], kernel, 0, SEEDS)) {
                return 1;
            }
            print_finals(jobs[index]);
        }
        putchar('\n');
    }
    return 0;
}
