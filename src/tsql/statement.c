// Which statement follows, and those of the procedural language.
#include "tsql/parser.h"

#include <string.h>

tsql_statement *parse_statements(tsql_parser *parser) {
    tsql_statement *first = NULL;
    tsql_statement **tail = &first;
    while (parser_peek(parser, 0)->kind > TOKEN_GO && !parser_at(parser, "END")) {
        if (!parser_accept(parser, ";")) {
            LINK(tail, parse_statement(parser));
        }
    }
    return first;
}

static void parse_block(tsql_parser *parser, tsql_statement *statement) {
    statement->body = parse_statements(parser);
    parser_expect(parser, "END");
}

static void parse_try(tsql_parser *parser, tsql_statement *statement) {
    statement->body = parse_statements(parser);
    parser_expect(parser, "END TRY");
    parser_accept(parser, ";");
    parser_expect(parser, "BEGIN CATCH");
    statement->otherwise = parse_statements(parser);
    parser_expect(parser, "END CATCH");
}

static void parse_while(tsql_parser *parser, tsql_statement *statement) {
    statement->value = parse_condition(parser);
    statement->body = parse_statement(parser);
}

static void parse_if(tsql_parser *parser, tsql_statement *statement) {
    parse_while(parser, statement);
    if (CHOOSE(parser, "ELSE", "; ELSE")) {
        statement->otherwise = parse_statement(parser);
    }
}

// @name [AS] (type [NULL] ["=" value] [OUTPUT] [READONLY] | TABLE table)
static tsql_variable *parse_variable(tsql_parser *parser) {
    tsql_variable *variable = NEW_NODE(parser, tsql_variable);
    variable->place = parser_peek(parser, 0)->place;
    variable->name = parse_variable_name(parser);
    parser_accept(parser, "AS");
    if (parser_accept(parser, "TABLE")) {
        variable->table = parse_table(parser);
        return variable;
    }
    variable->type = parse_type_name(parser);
    CHOOSE(parser, "VARYING", "NULL", "NOT NULL");
    variable->value = parser_accept(parser, "=") ? parse_value(parser) : NULL;
    variable->is_output = CHOOSE(parser, "OUTPUT", "OUT");
    parser_accept(parser, "READONLY");
    return variable;
}

tsql_variable *parse_variables(tsql_parser *parser) {
    tsql_variable *first = NULL;
    tsql_variable **tail = &first;
    do {
        LINK(tail, parse_variable(parser));
    } while (parser_accept(parser, ","));
    return first;
}

// { option } FOR query [FOR READ ONLY | FOR UPDATE [OF columns]]
static void parse_cursor(tsql_parser *parser, tsql_statement *statement) {
    statement->kind = TSQL_DECLARE_CURSOR;
    tsql_option **tail = &statement->options;
    while (parser_peek(parser, 0)->kind == TOKEN_WORD && !parser_at(parser, "FOR")) {
        LINK(tail, parser_option(parser, parser_next(parser)->key, NULL));
    }
    parser_expect(parser, "FOR");
    statement->query = parse_query(parser);
    parse_hints(parser, statement);
    if (parser_accept(parser, "FOR UPDATE OF")) {
        parse_words(parser);
    }
    CHOOSE(parser, "FOR READ ONLY", "FOR UPDATE");
}

static void parse_declare(tsql_parser *parser, tsql_statement *statement) {
    if (parser_peek(parser, 0)->kind == TOKEN_VARIABLE) {
        statement->variables = parse_variables(parser);
    } else {
        statement->text = parse_identifier(parser);
        parse_cursor(parser, statement);
    }
}

static tsql_expression *parse_setting(tsql_parser *parser) {
    tsql_expression *word = parser_node(parser, TSQL_COLUMN, NULL);
    word->text =
        CHOOSE(parser, "ON", "OFF", "READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ");
    return word->text ? word : parse_value(parser);
}

static void parse_set(tsql_parser *parser, tsql_statement *statement) {
    if (parser_peek(parser, 0)->kind == TOKEN_VARIABLE) {
        tsql_expression *variable = parse_primary(parser);
        statement->text = variable->text;
        if (parser_at(parser, "= CURSOR") && parser_accept(parser, "=")) {
            parse_cursor(parser, statement);
        } else {
            statement->value = parse_assigned_value(parser, variable);
        }
        return;
    }
    statement->kind = TSQL_SET_OPTION;
    tsql_option **tail = &statement->options;
    do {
        const char *name = CHOOSE(parser, "TRANSACTION ISOLATION LEVEL", "TRAN ISOLATION LEVEL",
                                  "STATISTICS IO", "STATISTICS TIME", "STATISTICS XML");
        if (!name && parser_peek(parser, 0)->kind != TOKEN_WORD) {
            parser_unexpected(parser, "a variable or an option");
        }
        LINK(tail, parser_option(parser, name ? name : parser_next(parser)->key, NULL));
    } while (parser_accept(parser, ","));
    if (g_str_equal(statement->options->name, "IDENTITY_INSERT")) {
        statement->name = parse_name(parser);
    }
    tsql_expression *value = parse_setting(parser);
    for (tsql_option *option = statement->options; option; option = option->next) {
        option->value = value;
    }
}

