// What a statement changes: a table, named as itself or through an alias, a view or a common table.
#include "warehouse/modify/internal.h"

row_change change_begin(statement_run *run, const char *verb, unsigned events) {
    return (row_change){run, verb, events, .scope = {.run = run}, .identity = {.is_null = true}};
}

static bool is_private_name(const tsql_name *name) {
    return name->object[0] == '@' || (name->object[0] == '#' && name->object[1] != '#');
}

// The table of FROM that the target names by its alias or its own name; *index counts those before.
static const tsql_source *find_exposed(store_connection *store, const tsql_source *from,
                                       const char *name, size_t *index) {
    if (from && from->kind == TSQL_JOIN) {
        const tsql_source *found = find_exposed(store, from->left, name, index);
        return found ? found : find_exposed(store, from->right, name, index);
    }
    const char *exposed = !from ? NULL : from->alias ? from->alias : from->name.object;
    if (exposed && catalog_names_match(store, exposed, name)) {
        return from;
    }
    ++*index;
    return NULL;
}

static weft_status begin_writing(const row_change *change, bool is_private, weft_error *err) {
    store_connection *store = change->run->session->store;
    TRY(is_private ? WEFT_OK : store_take_turn(store, err));
    return change->is_whole ? WEFT_OK : store_begin_private(store, err);
}

weft_status change_open(row_change *change, weft_error *err) {
    const tsql_statement *syntax = change->run->syntax;
    store_connection *store = change->run->session->store;
    size_t index = 0;
    const tsql_source *aliased =
        syntax->name.schema || syntax->kind == TSQL_MERGE
            ? NULL
            : find_exposed(store, syntax->from, syntax->name.object, &index);
    bool is_private =
        is_private_name(aliased && aliased->kind == TSQL_NAMED ? &aliased->name : &syntax->name);
    for (const tsql_output *output = syntax->output; output; output = output->next) {
        is_private &= !output->into.object || is_private_name(&output->into);
    }
    bool reads = syntax->with || syntax->from || syntax->output ||
                 (syntax->query && syntax->query->kind != TSQL_VALUES);
    tsql_visit_statement(syntax,
                         &(tsql_visitor){.expression = modify_find_reading, .data = &reads});
    change->is_whole = change->run->owns_transaction && !reads;
    // A common table may lead to either kind, and asks for the turn once that is known.
    TRY(begin_writing(change, is_private || syntax->with, err));
    change->output = syntax->output;
    return bind_common_tables(&change->scope, syntax->with, err);
}

weft_status change_require(const row_change *change, const catalog_object *object,
                           const catalog_object *through, weft_error *err) {
    static const char *const permissions[] = {
        [EVENT_INSERT] = "INSERT", [EVENT_UPDATE] = "UPDATE", [EVENT_DELETE] = "DELETE"};
    for (unsigned event = EVENT_INSERT; event <= EVENT_DELETE; event <<= 1) {
        if (change->events & event) {
            TRY(security_require(change->run->session, permissions[event], object, through, err));
        }
    }
    return WEFT_OK;
}

static void release_array(void *array) {
    g_ptr_array_unref(array);
}

static weft_status take_table(row_change *change, const catalog_object *table, weft_error *err) {
    statement_run *run = change->run;
    store_connection *store = run->session->store;
    if (table->storage && table->storage[0] == '(') {
        return REFUSE(err, 286, "The logical tables INSERTED and DELETED cannot be updated.");
    }
    TRY(begin_writing(change, catalog_is_private(table), err));
    change->table = table;
    change->dependents = statement_keep(run, catalog_dependents(store, table), release_array);
    change->is_set = ARENA_NEW(run->memory, bool, table->column_count);
    change->has_blanks = ARENA_NEW(run->memory, int, table->column_count);
    unsigned covered = 0;
    for (guint i = 0; i < change->dependents->len; i++) {
        for (unsigned event = EVENT_INSERT; event <= EVENT_DELETE; event <<= 1) {
            covered |=
                trigger_is_due(change, change->dependents->pdata[i], event & change->events, true)
                    ? event
                    : 0;
        }
    }
    change->is_instead = covered != 0;
    return covered && covered != change->events
               ? REFUSE(err, 5316,
                        "The target '%s' of the MERGE statement has an INSTEAD OF trigger on some, "
                        "but not all, of its actions.",
                        table->name)
               : WEFT_OK;
}

weft_status change_set_table(row_change *change, const catalog_object *table, weft_error *err) {
    bound_source *source = ARENA_NEW(change->run->memory, bound_source, 1);
    TRY(take_table(change, table, err));
    TRY(bind_table_row(&change->scope, table, "t", source, err));
    change->scope.sources = source;
    change->scope.source_count = 1;
    change->row_id = source->row_id;
    return WEFT_OK;
}

