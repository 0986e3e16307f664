// The schema that a write leaves: a new one, the table's own, or the two merged. It works on the
// schema's JSON, so that what other writers keep in a column's metadata survives.
#include "base/convert.h"
#include "delta/transaction.h"

#include <string.h>

// Spark refuses these in a column's name unless the table maps its columns.
#define NEEDS_MAPPING " ,;{}()=\t\n"

typedef struct {
    const delta_request *request;
    weft_task *task;
    name_match match;
    bool keeps_zoneless;
    GString *unknown;    // Columns that the table lacks, for the message.
    GString *misfits;    // Columns whose types cannot meet.
    const char *awkward; // A new name that needs column mapping.
} schema_planner;

static weft_status check_names(const data_field *parent, weft_error *err) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < parent->child_count; i++) {
        char *name = parent->children[i]->name;
        if (!*name || !g_utf8_validate(name, -1, NULL)) {
            return error_set(err, WEFT_INVALID, "column %zu has %s", i + 1,
                             *name ? "a name that is not UTF-8" : "no name");
        }
        g_autofree char *folded = g_utf8_casefold(name, -1);
        const char *twin = g_hash_table_lookup(seen, folded);
        if (twin) {
            error_describe(err, WEFT_INVALID,
                           "a Delta table cannot hold both '%s' and '%s': its names ignore case",
                           twin, name);
            return error_hint(err, "rename one of them");
        }
        g_hash_table_insert(seen, g_steal_pointer(&folded), name);
        TRY(check_names(parent->children[i], err));
    }
    return WEFT_OK;
}

// A copy of a source's field in the types that Delta has; NULL if nothing of it can be stored.
static data_field *storable(schema_planner *planner, const data_field *field) {
    type_kind kind = field->kind == TYPE_TIME ? TYPE_STRING : field->kind;
    kind = kind == TYPE_TIMESTAMP_NTZ && !planner->keeps_zoneless ? TYPE_TIMESTAMP : kind;
    g_autoptr(data_field) copy = field_new(field->name, kind);
    copy->precision = field->precision;
    copy->scale = field->scale;
    for (size_t i = 0; i < field->child_count; i++) {
        data_field *child = storable(planner, field->children[i]);
        if (child) {
            field_add(copy, child);
        } else if (kind == TYPE_STRUCT) {
            task_warn(planner->task,
                      "the column '%s' has no type and no values, so the table leaves it out",
                      field->children[i]->name);
        } else {
            return NULL;
        }
    }
    if (kind == TYPE_NULL || (kind == TYPE_STRUCT && copy->child_count == 0)) {
        return NULL;
    }
    if (strpbrk(field->name, NEEDS_MAPPING)) {
        planner->awkward = g_intern_string(field->name);
    }
    return g_steal_pointer(&copy);
}

// A void column loses nothing by being left out. A list or a struct of voids would lose its shape.
static weft_status check_voids(const data_field *field, const char *column, weft_error *err) {
    size_t voids = 0;
    for (size_t i = 0; i < field->child_count; i++) {
        const data_field *child = field->children[i];
        voids += child->kind == TYPE_NULL;
        TRY(check_voids(child, column ? column : child->name, err));
    }
    if (field->kind == TYPE_STRUCT ? voids < field->child_count : voids == 0) {
        return WEFT_OK;
    }
    if (!column) {
        return error_set(err, WEFT_INVALID, "a Delta table needs a column, and the source has %s",
                         voids ? "none with a type" : "none");
    }
    g_autofree char *type = field_type_text(field);
    return error_set(err, WEFT_UNSUPPORTED, "Delta cannot store the column '%s', which holds %s",
                     column, type);
}

static weft_status add_member(schema_planner *planner, json_object *members,
                              const data_field *field, const char *path, weft_error *err) {
    if (field->kind == TYPE_NULL) {
        return WEFT_OK;
    }
    if (!planner->request->merge_schema) {
        g_autofree char *type = field_type_text(field);
        g_string_append_printf(planner->unknown, "%s'%s' (%s)", planner->unknown->len ? ", " : "",
                               path, type);
        return WEFT_OK;
    }
    TRY(check_voids(field, path, err));
    g_autoptr(data_field) stored = storable(planner, field);
    json_object_array_add(members, schema_field_to_json(stored));
    return WEFT_OK;
}

static weft_status fit_type(schema_planner *planner, json_object *type, const data_field *table,
                            const data_field *source, const char *path, weft_error *err);