// Whether what follows belongs to this statement, rather than beginning the next.
static bool at_value(const tsql_parser *parser) {
    static const char *const words[] = {"NULL",
                                        "DEFAULT",
                                        "CASE",
                                        "COALESCE",
                                        "CONVERT",
                                        "NULLIF",
                                        "LEFT",
                                        "RIGHT",
                                        "TRY_CONVERT",
                                        "-",
                                        "+",
                                        "~",
                                        "CURRENT_TIMESTAMP",
                                        "SYSTEM_USER",
                                        NULL};
    const tsql_token *token = parser_peek(parser, 0);
    if (token_is_name(token)) {
        return *parser_peek(parser, 1)->key != ':' && !parser_at(parser, "THROW") &&
               !parser_at(parser, "COPY INTO") && !parser_at(parser, "RENAME OBJECT");
    }
    return (token->kind >= TOKEN_STRING && token->kind <= TOKEN_VARIABLE) ||
           g_strv_contains(words, token->key);
}

static void parse_return(tsql_parser *parser, tsql_statement *statement) {
    statement->value = at_value(parser) || parser_at(parser, "(") ? parse_value(parser) : NULL;
}

static void parse_one_value(tsql_parser *parser, tsql_statement *statement) {
    statement->value = parse_value(parser);
}

// [@name "="] (literal | variable | word | DEFAULT) [OUTPUT]
static tsql_argument *parse_argument(tsql_parser *parser) {
    tsql_argument *argument = NEW_NODE(parser, tsql_argument);
    if (parser_peek(parser, 0)->kind == TOKEN_VARIABLE && *parser_peek(parser, 1)->key == '=') {
        argument->name = parser_next(parser)->text;
        parser_next(parser);
    }
    tsql_expression *value = argument->value = parse_value(parser);
    if (value->kind == TSQL_COLUMN && !value->name.object) {
        value->kind = TSQL_STRING;
        value->national = true;
    }
    const tsql_expression *plain = value->kind == TSQL_UNARY ? value->arguments[0] : value;
    if (plain->kind > TSQL_VARIABLE && plain->kind != TSQL_DEFAULT) {
        parser_fail_at(parser, value->place, 102,
                       "Incorrect syntax: an argument must be a constant or a variable.");
    }
    argument->is_output = CHOOSE(parser, "OUTPUT", "OUT");
    return argument;
}

static void parse_arguments(tsql_parser *parser, tsql_statement *statement) {
    tsql_argument **tail = &statement->arguments;
    for (bool more = at_value(parser); more; more = parser_accept(parser, ",")) {
        LINK(tail, parse_argument(parser));
    }
}

static void parse_flags(tsql_parser *parser, tsql_statement *statement) {
    tsql_option **tail = &statement->options;
    for (bool more = parser_accept(parser, "WITH"); more; more = parser_accept(parser, ",")) {
        LINK(tail, parser_option(parser, parse_identifier(parser), NULL));
    }
}

static void parse_raise(tsql_parser *parser, tsql_statement *statement) {
    parser_expect(parser, "(");
    parse_arguments(parser, statement);
    parser_expect(parser, ")");
    parse_flags(parser, statement);
}

static void parse_dbcc(tsql_parser *parser, tsql_statement *statement) {
    statement->text = parser_next(parser)->key;
    if (parser_at(parser, "(")) {
        parse_raise(parser, statement);
    } else {
        parse_flags(parser, statement);
    }
}

void parse_execute(tsql_parser *parser, tsql_statement *statement) {
    statement->text = NULL;
    if (parser_accept(parser, "(")) {
        statement->value = parse_value(parser);
        parser_expect(parser, ")");
        return;
    }
    if (parser_peek(parser, 0)->kind == TOKEN_VARIABLE && *parser_peek(parser, 1)->key == '=') {
        statement->text = parser_next(parser)->text;
        parser_next(parser);
    }
    statement->name = parse_table_name(parser);
    parse_arguments(parser, statement);
    parser_accept(parser, "WITH RECOMPILE");
    const char *results = CHOOSE(parser, "WITH RESULT SETS UNDEFINED", "WITH RESULT SETS");
    if (results && !g_str_has_suffix(results, "UNDEFINED") && !parser_accept(parser, "NONE")) {
        statement->options = parser_option(parser, "RESULT SETS", NULL);
        parser_skip_brackets(parser);
    }
}

