/* Checks an exported node by its answers to requests. The self-test reads requests, with the
 * mirror's answers, from a table. `node-sim verify` sends them over a line.
 *
 * On a line a request is three words and an answer is one, each with its low byte first.
 *
 * With NS_SMALL_CHIP defined, a program leaves out the table, and the calls that count and
 * exchange. The self-test's requests then come over the line too. */
#ifndef NS_CHECK_H
#define NS_CHECK_H

#include "ns_export.h"

/* So many words of a state are held on the stack. */
#ifdef NS_SMALL_CHIP
#define NS_HASHED_AT_ONCE 1u
#else
#define NS_HASHED_AT_ONCE 16u
#endif

enum {
    NS_ASK_RESET,  /* back to the trained state */
    NS_ASK_DECIDE, /* this and the next three take the reading, then the input bits */
    NS_ASK_PIVOTS,
    NS_ASK_COUNT, /* counts, and then learns */
    NS_ASK_LEARN,
    NS_ASK_OPERATE, /* takes a pair of words, and gives a hash of the pair that comes back */
    NS_ASK_STATE,   /* gives a hash of the state's first so many words */

    /* Only on a line */
    NS_ASK_ECHO,      /* gives the first word */
    NS_ASK_IDENTITY,  /* gives a hash of the export */
    NS_ASK_SELECT,    /* turns to the node of this number; gives 0 if the build lacks it */
    NS_ASK_SELF_TEST, /* gives the number of wrong answers */
    NS_ASK_COMPILER,  /* gives this letter of the compiler's version, or 0 past its end */
    NS_FILLER = 0xFF  /* skipped between requests, so a run of them ends a broken one */
};

typedef struct {
    uint8_t action;
    bool label;
    bool feedback;
    uint8_t operation;
    uint8_t index;
    uint32_t first;
    uint32_t second;
} ns_request;

typedef struct {
    uint32_t (*answer)(const ns_request *request);
    const uint32_t (*vectors)[4]; /* a request and its answer, in NS_ROM */
    uint16_t count;
    uint16_t number;
} ns_subject;

NS_INLINE uint32_t ns_hash(uint32_t hash, uint32_t word) {
    return (hash ^ word) * UINT32_C(16777619);
}

NS_INLINE uint32_t ns_hash_pair(const ns_pair *pair) {
    return ns_hash(ns_hash(0, (uint32_t)pair->word[0]), (uint32_t)pair->word[1]);
}

NS_INLINE ns_request ns_request_of(uint32_t control, uint32_t first, uint32_t second) {
    const ns_request request = {(uint8_t)control,
                                (control & 0x100u) != 0,
                                (control & 0x200u) != 0,
                                (uint8_t)(control >> 16),
                                (uint8_t)(control >> 24),
                                first,
                                second};
    return request;
}

/* Gives the number of wrong answers. */
NS_INLINE uint32_t ns_self_test(const ns_subject *subject) {
    uint32_t wrong = 0;
    for (uint16_t row = 0; row < subject->count; row++) {
        const uint32_t *vector = subject->vectors[row];
        const ns_request request =
            ns_request_of(NS_ROM_WORD(vector[0]), NS_ROM_WORD(vector[1]), NS_ROM_WORD(vector[2]));
        wrong += subject->answer(&request) != NS_ROM_WORD(vector[3]) ? 1u : 0u;
    }
    return wrong;
}

NS_INLINE ns_request ns_receive_request(uint8_t (*receive)(void)) {
    uint32_t words[3] = {NS_FILLER, 0, 0};
    while (words[0] == NS_FILLER) {
        words[0] = receive();
    }
    for (uint8_t byte = 1; byte < 12; byte++) {
        words[byte / 4] |= (uint32_t)receive() << (8 * (byte % 4));
    }
    return ns_request_of(words[0], words[1], words[2]);
}

/* Answers requests for ever. */
NS_INLINE void ns_serve(const ns_subject *subjects, uint16_t count, uint32_t identity,
                        uint8_t (*receive)(void), void (*send)(uint8_t)) {
    const ns_subject *subject = subjects;
    for (;;) {
        const ns_request request = ns_receive_request(receive);
        uint32_t answer;
        switch (request.action) {
        case NS_ASK_ECHO:
            answer = request.first;
            break;
        case NS_ASK_IDENTITY:
            answer = identity;
            break;
        case NS_ASK_SELECT:
            for (uint16_t each = 0; each < count; each++) {
                subject = subjects[each].number == request.first ? &subjects[each] : subject;
            }
            answer = subject->number == request.first ? 1u : 0u;
            break;
#ifndef NS_SMALL_CHIP
        case NS_ASK_SELF_TEST:
            answer = ns_self_test(subject);
            break;
#endif
#ifdef __VERSION__
        case NS_ASK_COMPILER:
            answer = request.first < sizeof __VERSION__ ? (uint8_t)__VERSION__[request.first] : 0u;
            break;
#endif
        default:
            answer = subject->answer(&request);
            break;
        }
        for (uint8_t shift = 0; shift < 32; shift = (uint8_t)(shift + 8)) {
            send((uint8_t)(answer >> shift));
        }
    }
}

#endif
