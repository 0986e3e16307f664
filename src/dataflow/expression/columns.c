// Finding columns: by name, by pattern, and through the functions that see drifted ones.
#include "dataflow/expression/internal.h"

#include <stdlib.h>

enum { BY_ORIGIN = 1 << 0, ONLY_TESTS = 1 << 1 };

static bool same_name(const char *known, const char *wanted) {
    return known && names_match(known, wanted, MATCH_ANY_CASE);
}

// A split's name stands for each of its outputs.
static bool is_stream(const char *known, const char *wanted) {
    size_t length = strlen(wanted);
    return same_name(known, wanted) ||
           (known && g_ascii_strncasecmp(known, wanted, length) == 0 && known[length] == '@');
}

// How well a column belongs to a stream: 0 for not at all, and most for its own.
static int closeness(const expression_column *column, const char *stream) {
    if (!stream || !*stream || is_stream(column->stream, stream)) {
        return 3;
    }
    if (strchr(stream, '@')) { // One output of a split.
        return closeness(column, strchr(stream, '@') + 1);
    }
    bool passed = false;
    for (size_t i = 0; column->through && column->through[i]; i++) {
        passed |= is_stream(column->through[i], stream);
    }
    return is_stream(column->origin, stream) ? 2 : passed;
}

static weft_status refuse_missing(const expression_scope *scope, const script_node *name,
                                  weft_error *err) {
    enum { MOST_LISTED = 30 };
    (void)script_error(err, WEFT_NOT_FOUND, name, "no column is called '%s%s%s'",
                       name->stream ? name->stream : "", name->stream ? "@" : "", name->text);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < scope->column_count; i++) {
        const expression_column *column = &scope->columns[i];
        if (same_name(column->name, name->text) && column->drifted) {
            return error_hint(err,
                              "it is not in the projection; byName('%s') finds a drifted column",
                              name->text);
        }
        if (same_name(column->name, name->text) && column->stream) {
            return error_hint(err, "there is %s@%s", column->stream, column->name);
        }
        if (i <= MOST_LISTED) {
            g_string_append_printf(names, "%s%s", i ? ", " : "",
                                   i < MOST_LISTED ? column->name : "...");
        }
    }
    return names->len ? error_hint(err, "the columns are %s", names->str) : WEFT_NOT_FOUND;
}

weft_status expression_find_column(const expression_scope *scope, const script_node *name,
                                   size_t *out, weft_error *err) {
    int best = 0;
    const expression_column *rival = NULL;
    for (size_t i = 0; i < scope->column_count; i++) {
        const expression_column *column = &scope->columns[i];
        int fit = !column->drifted && same_name(column->name, name->text)
                      ? 2 * closeness(column, name->stream)
                      : 0;
        fit += fit && strcmp(column->name, name->text) == 0;
        fit += fit && !column->undeclared ? 8 : 0;
        if (fit > best) {
            best = fit;
            *out = i;
            rival = NULL;
        } else if (fit && fit == best) {
            rival = column;
        }
    }
    if (!rival || scope->takes_first) {
        return best ? WEFT_OK : refuse_missing(scope, name, err);
    }
    const char *first = scope->columns[*out].stream;
    (void)script_error(err, WEFT_INVALID, name, "several columns are called '%s'", name->text);
    return first && rival->stream && strcmp(first, rival->stream) != 0
               ? error_hint(err, "write %s@%s or %s@%s", first, name->text, rival->stream,
                            name->text)
               : error_hint(err, "rename or drop one in a select");
}

static compiled describe_match(const compiler *state, const char *word) {
    const expression_match *match = state->scope->match;
    const expression_column *column = match->column;
    data_plan *plan = state->plan;
    return same_name("name", word) ? expression_string(plan, column->name)
           : same_name("type", word)
               ? expression_string(plan, datum_type_name(plan, column->value->type))
           : same_name("stream", word) ? expression_string(plan, column->stream)
           : same_name("origin", word) ? expression_string(plan, column->origin)
           : same_name("position", word)
               ? expression_integer(plan, TYPE_INT32, (int64_t)match->position)
               : NULL;
}

