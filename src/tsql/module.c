// Views, procedures, functions and triggers, each of which is all of its batch.
#include "tsql/parser.h"

static tsql_option *read_module_options(tsql_parser *parser) {
    tsql_option *first = NULL;
    tsql_option **tail = &first;
    for (bool more = tsql_accept(parser, "WITH"); more; more = tsql_accept(parser, ",")) {
        if (CHOOSE(parser, "EXECUTE AS", "EXEC AS")) {
            LINK(tail, tsql_new_option(parser, "EXECUTE AS", tsql_read_primary(parser)));
        } else {
            const char *name =
                REQUIRE(parser, "SCHEMABINDING", "RECOMPILE", "ENCRYPTION", "VIEW_METADATA",
                        "NATIVE_COMPILATION", "RETURNS NULL ON NULL INPUT", "CALLED ON NULL INPUT",
                        "INLINE = ON", "INLINE = OFF");
            LINK(tail, tsql_new_option(parser, name, NULL));
        }
    }
    return first;
}

static void expect_end_of_batch(tsql_parser *parser) {
    while (tsql_accept(parser, ";")) {
    }
    if (tsql_peek(parser, 0)->kind > TOKEN_GO) {
        tsql_unexpected(parser, "GO, since this definition must be all of its batch");
    }
}

void tsql_read_view(tsql_parser *parser, tsql_statement *statement) {
    statement->name = tsql_read_name(parser);
    statement->columns = tsql_read_column_list(parser);
    statement->options = read_module_options(parser);
    tsql_expect(parser, "AS");
    statement->query = tsql_read_query(parser);
    if (tsql_accept(parser, "WITH CHECK OPTION")) {
        tsql_option *check = tsql_new_option(parser, "CHECK OPTION", NULL);
        check->next = statement->options;
        statement->options = check;
    }
    expect_end_of_batch(parser);
}

static tsql_variable *read_parameters(tsql_parser *parser) {
    bool bracketed = tsql_accept(parser, "(");
    tsql_variable *parameters =
        tsql_peek(parser, 0)->kind == TOKEN_VARIABLE ? tsql_read_variables(parser) : NULL;
    if (bracketed) {
        tsql_expect(parser, ")");
    }
    return parameters;
}

void tsql_read_procedure(tsql_parser *parser, tsql_statement *statement) {
    statement->name = tsql_read_name(parser);
    statement->variables = read_parameters(parser);
    statement->options = read_module_options(parser);
    tsql_expect(parser, "AS");
    statement->body = tsql_read_statements(parser);
    expect_end_of_batch(parser);
}

void tsql_read_function(tsql_parser *parser, tsql_statement *statement) {
    statement->name = tsql_read_name(parser);
    statement->variables = read_parameters(parser);
    tsql_expect(parser, "RETURNS");
    if (tsql_peek(parser, 0)->kind == TOKEN_VARIABLE) {
        statement->result = tsql_read_variables(parser);
    } else if (!tsql_accept(parser, "TABLE")) {
        statement->result = NEW_NODE(parser, tsql_variable);
        statement->result->type = tsql_read_type_name(parser);
    }
    statement->options = read_module_options(parser);
    tsql_accept(parser, "AS");
    if (statement->result) {
        statement->body = tsql_read_statement(parser);
    } else {
        tsql_expect(parser, "RETURN");
        statement->query = tsql_read_query(parser);
    }
    expect_end_of_batch(parser);
}

void tsql_read_trigger(tsql_parser *parser, tsql_statement *statement) {
    statement->name = tsql_read_name(parser);
    tsql_expect(parser, "ON");
    if (CHOOSE(parser, "DATABASE", "ALL SERVER")) {
        statement->kind = TSQL_OTHER;
        statement->text = "CREATE TRIGGER on a database or a server";
        while (tsql_peek(parser, 0)->kind > TOKEN_GO) {
            tsql_next(parser);
        }
        return;
    }
    statement->other_name = tsql_read_name(parser);
    tsql_option *others = read_module_options(parser);
    tsql_option **tail = &statement->options;
    bool instead = *REQUIRE(parser, "AFTER", "FOR", "INSTEAD OF") == 'I';
    LINK(tail, tsql_new_option(parser, instead ? "INSTEAD OF" : "AFTER", NULL));
    do {
        LINK(tail, tsql_new_option(parser, REQUIRE(parser, "INSERT", "UPDATE", "DELETE"), NULL));
    } while (tsql_accept(parser, ","));
    *tail = others;
    tsql_accept(parser, "NOT FOR REPLICATION");
    tsql_expect(parser, "AS");
    statement->body = tsql_read_statements(parser);
    expect_end_of_batch(parser);
}
