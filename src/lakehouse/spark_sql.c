// The Spark SQL that tables' rules are written in, as DuckDB SQL. The two share most of their
// grammar, so this works on tokens; a function or type is used only if it is known to agree.
#include "lakehouse/rules.h"

#include "duck/duck.h"

#include <string.h>

enum { DEEPEST_NESTING = 100, LONGEST_SQL = 1 << 20 };

// Spark cuts a fraction off where DuckDB rounds it.
#define WHOLE(type) "CAST(trunc(CAST($1 AS DECIMAL(38,18))) AS " type ")"
#define AS_TEXT                                                                                    \
    "regexp_replace(CAST($1 AS VARCHAR), CASE WHEN typeof($1) LIKE '%ZONE' THEN '\\+00$' ELSE "    \
    "'^' END, '')"

// These mean the same in both.
static const char *const shared_functions[] = {
    "abs",        "ceil",      "ceiling",  "char_length", "character_length",
    "coalesce",   "concat_ws", "contains", "date_trunc",  "day",
    "dayofmonth", "dayofyear", "exp",      "floor",       "greatest",
    "hour",       "if",        "ifnull",   "instr",       "last_day",
    "lcase",      "least",     "length",   "lower",       "lpad",
    "make_date",  "md5",       "minute",   "mod",         "month",
    "now",        "nullif",    "pow",      "power",       "quarter",
    "replace",    "reverse",   "round",    "rpad",        "second",
    "sign",       "sqrt",      "ucase",    "upper",       "weekofyear",
    "year",       NULL};

// Words that a bracket may follow without making a call.
static const char *const keywords[] = {"and",  "between", "case", "else", "from", "in",
                                       "like", "not",     "or",   "then", "when", NULL};

// A cast is listed as the function of its type's name, which Spark also has.
static const struct {
    const char *names;
    int arguments;
    const char *sql;
} functions[] = {
    {" tinyint byte ", 1, WHOLE("TINYINT")},
    {" smallint short ", 1, WHOLE("SMALLINT")},
    {" int integer ", 1, WHOLE("INTEGER")},
    {" bigint long ", 1, WHOLE("BIGINT")},
    {" float real ", 1, "CAST($1 AS FLOAT)"},
    {" double ", 1, "CAST($1 AS DOUBLE)"},
    {" decimal numeric ", 1, "CAST($1 AS DECIMAL(10,0))"},
    {" decimal numeric ", 2, "CAST($1 AS DECIMAL($2,0))"},
    {" decimal numeric ", 3, "CAST($1 AS DECIMAL($2,$3))"},
    {" boolean ", 1, "CAST($1 AS BOOLEAN)"},
    {" string ", 1, AS_TEXT},
    {" date to_date ", 1, "CAST($1 AS DATE)"},
    {" timestamp to_timestamp ", 1, "CAST($1 AS TIMESTAMPTZ)"},
    {" timestamp_ntz ", 1, "CAST($1 AS TIMESTAMP)"},
    {" array_contains ", 2, "list_contains($1, $2)"},
    {" current_date ", 0, "current_date"},
    {" current_timestamp ", 0, "current_timestamp"},
    {" date_add ", 2, "(CAST($1 AS DATE) + CAST($2 AS INTEGER))"},
    {" date_format ", 2, "strftime(CAST($1 AS TIMESTAMP), $2)"},
    {" date_sub ", 2, "(CAST($1 AS DATE) - CAST($2 AS INTEGER))"},
    {" datediff ", 2, "(CAST($1 AS DATE) - CAST($2 AS DATE))"},
    {" dayofweek ", 1, "(dayofweek($1) + 1)"},
    {" endswith ", 2, "ends_with($1, $2)"},
    {" isnan ", 1, "coalesce(isnan($1), false)"},
    {" isnotnull ", 1, "(($1) IS NOT NULL)"},
    {" isnull ", 1, "(($1) IS NULL)"},
    {" left ", 2, "left($1, greatest($2, 0))"},
    {" ltrim ", 1, "ltrim($1, ' ')"},
    {" nvl ", 2, "coalesce($1, $2)"},
    {" pmod ", 2, "((($1) % ($2) + ($2)) % ($2))"},
    {" regexp_like rlike regexp ", 2, "regexp_matches($1, $2)"},
    {" right ", 2, "right($1, greatest($2, 0))"},
    {" rtrim ", 1, "rtrim($1, ' ')"},
    {" size cardinality ", 1, "len($1)"},
    {" startswith ", 2, "starts_with($1, $2)"},
    {" substring substr ", 2, "substring($1, if(($2) = 0, 1, $2))"},
    {" substring substr ", 3, "substring($1, if(($2) = 0, 1, $2), $3)"},
    {" trim ", 1, "trim($1, ' ')"},
};

