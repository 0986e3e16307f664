// Equality, order and hashing of values.
#include "m/session.h"

#include <math.h>
#include <string.h>

static m_value equal(m_session *m, m_value left, m_value right, bool as_keys);

static m_decimal as_decimal(m_value number) {
    return number.form == M_DECIMAL ? *number.decimal : (m_decimal){number.integer, 0};
}

// NaN comes first. Numbers that are one double may still differ in their exact digits.
static int compare_numbers(m_value left, m_value right) {
    double first = m_real(left);
    double second = m_real(right);
    if (first != second) {
        return isnan(first) || isnan(second) ? !!isnan(second) - !!isnan(first)
               : first < second              ? -1
                                             : 1;
    }
    if (left.form == M_DOUBLE || right.form == M_DOUBLE) {
        bool is_whole = (left.form == M_INT64 || right.form == M_INT64) && fabs(first) < 0x1p63;
        int64_t one = left.form == M_INT64 ? left.integer : is_whole ? (int64_t)first : 0;
        int64_t other = right.form == M_INT64 ? right.integer : is_whole ? (int64_t)second : 0;
        return is_whole ? (one > other) - (one < other) : 0;
    }
    m_decimal one = as_decimal(left);
    m_decimal other = as_decimal(right);
    for (; one.scale < other.scale; one.scale++) {
        one.digits *= 10;
    }
    for (; other.scale < one.scale; other.scale++) {
        other.digits *= 10;
    }
    return (one.digits > other.digits) - (one.digits < other.digits);
}

static m_value compare_binaries(m_session *m, m_value left, m_value right, int *order) {
    M_CHECK(m_binary_load(m, left));
    M_CHECK(m_binary_load(m, right));
    size_t first = left.binary->length;
    size_t second = right.binary->length;
    int bytes = memcmp(left.binary->bytes, right.binary->bytes, MIN(first, second));
    *order = bytes ? (bytes > 0) - (bytes < 0) : (first > second) - (first < second);
    return M_NULL_VALUE;
}

static int rank_of(m_kind kind) {
    static const int ranks[] = {
        [M_NULL] = 0,     [M_TIME] = 1,   [M_DATE] = 2,    [M_DATETIME] = 3, [M_DATETIMEZONE] = 4,
        [M_DURATION] = 5, [M_NUMBER] = 6, [M_LOGICAL] = 7, [M_TEXT] = 8,     [M_BINARY] = 9,
    };
    return ranks[kind];
}

m_value m_compare(m_session *m, m_value left, m_value right, int *order) {
    if (left.kind > M_BINARY || right.kind > M_BINARY) {
        *order = (right.kind == M_NULL) - (left.kind == M_NULL);
        return *order ? M_NULL_VALUE
                      : m_fail("We cannot apply operator < to types %s and %s.",
                               m_kind_title(left.kind), m_kind_title(right.kind));
    }
    if (left.kind != right.kind) {
        *order = rank_of(left.kind) < rank_of(right.kind) ? -1 : 1;
    } else if (left.kind == M_NUMBER) {
        *order = compare_numbers(left, right);
    } else if (left.kind == M_TEXT) {
        *order = m_text_compare(left.text, right.text);
    } else if (left.kind == M_BINARY) {
        return compare_binaries(m, left, right, order);
    } else if (left.kind == M_LOGICAL || left.kind == M_NULL) {
        *order = left.kind == M_NULL ? 0 : left.logical - right.logical;
    } else {
        *order = (m_instant(left) > m_instant(right)) - (m_instant(left) < m_instant(right));
    }
    return M_NULL_VALUE;
}

static m_value equal_raw(m_session *m, m_value left, m_value right, bool as_keys) {
    M_CHECK(m_poll(m));
    M_LET(first, m_force(m, left));
    M_LET(second, m_force(m, right));
    return equal(m, first, second, as_keys);
}

static bool ends_comparison(m_value result) {
    return result.kind == M_ERROR || !result.logical;
}

static m_value equal_lists(m_session *m, m_list *left, m_list *right, bool as_keys) {
    for (size_t i = 0;; i++) {
        M_LET(first, m_list_raw(m, left, i));
        M_LET(second, m_list_raw(m, right, i));
        if (first.kind == M_ABSENT || second.kind == M_ABSENT) {
            return m_logical(first.kind == second.kind);
        }
        m_value result = equal_raw(m, first, second, as_keys);
        if (ends_comparison(result)) {
            return result;
        }
    }
}

