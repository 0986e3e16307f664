// Loads the items of an ARM export. ARM's expressions are nearly those of pipelines, so the same
// evaluator reads them; one that needs Azure itself, such as resourceId(), stays as written.
#include "workspace/internal.h"

#include <string.h>

enum { DEEPEST_VARIABLE = 16 };

typedef struct {
    item_catalog *catalog;
    const json_object *template;
    const char *file;
    // In a name, a parameter with no default stands for itself. Gallery templates name their
    // linked services so.
    bool in_name;
    int depth;
} template_reader;

static json_object *expand(template_reader *reader, const json_object *value);

static weft_status look_up(const expr_scope *scope, const char *accessor, const char *argument,
                           bool *known, json_object **out, bool *owned, weft_error *err) {
    template_reader *reader = scope->data;
    bool is_parameter = strcmp(accessor, "parameters") == 0;
    *known = argument && (is_parameter || strcmp(accessor, "variables") == 0);
    if (!*known) {
        return WEFT_OK;
    }
    json_object *value = json_member(json_member(reader->template, accessor), argument);
    value = is_parameter ? json_member(value, "defaultValue") : value;
    *owned = true;
    if (!value && reader->in_name) {
        *out = json_object_new_string(argument);
        return WEFT_OK;
    }
    if (!value || reader->depth >= DEEPEST_VARIABLE) {
        return error_set(err, WEFT_NOT_FOUND, "the template gives '%s' no value", argument);
    }
    reader->depth++;
    *out = expand(reader, value);
    reader->depth--;
    // What stays as written must not become part of another value.
    bool is_expression = json_object_is_type(value, json_type_string) &&
                         g_pattern_match_simple("[*(*]", json_object_get_string(value));
    if (is_expression && json_object_equal(value, *out)) {
        g_clear_pointer(out, json_object_put);
        return error_set(err, WEFT_NOT_FOUND, "only Azure can work out '%s'", argument);
    }
    return WEFT_OK;
}

static json_object *expand_text(template_reader *reader, const json_object *value) {
    const char *text = json_object_get_string((json_object *)value);
    if (text[0] != '[' || !g_str_has_suffix(text, "]")) {
        return json_copy(value);
    }
    if (text[1] == '[') {
        return json_object_new_string(text + 1);
    }
    g_autofree char *expression = g_strdup_printf("@%.*s", (int)strlen(text) - 2, text + 1);
    g_autoptr(weft_task) task = task_new_root((task_limits){.threads = 1, .offline = true});
    expr_scope scope = {.lookup = look_up, .data = reader, .task = task};
    g_auto(weft_error) ignored = {0};
    json_object *result = NULL;
    bool evaluated =
        strchr(text, '(') && expr_evaluate(expression, &scope, &result, &ignored) == WEFT_OK;
    return evaluated ? result : json_copy(value);
}

static json_object *expand_name(template_reader *reader, const json_object *value) {
    bool before = reader->in_name;
    reader->in_name = true;
    json_object *name = expand(reader, value);
    reader->in_name = before;
    return name;
}

static json_object *expand(template_reader *reader, const json_object *value) {
    json_object *copy = NULL;
    switch (json_object_get_type(value)) {
    case json_type_string:
        return expand_text(reader, value);
    case json_type_array:
        copy = json_object_new_array();
        JSON_EACH_ITEM (item, value) {
            json_object_array_add(copy, expand(reader, item));
        }
        return copy;
    case json_type_object:
        copy = json_object_new_object();
        JSON_EACH_MEMBER (member, value) {
            bool is_name = strcmp(JSON_NAME(member), "referenceName") == 0;
            json_set(copy, JSON_NAME(member),
                     (is_name ? expand_name : expand)(reader, JSON_VALUE(member)));
        }
        return copy;
    default:
        return json_copy(value);
    }
}

// The part after "factory/". Of an expression that stays as written, its last literal.
static char *resource_name(template_reader *reader, const json_object *resource) {
    g_autoptr(json_object) value = expand_name(reader, json_member(resource, "name"));
    g_autofree char *name = expr_to_text(value);
    char *start = name;
    char *closing = name[0] == '[' ? strrchr(name, '\'') : NULL;
    if (closing) {
        *closing = '\0';
        start = strrchr(name, '\'') ? strrchr(name, '\'') + 1 : name;
    }
    return g_strdup(strrchr(start, '/') ? strrchr(start, '/') + 1 : start);
}

static void add_resource(template_reader *reader, const json_object *resource, const char *type,
                         workspace_service service, const char *pointer) {
    g_autofree char *name = resource_name(reader, resource);
    workspace_item *item = catalog_add(reader->catalog, name, type, reader->file, reader->file);
    item->service = service;
    item->from_template = true;
    item->definition = expand(reader, json_member(resource, "properties"));
    g_free(item->pointer);
    item->pointer = g_strconcat(pointer, "/properties", NULL);
}

// A resource inside another may give only the last part of its type.
static void load_resources(template_reader *reader, const json_object *holder,
                           const char *holder_pointer, const char *holder_type) {
    const json_object *resources = json_member(holder, "resources");
    for (size_t i = 0; i < json_count(resources); i++) {
        const json_object *resource = json_object_array_get_idx(resources, i);
        const char *written = json_text(resource, "type", "");
        g_autofree char *joined =
            strchr(written, '.') ? g_strdup(written) : g_strconcat(holder_type, "/", written, NULL);
        g_autofree char *kind = g_ascii_strdown(joined, -1);
        g_autofree char *pointer = g_strdup_printf("%s/resources/%zu", holder_pointer, i);
        bool is_synapse = g_str_has_prefix(kind, "microsoft.synapse/workspaces");
        if (is_synapse || g_str_has_prefix(kind, "microsoft.datafactory/factories")) {
            const char *last = strrchr(kind, '/') + 1;
            const char *type = strcmp(last, "factories") == 0 ? "Factory" : discover_type_of(last);
            if (type) {
                add_resource(reader, resource, type, is_synapse ? SERVICE_SYNAPSE : SERVICE_FACTORY,
                             pointer);
            }
            load_resources(reader, resource, pointer, kind);
        }
    }
}

void template_load_items(item_catalog *catalog, const json_object *template, const char *file) {
    load_resources(&(template_reader){catalog, template, file}, template, "", "");
}
