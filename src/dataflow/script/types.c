// Types, read and written.
#include "dataflow/script/parser.h"

#include <stdlib.h>

enum { DEFAULT_PRECISION = 10 };

// The first name of a kind is the one that is written.
static const struct {
    const char *name;
    type_kind kind;
} scalars[] = {
    {"string", TYPE_STRING},       {"boolean", TYPE_BOOLEAN},
    {"byte", TYPE_INT8},           {"short", TYPE_INT16},
    {"integer", TYPE_INT32},       {"long", TYPE_INT64},
    {"float", TYPE_FLOAT},         {"double", TYPE_DOUBLE},
    {"decimal", TYPE_DECIMAL},     {"date", TYPE_DATE},
    {"timestamp", TYPE_TIMESTAMP}, {"timestamp", TYPE_TIMESTAMP_NTZ},
    {"binary", TYPE_BINARY},       {"any", TYPE_NULL},
    {"undefined", TYPE_NULL},      {"null", TYPE_NULL},
    {"int", TYPE_INT32},           {"string", TYPE_TIME},
};

static data_field *new_field(script_parser *parser, type_kind kind) {
    data_field *field = ARENA_NEW(parser->memory, data_field, 1);
    *field = (data_field){.name = "", .kind = kind, .nullable = true};
    return field;
}

static void add_part(script_parser *parser, data_field *parent, const data_field *part,
                     const char *name) {
    data_field *copy = new_field(parser, part->kind);
    *copy = *part;
    copy->name = (char *)name;
    parent->children = syntax_grow(parser, parent->children, parent->child_count, sizeof(void *));
    parent->children[parent->child_count++] = copy;
}

static weft_status read_digit_count(script_parser *parser, int least, int most, int *out) {
    script_position at = parser->at;
    const char *word = syntax_take_word(parser);
    gint64 count = 0;
    if (!word || !g_ascii_string_to_signed(word, 10, least, most, &count, NULL)) {
        g_autofree char *wanted = g_strdup_printf("a number from %d to %d", least, most);
        parser->at = at;
        return syntax_fail(parser, wanted);
    }
    *out = (int)count;
    return WEFT_OK;
}

// scalar := word [ "(" precision [ "," scale ] ")" ]
static weft_status read_scalar(script_parser *parser, data_field *type) {
    size_t i = 0;
    while (i < ARRAY_LENGTH(scalars) && !syntax_take_keyword(parser, scalars[i].name)) {
        i++;
    }
    if (i == ARRAY_LENGTH(scalars)) {
        return syntax_fail(parser, "a type such as string, integer or decimal(10,2)");
    }
    type->kind = scalars[i].kind;
    if (type->kind != TYPE_DECIMAL) {
        return WEFT_OK;
    }
    type->precision = DEFAULT_PRECISION;
    if (!syntax_take(parser, "(")) {
        return WEFT_OK;
    }
    TRY(read_digit_count(parser, 1, DECIMAL_LARGEST_PRECISION, &type->precision));
    if (syntax_take(parser, ",")) {
        TRY(read_digit_count(parser, 0, type->precision, &type->scale));
    }
    return syntax_expect(parser, ")");
}

// structure := "(" declaration , ... ")"
static weft_status read_structure(script_parser *parser, script_node *node, data_field *type) {
    type->kind = TYPE_STRUCT;
    for (bool more = !syntax_sees(parser, ")"); more; more = syntax_take(parser, ",")) {
        script_node *member = NULL;
        TRY(syntax_declaration(parser, &member));
        TRY(syntax_add_child(parser, node, member));
        add_part(parser, type, member->type, member->text);
    }
    return syntax_expect(parser, ")");
}

// map := "[" type "," type "]"
static weft_status read_map(script_parser *parser, data_field *type) {
    type->kind = TYPE_MAP;
    for (size_t i = 0; i < 2; i++) {
        script_node *part = NULL;
        TRY(syntax_type(parser, i ? "value" : "key", parser->at, &part));
        add_part(parser, type, part->type, part->text);
        TRY(syntax_expect(parser, i ? "]" : ","));
    }
    return WEFT_OK;
}

static bool take_brackets(script_parser *parser) {
    script_position at = parser->at;
    bool found = syntax_take(parser, "[") && syntax_take(parser, "]");
    parser->at = found ? parser->at : at;
    return found;
}

// type := ( scalar | structure | map ) { "[]" | format }
weft_status syntax_type(script_parser *parser, const char *name, script_position at,
                        script_node **out) {
    int nesting = parser->nesting;
    TRY(syntax_descend(parser));
    script_node *node = *out = syntax_node(parser, SCRIPT_DECLARATION, at, name);
    data_field *type = new_field(parser, TYPE_NULL);
    TRY(syntax_take(parser, "(")   ? read_structure(parser, node, type)
        : syntax_take(parser, "[") ? read_map(parser, type)
                                   : read_scalar(parser, type));
    for (;;) {
        if (take_brackets(parser)) {
            TRY(syntax_descend(parser));
            data_field *list = new_field(parser, TYPE_LIST);
            add_part(parser, list, type, "element");
            type = list;
        } else if (!node->format && (syntax_sees(parser, "'") || syntax_sees(parser, "\""))) {
            script_node *format = NULL;
            TRY(syntax_string(parser, &format));
            if (format->kind != SCRIPT_STRING) {
                return script_error(parser->err, WEFT_SYNTAX, format, "a format is plain text");
            }
            node->format = format->text;
        } else {
            break;
        }
    }
    type->name = (char *)name;
    node->type = type;
    parser->nesting = nesting;
    return WEFT_OK;
}

// declaration := name "as" type
weft_status syntax_declaration(script_parser *parser, script_node **out) {
    script_position at = parser->at;
    const char *name = NULL;
    TRY(syntax_expect_name(parser, "a name", &name));
    if (!syntax_take_keyword(parser, "as")) {
        return syntax_fail(parser, "'as' and a type");
    }
    return syntax_type(parser, name, at, out);
}

static void write_type(GString *out, const data_field *type) {
    if (type->kind == TYPE_LIST) {
        write_type(out, type->children[0]);
        g_string_append(out, "[]");
    } else if (field_is_nested(type)) {
        bool is_map = type->kind == TYPE_MAP;
        g_string_append_c(out, is_map ? '[' : '(');
        for (size_t i = 0; i < type->child_count; i++) {
            g_string_append(out, i == 0 ? "" : is_map ? "," : ", ");
            if (!is_map) {
                const char *name = type->children[i]->name;
                g_string_append_printf(out, name[syntax_word_length(name)] ? "{%s} as " : "%s as ",
                                       name);
            }
            write_type(out, type->children[i]);
        }
        g_string_append_c(out, is_map ? ']' : ')');
    } else if (type->kind == TYPE_DECIMAL) {
        g_string_append_printf(out, "decimal(%d,%d)", type->precision, type->scale);
    } else {
        size_t i = 0;
        while (scalars[i].kind != type->kind) {
            i++;
        }
        g_string_append(out, scalars[i].name);
    }
}

char *script_type_text(const data_field *type) {
    GString *text = g_string_new(NULL);
    write_type(text, type);
    return g_string_free(text, FALSE);
}
