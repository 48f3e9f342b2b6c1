#include "ns_message.h"

#define MORE 0x80u /* set in each byte of a word but the last */

static bool advance(ns_cursor *cursor) {
    cursor->mask = 0;
    if (cursor->left == 0) {
        cursor->overrun = true;
        return false;
    }
    cursor->left--;
    cursor->next++;
    return true;
}

uint8_t ns_take_byte(ns_cursor *from) {
    return advance(from) ? from->next[-1] : 0;
}

void ns_put_byte(ns_cursor *to, uint8_t byte) {
    if (advance(to)) {
        to->next[-1] = byte;
    }
}

uint32_t ns_take_word(ns_cursor *from) {
    uint32_t word = 0;
    for (uint8_t shift = 0; shift < 32; shift = (uint8_t)(shift + 7)) {
        const uint8_t byte = ns_take_byte(from);
        word |= (uint32_t)(byte & (MORE - 1)) << shift;
        if (byte < MORE) {
            return word;
        }
    }
    from->overrun = true;
    return 0;
}

void ns_put_word(ns_cursor *to, uint32_t word) {
    for (; word >= MORE; word >>= 7) {
        ns_put_byte(to, (uint8_t)(word | MORE));
    }
    ns_put_byte(to, (uint8_t)word);
}

uint32_t ns_take_bits(ns_cursor *from, uint8_t count) {
    uint32_t bits = 0;
    uint8_t mask = from->mask;
    for (uint32_t place = 1; count > 0; count--, place <<= 1) {
        if (mask == 0) {
            if (!advance(from)) {
                break;
            }
            mask = 1;
        }
        if ((from->next[-1] & mask) != 0) {
            bits |= place;
        }
        mask = (uint8_t)(mask << 1);
    }
    from->mask = mask;
    return bits;
}

void ns_put_bits(ns_cursor *to, uint32_t bits, uint8_t count) {
    for (; count > 0; count--, bits >>= 1) {
        if (to->mask == 0) {
            if (!advance(to)) {
                return;
            }
            to->next[-1] = 0;
            to->mask = 1;
        }
        if ((bits & 1u) != 0) {
            to->next[-1] |= to->mask;
        }
        to->mask = (uint8_t)(to->mask << 1);
    }
}
