// Functions that look objects up in the catalogue, and NEXT VALUE FOR.
#include "warehouse/scalar/functions/functions.h"
#include "warehouse/security/security.h"

#define STORE(call) ((call)->self->run->session->store)

bool split_name(byte_span text, arena *memory, tsql_name *out) {
    *out = (tsql_name){0};
    const char *next = arena_copy(memory, text.data, text_trim_end(text).length);
    char *part = arena_allocate(memory, text.length + 1);
    for (int count = 1; count <= 4; count++, next++) {
        char *end = part;
        char closing = (char)(*next == '[' ? ']' : *next == '"' ? '"' : 0);
        next += closing != 0;
        while (*next &&
               (closing ? *next != closing || next[1] == closing : !strchr(".[]\"", *next))) {
            *end++ = *next;
            next += *next == closing ? 2 : 1;
        }
        if (closing && *next++ != closing) {
            return false;
        }
        *end = 0;
        *out = (tsql_name){out->database, out->schema, out->object, end > part ? part : NULL};
        part = end + 1;
        if (*next != '.') {
            return !*next && out->object;
        }
    }
    return false;
}

const char *scalar_object_code(const catalog_object *object) {
    static const char *const codes[CATALOG_NOTE + 1] = {
        [CATALOG_TABLE] = "U",     [CATALOG_EXTERNAL_TABLE] = "U", [CATALOG_VIEW] = "V",
        [CATALOG_PROCEDURE] = "P", [CATALOG_FUNCTION] = "FN",      [CATALOG_TRIGGER] = "TR",
        [CATALOG_SYNONYM] = "SN",  [CATALOG_SEQUENCE] = "SO"};
    if (object->kind == CATALOG_FUNCTION &&
        (object->syntax->query || object->syntax->result->table)) {
        return object->syntax->query ? "IF" : "TF";
    }
    return codes[object->kind];
}

// An object that sys.objects lists, or else one of its constraints.
typedef struct {
    const catalog_object *object; // NULL if there is none.
    const catalog_constraint *constraint;
} listed;

static const char *code_of(listed found) {
    static const char *const codes[] = {[TSQL_PRIMARY_KEY] = "PK",
                                        [TSQL_UNIQUE] = "UQ",
                                        [TSQL_FOREIGN_KEY] = "F",
                                        [TSQL_CHECK] = "C",
                                        [TSQL_DEFAULT_VALUE] = "D"};
    return found.constraint ? codes[found.constraint->kind] : scalar_object_code(found.object);
}

// By its name, if that is not NULL.
static listed find_constraint(store_connection *store, const tsql_name *name, int64_t id) {
    const GPtrArray *objects = catalog_objects(store);
    for (guint i = 0; i < objects->len; i++) {
        const catalog_object *table = objects->pdata[i];
        for (size_t j = 0; j < table->constraint_count; j++) {
            const catalog_constraint *each = &table->constraints[j];
            if (!each->is_index && each->kind != TSQL_INDEX &&
                (name ? catalog_names_match(store, each->name, name->object) &&
                            catalog_names_match(store, table->schema ? table->schema : "",
                                                name->schema)
                      : each->id == id)) {
                return (listed){table, each};
            }
        }
    }
    return (listed){0};
}

static const catalog_object *object_by_id(const row_call *call) {
    int64_t id = call->in[0].integer;
    const catalog_object *object = catalog_by_id(STORE(call), id);
    g_auto(weft_error) unreadable = {0};
    return object || bind_outside_object(call->self->run, NULL, id, &object, &unreadable) == WEFT_OK
               ? object
               : NULL;
}

static listed find_by_id(const row_call *call) {
    const catalog_object *object = object_by_id(call);
    return object && scalar_object_code(object)
               ? (listed){object}
               : find_constraint(STORE(call), NULL, call->in[0].integer);
}

static listed find_by_name(const row_call *call) {
    const warehouse_session *session = call->self->run->session;
    tsql_name name;
    if (!split_name(call->in[0].bytes, call->memory, &name) || name.server) {
        return (listed){0};
    }
    if (name.object[0] == '#') {
        bool is_in_tempdb = name.database && g_ascii_strcasecmp(name.database, "tempdb") == 0;
        bool needs_database = call->self->option;
        return (listed){is_in_tempdb || !needs_database
                            ? catalog_find_temporary(session->store, name.object)
                            : NULL};
    }
    if (name.database && g_ascii_strcasecmp(name.database, session->name) != 0) {
        return (listed){0};
    }
    const catalog_object *module = session->frame ? session->frame->module : NULL;
    const char *first =
        module && module->schema ? module->schema : security_default_schema(session);
    const char *schemas[] = {name.schema ? name.schema : first, name.schema ? NULL : "dbo"};
    listed found = {0};
    for (size_t i = 0; i < 2 && schemas[i] && !found.object; i++) {
        name.schema = schemas[i];
        found.object = catalog_find(session->store, CATALOG_TABLE, name.schema, name.object);
        found = found.object ? found : find_constraint(session->store, &name, 0);
    }
    return found;
}

