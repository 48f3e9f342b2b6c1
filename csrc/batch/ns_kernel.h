/* The builds of ns_kernel.c. Each is ns_run_job for one kernel. */
#ifndef NS_KERNEL_H
#define NS_KERNEL_H

#include "ns_batch.h"

bool ns_kernel_one_lane(const ns_job *job, int64_t first, int64_t count);
bool ns_kernel_baseline(const ns_job *job, int64_t first, int64_t count);
bool ns_kernel_avx2(const ns_job *job, int64_t first, int64_t count);
bool ns_kernel_avx512(const ns_job *job, int64_t first, int64_t count);

#endif
