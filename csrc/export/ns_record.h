/* Saves a node's serialised state in storage that survives a loss of power, such as an EEPROM.
 *
 * The storage is cut into slots of one record each. A save writes the slot after the newest intact
 * record, so the slots wear evenly, and a save that is cut short harms no record but the oldest.
 *
 * A record holds, low byte first: the core's version (1 byte), the node's number (1), the export's
 * identity (4), the number of the save (4), each word of the state in the 0 to 4 bytes that its
 * format needs, and the CRC-32 of all that (4). */
#ifndef NS_RECORD_H
#define NS_RECORD_H

#include "ns_crc.h"
#include "ns_export.h"
#include "ns_serialise.h"

#define NS_HAS_SIGN 0x80u  /* in a word's size */
#define NS_WORDS_AT_ONCE 8 /* each walk visits the whole state, so it copies several words */
#define NS_NO_SLOT UINT16_MAX

typedef struct {
    uint32_t identity; /* of the export */
    uint8_t number;    /* of the node, modulo 256 */
    uint16_t bytes;    /* of a record */
    uint16_t words;
    const uint8_t *sizes; /* each word's bytes, in NS_ROM */
    void (*walk)(ns_walk *walk, void *node);
} ns_record;

typedef struct {
    const ns_storage *storage;
    uint16_t address;
    uint32_t crc; /* of the bytes so far */
} ns_cursor;

NS_OUTLINE ns_cursor ns_start_of_slot(const ns_record *record, const ns_storage *storage,
                                      uint16_t slot) {
    const ns_cursor cursor = {storage, (uint16_t)(storage->first + slot * record->bytes),
                              UINT32_MAX};
    return cursor;
}

/* Numbers have their low byte first. */
NS_OUTLINE uint32_t ns_get(ns_cursor *cursor, uint8_t bytes) {
    uint32_t value = 0;
    for (uint8_t place = 0; place < bytes; place++) {
        const uint8_t byte = cursor->storage->read(cursor->address++);
        cursor->crc = ns_add_to_crc(cursor->crc, byte);
        value |= (uint32_t)byte << (8 * place);
    }
    return value;
}

NS_OUTLINE void ns_put(ns_cursor *cursor, uint8_t bytes, uint32_t value) {
    for (; bytes > 0; bytes--, cursor->address++, value >>= 8) {
        cursor->crc = ns_add_to_crc(cursor->crc, (uint8_t)value);
        if (cursor->storage->read(cursor->address) != (uint8_t)value) {
            cursor->storage->write(cursor->address, (uint8_t)value);
        }
    }
}

/* The number of the save that a slot holds, from 1. It is 0 if the slot is blank, torn or foreign.
 */
NS_OUTLINE uint32_t ns_save_in_slot(const ns_record *record, const ns_storage *storage,
                                    uint16_t slot) {
    ns_cursor cursor = ns_start_of_slot(record, storage, slot);
    const uint16_t end = (uint16_t)(cursor.address + record->bytes);
    if (ns_get(&cursor, 1) != NS_CORE_VERSION || ns_get(&cursor, 1) != record->number ||
        ns_get(&cursor, 4) != record->identity) {
        return 0;
    }
    const uint32_t save = ns_get(&cursor, 4);
    while (cursor.address != end) {
        (void)ns_get(&cursor, 1);
    }
    return ~cursor.crc == NS_CRC_OF_INTACT ? save : 0u;
}

NS_OUTLINE uint16_t ns_newest_slot(const ns_record *record, const ns_storage *storage,
                                   uint32_t *save) {
    uint16_t newest = NS_NO_SLOT;
    *save = 0;
    for (uint16_t slot = 0; slot < storage->bytes / record->bytes; slot++) {
        const uint32_t held = ns_save_in_slot(record, storage, slot);
        if (held > *save) {
            *save = held;
            newest = slot;
        }
    }
    return newest;
}

NS_OUTLINE void ns_write_slot(const ns_record *record, ns_cursor cursor, uint32_t save,
                              void *node) {
    int32_t words[NS_WORDS_AT_ONCE];
    ns_put(&cursor, 1, NS_CORE_VERSION);
    ns_put(&cursor, 1, record->number);
    ns_put(&cursor, 4, record->identity);
    ns_put(&cursor, 4, save);
    for (uint16_t index = 0; index < record->words; index++) {
        if (index % NS_WORDS_AT_ONCE == 0) {
            ns_walk walk = {words, index, NS_WORDS_AT_ONCE, false, 0, false};
            record->walk(&walk, node);
        }
        ns_put(&cursor, NS_ROM_BYTE(record->sizes[index]) & (NS_HAS_SIGN - 1u),
               (uint32_t)words[index % NS_WORDS_AT_ONCE]);
    }
    ns_put(&cursor, 4, ~cursor.crc);
}

/* A slot that does not read back is worn out, and is passed over. One slot alone is never used,
 * since a torn save would then leave nothing. */
NS_OUTLINE bool ns_save(const ns_record *record, const ns_storage *storage, void *node) {
    const uint16_t slots = storage->bytes / record->bytes;
    uint32_t last_save;
    uint16_t slot = ns_newest_slot(record, storage, &last_save);
    for (uint16_t tried = 1; tried < slots; tried++) {
        slot = (uint16_t)(slot + 1u) % slots;
        ns_write_slot(record, ns_start_of_slot(record, storage, slot), last_save + 1u, node);
        if (ns_save_in_slot(record, storage, slot) == last_save + 1u) {
            return true;
        }
    }
    return false;
}

/* Returns false if there is no record, or if a word of it is out of bounds. */
NS_OUTLINE bool ns_restore(const ns_record *record, const ns_storage *storage, void *node) {
    int32_t words[NS_WORDS_AT_ONCE];
    uint32_t save;
    const uint16_t slot = ns_newest_slot(record, storage, &save);
    if (slot == NS_NO_SLOT) {
        return false;
    }
    ns_cursor cursor = ns_start_of_slot(record, storage, slot);
    cursor.address = (uint16_t)(cursor.address + 10u); /* past the heading */
    for (uint16_t first = 0; first < record->words; first = (uint16_t)(first + NS_WORDS_AT_ONCE)) {
        ns_walk walk = {words, first, 0, true, 0, false};
        for (; walk.count < NS_WORDS_AT_ONCE && first + walk.count < record->words; walk.count++) {
            const uint8_t size = NS_ROM_BYTE(record->sizes[first + walk.count]);
            const uint8_t bytes = size & (NS_HAS_SIGN - 1u);
            const uint32_t sign = size > NS_HAS_SIGN ? UINT32_C(1) << (8 * bytes - 1) : 0u;
            words[walk.count] = (int32_t)((ns_get(&cursor, bytes) ^ sign) - sign);
        }
        record->walk(&walk, node);
        if (walk.invalid) {
            return false;
        }
    }
    return true;
}

#endif