static weft_status compute_object_id(const row_call *call) {
    listed found = find_by_name(call);
    tsql_name name;
    if (!found.object && split_name(call->in[0].bytes, call->memory, &name) && !name.server) {
        TRY(bind_outside_object(call->self->run, &name, 0, &found.object, call->err));
    }
    if (!found.object ||
        (call->self->count > 1 &&
         g_ascii_strcasecmp(g_strstrip((char *)call_text(call, 1)), code_of(found)) != 0)) {
        return give_null(call);
    }
    return give_integer(call, found.constraint ? found.constraint->id : found.object->id);
}

static weft_status compute_object_name(const row_call *call) {
    listed found = find_by_id(call);
    return give_copy(call, found.constraint ? found.constraint->name
                           : found.object   ? found.object->name
                                            : NULL);
}

static weft_status compute_object_schema(const row_call *call) {
    listed found = find_by_id(call);
    return give_copy(call, found.object ? found.object->schema : NULL);
}

static weft_status compute_definition(const row_call *call) {
    listed found = find_by_id(call);
    if (found.constraint && found.constraint->text) {
        g_autofree char *text = g_strdup_printf("(%s)", found.constraint->text);
        return give_copy(call, text);
    }
    return give_copy(call, found.object && found.object->kind < CATALOG_SYNONYM
                               ? found.object->definition
                               : NULL);
}

// The option is the kind. dbo is the first schema and the first principal.
static weft_status compute_id(const row_call *call) {
    const warehouse_session *session = call->self->run->session;
    catalog_kind kind = (catalog_kind)call->self->option;
    const char *name = call->self->count > 0    ? call_text(call, 0)
                       : kind == CATALOG_SCHEMA ? security_default_schema(session)
                                                : security_user(session);
    const catalog_object *found = catalog_find(session->store, kind, NULL, name);
    for (int64_t i = 0; kind == CATALOG_PRINCIPAL && i <= CATALOG_DBO; i++) {
        if (g_ascii_strcasecmp(name, i ? "dbo" : "public") == 0) {
            return give_integer(call, i);
        }
    }
    return found ? give_integer(call, found->id) : give_null(call);
}

static weft_status compute_name(const row_call *call) {
    const warehouse_session *session = call->self->run->session;
    catalog_kind kind = (catalog_kind)call->self->option;
    if (call->self->count == 0) {
        return give_copy(
            call, (kind == CATALOG_SCHEMA ? security_default_schema : security_user)(session));
    }
    int64_t id = call->in[0].integer;
    if (kind == CATALOG_PRINCIPAL && (id == 0 || id == CATALOG_DBO)) {
        return give_copy(call, id ? "dbo" : "public");
    }
    const catalog_object *found = object_by_id(call);
    return give_copy(call, found && found->kind == kind ? found->name : NULL);
}

static weft_status compute_type_id(const row_call *call) {
    tsql_name name;
    tsql_type type;
    g_auto(weft_error) ignored = {0};
    if (!split_name(call->in[0].bytes, call->memory, &name)) {
        return give_null(call);
    }
    if (!name.schema && tsql_type_find(name.object, TSQL_NO_SIZE, TSQL_NO_SIZE, 1,
                                       (tsql_collation){0}, &type, &ignored) == WEFT_OK) {
        return give_integer(call, tsql_type_describe(type).id);
    }
    const catalog_object *found =
        catalog_find(STORE(call), CATALOG_TYPE, name.schema ? name.schema : "dbo", name.object);
    return found ? give_integer(call, found->id) : give_null(call);
}

static weft_status compute_type_name(const row_call *call) {
    for (tsql_type_kind kind = TSQL_TYPE_BINARY; kind <= TSQL_TYPE_XML; kind++) {
        tsql_type_facts facts = tsql_type_describe((tsql_type){kind});
        if (facts.id == call->in[0].integer) {
            return give_copy(call, facts.name);
        }
    }
    return compute_name(call);
}

// By the second argument, which is its name or its id.
static const catalog_column *find_column(const row_call *call, listed found) {
    const char *name = type_is_text(call->in[1].type) ? call_text(call, 1) : NULL;
    for (size_t i = 0; found.object && !found.constraint && i < found.object->column_count; i++) {
        const catalog_column *column = &found.object->columns[i];
        if (name ? catalog_names_match(STORE(call), column->name, name)
                 : column->id == call->in[1].integer) {
            return column;
        }
    }
    return NULL;
}

