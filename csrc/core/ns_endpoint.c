#include "ns_endpoint.h"

#include "ns_commands.h"

/* The first byte of a body: a kind in the top three bits, and a sequence number below. */
#define SEQUENCE 0x1Fu
#define COMMANDS 0x00u
#define HELLO 0x20u
#define DONE 0x80u
#define GREETING 0xA0u
#define NO_SESSION 0xC0u
#define REFUSED 0xE0u

void ns_endpoint_init(ns_endpoint *endpoint, const ns_board *board) {
    endpoint->board = board;
    endpoint->reply_length = 0;
    endpoint->request.length = 0;
    endpoint->request.run = 0;
    endpoint->request.started = false;
    endpoint->node.ready = false;
}

static uint8_t greet(ns_endpoint *endpoint, ns_cursor *request, ns_cursor *reply) {
    const ns_board *board = endpoint->board;
    const uint32_t token = ns_take_word(request);
    if (endpoint->reply_length == 0) {
        endpoint->boot = token;
    }
    ns_put_word(reply, token);
    ns_put_byte(reply, NS_PROTOCOL_VERSION);
    ns_put_word(reply, endpoint->boot);
    ns_put_word(reply, board->build);
    ns_put_word(reply,
                board->receive_buffer < NS_FRAME_BYTES ? board->receive_buffer : NS_FRAME_BYTES);
    ns_put_word(reply, NS_MAX_SLOTS);
    ns_put_word(reply, NS_MAX_THRESHOLDS);
    ns_put_word(reply, NS_MAX_ROWS);
    ns_put_byte(reply, board->adc_bits);
    ns_put_byte(reply, board->adc_channels);
    for (uint8_t i = 0; i < NS_BOARD_NAME_BYTES && board->name[i] != '\0'; i++) {
        ns_put_byte(reply, (uint8_t)board->name[i]);
    }
    return GREETING;
}

static uint8_t run_commands(ns_endpoint *endpoint, ns_cursor *request, ns_cursor *reply) {
    while (request->left > 0) {
        if (!ns_run_command(endpoint, request, reply) || request->overrun || reply->overrun) {
            return REFUSED;
        }
    }
    return DONE;
}

static void answer(ns_endpoint *endpoint, uint8_t length) {
    const ns_board *board = endpoint->board;
    const uint8_t sequence = endpoint->request.body[0] & SEQUENCE;
    const uint8_t kind = (uint8_t)(endpoint->request.body[0] - sequence);
    const uint8_t ahead = endpoint->reply_length == 0
                              ? SEQUENCE
                              : (uint8_t)((uint8_t)(sequence - endpoint->reply[0]) & SEQUENCE);
    if (kind > HELLO) {
        return; /* our own reply, from a line that echoes */
    }
    if (kind == COMMANDS && ahead > 1) {
        uint8_t notice[1 + NS_CRC_BYTES];
        notice[0] = (uint8_t)(NO_SESSION | sequence);
        ns_frame_write(notice, 1, board->send, board->context);
        return;
    }
    if (kind == HELLO || ahead == 1) {
        ns_cursor request = {endpoint->request.body + 1, (uint8_t)(length - 1), 0, false};
        ns_cursor reply = {endpoint->reply + 1, NS_BODY_BYTES - 1, 0, false};
        const uint8_t outcome = kind == HELLO ? greet(endpoint, &request, &reply)
                                              : run_commands(endpoint, &request, &reply);
        endpoint->reply[0] = outcome | sequence;
        endpoint->reply_length = (uint8_t)(NS_BODY_BYTES - reply.left);
    }
    ns_frame_write(endpoint->reply, endpoint->reply_length, board->send, board->context);
}

void ns_endpoint_receive(ns_endpoint *endpoint, uint8_t byte) {
    const uint8_t length = ns_frame_read(&endpoint->request, byte);
    if (length > 0) {
        answer(endpoint, length);
    }
}
