// CREATE, ALTER, DROP and GRANT.
#include "tsql/parser.h"

#include <string.h>

static void parse_index(tsql_parser *parser, tsql_statement *statement) {
    tsql_constraint *index = NEW_NODE(parser, tsql_constraint);
    *index = (tsql_constraint){g_str_equal(statement->text, "UNIQUE") ? TSQL_UNIQUE : TSQL_INDEX,
                               statement->place, .is_index = true};
    while (CHOOSE(parser, "CLUSTERED", "NONCLUSTERED", "COLUMNSTORE", "INDEX")) {
    }
    index->name = parse_identifier(parser);
    parser_expect(parser, "ON");
    statement->name = parse_name(parser);
    parse_index_body(parser, index);
    statement->table = NEW_NODE(parser, tsql_table);
    statement->table->constraints = index;
}

static void parse_schema(tsql_parser *parser, tsql_statement *statement) {
    statement->name.object = parse_identifier(parser);
    statement->text = parser_accept(parser, "AUTHORIZATION") ? parse_identifier(parser) : NULL;
}

static void parse_transfer(tsql_parser *parser, tsql_statement *statement) {
    statement->text = parse_identifier(parser);
    parser_expect(parser, "TRANSFER");
    parser_accept(parser, "OBJECT ::");
    statement->name = parse_name(parser);
}

static void parse_synonym(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    parser_expect(parser, "FOR");
    statement->other_name = parse_name(parser);
}

static void parse_sequence(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    if (parser_accept(parser, "AS")) {
        statement->result = NEW_NODE(parser, tsql_variable);
        statement->result->type = parse_type_name(parser);
    }
    tsql_option **tail = &statement->options;
    for (const char *name; (name = CHOOSE(parser, "START WITH", "RESTART WITH", "RESTART",
                                          "INCREMENT BY", "MINVALUE", "MAXVALUE", "CACHE", "CYCLE",
                                          "NO MINVALUE", "NO MAXVALUE", "NO CACHE", "NO CYCLE"));) {
        bool has_value = parser_peek(parser, 0)->kind == TOKEN_NUMBER || parser_at(parser, "-");
        LINK(tail, parser_option(parser, name, has_value ? parse_value(parser) : NULL));
    }
}

static void parse_type(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    statement->result = NEW_NODE(parser, tsql_variable);
    if (*REQUIRE(parser, "FROM", "AS TABLE") == 'A') {
        statement->result->table = parse_table(parser);
        parse_with_options(parser);
    } else {
        statement->result->type = parse_type_name(parser);
        statement->no_check = g_strcmp0(CHOOSE(parser, "NULL", "NOT NULL"), "NOT NULL") != 0;
    }
}

static void parse_master_key(tsql_parser *parser, tsql_statement *statement) {
    if (parser_accept(parser, "ENCRYPTION BY")) {
        statement->options = parse_options(parser);
    }
}

static void parse_external(tsql_parser *parser, tsql_statement *statement) {
    statement->name.object = parse_identifier(parser);
    statement->options = parse_with_options(parser);
    if (!statement->options && parser_accept(parser, "WITH")) {
        statement->options = parse_options(parser);
    }
}

static void parse_principal(tsql_parser *parser, tsql_statement *statement) {
    statement->name.object = parse_identifier(parser);
    tsql_option **tail = &statement->options;
    const char *origin = CHOOSE(parser, "WITHOUT LOGIN", "FROM EXTERNAL PROVIDER", "FROM WINDOWS");
    if (origin) {
        LINK(tail, parser_option(parser, origin, NULL));
    } else if ((origin = CHOOSE(parser, "FOR LOGIN", "FROM LOGIN", "AUTHORIZATION"))) {
        LINK(tail, parser_option(parser, origin, parse_primary(parser)));
    }
    if (parser_accept(parser, "WITH")) {
        *tail = parse_options(parser);
    }
}

static void parse_role_change(tsql_parser *parser, tsql_statement *statement) {
    statement->name.object = parse_identifier(parser);
    statement->text = REQUIRE(parser, "ADD", "DROP");
    parser_expect(parser, "MEMBER");
    statement->other_name.object = parse_identifier(parser);
}

