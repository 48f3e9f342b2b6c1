#include <stddef.h>

#include "ns_kernel.h"
#include "ns_random.h"

#ifdef NS_X86_KERNELS
#include <cpuid.h>

#define NS_YMM_STATE 0x06u
#define NS_ZMM_STATE 0xE6u

/* Whether the processor has some features, and the system saves their registers. The builtin for
 * this needs a library that Clang does not link on Windows. */
static bool can_use(unsigned features, unsigned state) {
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & bit_OSXSAVE) == 0) {
        return false;
    }
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & state) == state && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           (b & features) == features;
}
#endif

int ns_best_kernel(void) {
#ifdef NS_X86_KERNELS
    if (can_use(bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW | bit_AVX512CD | bit_BMI2,
                NS_ZMM_STATE)) {
        return NS_AVX512;
    }
    if (can_use(bit_AVX2 | bit_BMI2, NS_YMM_STATE)) {
        return NS_AVX2;
    }
#endif
#ifdef NS_PLAIN_C
    return NS_ONE_LANE;
#else
    return NS_BASELINE;
#endif
}

bool ns_run_job(const ns_job *job, int kernel, int64_t first, int64_t count) {
    switch (kernel) {
#ifdef NS_X86_KERNELS
    case NS_AVX512:
        return ns_kernel_avx512(job, first, count);
    case NS_AVX2:
        return ns_kernel_avx2(job, first, count);
#endif
#ifndef NS_PLAIN_C
    case NS_BASELINE:
        return ns_kernel_baseline(job, first, count);
#endif
    default:
        return ns_kernel_one_lane(job, first, count);
    }
}

uint32_t ns_first_random(uint64_t seed, int32_t node) {
    const uint32_t random = (uint32_t)ns_stream_key(seed, NS_NODE_STREAM(node));
    return random != 0 ? random : 1u;
}

void ns_run_block(ns_node *nodes, int32_t node_count, uint8_t task, int32_t count,
                  const uint8_t *labels, const int32_t *codes, const uint32_t *inputs,
                  const uint8_t *feedback, uint32_t *out) {
    for (int64_t at = 0; at < (int64_t)node_count * count; at++) {
        out[at] = ns_node_trial(&nodes[at / count], task, labels != NULL && labels[at] != 0,
                                codes != NULL ? codes[at] : 0, inputs != NULL ? inputs[at] : 0u,
                                feedback != NULL && feedback[at] != 0);
    }
}

bool ns_run_operation(ns_node *nodes, int32_t node_count, uint8_t operation, uint8_t index,
                      ns_pair *pairs) {
    bool done = true;
    for (int32_t node = 0; node < node_count; node++) {
        done = ns_node_operate(&nodes[node], operation, index, &pairs[node]) && done;
    }
    return done;
}

bool ns_copy_states(ns_node *nodes, int32_t node_count, uint16_t word_count, int32_t *words,
                    bool writes) {
    bool done = true;
    for (int32_t node = 0; node < node_count; node++) {
        int32_t *own = &words[(int64_t)node * word_count];
        done &= (writes ? ns_node_write(&nodes[node], NS_STATE, 0, word_count, own)
                        : ns_node_read(&nodes[node], NS_STATE, 0, word_count, own));
    }
    return done;
}
