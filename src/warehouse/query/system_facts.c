// The catalogue as rows, from which the system views select.
#include "warehouse/query/system.h"
#include "warehouse/security/security.h"

#include <string.h>

#define TEXT tsql_text
#define NUMBER(number) tsql_integer((int64_t)(number))
#define NOTHING tsql_text(NULL)

enum { FIRST_FIXED_ROLE = 16384, FIRST_SYSTEM_VIEW = -101 };

static const catalog_object *object_at(const system_rows *rows, guint index) {
    return rows->objects->pdata[index];
}

static tsql_value number_if(bool has_value, int64_t number) {
    return has_value ? NUMBER(number) : NOTHING;
}

// Of a schema or a principal; 0 if there is none.
static int64_t id_of(const system_rows *rows, catalog_kind kind, const char *name) {
    for (guint i = 0; i < rows->objects->len; i++) {
        const catalog_object *object = object_at(rows, i);
        if (object->kind == kind && query_names_match(rows->scope, object->name, name)) {
            return object->id;
        }
    }
    return 0;
}

static const char *schema_of(const catalog_object *object) {
    return object->schema ? object->schema : "dbo";
}

// sys.objects' code; or, in lower case, a kind that it does not list.
static const char *code_of(const catalog_object *object) {
    static const char *const others[] = {
        [CATALOG_SCHEMA] = "sc",      [CATALOG_TYPE] = "ty",       [CATALOG_PRINCIPAL] = "pr",
        [CATALOG_MASTER_KEY] = "mk",  [CATALOG_CREDENTIAL] = "cr", [CATALOG_DATA_SOURCE] = "ds",
        [CATALOG_FILE_FORMAT] = "ff", [CATALOG_NOTE] = NULL};
    return others[object->kind] ? others[object->kind] : scalar_object_code(object);
}

static const char *bracketed(statement_run *run, const tsql_name *name) {
    const char *parts[] = {name->server, name->database, name->schema, name->object};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        g_string_append(text, text->len ? "." : "");
        if (parts[i]) {
            tsql_write_name(text, parts[i]);
        }
    }
    return statement_print(run, "%s", text->str);
}

static void add_object(system_rows *rows, const catalog_object *object) {
    statement_run *run = rows->scope->run;
    const tsql_statement *syntax = object->syntax;
    int64_t current = 0;
    bool has_current = object->kind == CATALOG_SEQUENCE &&
                       store_current_value(run->session->store, object, &current);
    g_autofree char *details = json_to_text(object->details, JSON_MASKED);
    bool is_shared = object->kind >= CATALOG_TABLE && object->kind <= CATALOG_SEQUENCE;
    SYSTEM_ROW(rows, TEXT(object->name), NUMBER(object->id),
               NUMBER(id_of(rows, CATALOG_SCHEMA, schema_of(object))), TEXT(schema_of(object)),
               NUMBER(object->parent), TEXT(code_of(object)), NUMBER(is_shared),
               NUMBER(object->kind == CATALOG_EXTERNAL_TABLE && !query_is_lakehouse_table(object)),
               NUMBER(object->created), NUMBER(object->modified), TEXT(object->definition),
               TEXT(object->details ? details : NULL),
               TEXT(object->kind == CATALOG_SYNONYM ? bracketed(run, &syntax->other_name) : NULL),
               NUMBER(syntax && tsql_find_option(syntax->options, "INSTEAD OF")),
               number_if(has_current, current),
               NUMBER(object->column_count ? object->columns[object->column_count - 1].id : 0));
}

static weft_status fill_objects(system_rows *rows, G_GNUC_UNUSED weft_error *err) {
    for (guint i = 0; i < rows->objects->len; i++) {
        if (code_of(object_at(rows, i))) {
            add_object(rows, object_at(rows, i));
        }
    }
    return WEFT_OK;
}

static const catalog_constraint *default_of(const catalog_object *table, int column) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        const catalog_constraint *constraint = &table->constraints[i];
        if (constraint->kind == TSQL_DEFAULT_VALUE && constraint->columns[0] == column) {
            return constraint;
        }
    }
    return NULL;
}

// As the server shows a default, a check or a computed column.
static tsql_value definition_of(const system_rows *rows, const char *text) {
    const char *format =
        text && g_ascii_isdigit(*text) && !text[strspn(text, "0123456789.")] ? "((%s))" : "(%s)";
    return text ? TEXT(statement_print(rows->scope->run, format, text)) : NOTHING;
}