static bool same_names_in_any_order(const m_names *left, const m_names *right) {
    for (size_t i = 0; left != right && i < left->count; i++) {
        if (m_names_find(right, left->texts[i]) < 0) {
            return false;
        }
    }
    return left->count == right->count;
}

static size_t counterpart(const m_names *left, size_t index, const m_names *right) {
    return left == right ? index : (size_t)m_names_find(right, left->texts[index]);
}

static m_value equal_records(m_session *m, const m_record *left, const m_record *right,
                             bool as_keys) {
    m_value result = m_logical(same_names_in_any_order(left->names, right->names));
    for (size_t i = 0; i < left->names->count && !ends_comparison(result); i++) {
        result = equal_raw(m, left->values[i],
                           right->values[counterpart(left->names, i, right->names)], as_keys);
    }
    return result;
}

static m_value equal_tables(m_session *m, m_table *left, m_table *right, bool as_keys) {
    m_value result = m_logical(same_names_in_any_order(left->names, right->names));
    m_rows *firsts = NULL;
    m_rows *seconds = NULL;
    M_CHECK(result.logical ? m_table_open(m, left, &firsts) : result);
    M_CHECK(result.logical ? m_table_open(m, right, &seconds) : result);
    while (!ends_comparison(result)) {
        M_LET(first, m_rows_next(m, firsts));
        M_LET(second, m_rows_next(m, seconds));
        result = equal(m, first, second, as_keys);
        if (first.kind == M_ABSENT) {
            break;
        }
    }
    m_rows_close(m, firsts);
    m_rows_close(m, seconds);
    return result;
}

static bool equal_types(const m_type *left, const m_type *right);

static bool equal_members(const m_type *left, const m_type *right) {
    if (!left->names || !right->names) {
        const m_type *named = left->names ? left : right; // `record` is `[...]`.
        return !named->names || (named->is_open && named->names->count == 0);
    }
    bool result = left->is_open == right->is_open &&
                  (left->kind == M_RECORD ? same_names_in_any_order : m_names_equal)(left->names,
                                                                                     right->names);
    for (size_t i = 0; result && i < left->names->count; i++) {
        size_t other = counterpart(left->names, i, right->names);
        result =
            (left->optional && left->optional[i]) == (right->optional && right->optional[other]) &&
            equal_types(left->members[i].type, right->members[other].type);
    }
    return result;
}

static const m_type *item_type(const m_type *type) {
    return type->item.kind == M_TYPE ? type->item.type : m_primitive_type(M_ANY, true).type;
}

static bool equal_types(const m_type *left, const m_type *right) {
    return left == right ||
           (left->kind == right->kind && left->nullable == right->nullable &&
            g_strcmp0(left->claim, right->claim) == 0 && left->key_count == right->key_count &&
            equal_members(left, right) && equal_types(item_type(left), item_type(right)));
}

static m_value equal(m_session *m, m_value left, m_value right, bool as_keys) {
    int order = 0;
    if (left.kind != right.kind) {
        return m_logical(false);
    }
    switch (left.kind) {
    case M_NUMBER:
        return m_logical(as_keys ? compare_numbers(left, right) == 0
                                 : m_real(left) == m_real(right));
    case M_TEXT:
        return m_logical(m_text_equal(left.text, right.text));
    case M_LIST:
        return equal_lists(m, left.list, right.list, as_keys);
    case M_RECORD:
        return equal_records(m, left.record, right.record, as_keys);
    case M_TABLE:
        return equal_tables(m, left.table, right.table, as_keys);
    case M_FUNCTION:
        return m_logical(left.function == right.function);
    case M_TYPE:
        return m_logical(equal_types(left.type, right.type));
    case M_ABSENT:
        return m_logical(true);
    default:
        M_CHECK(m_compare(m, left, right, &order));
        return m_logical(order == 0);
    }
}

m_value m_equals(m_session *m, m_value left, m_value right) {
    return equal(m, left, right, false);
}

m_value m_same(m_session *m, m_value left, m_value right) {
    return equal(m, left, right, true);
}
