// A hash table of values, for distinct, group and join.
#include "m/session.h"

#include <math.h>
#include <string.h>

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return bits ^ bits >> 29;
}

static uint64_t hash_bytes(const void *bytes, size_t length) {
    uint64_t hash = length;
    for (size_t i = 0; i < length; i += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + i, MIN(sizeof word, length - i));
        hash = mix(hash ^ word);
    }
    return hash;
}

static m_value hash_value(m_session *m, m_value raw, uint64_t *hash);

static m_value hash_container(m_session *m, m_value value, uint64_t *hash) {
    uint64_t part = 0;
    M_CHECK(m_poll(m));
    if (value.kind == M_LIST) {
        M_EACH (item, m, value.list) {
            M_CHECK(hash_value(m, item, &part));
            *hash = mix(*hash ^ part);
        }
        return M_NULL_VALUE;
    }
    for (size_t i = 0; i < value.record->names->count; i++) { // A sum: fields are in no order.
        const m_text *name = value.record->names->texts[i];
        M_CHECK(hash_value(m, value.record->values[i], &part));
        *hash += mix(part ^ hash_bytes(name->bytes, name->length));
    }
    return M_NULL_VALUE;
}

static m_value hash_value(m_session *m, m_value raw, uint64_t *hash) {
    M_LET(value, m_force(m, raw));
    *hash = value.kind;
    if (value.kind == M_NUMBER) {
        double real = isnan(m_real(value)) ? NAN : m_real(value) + 0.0; // Without a zero's sign.
        *hash = hash_bytes(&real, sizeof real);
    } else if (value.kind == M_TEXT) {
        *hash = hash_bytes(value.text->bytes, value.text->length);
    } else if (value.kind == M_BINARY) {
        M_CHECK(m_binary_load(m, value));
        *hash = hash_bytes(value.binary->bytes, value.binary->length);
    } else if (value.kind == M_LOGICAL) {
        *hash = mix(2 + value.logical);
    } else if (value.kind >= M_TIME && value.kind <= M_DURATION) {
        *hash = mix((uint64_t)m_instant(value));
    } else if (value.kind == M_LIST || value.kind == M_RECORD) {
        return hash_container(m, value, hash);
    }
    return M_NULL_VALUE;
}

// Sets *slot to where the key is, or would go.
static m_value probe(m_session *m, const m_index *index, m_value key, uint64_t hash, size_t *slot) {
    size_t mask = index->capacity - 1;
    for (*slot = hash & mask; index->slots[*slot]; *slot = (*slot + 1) & mask) {
        size_t number = index->slots[*slot] - 1;
        m_value same = index->hashes[number] == hash ? m_same(m, index->keys.items[number], key)
                                                     : m_logical(false);
        if (same.kind == M_ERROR || same.logical) {
            return same;
        }
    }
    return m_logical(false);
}

static void grow(m_index *index) {
    index->capacity = MAX(16, index->capacity * 2);
    size_t size = index->capacity * sizeof *index->slots;
    index->slots = memset(m_allocate_bytes(size), 0, size);
    uint64_t *hashes = m_allocate_bytes(index->capacity / 2 * sizeof *hashes);
    for (size_t number = 0; number < index->keys.count; number++) {
        size_t slot = (hashes[number] = index->hashes[number]) & (index->capacity - 1);
        while (index->slots[slot]) {
            slot = (slot + 1) & (index->capacity - 1);
        }
        index->slots[slot] = (uint32_t)number + 1;
    }
    index->hashes = hashes;
}

m_value m_index_add(m_session *m, m_index *index, m_value key, size_t *number) {
    uint64_t hash = 0;
    size_t slot = 0;
    M_CHECK(hash_value(m, key, &hash));
    if (index->keys.count * 2 >= index->capacity) {
        grow(index);
    }
    M_LET(found, probe(m, index, key, hash, &slot));
    if (!found.logical) {
        index->hashes[index->keys.count] = hash;
        m_vector_add(&index->keys, key);
        index->slots[slot] = (uint32_t)index->keys.count;
    }
    *number = index->slots[slot] - 1;
    return found;
}

m_value m_index_find(m_session *m, const m_index *index, m_value key, size_t *number) {
    uint64_t hash = 0;
    size_t slot = 0;
    M_CHECK(hash_value(m, key, &hash));
    M_LET(found, index->capacity ? probe(m, index, key, hash, &slot) : m_logical(false));
    *number = found.logical ? index->slots[slot] - 1 : 0;
    return found;
}
