// Works out the types of JSON rows. Values of more than one kind make a column of text.
#include "base/convert.h"
#include "format/json.h"

enum {
    MOST_COLUMNS = 4096,
    // An object with more names than this is a dictionary and not a record, so it stays JSON.
    MOST_MEMBERS = 256,
    DEEPEST_TYPE = 16,
};

void json_names_add(json_names *names, const char *name) {
    if (!names->names) {
        names->names = g_array_new(FALSE, FALSE, sizeof(byte_span));
        names->positions = g_hash_table_new(g_str_hash, g_str_equal);
    }
    g_array_append_val(names->names, ((byte_span){name, strlen(name)}));
    g_hash_table_insert(names->positions, (char *)name, GUINT_TO_POINTER(names->names->len));
}

int json_names_search(const json_names *names, byte_span name) {
    char small[128];
    g_autofree char *large = name.length < sizeof small ? NULL : g_malloc(name.length + 1);
    char *key = large ? large : small;
    *(char *)mempcpy(key, name.data, name.length) = 0;
    bool searchable = names->names && strlen(key) == name.length;
    return searchable ? GPOINTER_TO_INT(g_hash_table_lookup(names->positions, key)) - 1 : -1;
}

void json_names_clear(json_names *names) {
    g_clear_pointer(&names->names, g_array_unref);
    g_clear_pointer(&names->positions, g_hash_table_unref);
}

struct json_shape {
    char *name;
    type_kind scalar; // Of all that is not an object or an array.
    bool has_objects;
    bool stays_json; // It has had objects or arrays that get no type.
    json_shape *element;
    GPtrArray *members;
    json_names names;
};

json_shape *json_shape_new(void) {
    json_shape *shape = g_new0(json_shape, 1);
    shape->members = g_ptr_array_new_with_free_func((GDestroyNotify)json_shape_free);
    return shape;
}

void json_shape_free(json_shape *shape) {
    if (shape) {
        json_names_clear(&shape->names);
        json_shape_free(shape->element);
        g_ptr_array_unref(shape->members);
        g_free(shape->name);
        g_free(shape);
    }
}

typedef struct {
    const format_options *options;
    bool types_nested; // Objects and arrays become structures and lists, and not text.
    arena memory;
} survey;

// The position of a member, which it adds if need be; -1 if it cannot.
static int find_member(json_shape *shape, byte_span name, int likely, guint most) {
    int index = json_names_find(&shape->names, name, likely);
    if (index >= 0 || shape->members->len >= most || memchr(name.data, 0, name.length)) {
        return index;
    }
    json_shape *member = json_shape_new();
    member->name = g_strndup(name.data, name.length);
    g_ptr_array_add(shape->members, member);
    json_names_add(&shape->names, member->name);
    return (int)shape->members->len - 1;
}

static type_kind scalar_kind(const json_token *token, survey *state) {
    if (token->kind == TOKEN_BOOLEAN) {
        return TYPE_BOOLEAN;
    }
    if (token->kind != TOKEN_NUMBER && !state->options->infer) {
        return TYPE_STRING;
    }
    type_kind kind = convert_guess_kind(json_token_text(token, &state->memory));
    return token->kind == TOKEN_NUMBER || kind >= TYPE_DATE ? kind : TYPE_STRING;
}

static void observe(json_shape *shape, const json_token *token, int depth, survey *state) {
    if (!token || token->kind == TOKEN_NULL || shape->scalar == TYPE_STRING) {
        return;
    }
    if (token->kind < TOKEN_ARRAY) {
        shape->scalar = convert_common_kind(shape->scalar, scalar_kind(token, state));
        return;
    }
    shape->stays_json |= !state->types_nested || state->options->keep_json || depth > DEEPEST_TYPE;
    if (!shape->stays_json && token->kind == TOKEN_ARRAY) {
        shape->element = shape->element ? shape->element : json_shape_new();
        JSON_EACH_TOKEN (item, token) {
            observe(shape->element, item, depth + 1, state);
        }
    } else if (!shape->stays_json) {
        shape->has_objects = true;
        int index = -1;
        JSON_EACH_NAME (name, token) {
            index =
                find_member(shape, json_token_text(name, &state->memory), index + 1, MOST_MEMBERS);
            if (index < 0) {
                shape->stays_json = true;
                return;
            }
            observe(shape->members->pdata[index], name + 1, depth + 1, state);
        }
    }
}