static void parse_execute_as(tsql_parser *parser, tsql_statement *statement) {
    statement->text = REQUIRE(parser, "USER", "LOGIN", "CALLER");
    statement->value = parser_accept(parser, "=") ? parse_value(parser) : NULL;
}

static void parse_transaction(tsql_parser *parser, tsql_statement *statement) {
    bool may_be_named = CHOOSE(parser, "TRANSACTION", "TRAN") || strchr(statement->text, ' ');
    parser_accept(parser, "WORK");
    tsql_token_kind kind = parser_peek(parser, 0)->kind;
    bool is_named = may_be_named && at_value(parser) && !parser_peek(parser, 0)->reserved &&
                    (kind <= TOKEN_QUOTED_NAME || kind == TOKEN_VARIABLE);
    statement->text = is_named ? parse_identifier_or_variable(parser) : NULL;
}

static void parse_one_name(tsql_parser *parser, tsql_statement *statement) {
    if (token_is_name(parser_peek(parser, 1))) {
        parser_accept(parser, "GLOBAL");
    }
    statement->text = parse_identifier_or_variable(parser);
}

static void parse_fetch(tsql_parser *parser, tsql_statement *statement) {
    const char *direction =
        CHOOSE(parser, "NEXT", "PRIOR", "FIRST", "LAST", "ABSOLUTE", "RELATIVE");
    statement->on = direction ? direction : "NEXT";
    if (*statement->on == 'A' || *statement->on == 'R') {
        statement->value = parse_value(parser);
    }
    parser_accept(parser, "FROM");
    parse_one_name(parser, statement);
    statement->columns = parser_accept(parser, "INTO") ? parse_words(parser) : NULL;
}

static void parse_wait(tsql_parser *parser, tsql_statement *statement) {
    statement->text = REQUIRE(parser, "DELAY", "TIME");
    statement->value = parse_value(parser);
}

static void parse_object(tsql_parser *parser, tsql_statement *statement) {
    statement->name = parse_name(parser);
    statement->options = parse_with_options(parser);
}

static void parse_rename(tsql_parser *parser, tsql_statement *statement) {
    parser_accept(parser, "::");
    statement->name = parse_name(parser);
    parser_expect(parser, "TO");
    statement->text = parse_identifier(parser);
}

// The same as ALTER TABLE's.
static void parse_trigger_switch(tsql_parser *parser, tsql_statement *statement) {
    statement->columns = parser_accept(parser, "ALL") ? NULL : parse_words(parser);
    parser_expect(parser, "ON");
    statement->name = parse_name(parser);
}

void parse_other(tsql_parser *parser, G_GNUC_UNUSED tsql_statement *statement) {
    parser_skip_statement(parser);
}

static const statement_form forms[] = {
    {"SET", TSQL_SET_VARIABLE, parse_set},
    {"IF", TSQL_IF, parse_if},
    {"INSERT", TSQL_INSERT, parse_insert},
    {"UPDATE STATISTICS", TSQL_TUNE, parse_other},
    {"UPDATE", TSQL_UPDATE, parse_update},
    {"DELETE", TSQL_DELETE, parse_delete},
    {"MERGE", TSQL_MERGE, parse_merge},
    {"TRUNCATE TABLE", TSQL_TRUNCATE, parse_object},
    {"COPY INTO", TSQL_COPY_INTO, parse_copy_into},
    {"BULK INSERT", TSQL_BULK_INSERT, parse_bulk_insert},
    {"CREATE", TSQL_OTHER, parse_create},
    {"ALTER", TSQL_OTHER, parse_alter},
    {"DROP STATISTICS", TSQL_TUNE, parse_other},
    {"DROP", TSQL_DROP, parse_drop},
    {"RENAME OBJECT", TSQL_RENAME, parse_rename},
    {"ENABLE TRIGGER", TSQL_ALTER_TABLE, parse_trigger_switch},
    {"DISABLE TRIGGER", TSQL_ALTER_TABLE, parse_trigger_switch},
    {"GRANT", TSQL_GRANT, parse_grant},
    {"DENY", TSQL_GRANT, parse_grant},
    {"REVOKE", TSQL_GRANT, parse_grant},
    {"EXECUTE AS", TSQL_EXECUTE_AS, parse_execute_as},
    {"EXEC AS", TSQL_EXECUTE_AS, parse_execute_as},
    {"REVERT", TSQL_REVERT},
    {"EXECUTE", TSQL_EXECUTE, parse_execute},
    {"EXEC", TSQL_EXECUTE, parse_execute},
    {"BEGIN TRANSACTION", TSQL_BEGIN_TRANSACTION, parse_transaction},
    {"BEGIN TRAN", TSQL_BEGIN_TRANSACTION, parse_transaction},
    {"COMMIT", TSQL_COMMIT, parse_transaction},
    {"ROLLBACK", TSQL_ROLLBACK, parse_transaction},
    {"SAVE", TSQL_SAVE_TRANSACTION, parse_transaction},
    {"BEGIN TRY", TSQL_TRY, parse_try},
    {"BEGIN", TSQL_BLOCK, parse_block},
    {"DECLARE", TSQL_DECLARE, parse_declare},
    {"WHILE", TSQL_WHILE, parse_while},
    {"BREAK", TSQL_BREAK},
    {"CONTINUE", TSQL_CONTINUE},
    {"RETURN", TSQL_RETURN, parse_return},
    {"GOTO", TSQL_GOTO, parse_one_name},
    {"THROW", TSQL_THROW, parse_arguments},
    {"RAISERROR", TSQL_RAISE, parse_raise},
    {"PRINT", TSQL_PRINT, parse_one_value},
    {"WAITFOR", TSQL_WAIT, parse_wait},
    {"OPEN MASTER KEY", TSQL_OTHER, parse_other},
    {"OPEN SYMMETRIC KEY", TSQL_OTHER, parse_other},
    {"CLOSE SYMMETRIC KEY", TSQL_OTHER, parse_other},
    {"OPEN", TSQL_OPEN_CURSOR, parse_one_name},
    {"FETCH", TSQL_FETCH, parse_fetch},
    {"CLOSE", TSQL_CLOSE_CURSOR, parse_one_name},
    {"DEALLOCATE", TSQL_DEALLOCATE_CURSOR, parse_one_name},
    {"USE", TSQL_USE, parse_one_name},
    {"DBCC", TSQL_DBCC, parse_dbcc},
    {"CHECKPOINT", TSQL_TUNE},
    {"BACKUP", TSQL_OTHER, parse_other},
    {"RESTORE", TSQL_OTHER, parse_other},
    {"KILL", TSQL_OTHER, parse_other},
    {"RECONFIGURE", TSQL_OTHER, parse_other},
};

