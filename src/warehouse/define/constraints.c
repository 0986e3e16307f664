// Constraints and indexes. An index is only recorded, and a unique one is kept as a key is.
#include "warehouse/define/define.h"

static bool is_key(const catalog_constraint *constraint) {
    return constraint->kind == TSQL_PRIMARY_KEY || constraint->kind == TSQL_UNIQUE;
}

int draft_find_constraint(const table_draft *draft, const char *name, bool is_index) {
    for (size_t i = 0; i < draft->table.constraint_count; i++) {
        const catalog_constraint *constraint = &draft->constraints[i];
        if ((is_index ? constraint->is_index || is_key(constraint) : !constraint->is_index) &&
            catalog_names_match(draft->store, constraint->name, name)) {
            return (int)i;
        }
    }
    return -1;
}

static weft_status name_constraint(table_draft *draft, const char *name, catalog_constraint *out,
                                   weft_error *err) {
    static const char *const prefixes[] = {"PK", "UQ", "FK", "CK", "DF", "IX"};
    const catalog_object *table = &draft->table;
    if (!name) {
        g_autofree char *start =
            g_utf8_substring(table->name, 0, MIN(g_utf8_strlen(table->name, -1), 8));
        out->name = statement_print(draft->run, "%s__%s__%08X%08X", prefixes[out->kind], start,
                                    g_random_int(), g_random_int());
        return WEFT_OK;
    }
    out->name = name;
    if (draft_find_constraint(draft, name, out->is_index) >= 0) {
        return REFUSE(err,
                      out->is_index ? 1913
                      : table->id   ? 2714
                                    : 8168,
                      "There is already %s named '%s' on the table '%s'.",
                      out->is_index ? "an index" : "a constraint", name, table->name);
    }
    return out->is_index || !table->schema
               ? WEFT_OK
               : define_check_free(draft->run, CATALOG_TABLE, table->schema, name, err);
}

static weft_status find_columns(table_draft *draft, const catalog_object *table,
                                const tsql_word *names, int number, const int **out, size_t *count,
                                weft_error *err) {
    int *ids = ARENA_NEW(draft->run->memory, int, table->column_count);
    *out = ids;
    *count = 0;
    for (const tsql_word *name = names; name; name = name->next) {
        int index = table_column_named(draft->store, table, name->text);
        if (index < 0) {
            return REFUSE(err, number, "Column name '%s' does not exist in the table '%s'.",
                          name->text, table->name);
        }
        for (size_t i = 0; i < *count; i++) {
            if (ids[i] == table->columns[index].id) {
                return REFUSE(err, 1909, "Column name '%s' is listed more than once.", name->text);
            }
        }
        ids[(*count)++] = table->columns[index].id;
    }
    return WEFT_OK;
}

static const catalog_column *column_of(const catalog_object *table, int id) {
    return &table->columns[table_column_by_id(table, id)];
}

static const catalog_constraint *primary_key_of(const catalog_object *table) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        if (table->constraints[i].kind == TSQL_PRIMARY_KEY) {
            return &table->constraints[i];
        }
    }
    return NULL;
}

static weft_status check_key(table_draft *draft, const tsql_constraint *syntax,
                             catalog_constraint *key, weft_error *err) {
    const catalog_object *table = &draft->table;
    bool is_primary = key->kind == TSQL_PRIMARY_KEY;
    if (is_primary && primary_key_of(table)) {
        return REFUSE(err, table->id ? 1779 : 8110,
                      "Table '%s' already has a primary key defined on it.", table->name);
    }
    for (size_t i = 0; i < key->count; i++) {
        const catalog_column *column = column_of(table, key->columns[i]);
        if (is_primary && column->nullable) {
            return REFUSE(
                err, 8111,
                "Cannot define PRIMARY KEY constraint on nullable column '%s' in table '%s'.",
                column->name, table->name);
        }
        if (column->type.size == TSQL_MAX_SIZE && !key->is_not_enforced) {
            return REFUSE(err, 1919,
                          "Column '%s' in table '%s' is of a type that is invalid for use as a key "
                          "column in an index.",
                          column->name, table->name);
        }
    }
    const tsql_option *ignores = tsql_find_option(syntax->options, "IGNORE_DUP_KEY");
    key->ignores_duplicates =
        ignores && g_ascii_strcasecmp(tsql_option_text(ignores, ignores->name, "ON"), "ON") == 0;
    return WEFT_OK;
}

