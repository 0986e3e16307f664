#include "lakehouse/sql_text.h"

#include "base/datetime.h"
#include "delta/delta.h"

#include <string.h>

typedef struct {
    const duck_token *tokens;
    const char *copied; // The query up to here is in `out`.
    GString *out;
    GPtrArray *references;
} sql_rewriter;

static void free_reference(void *data) {
    g_strfreev(((table_reference *)data)->names);
    g_free(data);
}

GPtrArray *sql_references_new(void) {
    return g_ptr_array_new_with_free_func(free_reference);
}

// Whether the tokens from `token` on are these, which end with NULL.
static bool tokens_are(const duck_token *token, const char *const *texts) {
    for (; *texts; texts++, token++) {
        if (!duck_token_is(token, *texts)) {
            return false;
        }
    }
    return true;
}
#define TOKENS_ARE(token, ...) tokens_are((token), (const char *[]){__VA_ARGS__, NULL})

static char *unquote(const duck_token *token) {
    byte_span text = token->text;
    char quote = text.data[0];
    if (quote != '\'' && quote != '"') {
        return g_strndup(text.data, text.length);
    }
    GString *plain = g_string_new(NULL);
    for (size_t i = 1; i + 1 < text.length; i += text.data[i] == quote ? 2 : 1) {
        g_string_append_c(plain, text.data[i]);
    }
    return g_string_free(plain, FALSE);
}

// Drops the tokens from `first` up to `end` from the query, after copying all before them.
static void cut(sql_rewriter *rewriter, const duck_token *first, const duck_token *end) {
    g_string_append_len(rewriter->out, rewriter->copied, first->text.data - rewriter->copied);
    rewriter->copied = end[-1].text.data + end[-1].text.length;
}

static void write_reference(sql_rewriter *rewriter, table_reference reference, const char *alias) {
    g_string_append_printf(rewriter->out, "\"" SQL_REFERENCE_PREFIX "%u\".",
                           rewriter->references->len);
    duck_write_name(rewriter->out, alias);
    g_ptr_array_add(rewriter->references, g_memdup2(&reference, sizeof reference));
}

// moment = number | ["TIMESTAMP" | "TIMESTAMPTZ" | "DATE"] string
static weft_status read_moment(const duck_token **next, table_moment *out, weft_error *err) {
    *next += (*next)->kind == DUCK_WORD && (*next)[1].kind == DUCK_STRING;
    const duck_token *token = *next;
    g_autofree char *text = token->kind == DUCK_NO_TOKEN ? g_strdup("") : unquote(token);
    datetime time;
    *out = (table_moment){DELTA_LATEST};
    if (token->kind == DUCK_STRING && datetime_parse(text, strlen(text), NULL, NULL, &time)) {
        out->has_time = true;
        out->time = datetime_to_microseconds(time);
    } else if (token->kind != DUCK_NUMBER ||
               !g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &out->version, NULL)) {
        error_describe(err, WEFT_SYNTAX, "expected a version or a time, but found '%s'", text);
        return error_hint(err, "write a constant, such as 3 or '2026-01-31 08:00:00'");
    }
    (*next)++;
    return WEFT_OK;
}

// Where the name that ends just before `end` begins, or NULL if there is none.
static const duck_token *start_of_name(const sql_rewriter *rewriter, const duck_token *end) {
    if (end <= rewriter->tokens + 1 || (end[-1].kind != DUCK_WORD && end[-1].kind != DUCK_STRING)) {
        return NULL;
    }
    const duck_token *first = end - 1;
    while (first > rewriter->tokens + 2 && duck_token_is(first - 1, ".")) {
        first -= 2;
    }
    bool is_table = duck_token_is(first - 1, "FROM") || duck_token_is(first - 1, "JOIN") ||
                    duck_token_is(first - 1, ",") || duck_token_is(first - 1, "(") ||
                    duck_token_is(first - 1, "DESCRIBE") || duck_token_is(first - 1, "SUMMARIZE");
    return is_table && first->text.data >= rewriter->copied ? first : NULL;
}

