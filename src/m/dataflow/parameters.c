// Parameters, which a caller may override, and the workspace's variables.
#include "m/dataflow/document.h"

#include <string.h>

static bool holds_true(const m_node *record, const char *name) {
    int index = m_names_find(record->names, m_string(name).text);
    const m_node *field = index < 0 ? NULL : record->children[index];
    return field && field->kind == NODE_CONSTANT && field->value.kind == M_LOGICAL &&
           field->value.logical;
}

// The record in `value meta [IsParameterQuery = true, ...]`, which may be a let's result; or NULL.
static const m_node *declaration_of(const m_node *member) {
    if (member->kind == NODE_LET) {
        const m_node *body = member->children[member->count - 1];
        member = body->kind == NODE_LOCAL && body->depth == 0 ? member->children[body->slot] : body;
    }
    bool has_record = member->kind == NODE_OPERATOR && member->operation == M_META &&
                      member->children[1]->kind == NODE_RECORD;
    return has_record && holds_true(member->children[1], "IsParameterQuery") ? member->children[1]
                                                                             : NULL;
}

m_value parameters_from_json(m_session *m, const json_object *value) {
    g_autofree char *text = json_to_text(value, JSON_COMPACT);
    return M_CALL(m, "Json.Document", m_string(text));
}

// Power BI writes the type's name as text. A parameter of any type goes by its written value.
static m_value converter_for(m_session *m, m_value written) {
    M_LET(type, m_option(m, m_metadata(m, written), "Type"));
    const char *name = type.kind == M_TEXT   ? type.text->bytes
                       : type.kind != M_TYPE ? "Any"
                       : type.type->claim    ? type.type->claim
                                             : m_kind_title(type.type->kind);
    bool is_scalar = written.kind > M_NULL && written.kind < M_TEXT;
    name = strcmp(name, "Any") == 0 && is_scalar ? m_kind_title(written.kind) : name;
    return m_library(m, m_printf("%.*s.From", (int)strcspn(name, "."), name).text->bytes);
}

// A caller's text is read in en-US, whatever the document's locale.
static m_value convert(m_session *m, m_value written, const json_object *given) {
    M_LET(value, parameters_from_json(m, given));
    M_LET(converter, converter_for(m, written));
    if (converter.kind != M_FUNCTION) {
        return value;
    }
    m_value arguments[] = {value, m_string("en-US")};
    bool takes_culture = converter.function->most > 1 &&
                         strcmp(converter.function->type->names->texts[1]->bytes, "culture") == 0;
    return m_invoke(m, converter, arguments, takes_culture ? 2 : 1);
}

static const m_names *parameter_names(const m_document *document) {
    m_vector names = {0};
    for (size_t i = 0; i < document->names->count; i++) {
        if (declaration_of(document->tree->children[i])) {
            m_vector_add(&names, m_name(document->names, i));
        }
    }
    return m_names_of(names.items, names.count, NULL);
}

m_value parameters_apply(m_document *document) {
    m_session *m = document->m;
    JSON_EACH_MEMBER (given, document->request->parameters) {
        size_t index = 0;
        M_CHECK(document_find(parameter_names(document), "parameter", JSON_NAME(given), &index));
        M_CHECK(document_find(document->names, "parameter", JSON_NAME(given), &index));
        M_LET(written, m_force(m, document->members[index]));
        m_value value = convert(m, written, JSON_VALUE(given));
        if (value.kind == M_ERROR) {
            return document_add_context(m_placed(value, document->tree->children[index]),
                                        "in the value given for the parameter '%s'",
                                        JSON_NAME(given));
        }
        document->members[index] = m_with_metadata(m, value, m_metadata(m, written));
    }
    return M_NULL_VALUE;
}

m_value parameters_require(const m_document *document) {
    const m_request *request = document->request;
    bool are_public = json_flag(request->item->definition, "parametric", false);
    if (!are_public && request->item->folder && json_first_member(request->parameters)) {
        task_warn(request->settings.task,
                  "'%s' does not have public parameters turned on, so the service would not take "
                  "values for them",
                  request->item->name);
    }
    for (size_t i = 0; are_public && i < document->names->count; i++) {
        const m_node *declaration = declaration_of(document->tree->children[i]);
        const char *name = document->names->texts[i]->bytes;
        if (declaration && holds_true(declaration, "IsParameterQueryRequired") &&
            !json_member(request->parameters, name)) {
            m_value error =
                m_fail_fatally(WEFT_INVALID, "the required parameter '%s' has no value", name);
            error.error->hint =
                m_printf("give it in the activity, or with -p %s=...", name).text->bytes;
            return m_placed(error, declaration);
        }
    }
    return M_NULL_VALUE;
}

static m_value list_parameters(m_document *document, void *out) {
    const m_names *names = parameter_names(document);
    for (size_t i = 0; i < names->count; i++) {
        json_set(out, names->texts[i]->bytes, json_object_new_object());
    }
    return M_NULL_VALUE;
}

weft_status m_list_parameters(const m_request *request, json_object **out, weft_error *err) {
    g_autoptr(json_object) names = json_object_new_object();
    TRY(document_run(request, list_parameters, names, err));
    *out = g_steal_pointer(&names);
    return WEFT_OK;
}