// ALTER DATABASE and ALTER INDEX have a SET of their own.
static void parse_tuning(tsql_parser *parser, G_GNUC_UNUSED tsql_statement *statement) {
    int32_t line = parser_peek(parser, 0)->place.line;
    parser_skip_statement(parser);
    if (parser_peek(parser, 0)->place.line <= line + 1 && parser_accept(parser, "SET")) {
        parser_skip_statement(parser);
    }
}

static const statement_form replaceable[] = {
    {"VIEW", TSQL_CREATE_VIEW, parse_view},
    {"PROCEDURE", TSQL_CREATE_PROCEDURE, parse_procedure},
    {"PROC", TSQL_CREATE_PROCEDURE, parse_procedure},
    {"FUNCTION", TSQL_CREATE_FUNCTION, parse_function},
    {"TRIGGER", TSQL_CREATE_TRIGGER, parse_trigger},
    {"SEQUENCE", TSQL_CREATE_SEQUENCE, parse_sequence},
};

static const statement_form created[] = {
    {"TABLE", TSQL_CREATE_TABLE, parse_create_table},
    {"EXTERNAL TABLE", TSQL_CREATE_EXTERNAL_TABLE, parse_create_table},
    {"UNIQUE", TSQL_CREATE_INDEX, parse_index},
    {"CLUSTERED", TSQL_CREATE_INDEX, parse_index},
    {"NONCLUSTERED", TSQL_CREATE_INDEX, parse_index},
    {"COLUMNSTORE", TSQL_CREATE_INDEX, parse_index},
    {"INDEX", TSQL_CREATE_INDEX, parse_index},
    {"STATISTICS", TSQL_TUNE, parse_other},
    {"SCHEMA", TSQL_CREATE_SCHEMA, parse_schema},
    {"SYNONYM", TSQL_CREATE_SYNONYM, parse_synonym},
    {"TYPE", TSQL_CREATE_TYPE, parse_type},
    {"MASTER KEY", TSQL_CREATE_EXTERNAL, parse_master_key},
    {"DATABASE SCOPED CREDENTIAL", TSQL_CREATE_EXTERNAL, parse_external},
    {"EXTERNAL DATA SOURCE", TSQL_CREATE_EXTERNAL, parse_external},
    {"EXTERNAL FILE FORMAT", TSQL_CREATE_EXTERNAL, parse_external},
    {"USER", TSQL_CREATE_PRINCIPAL, parse_principal},
    {"ROLE", TSQL_CREATE_PRINCIPAL, parse_principal},
    {"LOGIN", TSQL_CREATE_PRINCIPAL, parse_principal},
};

static const statement_form altered[] = {
    {"TABLE", TSQL_ALTER_TABLE, parse_alter_table},
    {"SCHEMA", TSQL_TRANSFER, parse_transfer},
    {"ROLE", TSQL_ALTER_ROLE, parse_role_change},
    {"INDEX", TSQL_TUNE, parse_tuning},
};

// A kind of object that weft does not know. It is named by the word that follows.
static void parse_unknown(tsql_parser *parser, tsql_statement *statement, const char *verb) {
    if (parser_peek(parser, 0)->kind != TOKEN_WORD) {
        parser_unexpected(parser, "a kind of object");
    }
    g_autofree char *words = g_strconcat(verb, " ", parser_next(parser)->key, NULL);
    statement->kind = TSQL_OTHER;
    statement->text = arena_copy(parser->memory, words, strlen(words));
    parse_tuning(parser, statement);
}

void parse_create(tsql_parser *parser, tsql_statement *statement) {
    statement->or_alter = parser_accept(parser, "OR ALTER");
    if (!parse_form(parser, replaceable, ARRAY_LENGTH(replaceable), statement) &&
        (statement->or_alter || !parse_form(parser, created, ARRAY_LENGTH(created), statement))) {
        parse_unknown(parser, statement, "CREATE");
    }
}

void parse_alter(tsql_parser *parser, tsql_statement *statement) {
    statement->must_exist = parse_form(parser, replaceable, ARRAY_LENGTH(replaceable), statement);
    if (!statement->must_exist && !parse_form(parser, altered, ARRAY_LENGTH(altered), statement)) {
        parse_unknown(parser, statement, "ALTER");
    }
}