// past = name [["AS"] alias] (["FOR"] unit "AS" "OF" moment | "AT" "(" unit "=>" moment ")")
// `clause` is at its first token, and *next at the moment.
static weft_status rewrite_past(sql_rewriter *rewriter, const duck_token *clause,
                                const duck_token *unit, const duck_token **next, weft_error *err) {
    table_reference reference = {0};
    TRY(read_moment(next, &reference.at, err));
    if (reference.at.has_time != duck_token_is(unit, "TIMESTAMP")) {
        return error_set(err, WEFT_SYNTAX, "VERSION takes a number, and TIMESTAMP a quoted time");
    }
    if (duck_token_is(clause, "AT") && !duck_token_is((*next)++, ")")) {
        return error_set(err, WEFT_SYNTAX, "AT takes a constant version or time");
    }
    const duck_token *end = clause;
    const duck_token *first = start_of_name(rewriter, end);
    if (!first && clause > rewriter->tokens + 2) {
        end -= duck_token_is(clause - 2, "AS") ? 2 : 1;
        first = start_of_name(rewriter, end);
    }
    if (!first) {
        return error_set(err, WEFT_SYNTAX, "a version or a time must follow the name of a table");
    }
    size_t count = (size_t)(end - first + 1) / 2;
    reference.names = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        reference.names[i] = unquote(first + 2 * i);
    }
    cut(rewriter, first, end);
    write_reference(rewriter, reference, reference.names[count - 1]);
    cut(rewriter, clause, *next);
    return WEFT_OK;
}

// changes = "table_changes" "(" string "," moment ["," moment] ")"
static weft_status rewrite_changes(sql_rewriter *rewriter, const duck_token **next,
                                   weft_error *err) {
    const duck_token *first = *next;
    table_reference reference = {.wants_changes = true, .at.version = DELTA_LATEST};
    bool has_start = first[2].kind == DUCK_STRING && duck_token_is(first + 3, ",");
    if (has_start) {
        *next += 4;
        TRY(read_moment(next, &reference.from, err));
    }
    if (has_start && duck_token_is(*next, ",")) {
        (*next)++;
        TRY(read_moment(next, &reference.at, err));
    }
    if (!has_start || !duck_token_is((*next)++, ")")) {
        return error_set(err, WEFT_SYNTAX, "write table_changes('Lakehouse.table', FIRST[, LAST])");
    }
    g_autofree char *name = unquote(first + 2);
    reference.names = g_strsplit(name, ".", strchr(name, '/') ? 1 : -1);
    cut(rewriter, first, *next);
    write_reference(rewriter, reference, "table_changes");
    return WEFT_OK;
}

static bool is_unit(const duck_token *token) {
    return duck_token_is(token, "VERSION") || duck_token_is(token, "TIMESTAMP");
}

static weft_status rewrite_next(sql_rewriter *rewriter, const duck_token **next, weft_error *err) {
    const duck_token *token = *next;
    const duck_token *unit = token + duck_token_is(token, "FOR");
    if (is_unit(unit) && TOKENS_ARE(unit + 1, "AS", "OF")) {
        *next = unit + 3;
        return rewrite_past(rewriter, token, unit, next, err);
    }
    if (TOKENS_ARE(token, "AT", "(") && is_unit(token + 2)) {
        *next = token + 3 + duck_token_is(token + 3, "=>");
        return rewrite_past(rewriter, token, token + 2, next, err);
    }
    if (TOKENS_ARE(token, "table_changes", "(")) {
        return rewrite_changes(rewriter, next, err);
    }
    (*next)++;
    if (TOKENS_ARE(token, "SHOW", "TABLES") || TOKENS_ARE(token, "SHOW", "ALL", "TABLES")) {
        *next = token + (duck_token_is(token + 1, "ALL") ? 3 : 2);
        cut(rewriter, token, *next);
        g_string_append(rewriter->out, "FROM \"" SQL_TABLE_LIST "\"");
    }
    return WEFT_OK;
}

weft_status sql_rewrite(const char *sql, const GArray *tokens, GPtrArray *references, char **out,
                        weft_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    sql_rewriter rewriter = {&g_array_index(tokens, duck_token, 0), sql, text, references};
    for (const duck_token *next = rewriter.tokens; next->kind != DUCK_NO_TOKEN;) {
        TRY(rewrite_next(&rewriter, &next, err));
    }
    *out = g_strconcat(text->str, rewriter.copied, NULL);
    return WEFT_OK;
}