static const char *const symbols[][2] = {
    {"<=>", " IS NOT DISTINCT FROM "},
    {"<=", "<="},
    {">=", ">="},
    {"<>", "<>"},
    {"!=", "<>"},
    {"==", "="},
    {"||", "||"},
    {"!", " NOT "},
    {"<", "<"},
    {">", ">"},
    {"=", "="},
    {"+", " + "},
    {"-", " - "},
    {"*", " * "},
    {"/", " / "},
    {"%", " % "},
    {"&", " & "},
    {"|", " | "},
    {".", "."},
};

typedef struct {
    const char *next;
    int depth;
} spark_text;

static weft_status translate(spark_text *text, GString *out, weft_error *err);

static weft_status refuse(const char *what, const char *name, weft_error *err) {
    return error_set(err, WEFT_UNSUPPORTED, "weft cannot evaluate Spark's %s '%.40s'", what, name);
}

static void skip_spaces(spark_text *text) {
    text->next += strspn(text->next, " \t\r\n");
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] & 0x80) {
        length++;
    }
    return length;
}

static bool is_at_word(const spark_text *text, const char *word) {
    return word_length(text->next) == strlen(word) &&
           g_ascii_strncasecmp(text->next, word, strlen(word)) == 0;
}

// The next word, in lower case.
static char *take_word(spark_text *text) {
    skip_spaces(text);
    char *word = g_ascii_strdown(text->next, (gssize)word_length(text->next));
    text->next += strlen(word);
    skip_spaces(text);
    return word;
}

// A string in either quote, with backslash escapes, or a name in backticks.
static weft_status take_quoted(spark_text *text, GString *value, weft_error *err) {
    const char *start = text->next;
    char quote = *text->next++;
    for (; *text->next != quote || (quote == '`' && text->next[1] == '`'); text->next++) {
        bool is_escape = *text->next == (quote == '`' ? '`' : '\\');
        char character = *(text->next += is_escape);
        if (!character || (is_escape && strchr("0123bZuU", character))) {
            return refuse("text", start, err);
        }
        const char *named = is_escape ? strchr("n\nt\tr\r", character) : NULL;
        if (is_escape && strchr("%_", character)) {
            g_string_append_c(value, '\\');
        }
        g_string_append_c(value, named && g_ascii_isalpha(character) ? named[1] : character);
    }
    text->next++;
    return WEFT_OK;
}

// The arguments of a call up to its closing bracket; for a cast, the type's name and then its own.
static weft_status take_arguments(spark_text *text, char **name, GPtrArray *arguments,
                                  weft_error *err) {
    text->next++;
    skip_spaces(text);
    for (bool more = *text->next != ')'; more; text->next += more) {
        g_autoptr(GString) argument = g_string_new(NULL);
        TRY(translate(text, argument, err));
        g_ptr_array_add(arguments, g_strstrip(g_strdup(argument->str)));
        more = *text->next == ',';
    }
    if (name && strcmp(*name, "cast") == 0 && is_at_word(text, "as")) {
        text->next += strlen("as");
        g_free(*name);
        *name = take_word(text);
        if (*text->next == '(') {
            TRY(take_arguments(text, NULL, arguments, err));
            skip_spaces(text);
        }
    }
    if (*text->next != ')') {
        return refuse("syntax at", text->next, err);
    }
    text->next++;
    return WEFT_OK;
}

// Turns a quoted Java pattern into one for strftime.
static weft_status translate_pattern(char **pattern, weft_error *err) {
    static const char *const fields[][2] = {{"yyyy", "%Y"}, {"yy", "%y"}, {"MM", "%m"},
                                            {"dd", "%d"},   {"HH", "%H"}, {"mm", "%M"},
                                            {"ss", "%S"}};
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *next = *pattern; *next;) {
        size_t run = g_ascii_isalpha(*next) ? strspn(next, (char[]){*next, '\0'}) : 1;
        size_t field = 0;
        while (field < ARRAY_LENGTH(fields) &&
               (strlen(fields[field][0]) != run || fields[field][0][0] != *next)) {
            field++;
        }
        bool is_end = next == *pattern || !next[1];
        if (field < ARRAY_LENGTH(fields) && !is_end) {
            g_string_append(out, fields[field][1]);
        } else if (strchr(is_end ? "'" : " -/:._", *next)) {
            g_string_append_c(out, *next);
        } else {
            return refuse("date pattern", *pattern, err);
        }
        next += run;
    }
    g_free(*pattern);
    *pattern = g_strdup(out->str);
    return WEFT_OK;
}

static void write_list(GString *out, const GPtrArray *arguments, const char *separator) {
    g_string_append(out, "((");
    for (guint i = 0; i < arguments->len; i++) {
        g_string_append_printf(out, "%s%s", i ? separator : "", (char *)arguments->pdata[i]);
    }
    g_string_append(out, "))");
}