static void parse_dropped_name(tsql_parser *parser, tsql_statement *statement) {
    tsql_name name = statement->name = parse_name(parser);
    if (g_str_equal(statement->text, "INDEX")) {
        statement->name = (tsql_name){.object = name.object};
        statement->other_name = name.schema || !REQUIRE(parser, "ON")
                                    ? (tsql_name){NULL, name.server, name.database, name.schema}
                                    : parse_name(parser);
        parse_with_options(parser);
    }
}

void parse_drop(tsql_parser *parser, tsql_statement *statement) {
    const char *kind = CHOOSE(parser, "TABLE", "VIEW", "PROCEDURE", "PROC", "FUNCTION", "TRIGGER",
                              "INDEX", "SCHEMA", "SYNONYM", "SEQUENCE", "TYPE", "USER", "ROLE",
                              "LOGIN", "MASTER KEY", "DATABASE SCOPED CREDENTIAL", "EXTERNAL TABLE",
                              "EXTERNAL DATA SOURCE", "EXTERNAL FILE FORMAT");
    if (!kind) {
        parse_unknown(parser, statement, "DROP");
        return;
    }
    statement->text = g_str_equal(kind, "PROC") ? "PROCEDURE" : kind;
    statement->if_exists = parser_accept(parser, "IF EXISTS");
    if (!g_str_equal(kind, "MASTER KEY")) {
        parse_dropped_name(parser, statement);
    }
    if (!parser_at(parser, ",")) {
        return;
    }
    tsql_statement first = *statement;
    tsql_statement **tail = &statement->body;
    statement->kind = TSQL_BLOCK;
    for (bool is_first = true; is_first || parser_accept(parser, ","); is_first = false) {
        tsql_statement *one = NEW_NODE(parser, tsql_statement);
        *one = first;
        if (!is_first) {
            parse_dropped_name(parser, one);
        }
        LINK(tail, one);
    }
}

static tsql_option *parse_permission(tsql_parser *parser) {
    g_autoptr(GString) name = g_string_new(NULL);
    while (parser_peek(parser, 0)->kind == TOKEN_WORD && !parser_at(parser, "ON") &&
           !parser_at(parser, "TO") && !parser_at(parser, "FROM")) {
        const char *word = parser_next(parser)->key;
        g_string_append_printf(name, "%s%s", name->len ? " " : "",
                               g_str_equal(word, "EXEC") ? "EXECUTE" : word);
    }
    if (name->len == 0) {
        parser_unexpected(parser, "a permission");
    }
    return parser_option(parser, arena_copy(parser->memory, name->str, name->len), NULL);
}

static tsql_option *parse_permitted_columns(tsql_parser *parser) {
    tsql_option *first = NULL;
    tsql_option **tail = &first;
    for (tsql_word *column = parse_column_list(parser); column; column = column->next) {
        LINK(tail, parser_option(parser, column->text, NULL));
    }
    return first;
}

static void parse_securable(tsql_parser *parser, tsql_statement *statement) {
    statement->on = CHOOSE(parser, "DATABASE SCOPED CREDENTIAL");
    if (!statement->on) {
        statement->on =
            g_str_equal(parser_peek(parser, 1)->key, "::") ? parser_next(parser)->key : "OBJECT";
    }
    parser_accept(parser, "::");
    statement->name = parse_name(parser);
    tsql_option *columns = parse_permitted_columns(parser);
    for (tsql_option *permission = statement->options; columns && permission;
         permission = permission->next) {
        permission->nested = columns;
    }
}

void parse_grant(tsql_parser *parser, tsql_statement *statement) {
    tsql_option **tail = &statement->options;
    do {
        tsql_option *permission = parse_permission(parser);
        permission->nested = parse_permitted_columns(parser);
        LINK(tail, permission);
    } while (parser_accept(parser, ","));
    if (parser_accept(parser, "ON")) {
        parse_securable(parser, statement);
    }
    REQUIRE(parser, "TO", "FROM");
    statement->columns = parse_words(parser);
    statement->with_grant_option = parser_accept(parser, "WITH GRANT OPTION");
    parser_accept(parser, "CASCADE");
    if (parser_accept(parser, "AS")) {
        parse_identifier(parser);
    }
}
