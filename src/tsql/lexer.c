// Text to tokens.
#include "tsql/parser.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 128 };

// In order, for bsearch. Without semicolons, these are all that ends one statement and begins the
// next. DISK, DUMP, LOAD and PRECISION are listed as reserved too, but servers take them as names.
// clang-format off
static const char *const reserved_words[] = {
    "ADD", "ALL", "ALTER", "AND", "ANY", "AS", "ASC", "AUTHORIZATION", "BACKUP", "BEGIN", "BETWEEN",
    "BREAK", "BROWSE", "BULK", "BY", "CASCADE", "CASE", "CHECK", "CHECKPOINT", "CLOSE", "CLUSTERED",
    "COALESCE", "COLLATE", "COLUMN", "COMMIT", "COMPUTE", "CONSTRAINT", "CONTAINS", "CONTINUE",
    "CONVERT", "CREATE", "CROSS", "CURRENT", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP",
    "CURRENT_USER", "CURSOR", "DATABASE", "DBCC", "DEALLOCATE", "DECLARE", "DEFAULT", "DELETE",
    "DENY", "DESC", "DISTINCT", "DISTRIBUTED", "DOUBLE", "DROP", "ELSE", "END", "ESCAPE", "EXCEPT",
    "EXEC", "EXECUTE", "EXISTS", "EXIT", "EXTERNAL", "FETCH", "FILE", "FILLFACTOR", "FOR",
    "FOREIGN", "FREETEXT", "FROM", "FULL", "FUNCTION", "GOTO", "GRANT", "GROUP", "HAVING",
    "HOLDLOCK", "IDENTITY", "IDENTITY_INSERT", "IF", "IN", "INDEX", "INNER", "INSERT", "INTERSECT",
    "INTO", "IS", "JOIN", "KEY", "KILL", "LEFT", "LIKE", "MERGE", "NATIONAL", "NOCHECK",
    "NONCLUSTERED", "NOT", "NULL", "NULLIF", "OF", "OFF", "ON", "OPEN", "OPTION", "OR", "ORDER",
    "OUTER", "OVER", "PERCENT", "PIVOT", "PLAN", "PRIMARY", "PRINT", "PROC", "PROCEDURE", "PUBLIC",
    "RAISERROR", "READ", "RECONFIGURE", "REFERENCES", "REPLICATION", "RESTORE", "RESTRICT", "RETURN",
    "REVERT", "REVOKE", "RIGHT", "ROLLBACK", "ROWCOUNT", "ROWGUIDCOL", "RULE", "SAVE", "SCHEMA",
    "SELECT", "SESSION_USER", "SET", "SHUTDOWN", "SOME", "STATISTICS", "SYSTEM_USER", "TABLE",
    "TABLESAMPLE", "TEXTSIZE", "THEN", "TO", "TOP", "TRAN", "TRANSACTION", "TRIGGER", "TRUNCATE",
    "TRY_CONVERT", "UNION", "UNIQUE", "UNPIVOT", "UPDATE", "USE", "USER", "VALUES", "VARYING",
    "VIEW", "WAITFOR", "WHEN", "WHERE", "WHILE", "WITH",
};
static const char *const long_symbols[] = {
    "||=", "<>", "<=", ">=", "!=", "!<", "!>", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::",
    "<<", ">>", "||",
};
// clang-format on

typedef struct {
    tsql_parser *parser;
    const char *at;
    const char *counted; // `place` is that of this byte.
    tsql_place place;
    int32_t last_line; // Where the token before ended.
} lexer;

static tsql_place place_of(lexer *self, const char *at) {
    for (; self->counted < at; self->counted++) {
        if (*self->counted == '\n' || (*self->counted == '\r' && self->counted[1] != '\n')) {
            self->place = (tsql_place){self->place.line + 1, 1};
        } else if ((*self->counted & 0xC0) != 0x80) {
            self->place.column++;
        }
    }
    return self->place;
}

static size_t space_length(const char *at) {
    if ((guchar)*at < 0x80) {
        return *at && (guchar)*at <= ' ';
    }
    gunichar character = g_utf8_get_char(at);
    bool is_space = g_unichar_isspace(character) || character == 0xFEFF || character == 0x200B;
    return is_space ? (size_t)(g_utf8_next_char(at) - at) : 0;
}

static void skip_block_comment(lexer *self) {
    const char *start = self->at;
    int depth = 0;
    do {
        int change = g_str_has_prefix(self->at, "/*") - g_str_has_prefix(self->at, "*/");
        depth += change;
        self->at += change ? 2 : 1;
    } while (depth > 0 && *self->at);
    if (depth > 0) {
        tsql_fail_at(self->parser, place_of(self, start), 113, "Missing end comment mark '*/'.");
    }
}

static void skip_space(lexer *self) {
    for (;;) {
        if (space_length(self->at)) {
            self->at += space_length(self->at);
        } else if (self->at[0] == '-' && self->at[1] == '-') {
            self->at += strcspn(self->at, "\r\n");
        } else if (self->at[0] == '/' && self->at[1] == '*') {
            skip_block_comment(self);
        } else {
            return;
        }
    }
}

static bool continues_word(const char *at) {
    return (guchar)*at >= 0x80 ? !space_length(at)
                               : g_ascii_isalnum(*at) || (*at && strchr("_@#$", *at));
}

// A closing mark is doubled to stand for itself. In a string, a backslash joins two lines.
static void read_quoted(lexer *self, tsql_token *token, char closing) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char *at = self->at + 1;
    for (; *at && (*at != closing || at[1] == closing); at++) {
        if (closing == '\'' && *at == '\\' && (at[1] == '\n' || g_str_has_prefix(at + 1, "\r\n"))) {
            at += at[1] == '\n' ? 1 : 2;
            continue;
        }
        g_string_append_c(text, *at);
        at += *at == closing;
    }
    if (!*at) {
        tsql_fail_at(self->parser, token->place, 105,
                     "Unclosed quotation mark after the character string that begins here.");
    }
    self->at = at + (*at != 0);
    token->text = arena_copy(self->parser->memory, text->str, text->len);
}