static weft_status check_default(table_draft *draft, const tsql_constraint *syntax,
                                 const catalog_constraint *fallback, weft_error *err) {
    if (fallback->count != 1) {
        return REFUSE(err, 142, "Incorrect syntax for definition of the 'TABLE' constraint.");
    }
    const catalog_column *column = column_of(&draft->table, fallback->columns[0]);
    if (column->is_identity || column->computed) {
        return REFUSE(err, column->computed ? 1752 : 1754,
                      "Defaults cannot be created on the %s column '%s'.",
                      column->computed ? "computed" : "identity", column->name);
    }
    for (size_t i = 0; i < draft->table.constraint_count; i++) {
        const catalog_constraint *other = &draft->constraints[i];
        if (other->kind == TSQL_DEFAULT_VALUE && other->columns[0] == column->id) {
            return REFUSE(err, 1781, "Column '%s' already has a DEFAULT bound to it.",
                          column->name);
        }
    }
    const bound_expression *value = NULL;
    table_draft no_columns = {draft->run, draft->store};
    weft_status status = draft_bind(&no_columns, syntax->value, false, &value, err);
    err->server.number = err->server.number == 207 ? 128 : err->server.number;
    return status;
}

static bool has_columns(const catalog_constraint *key, const int *ids, size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < key->count; i++) {
        for (size_t j = 0; j < count; j++) {
            found += key->columns[i] == ids[j];
        }
    }
    return is_key(key) && !key->text && key->count == count && found == count;
}

static size_t count_keys(const catalog_object *table, const catalog_constraint *foreign) {
    size_t keys = 0;
    for (size_t i = 0; i < table->constraint_count; i++) {
        keys += has_columns(&table->constraints[i], foreign->referenced_columns, foreign->count);
    }
    return keys;
}

static weft_status check_pairs(table_draft *draft, const catalog_object *parent,
                               const catalog_constraint *foreign, weft_error *err) {
    if (count_keys(parent, foreign) == 0) {
        return REFUSE(err, 1776,
                      "There are no primary or candidate keys in the referenced table '%s' that "
                      "match the referencing column list in the foreign key '%s'.",
                      table_label(draft->run, parent), foreign->name);
    }
    for (size_t i = 0; i < foreign->count; i++) {
        const catalog_column *own = column_of(&draft->table, foreign->columns[i]);
        const catalog_column *other = column_of(parent, foreign->referenced_columns[i]);
        if (own->type.kind != other->type.kind) {
            return REFUSE(err, 1778,
                          "Column '%s.%s' is not the same data type as referencing column '%s.%s' "
                          "in foreign key '%s'.",
                          parent->name, other->name, draft->table.name, own->name, foreign->name);
        }
        if (!own->nullable &&
            (foreign->on_delete == TSQL_SET_NULL || foreign->on_update == TSQL_SET_NULL)) {
            return REFUSE(err, 1761,
                          "Cannot create the foreign key \"%s\" with the SET NULL referential "
                          "action, because '%s' is not nullable.",
                          foreign->name, own->name);
        }
    }
    return WEFT_OK;
}

static bool acts(const catalog_constraint *constraint) {
    return constraint->kind == TSQL_FOREIGN_KEY &&
           (constraint->on_delete != TSQL_NO_ACTION || constraint->on_update != TSQL_NO_ACTION);
}

// Whether a change to the table `source` can cascade to `table`.
static bool cascades_from(store_connection *store, const catalog_object *table, int64_t source,
                          GHashTable *seen) {
    if (table->id == source) {
        return true;
    }
    for (size_t i = 0; i < table->constraint_count; i++) {
        const catalog_constraint *foreign = &table->constraints[i];
        const catalog_object *parent =
            acts(foreign) ? catalog_by_id(store, foreign->referenced_table) : NULL;
        if (parent && g_hash_table_add(seen, (void *)parent) &&
            cascades_from(store, parent, source, seen)) {
            return true;
        }
    }
    return false;
}

static weft_status find_parent(table_draft *draft, const tsql_name *name, const char *constraint,
                               const catalog_object **out, weft_error *err) {
    const catalog_object *table = &draft->table;
    TRY(define_find(draft->run, CATALOG_TABLE, name, out, err));
    if (catalog_names_match(draft->store, name->object, table->name) &&
        (name->schema ? catalog_names_match(draft->store, name->schema, table->schema)
                      : !*out || (*out)->id == table->id)) {
        *out = table;
        return WEFT_OK;
    }
    if (!*out || (*out)->kind != CATALOG_TABLE || !(*out)->schema) {
        return REFUSE(err, 1767, "Foreign key '%s' references invalid table '%s'.", constraint,
                      tsql_name_text(name, draft->run->memory));
    }
    return security_require(draft->run->session, "REFERENCES", *out, NULL, err);
}