static weft_status add_column(system_rows *rows, const catalog_object *owner,
                              const catalog_column *column, size_t position, bool is_output,
                              weft_error *err) {
    tsql_type_facts type = tsql_type_describe(column->type);
    const catalog_constraint *fallback = default_of(owner, column->id);
    bool has_last = false;
    int64_t last = 0;
    if (column->is_identity && owner->kind == CATALOG_TABLE) {
        TRY(store_current_identity(rows->scope->run->session->store, owner, &has_last, &last, err));
    }
    SYSTEM_ROW(rows, NUMBER(owner->id), TEXT(schema_of(owner)), TEXT(owner->name),
               TEXT(code_of(owner)), TEXT(column->name), NUMBER(column->id), NUMBER(position),
               TEXT(type.name), NUMBER(type.id), NUMBER(type.bytes), NUMBER(type.precision),
               NUMBER(type.scale),
               TEXT(query_is_text(column->type) ? column->type.collation.name : NULL),
               NUMBER(column->nullable), NUMBER(column->is_identity), NUMBER(column->seed),
               NUMBER(column->increment), number_if(has_last, last),
               definition_of(rows, column->computed), NUMBER(fallback ? fallback->id : 0),
               definition_of(rows, fallback ? fallback->text : NULL), NUMBER(is_output));
    return WEFT_OK;
}

static weft_status fill_columns(system_rows *rows, weft_error *err) {
    for (guint i = 0; i < rows->objects->len; i++) {
        const catalog_object *object = object_at(rows, i);
        for (size_t j = 0; j < object->column_count; j++) {
            TRY(add_column(rows, object, &object->columns[j], j + 1, false, err));
        }
    }
    return WEFT_OK;
}

static weft_status add_parameter(system_rows *rows, const catalog_object *module,
                                 const tsql_variable *variable, int position, weft_error *err) {
    catalog_column column = {position, position ? variable->name : "", .nullable = true};
    const tsql_name *type = &variable->type.name;
    const catalog_object *declared =
        catalog_find(rows->scope->run->session->store, CATALOG_TYPE,
                     type->schema ? type->schema : "dbo", type->object);
    if (!declared || !declared->syntax->result->table) {
        TRY(bind_type(rows->scope, &variable->type, 1, &column.type, err));
    }
    return add_column(rows, module, &column, (size_t)position, variable->is_output || !position,
                      err);
}

static weft_status fill_parameters(system_rows *rows, weft_error *err) {
    for (guint i = 0; i < rows->objects->len; i++) {
        const catalog_object *object = object_at(rows, i);
        if (object->kind != CATALOG_PROCEDURE && object->kind != CATALOG_FUNCTION) {
            continue;
        }
        if (strcmp(code_of(object), "FN") == 0) {
            TRY(add_parameter(rows, object, object->syntax->result, 0, err));
        }
        int position = 0;
        for (const tsql_variable *each = object->syntax->variables; each; each = each->next) {
            TRY(add_parameter(rows, object, each, ++position, err));
        }
    }
    return WEFT_OK;
}

static weft_status fill_system_columns(system_rows *rows, weft_error *err) {
    struct system_catalog catalog = {.name = "", .only_describes = true};
    for (const system_view *view = system_views; view->name; view++) {
        query_block block;
        TRY(system_bind_view(rows->scope, view, &catalog, &block, err));
        catalog_object object = {FIRST_SYSTEM_VIEW - (view - system_views), CATALOG_VIEW, "sys",
                                 view->name};
        for (size_t i = 0; i < block.count; i++) {
            const bound_expression *value = block.columns[i].value;
            catalog_column column = {(int)i + 1, block.columns[i].name, value->type,
                                     value->nullable};
            TRY(add_column(rows, &object, &column, i + 1, false, err));
        }
    }
    return WEFT_OK;
}

static weft_status fill_system_views(system_rows *rows, G_GNUC_UNUSED weft_error *err) {
    for (const system_view *view = system_views; view->name; view++) {
        SYSTEM_ROW(rows, TEXT(strchr(view->name, '.') + 1),
                   NUMBER(FIRST_SYSTEM_VIEW - (view - system_views)),
                   NUMBER(view->name[0] == 's' ? CATALOG_SYS : CATALOG_INFORMATION_SCHEMA));
    }
    return WEFT_OK;
}

static const char *column_name(const catalog_object *table, int id) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].id == id) {
            return table->columns[i].name;
        }
    }
    return NULL;
}