static weft_status fit_members(schema_planner *planner, json_object *type, const data_field *table,
                               const data_field *source, const char *prefix, weft_error *err) {
    json_object *members = json_member(type, "fields");
    for (size_t i = 0; i < source->child_count; i++) {
        const data_field *field = source->children[i];
        g_autofree char *path = g_strconcat(prefix, *prefix ? "." : "", field->name, NULL);
        int found = field_find(table, field->name, *prefix ? MATCH_ANY_CASE : planner->match);
        if (found >= 0) {
            json_object *member = json_object_array_get_idx(members, (size_t)found);
            TRY(fit_type(planner, json_member(member, "type"), table->children[found], field, path,
                         err));
            continue;
        }
        TRY(add_member(planner, members, field, path, err));
        found = field_find(table, field->name, MATCH_ANY_CASE);
        if (found >= 0 && field->kind != TYPE_NULL) {
            g_string_append_printf(planner->unknown, " but has '%s'", table->children[found]->name);
        }
    }
    return WEFT_OK;
}

static weft_status fit_type(schema_planner *planner, json_object *type, const data_field *table,
                            const data_field *source, const char *path, weft_error *err) {
    type = json_member(type, "sqlType") ? json_member(type, "sqlType") : type;
    if (table->kind != source->kind || !field_is_nested(table)) {
        if (source->kind != TYPE_NULL &&
            (table->kind == TYPE_NULL || !convert_is_possible(source, table))) {
            g_autofree char *from = field_type_text(source);
            g_autofree char *to = field_type_text(table);
            g_string_append_printf(planner->misfits,
                                   "%s'%s' is %s in the source and %s in the table",
                                   planner->misfits->len ? "; " : "", path, from, to);
        }
        return WEFT_OK;
    }
    if (table->kind == TYPE_STRUCT) {
        return fit_members(planner, type, table, source, path, err);
    }
    static const char *const parts[] = {"elementType", "keyType", "valueType"};
    for (size_t i = 0; i < table->child_count; i++) {
        json_object *part = json_member(type, parts[i + (table->kind == TYPE_MAP)]);
        TRY(fit_type(planner, part, table->children[i], source->children[i], path, err));
    }
    return WEFT_OK;
}

static weft_status fit_table(schema_planner *planner, const delta_snapshot *base,
                             json_object *schema, weft_error *err) {
    g_autoptr(GString) unknown = planner->unknown = g_string_new(NULL);
    g_autoptr(GString) misfits = planner->misfits = g_string_new(NULL);
    TRY(fit_members(planner, schema, base->schema, planner->request->columns, "", err));
    if (unknown->len == 0 && misfits->len == 0) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_TYPE, "the source's columns differ from the table's: %s%s%s%s",
                   unknown->len ? "the table lacks " : "", unknown->str,
                   unknown->len && misfits->len ? "; " : "", misfits->str);
    if (misfits->len > 0) {
        return error_hint(err, "convert the column, or overwrite the table with the new schema");
    }
    return error_hint(err, "--merge-schema, or \"mergeSchema\": true in weft.json, adds new "
                           "columns and matches names without regard to case");
}

// A column that is replaced by its like keeps its physical name, so that a table which is
// overwritten every night keeps one schema.
static void keep_mapping(const delta_snapshot *base, const data_field *fresh, json_object *schema) {
    for (size_t i = 0; i < fresh->child_count; i++) {
        int found = field_find(base->schema, fresh->children[i]->name, MATCH_EXACT);
        if (found < 0 || !field_same_type(base->schema->children[found], fresh->children[i])) {
            continue;
        }
        json_object *old =
            json_object_array_get_idx(json_member(base->schema_json, "fields"), found);
        json_object *new = json_object_array_get_idx(json_member(schema, "fields"), i);
        g_autoptr(GPtrArray) from = schema_json_fields(json_member(old, "type"));
        g_autoptr(GPtrArray) to = schema_json_fields(json_member(new, "type"));
        g_ptr_array_add(from, old);
        g_ptr_array_add(to, new);
        for (guint j = 0; j < to->len; j++) {
            json_object *kept = json_member(from->pdata[j], "metadata");
            json_object *metadata = json_member(to->pdata[j], "metadata");
            json_set(metadata, MAPPING_ID, json_copy(json_member(kept, MAPPING_ID)));
            json_set(metadata, MAPPING_NAME, json_copy(json_member(kept, MAPPING_NAME)));
        }
    }
}

// Ids are never reused, so a name made from one is unique in its table. Unlike a random name, it
// lets writers that race to add the same column agree on it.
static char *physical_name_for(int64_t id, const char *name) {
    g_autofree char *seed = g_strdup_printf("%" G_GINT64_FORMAT " %s", id, name);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    return g_strdup_printf("col-%.8s-%.4s-4%.3s-8%.3s-%.12s", hash, hash + 8, hash + 12, hash + 15,
                           hash + 18);
}