static weft_status link_foreign_key(table_draft *draft, const tsql_constraint *syntax,
                                    catalog_constraint *foreign, weft_error *err) {
    const catalog_object *parent = NULL;
    TRY(find_parent(draft, &syntax->references, foreign->name, &parent, err));
    const catalog_constraint *key = primary_key_of(parent);
    size_t count = 0;
    if (syntax->referenced_columns) {
        TRY(find_columns(draft, parent, syntax->referenced_columns, 1770,
                         &foreign->referenced_columns, &count, err));
    } else if (key) {
        foreign->referenced_columns = key->columns;
        count = key->count;
    } else {
        return REFUSE(err, 1773,
                      "Foreign key '%s' has implicit reference to object '%s' which does not have "
                      "a primary key defined on it.",
                      foreign->name, parent->name);
    }
    if (count != foreign->count) {
        return REFUSE(err, 8139,
                      "Number of referencing columns in foreign key differs from number of "
                      "referenced columns, table '%s'.",
                      draft->table.name);
    }
    foreign->referenced_table = parent->id;
    foreign->on_delete = syntax->on_delete;
    foreign->on_update = syntax->on_update;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (acts(foreign) && cascades_from(draft->store, parent, draft->table.id, seen)) {
        return REFUSE(err, 1785,
                      "Introducing FOREIGN KEY constraint '%s' on table '%s' may cause cycles or "
                      "multiple cascade paths.",
                      foreign->name, draft->table.name);
    }
    return check_pairs(draft, parent, foreign, err);
}

// A check's columns are those that it reads.
static weft_status bind_condition(table_draft *draft, const tsql_constraint *syntax,
                                  catalog_constraint *constraint, weft_error *err) {
    const bound_expression *condition = NULL;
    TRY(draft_bind(draft, syntax->value, true, &condition, err));
    if (constraint->kind == TSQL_CHECK) {
        int *ids = ARENA_NEW(draft->run->memory, int, draft->table.column_count);
        constraint->columns = ids;
        constraint->count = 0;
        for (size_t i = 0; i < draft->table.column_count; i++) {
            if (draft_mentions(draft, constraint->text, true, &draft->columns[i])) {
                ids[constraint->count++] = draft->columns[i].id;
            }
        }
    }
    return WEFT_OK;
}

weft_status draft_add_constraint(table_draft *draft, const tsql_constraint *syntax,
                                 weft_error *err) {
    catalog_object *table = &draft->table;
    catalog_constraint constraint = {
        .kind = syntax->kind,
        .text = syntax->value ? define_source(draft->run, syntax->value->source) : NULL,
        .is_index = syntax->is_index || syntax->kind == TSQL_INDEX,
        .is_disabled = syntax->not_enforced,
        .is_not_enforced = syntax->not_enforced,
    };
    TRY(name_constraint(draft, syntax->name, &constraint, err));
    if (syntax->kind == TSQL_FOREIGN_KEY && (!table->schema || table->kind != CATALOG_TABLE)) {
        if (table->name[0] != '#') {
            return REFUSE(err, 156, "Incorrect syntax near the keyword 'FOREIGN'.");
        }
        session_say(
            draft->run->session,
            statement_print(draft->run,
                            "Skipping FOREIGN KEY constraint '%s' definition for temporary table.",
                            constraint.name));
        return WEFT_OK;
    }
    TRY(find_columns(draft, table, syntax->columns, syntax->kind == TSQL_FOREIGN_KEY ? 1769 : 1911,
                     &constraint.columns, &constraint.count, err));
    if (is_key(&constraint)) {
        TRY(check_key(draft, syntax, &constraint, err));
    }
    if (syntax->kind == TSQL_DEFAULT_VALUE) {
        TRY(check_default(draft, syntax, &constraint, err));
    } else if (syntax->kind == TSQL_FOREIGN_KEY) {
        TRY(link_foreign_key(draft, syntax, &constraint, err));
    } else if (syntax->value) {
        TRY(bind_condition(draft, syntax, &constraint, err));
    }
    draft->constraints =
        draft_grow(draft, draft->constraints, table->constraint_count, sizeof constraint);
    draft->constraints[table->constraint_count++] = constraint;
    table->constraints = draft->constraints;
    return WEFT_OK;
}

weft_status draft_remove_constraint(table_draft *draft, size_t index, weft_error *err) {
    catalog_object *table = &draft->table;
    catalog_constraint removed = draft->constraints[index];
    memmove(&draft->constraints[index], &draft->constraints[index + 1],
            (--table->constraint_count - index) * sizeof removed);
    g_autoptr(GPtrArray) dependents = catalog_dependents(draft->store, table);
    for (guint i = 0; is_key(&removed) && i < dependents->len; i++) {
        const catalog_object *child = dependents->pdata[i];
        child = child->id == table->id ? table : child;
        for (size_t j = 0; j < child->constraint_count; j++) {
            const catalog_constraint *foreign = &child->constraints[j];
            if (foreign->referenced_table == table->id && count_keys(table, foreign) == 0) {
                return REFUSE(err, removed.is_index ? 3723 : 3725,
                              "The constraint '%s' is being referenced by table '%s', foreign key "
                              "constraint '%s'.",
                              removed.name, child->name, foreign->name);
            }
        }
    }
    return WEFT_OK;
}
