/* The window update of Wissinger and Athans.
 *
 * A node fires above a threshold K. A labelled reading that falls in a window around K moves it:
 *
 *     H0:  K += L * gain
 *     H1:  K -= (1 - L) * gain
 *
 * The paper writes rho_n for the gain and c_n for the window's reach, and both shrink as the trial
 * index n grows. Its equations 3.28 to 3.31 print H0 and H1 the other way round, which repels K.
 *
 * K comes to rest where L P(H0) f0(K) = (1 - L) P(H1) f1(K), whatever the densities f are. With
 * the right coupling L, that is the threshold of least error for the whole network. Where a node
 * fires below K, the two directions are exchanged. */
#ifndef NS_WINDOW_H
#define NS_WINDOW_H

#include "ns_step.h"

#define NS_LOG_LEAN (-320)     /* 0.42 of the reach squared, in units of the scale */
#define NS_LOG_MOST_LEAN (-40) /* 0.9 of the reach */

/* What the update needs during one stretch. It follows from the state, and is never saved. */
typedef struct {
    ns_uword reach_if_right; /* on the side of K where the node decides a reading rightly */
    ns_uword reach_if_wrong;
    ns_step steps[2]; /* L * gain and (1 - L) * gain, with their directions */
} ns_window;

/* A shaped window is a rectangle whose reach changes from trial to trial, so that the chance of a
 * step falls with the distance from K. A uniform share of the reach makes a triangle, and the
 * larger of two makes a parabola. Odd multipliers spread the trials evenly over 256 shares. */
NS_INLINE ns_uword ns_shaped_reach(const ns_options *options, const ns_clock *clock,
                                   ns_uword reach) {
    const unsigned first = ((unsigned)clock->since_exchange * 159u) & 0xFFu;
    const unsigned second = ((unsigned)clock->since_exchange * 107u) & 0xFFu;
    const unsigned in_256 = options->shape == NS_EPANECHNIKOV && second > first ? second : first;
    const ns_uwide wide = NS_AS(ns_uwide, reach);
    return NS_AS(ns_uword, (wide >> 8) * in_256 + (((wide & 0xFFu) * in_256 + 128u) >> 8));
}

/* Whether a reading is in the window. `pulls_down` says that it belongs above K. The boundary lies
 * between K and K + 1, so both of those are at distance 0. */
NS_HOT ns_mask ns_in_window(const ns_options *options, const ns_clock *clock,
                            const ns_window *window, ns_word threshold, ns_word reading,
                            ns_mask pulls_down) {
    const ns_mask above = reading > threshold;
    const ns_uword below_by = (ns_uword)((ns_uword)threshold - (ns_uword)reading);
    const ns_uword distance = ns_choose(above, (ns_uword)~below_by, below_by);
    const ns_uword reach =
        ns_choose(above ^ pulls_down, window->reach_if_wrong, window->reach_if_right);
    const bool is_shaped = options->shape != NS_RECTANGLE;
    return distance < (is_shaped ? ns_shaped_reach(options, clock, reach) : reach);
}

/* The update itself: K += L * gain or K -= (1 - L) * gain, if the trial is `heeded` and its reading
 * is in the window. ns_set_steps has worked out both products. */
NS_HOT void ns_window_update(const ns_options *options, ns_common *common, ns_threshold *k,
                             const ns_window *window, ns_word reading, ns_mask is_h1,
                             ns_mask fires_below, ns_mask heeded) {
    const ns_mask down = is_h1 ^ fires_below;
    const ns_mask hit =
        heeded & ns_in_window(options, &common->clock, window, k->value, reading, down);
    if (ns_maybe(hit)) {
        ns_take_step(options, common, k, window->steps, is_h1, hit, down);
    }
}

/* Sizes a window whose unit is 2^log_scale LSBs. One that is not in use catches nothing.
 *
 * A wide window pulls K towards where readings are dense. Leaning it towards the side of the
 * errors, by the square of its reach, cancels most of that pull. */
NS_OUTLINE void ns_set_reach(const ns_options *options, ns_window *window, ns_log log_window,
                             ns_log log_scale, ns_mask in_use) {
    const ns_log widest = NS_CONSTANT(ns_log, NS_OCTAVES(options->threshold.bits - 3));
    const ns_log log_twice = ns_min(log_window + log_scale, widest) + NS_OCTAVES(1);
    const ns_wide twice = ns_exp2(log_twice); /* twice the reach, so that halving it rounds */
    ns_wide lean = NS_CONSTANT(ns_wide, 0);
    if (ns_has(options, NS_LEANS)) {
        lean = ns_exp2(log_twice +
                       ns_min(log_window + NS_LOG_LEAN, NS_CONSTANT(ns_log, NS_LOG_MOST_LEAN)));
    }
    const ns_wide if_right = (twice - lean + 1) >> 1;
    const ns_wide if_wrong = (twice + lean + 1) >> 1;
    window->reach_if_right = NS_AS(ns_uword, ns_choose(in_use, if_right, 0));
    window->reach_if_wrong =
        NS_AS(ns_uword, ns_choose(in_use, ns_choose(ns_is_positive(if_wrong), if_wrong, 1), 0));
}

#endif
