// Geography and Geometry functions: between Well-Known Text and records.
#include "m/library/list/tables.h"

#include <string.h>

enum { GEOMETRY, GEOGRAPHY };

static const struct {
    const char *axes[4];
    int usual_srid;
} spaces[] = {
    [GEOMETRY] = {{"X", "Y", "Z", "M"}, 0},
    [GEOGRAPHY] = {{"Longitude", "Latitude", "Z", "M"}, 4326},
};

typedef struct shape_kind shape_kind;
struct shape_kind {
    const char *name;
    const char *field;      // That lists its parts; NULL for a point.
    const shape_kind *part; // NULL if each part names its own kind.
};

static const shape_kind kinds[] = {
    {"POINT"},
    {"LINESTRING", "Points", &kinds[0]},
    {"POLYGON", "Rings", &kinds[1]},
    {"MULTIPOINT", "Components", &kinds[0]},
    {"MULTILINESTRING", "Components", &kinds[1]},
    {"MULTIPOLYGON", "Components", &kinds[2]},
    {"GEOMETRYCOLLECTION", "Components"},
};

static m_value with_field(m_value record, const char *name, m_value value) {
    return value.kind == M_NULL
               ? record
               : m_record_merge(record.record, M_RECORD_OF(M_NAMES(name), value).record);
}

static m_value with_srid(m_value shape, int space, m_value srid) {
    return srid.kind == M_NUMBER && m_real(srid) != spaces[space].usual_srid
               ? with_field(shape, "SRID", srid)
               : shape;
}

static m_value point_of(int space, const m_value *coordinates) {
    m_value point = M_RECORD_OF(M_NAMES("Kind"), m_string("POINT"));
    for (size_t i = 0; i < ARRAY_LENGTH(spaces->axes); i++) {
        point = with_field(point, spaces[space].axes[i], coordinates[i]);
    }
    return point;
}

static m_value point_from(const m_call *call) {
    return with_srid(point_of(call->variant, call->arguments), call->variant, call->arguments[4]);
}

typedef struct {
    const m_call *call;
    const char *at;
} shape_reader;

static bool accept_token(shape_reader *reader, const char *token) {
    reader->at += strspn(reader->at, " \t\r\n");
    bool found = g_ascii_strncasecmp(reader->at, token, strlen(token)) == 0;
    reader->at += found ? strlen(token) : 0;
    return found;
}

static m_value fail_text(const shape_reader *reader) {
    m_value text = reader->call->arguments[0];
    return m_fail_with("DataFormat.Error", text, "The Well-Known Text is invalid at position %td.",
                       reader->at - text.text->bytes);
}

// Null if there is none.
static m_value read_number(shape_reader *reader) {
    char *end = NULL;
    double real = g_ascii_strtod(reader->at, &end);
    m_value number = end > reader->at ? m_number(real) : M_NULL_VALUE;
    reader->at = end;
    return number;
}

static m_value read_point(shape_reader *reader) {
    m_value coordinates[ARRAY_LENGTH(spaces->axes)];
    for (size_t i = 0; i < ARRAY_LENGTH(coordinates); i++) {
        coordinates[i] =
            i >= 2 && accept_token(reader, "NULL") ? M_NULL_VALUE : read_number(reader);
    }
    return coordinates[1].kind == M_NULL ? fail_text(reader)
                                         : point_of(reader->call->variant, coordinates);
}

// With NULL for `kind`, the text names it. A point inside another shape may lack its parentheses.
static m_value read_shape(shape_reader *reader, const shape_kind *kind) {
    M_CHECK(m_poll(reader->call->m));
    bool may_be_bare = kind == kinds;
    for (size_t i = 0; !kind && i < ARRAY_LENGTH(kinds); i++) {
        kind = accept_token(reader, kinds[i].name) ? &kinds[i] : NULL;
    }
    bool is_empty = accept_token(reader, "EMPTY");
    if (!kind || (!is_empty && !accept_token(reader, "("))) {
        return may_be_bare ? read_point(reader) : fail_text(reader);
    }
    m_vector parts = {0};
    for (bool more = !is_empty; more; more = kind->field && accept_token(reader, ",")) {
        M_LET(part, kind->field ? read_shape(reader, kind->part) : read_point(reader));
        m_vector_add(&parts, part);
    }
    M_CHECK(is_empty || accept_token(reader, ")") ? M_NULL_VALUE : fail_text(reader));
    m_value shape = M_RECORD_OF(M_NAMES("Kind"), m_string(kind->name));
    return kind->field   ? with_field(shape, kind->field, m_list_of(parts))
           : parts.count ? parts.items[0]
                         : shape;
}