static bool is_common_table(const row_change *change, const tsql_name *name) {
    for (const tsql_common_table *with = change->run->syntax->with; with; with = with->next) {
        if (!name->schema &&
            catalog_names_match(change->run->session->store, with->name, name->object)) {
            return true;
        }
    }
    return false;
}

// *out is NULL for a common table or a derived one.
static weft_status object_of(const row_change *change, const tsql_source *source,
                             const catalog_object **out, weft_error *err) {
    *out = NULL;
    return source->kind != TSQL_NAMED || is_common_table(change, &source->name)
               ? WEFT_OK
               : bind_object(&change->scope, &source->name, out, err);
}

typedef struct {
    const catalog_object *object;
    size_t seen, matches, index;
    bool is_settled; // By one that has no alias.
} mention_search;

static weft_status find_mentions(const row_change *change, const tsql_source *from,
                                 mention_search *search, weft_error *err) {
    if (from->kind == TSQL_JOIN) {
        TRY(find_mentions(change, from->left, search, err));
        return find_mentions(change, from->right, search, err);
    }
    const catalog_object *object = NULL;
    g_auto(weft_error) outside = {0}; // What can only be read is not the target.
    if (object_of(change, from, &object, &outside) != WEFT_OK) {
        object = NULL;
    }
    bool is_same = search->object
                       ? object == search->object
                       : from->kind == TSQL_NAMED && !object &&
                             catalog_names_match(change->run->session->store, from->name.object,
                                                 change->run->syntax->name.object);
    if (is_same && !search->is_settled) {
        search->matches = from->alias ? search->matches + 1 : 1;
        search->index = search->seen;
        search->is_settled = !from->alias;
    }
    search->seen++;
    return WEFT_OK;
}

weft_status change_refuse_missing(const row_change *change, const tsql_name *name,
                                  weft_error *err) {
    statement_run *run = change->run;
    const char *text = tsql_name_text(name, run->memory);
    if (name->server || (name->database && name->object[0] != '#' &&
                         !names_match(name->database, run->session->name, MATCH_ANY_CASE))) {
        return error_set(
            err, WEFT_UNSUPPORTED,
            "'%s' lies in another database, and only a connection to that can change it", text);
    }
    if (name->object[0] == '@') {
        return REFUSE(err, 1087, "Must declare the table variable \"%s\".", text);
    }
    tsql_error(err, WEFT_NOT_FOUND, 208, "Invalid object name '%s'.", text);
    return WEFT_NOT_FOUND;
}

// Finds the target among the tables of *from, or adds it to them.
static weft_status place_target(row_change *change, const tsql_source *named,
                                const tsql_source **from, const catalog_object **object,
                                weft_error *err) {
    statement_run *run = change->run;
    const tsql_source *exposed =
        named->name.schema
            ? NULL
            : find_exposed(run->session->store, *from, named->name.object, &change->target);
    if (exposed && (exposed->alias || !exposed->name.schema)) {
        return object_of(change, exposed, object, err);
    }
    TRY(object_of(change, named, object, err));
    if (!*object && exposed) {
        return object_of(change, exposed, object, err);
    }
    if (!*object && !is_common_table(change, &named->name)) {
        return change_refuse_missing(change, &named->name, err);
    }
    mention_search search = {*object};
    if (*from) {
        TRY(find_mentions(change, *from, &search, err));
    }
    if (search.matches > 1) {
        return REFUSE(err, 8154, "The table '%s' is ambiguous.", named->name.object);
    }
    change->target = search.index;
    if (search.matches == 0) {
        tsql_source *joined = ARENA_NEW(run->memory, tsql_source, 2);
        joined[0] = *named;
        joined[1] = (tsql_source){TSQL_JOIN, .join = TSQL_CROSS, .left = joined,
                                  .right = (tsql_source *)*from};
        *from = &joined[*from != NULL];
    }
    return WEFT_OK;
}

static int position_of(const row_change *change, const char *name) {
    const bound_source *target = &change->scope.sources[change->target];
    for (size_t i = 0; i < target->column_count; i++) {
        if (catalog_names_match(change->run->session->store, target->columns[i].name, name)) {
            return (int)i;
        }
    }
    return -1;
}

// Through a view that joins, the columns say which table is meant.
static weft_status find_base_table(row_change *change, const tsql_word *columns, weft_error *err) {
    const bound_source *target = &change->scope.sources[change->target];
    const catalog_object *table = target->table;
    change->row_id = target->row_id;
    bool has_rows = false;
    for (size_t i = 0; i < target->column_count; i++) {
        has_rows |= target->columns[i].row_id != NULL;
    }
    int first =
        columns && !(change->events & EVENT_DELETE) ? position_of(change, columns->text) : -1;
    if (!change->row_id && first >= 0) {
        table = target->columns[first].table;
        change->row_id = target->columns[first].row_id;
    }
    if (table && change->row_id) {
        return take_table(change, table, err);
    }
    return has_rows
               ? REFUSE(err, first >= 0 ? 4406 : 4405,
                        "View or function '%s' is not updatable because the modification affects "
                        "multiple base tables, or a derived field.",
                        target->name.object)
               : REFUSE(err, 4403,
                        "Cannot update the view or function '%s' because it contains aggregates, "
                        "or a DISTINCT or GROUP BY clause, or PIVOT or UNPIVOT operator.",
                        target->name.object);
}

