// An object of the catalogue as JSON. The names here are part of the file's format.
#include "warehouse/store/internal.h"

static const char *const object_kinds[] = {
    "schema",     "table",       "external table", "view", "procedure", "function",
    "trigger",    "synonym",     "sequence",       "type", "principal", "master key",
    "credential", "data source", "file format",    "note", NULL};
static const char *const constraint_kinds[] = {"primary key", "unique", "foreign key", "check",
                                               "default",     "index",  NULL};
static const char *const foreign_actions[] = {"no action", "cascade", "set null", "set default",
                                              NULL};

static void set_text(json_object *object, const char *name, const char *text) {
    if (text) {
        json_set_text(object, name, text);
    }
}

static void set_integer(json_object *object, const char *name, int64_t number) {
    if (number != 0) {
        json_set_integer(object, name, number);
    }
}

static void set_flag(json_object *object, const char *name, bool flag) {
    if (flag) {
        json_set_flag(object, name, true);
    }
}

static json_object *encode_column(const catalog_column *column) {
    json_object *body = json_object_new_object();
    g_autofree char *type = tsql_type_text(column->type);
    type[strcspn(type, "(")] = '\0';
    set_integer(body, "id", column->id);
    set_text(body, "name", column->name);
    set_text(body, "type", type);
    set_integer(body, "size", column->type.size);
    set_integer(body, "scale", column->type.scale);
    set_text(body, "collation", column->type.collation.name);
    set_flag(body, "nullable", column->nullable);
    set_flag(body, "identity", column->is_identity);
    set_integer(body, "seed", column->seed);
    set_integer(body, "increment", column->increment);
    set_text(body, "computed", column->computed);
    set_flag(body, "trailingBlanks", column->has_trailing_blanks);
    return body;
}

static json_object *encode_ids(const int *ids, size_t count) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; ids && i < count; i++) {
        json_object_array_add(array, json_object_new_int(ids[i]));
    }
    return array;
}

static json_object *encode_constraint(const catalog_constraint *constraint) {
    json_object *body = json_object_new_object();
    set_integer(body, "id", constraint->id);
    set_text(body, "kind", constraint_kinds[constraint->kind]);
    set_text(body, "name", constraint->name);
    json_set(body, "columns", encode_ids(constraint->columns, constraint->count));
    set_text(body, "text", constraint->text);
    if (constraint->kind == TSQL_FOREIGN_KEY) {
        set_integer(body, "references", constraint->referenced_table);
        json_set(body, "referenced", encode_ids(constraint->referenced_columns, constraint->count));
        set_text(body, "onDelete", foreign_actions[constraint->on_delete]);
        set_text(body, "onUpdate", foreign_actions[constraint->on_update]);
    }
    set_flag(body, "index", constraint->is_index);
    set_flag(body, "disabled", constraint->is_disabled);
    set_flag(body, "notEnforced", constraint->is_not_enforced);
    set_flag(body, "ignoresDuplicates", constraint->ignores_duplicates);
    return body;
}

json_object *catalog_encode(const catalog_object *object) {
    json_object *body = json_object_new_object();
    set_integer(body, "id", object->id);
    set_text(body, "kind", object_kinds[object->kind]);
    set_text(body, "schema", object->schema);
    set_text(body, "name", object->name);
    set_integer(body, "parent", object->parent);
    set_integer(body, "created", object->created);
    set_integer(body, "modified", object->modified);
    json_object *columns = json_object_new_array();
    for (size_t i = 0; i < object->column_count; i++) {
        json_object_array_add(columns, encode_column(&object->columns[i]));
    }
    json_set(body, "columns", columns);
    json_object *constraints = json_object_new_array();
    for (size_t i = 0; i < object->constraint_count; i++) {
        json_object_array_add(constraints, encode_constraint(&object->constraints[i]));
    }
    json_set(body, "constraints", constraints);
    set_text(body, "definition", object->definition);
    json_set(body, "details", json_copy(object->details));
    return body;
}

// Exact names only: json_find would search the whole object for each member that is left out.
static const char *get_text(const json_object *body, const char *name, arena *memory) {
    const char *text = json_object_get_string(json_object_object_get(body, name));
    return text && memory ? arena_copy(memory, text, strlen(text)) : text;
}

static int64_t get_integer(const json_object *body, const char *name) {
    return json_object_get_int64(json_object_object_get(body, name));
}

static int get_choice(const json_object *body, const char *name, const char *const *choices) {
    const char *text = get_text(body, name, NULL);
    for (int i = 0; text && choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            return i;
        }
    }
    return 0;
}

