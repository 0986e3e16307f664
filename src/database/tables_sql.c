// Turns the SQL of the store that a `tables` connection stands in for into DuckDB's, token by
// token. It changes only what has an exact counterpart; DuckDB refuses the rest, by name.
#include "database/tables.h"

#include <string.h>

enum { DEEPEST_GROUP = 200 };

#define SETTINGS(collation, division, nulls)                                                       \
    "SET default_collation = '" collation "'; SET integer_division = " division                    \
    "; SET default_null_order = '" nulls "'"
#define NULLS_LOW "nulls_first_on_asc_last_on_desc"
#define NULLS_HIGH "nulls_last_on_asc_first_on_desc"

static const imitated_store stores[] = {
    {"oracle", SETTINGS("", "false", NULLS_HIGH), .is_oracle = true},
    {"postgres|redshift|netezza|greenplum|db2", SETTINGS("", "true", NULLS_HIGH)},
    {"mysql|mariadb|salesforce", SETTINGS("nocase", "false", NULLS_LOW), .ignores_case = true},
    {"sql|warehouse|synapse", SETTINGS("nocase", "true", NULLS_LOW), .ignores_case = true},
    {"hana|bigquery|databricks|hive|spark", SETTINGS("", "false", NULLS_LOW)},
    {"", SETTINGS("", "false", NULLS_HIGH)},
};

const imitated_store *tables_find_store(const char *service_type) {
    const imitated_store *store = stores;
    while (!g_regex_match_simple(store->names, service_type ? service_type : "", G_REGEX_CASELESS,
                                 0)) {
        store++;
    }
    return store;
}

const char tables_macros[] =
    "CREATE TEMP VIEW dual AS SELECT 'X' AS dummy;"
    "CREATE TEMP MACRO nvl(a, b) AS coalesce(a, b);"
    "CREATE TEMP MACRO nvl2(a, b, c) AS if(a IS NOT NULL, b, c);"
    "CREATE TEMP MACRO iif(a, b, c) AS if(a, b, c);"
    "CREATE TEMP MACRO iff(a, b, c) AS if(a, b, c);"
    "CREATE TEMP MACRO count_big(a) AS count(a);"
    "CREATE TEMP MACRO weft_len(a) AS length(rtrim(a::VARCHAR));"
    "CREATE TEMP MACRO weft_now() AS now()::TIMESTAMP;"
    "CREATE TEMP MACRO weft_parse(a) AS a::TIMESTAMP, (a, f) AS strptime(a::VARCHAR, f);"
    "CREATE TEMP MACRO weft_print(a) AS a::VARCHAR, (a, f) AS strftime(a::TIMESTAMP, f);";

typedef struct {
    const char *from;
    const char *to;
} replacement;

static const replacement functions[] = {
    {"ISNULL", "coalesce"},
    {"LEN", "weft_len"},
    {"GETDATE", "weft_now"},
    {"GETUTCDATE", "weft_now"},
    {"SYSDATETIME", "weft_now"},
    {"SYSUTCDATETIME", "weft_now"},
    {"TO_DATE", "weft_parse"},
    {"TO_TIMESTAMP", "weft_parse"},
    {"TO_TIMESTAMP_NTZ", "weft_parse"},
    {"TO_CHAR", "weft_print"},
    {NULL},
};
static const replacement words[] = {
    {"SYSDATE", "weft_now()"}, {"SYSTIMESTAMP", "weft_now()"}, {"MINUS", "EXCEPT"}, {NULL}};
// Only where a type is expected.
static const replacement type_names[] = {
    {"DATETIME2", "TIMESTAMP"},
    {"DATETIMEOFFSET", "TIMESTAMPTZ"},
    {"BIT", "BOOLEAN"},
    {"FLOAT", "DOUBLE"},
    {"VARCHAR2", "VARCHAR"},
    {"NVARCHAR2", "VARCHAR"},
    {"UNIQUEIDENTIFIER", "VARCHAR"},
    {NULL},
};
// Longest first.
static const replacement date_parts[] = {
    {"YYYY", "%Y"}, {"HH24", "%H"}, {"HH12", "%I"}, {"MON", "%b"},  {"FF3", "%g"}, {"FF6", "%f"},
    {"FF", "%f"},   {"MM", "%m"},   {"DD", "%d"},   {"HH", "%I"},   {"MI", "%M"},  {"SS", "%S"},
    {"AM", "%p"},   {"PM", "%p"},   {"\"T\"", "T"}, {"\"Z\"", "Z"}, {NULL},
};

static const char *replace(const replacement *table, sql_token token) {
    while (table->from && !sql_token_is(token, table->from)) {
        table++;
    }
    return table->to;
}

typedef struct {
    const imitated_store *store;
    const char *cursor;
    GString *out;
    int depth;
} translation;

static sql_token take(translation *state) {
    return sql_next_solid_token(&sql_server, &state->cursor);
}

static sql_token peek(const translation *state) {
    const char *cursor = state->cursor;
    return sql_next_solid_token(&sql_server, &cursor);
}

// Moves past text that matches `pattern`. The caller frees its first group; NULL if it is not
// there.
static char *take_pattern(translation *state, const char *pattern) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!g_regex_match(regex, state->cursor, 0, &match)) {
        return NULL;
    }
    char *group = g_match_info_fetch(match, 1);
    g_match_info_fetch_pos(match, 0, NULL, &end);
    state->cursor += end;
    return group;
}

static bool skip_pattern(translation *state, const char *pattern) {
    g_autofree char *group = take_pattern(state, pattern);
    return group != NULL;
}