static weft_status use_column(const compiler *state, const expression_column *column,
                              compiled *out) {
    *out = column ? column->value : expression_null(state->plan, expression_type(TYPE_NULL));
    return column ? compile_check_row_use(state, column->name) : WEFT_OK;
}

weft_status column_compile(const compiler *state, const script_node *node, compiled *out) {
    const expression_scope *scope = state->scope;
    *out = scope->match && !node->stream ? describe_match(state, node->text) : NULL;
    if (*out && scope->match->naming) {
        return WEFT_OK;
    }
    size_t index = 0;
    weft_status status = expression_find_column(scope, node, &index, state->err);
    if (status == WEFT_NOT_FOUND && *out) {
        error_clear(state->err);
        return WEFT_OK;
    }
    return status == WEFT_OK ? use_column(state, &scope->columns[index], out) : status;
}

weft_status matched_compile(const compiler *state, const script_node *node, compiled *out) {
    const expression_match *match = state->scope->match;
    if (!match) {
        return error_set(state->err, WEFT_INVALID,
                         "$%s belongs in a column pattern: each(match(...), ...)", node->text);
    }
    if (node->text[0] == '$' && !match->naming) {
        return use_column(state, match->column, out);
    }
    const char *text = node->text[0] != '$' && match->path ? match->path : match->column->name;
    for (size_t i = 0; i < strtoul(node->text, NULL, 10); i++) {
        text = match->groups ? match->groups[i] : NULL;
        if (!text) {
            return error_set(state->err, WEFT_NOT_FOUND, "the pattern has no group $%s",
                             node->text);
        }
    }
    *out = expression_string(state->plan, text);
    return WEFT_OK;
}

static bool belongs(const call_binding *binding, const expression_column *column,
                    const char *stream) {
    return binding->function.variant & BY_ORIGIN && stream ? is_stream(column->origin, stream)
                                                           : closeness(column, stream) > 0;
}

static const expression_column *first_called(const call_binding *binding, const char *name,
                                             const char *stream) {
    const expression_scope *scope = binding->state->scope;
    for (name_match match = MATCH_EXACT; name && match <= MATCH_ANY_CASE; match++) {
        for (size_t i = 0; i < scope->column_count; i++) {
            const expression_column *column = &scope->columns[i];
            if (names_match(column->name, name, match) && belongs(binding, column, stream)) {
                return column;
            }
        }
    }
    return NULL;
}

static weft_status bind_by_name(call_binding *binding) {
    const char *name = NULL;
    const char *stream = NULL;
    TRY(binding_constant_text(binding, 0, &name));
    TRY(binding_constant_text(binding, 1, &stream));
    const expression_column *column = first_called(binding, name, stream);
    if (binding->function.variant & ONLY_TESTS) {
        binding->result = expression_boolean(binding->state->plan, column);
        return WEFT_OK;
    }
    return use_column(binding->state, column, &binding->result);
}

static weft_status bind_by_names(call_binding *binding) {
    datum names;
    const char *stream = NULL;
    TRY(binding_constant(binding, 0, &names));
    TRY(binding_constant_text(binding, 1, &stream));
    g_autofree compiled *values = g_new(compiled, names.count);
    for (size_t i = 0; i < names.count; i++) {
        g_autofree char *name = g_strndup(names.items[i].text.data, names.items[i].text.length);
        const expression_column *column = first_called(binding, name, stream);
        if (!column) {
            return use_column(binding->state, NULL, &binding->result);
        }
        TRY(use_column(binding->state, column, &values[i]));
    }
    binding->result = spread_new(binding->state->plan, values, names.count);
    return WEFT_OK;
}