weft_status change_bind_target(row_change *change, const char *alias, const tsql_source *from,
                               const tsql_word *columns, const char **sql, weft_error *err) {
    statement_run *run = change->run;
    const catalog_object *module = run->session->frame->module;
    const catalog_object *object = NULL;
    bool has_from = from != NULL;
    TRY(place_target(change, &(tsql_source){TSQL_NAMED, .alias = alias, .name = run->syntax->name},
                     &from, &object, err));
    if (object && object->kind == CATALOG_EXTERNAL_TABLE) {
        return REFUSE(err, 46519, "DML Operations are not supported with external tables.");
    }
    if (object) {
        TRY(change_require(change, object, module, err));
    }
    if (object && object->kind == CATALOG_TABLE && !has_from) {
        TRY(change_set_table(change, object, err));
        bound_source *source = (bound_source *)change->scope.sources;
        source->name =
            alias ? (tsql_name){.object = alias}
                  : (tsql_name){.schema = object->schema, .object = run->syntax->name.object};
        *sql = statement_print(run, "%s AS t", object->storage);
        return WEFT_OK;
    }
    TRY(store_begin_private(run->session->store, err));
    change->scope.wants_row_ids = true;
    TRY(bind_from(&change->scope, from, sql, err));
    change->scope.wants_row_ids = false;
    if (object && object->kind == CATALOG_VIEW) {
        TRY(take_table(change, object, err));
    }
    if (change->is_instead) {
        return WEFT_OK;
    }
    TRY(find_base_table(change, columns, err));
    return change_require(change, change->table,
                          object && object->kind == CATALOG_VIEW ? object : module, err);
}

weft_status change_column_at(const row_change *change, size_t position, size_t *out,
                             weft_error *err) {
    const bound_source *target = &change->scope.sources[change->target];
    const bound_column *column = &target->columns[position];
    if (change->table->kind == CATALOG_VIEW) {
        int index = table_column_named(change->run->session->store, change->table, column->name);
        *out = (size_t)index;
        return index < 0 ? REFUSE(err, 207, "Invalid column name '%s'.", column->name) : WEFT_OK;
    }
    if (!column->stored) {
        return REFUSE(err, 4406,
                      "Update or insert of view or function '%s' failed because it contains a "
                      "derived or constant field.",
                      target->name.object);
    }
    if (column->table->id != change->table->id) {
        return REFUSE(err, 4405,
                      "View or function '%s' is not updatable because the modification affects "
                      "multiple base tables.",
                      target->name.object);
    }
    *out = (size_t)table_column_by_id(change->table, column->stored->id);
    return WEFT_OK;
}

weft_status change_column_named(const row_change *change, const char *name, size_t *out,
                                weft_error *err) {
    int position = position_of(change, name);
    if (position < 0) {
        return REFUSE(err, 207, "Invalid column name '%s'.", name);
    }
    TRY(change_column_at(change, (size_t)position, out, err));
    return change->table->columns[*out].computed
               ? REFUSE(err, 271,
                        "The column \"%s\" cannot be modified because it is a computed column.",
                        name)
               : WEFT_OK;
}

weft_status change_limit(const row_change *change, const tsql_top *top, const char **out,
                         weft_error *err) {
    statement_run *run = change->run;
    int64_t most =
        run->session->settings.most_rows > 0 ? run->session->settings.most_rows : INT64_MAX;
    *out = "";
    if (top && top->count) {
        const bound_expression *bound = NULL;
        tsql_value count;
        TRY(bind_expression(&(binder_scope){.run = run}, top->count, &bound, err));
        tsql_type type =
            top->percent ? (tsql_type){TSQL_TYPE_FLOAT} : (tsql_type){TSQL_TYPE_BIGINT};
        TRY(bind_convert(run, bound, type, CONVERT_IMPLICITLY, &bound, err));
        TRY(bound_evaluate(run, bound, &count, err));
        if (count.is_null ||
            (top->percent ? count.real < 0 || count.real > 100 : count.integer < 0)) {
            return REFUSE(err, top->percent ? 1031 : 1014,
                          "A TOP clause contains an invalid value.");
        }
        if (top->percent) {
            *out = statement_print(
                run, " QUALIFY row_number() OVER () <= ceil(count(*) OVER () * %s / 100)",
                bound_text(run, bound_constant(run, count)));
        } else {
            most = MIN(most, count.integer);
        }
    }
    *out = most < INT64_MAX ? statement_print(run, "%s LIMIT %" G_GINT64_FORMAT, *out, most) : *out;
    return WEFT_OK;
}