static m_value shape_from_text(const m_call *call) {
    shape_reader reader = {call, call->arguments[0].text->bytes};
    m_value srid = accept_token(&reader, "SRID=") ? read_number(&reader) : M_NULL_VALUE;
    M_CHECK(srid.kind == M_NULL || accept_token(&reader, ";") ? srid : fail_text(&reader));
    M_LET(shape, read_shape(&reader, NULL));
    return accept_token(&reader, "") && !*reader.at ? with_srid(shape, call->variant, srid)
                                                    : fail_text(&reader);
}

static m_value write_point(const m_call *call, GString *out, m_value point) {
    m_value coordinates[ARRAY_LENGTH(spaces->axes)];
    size_t count = 2;
    for (size_t i = 0; i < ARRAY_LENGTH(coordinates); i++) {
        M_LET(given, m_option(call->m, point, spaces[call->variant].axes[i]));
        M_CHECK(coordinates[i] =
                    i >= 2 && given.kind == M_NULL ? given : m_expect(call->m, given, M_NUMBER));
        count = given.kind == M_NULL ? count : i + 1;
    }
    for (size_t i = 0; i < count; i++) {
        g_string_append(out, i ? " " : "");
        if (coordinates[i].kind == M_NULL) {
            g_string_append(out, "NULL");
        } else {
            m_write_number(out, coordinates[i]);
        }
    }
    return M_NULL_VALUE;
}

// With NULL for `kind`, the record's own is written first.
static m_value write_shape(const m_call *call, GString *out, m_value shape,
                           const shape_kind *kind) {
    M_CHECK(m_poll(call->m));
    M_CHECK(m_expect(call->m, shape, M_RECORD));
    M_LET(name, m_expect(call->m, m_field(call->m, shape, m_string("Kind").text), M_TEXT));
    g_string_append(out, kind ? "" : name.text->bytes);
    for (size_t i = 0; !kind && i < ARRAY_LENGTH(kinds); i++) {
        kind = strcmp(name.text->bytes, kinds[i].name) == 0 ? &kinds[i] : NULL;
    }
    if (!kind) {
        return m_fail_with("Expression.Error", name, "'%s' is not a kind of shape.",
                           name.text->bytes);
    }
    m_vector parts = {&shape, shape.record->names->count > 1};
    if (kind->field) {
        M_LET(list, m_expect(call->m, m_field(call->m, shape, m_string(kind->field).text), M_LIST));
        M_CHECK(m_list_values(call->m, list.list, &parts));
    }
    for (size_t i = 0; i < parts.count; i++) {
        g_string_append(out, i ? ", " : "(");
        bool is_bare = kind == &kinds[0] || kind == &kinds[1];
        M_CHECK(is_bare ? write_point(call, out, parts.items[i])
                        : write_shape(call, out, parts.items[i], kind->part));
    }
    g_string_append(out, parts.count ? ")" : " EMPTY");
    return M_NULL_VALUE;
}

static m_value shape_to_text(const m_call *call) {
    g_autoptr(GString) out = g_string_new(NULL);
    M_LET(srid, m_option(call->m, call->arguments[0], "SRID"));
    if (srid.kind == M_NUMBER &&
        !(call->arguments[1].kind == M_LOGICAL && call->arguments[1].logical)) {
        m_write_number(g_string_append(out, "SRID="), srid);
        g_string_append_c(out, ';');
    }
    M_CHECK(write_shape(call, out, call->arguments[0], NULL));
    return m_text_of(out->str, out->len);
}

#define FROM_TEXT "(input as nullable text) as nullable record"
#define TO_TEXT "(input as nullable record, optional omitSRID as nullable logical) as nullable text"
#define REST_OF_POINT                                                                              \
    "optional z as nullable number, optional m as nullable number, optional srid as nullable "     \
    "number) as record"

const m_builtin m_shape_builtins[] = {
    {"Geography.FromWellKnownText", FROM_TEXT, shape_from_text, .variant = GEOGRAPHY,
     .keeps_null = true},
    {"Geography.ToWellKnownText", TO_TEXT, shape_to_text, .variant = GEOGRAPHY, .keeps_null = true},
    {"GeographyPoint.From", "(longitude as number, latitude as number, " REST_OF_POINT, point_from,
     .variant = GEOGRAPHY},
    {"Geometry.FromWellKnownText", FROM_TEXT, shape_from_text, .variant = GEOMETRY,
     .keeps_null = true},
    {"Geometry.ToWellKnownText", TO_TEXT, shape_to_text, .variant = GEOMETRY, .keeps_null = true},
    {"GeometryPoint.From", "(x as number, y as number, " REST_OF_POINT, point_from,
     .variant = GEOMETRY},
    {NULL},
};