static weft_status refuse(const char *what, weft_error *err) {
    return error_set(err, WEFT_UNSUPPORTED, "a tables stand-in cannot run %s", what);
}

static weft_status write_date_format(GString *out, sql_token token, weft_error *err) {
    g_autofree char *format = sql_token_text(token);
    g_autoptr(GString) translated = g_string_new(NULL);
    for (const char *rest = format; *rest;) {
        const replacement *part = date_parts;
        while (part->from && g_ascii_strncasecmp(rest, part->from, strlen(part->from)) != 0) {
            part++;
        }
        if (!part->from && !strchr(" -/:.,_", *rest)) {
            g_autofree char *what = g_strdup_printf("the format '%s'", format);
            return refuse(what, err);
        }
        g_string_append_len(translated, part->from ? part->to : rest, part->from ? -1 : 1);
        rest += part->from ? strlen(part->from) : 1;
    }
    sql_write_text(&sql_duckdb, out, translated->str);
    return WEFT_OK;
}

static weft_status translate_group(translation *state, bool has_format, weft_error *err);

static weft_status translate_word(translation *state, sql_token token, sql_token previous,
                                  char **limit, weft_error *err) {
    bool is_call = sql_token_is(peek(state), "(");
    const char *other =
        sql_token_is(previous, ".") ? NULL : replace(is_call ? functions : words, token);
    bool ends_cast = sql_token_is(previous, "AS") && (is_call || sql_token_is(peek(state), ")"));
    const char *type = ends_cast ? replace(type_names, token) : NULL;
    if (other && is_call) {
        take(state);
        g_string_append_printf(state->out, "%s(", other);
        return translate_group(state, g_str_has_prefix(other, "weft_p"), err);
    }
    if (sql_token_is(token, "TOP") && !*limit &&
        (*limit = take_pattern(state, "\\s*(?|\\(\\s*(\\d+)\\s*\\)|(\\d+))"))) {
        return skip_pattern(state, "\\s*(PERCENT|WITH\\s+TIES)\\b")
                   ? refuse("TOP with PERCENT or WITH TIES", err)
                   : WEFT_OK;
    }
    if (*limit && (sql_token_is(token, "UNION") || sql_token_is(token, "EXCEPT") ||
                   sql_token_is(token, "INTERSECT"))) {
        return refuse("TOP beside a set operator", err);
    }
    if ((sql_token_is(token, "N") && *state->cursor == '\'') ||
        (sql_token_is(token, "WITH") && skip_pattern(state, "\\s*\\(\\s*(NOLOCK)\\s*\\)"))) {
        return WEFT_OK;
    }
    if (sql_token_is(token, "ROWNUM") || sql_token_is(token, "EXEC") ||
        sql_token_is(token, "EXECUTE") || sql_token_is(token, "DECLARE") ||
        sql_token_is(token, "CALL")) {
        g_autofree char *word = sql_token_text(token);
        return refuse(word, err);
    }
    if (state->store->ignores_case && sql_token_is(token, "LIKE")) {
        other = "ILIKE";
    }
    other = type ? type : other;
    g_string_append_len(state->out, other ? other : token.start, other ? -1 : (gssize)token.length);
    return WEFT_OK;
}

static weft_status translate_other(translation *state, sql_token token, bool is_format,
                                   weft_error *err) {
    if (token.kind == SQL_QUOTED_NAME) {
        g_autofree char *name = sql_token_text(token);
        sql_write_name(&sql_duckdb, state->out, name);
    } else if (is_format) {
        return token.kind == SQL_STRING ? write_date_format(state->out, token, err)
                                        : refuse("a date format that is not a literal", err);
    } else if (state->store->is_oracle && sql_token_is(token, "''")) {
        g_string_append(state->out, " NULL");
    } else if (state->store->is_oracle && sql_token_is(token, "|")) {
        return refuse("Oracle's ||, which treats null as empty text: use CONCAT", err);
    } else if (sql_token_is(token, "(")) {
        if (!skip_pattern(state, "\\s*(MAX)\\s*\\)")) {
            g_string_append_c(state->out, '(');
            return translate_group(state, false, err);
        }
    } else {
        g_string_append_len(state->out, token.start, (gssize)token.length);
    }
    return WEFT_OK;
}

// Up to the end, or past the parenthesis that closes this group. With `has_format`, what follows
// its comma is a date format.
static weft_status translate_group(translation *state, bool has_format, weft_error *err) {
    g_autofree char *limit = NULL;
    sql_token previous = {0};
    sql_token token;
    if (++state->depth > DEEPEST_GROUP) {
        return refuse("parentheses nested so deeply", err);
    }
    while ((token = sql_next_token(&sql_server, &state->cursor)).length &&
           !sql_token_is(token, ")")) {
        bool is_format = has_format && sql_token_is(previous, ",");
        if (token.kind == SQL_SPACE) {
            g_string_append_c(state->out, ' ');
            continue;
        }
        TRY(token.kind == SQL_WORD && !is_format
                ? translate_word(state, token, previous, &limit, err)
                : translate_other(state, token, is_format, err));
        previous = token;
    }
    if (limit) {
        g_string_append_printf(state->out, " LIMIT %s", limit);
    }
    g_string_append(state->out, token.length ? ")" : "");
    state->depth--;
    return WEFT_OK;
}

weft_status tables_translate(const imitated_store *store, const char *statement, GString *out,
                             weft_error *err) {
    translation state = {store, statement, out};
    if (sql_token_is(peek(&state), "<")) {
        return refuse("FetchXML", err);
    }
    TRY(translate_group(&state, false, err));
    return *state.cursor ? error_set(err, WEFT_SYNTAX, "the SQL has a ')' too many") : WEFT_OK;
}
