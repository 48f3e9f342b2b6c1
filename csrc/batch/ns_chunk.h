/* A chunk of trials at one node. It gives the bits of ns_trial, called for each trial in turn.
 *
 * A sensor with windows has more state than a processor has registers. But during a stretch its
 * patterns and its ladder know nothing of each other. So each takes all of those trials in a loop
 * of its own, which calls the core's functions on a local copy of its part. */
#ifndef NS_CHUNK_H
#define NS_CHUNK_H

#include "ns_group.h"
#include "ns_roles.h"

/* A node at work on a chunk. */
typedef struct {
    const ns_config *config;
    ns_state *state;
    ns_chunk chunk;
    ns_word readings[NS_CHUNK];
    ns_uword answers[NS_CHUNK];
    ns_mask on_ladder[NS_CHUNK];
    ns_short_counter marks[NS_CHUNK]; /* what a trial adds to its bins: 1, 0x100 under H1, or 0 */
} ns_chunk_work;

NS_INLINE ns_mask load_flags(const ns_flag *first) {
    NS_VECTOR(ns_flag) flags;
    memcpy(&flags, first, sizeof flags);
    return NS_AS(ns_mask, flags);
}

NS_INLINE ns_wide load_words(const void *first) {
    ns_wide words;
    memcpy(&words, first, sizeof words);
    return words;
}

NS_INLINE ns_signals trial_at(ns_chunk chunk, const ns_chunk_work *work, int32_t at) {
    const ns_signals trial = {load_flags(&chunk.labels[at * NS_LANES]), work->readings[at],
                              NS_AS(ns_uword, load_words(&chunk.inputs[at * NS_LANES])),
                              load_flags(&chunk.feedback[at * NS_LANES])};
    return trial;
}

NS_INLINE void run_trials(const ns_config *restrict config, ns_state *restrict state,
                          ns_chunk_work *restrict work, ns_small task, int32_t count) {
    const ns_chunk chunk = work->chunk;
    for (int32_t at = 0; at < count; at++) {
        const ns_signals trial = trial_at(chunk, work, at);
        work->answers[at] = ns_trial(config, state, task, &trial);
    }
}

/* A task that changes nothing gets a loop of its own, which keeps the node's rule in registers. */
static NS_NEVER_INLINE void run_one_by_one(ns_chunk_work *work, ns_small task, int32_t count) {
    if (task == NS_DECIDE) {
        run_trials(work->config, work->state, work, NS_DECIDE, count);
    } else if (task == NS_PIVOT) {
        run_trials(work->config, work->state, work, NS_PIVOT, count);
    } else {
        run_trials(work->config, work->state, work, task, count);
    }
}

/* What ns_sensor_count does apart from the patterns. A ladder's rungs stay as they are once it
 * counts, so it can take them all before it counts any trial. */
static void count_trials(ns_chunk_work *restrict work, ns_counts *restrict counts, int32_t count) {
    const ns_chunk chunk = work->chunk;
    ns_ladder *ladder = &counts->ladder;
    int32_t at = 0;
    for (; at < count && ns_any(ns_not(ns_ladder_is_complete(ladder))); at++) {
        const ns_signals trial = trial_at(chunk, work, at);
        work->on_ladder[at] = ns_ladder_is_counting(ladder);
        ns_ladder_advance(&work->config->options, ladder, trial.reading, trial.is_h1);
    }
    ns_short_counter age = ladder->age;
    for (; at < count; at++, age += 1) {
        work->on_ladder[at] = age < NS_OLDEST_LADDER;
    }
    ladder->age = (ns_short_counter)ns_choose(age < NS_OLDEST_LADDER, age, NS_OLDEST_LADDER);
    ns_counter trials[2] = {counts->trials[0], counts->trials[1]};
    for (at = 0; at < count; at++) {
        ns_count(trials, trial_at(chunk, work, at).is_h1, ns_not(NS_CONSTANT(ns_mask, 0)));
    }
    memcpy(counts->trials, trials, sizeof trials);
}

NS_INLINE ns_short_counter add_if_above(ns_short_counter sum, ns_short_counter more, ns_word a,
                                        ns_word b) {
#if NS_VECTOR_BYTES == 64 && NS_WORD_BITS == 16 /* GCC would take twice as many instructions */
    const __mmask32 is_above = _mm512_cmpgt_epi16_mask((__m512i)a, (__m512i)b);
    return (ns_short_counter)_mm512_mask_add_epi16((__m512i)sum, is_above, (__m512i)sum,
                                                   (__m512i)more);
#else
    return (ns_short_counter)(sum + ns_choose(a > b, more, 0));
#endif
}