static weft_status compute_column_name(const row_call *call) {
    const catalog_column *column = find_column(call, find_by_id(call));
    return give_copy(call, column ? column->name : NULL);
}

static weft_status compute_column_length(const row_call *call) {
    const catalog_column *column = find_column(call, find_by_name(call));
    return column ? give_integer(call, tsql_type_describe(column->type).bytes) : give_null(call);
}

typedef struct {
    const char *name;
    int64_t value;
} property;

static weft_status give_property(const row_call *call, const property *properties) {
    const char *name = call_text(call, call->self->count - 1);
    for (; properties->name; properties++) {
        if (g_ascii_strcasecmp(name, properties->name) == 0) {
            return properties->value == INT64_MIN ? give_null(call)
                                                  : give_integer(call, properties->value);
        }
    }
    return error_set(call->err, WEFT_UNSUPPORTED, "the property '%s' is not supported", name);
}

static weft_status compute_column_property(const row_call *call) {
    const catalog_column *column = find_column(call, find_by_id(call));
    if (!column) {
        return give_null(call);
    }
    tsql_type type = column->type;
    tsql_type_facts facts = tsql_type_describe(type);
    bool has_length = TYPE_IN(type, BINARY, NVARCHAR);
    int64_t length = MAX(type.size, -1);
    return give_property(call,
                         (const property[]){{"AllowsNull", column->nullable},
                                            {"CharMaxLen", has_length ? length : INT64_MIN},
                                            {"ColumnId", column->id},
                                            {"GeneratedAlwaysType", 0},
                                            {"IsComputed", column->computed != NULL},
                                            {"IsHidden", 0},
                                            {"IsIdentity", column->is_identity},
                                            {"IsRowGuidCol", 0},
                                            {"IsSparse", 0},
                                            {"Precision", has_length ? length : facts.precision},
                                            {"Scale", has_length ? INT64_MIN : facts.scale},
                                            {0}});
}

static const catalog_column *identity_of(const catalog_object *table) {
    for (size_t i = 0; table && i < table->column_count; i++) {
        if (table->columns[i].is_identity) {
            return &table->columns[i];
        }
    }
    return NULL;
}

static int64_t table_has(const catalog_object *table, tsql_constraint_kind kind) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        if (table->constraints[i].kind == kind) {
            return 1;
        }
    }
    return table->kind == CATALOG_TABLE ? 0 : INT64_MIN;
}

static weft_status compute_object_property(const row_call *call) {
    listed found = find_by_id(call);
    if (!found.object) {
        return give_null(call);
    }
    const catalog_object *object = found.object;
    const char *code = code_of(found);
    const catalog_object *schema =
        catalog_find(STORE(call), CATALOG_SCHEMA, NULL, object->schema ? object->schema : "dbo");
#define IS(letters) g_str_equal(code, letters)
    return give_property(
        call,
        (const property[]){{"IsCheckCnst", IS("C")},
                           {"IsConstraint", found.constraint != NULL},
                           {"IsDefaultCnst", IS("D")},
                           {"IsForeignKey", IS("F")},
                           {"IsInlineFunction", IS("IF")},
                           {"IsMSShipped", 0},
                           {"IsPrimaryKey", IS("PK")},
                           {"IsProcedure", IS("P")},
                           {"IsScalarFunction", IS("FN")},
                           {"IsSystemTable", 0},
                           {"IsTable", IS("U")},
                           {"IsTableFunction", IS("IF") || IS("TF")},
                           {"IsTrigger", IS("TR")},
                           {"IsUniqueCnst", IS("UQ")},
                           {"IsUserTable", IS("U")},
                           {"IsView", IS("V")},
                           {"SchemaId", schema ? schema->id : CATALOG_DBO},
                           {"TableHasCheckCnst", table_has(object, TSQL_CHECK)},
                           {"TableHasDefaultCnst", table_has(object, TSQL_DEFAULT_VALUE)},
                           {"TableHasForeignKey", table_has(object, TSQL_FOREIGN_KEY)},
                           {"TableHasIdentity", IS("U") ? identity_of(object) != NULL : INT64_MIN},
                           {"TableHasPrimaryKey", table_has(object, TSQL_PRIMARY_KEY)},
                           {"TableHasUniqueCnst", table_has(object, TSQL_UNIQUE)},
                           {0}});
}

static weft_status compute_seed(const row_call *call) {
    const catalog_column *column = identity_of(find_by_name(call).object);
    return column ? give_exact(call, column->seed) : give_null(call);
}