static weft_status bind_by_position(call_binding *binding) {
    const expression_scope *scope = binding->state->scope;
    datum position;
    TRY(binding_constant(binding, 0, &position));
    size_t index = (size_t)position.integer - 1;
    return use_column(binding->state, index < scope->column_count ? &scope->columns[index] : NULL,
                      &binding->result);
}

// NULL where the path leads nowhere.
static compiled follow(const call_binding *binding, const script_node *path, const char *stream) {
    if (path->kind == SCRIPT_NAME) {
        const expression_column *column = first_called(binding, path->text, stream);
        return column ? column->value : NULL;
    }
    bool is_index = script_is_call(path, "at") && path->count == 2;
    compiled value =
        is_index || path->kind == SCRIPT_MEMBER ? follow(binding, path->children[0], stream) : NULL;
    g_auto(weft_error) ignored = {0};
    compiler quiet = *binding->state;
    quiet.err = &ignored;
    compiled index = NULL;
    bool found = value && (is_index ? compile_value(&quiet, path->children[1], &index) == WEFT_OK &&
                                          CALL(&quiet, "at", &value, value, index) == WEFT_OK
                                    : member_compile(&quiet, value, path->text, &value) == WEFT_OK);
    return found ? value : NULL;
}

// Names that are not words may stand between the dots without braces.
static const script_node *parse_path(const char *text, arena *memory) {
    g_auto(weft_error) ignored = {0};
    const script_node *path = NULL;
    if (script_parse_expression(text, memory, &path, &ignored) == WEFT_OK &&
        (path->kind == SCRIPT_NAME || path->kind == SCRIPT_MEMBER || script_is_call(path, "at"))) {
        return path;
    }
    g_autoptr(GString) quoted = g_string_new(text);
    g_string_replace(quoted, ".", "}.{", 0);
    g_string_append_c(g_string_prepend_c(quoted, '{'), '}');
    return script_parse_expression(quoted->str, memory, &path, &ignored) == WEFT_OK ? path : NULL;
}

static weft_status bind_by_path(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    const char *text = NULL;
    const char *stream = NULL;
    TRY(binding_constant_text(binding, 0, &text));
    TRY(binding_constant_text(binding, 1, &stream));
    const script_node *path = text ? parse_path(text, &plan->memory) : NULL;
    expression_column found = {text, .value = path ? follow(binding, path, stream) : NULL};
    if (binding->function.variant & ONLY_TESTS) {
        binding->result = expression_boolean(plan, found.value);
        return WEFT_OK;
    }
    return use_column(binding->state, found.value ? &found : NULL, &binding->result);
}

static weft_status bind_by_item(call_binding *binding) {
    const char *name = NULL;
    TRY(binding_constant_text(binding, 1, &name));
    if (!name ||
        member_compile(binding->state, binding->arguments[0], name, &binding->result) != WEFT_OK) {
        error_clear(binding->state->err);
        return use_column(binding->state, NULL, &binding->result);
    }
    return WEFT_OK;
}

static weft_status bind_columns(call_binding *binding) {
    const expression_scope *scope = binding->state->scope;
    const char *stream = NULL;
    TRY(binding_constant_text(binding, 0, &stream));
    g_autofree compiled *values = g_new(compiled, scope->column_count);
    size_t count = 0;
    for (size_t i = 0; i < scope->column_count; i++) {
        if (belongs(binding, &scope->columns[i], stream)) {
            TRY(use_column(binding->state, &scope->columns[i], &values[count++]));
        }
    }
    binding->result = spread_new(binding->state->plan, values, count);
    return WEFT_OK;
}

