// Changing a table by making it anew, so that its columns end in the project's order.
#include "warehouse/deploy/internal.h"

#include <inttypes.h>

struct kept_table {
    const catalog_object *old;
    const char *name; // Quoted, like `rows`.
    const char *rows; // A temporary table.
    bool has_identity;
    int64_t identity;
};

static const char *quote_part(statement_run *run, const char *name) {
    g_autoptr(GString) text = g_string_new(NULL);
    tsql_write_name(text, name);
    return statement_print(run, "%s", text->str);
}

static const char *quote_table(statement_run *run, const catalog_object *table) {
    return statement_print(run, "%s.%s", quote_part(run, table->schema),
                           quote_part(run, table->name));
}

// The project adds them again.
static weft_status drop_keys_to(statement_run *run, const catalog_object *table, weft_error *err) {
    g_autoptr(GPtrArray) dependents = catalog_dependents(run->session->store, table);
    for (guint i = 0; i < dependents->len; i++) {
        const catalog_object *other = dependents->pdata[i];
        for (size_t k = 0; k < other->constraint_count; k++) {
            const catalog_constraint *key = &other->constraints[k];
            if (key->kind == TSQL_FOREIGN_KEY && key->referenced_table == table->id) {
                TRY(deploy_run_text(run,
                                    statement_print(run, "ALTER TABLE %s DROP CONSTRAINT %s",
                                                    quote_table(run, other),
                                                    quote_part(run, key->name)),
                                    err));
            }
        }
    }
    return WEFT_OK;
}

weft_status rebuild_set_aside(statement_run *run, const catalog_object *table, kept_table **out,
                              weft_error *err) {
    kept_table *kept = *out = ARENA_NEW(run->memory, kept_table, 1);
    *kept = (kept_table){table, quote_table(run, table),
                         statement_print(run, "#kept%" PRId64, table->id)};
    for (size_t i = 0; i < table->column_count; i++) {
        TRY(table->columns[i].is_identity
                ? store_current_identity(run->session->store, table, &kept->has_identity,
                                         &kept->identity, err)
                : WEFT_OK);
    }
    TRY(drop_keys_to(run, table, err));
    return deploy_run_text(run,
                           statement_print(run, "SELECT * INTO %s FROM %s DROP TABLE %s",
                                           kept->rows, kept->name, kept->name),
                           err);
}

static weft_status holds(statement_run *run, const char *condition, bool *out, weft_error *err) {
    tsql_expression *syntax = NULL;
    tsql_value value;
    TRY(tsql_parse_expression(condition, true, run->memory, &syntax, err));
    TRY(statement_evaluate(run, syntax, &value, err));
    *out = !value.is_null && value.integer;
    return WEFT_OK;
}

static weft_status refuse_loss(statement_run *run, const kept_table *kept, const char *condition,
                               const char *what, weft_error *err) {
    bool loses = false;
    TRY(holds(run, condition, &loses, err));
    if (!loses) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_INVALID, "the new definition of %s would lose %s", kept->name, what);
    return error_hint(err, "nothing has changed; clear those values first, in the project's "
                           "pre-deployment script, or use a new data folder");
}

static const catalog_column *find_column(const catalog_object *table, const char *name) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (names_match(table->columns[i].name, name, MATCH_ANY_CASE)) {
            return &table->columns[i];
        }
    }
    return NULL;
}

static weft_status copy_rows(statement_run *run, const kept_table *kept,
                             const catalog_object *table, weft_error *err) {
    g_autoptr(GString) old = g_string_new(NULL);
    g_autoptr(GString) new = g_string_new(NULL);
    for (size_t i = 0; i < kept->old->column_count; i++) {
        const catalog_column *column = &kept->old->columns[i];
        const catalog_column *successor = find_column(table, column->name);
        const char *name = quote_part(run, column->name);
        if (successor && !successor->computed) {
            g_string_append_printf(old, "%s%s", old->len ? ", " : "", name);
            g_string_append_printf(new, "%s%s", new->len ? ", " : "",
                                   quote_part(run, successor->name));
            run->session->settings.identity_insert |= successor->is_identity ? table->id : 0;
        } else if (!column->computed) {
            TRY(refuse_loss(run, kept,
                            statement_print(run, "EXISTS (SELECT 1 FROM %s WHERE %s IS NOT NULL)",
                                            kept->rows, name),
                            statement_print(run, "the values of its column %s", name), err));
        }
    }
    if (old->len == 0) {
        return WEFT_OK;
    }
    const char *rows = statement_print(run, "SELECT %s FROM %s", old->str, kept->rows);
    TRY(deploy_run_text(run, statement_print(run, "INSERT %s (%s) %s", kept->name, new->str, rows),
                        err));
    return refuse_loss(
        run, kept,
        statement_print(run, "EXISTS (%s EXCEPT SELECT %s FROM %s)", rows, new->str, kept->name),
        "digits or characters of its values", err);
}

// Permissions name an object by its id.
static weft_status move_permissions(store_connection *store, int64_t from, int64_t to,
                                    weft_error *err) {
    const GPtrArray *objects = catalog_objects(store);
    for (guint i = 0; i < objects->len; i++) {
        catalog_object principal = *(const catalog_object *)objects->pdata[i];
        if (principal.kind != CATALOG_PRINCIPAL) {
            continue;
        }
        g_autoptr(json_object) details = json_copy(principal.details);
        JSON_EACH_ITEM (permission, json_member(details, "permissions")) {
            if (json_integer(permission, "on", 0) == from) {
                json_set_integer(permission, "on", to);
            }
        }
        principal.details = details;
        TRY(catalog_put(store, &principal, NULL, err));
    }
    return WEFT_OK;
}

weft_status rebuild_restore(statement_run *run, const kept_table *kept, weft_error *err) {
    store_connection *store = run->session->store;
    const catalog_object *table =
        catalog_find(store, CATALOG_TABLE, kept->old->schema, kept->old->name);
    if (copy_rows(run, kept, table, err) != WEFT_OK) {
        error_present(err);
        return error_context(err, "while keeping the rows of %s", kept->name);
    }
    if (run->session->settings.identity_insert && kept->has_identity) {
        TRY(store_pass_identity(store, table, kept->identity, err));
    }
    run->session->settings.identity_insert = 0;
    TRY(move_permissions(store, kept->old->id, table->id, err));
    return deploy_run_text(run, statement_print(run, "DROP TABLE %s", kept->rows), err);
}
