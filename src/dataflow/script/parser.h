// What the parser's files share. It reads characters, not tokens, since a brace opens a name, a
// block or an interpolation according to where it stands.
#pragma once
#include "dataflow/script/script.h"

typedef struct {
    const char *next;
    int line;
    int column; // In characters.
} script_position;

// Between any two calls, `at` is past all white space and comments.
typedef struct {
    script_position at;
    int nesting;
    arena *memory;
    weft_error *err;
} script_parser;

MUST_USE weft_status syntax_start(script_parser *parser, const char *text, arena *memory,
                                  weft_error *err);
void syntax_advance(script_parser *parser, size_t bytes);
void syntax_skip_space(script_parser *parser);
bool syntax_sees(const script_parser *parser, const char *symbol);
bool syntax_take(script_parser *parser, const char *symbol);
bool syntax_take_keyword(script_parser *parser, const char *keyword);
// A word, or a {quoted name}. NULL if there is none.
const char *syntax_take_word(script_parser *parser);
const char *syntax_take_name(script_parser *parser);
size_t syntax_word_length(const char *text);

// Fails, saying what was wanted and what is there.
weft_status syntax_fail(const script_parser *parser, const char *wanted);
MUST_USE weft_status syntax_expect(script_parser *parser, const char *symbol);
MUST_USE weft_status syntax_expect_name(script_parser *parser, const char *wanted,
                                        const char **out);
// Counts a level of recursion. The caller takes it off `nesting` again.
MUST_USE weft_status syntax_descend(script_parser *parser);

script_node *syntax_node(script_parser *parser, script_kind kind, script_position at,
                         const char *text);
MUST_USE weft_status syntax_add_child(script_parser *parser, script_node *parent,
                                      const script_node *child);
// Makes room for one more item in an array that only this function has allocated.
void *syntax_grow(script_parser *parser, const void *items, size_t count, size_t size);

MUST_USE weft_status syntax_expression(script_parser *parser, script_node **out);
// From after the opening bracket to after the closing one.
MUST_USE weft_status syntax_arguments(script_parser *parser, script_node *call);
MUST_USE weft_status syntax_string(script_parser *parser, script_node **out);
// Leaves *out NULL where no number stands.
MUST_USE weft_status syntax_number(script_parser *parser, script_node **out);
// A type, as a declaration of `name` that starts at `at`.
MUST_USE weft_status syntax_type(script_parser *parser, const char *name, script_position at,
                                 script_node **out);
MUST_USE weft_status syntax_declaration(script_parser *parser, script_node **out);
