// What a request makes of a table: its properties, partitioning and protocol, and the rules that
// new rows must follow. Whatever cannot be honoured is refused here, before any file is written.
#include "delta/transaction.h"

#include <string.h>

void write_plan_clear(write_plan *plan) {
    delta_snapshot_free(plan->base);
    delta_snapshot_free(plan->target);
    field_free(plan->file_schema);
    g_free(plan->sources);
    json_object_put(plan->row_rules);
    *plan = (write_plan){0};
}

static weft_status set_properties(const delta_snapshot *base, const delta_request *request,
                                  json_object *configuration, weft_error *err) {
    bool keeps_rows =
        base && base->file_count > 0 && (!request_overwrites(request) || request->partition);
    JSON_EACH_MEMBER (member, request->properties) {
        const char *name = JSON_NAME(member);
        g_autofree char *printed = json_to_text(JSON_VALUE(member), JSON_COMPACT);
        const char *value = property_text(request->properties, name, printed);
        if (keeps_rows &&
            g_ascii_strncasecmp(name, "delta.constraints.", strlen("delta.constraints.")) == 0 &&
            strcmp(value, property_text(configuration, name, "")) != 0) {
            error_describe(err, WEFT_UNSUPPORTED,
                           "weft cannot add %s to a table that already holds rows", name);
            return error_hint(err, "set it when the table is created or overwritten");
        }
        TRY(property_set(configuration, name, value, err));
    }
    return WEFT_OK;
}

static weft_status add_partition_column(const data_field *schema, const char *name,
                                        json_object *names, weft_error *err) {
    int found = field_find(schema, name, MATCH_ANY_CASE);
    if (found < 0) {
        g_autofree char *columns = field_child_names(schema);
        error_describe(err, WEFT_INVALID, "there is no column '%s' to partition by", name);
        return error_hint(err, "the columns are: %s", columns);
    }
    const data_field *column = schema->children[found];
    if (field_is_nested(column)) {
        return error_set(err, WEFT_INVALID, "cannot partition by the nested column '%s'", name);
    }
    JSON_EACH_ITEM (earlier, names) {
        if (strcmp(json_object_get_string(earlier), column->name) == 0) {
            return error_set(err, WEFT_INVALID, "the partition column '%s' is given twice", name);
        }
    }
    json_object_array_add(names, json_object_new_string(column->name));
    return WEFT_OK;
}

static weft_status plan_partitioning(const delta_snapshot *base, const delta_request *request,
                                     const data_field *schema, json_object *metadata,
                                     weft_error *err) {
    g_autoptr(json_object) kept = json_object_new_array();
    for (size_t i = 0; base && i < base->partition_count; i++) {
        const char *name = base->schema->children[base->partition_columns[i]]->name;
        if (field_find(schema, name, MATCH_ANY_CASE) >= 0) {
            TRY(add_partition_column(schema, name, kept, err));
        }
    }
    g_autoptr(json_object) asked = json_object_new_array();
    for (const char *const *name = request->partition_by; name && *name; name++) {
        TRY(add_partition_column(schema, *name, asked, err));
    }
    json_object *names = request->partition_by ? asked : kept;
    if (!base || request_replaces_schema(request)) {
        json_set(metadata, "partitionColumns", json_copy(names));
    } else if (!json_object_equal(names, kept)) {
        g_autofree char *has = json_to_text(kept, JSON_COMPACT);
        g_autofree char *wanted = json_to_text(asked, JSON_COMPACT);
        error_describe(err, WEFT_INVALID, "the table is partitioned by %s, not by %s", has, wanted);
        return error_hint(err, "only an overwrite that replaces the schema can change that");
    }
    if (json_count(names) == schema->child_count) {
        return error_set(err, WEFT_INVALID, "a table cannot be partitioned by all its columns");
    }
    return WEFT_OK;
}

