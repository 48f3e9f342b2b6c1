/* Runs a job on NS_LANES seeds at a time: it draws the trials, and carries the nodes' messages. The
 * build compiles this file once for each kernel, and names the entry point with NS_KERNEL. */
#include <stdlib.h>

#include "ns_draw.h"
#include "ns_fates.h"
#include "ns_group.h"
#include "ns_kernel.h"

#define NS_ALIGNMENT 256u /* of the widest vector */
#define NS_MOST_WORDS 2048
#define NS_RANDOM_WORD 2 /* of every role's state */
typedef int32_t ns_lane_pair[2][NS_LANES];

/* One node of one cell. Pages that a small node never uses are never touched. */
typedef struct {
    const ns_config *config;
    const ns_group_kind *kind;
    char *groups;
    ns_lane_pair mailbox; /* to or from its reader */
    ns_lane_pair last_estimate;
    uint32_t pairs_sent;
    uint32_t inputs[NS_MAX_BLOCK][NS_LANES];
    uint32_t pivots[NS_MAX_BLOCK][NS_LANES];
} ns_station;

/* What all cells share of one node. */
typedef struct {
    ns_keys keys;
    ns_channel channels[NS_MESSAGE_PAIR_BIT + 1];
    /* A node that heeds pivots reads each block twice, so it keeps its codes. */
    bool has_codes;
    int32_t codes[NS_MAX_BLOCK][NS_LANES] NS_ALIGNED;
} ns_streams;

typedef struct {
    int32_t words[NS_MOST_WORDS * NS_LANES];
    ns_trials trials;
    int32_t codes[NS_CHUNK][NS_LANES];
    uint32_t bits[NS_CHUNK][NS_LANES];
    ns_flag feedback[NS_CHUNK][NS_LANES];
    uint8_t bit_fates[NS_CHUNK][NS_LANES];
    uint8_t feedback_fates[NS_CHUNK][NS_LANES];
    ns_streams *streams;
    ns_station *stations;
    const ns_job *job;
    int32_t seeds; /* lanes in use; a group past them does nothing */
} ns_workspace;

/* The narrowest lanes that hold all of a node's formats. */
static const ns_group_kind *kind_for(const ns_options *options) {
    const bool fits = options->threshold.bits <= 16 && ns_reading_format(options).bits <= 16 &&
                      options->probability.bits <= 16 && options->residue_bits <= 16 &&
                      options->counter_bits <= 16 && options->inputs <= 16;
    return fits ? &NS_GROUP_KIND(16) : &NS_GROUP_KIND(32);
}

static void *group_at(const ns_station *station, int32_t lane) {
    return station->groups + (size_t)(lane / station->kind->lanes) * station->kind->bytes;
}

/* Without a lossy radio, the fates stay 0. */
static void draw_fates(ns_workspace *work, int32_t node, int32_t kind, uint32_t first,
                       int32_t count, uint8_t fates[][NS_LANES]) {
    if (work->job->source->radios != NULL) {
        ns_draw_fates(&work->streams[node].channels[kind], first, count, fates);
    }
}

static void hear_pivots(ns_workspace *restrict work, const ns_station *restrict reader,
                        int32_t position, int32_t at, int32_t count) {
    for (int32_t trial = 0; trial < count; trial++) {
        for (int lane = 0; lane < NS_LANES; lane++) {
            const uint8_t sent = (reader->pivots[at + trial][lane] >> position) & 1u;
            work->feedback[trial][lane] =
                (ns_flag) - ((sent ^ work->feedback_fates[trial][lane]) == 1);
        }
    }
}

static void send_bits(const ns_workspace *restrict work, ns_station *restrict reader,
                      int32_t position, int32_t at, int32_t count) {
    const uint32_t others = ~(UINT32_C(1) << position);
    for (int32_t trial = 0; trial < count; trial++) {
        for (int lane = 0; lane < NS_LANES; lane++) {
            const uint32_t heard = (work->bits[trial][lane] ^ work->bit_fates[trial][lane]) == 1u;
            uint32_t *inputs = &reader->inputs[at + trial][lane];
            *inputs = (*inputs & others) | (heard << position);
        }
    }
}