// The key of the referenced table that has a foreign key's columns.
static const char *referenced_key(const system_rows *rows, const catalog_constraint *foreign) {
    const catalog_object *table =
        catalog_by_id(rows->scope->run->session->store, foreign->referenced_table);
    for (size_t i = 0; table && i < table->constraint_count; i++) {
        const catalog_constraint *key = &table->constraints[i];
        if (key->kind <= TSQL_UNIQUE && key->count == foreign->count &&
            memcmp(key->columns, foreign->referenced_columns, key->count * sizeof(int)) == 0) {
            return key->name;
        }
    }
    return NULL;
}

// A row for each of its columns, or one if it has none.
static void add_constraint(system_rows *rows, const catalog_object *table,
                           const catalog_constraint *constraint, int index_id) {
    static const char *const codes[] = {
        [TSQL_PRIMARY_KEY] = "PK", [TSQL_UNIQUE] = "UQ",       [TSQL_FOREIGN_KEY] = "F",
        [TSQL_CHECK] = "C",        [TSQL_DEFAULT_VALUE] = "D", [TSQL_INDEX] = "IX"};
    bool is_foreign = constraint->kind == TSQL_FOREIGN_KEY;
    for (size_t i = 0; i < MAX(constraint->count, 1); i++) {
        int column = i < constraint->count ? constraint->columns[i] : 0;
        SYSTEM_ROW(rows, TEXT(constraint->name), NUMBER(constraint->id),
                   NUMBER(id_of(rows, CATALOG_SCHEMA, schema_of(table))), TEXT(schema_of(table)),
                   NUMBER(table->id), TEXT(table->name), TEXT(codes[constraint->kind]),
                   NUMBER(!constraint->is_index && constraint->kind != TSQL_INDEX),
                   NUMBER(table->created), NUMBER(index_id), NUMBER(constraint->is_disabled),
                   NUMBER(!constraint->is_not_enforced), NUMBER(constraint->ignores_duplicates),
                   definition_of(rows, constraint->text), NUMBER(constraint->referenced_table),
                   TEXT(is_foreign ? referenced_key(rows, constraint) : NULL),
                   NUMBER(constraint->on_delete), NUMBER(constraint->on_update), NUMBER(i + 1),
                   NUMBER(column), TEXT(column_name(table, column)),
                   NUMBER(is_foreign ? constraint->referenced_columns[i] : 0));
    }
}

static weft_status fill_constraints(system_rows *rows, G_GNUC_UNUSED weft_error *err) {
    for (guint i = 0; i < rows->objects->len; i++) {
        const catalog_object *table = object_at(rows, i);
        int last_index = 1;
        for (size_t j = 0; table->kind != CATALOG_TYPE && j < table->constraint_count; j++) {
            tsql_constraint_kind kind = table->constraints[j].kind;
            int index_id =
                kind == TSQL_UNIQUE || kind == TSQL_INDEX ? ++last_index : kind == TSQL_PRIMARY_KEY;
            add_constraint(rows, table, &table->constraints[j], index_id);
        }
    }
    return WEFT_OK;
}

static weft_status fill_sizes(system_rows *rows, weft_error *err) {
    statement_run *run = rows->scope->run;
    for (guint i = 0; i < rows->objects->len; i++) {
        const catalog_object *table = object_at(rows, i);
        if (table->kind != CATALOG_TABLE) {
            continue;
        }
        int64_t count = 0;
        TRY(duck_count(store_duck(run->session->store),
                       statement_print(run, "SELECT count(*) FROM %s", table->storage), &count,
                       err));
        bool has_key = false;
        for (size_t j = 0; j < table->constraint_count; j++) {
            has_key |= table->constraints[j].kind == TSQL_PRIMARY_KEY;
        }
        SYSTEM_ROW(rows, NUMBER(table->id), NUMBER(has_key), NUMBER(count));
    }
    return WEFT_OK;
}

// sys.types shows each at its largest.
static tsql_type widest_type(const statement_run *run, tsql_type_kind kind) {
    enum { MOST_BYTES = 8000, FINEST_TIME = 7 };
    if (kind <= TSQL_TYPE_NVARCHAR) {
        return query_text_type(run, kind, kind >= TSQL_TYPE_NCHAR ? MOST_BYTES / 2 : MOST_BYTES);
    }
    if (kind == TSQL_TYPE_DECIMAL) {
        return (tsql_type){kind, DECIMAL_LARGEST_PRECISION, DECIMAL_LARGEST_PRECISION};
    }
    bool has_scale =
        kind == TSQL_TYPE_TIME || kind == TSQL_TYPE_DATETIME2 || kind == TSQL_TYPE_DATETIMEOFFSET;
    return (tsql_type){kind, kind == TSQL_TYPE_XML ? TSQL_MAX_SIZE : 0,
                       has_scale ? FINEST_TIME : 0};
}