static json_object *new_metadata(void) {
    json_object *format = json_object_new_object();
    json_set_text(format, "provider", "parquet");
    json_set(format, "options", json_object_new_object());
    json_object *metadata = json_object_new_object();
    g_autofree char *id = g_uuid_string_random();
    json_set_text(metadata, "id", id);
    json_set(metadata, "format", format);
    json_set_integer(metadata, "createdTime", log_now());
    return metadata;
}

static weft_status plan_target(storage *table, const delta_request *request, weft_task *task,
                               write_plan *plan, weft_error *err) {
    const delta_snapshot *base = plan->base;
    const json_object *current = base ? log_state_of(base)->protocol : NULL;
    TRY(base ? protocol_check_write(current, err) : WEFT_OK);
    g_autoptr(json_object) metadata =
        base ? json_copy(log_state_of(base)->metadata) : new_metadata();
    json_object *configuration = base ? json_copy(base->configuration) : json_object_new_object();
    json_set(metadata, "configuration", configuration);
    TRY(set_properties(base, request, configuration, err));

    g_autoptr(json_object) schema_json = NULL;
    bool mapped = false;
    TRY(plan_schema(base, request, configuration, task, &schema_json, &mapped, err));
    g_autofree char *schema_text = json_to_text(schema_json, JSON_COMPACT);
    json_set_text(metadata, "schemaString", schema_text);
    bool same_schema = base && json_object_equal(schema_json, base->schema_json);
    g_autoptr(data_field) schema = NULL;
    TRY(schema_from_json(schema_json, mapped, &schema, err));
    TRY(plan_partitioning(base, request, schema, metadata, err));

    g_autoptr(json_object) protocol = NULL;
    if (same_schema && !json_first_member(request->properties)) {
        protocol = json_copy(current); // A property that the protocol does not back stays idle.
    } else {
        TRY(protocol_choose(current, schema, configuration, &protocol, err));
    }
    plan->changes_protocol = !base || !json_object_equal(protocol, (json_object *)current);
    plan->changes_metadata =
        !same_schema || !json_object_equal(configuration, base->configuration) ||
        !json_object_equal(json_member(metadata, "partitionColumns"),
                           json_member(log_state_of(base)->metadata, "partitionColumns"));
    return log_describe_table(table, base ? base->version + 1 : 0, protocol, metadata,
                              &plan->target, err);
}

static void add_rule(json_object *rules, const char *name, const char *expression,
                     const char *column) {
    json_object *rule = json_object_new_object();
    json_set_text(rule, "name", name);
    json_set_text(rule, "expression", expression);
    if (column) {
        json_set_text(rule, "column", column);
    }
    json_object_array_add(rules, rule);
}

static weft_status add_column_rules(const json_object *member, json_object *rules,
                                    weft_error *err) {
    const char *name = json_text(member, "name", "");
    json_object *metadata = json_member(member, "metadata");
    if (json_member(metadata, "delta.identity.start")) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "weft cannot write to a table with an identity column ('%s'): it lacks "
                         "the Delta feature 'identityColumns'",
                         name);
    }
    const char *generation = property_text(metadata, "delta.generationExpression", NULL);
    if (generation) {
        add_rule(rules, name, generation, name);
    }
    const char *invariant = property_text(metadata, "delta.invariants", NULL);
    if (invariant) {
        g_autoptr(json_object) parsed = NULL;
        if (json_parse(invariant, strlen(invariant), NULL, &parsed, err) != WEFT_OK ||
            !json_text(parsed, "expression.expression", NULL)) {
            return error_set(err, WEFT_CORRUPT, "the invariant of the column '%s' is damaged: %s",
                             name, invariant);
        }
        add_rule(rules, name, json_text(parsed, "expression.expression", NULL), NULL);
    }
    return WEFT_OK;
}

// Spark stores CHAR(n) and VARCHAR(n) as strings, and notes the length that its writers enforce.
static void add_length_rule(const json_object *column, json_object *rules) {
    const char *declared = json_text(column, "metadata.__CHAR_VARCHAR_TYPE_STRING", "");
    if (!g_regex_match_simple("^(var)?char\\(\\d+\\)$", declared, 0, 0)) {
        return;
    }
    g_autoptr(GString) name = g_string_new(json_text(column, "name", ""));
    g_string_replace(name, "`", "``", 0);
    g_autofree char *expression = g_strdup_printf("`%s` IS NULL OR length(rtrim(`%s`)) <= %s",
                                                  name->str, name->str, strchr(declared, '('));
    add_rule(rules, declared, expression, NULL);
}