bool parse_form(tsql_parser *parser, const statement_form *choices, size_t count,
                tsql_statement *statement) {
    for (const statement_form *form = choices; form < choices + count; form++) {
        if (parser_accept(parser, form->words)) {
            statement->kind = form->kind;
            statement->text = form->words;
            if (form->rule) {
                form->rule(parser, statement);
            }
            return true;
        }
    }
    return false;
}

static void parse_after_common_tables(tsql_parser *parser, tsql_statement *statement) {
    tsql_common_table *with = parse_common_tables(parser);
    if (parser_at(parser, "SELECT") || parser_at(parser, "(")) {
        parse_select(parser, statement);
        statement->query->with = with;
    } else if (parse_form(parser, forms, ARRAY_LENGTH(forms), statement) &&
               statement->kind <= TSQL_MERGE) {
        statement->with = with;
    } else {
        parser_unexpected(parser, "SELECT, INSERT, UPDATE, DELETE or MERGE");
    }
}

static bool begins_batch(const tsql_parser *parser) {
    for (const tsql_token *token = parser_peek(parser, 0);
         (void *)token > (void *)parser->tokens->data;) {
        if (*(--token)->key != ';') {
            return token->kind == TOKEN_GO;
        }
    }
    return true;
}

static void choose_statement(tsql_parser *parser, tsql_statement *statement) {
    bool is_first = begins_batch(parser);
    bool is_name = token_is_name(parser_peek(parser, 0));
    if (is_name && g_str_equal(parser_peek(parser, 1)->key, ":")) {
        statement->kind = TSQL_LABEL;
        statement->text = parser_next(parser)->text;
        parser_next(parser);
    } else if (parser_at(parser, "WITH")) {
        parse_after_common_tables(parser, statement);
    } else if (parser_at_query(parser, 0)) {
        parse_select(parser, statement);
    } else if (parse_form(parser, forms, ARRAY_LENGTH(forms), statement)) {
        if (statement->kind >= TSQL_CREATE_VIEW && statement->kind <= TSQL_CREATE_TRIGGER &&
            !is_first) {
            parser_fail_at(parser, statement->place, 111,
                           "A view, procedure, function or trigger must be the first statement "
                           "in a query batch: put GO before it.");
        }
    } else if (is_name && is_first) { // A batch may begin with a procedure's name alone.
        statement->kind = TSQL_EXECUTE;
        parse_execute(parser, statement);
    } else {
        parser_unexpected(parser, "a statement");
    }
}

tsql_statement *parse_statement(tsql_parser *parser) {
    parser_descend(parser);
    const tsql_token *first = parser_peek(parser, 0);
    tsql_statement *statement = NEW_NODE(parser, tsql_statement);
    statement->place = first->place;
    choose_statement(parser, statement);
    statement->source = parser_source_since(parser, first);
    parser_ascend(parser);
    return statement;
}