static weft_status fill_types(system_rows *rows, weft_error *err) {
    for (tsql_type_kind kind = TSQL_TYPE_BINARY; kind <= TSQL_TYPE_XML; kind++) {
        tsql_type type = widest_type(rows->scope->run, kind);
        tsql_type_facts facts = tsql_type_describe(type);
        SYSTEM_ROW(rows, TEXT(facts.name), NUMBER(facts.id), NUMBER(facts.id), NUMBER(CATALOG_SYS),
                   NUMBER(facts.bytes), NUMBER(facts.precision), NUMBER(facts.scale),
                   TEXT(query_is_text(type) ? type.collation.name : NULL), NUMBER(true),
                   NUMBER(false));
    }
    for (guint i = 0; i < rows->objects->len; i++) {
        const catalog_object *object = object_at(rows, i);
        if (object->kind != CATALOG_TYPE) {
            continue;
        }
        const tsql_variable *declared = object->syntax->result;
        tsql_type type = {0};
        TRY(declared->table ? WEFT_OK : bind_type(rows->scope, &declared->type, 1, &type, err));
        tsql_type_facts facts = tsql_type_describe(type);
        SYSTEM_ROW(rows, TEXT(object->name), NUMBER(facts.id), NUMBER(object->id),
                   NUMBER(id_of(rows, CATALOG_SCHEMA, schema_of(object))), NUMBER(facts.bytes),
                   NUMBER(facts.precision), NUMBER(facts.scale), TEXT(type.collation.name),
                   NUMBER(object->syntax->no_check), NUMBER(declared->table != NULL));
    }
    return WEFT_OK;
}

static weft_status fill_fixed_roles(system_rows *rows, G_GNUC_UNUSED weft_error *err) {
    for (const security_fixed_role *role = security_fixed_roles; role->name; role++) {
        SYSTEM_ROW(rows, TEXT(role->name),
                   NUMBER(FIRST_FIXED_ROLE + (role - security_fixed_roles)));
    }
    return WEFT_OK;
}

static weft_status fill_database(system_rows *rows, G_GNUC_UNUSED weft_error *err) {
    SYSTEM_ROW(rows, TEXT(rows->scope->system->name),
               TEXT(rows->scope->run->session->collation.name));
    return WEFT_OK;
}

#define COLUMN_FACTS                                                                               \
    "@object_id int, @schema_name sysname, @object_name sysname, @object_type char(2), "           \
    "@name sysname, @column_id int, @position int, @type_name sysname, @type_id int, "             \
    "@max_length smallint, @precision tinyint, @scale tinyint, @collation_name sysname, "          \
    "@is_nullable bit, @is_identity bit, @seed bigint, @increment bigint, @last_value bigint, "    \
    "@computed nvarchar(max), @default_id int, @default_text nvarchar(4000), @is_output bit"

const system_facts system_fact_tables[] = {
    {"object_facts",
     "@name sysname, @object_id int, @schema_id int, @schema_name sysname, @parent_id int, "
     "@type char(2), @is_object bit, @is_external bit, @created datetime2, @modified datetime2, "
     "@definition nvarchar(max), @details nvarchar(max), @target nvarchar(1035), "
     "@is_instead_of bit, @last_value bigint, @last_column_id int",
     fill_objects},
    {"column_facts", COLUMN_FACTS, fill_columns},
    {"parameter_facts", COLUMN_FACTS, fill_parameters},
    {"system_column_facts", COLUMN_FACTS, fill_system_columns},
    {"system_view_facts", "@name sysname, @object_id int, @schema_id int", fill_system_views},
    {"constraint_facts",
     "@name sysname, @object_id int, @schema_id int, @schema_name sysname, @parent_id int, "
     "@table_name sysname, @type char(2), @is_object bit, @created datetime2, @index_id int, "
     "@is_disabled bit, @is_enforced bit, @ignore_dup_key bit, @definition nvarchar(max), "
     "@referenced_id int, @referenced_key sysname, @on_delete tinyint, @on_update tinyint, "
     "@position int, @column_id int, @column_name sysname, @referenced_column_id int",
     fill_constraints},
    {"size_facts", "@object_id int, @index_id int, @row_count bigint", fill_sizes},
    {"type_facts",
     "@name sysname, @system_type_id tinyint, @user_type_id int, @schema_id int, "
     "@max_length smallint, @precision tinyint, @scale tinyint, @collation_name sysname, "
     "@is_nullable bit, @is_table_type bit",
     fill_types},
    {"role_facts", "@name sysname, @principal_id int", fill_fixed_roles},
    {"database_facts", "@name sysname, @collation_name sysname", fill_database},
    {NULL},
};