static weft_status bind_column_names(call_binding *binding) {
    const expression_scope *scope = binding->state->scope;
    data_plan *plan = binding->state->plan;
    const char *stream = NULL;
    datum only_drifted;
    TRY(binding_constant_text(binding, 0, &stream));
    TRY(binding_constant(binding, 1, &only_drifted));
    datum *names = ARENA_NEW(&plan->memory, datum, scope->column_count);
    size_t count = 0;
    for (size_t i = 0; i < scope->column_count; i++) {
        const expression_column *column = &scope->columns[i];
        if (belongs(binding, column, stream) && (column->drifted || !datum_is_true(only_drifted))) {
            names[count++] = DATUM_TEXT(plan_text(plan, column->name), strlen(column->name));
        }
    }
    binding->result = constant_new(plan, binding->type, DATUM_ITEMS(names, count));
    return WEFT_OK;
}

static datum type_matches(row_call *call) {
    static const char *const families[][2] = {
        {"number", " byte short integer long float double decimal "},
        {"integral", " byte short integer long "},
        {"fractional", " float double decimal "},
        {"datetime", " date timestamp "},
    };
    const char *type = row_string(call, 0);
    const char *wanted = row_string(call, 1);
    g_autofree char *word = g_str_has_suffix(type, "]")
                                ? g_strdup(" array ")
                                : g_strdup_printf(" %.*s ", (int)strcspn(type, "("), type);
    g_autofree char *family = g_strdup_printf(" %s ", wanted);
    bool matches = same_name(type, wanted) || same_name(word, family);
    for (size_t i = 0; i < ARRAY_LENGTH(families); i++) {
        matches |= same_name(families[i][0], wanted) && strstr(families[i][1], word);
    }
    return DATUM_INTEGER(matches);
}

static weft_status bind_expression(call_binding *binding) {
    const compiler *state = binding->state;
    const char *text = NULL;
    const script_node *node = NULL;
    TRY(binding_constant_text(binding, 0, &text));
    if (script_parse_expression(text ? text : "null", &state->plan->memory, &node, state->err) ==
            WEFT_OK &&
        compile_node(state, node, &binding->result) == WEFT_OK) {
        return WEFT_OK;
    }
    state->err->where.line = 0; // The place that matters is the call's.
    return state->err->code == WEFT_LIMIT
               ? WEFT_LIMIT
               : error_context(state->err, "in the expression '%s'", text);
}

const expression_function column_functions[] = {
    {"byName", "(string, string?) any", "The first column of a name, in a stream; or null.",
     .bind = bind_by_name},
    {"byNames", "(string[], string?) any", "The columns of these names; null if one is absent.",
     .bind = bind_by_names},
    {"byOrigin", "(string, string?) any", "As `byName`, by the step that made the column.",
     .variant = BY_ORIGIN, .bind = bind_by_name},
    {"byOrigins", "(string[], string?) any", "As `byNames`, by the step that made the columns.",
     .variant = BY_ORIGIN, .bind = bind_by_names},
    {"byPosition", "(integer) any", "The column at a position, or null.", .bind = bind_by_position},
    {"byPath", "(string, string?) any", "What a path such as `'a.b[1].c'` leads to, or null.",
     .bind = bind_by_path},
    {"byItem", "(any, string) any", "A member of a structure, or null.", .bind = bind_by_item},
    {"hasColumn", "(string, string?) boolean", "Whether `byName` finds a column.",
     .variant = ONLY_TESTS, .bind = bind_by_name},
    {"hasPath", "(string, string?) boolean", "Whether `byPath` finds something.",
     .variant = ONLY_TESTS, .bind = bind_by_path},
    {"columns", "(string?) any", "All columns, or those of a stream.", .bind = bind_columns},
    {"originColumns", "(string) any", "The columns that a step made.", .variant = BY_ORIGIN,
     .bind = bind_columns},
    {"columnNames", "(string = '', boolean = false) string[]",
     "The names of a stream's columns, or of only the drifted ones.", .bind = bind_column_names},
    {"typeMatch", "(string, string) boolean",
     "Whether a type is another, or a `number`, `integral`, `fractional` or `datetime`.",
     type_matches},
    {"expr", "(string) any", "The value of the expression that a constant string holds.",
     .bind = bind_expression},
    {0},
};
