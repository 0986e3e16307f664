// An open-addressed hash table of keys. A merge looks up every key of a table and finds few, so a
// bit set that fits the cache turns most rows away before they reach the slots.
#include "lakehouse/values.h"

#include <math.h>
#include <string.h>

enum { FIRST_SLOT_BITS = 6, FILTER_BITS_PER_SLOT = 3 }; // Both as powers of two.

typedef struct {
    uint32_t hash;
    uint32_t key; // Its number plus one; 0 in a free slot.
} key_slot;

struct key_index {
    arena memory;
    record_batch keys;
    int slot_bits;
    key_slot *slots;
    uint8_t *filter;
};

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    uint64_t mixed = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return (mixed ^ (mixed >> 32)) * UINT64_C(0xD6E8FEB86659FD93);
}

static uint64_t hash_bytes(const char *bytes, size_t length) {
    uint64_t hash = length;
    uint64_t word = 0;
    if (length < sizeof word) {
        for (size_t i = 0; i < length; i++) {
            word = word << 8 | (uint8_t)bytes[i];
        }
        return word << 8 | length;
    }
    for (size_t i = 0; i + sizeof word < length; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        hash = mix(hash, word);
    }
    memcpy(&word, bytes + length - sizeof word, sizeof word);
    return hash ^ word;
}

// The same for all NaNs, and for both zeros.
static uint64_t hash_double(double value) {
    uint64_t word = 0;
    if (value != 0 && !isnan(value)) {
        memcpy(&word, &value, sizeof word);
    }
    return word;
}

#define MIX_EACH(word)                                                                             \
    for (size_t i = 0; i < rows; i++) {                                                            \
        hashes[i] = mix(hashes[i], column_is_valid(&column, i) ? (uint64_t)(word) : 1);            \
    }

static void mix_column(column_vector column, size_t rows, uint64_t *restrict hashes) {
    type_kind kind = column.field->kind;
    if (kind == TYPE_STRING || kind == TYPE_BINARY) {
        MIX_EACH(hash_bytes(column.spans[i].data, column.spans[i].length))
    } else if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE) {
        MIX_EACH(hash_double(kind == TYPE_FLOAT ? column.floats[i] : column.doubles[i]))
    } else if (kind == TYPE_DECIMAL) {
        MIX_EACH(column.decimals[i])
    } else if (kind == TYPE_BOOLEAN) {
        MIX_EACH(column.booleans[i])
    } else if (type_width(kind) == sizeof(int32_t)) {
        MIX_EACH(column.int32s[i])
    } else if (type_width(kind) == sizeof(int64_t)) {
        MIX_EACH(column.int64s[i])
    }
}

// Only the upper half of each hash is well mixed.
static const uint64_t *hash_rows(const record_batch *keys, arena *memory) {
    uint64_t *hashes = ARENA_NEW(memory, uint64_t, keys->rows);
    for (size_t i = 0; i < keys->schema->child_count; i++) {
        mix_column(keys->columns[i], keys->rows, hashes);
    }
    return hashes;
}

static inline uint64_t filter_bit(int slot_bits, uint64_t hash) {
    return (hash >> 32 << 32) >> (64 - slot_bits - FILTER_BITS_PER_SLOT);
}

static bool same_key(const record_batch *left, size_t left_row, const record_batch *right,
                     size_t right_row) {
    for (size_t i = 0; i < left->schema->child_count; i++) {
        bool valid = column_is_valid(&left->columns[i], left_row);
        if (valid != column_is_valid(&right->columns[i], right_row) ||
            (valid && values_compare(&left->columns[i], left_row, &right->columns[i], right_row))) {
            return false;
        }
    }
    return true;
}

// The slot that holds a row's key, or the free one where it belongs. With no `keys`, the latter.
static key_slot *find_slot(const key_index *index, uint64_t hash, const record_batch *keys,
                           size_t row) {
    size_t mask = ((size_t)1 << index->slot_bits) - 1;
    for (size_t at = hash >> (64 - index->slot_bits);; at = (at + 1) & mask) {
        key_slot *slot = &index->slots[at];
        if (!slot->key || (keys && slot->hash == hash >> 32 &&
                           same_key(&index->keys, slot->key - 1, keys, row))) {
            return slot;
        }
    }
}

static void fill_slot(key_index *index, key_slot *slot, uint64_t hash, uint32_t key) {
    *slot = (key_slot){(uint32_t)(hash >> 32), key};
    uint64_t bit = filter_bit(index->slot_bits, hash);
    index->filter[bit / 8] |= 1 << (bit % 8);
}

static void resize(key_index *index, int slot_bits) {
    g_autofree key_slot *old_slots = index->slots;
    size_t old_count = old_slots ? (size_t)1 << index->slot_bits : 0;
    g_free(index->filter);
    index->slot_bits = slot_bits;
    index->slots = g_new0(key_slot, (size_t)1 << slot_bits);
    index->filter = g_malloc0(((size_t)1 << (slot_bits + FILTER_BITS_PER_SLOT)) / 8);
    for (size_t i = 0; i < old_count; i++) {
        uint64_t hash = (uint64_t)old_slots[i].hash << 32;
        if (old_slots[i].key) {
            fill_slot(index, find_slot(index, hash, NULL, 0), hash, old_slots[i].key);
        }
    }
}

key_index *key_index_new(const data_field *schema) {
    key_index *index = g_new0(key_index, 1);
    batch_init(&index->keys, schema, 1, &index->memory);
    resize(index, FIRST_SLOT_BITS);
    return index;
}

uint32_t *key_index_add(key_index *index, const record_batch *keys, arena *memory) {
    const uint64_t *hashes = hash_rows(keys, memory);
    uint32_t *numbers = arena_allocate(memory, keys->rows * sizeof *numbers);
    for (size_t row = 0; row < keys->rows; row++) {
        if (index->keys.rows >= (size_t)1 << (index->slot_bits - 1)) {
            resize(index, index->slot_bits + 1);
        }
        key_slot *slot = find_slot(index, hashes[row], keys, row);
        if (!slot->key) {
            batch_append_rows(&index->keys, keys, row, 1, &index->memory);
            fill_slot(index, slot, hashes[row], (uint32_t)index->keys.rows);
        }
        numbers[row] = slot->key - 1;
    }
    return numbers;
}

size_t key_index_find(const key_index *index, const record_batch *keys, arena *memory,
                      key_match **matches) {
    const uint64_t *hashes = hash_rows(keys, memory);
    key_match *restrict found = arena_allocate(memory, keys->rows * sizeof *found);
    size_t candidates = 0;
    for (size_t row = 0; row < keys->rows; row++) {
        uint64_t bit = filter_bit(index->slot_bits, hashes[row]);
        found[candidates].row = (uint32_t)row;
        candidates += index->filter[bit / 8] >> (bit % 8) & 1;
    }
    for (size_t i = 0; i < candidates; i++) {
        __builtin_prefetch(&index->slots[hashes[found[i].row] >> (64 - index->slot_bits)]);
    }
    size_t count = 0;
    for (size_t i = 0; i < candidates; i++) {
        uint32_t row = found[i].row;
        uint32_t key = find_slot(index, hashes[row], keys, row)->key;
        found[count] = (key_match){row, key - 1};
        count += key != 0;
    }
    *matches = found;
    return count;
}

const record_batch *key_index_keys(const key_index *index) {
    return &index->keys;
}

void key_index_free(key_index *index) {
    if (index) {
        arena_clear(&index->memory);
        g_free(index->slots);
        g_free(index->filter);
        g_free(index);
    }
}
