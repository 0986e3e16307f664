// Views, procedures, functions and triggers, each of which is all of its batch.
#include "tsql/parser.h"

static tsql_option *parse_module_options(tsql_parser *parser) {
    tsql_option *first = NULL;
    tsql_option **tail = &first;
    for (bool more = parser_accept(parser, "WITH"); more; more = parser_accept(parser, ",")) {
        if (CHOOSE(parser, "EXECUTE AS", "EXEC AS")) {
            LINK(tail, parser_option(parser, "EXECUTE AS", parse_primary(parser)));
        } else {
            const char *name =
                REQUIRE(parser, "SCHEMABINDING", "RECOMPILE", "ENCRYPTION", "VIEW_METADATA",
                        "NATIVE_COMPILATION", "RETURNS NULL ON NULL INPUT", "CALLED ON NULL INPUT",
                        "INLINE = ON", "INLINE = OFF");
            LINK(tail, parser_option(parser, name, NULL));
        }
    }
    return first;
}

static void expect_end_of_batch(tsql_parser *parser) {
    while (parser_accept(parser, ";")) {
    }
    if (parser_peek(parser, 0)->kind > TOKEN_GO) {
        parser_unexpected(parser, "GO, since this definition must be all of its batch");
    }
}

void parse_view(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    statement->columns = parse_column_list(parser);
    statement->options = parse_module_options(parser);
    parser_expect(parser, "AS");
    statement->query = parse_query(parser);
    if (parser_accept(parser, "WITH CHECK OPTION")) {
        tsql_option *check = parser_option(parser, "CHECK OPTION", NULL);
        check->next = statement->options;
        statement->options = check;
    }
    expect_end_of_batch(parser);
}

static tsql_variable *parse_parameters(tsql_parser *parser) {
    bool bracketed = parser_accept(parser, "(");
    tsql_variable *parameters =
        parser_peek(parser, 0)->kind == TOKEN_VARIABLE ? parse_variables(parser) : NULL;
    if (bracketed) {
        parser_expect(parser, ")");
    }
    return parameters;
}

void parse_procedure(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    statement->variables = parse_parameters(parser);
    statement->options = parse_module_options(parser);
    parser_expect(parser, "AS");
    statement->body = parse_statements(parser);
    expect_end_of_batch(parser);
}

void parse_function(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    statement->variables = parse_parameters(parser);
    parser_expect(parser, "RETURNS");
    if (parser_peek(parser, 0)->kind == TOKEN_VARIABLE) {
        statement->result = parse_variables(parser);
    } else if (!parser_accept(parser, "TABLE")) {
        statement->result = NEW_NODE(parser, tsql_variable);
        statement->result->type = parse_type_name(parser);
    }
    statement->options = parse_module_options(parser);
    parser_accept(parser, "AS");
    if (statement->result) {
        statement->body = parse_statement(parser);
    } else {
        parser_expect(parser, "RETURN");
        statement->query = parse_query(parser);
    }
    expect_end_of_batch(parser);
}

void parse_trigger(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    parser_expect(parser, "ON");
    if (CHOOSE(parser, "DATABASE", "ALL SERVER")) {
        statement->kind = TSQL_OTHER;
        statement->text = "CREATE TRIGGER on a database or a server";
        while (parser_peek(parser, 0)->kind > TOKEN_GO) {
            parser_next(parser);
        }
        return;
    }
    statement->other_name = parse_name(parser);
    tsql_option *others = parse_module_options(parser);
    tsql_option **tail = &statement->options;
    bool instead = *REQUIRE(parser, "AFTER", "FOR", "INSTEAD OF") == 'I';
    LINK(tail, parser_option(parser, instead ? "INSTEAD OF" : "AFTER", NULL));
    do {
        LINK(tail, parser_option(parser, REQUIRE(parser, "INSERT", "UPDATE", "DELETE"), NULL));
    } while (parser_accept(parser, ","));
    *tail = others;
    parser_accept(parser, "NOT FOR REPLICATION");
    parser_expect(parser, "AS");
    statement->body = parse_statements(parser);
    expect_end_of_batch(parser);
}