/* ns_count_bins for the marked trials. With a byte for each hypothesis, a bin needs one register.
 */
static NS_NEVER_INLINE void count_bins(const ns_chunk_work *work, const ns_ladder *ladder,
                                       ns_histogram *histogram, int32_t first, int32_t end) {
    ns_word floors[NS_BINS]; /* a bin is above all the rungs before it */
    floors[1] = ladder->rungs[0];
    NS_UNROLLED
    for (ns_small bin = 2; bin < NS_BINS; bin++) {
        floors[bin] = (ns_word)ns_max(floors[bin - 1], ladder->rungs[bin - 1]);
    }
    ns_short_counter sums[NS_BINS] = {0};
    for (int32_t at = first; at < end; at++) {
        const ns_short_counter mark = work->marks[at];
        sums[0] = (ns_short_counter)(sums[0] + mark);
        NS_UNROLLED
        for (ns_small bin = 1; bin < NS_BINS; bin++) {
            sums[bin] = add_if_above(sums[bin], mark, work->readings[at], floors[bin]);
        }
    }
    NS_UNROLLED
    for (ns_small bin = 0; bin < NS_BINS; bin++) {
        histogram->from_bin[0][bin] += sums[bin] & 0xFFu;
        histogram->from_bin[1][bin] += sums[bin] >> 8;
    }
}

/* One pattern's part in some trials of one stretch. The clock has ticked for the first of them. */
NS_INLINE void train_interval(ns_chunk_work *restrict work, ns_options options, ns_small task,
                              ns_small pattern, int32_t first, int32_t end) {
    const ns_chunk chunk = work->chunk;
    const ns_config *config = work->config;
    ns_sensor *sensor = &work->state->window.sensor;
    ns_interval_counts *saved = &work->state->window.counts.intervals[pattern];
    ns_interval interval = sensor->intervals[pattern];
    ns_interval_counts counted = *saved;
    for (int32_t at = first; at < end; at++) {
        const ns_signals trial = trial_at(chunk, work, at);
        if ((task & NS_LEARN) != 0 && at > first) {
            ns_tick(config, &sensor->common);
        }
        const ns_mask heeded = ns_heeded(&options, sensor, &trial, pattern);
        if ((task & NS_DECIDE) != 0) {
            const ns_uword bit =
                ns_one_if(ns_uword, ns_fires(&options, &interval, trial.reading, false));
            const ns_mask is_active = ns_is_pattern(trial.inputs, pattern);
            work->answers[at] = pattern == 0 ? bit : ns_choose(is_active, bit, work->answers[at]);
        }
        if ((task & NS_COUNT) != 0) {
            ns_interval_count(&options, &sensor->common.clock, &interval, &counted, &trial, heeded);
            work->marks[at] = (ns_short_counter)ns_choose(heeded & work->on_ladder[at],
                                                          ns_choose(trial.is_h1, 0x100, 1), 0);
        }
        if ((task & NS_LEARN) != 0) {
            ns_interval_learn(&options, &sensor->common, &interval, &trial, heeded);
            ns_await_free_trial(&options, sensor);
        }
    }
    for (ns_small side = 0; side < ns_side_count(&options); side++) {
        sensor->intervals[pattern].edges[side].threshold = interval.edges[side].threshold;
    }
    if ((task & NS_COUNT) != 0) {
        *saved = counted;
    }
}

/* Options that say outright what nearly every interval has, so that its loop tests none of it. */
NS_INLINE ns_options with_constants(ns_options options, uint8_t role, bool heeds_pivots) {
    options.role = role;
    options.features =
        (uint8_t)((options.features & ~NS_HEEDS_PIVOTS) | (heeds_pivots ? NS_HEEDS_PIVOTS : 0));
    options.sides = 1;
    options.shape = NS_RECTANGLE;
    return options;
}