static weft_status compute_increment(const row_call *call) {
    const catalog_column *column = identity_of(find_by_name(call).object);
    return column ? give_exact(call, column->increment) : give_null(call);
}

static weft_status compute_current_identity(const row_call *call) {
    const catalog_object *table = find_by_name(call).object;
    bool has_value = false;
    int64_t value = 0;
    if (identity_of(table)) {
        TRY(store_current_identity(STORE(call), table, &has_value, &value, call->err));
    }
    return has_value ? give_exact(call, value) : compute_seed(call);
}

static weft_status compute_next_value(const row_call *call) {
    int64_t value = 0;
    TRY(store_next_value(STORE(call), call->self->data, &value, call->err));
    return give_exact(call, value);
}

weft_status term_next_value(const binder_scope *scope, const tsql_expression *syntax, term **out,
                            weft_error *err) {
    const catalog_object *sequence = NULL;
    TRY(bind_object(scope, &syntax->name, &sequence, err));
    const char *name = tsql_name_text(&syntax->name, scope->run->memory);
    if (!sequence) {
        return tsql_error(err, WEFT_NOT_FOUND, 208, "Invalid object name '%s'.", name);
    }
    if (sequence->kind != CATALOG_SEQUENCE) {
        return REFUSE(err, 11726, "Object '%s' is not a sequence object.", name);
    }
    if (syntax->over) {
        return error_set(err, WEFT_UNSUPPORTED, "NEXT VALUE FOR with OVER is not supported");
    }
    TRY(security_require(scope->run->session, "UPDATE", sequence,
                         scope->module ? scope->module : scope->run->session->frame->module, err));
    *out = term_make(scope->run, (scalar_term){.type = sequence->columns[0].type,
                                               .compute = compute_next_value,
                                               .data = sequence,
                                               .is_volatile = true});
    return WEFT_OK;
}

#define NAME "nvarchar(128)"
#define READS(name, parameters, result, compute, doc, ...)                                         \
    {name, parameters, result, compute, doc, .is_serial = true, __VA_ARGS__}
const builtin catalog_builtins[] = {
    READS("COL_LENGTH", "text, text", "smallint", compute_column_length,
          "A column's size in bytes; -1 for max."),
    READS("COL_NAME", "int, int", NAME, compute_column_name,
          "A column's name, by its table's id and its own."),
    READS("COLUMNPROPERTY", "int, text, text", "int", compute_column_property,
          "AllowsNull, ColumnId, IsComputed, IsIdentity, Precision, Scale and a few more."),
    READS("DATABASE_PRINCIPAL_ID", "text?", "int", compute_id, "A user's or a role's id.",
          .option = CATALOG_PRINCIPAL),
    READS("IDENT_CURRENT", "text", "decimal(38)", compute_current_identity,
          "A table's last identity value, in any session."),
    READS("IDENT_INCR", "text", "decimal(38)", compute_increment,
          "The step of a table's identity."),
    READS("IDENT_SEED", "text", "decimal(38)", compute_seed, "The seed of a table's identity."),
    READS("OBJECT_DEFINITION", "int", "nvarchar(max)", compute_definition,
          "The text of a module, a check or a default."),
    READS("OBJECT_ID", "text, text?", "int", compute_object_id,
          "The id of an object, of any type or of one, in this database or tempdb.",
          .option = true),
    READS("OBJECT_NAME", "int, int?", NAME, compute_object_name, "An object's name."),
    READS("OBJECT_SCHEMA_NAME", "int, int?", NAME, compute_object_schema, "An object's schema."),
    READS("OBJECTPROPERTY", "int, text", "int", compute_object_property,
          "What kind an object is, SchemaId, and which constraints a table has."),
    READS("OBJECTPROPERTYEX", "int, text", "int", compute_object_property, "OBJECTPROPERTY."),
    READS("SCHEMA_ID", "text?", "int", compute_id, "A schema's id.", .option = CATALOG_SCHEMA),
    READS("SCHEMA_NAME", "int?", NAME, compute_name, "A schema's name.", .option = CATALOG_SCHEMA),
    READS("TYPE_ID", "text", "int", compute_type_id, "A type's id."),
    READS("TYPE_NAME", "int", NAME, compute_type_name, "A type's name.", .option = CATALOG_TYPE),
    READS("USER_ID", "text?", "int", compute_id, "DATABASE_PRINCIPAL_ID.",
          .option = CATALOG_PRINCIPAL),
    READS("USER_NAME", "int?", NAME, compute_name, "A user's name.", .option = CATALOG_PRINCIPAL),
    {0},
};
