/* A request being read and its reply being written, as bits and as variable-length words. */
#ifndef NS_MESSAGE_H
#define NS_MESSAGE_H

#include "ns_frame.h"

/* A place in a body. Going past its end touches no memory: it sets `overrun`, and reads zeros. */
typedef struct {
    uint8_t *next;
    uint8_t left; /* bytes from `next` to the end */
    uint8_t mask; /* the next bit of next[-1], or 0 at a byte boundary */
    bool overrun;
} ns_cursor;

/* Bytes and words start at a byte boundary, skipping the rest of a byte begun by bits. */
uint8_t ns_take_byte(ns_cursor *from);
void ns_put_byte(ns_cursor *to, uint8_t byte);

/* Unsigned LEB128: seven bits a byte, low bits first, in at most five bytes. */
uint32_t ns_take_word(ns_cursor *from);
void ns_put_word(ns_cursor *to, uint32_t word);

/* Up to 32 bits, low bits first. */
uint32_t ns_take_bits(ns_cursor *from, uint8_t count);
void ns_put_bits(ns_cursor *to, uint32_t bits, uint8_t count);

#endif