static weft_status decode_column(const json_object *body, arena *memory, catalog_column *out,
                                 weft_error *err) {
    *out = (catalog_column){
        .id = (int)get_integer(body, "id"),
        .name = get_text(body, "name", memory),
        .nullable = get_integer(body, "nullable"),
        .is_identity = get_integer(body, "identity"),
        .seed = get_integer(body, "seed"),
        .increment = get_integer(body, "increment"),
        .computed = get_text(body, "computed", memory),
        .has_trailing_blanks = get_integer(body, "trailingBlanks"),
    };
    tsql_collation collation = {0};
    const char *collation_name = get_text(body, "collation", NULL);
    if (collation_name) {
        TRY(tsql_collation_find(collation_name, &collation, err));
        collation.strength = 1;
    }
    TRY(tsql_type_find(json_text(body, "type", ""), TSQL_NO_SIZE, TSQL_NO_SIZE, 1, collation,
                       &out->type, err));
    out->type.size = (int)get_integer(body, "size");
    out->type.scale = (int)get_integer(body, "scale");
    out->type.collation = collation;
    return WEFT_OK;
}

static const int *decode_ids(const json_object *array, arena *memory) {
    int *ids = ARENA_NEW(memory, int, json_count(array));
    JSON_EACH_ITEM (id, array) {
        ids[id_index] = json_object_get_int(id);
    }
    return ids;
}

static catalog_constraint decode_constraint(const json_object *body, arena *memory) {
    const json_object *columns = json_object_object_get(body, "columns");
    return (catalog_constraint){
        .id = get_integer(body, "id"),
        .kind = get_choice(body, "kind", constraint_kinds),
        .name = get_text(body, "name", memory),
        .count = json_count(columns),
        .columns = decode_ids(columns, memory),
        .text = get_text(body, "text", memory),
        .referenced_table = get_integer(body, "references"),
        .referenced_columns = decode_ids(json_object_object_get(body, "referenced"), memory),
        .on_delete = get_choice(body, "onDelete", foreign_actions),
        .on_update = get_choice(body, "onUpdate", foreign_actions),
        .is_index = get_integer(body, "index"),
        .is_disabled = get_integer(body, "disabled"),
        .is_not_enforced = get_integer(body, "notEnforced"),
        .ignores_duplicates = get_integer(body, "ignoresDuplicates"),
    };
}

static const char *storage_name(int64_t id, arena *memory) {
    char name[32];
    int length =
        g_snprintf(name, sizeof name, "%s.t%" G_GINT64_FORMAT, id < 0 ? "temp" : "d", ABS(id));
    return arena_copy(memory, name, (size_t)length);
}

weft_status catalog_decode(const json_object *body, catalog_entry **out, weft_error *err) {
    catalog_entry *entry = g_atomic_rc_box_new0(catalog_entry);
    arena *memory = &entry->memory;
    const json_object *column_list = json_object_object_get(body, "columns");
    const json_object *constraint_list = json_object_object_get(body, "constraints");
    catalog_column *columns = ARENA_NEW(memory, catalog_column, json_count(column_list));
    catalog_constraint *constraints =
        ARENA_NEW(memory, catalog_constraint, json_count(constraint_list));
    entry->object = (catalog_object){
        .id = get_integer(body, "id"),
        .kind = get_choice(body, "kind", object_kinds),
        .schema = get_text(body, "schema", memory),
        .name = get_text(body, "name", memory),
        .parent = get_integer(body, "parent"),
        .created = get_integer(body, "created"),
        .modified = get_integer(body, "modified"),
        .column_count = json_count(column_list),
        .columns = columns,
        .constraint_count = json_count(constraint_list),
        .constraints = constraints,
        .definition = get_text(body, "definition", memory),
        .details = json_copy(json_object_object_get(body, "details")),
    };
    if (entry->object.kind == CATALOG_TABLE) {
        entry->object.storage = storage_name(entry->object.id, memory);
    }
    JSON_EACH_ITEM (constraint, constraint_list) {
        constraints[constraint_index] = decode_constraint(constraint, memory);
    }
    JSON_EACH_ITEM (column, column_list) {
        if (decode_column(column, memory, &columns[column_index], err) != WEFT_OK) {
            catalog_release_entry(entry);
            return err->code;
        }
    }
    *out = entry;
    return WEFT_OK;
}

static void clear_entry(void *data) {
    catalog_entry *entry = data;
    json_object_put((json_object *)entry->object.details);
    temporary_free_rows(entry->kept);
    arena_clear(&entry->memory);
}

void catalog_release_entry(void *entry) {
    g_atomic_rc_box_release_full(entry, clear_entry);
}

// A run uses few of a database's modules, so each is parsed when it is first asked for.
const catalog_object *catalog_object_of(catalog_entry *entry) {
    static const tsql_statement unreadable = {TSQL_OTHER,
                                              .text = "a definition that does not parse"};
    if (!entry) {
        return NULL;
    }
    if (entry->object.definition && g_once_init_enter(&entry->is_parsed)) {
        g_auto(weft_error) err = {0};
        tsql_batch *batch = NULL;
        bool is_sound =
            tsql_parse(entry->object.definition, &entry->memory, &batch, &err) == WEFT_OK;
        entry->object.syntax =
            is_sound && batch && batch->statements ? batch->statements : &unreadable;
        g_once_init_leave(&entry->is_parsed, 1);
    }
    return &entry->object;
}
