/* One node on a serial bus that all the boards of a network share.
 *
 * Only the primary speaks unasked. It sends each node a request, and sends it again until the
 * answer comes. A node carries out a request once, however often it hears it, so damaged bytes cost
 * time and change no bit.
 *
 * A message is the body of a frame (ns_frame.h): the members of ns_bus_message in order, with each
 * word's low byte first. Zeros at its end are left out.
 *
 * A program includes its node's NAME_NODE.bus.h, which defines what this file leaves open. */
#ifndef NS_BUS_H
#define NS_BUS_H

#define NS_FRAME_BYTES 48
#include "ns_frame_code.h"
#include "ns_teacher.h"

#if NS_BUS_NODES > 255
#error "A bus joins at most 255 boards."
#endif

/* The program defines these. */
static int ns_board_receive(void); /* a byte, or -1 if there is none yet */
static void ns_board_send(uint8_t byte);
static uint32_t ns_board_milliseconds(void);
static ns_bus_reading ns_board_sample(void);
static const ns_storage *ns_board_storage(void); /* NULL if there is none */

#define NS_SILENCE_MS 5000u /* after which a node takes the primary for dead; a save is shorter */
#define NS_LIVE NS_SLOTS    /* in place of a slot: the latest sample */

/* An Uno that was just reset runs a bootloader, which erases the program if it first hears this
 * byte. So the byte is never sent. */
#define NS_ERASING_BYTE 0x64u
#define NS_ESCAPE 0x7Du /* the next byte has NS_ESCAPED flipped */
#define NS_ESCAPED 0x20u

enum {
    NS_BUS_ANSWER,
    NS_BUS_JOIN,    /* word 0 is the export's identity */
    NS_BUS_DECIDE,  /* `first` numbers the sample, `second` has flags, and word 0 the inputs */
    NS_BUS_KEEP,    /* keeps the latest sample in slot `first` */
    NS_BUS_TRIAL,   /* task `first` on slot `second`; word 0 has the inputs, and word 1 flags */
    NS_BUS_OPERATE, /* operation `first` with index `second`, on the words */
    NS_BUS_SAVE,
    NS_BUS_START_OVER,
    NS_BUS_READ /* gives two words of the state from word 0 on; anyone may ask, at any time */
};
enum { NS_FLAG_FAULT = 1, NS_FLAG_H1 = 2, NS_FLAG_PIVOTAL = 4 };

typedef struct {
    uint8_t node; /* that is asked, or that answers */
    uint8_t sequence;
    uint8_t command;
    uint8_t first;
    uint8_t second;
    ns_pair pair;
} ns_bus_message;

#define NS_HEADING_BYTES 5u
#define NS_MESSAGE_BYTES (NS_HEADING_BYTES + 8u)

/* All zeros is a node that has just started. */
typedef struct {
    ns_frame_reader reader;
    bool escaped;
    bool joined;
    uint32_t heard_at;
    ns_bus_message answer; /* the last, in case it is asked for again */
    uint8_t sample_number;
    ns_bus_reading readings[NS_SLOTS + 1u];
    bool bit;   /* the node's latest decision */
    bool fault; /* a board is missing, or could not save */
} ns_bus;

static inline void ns_send_escaped(void *unused, uint8_t byte) {
    (void)unused;
    if (byte == NS_ERASING_BYTE || byte == NS_ESCAPE) {
        ns_board_send(NS_ESCAPE);
        byte ^= NS_ESCAPED;
    }
    ns_board_send(byte);
}

/* Zeros at the end of a message are left out. */
static inline void ns_bus_send(const ns_bus_message *message) {
    uint8_t body[NS_MESSAGE_BYTES + NS_CRC_BYTES] = {
        message->node, message->sequence, message->command, message->first, message->second};
    uint8_t length = NS_MESSAGE_BYTES;
    for (uint8_t byte = 0; byte < 8; byte++) {
        body[NS_HEADING_BYTES + byte] =
            (uint8_t)((uint32_t)message->pair.word[byte / 4] >> (8 * (byte % 4)));
    }
    while (length > 1 && body[length - 1] == 0) {
        length--;
    }
    ns_frame_write(body, length, ns_send_escaped, NULL);
}