/* Runs one chunk of a block at one station. */
static void run_station(ns_workspace *work, ns_station *station, uint8_t task, const int32_t *codes,
                        int32_t at, int32_t count) {
    uint32_t *out = (task & NS_PIVOT) != 0 ? station->pivots[at] : work->bits[0];
    for (int32_t lane = 0; lane < work->seeds; lane += station->kind->lanes) {
        const ns_chunk chunk = {&work->trials.labels[at][lane], codes + lane,
                                &station->inputs[at][lane], &work->feedback[0][lane], out + lane};
        station->kind->run(station->config, group_at(station, lane), task, count, chunk);
    }
}

/* Cells share their schedule, but need not share their features. */
static ns_small needs_of_cells(const ns_job *job, int32_t node, uint8_t task) {
    ns_small needs = 0;
    for (int32_t cell = 0; cell < job->cell_count; cell++) {
        needs |= ns_needs(&job->configs[cell * job->node_count + node].options, task);
    }
    return needs;
}

static void run_task(ns_workspace *work, int32_t node, uint8_t task, int32_t trials) {
    const ns_job *job = work->job;
    const ns_wire wire = job->wires[node];
    const ns_small needs = needs_of_cells(job, node, task);
    const bool sends = (task & NS_DECIDE) != 0 && wire.reader >= 0;
    const bool hears = (needs & NS_FEEDBACK) != 0 && wire.reader >= 0;
    ns_streams *streams = &work->streams[node];
    const bool keeps_codes = ns_has(&job->configs[node].options, NS_HEEDS_PIVOTS);
    for (int32_t at = 0; at < trials; at += NS_CHUNK) {
        const int32_t count = ns_at_most(NS_CHUNK, trials - at);
        const uint32_t first = work->trials.first + (uint32_t)at;
        int32_t (*codes)[NS_LANES] = keeps_codes ? streams->codes + at : work->codes;
        if ((needs & NS_CODE) != 0 && !streams->has_codes) {
            ns_draw_codes(job->source, node, &streams->keys, &work->trials, at, count, codes);
        }
        if (sends) {
            draw_fates(work, node, NS_MESSAGE_BIT, first, count, work->bit_fates);
        }
        if (hears) {
            draw_fates(work, node, NS_MESSAGE_FEEDBACK, first, count, work->feedback_fates);
        } else if ((needs & NS_FEEDBACK) != 0) {
            memset(work->feedback, -1, sizeof work->feedback);
        }
        for (int32_t cell = 0; cell < job->cell_count; cell++) {
            ns_station *stations = &work->stations[cell * job->node_count];
            if (hears) {
                hear_pivots(work, &stations[wire.reader], wire.position, at, count);
            }
            run_station(work, &stations[node], task, codes[0], at, count);
            if (sends) {
                send_bits(work, &stations[wire.reader], wire.position, at, count);
            }
        }
    }
    streams->has_codes = keeps_codes;
}

/* Carries a pair over a node's radio, where each bit of its words may flip. If an estimate is
 * dropped, the last one heard stands. A dropped sensitivity is two zeros, which the node ignores.
 */
static void carry_pair(ns_workspace *work, ns_station *station, int32_t node, int32_t width,
                       bool is_estimate) {
    uint8_t fate[1][NS_LANES];
    uint8_t bit_fates[2 * 32][NS_LANES];
    const uint32_t number = station->pairs_sent++;
    draw_fates(work, node, NS_MESSAGE_PAIR, number, 1, fate);
    draw_fates(work, node, NS_MESSAGE_PAIR_BIT, 2u * (uint32_t)width * number, 2 * width,
               bit_fates);
    for (int word = 0; word < 2; word++) {
        int32_t *heard = station->mailbox[word];
        for (int32_t bit = 0; bit < width; bit++) {
            const uint32_t place = bit < width - 1 ? UINT32_C(1) << bit : UINT32_MAX << bit;
            for (int lane = 0; lane < NS_LANES; lane++) {
                heard[lane] ^=
                    (int32_t)(place * (bit_fates[word * width + bit][lane] & NS_FLIPPED));
            }
        }
        for (int lane = 0; lane < NS_LANES; lane++) {
            int32_t *last = &station->last_estimate[word][lane];
            heard[lane] = (fate[0][lane] & NS_DROPPED) == 0 ? heard[lane] : is_estimate ? *last : 0;
            *last = is_estimate ? heard[lane] : *last;
        }
    }
}

