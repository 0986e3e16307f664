// Names, records and metadata.
#include "m/session.h"

#include <string.h>

enum { MOST_NAMES_SEARCHED_IN_ORDER = 12 };

static size_t slot_count(const m_names *names) {
    return (size_t)1 << g_bit_storage(names->count * 2);
}

// The slot that holds the name, or the empty one where it would go.
static uint32_t *find_slot(const m_names *names, const m_text *name) {
    size_t mask = slot_count(names) - 1;
    size_t slot = g_str_hash(name->bytes) * 2654435761U >> 4 & mask;
    while (names->slots[slot] && !m_text_equal(names->texts[names->slots[slot] - 1], name)) {
        slot = (slot + 1) & mask;
    }
    return &names->slots[slot];
}

int m_names_find(const m_names *names, const m_text *name) {
    if (names->count <= MOST_NAMES_SEARCHED_IN_ORDER) {
        for (size_t i = 0; i < names->count; i++) {
            if (m_text_equal(names->texts[i], name)) {
                return (int)i;
            }
        }
        return -1;
    }
    if (!names->slots) {
        size_t size = slot_count(names) * sizeof(uint32_t);
        ((m_names *)names)->slots = memset(m_allocate_bytes(size), 0, size);
        for (size_t i = names->count; i > 0; i--) {
            *find_slot(names, names->texts[i - 1]) = (uint32_t)i;
        }
    }
    return (int)*find_slot(names, name) - 1;
}

const m_names *m_names_of(const m_value *texts, size_t count, const m_text **duplicate) {
    m_names *names = M_COPY(m_names, count, M_NEW(const m_text *, count + 1));
    for (size_t i = 0; i < count; i++) {
        names->texts[i] = texts[i].text;
    }
    if (duplicate) {
        *duplicate = NULL;
        for (size_t i = 0; i < count && !*duplicate; i++) {
            *duplicate = m_names_find(names, texts[i].text) == (int)i ? NULL : texts[i].text;
        }
    }
    return names;
}

const m_names *m_names_from(const char *const *names) {
    m_vector texts = {0};
    for (; *names; names++) {
        m_vector_add(&texts, m_string(*names));
    }
    return m_names_of(texts.items, texts.count, NULL);
}

bool m_names_equal(const m_names *left, const m_names *right) {
    for (size_t i = 0; left != right && left->count == right->count && i < left->count; i++) {
        if (!m_text_equal(left->texts[i], right->texts[i])) {
            return false;
        }
    }
    return left->count == right->count;
}

m_value m_record_of(const m_names *names, m_value *values) {
    m_record *record = M_NEW(m_record, 1);
    record->names = names;
    record->values = values;
    return (m_value){.kind = M_RECORD, .record = record};
}

m_value m_option(m_session *m, m_value record, const char *name) {
    for (size_t i = 0; record.kind == M_RECORD && i < record.record->names->count; i++) {
        if (strcmp(record.record->names->texts[i]->bytes, name) == 0) {
            return m_force(m, record.record->values[i]);
        }
    }
    return M_NULL_VALUE;
}

m_value m_check_options(m_value record, const char *const *known) {
    for (size_t i = 0; record.kind == M_RECORD && i < record.record->names->count; i++) {
        const char *name = record.record->names->texts[i]->bytes;
        if (!g_strv_contains(known, name)) {
            g_autofree char *names = g_strjoinv(", ", (char **)known);
            return m_fail("'%s' isn't a valid option. Valid options are: %s", name, names);
        }
    }
    return M_NULL_VALUE;
}

m_value m_field(m_session *m, m_value record, const m_text *name) {
    int index = m_names_find(record.record->names, name);
    if (index < 0) {
        return m_fail_with("Expression.Error", record, "The field '%s' of the record wasn't found.",
                           name->bytes);
    }
    return m_force(m, record.record->values[index]);
}

m_value m_record_merge(const m_record *left, const m_record *right) {
    size_t count = left->names->count;
    m_value *texts = M_NEW(m_value, count + right->names->count);
    m_value *values = M_NEW(m_value, count + right->names->count);
    for (size_t i = 0; i < count; i++) {
        texts[i] = m_name(left->names, i);
        values[i] = left->values[i];
    }
    for (size_t i = 0; i < right->names->count; i++) {
        int found = m_names_find(left->names, right->names->texts[i]);
        size_t place = found < 0 ? count++ : (size_t)found;
        texts[place] = m_name(right->names, i);
        values[place] = right->values[i];
    }
    return m_record_of(count == left->names->count ? left->names : m_names_of(texts, count, NULL),
                       values);
}

// Metadata is rare, so a value holds only its number, and stays two words long.
m_value m_metadata(const m_session *m, m_value value) {
    return value.metadata ? m->metadata.items[value.metadata - 1]
                          : m_record_of(m_names_of(NULL, 0, NULL), NULL);
}

m_value m_ascribed_type(const m_session *m, m_value value) {
    return value.metadata ? m->metadata.items[value.metadata] : M_NULL_VALUE;
}

static m_value annotate(m_session *m, m_value value, m_value record, m_value type) {
    value.metadata = 0;
    if (record.record->names->count > 0 || type.kind == M_TYPE) {
        m_vector_add(&m->metadata, record);
        value.metadata = (uint32_t)m->metadata.count;
        m_vector_add(&m->metadata, type);
    }
    return value;
}

m_value m_with_metadata(m_session *m, m_value value, m_value record) {
    return annotate(m, value, record, m_ascribed_type(m, value));
}

m_value m_with_ascribed_type(m_session *m, m_value value, m_value type) {
    return annotate(m, value, m_metadata(m, value), type);
}
