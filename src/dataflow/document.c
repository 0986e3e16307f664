// A flow's definition: its script, its entries, and places in it.
#include "dataflow/internal.h"

#include <string.h>

bool dataflow_is_flow(const workspace_item *item) {
    const char *type = json_text(item->definition, "type", "MappingDataFlow");
    return strcmp(item->type, "MappingDataFlow") == 0 &&
           (g_ascii_strcasecmp(type, "MappingDataFlow") == 0 ||
            g_ascii_strcasecmp(type, "Flowlet") == 0);
}

static const char *line_text(const json_object *line) {
    return json_object_is_type(line, json_type_string) ? json_object_get_string((json_object *)line)
                                                       : "";
}

weft_status flow_load(data_plan *plan, const workspace_item *item, flow_document *out,
                      weft_error *err) {
    *out = (flow_document){item, json_member(item->definition, "typeProperties")};
    const json_object *lines = json_member(out->properties, "scriptLines");
    g_autoptr(GString) text = g_string_new(lines ? "" : json_text(out->properties, "script", ""));
    JSON_EACH_ITEM (line, lines) {
        g_string_append(g_string_append(text, line_index ? "\n" : ""), line_text(line));
    }
    out->text = plan_text(plan, text->str);
    return script_parse(out->text, &plan->memory, &out->script, err);
}

const json_object *flow_find_entry(const flow_document *document, const char *name) {
    static const char *const lists[] = {"sources", "sinks", "transformations"};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        JSON_EACH_ITEM (entry, json_member(document->properties, lists[i])) {
            if (strcmp(json_text(entry, "name", ""), name) == 0) {
                return entry;
            }
        }
    }
    return NULL;
}

// The script is a string inside the file, so its lines and columns are not the file's.
weft_status flow_place_error(const flow_document *document, const char *stream, weft_error *err) {
    if (err->where.file || err->where.line == 0) {
        return stream
                   ? error_context(err, "in the stream '%s' of '%s'", stream, document->item->name)
                   : error_context(err, "in '%s'", document->item->name);
    }
    g_autofree char *named = stream ? g_strdup_printf("stream '%s', ", stream) : g_strdup("");
    g_autofree char *message = err->message;
    err->message = g_strdup_printf("%sline %" G_GINT64_FORMAT ", column %" G_GINT64_FORMAT ": %s",
                                   named, err->where.line, err->where.column, message);
    err->where = (source_place){g_strdup(document->item->file)};
    return err->code;
}

char *flow_line_pointer(const flow_document *document, int64_t line) {
    JSON_EACH_ITEM (item, json_member(document->properties, "scriptLines")) {
        for (const char *text = line_text(item); text; text = strchr(text + (*text != 0), '\n')) {
            if (--line <= 0) {
                return g_strdup_printf("/typeProperties/scriptLines/%zu", item_index);
            }
        }
    }
    return g_strdup("/typeProperties/script");
}