static weft_status plan_row_rules(const delta_request *request, write_plan *plan, weft_error *err) {
    plan->row_rules = json_object_new_array();
    if (request->mode == DELTA_REARRANGE) {
        return WEFT_OK;
    }
    g_autoptr(GPtrArray) fields = schema_json_fields(plan->target->schema_json);
    for (guint i = 0; i < fields->len; i++) {
        TRY(add_column_rules(fields->pdata[i], plan->row_rules, err));
    }
    JSON_EACH_ITEM (column, json_member(plan->target->schema_json, "fields")) {
        add_length_rule(column, plan->row_rules);
    }
    const json_object *configuration = plan->target->configuration;
    JSON_EACH_MEMBER (member, configuration) {
        const char *name = JSON_NAME(member);
        if (g_str_has_prefix(name, "delta.constraints.")) {
            add_rule(plan->row_rules, name + strlen("delta.constraints."),
                     property_text(configuration, name, ""), NULL);
        }
    }
    return WEFT_OK;
}

// A column that the writer does not bring becomes null, which not every column may.
static weft_status check_absent(const delta_request *request, const delta_snapshot *target,
                                size_t column, weft_error *err) {
    const data_field *field = target->schema->children[column];
    json_object *member =
        json_object_array_get_idx(json_member(target->schema_json, "fields"), column);
    json_object *metadata = json_member(member, "metadata");
    if (json_member(metadata, "CURRENT_DEFAULT")) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "the source lacks the column '%s', and weft cannot fill in its default "
                         "(the Delta feature 'allowColumnDefaults')",
                         field->name);
    }
    if (!field->nullable && request->mode != DELTA_REWRITE &&
        !json_member(metadata, "delta.generationExpression") &&
        !json_member(request->partition, field->name)) {
        return error_set(err, WEFT_TYPE, "the source lacks the column '%s', which is NOT NULL",
                         field->name);
    }
    return WEFT_OK;
}

static weft_status plan_columns(const delta_request *request, write_plan *plan, weft_error *err) {
    const delta_snapshot *target = plan->target;
    plan->sources = g_new(int, target->schema->child_count);
    plan->file_schema = schema_new();
    for (size_t i = 0; i < target->schema->child_count; i++) {
        const data_field *field = target->schema->children[i];
        plan->sources[i] =
            request->columns ? field_find(request->columns, field->name, MATCH_ANY_CASE) : -1;
        if (request->columns && plan->sources[i] < 0) {
            TRY(check_absent(request, target, i, err));
        }
        if (field->kind != TYPE_NULL && !log_is_partition(target, i)) {
            field_add(plan->file_schema, field_copy(field));
        }
    }
    return WEFT_OK;
}

static weft_status check_change_feed(const delta_snapshot *target, weft_error *err) {
    static const char *const reserved[] = {"_change_type", "_commit_version", "_commit_timestamp"};
    for (size_t i = 0; i < ARRAY_LENGTH(reserved); i++) {
        if (field_find(target->schema, reserved[i], MATCH_ANY_CASE) >= 0 &&
            delta_is_enabled(target, "delta.enableChangeDataFeed")) {
            return error_set(err, WEFT_INVALID,
                             "a table with a change data feed cannot have a column named '%s'",
                             reserved[i]);
        }
    }
    return WEFT_OK;
}

weft_status plan_write(storage *table, delta_snapshot *base, const delta_request *request,
                       weft_task *task, write_plan *out, weft_error *err) {
    *out = (write_plan){.base = base};
    TRY(plan_target(table, request, task, out, err));
    TRY(check_change_feed(out->target, err));
    TRY(plan_row_rules(request, out, err));
    return plan_columns(request, out, err);
}