/* Takes one byte, if there is one. Returns true if it completed a message. */
static inline bool ns_bus_receive(ns_bus *bus, ns_bus_message *message) {
    const int heard = ns_board_receive();
    if (heard < 0) {
        return false;
    }
    const uint8_t byte = (uint8_t)(bus->escaped && heard != 0 ? heard ^ (int)NS_ESCAPED : heard);
    bus->escaped = heard == (int)NS_ESCAPE;
    uint8_t length = bus->escaped ? 0 : ns_frame_read(&bus->reader, byte);
    if (length == 0) {
        return false;
    }
    uint8_t *body = ns_frame_body(&bus->reader);
    while (length < NS_MESSAGE_BYTES) {
        body[length++] = 0;
    }
    uint32_t words[2] = {0, 0};
    for (uint8_t place = 8; place-- > 0;) {
        words[place / 4] = words[place / 4] << 8 | body[NS_HEADING_BYTES + place];
    }
    const ns_bus_message read = {body[0], body[1], body[2],
                                 body[3], body[4], {{(int32_t)words[0], (int32_t)words[1]}}};
    *message = read;
    return true;
}

/* Carries out a request, and leaves the answer in its words. */
static inline void ns_bus_carry_out(ns_bus *bus, ns_bus_message *request) {
    int32_t *word = request->pair.word;
    const ns_bus_reading live = bus->readings[NS_LIVE];
    switch (request->command) {
    case NS_BUS_DECIDE: /* word 1 gives the slot of the sample to compare with */
        word[0] = bus->bit = ns_node_decide(live, (uint32_t)word[0]);
        word[1] = NS_DIFFERS(live, bus->readings[(uint8_t)word[1] % NS_SLOTS], NS_BUS_NEAR);
        break;
    case NS_BUS_KEEP:
        bus->readings[request->first % NS_SLOTS] = live;
        break;
    case NS_BUS_TRIAL:
        word[0] = (int32_t)ns_node_trial(request->first, (word[1] & NS_FLAG_H1) != 0,
                                         bus->readings[request->second % (NS_SLOTS + 1u)],
                                         (uint32_t)word[0], (word[1] & NS_FLAG_PIVOTAL) != 0);
        word[1] = 0;
        break;
    case NS_BUS_OPERATE:
        ns_node_operate(request->first, request->second, &request->pair);
        break;
    case NS_BUS_SAVE: /* gives 1 if it failed */
        word[0] = ns_board_storage() != NULL && !NS_NODE(save)(&ns_node, ns_board_storage());
        break;
    case NS_BUS_START_OVER:
        NS_NODE(start_over)(&ns_node);
        break;
    case NS_BUS_READ:
        (void)NS_NODE(words)(&ns_node, (uint16_t)word[0], 2, word);
        break;
    default:
        word[0] = 0;
        break;
    }
    request->command = NS_BUS_ANSWER;
    request->first = request->second = 0;
}

/* Does what a message asks of this node, if anything. A node that has been reset is silent until
 * the primary has it join, and so the primary knows that its kept samples are gone. */
static inline void ns_bus_hear(ns_bus *bus, ns_bus_message *message) {
    const uint8_t command = message->command;
    if (command == NS_BUS_DECIDE && NS_BUS_NUMBER != NS_BUS_NODES - 1) {
        /* All the nodes sample at the first request that they hear, whoever it is for. */
        if (message->first != bus->sample_number) {
            bus->readings[NS_LIVE] = ns_board_sample();
        }
        bus->sample_number = message->first;
        bus->fault = (message->second & NS_FLAG_FAULT) != 0;
    }
    if (bus->joined) {
        bus->heard_at = ns_board_milliseconds();
    }
    if (message->node != NS_BUS_NUMBER || command == NS_BUS_ANSWER) {
        return;
    }
    if (command == NS_BUS_READ) {
        ns_bus_carry_out(bus, message);
        ns_bus_send(message);
        return;
    }
    if (command == NS_BUS_JOIN) {
        bus->joined = (uint32_t)message->pair.word[0] == NS_BUS_IDENTITY;
    }
    if (bus->joined && NS_BUS_NUMBER != NS_BUS_NODES - 1) {
        if (command == NS_BUS_JOIN || message->sequence != bus->answer.sequence) {
            ns_bus_carry_out(bus, message);
            bus->answer = *message;
        }
        ns_bus_send(&bus->answer);
    }
}

/* Gives the node its last saved state, or else the exported one. */
static inline void ns_bus_begin(void) {
    NS_NODE(init)(&ns_node);
    if (ns_board_storage() != NULL) {
        (void)NS_NODE(restore)(&ns_node, ns_board_storage());
    }
}

/* Call it as often as possible. With no primary, a node decides alone, and shows a fault. */
static inline void ns_bus_serve(ns_bus *bus) {
    ns_bus_message message;
    if (ns_bus_receive(bus, &message)) {
        ns_bus_hear(bus, &message);
    } else if (NS_BUS_NUMBER != NS_BUS_NODES - 1 &&
               ns_board_milliseconds() - bus->heard_at > NS_SILENCE_MS) {
        bus->bit = ns_node_decide(ns_board_sample(), 0);
        bus->fault = true;
    }
}

#endif