static void run_operation(ns_workspace *work, const ns_instruction *instruction) {
    const ns_job *job = work->job;
    const uint8_t operation = (uint8_t)instruction->code;
    const bool takes = operation == NS_TAKE_ESTIMATE || operation == NS_TAKE_SENSITIVITY;
    ns_lane_pair given;
    for (int lane = 0; lane < NS_LANES; lane++) {
        given[0][lane] = instruction->words[0];
        given[1][lane] = instruction->words[1];
    }
    for (int32_t cell = 0; cell < job->cell_count; cell++) {
        ns_station *stations = &work->stations[cell * job->node_count];
        const ns_station *station = &stations[instruction->node];
        int32_t *pair =
            instruction->mailbox < 0 ? given[0] : stations[instruction->mailbox].mailbox[0];
        if (takes && job->source->radios != NULL) {
            carry_pair(work, &stations[instruction->mailbox], instruction->mailbox,
                       station->config->options.probability.bits, operation == NS_TAKE_ESTIMATE);
        }
        for (int32_t lane = 0; lane < work->seeds; lane += station->kind->lanes) {
            station->kind->operate(station->config, group_at(station, lane), operation,
                                   (uint8_t)instruction->index, pair + lane);
        }
    }
}

static void run_block(ns_workspace *work, const ns_stage *stage, uint32_t first, int32_t trials) {
    const ns_job *job = work->job;
    ns_draw_trials(job->source, &work->trials, first, trials);
    for (int32_t node = 0; node < job->node_count; node++) {
        work->streams[node].has_codes = false;
    }
    for (int32_t index = stage->first; index < stage->end; index++) {
        const ns_instruction *instruction = &job->instructions[index];
        if (instruction->kind == NS_RUN_TASK) {
            run_task(work, instruction->node, (uint8_t)instruction->code, trials);
        } else {
            run_operation(work, instruction);
        }
    }
}

static void start_seeds(ns_workspace *work, uint64_t seed) {
    const ns_job *job = work->job;
    ns_seed_trials(&work->trials, seed);
    for (int32_t node = 0; node < job->node_count; node++) {
        ns_set_keys(&work->streams[node].keys, seed, NS_CODE_STREAM(node));
        for (int32_t kind = 0; job->source->radios != NULL && kind <= NS_MESSAGE_PAIR_BIT; kind++) {
            ns_seed_channel(&work->streams[node].channels[kind], &job->source->radios[node], seed,
                            node, kind);
        }
    }
    for (int32_t index = 0; index < job->cell_count * job->node_count; index++) {
        ns_station *station = &work->stations[index];
        const int32_t lanes = station->kind->lanes;
        station->pairs_sent = 0;
        memset(station->last_estimate, 0, sizeof station->last_estimate);
        for (int32_t word = 0; word < job->state_words[index]; word++) {
            for (int32_t lane = 0; lane < lanes; lane++) {
                work->words[word * lanes + lane] = job->starts[index][word];
            }
        }
        for (int32_t first = 0; first < work->seeds; first += lanes) {
            for (int32_t lane = 0; lane < lanes; lane++) {
                work->words[NS_RANDOM_WORD * lanes + lane] = (int32_t)ns_first_random(
                    seed + (uint64_t)(first + lane), index % job->node_count);
            }
            station->kind->copy(station->config, group_at(station, first), work->words,
                                job->state_words[index], true);
        }
    }
}

