/* For benchmarks. The host reports the cycles or instructions from each call of ns_mark to the
 * next. Two calls in a row give the cost of the mark itself. */
#ifndef NS_MARK_H
#define NS_MARK_H

#include "ns_port.h"

NS_LANDMARK static void ns_mark(void) {
    __asm__ volatile("" ::: "memory");
}

#endif