static const char *skip_number(const char *at) {
    at += strspn(at, "0123456789");
    if (*at == '.') {
        at += 1 + strspn(at + 1, "0123456789");
    }
    if (*at == 'e' || *at == 'E') {
        const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
        at = g_ascii_isdigit(*digits) ? digits + strspn(digits, "0123456789") : at;
    }
    return at;
}

static int compare_words(const void *word, const void *entry) {
    return strcmp(word, *(const char *const *)entry);
}

static void read_word(lexer *self, tsql_token *token) {
    const char *start = self->at;
    while (continues_word(self->at)) {
        self->at = g_utf8_next_char(self->at);
    }
    size_t length = (size_t)(self->at - start);
    token->kind = *start == '@' ? TOKEN_VARIABLE : TOKEN_WORD;
    token->text = arena_copy(self->parser->memory, start, length);
    if (token->kind == TOKEN_WORD) {
        char *key = arena_copy(self->parser->memory, start, length);
        for (char *letter = key; *letter; letter++) {
            *letter = g_ascii_toupper(*letter);
        }
        token->key = key;
        token->reserved = bsearch(key, reserved_words, ARRAY_LENGTH(reserved_words),
                                  sizeof *reserved_words, compare_words);
    }
}

// GO [count] [;] [-- comment], with nothing else on its line.
static void read_separator(lexer *self, tsql_token *token) {
    const char *count = self->at + strspn(self->at, " \t");
    size_t digits = strspn(count, "0123456789");
    const char *rest = count + digits + strspn(count + digits, " \t;");
    if (strchr("\r\n", *rest) || g_str_has_prefix(rest, "--") || g_str_has_prefix(rest, "/*")) {
        *token = (tsql_token){TOKEN_GO, arena_copy(self->parser->memory, count, digits), "",
                              .place = token->place};
        self->at = rest;
    }
}

static void read_plain(lexer *self, tsql_token *token, tsql_token_kind kind, const char *start,
                       const char *end) {
    token->kind = kind;
    token->text = arena_copy(self->parser->memory, start, (size_t)(end - start));
    token->key = kind == TOKEN_SYMBOL ? token->text : "";
    self->at = end;
}

static size_t symbol_length(const char *at) {
    for (size_t i = 0; i < ARRAY_LENGTH(long_symbols); i++) {
        if (*at == *long_symbols[i] && g_str_has_prefix(at, long_symbols[i])) {
            return strlen(long_symbols[i]);
        }
    }
    return 1;
}

static void read_token(lexer *self, tsql_token *token) {
    const char *at = self->at;
    const char *digits = at + (*at == '$');
    token->national = g_ascii_toupper(*at) == 'N' && at[1] == '\'';
    if (*at == '\'' || token->national) {
        token->kind = TOKEN_STRING;
        self->at += token->national;
        read_quoted(self, token, '\'');
    } else if (*at == '[' || *at == '"') {
        token->kind = TOKEN_QUOTED_NAME;
        read_quoted(self, token, *at == '[' ? ']' : '"');
    } else if (*at == '0' && g_ascii_toupper(at[1]) == 'X') {
        read_plain(self, token, TOKEN_BINARY, at + 2,
                   at + 2 + strspn(at + 2, "0123456789abcdefABCDEF"));
    } else if (g_ascii_isdigit(digits[*digits == '.'])) {
        read_plain(self, token, TOKEN_NUMBER, at, skip_number(digits));
    } else if (continues_word(at)) {
        read_word(self, token);
        if (g_str_equal(token->key, "GO") && token->place.line > self->last_line) {
            read_separator(self, token);
        }
    } else {
        read_plain(self, token, TOKEN_SYMBOL, at, at + symbol_length(at));
    }
}

static void match_brackets(GArray *tokens) {
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(size_t));
    tsql_token *all = (void *)tokens->data;
    for (size_t i = 0; i < tokens->len; i++) {
        all[i].closing = tokens->len - 1;
        if (*all[i].key == '(') {
            g_array_append_val(open, i);
        } else if (*all[i].key == ')' && open->len > 0) {
            all[g_array_index(open, size_t, open->len - 1)].closing = i;
            g_array_set_size(open, open->len - 1);
        }
    }
}

void tsql_read_tokens(tsql_parser *parser, const char *text) {
    lexer self = {parser, text, text, {1, 1}};
    const char *invalid = NULL;
    if (!g_utf8_validate(text, -1, &invalid)) {
        tsql_fail_at(parser, place_of(&self, invalid), 102, "The text is not valid UTF-8.");
    }
    while (!parser->failed && (skip_space(&self), *self.at)) {
        const char *start = self.at;
        tsql_token token = {.key = "", .place = place_of(&self, start)};
        read_token(&self, &token);
        token.source = (byte_span){start, (size_t)(self.at - start)};
        self.last_line = place_of(&self, self.at).line;
        if (token.kind == TOKEN_WORD && g_utf8_strlen(token.text, -1) > LONGEST_NAME) {
            tsql_fail_at(parser, token.place, 103,
                         "The identifier is too long. Maximum length is 128.");
        }
        g_array_append_val(parser->tokens, token);
    }
    tsql_token end = {TOKEN_END, "", "", .place = place_of(&self, self.at), .source = {self.at}};
    g_array_append_val(parser->tokens, end);
    match_brackets(parser->tokens);
}
