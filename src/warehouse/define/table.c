// CREATE TABLE, tables that a query fills, and table variables.
#include "warehouse/define/define.h"

weft_status define_check_options(const tsql_option *options, weft_error *err) {
    // These say how a server lays rows out, which changes no answer.
    static const char *const harmless[] = {"DISTRIBUTION",    "HEAP",
                                           "CLUSTER",         "PARTITION",
                                           "ORDER",           "DATA_COMPRESSION",
                                           "XML_COMPRESSION", "MEMORY_OPTIMIZED",
                                           "DURABILITY",      "LOCK_ESCALATION",
                                           "LOCATION",        "LABEL",
                                           "MAXDOP",          "MAXRECURSION",
                                           "RECOMPILE"};
    for (const tsql_option *option = options; option; option = option->next) {
        bool is_harmless =
            g_ascii_strcasecmp(tsql_option_text(option, option->name, ""), "OFF") == 0;
        for (size_t i = 0; i < ARRAY_LENGTH(harmless); i++) {
            is_harmless |= g_str_has_prefix(option->name, harmless[i]);
        }
        if (!is_harmless) {
            return error_set(err, WEFT_UNSUPPORTED, "the table option %s is not supported",
                             option->name);
        }
    }
    return WEFT_OK;
}

static weft_status create(table_draft *draft, const catalog_object **out, weft_error *err) {
    bool stores = false;
    for (size_t i = 0; i < draft->table.column_count; i++) {
        stores |= !draft->columns[i].computed;
    }
    if (!stores) {
        return REFUSE(err, 1933,
                      "The table '%s' must have at least one column that is not computed.",
                      draft->table.name);
    }
    if (draft->table.schema && json_member(draft->run->session->binding, "lakehouse")) {
        return error_set(err, WEFT_INVALID, "T-SQL cannot create the table '%s' in a lakehouse",
                         draft->table.name);
    }
    return catalog_create_table(draft->store, &draft->table, draft->run->session->frame->depth, out,
                                err);
}

static bool is_identity_call(const tsql_item *item) {
    return item->value->kind == TSQL_CALL && g_strcmp0(item->value->text, "IDENTITY") == 0;
}

// A copy of the query in which a number stands for any call of IDENTITY, which becomes *call.
static const tsql_query *without_identity(statement_run *run, const tsql_query *query,
                                          const tsql_item **call) {
    static tsql_expression zero = {.kind = TSQL_NUMBER, .text = "0"};
    tsql_query *copy = ARENA_NEW(run->memory, tsql_query, 1);
    *copy = *query;
    for (tsql_item **link = &copy->items; *link; link = &(*link)->next) {
        const tsql_item *item = *link;
        *link = ARENA_NEW(run->memory, tsql_item, 1);
        **link = *item;
        if (is_identity_call(item) && !*call) {
            (*link)->value = &zero;
            *call = item;
        }
    }
    return copy;
}

static weft_status read_identity(statement_run *run, const tsql_expression *call,
                                 catalog_column *column, weft_error *err) {
    *column =
        (catalog_column){.name = column->name, .is_identity = true, .seed = 1, .increment = 1};
    TRY(bind_type(&(binder_scope){.run = run}, &call->type, 1, &column->type, err));
    if (call->count >= 2) {
        TRY(define_integer(run, call->arguments[0], &column->seed, err));
        TRY(define_integer(run, call->arguments[1], &column->increment, err));
    }
    return WEFT_OK;
}

// SELECT INTO keeps an identity column that it selects once, from one table and as it stands.
static bool inherits_identity(const tsql_statement *syntax, const bound_query *rows) {
    const tsql_query *query = syntax->query;
    size_t identities = 0;
    for (size_t i = 0; i < rows->column_count; i++) {
        identities += rows->columns[i].stored && rows->columns[i].stored->is_identity;
    }
    return syntax->kind == TSQL_SELECT && query->kind == TSQL_SELECT_QUERY && query->from &&
           query->from->kind != TSQL_JOIN && !query->group_count && identities == 1;
}

static weft_status add_selected(table_draft *draft, const bound_query *rows, const tsql_item *call,
                                weft_error *err) {
    const tsql_statement *syntax = draft->run->syntax;
    const tsql_word *alias = syntax->kind == TSQL_SELECT ? NULL : syntax->columns;
    bool inherits = inherits_identity(syntax, rows);
    for (size_t i = 0; i < rows->column_count; i++, alias = alias ? alias->next : NULL) {
        const catalog_column *stored = rows->columns[i].stored;
        catalog_column column = draft_column_for(&rows->columns[i]);
        column.name = alias ? alias->text : column.name;
        if (!column.name || !column.name[0]) {
            return REFUSE(err, 1038,
                          "Column %zu has no name. Each column of a new table must have one.",
                          i + 1);
        }
        if (call && g_strcmp0(column.name, call->alias) == 0) {
            TRY(read_identity(draft->run, call->value, &column, err));
        } else if (inherits && stored && stored->is_identity) {
            column = *stored;
            column.name = rows->columns[i].name;
        }
        TRY(draft_add_column(draft, column, err));
    }
    return alias ? REFUSE(err, 8159,
                          "The query has fewer columns than were specified in the column list.")
                 : WEFT_OK;
}

weft_status define_select_into(statement_run *run, weft_error *err) {
    table_draft draft = draft_begin(run, &(catalog_object){.kind = CATALOG_TABLE});
    const tsql_item *call = NULL;
    const catalog_object *table = NULL;
    bound_query rows;
    TRY(define_place(run, &run->syntax->name, "CREATE TABLE", &draft.table, err));
    TRY(bind_query(&(binder_scope){.run = run}, without_identity(run, run->syntax->query, &call),
                   &rows, err));
    TRY(add_selected(&draft, &rows, call, err));
    TRY(create(&draft, &table, err));
    return modify_fill_table(run, table, &rows, !call, err);
}

weft_status define_table(statement_run *run, weft_error *err) {
    TRY(define_check_options(run->syntax->options, err));
    if (run->syntax->query) {
        return define_select_into(run, err);
    }
    table_draft draft = draft_begin(run, &(catalog_object){.kind = CATALOG_TABLE});
    const catalog_object *table = NULL;
    TRY(define_place(run, &run->syntax->name, "CREATE TABLE", &draft.table, err));
    TRY(draft_add(&draft, run->syntax->table, err));
    run->session->row_count = 0;
    return create(&draft, &table, err);
}

weft_status define_variable_table(statement_run *run, const tsql_variable *variable,
                                  const catalog_object **out, weft_error *err) {
    store_connection *store = run->session->store;
    const catalog_object *type =
        variable->table ? NULL : define_find_type(run, &variable->type.name);
    if (!variable->table && (!type || !json_flag(type->details, "isTable", false))) {
        return REFUSE(err, 2715, "Cannot find data type %s.",
                      tsql_name_text(&variable->type.name, run->memory));
    }
    table_draft draft =
        draft_begin(run, &(catalog_object){.kind = CATALOG_TABLE, .name = variable->name});
    TRY(draft_add(&draft, type ? type->syntax->result->table : variable->table, err));
    if (store_in_transaction(store)) {
        return create(&draft, out, err);
    }
    if (create(&draft, out, err) != WEFT_OK) {
        store_rollback(store);
        return err->code;
    }
    return store_commit(store, err);
}
