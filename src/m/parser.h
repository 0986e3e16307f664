// What the lexer and the parser's files share.
#pragma once
#include "m/syntax.h"

#include <string.h>

typedef enum {
    TOKEN_END,
    TOKEN_LITERAL,     // A number or a text, in `value`.
    TOKEN_WORD,        // A name or a keyword, in `value`.
    TOKEN_QUOTED_NAME, // #"..."
    TOKEN_VERBATIM,    // #!"..."
    TOKEN_SYMBOL,
    TOKEN_FAULT, // `value` says what is wrong.
} token_kind;

typedef struct {
    token_kind kind;
    const char *start;
    const char *end;
    m_value value;
} m_token;

// The token at or after `from`.
m_token lexer_next(const char *from);
// The name of a field at `from`, which may have spaces, keywords and leading digits; or a fault.
m_token lexer_field_name(const char *from);
bool lexer_is_keyword(const char *word);

// After a failure the token stays TOKEN_END and each rule returns at once, with a harmless node.
typedef struct {
    m_session *m;
    const m_document_text *source;
    m_token token;
    m_value failure;
    int depth;
    const m_text *query;
    const m_text *step;
} m_parser;

void parser_advance(m_parser *parser);
// Whether the token is this symbol or unquoted word.
bool parser_is(const m_parser *parser, const char *text);
bool parser_accept(m_parser *parser, const char *text);
void parser_expect(m_parser *parser, const char *text);
void parser_fail(m_parser *parser, const char *format, ...) G_GNUC_PRINTF(2, 3);
void parser_fail_expecting(m_parser *parser, const char *what);
// False, after failing, if the text nests too deeply. Otherwise the caller lowers `depth` again.
bool parser_descend(m_parser *parser);
m_node *parser_node(const m_parser *parser, m_node_kind kind);
m_node *parser_constant(const m_parser *parser, m_value value);
m_node *node_add(m_node *parent, m_node *child); // Returns the parent.
m_value parser_name(m_parser *parser);
m_value parser_field_name(m_parser *parser);
// Fails on a name that occurs twice.
const m_names *parser_names(m_parser *parser, m_vector texts);

m_node *parse_expression(m_parser *parser);
m_node *parse_primary(m_parser *parser);
m_node *parse_record(m_parser *parser);
m_node *parse_primary_type(m_parser *parser);
m_value parse_nullable_primitive_type(m_parser *parser);
// "(parameters) as type", as a function type.
m_value parse_function_head(m_parser *parser);