static NS_NEVER_INLINE void train_pattern(ns_chunk_work *restrict work, ns_small task,
                                          ns_small pattern, int32_t first, int32_t end) {
    const ns_options options = work->config->options;
    const ns_interval *interval = &work->state->window.sensor.intervals[pattern];
    /* A high edge changes nothing only if it is out of use, and at the largest word. */
    const ns_mask high_matters =
        interval->in_use[1] | (interval->edges[1].threshold.value != ns_largest_reading(&options));
    const bool is_usual = options.shape == NS_RECTANGLE && ns_any(interval->in_use[0]) &&
                          (options.sides == 1 || !ns_any(high_matters));
    const ns_small training = (task & NS_DECIDE) | NS_COUNT | NS_LEARN;
    if (is_usual && task == NS_LEARN) {
        train_interval(work, with_constants(options, NS_PAPER_SENSOR, false), NS_LEARN, pattern,
                       first, end);
    } else if (is_usual && task == training && !ns_has(&options, NS_HEEDS_PIVOTS)) {
        train_interval(work, with_constants(options, NS_SENSOR, false), training, pattern, first,
                       end);
    } else if (is_usual && task == training) {
        train_interval(work, with_constants(options, NS_SENSOR, true), training, pattern, first,
                       end);
    } else {
        train_interval(work, options, task, pattern, first, end);
    }
}

/* Counts, and may learn, at every pattern. Each goes through the same ticks of the clock. */
static void train_patterns(ns_chunk_work *work, ns_small task, int32_t first, int32_t end) {
    const ns_options *options = &work->config->options;
    ns_sensor *sensor = &work->state->window.sensor;
    ns_ladder *ladder = &work->state->window.counts.ladder;
    const ns_clock clock = sensor->common.clock;
    const ns_uwide random = sensor->common.random;
    const uint32_t until_free_trial = sensor->until_free_trial;
    for (ns_small pattern = 0; pattern < ns_pattern_count(options); pattern++) {
        sensor->common.clock = clock;
        sensor->common.random = random;
        sensor->until_free_trial = until_free_trial;
        train_pattern(work, task, pattern, first, end);
        if (pattern < ns_histogram_count(options)) {
            count_bins(work, ladder, &ladder->histograms[pattern], first, end);
        }
    }
}

/* Where in the chunk the stretch ends, whose trial `first` the clock has ticked for. */
NS_INLINE int32_t end_of_stretch(const ns_chunk_work *work, int32_t first, int32_t count) {
    const ns_clock *clock = &ns_common_of(work->state)->clock;
    const uint32_t left = clock->next_stretch - clock->trial;
    const bool is_reached = clock->next_stretch <= (uint32_t)work->config->tuning.memory;
    return is_reached && left < (uint32_t)(count - first) ? first + (int32_t)left : count;
}

/* Whether a counter could fill within so many trials. */
NS_INLINE bool may_fill(const ns_options *options, const ns_counter trials[2], int32_t count) {
    const int32_t room = ns_largest((ns_small)(options->counter_bits + 1)) - count;
    const ns_counter most = NS_CONSTANT(ns_counter, room);
    return room < 0 || ns_any((trials[0] > most) | (trials[1] > most));
}

/* Leaves the node's answers in `work`. The trainings' own tasks have loops for each part, unless a
 * counter may fill, which would halve them all at once. */
static void run_chunk(ns_chunk_work *work, ns_small task, int32_t count) {
    const ns_config *config = work->config;
    const ns_options *options = &config->options;
    ns_sensor *sensor = &work->state->window.sensor;
    ns_counts *counts = &work->state->window.counts;
    const ns_passes *passes = &work->state->window.passes;
    const ns_small training = task & (NS_COUNT | NS_LEARN);
    const bool is_paper = ns_is_paper(options);
    if (is_paper && task == NS_LEARN) {
        for (int32_t first = 0, end; first < count; first = end) {
            ns_paper_prepare(config, sensor, passes);
            end = end_of_stretch(work, first, count);
            train_pattern(work, task, passes->active, first, end);
        }
    } else if (is_paper && (task & ~NS_DECIDE) == NS_COUNT &&
               !may_fill(options, counts->trials, count)) {
        count_trials(work, counts, count);
        train_patterns(work, task, 0, count);
    } else if (options->role == NS_SENSOR && training == (NS_COUNT | NS_LEARN) &&
               !may_fill(options, counts->trials, count)) {
        if ((task & NS_PIVOT) != 0) { /* pivots follow from the means, which no trial moves */
            run_one_by_one(work, NS_PIVOT, count);
            task = training;
        }
        count_trials(work, counts, count);
        for (int32_t first = 0, end; first < count; first = end) {
            ns_sensor_prepare(config, sensor, true);
            end = end_of_stretch(work, first, count);
            train_patterns(work, task, first, end);
        }
    } else {
        run_one_by_one(work, task, count);
    }
}

#endif