/* Copies out the watched words at a checkpoint, or with checkpoint -1, the whole state. */
static void record(ns_workspace *work, int64_t first_seed, int32_t checkpoint) {
    const ns_job *job = work->job;
    const bool whole = checkpoint < 0;
    for (int32_t index = 0; index < job->cell_count * job->node_count; index++) {
        const ns_station *station = &work->stations[index];
        const int32_t lanes = station->kind->lanes;
        const int32_t words = whole ? job->state_words[index] : job->watched_counts[index];
        for (int32_t lane = 0; lane < work->seeds; lane++) {
            const int64_t seed = first_seed + lane;
            const int64_t row = whole ? seed : seed * job->checkpoint_count + checkpoint;
            int32_t *out = (whole ? job->finals : job->traces)[index] + row * words;
            const int32_t *own = &work->words[lane % lanes];
            if (lane % lanes == 0) {
                station->kind->copy(station->config, group_at(station, lane), work->words,
                                    job->state_words[index], false);
            }
            for (int32_t word = 0; word < words; word++) {
                out[word] = own[(whole ? word : job->watched[index][word]) * lanes];
            }
        }
    }
}

static void run_seeds(ns_workspace *work, int64_t first) {
    const ns_job *job = work->job;
    const volatile int32_t *cancelled = &job->cancelled;
    uint32_t trial = 0;
    int32_t checkpoint = 0;
    start_seeds(work, job->first_seed + (uint64_t)first);
    for (int32_t index = 0; index < job->stage_count; index++) {
        const ns_stage *stage = &job->stages[index];
        /* A lone task gives the same bits in any blocks, and short ones stay in the cache. */
        const int32_t block = stage->end - stage->first == 1 ? NS_CHUNK : stage->block;
        int32_t left = stage->trials;
        do {
            if (*cancelled != 0) {
                return;
            }
            const int32_t trials = ns_at_most(left, block);
            run_block(work, stage, trial, trials);
            trial += (uint32_t)trials;
            left -= trials;
        } while (left > 0);
        if (stage->checkpoint != 0 && checkpoint < job->checkpoint_count) {
            record(work, first, checkpoint++);
        }
    }
    record(work, first, -1);
}

static size_t padded(size_t bytes) {
    return (bytes + NS_ALIGNMENT - 1u) / NS_ALIGNMENT * NS_ALIGNMENT;
}

static size_t groups_bytes(const ns_config *config) {
    const ns_group_kind *kind = kind_for(&config->options);
    return padded(kind->bytes * (size_t)(NS_LANES / kind->lanes));
}

bool NS_KERNEL(const ns_job *job, int64_t first, int64_t count) {
    const int32_t station_count = job->cell_count * job->node_count;
    const size_t streams_at = padded(sizeof(ns_workspace));
    const size_t stations_at = streams_at + padded((size_t)job->node_count * sizeof(ns_streams));
    const size_t groups_at = stations_at + padded((size_t)station_count * sizeof(ns_station));
    size_t bytes = groups_at;
    for (int32_t index = 0; index < station_count; index++) {
        bytes += groups_bytes(&job->configs[index]);
    }
    char *memory = calloc(1, bytes + NS_ALIGNMENT);
    if (memory == NULL) {
        return false;
    }
    char *base = memory + (NS_ALIGNMENT - (uintptr_t)memory % NS_ALIGNMENT);
    ns_workspace *work = (ns_workspace *)(void *)base;
    work->job = job;
    work->streams = (ns_streams *)(void *)(base + streams_at);
    work->stations = (ns_station *)(void *)(base + stations_at);
    char *groups = base + groups_at;
    for (int32_t index = 0; index < station_count; index++) {
        work->stations[index].config = &job->configs[index];
        work->stations[index].kind = kind_for(&job->configs[index].options);
        work->stations[index].groups = groups;
        groups += groups_bytes(&job->configs[index]);
    }
    for (int64_t done = 0; done < count; done += NS_LANES) {
        work->seeds = (int32_t)(count - done < NS_LANES ? count - done : NS_LANES);
        run_seeds(work, first + done);
    }
    free(memory);
    return true;
}