static weft_status write_function(GString *out, const char *name, GPtrArray *arguments,
                                  weft_error *err) {
    if (strcmp(name, "concat") == 0) { // DuckDB's own leaves nulls out.
        write_list(out, arguments, ") || (");
        return WEFT_OK;
    }
    if (strcmp(name, "date_format") == 0 && arguments->len == 2) {
        TRY(translate_pattern((char **)&arguments->pdata[1], err));
    }
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
        if (functions[i].arguments != (int)arguments->len || !strstr(functions[i].names, spaced)) {
            continue;
        }
        for (const char *next = functions[i].sql; *next; next++) {
            if (*next == '$' && g_ascii_isdigit(next[1])) {
                g_string_append(out, arguments->pdata[*++next - '1']);
            } else {
                g_string_append_c(out, *next);
            }
        }
        return out->len > LONGEST_SQL ? refuse("deeply nested", name, err) : WEFT_OK;
    }
    return refuse("function or type", name, err);
}

// `name` is empty for a bracket that is no call.
static weft_status translate_call(spark_text *text, char **name, GString *out, weft_error *err) {
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    TRY(take_arguments(text, name, arguments, err));
    if (**name && !g_strv_contains(shared_functions, *name) && !g_strv_contains(keywords, *name)) {
        return write_function(out, *name, arguments, err);
    }
    g_ptr_array_add(arguments, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)arguments->pdata);
    g_string_append_printf(out, "%s(%s)", *name, list);
    return WEFT_OK;
}

// DuckDB's ~ matches the whole text, and its LIKE has no escape unless told.
static weft_status translate_match(spark_text *text, const char *word, GString *out,
                                   weft_error *err) {
    g_autoptr(GString) pattern = g_string_new(NULL);
    TRY(take_quoted(text, pattern, err));
    skip_spaces(text);
    bool is_like = strcmp(word, "like") == 0;
    bool is_negated = !is_like && g_str_has_suffix(out->str, "not ");
    if (!is_like) {
        g_string_truncate(out, out->len - (is_negated ? strlen("not ") : 0));
        g_string_append(g_string_prepend(pattern, "(?s:.*)(?:"), ")(?s:.*)");
    }
    g_string_append(out, is_like ? "LIKE " : is_negated ? "!~ " : "~ ");
    duck_write_text(out, pattern->str);
    g_string_append(out, is_like && !is_at_word(text, "escape") ? " ESCAPE '\\' " : " ");
    return WEFT_OK;
}

static weft_status translate_word(spark_text *text, GString *out, weft_error *err) {
    g_autofree char *word = take_word(text);
    bool before_text = *text->next == '\'' || *text->next == '"';
    if (*text->next == '(') {
        return translate_call(text, &word, out, err);
    }
    if (before_text && g_strv_contains((const char *[]){"like", "rlike", "regexp", NULL}, word)) {
        return translate_match(text, word, out, err);
    }
    size_t digits = strspn(word, "0123456789");
    if (digits > 0 &&
        g_strv_contains((const char *[]){"l", "s", "y", "bd", "", NULL}, word + digits)) {
        g_string_append_len(out, word, (gssize)digits);
        g_string_append(out, *text->next == '.' ? "" : " ");
    } else if (digits > 0 && (strcmp(word + digits, "d") == 0 || strcmp(word + digits, "f") == 0)) {
        g_string_append_printf(out, "%.*s::%s ", (int)digits, word,
                               word[digits] == 'd' ? "DOUBLE" : "FLOAT");
    } else {
        g_string_append_printf(out, "%s ", strcmp(word, "div") == 0 ? "//" : word);
    }
    return WEFT_OK;
}

static weft_status translate_token(spark_text *text, GString *out, weft_error *err) {
    char first = *text->next;
    if (first == '`' || first == '\'' || first == '"') {
        g_autoptr(GString) value = g_string_new(NULL);
        TRY(take_quoted(text, value, err));
        (first == '`' ? duck_write_name : duck_write_text)(out, value->str);
        g_string_append_c(out, ' ');
        return WEFT_OK;
    }
    if (first == '(') {
        g_autofree char *no_name = g_strdup("");
        return translate_call(text, &no_name, out, err);
    }
    if (word_length(text->next) > 0) {
        return translate_word(text, out, err);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++) {
        if (g_str_has_prefix(text->next, symbols[i][0])) {
            text->next += strlen(symbols[i][0]);
            g_string_append(out, symbols[i][1]);
            return WEFT_OK;
        }
    }
    return refuse("syntax at", text->next, err);
}

// Up to the end of one argument.
static weft_status translate(spark_text *text, GString *out, weft_error *err) {
    if (++text->depth > DEEPEST_NESTING) {
        return refuse("deeply nested", text->next, err);
    }
    for (skip_spaces(text); !strchr(",)", *text->next) && !is_at_word(text, "as");
         skip_spaces(text)) {
        if (is_at_word(text, "select")) {
            return refuse("subquery", text->next, err);
        }
        TRY(translate_token(text, out, err));
    }
    text->depth--;
    return WEFT_OK;
}

weft_status spark_sql_translate(GString *out, const char *expression, weft_error *err) {
    spark_text text = {expression};
    g_string_append_c(out, '(');
    TRY(translate(&text, out, err));
    g_string_append_c(out, ')');
    return *text.next ? refuse("syntax at", text.next, err) : WEFT_OK;
}