static weft_status observe_column(json_shape *shape, byte_span name, const json_token *value,
                                  int *index, survey *state, weft_error *err) {
    if ((*index = find_member(shape, name, *index + 1, MOST_COLUMNS)) < 0) {
        if (shape->members->len < MOST_COLUMNS) {
            return error_set(err, WEFT_INVALID, "the name of a column cannot hold \\u0000");
        }
        error_describe(err, WEFT_LIMIT, "the rows have more than %d different names", MOST_COLUMNS);
        return error_hint(err, "choose the columns with a mapping");
    }
    observe(shape->members->pdata[*index], value, 1, state);
    return WEFT_OK;
}

static byte_span span_of(const char *text) {
    return (byte_span){text, strlen(text)};
}

// With no row, it only makes the columns that routes name.
static weft_status observe_row(json_shape *shape, const json_chunk *chunk, const json_token *row,
                               survey *state, weft_error *err) {
    const GPtrArray *routes = json_source_routes(chunk->source);
    int index = -1;
    for (guint i = 0; i < routes->len; i++) {
        const json_route *route = routes->pdata[i];
        const json_token *value = row ? json_chunk_follow(chunk, route, row, &state->memory) : NULL;
        TRY(observe_column(shape, span_of(route->text), value, &index, state, err));
    }
    if (routes->len > 0 || !row || row->kind == TOKEN_NULL) {
        return WEFT_OK;
    }
    if (row->kind != TOKEN_OBJECT) {
        return observe_column(shape, span_of(JSON_ITEM_COLUMN), row, &index, state, err);
    }
    JSON_EACH_NAME (name, row) {
        TRY(observe_column(shape, json_token_text(name, &state->memory), name + 1, &index, state,
                           err));
    }
    return WEFT_OK;
}

static weft_status observe_rows(json_shape *shape, json_chunk *chunk, size_t limit, survey *state,
                                bool *whole, weft_error *err) {
    for (size_t count = 0;; count++) {
        const json_token *row = NULL;
        TRY(json_chunk_next(chunk, JSON_SURVEY, &state->memory, &row, err));
        if (observe_row(shape, chunk, row, state, err) != WEFT_OK) {
            return json_chunk_locate(chunk, row ? row->start : chunk->text, err);
        }
        // A document that has been parsed is looked at to its end.
        *whole = !row || json_skip_space(chunk->next) >= chunk->end;
        if (!row ||
            (chunk->item == chunk->items_end && (size_t)(chunk->next - chunk->text) > limit)) {
            return WEFT_OK;
        }
        if (count % BATCH_ROWS == 0) {
            arena_reset(&state->memory);
            TRY(task_check(state->options->task, err));
        }
    }
}

weft_status json_shape_survey(json_shape *shape, json_chunk *chunk, size_t limit,
                              const format_options *options, bool *whole, weft_error *err) {
    json_chunk start = *chunk;
    survey state = {options, options->infer || json_flag(options->settings, "typesNested", false)};
    weft_status status = observe_rows(shape, chunk, limit, &state, whole, err);
    arena_clear(&state.memory);
    start.tape = chunk->tape;
    *chunk = start;
    return status;
}

static data_field *field_of(const json_shape *shape, const char *name) {
    bool has_containers = shape->stays_json || shape->has_objects || shape->element;
    if (!has_containers || shape->scalar != TYPE_NULL) {
        return field_new(name, has_containers ? TYPE_STRING : shape->scalar);
    }
    if (shape->stays_json || (shape->has_objects && shape->element)) {
        data_field *field = field_new(name, TYPE_STRING);
        field->is_json = true;
        return field;
    }
    data_field *field = field_new(name, shape->element ? TYPE_LIST : TYPE_STRUCT);
    if (shape->element) {
        field_add(field, field_of(shape->element, "element"));
    }
    for (guint i = 0; i < shape->members->len; i++) {
        const json_shape *member = shape->members->pdata[i];
        field_add(field, field_of(member, member->name));
    }
    return field;
}

data_field *json_shape_schema(const json_shape *shape) {
    data_field *schema = schema_new();
    for (guint i = 0; i < shape->members->len; i++) {
        const json_shape *member = shape->members->pdata[i];
        field_add(schema, field_of(member, member->name));
    }
    return schema;
}
