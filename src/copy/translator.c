// Copy's `translator` in each of its forms, and additional columns, as a plan's projection.
#include "copy/internal.h"

#include <string.h>

enum { USUAL_DECIMAL_SCALE = 18 };

// The service's interim types. A loose one says less than the source's own type does.
static const struct {
    const char *name;
    type_kind kind;
    bool loose;
} interim_types[] = {
    {"String", TYPE_STRING},   {"Guid", TYPE_STRING},
    {"Boolean", TYPE_BOOLEAN}, {"SByte", TYPE_INT8},
    {"Byte", TYPE_INT16},      {"Int16", TYPE_INT16},
    {"UInt16", TYPE_INT32},    {"Int32", TYPE_INT32},
    {"UInt32", TYPE_INT64},    {"Int64", TYPE_INT64},
    {"UInt64", TYPE_DECIMAL},  {"Single", TYPE_FLOAT},
    {"Double", TYPE_DOUBLE},   {"Decimal", TYPE_DECIMAL, true},
    {"Byte[]", TYPE_BINARY},   {"ByteArray", TYPE_BINARY},
    {"Date", TYPE_DATE},       {"DateTime", TYPE_TIMESTAMP_NTZ, true},
    {"TimeSpan", TYPE_TIME},   {"DateTimeOffset", TYPE_TIMESTAMP},
    {"Time", TYPE_TIME},       {"Object", TYPE_NULL},
    {"Array", TYPE_NULL},      {"Any", TYPE_NULL},
};

static void refine_type(data_field *field, const json_object *side, bool *loose) {
    const char *physical = json_text(side, "physicalType", "");
    if (field->kind == TYPE_DECIMAL) {
        bool is_whole = g_ascii_strcasecmp(json_text(side, "type", ""), "UInt64") == 0;
        int64_t precision = json_integer(side, "precision", 0);
        bool is_stated = precision > 0 && precision <= DECIMAL_LARGEST_PRECISION;
        field->precision = is_stated ? (int)precision : is_whole ? 20 : DECIMAL_LARGEST_PRECISION;
        int64_t scale =
            json_integer(side, "scale", is_stated || is_whole ? 0 : USUAL_DECIMAL_SCALE);
        field->scale = (int)CLAMP(scale, 0, field->precision);
        *loose = !is_stated;
    } else if (field->kind == TYPE_TIMESTAMP_NTZ && g_ascii_strcasecmp(physical, "date") == 0) {
        field->kind = TYPE_DATE;
        *loose = false;
    }
}

// *out is NULL if the side names no type.
static weft_status read_type(data_plan *plan, const json_object *side, const char *name,
                             const data_field **out, bool *loose, weft_error *err) {
    const char *text = json_text(side, "type", "");
    *out = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(interim_types); i++) {
        if (g_ascii_strcasecmp(text, interim_types[i].name) == 0) {
            data_field *field =
                plan_keep(plan, field_new(name, interim_types[i].kind), (GDestroyNotify)field_free);
            *loose = interim_types[i].loose;
            refine_type(field, side, loose);
            *out = field->kind == TYPE_NULL ? NULL : field;
            return WEFT_OK;
        }
    }
    return *text ? error_set(err, WEFT_INVALID, "the mapping of '%s' has the unknown type '%s'",
                             name, text)
                 : WEFT_OK;
}

// A side's own `format` and `culture`, over the translator's settings; NULL if it has neither.
static const json_object *read_own_settings(data_plan *plan, const json_object *side) {
    static const char *const formats[] = {"dateFormat", "dateTimeFormat", "dateTimeOffsetFormat",
                                          "timeSpanFormat"};
    const char *format = json_text(side, "format", "");
    const char *culture = json_text(side, "culture", "");
    if (!*format && !*culture) {
        return NULL;
    }
    json_object *settings = plan_keep_json(plan, json_object_new_object());
    json_merge(settings, plan->projection.conversion);
    bool is_span = g_ascii_strcasecmp(json_text(side, "type", ""), "TimeSpan") == 0;
    for (size_t i = 0; *format && i < ARRAY_LENGTH(formats); i++) {
        if (is_span == (i == ARRAY_LENGTH(formats) - 1)) {
            json_set_text(settings, formats[i], format);
        }
    }
    if (*culture) {
        json_set_text(settings, "culture", culture);
    }
    return settings;
}

static bool is_hierarchical(const plan_end *end) {
    return g_strcmp0(end->format, "Json") == 0 || g_strcmp0(end->format, "Xml") == 0;
}