// Maps each field that is not mapped yet, or all under their own names if files already use those.
static void map_fields(json_object *schema, json_object *configuration, bool in_files) {
    g_autoptr(GPtrArray) fields = schema_json_fields(schema);
    int64_t last_id = property_integer(configuration, MAPPING_LAST_ID, 0);
    last_id = CLAMP(last_id, 0, INT32_MAX);
    for (guint i = 0; i < fields->len; i++) {
        int64_t id = property_integer(json_member(fields->pdata[i], "metadata"), MAPPING_ID, 0);
        last_id = CLAMP(id, last_id, INT32_MAX);
    }
    for (guint i = 0; i < fields->len; i++) {
        json_object *member = fields->pdata[i];
        if (in_files || !json_member(json_member(member, "metadata"), MAPPING_NAME)) {
            json_object *metadata = json_object_new_object();
            json_merge(metadata, json_member(member, "metadata"));
            const char *name = json_text(member, "name", "");
            g_autofree char *fresh = physical_name_for(++last_id, name);
            json_set_integer(metadata, MAPPING_ID, last_id);
            json_set_text(metadata, MAPPING_NAME, in_files ? name : fresh);
            json_set(member, "metadata", metadata);
        }
    }
    property_set_integer(configuration, MAPPING_LAST_ID, last_id);
}

static const char *mapping_of(const delta_snapshot *table) {
    if (!table || !table->schema->children[0]->physical_name) {
        return "none";
    }
    return table->maps_by_id ? "id" : "name";
}

static weft_status plan_fresh(schema_planner *planner, const delta_snapshot *base,
                              json_object **out, weft_error *err) {
    if (!planner->request->columns) {
        return error_set(err, WEFT_NOT_FOUND, "there is no such table, and no columns to make it");
    }
    // A column with no type takes the one that it had, so a day with no values does not drop it.
    g_autoptr(data_field) columns = field_copy(planner->request->columns);
    for (size_t i = 0; base && i < columns->child_count; i++) {
        data_field *column = columns->children[i];
        int found = field_find(base->schema, column->name, MATCH_ANY_CASE);
        if (column->kind == TYPE_NULL && found >= 0) {
            columns->children[i] = field_copy_as(base->schema->children[found], column->name);
            field_free(column);
        }
    }
    TRY(check_voids(columns, NULL, err));
    g_autoptr(data_field) fresh = storable(planner, columns);
    *out = schema_type_to_json(fresh);
    if (strcmp(mapping_of(base), "none") != 0) {
        keep_mapping(base, fresh, *out);
    }
    return WEFT_OK;
}

weft_status plan_schema(const delta_snapshot *base, const delta_request *request,
                        json_object *configuration, weft_task *task, json_object **out,
                        bool *is_mapped, weft_error *err) {
    schema_planner planner = {
        .request = request,
        .task = task,
        .match = request->merge_schema ? MATCH_ANY_CASE : request->match,
        .keeps_zoneless = json_member(configuration, "delta.feature.timestampNtz") ||
                          (base && protocol_supports(log_state_of(base)->protocol, "timestampNtz")),
    };
    bool fresh = !base || request_replaces_schema(request);
    const char *before = mapping_of(base);
    const char *mode = property_text(request->properties, MAPPING_MODE, before);
    bool mapped = strcmp(mode, "none") != 0;
    if (base && strcmp(mode, before) != 0 &&
        (strcmp(before, "none") != 0 || (strcmp(mode, "name") != 0 && !fresh))) {
        return error_set(err, WEFT_INVALID, "a table's column mapping cannot change from %s to %s",
                         before, mode);
    }
    TRY(request->columns ? check_names(request->columns, err) : WEFT_OK);
    g_autoptr(json_object) schema = fresh ? NULL : json_copy(base->schema_json);
    if (fresh) {
        TRY(plan_fresh(&planner, base, &schema, err));
    } else if (mapped && strcmp(before, "none") == 0) {
        map_fields(schema, configuration, true);
    }
    TRY(!fresh && request->columns ? fit_table(&planner, base, schema, err) : WEFT_OK);
    if (planner.awkward && !mapped) {
        if (!fresh || json_member(request->properties, MAPPING_MODE)) {
            error_describe(err, WEFT_INVALID, "the column name '%s' needs a table that maps names",
                           planner.awkward);
            return error_hint(err, "rename it, or set the table property " MAPPING_MODE "=name");
        }
        json_set_text(configuration, MAPPING_MODE, "name");
    }
    *is_mapped = mapped || planner.awkward;
    if (*is_mapped) {
        map_fields(schema, configuration, false);
    }
    *out = g_steal_pointer(&schema);
    return WEFT_OK;
}