// The name in a path of one step, such as $['name'] or $.name; else NULL.
static const char *single_name(data_plan *plan, const char *path) {
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) pattern =
        g_regex_new("^\\$?(?|\\['([^']*)'\\]|\\.?([^$.\\[]+))$", 0, 0, NULL);
    return g_regex_match(pattern, path, 0, &match)
               ? plan_keep(plan, g_match_info_fetch(match, 1), g_free)
               : NULL;
}

static bool is_extra(const data_plan *plan, const char *name) {
    for (size_t i = 0; name && i < plan->projection.extra_count; i++) {
        if (strcmp(plan->projection.extras[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

// A reader of JSON or XML is given the paths, and names each column by its path.
static const char *read_source_name(data_plan *plan, const json_object *side) {
    const char *name = json_text(side, "name", NULL);
    const char *path = json_text(side, "path", NULL);
    const char *plain = name ? name : path ? single_name(plan, path) : NULL;
    if (!is_hierarchical(&plan->scan.from) || is_extra(plan, plain) || !(name || path)) {
        return plan_text(plan, plain ? plain : path);
    }
    path = path ? plan_text(plan, path) : plan_keep(plan, g_strdup_printf("['%s']", name), g_free);
    json_object *settings = plan->scan.from.settings;
    if (!json_member(settings, "paths")) {
        json_set(settings, "paths", json_object_new_array());
    }
    JSON_EACH_ITEM (known, json_member(settings, "paths")) {
        if (strcmp(json_object_get_string(known), path) == 0) {
            return path;
        }
    }
    json_object_array_add(json_member(settings, "paths"), json_object_new_string(path));
    return path;
}

static const char *read_sink_name(data_plan *plan, const json_object *side, size_t index) {
    const char *name = json_text(side, "name", NULL);
    const char *path = json_text(side, "path", NULL);
    if (name) {
        return plan_text(plan, name);
    }
    if (path) {
        const char *plain = single_name(plan, path);
        return plain ? plain
                     : plan_keep(plan, g_strconcat(strchr("$[", *path) ? "" : "$.", path, NULL),
                                 g_free);
    }
    int64_t ordinal = json_integer(side, "ordinal", (int64_t)index + 1);
    return plan_keep(plan, g_strdup_printf("Prop_%" G_GINT64_FORMAT, ordinal - 1), g_free);
}

// A copy job calls the sink `destination`.
static const json_object *sink_side(const json_object *mapping) {
    return json_member(mapping, json_member(mapping, "sink") ? "sink" : "destination");
}

static weft_status read_mapping(data_plan *plan, const json_object *mapping, size_t index,
                                plan_column *column, weft_error *err) {
    const json_object *source = json_member(mapping, "source");
    const json_object *sink = sink_side(mapping);
    column->source = read_source_name(plan, source);
    column->ordinal = (int)CLAMP(json_integer(source, "ordinal", 0), 0, INT32_MAX);
    if (!column->source && column->ordinal < 1) {
        return error_set(err, WEFT_INVALID,
                         "mapping %zu names no source column by name, path or ordinal", index + 1);
    }
    bool is_named =
        json_member(sink, "name") || json_member(sink, "path") || json_member(sink, "ordinal");
    column->name = read_sink_name(plan, is_named ? sink : source, index);
    bool ignored = false;
    TRY(read_type(plan, source, column->name, &column->read_as, &ignored, err));
    TRY(read_type(plan, sink, column->name, &column->write_as, &column->loose_type, err));
    column->read_settings = read_own_settings(plan, source);
    column->write_settings = read_own_settings(plan, sink);
    return WEFT_OK;
}

void copy_add_mapping(json_object *mappings, const char *source_key, const char *source,
                      const char *sink_key, const char *sink) {
    json_object *mapping = json_object_new_object();
    json_set(mapping, "source", json_object_new_object());
    json_set(mapping, "sink", json_object_new_object());
    json_set_text(json_member(mapping, "source"), source_key, source);
    json_set_text(json_member(mapping, "sink"), sink_key, sink);
    json_object_array_add(mappings, mapping);
}

// `mappings`, or the same made from columnMappings or schemaMapping.
static json_object *normal_mappings(const data_plan *plan, const json_object *translator) {
    if (json_count(json_member(translator, "mappings"))) {
        return json_copy(json_member(translator, "mappings"));
    }
    json_object *mappings = json_object_new_array();
    g_auto(GStrv) pairs = g_strsplit(json_text(translator, "columnMappings", ""), ",", -1);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) sides = g_strsplit(g_strstrip(*pair), ":", 2);
        if (sides[0]) {
            copy_add_mapping(mappings, "name", g_strstrip(sides[0]), "name",
                             sides[1] ? g_strstrip(sides[1]) : NULL);
        }
    }
    JSON_EACH_MEMBER (member, json_member(translator, "columnMappings")) {
        g_autofree char *sink = expr_to_text(JSON_VALUE(member));
        copy_add_mapping(mappings, "name", JSON_NAME(member), "name", sink);
    }
    JSON_EACH_MEMBER (member, json_member(translator, "schemaMapping")) {
        g_autofree char *sink = expr_to_text(JSON_VALUE(member));
        copy_add_mapping(mappings, is_hierarchical(&plan->scan.from) ? "path" : "name",
                         JSON_NAME(member), is_hierarchical(&plan->write.to) ? "path" : "name",
                         sink);
    }
    return mappings;
}

static int compare_sink_ordinals(const void *left, const void *right) {
    int64_t first = json_integer(sink_side(*(json_object *const *)left), "ordinal", 0);
    int64_t second = json_integer(sink_side(*(json_object *const *)right), "ordinal", 0);
    return (first > second) - (first < second);
}

static weft_status read_mappings(data_plan *plan, json_object *mappings, weft_error *err) {
    plan_projection *projection = &plan->projection;
    bool by_ordinal = true;
    JSON_EACH_ITEM (mapping, mappings) {
        by_ordinal = by_ordinal && json_member(sink_side(mapping), "ordinal");
    }
    if (by_ordinal) {
        json_object_array_sort(mappings, compare_sink_ordinals);
    }
    projection->columns = ARENA_NEW(&plan->memory, plan_column, json_count(mappings));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    JSON_EACH_ITEM (mapping, mappings) {
        plan_column *column = &projection->columns[projection->column_count];
        TRY(read_mapping(plan, mapping, projection->column_count++, column, err));
        if (!g_hash_table_add(names, (void *)column->name)) {
            return error_set(err, WEFT_INVALID, "the mapping fills the column '%s' twice",
                             column->name);
        }
    }
    return WEFT_OK;
}

weft_status copy_plan_translator(data_plan *plan, const json_object *translator, weft_error *err) {
    g_autoptr(json_object) parsed = NULL;
    if (json_object_is_type(translator, json_type_string)) { // An expression gave it as text.
        const char *text = json_object_get_string((json_object *)translator);
        TRY(*text ? json_parse(text, strlen(text), "translator", &parsed, err) : WEFT_OK);
        translator = parsed;
    }
    if (json_flag(translator, "typeConversion", false)) {
        json_object *settings = plan_keep_json(plan, json_object_new_object());
        json_set_flag(settings, "allowDataTruncation", true);
        json_merge(settings, json_member(translator, "typeConversionSettings"));
        plan->projection.conversion = settings;
    }
    g_autoptr(json_object) mappings = normal_mappings(plan, translator);
    const char *collection = json_text(translator, "collectionReference", "");
    if (*collection) {
        json_set_text(plan->scan.from.settings, "collectionReference", collection);
    }
    plan->scan.keep_json = json_count(mappings) == 0 &&
                           g_strcmp0(plan->scan.from.format, "Json") == 0 &&
                           g_strcmp0(plan->write.to.format, "Json") == 0;
    return json_count(mappings) ? read_mappings(plan, mappings, err) : WEFT_OK;
}

weft_status copy_plan_extras(data_plan *plan, const json_object *columns, weft_error *err) {
    static const char copy_prefix[] = "$$COLUMN:";
    plan_projection *projection = &plan->projection;
    projection->extras = ARENA_NEW(&plan->memory, plan_extra, json_count(columns) + 1);
    JSON_EACH_ITEM (column, columns) {
        const json_object *value = json_member(column, "value");
        const char *text = value ? plan_keep(plan, expr_to_text(value), g_free) : NULL;
        plan_extra extra = {plan_text(plan, json_text(column, "name", "")), PLAN_CONSTANT, text};
        if (!*extra.name) {
            return error_set(err, WEFT_INVALID, "an additional column has no name");
        }
        if (g_strcmp0(text, "$$FILEPATH") == 0) {
            extra.kind = PLAN_FILE_PATH;
        } else if (text && g_str_has_prefix(text, copy_prefix)) {
            extra = (plan_extra){extra.name, PLAN_COLUMN_COPY, text + strlen(copy_prefix)};
        }
        projection->extras[projection->extra_count++] = extra;
    }
    return WEFT_OK;
}
