// OData.Feed, for services that answer in JSON: a service's entity sets, a collection with all its
// pages, an entity or a value. The service's $metadata gives the columns and their types.
#include "m/library/number/number.h"
#include "m/library/table/table.h"
#include "m/sources/internal.h"
#include "net/net.h"

#include <string.h>

typedef struct {
    const char *url; // As the query gives it.
    m_value headers;
    m_value options; // Those that every request takes.
} odata_service;

// The query's headers and key go only to the service's own host.
static m_value fetch(m_session *m, const odata_service *service, const char *url,
                     const char *accepted, m_value query) {
    size_t length = net_origin_length(service->url);
    bool is_own = strstr(url, "://") && net_origin_length(url) == length &&
                  g_ascii_strncasecmp(url, service->url, length) == 0;
    m_value headers = M_RECORD_OF(M_NAMES("Accept"), m_string(accepted));
    headers = is_own ? m_record_merge(headers.record, service->headers.record) : headers;
    m_value options = M_RECORD_OF(M_NAMES("Headers", "Query"), headers, query);
    return M_CALL(m, "Web.Contents", m_string(url),
                  is_own ? m_record_merge(service->options.record, options.record) : options);
}

static m_value fetch_page(m_session *m, const odata_service *service, const char *url,
                          m_value query) {
    M_LET(answer, fetch(m, service, url, "application/json", query));
    M_CHECK(m_binary_load(m, answer));
    if (answer.binary->length > 0 && answer.binary->bytes[0] == '<') {
        return m_fail_fatally(WEFT_UNSUPPORTED,
                              "The OData service answers in XML, and weft reads only JSON.");
    }
    M_LET(page, M_CALL(m, "Json.Document", answer));
    M_LET(wrapped,
          page.kind == M_RECORD ? m_option(m, page, "d") : M_NULL_VALUE); // Before version 4.
    return wrapped.kind == M_LIST     ? M_RECORD_OF(M_NAMES("value"), wrapped)
           : wrapped.kind == M_RECORD ? wrapped
                                      : page;
}

static m_value page_items(m_session *m, m_value page) {
    m_value items = m_option(m, page, "value");
    return items.kind == M_NULL ? m_option(m, page, "results") : items;
}

static m_value gather_pages(m_session *m, const odata_service *service, const char *url,
                            m_value page, m_vector *items) {
    m_index seen = {0};
    for (size_t number = 0;;) {
        M_LET(list, m_expect(m, page_items(m, page), M_LIST));
        M_EACH (item, m, list.list) {
            m_vector_add(items, item);
        }
        M_LET(link,
              SOURCE_KEY(m, page, "@odata.nextLink", "@nextLink", "odata.nextLink", "__next"));
        g_autofree char *next = link.kind == M_TEXT ? net_resolve_url(url, link.text->bytes) : NULL;
        if (!next) {
            return M_NULL_VALUE;
        }
        url = m_string(next).text->bytes;
        if (m_index_add(m, &seen, m_string(url), &number).logical) {
            return m_fail_with("DataSource.Error", M_NULL_VALUE,
                               "OData: The service's pages lead in a circle.");
        }
        M_CHECK(page = m_expect(m, fetch_page(m, service, url, M_NULL_VALUE), M_RECORD));
    }
}

static const char *attribute(const xml_node *node, const char *name) {
    for (size_t i = 0; node && i < node->attributes.count; i++) {
        if (g_str_equal(XML_NODE(node->attributes, i)->name.text->bytes, name)) {
            return XML_NODE(node->attributes, i)->text.text->bytes;
        }
    }
    return "";
}

// `name` may have its namespace in front.
static const xml_node *find_declaration(const xml_node *node, const char *element,
                                        const char *name) {
    name = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
    const xml_node *found =
        g_str_equal(node->name.text->bytes, element) && g_str_equal(attribute(node, "Name"), name)
            ? node
            : NULL;
    for (size_t i = 0; !found && i < node->children.count; i++) {
        found = find_declaration(XML_NODE(node->children, i), element, name);
    }
    return found;
}

static m_value property_type(m_session *m, const char *name) {
    static const char *const types[][2] = {
        {"Edm.String", "Text.Type"},       {"Edm.Guid", "Text.Type"},
        {"Edm.Boolean", "Logical.Type"},   {"Edm.Byte", "Byte.Type"},
        {"Edm.Int16", "Int16.Type"},       {"Edm.Int32", "Int32.Type"},
        {"Edm.Int64", "Int64.Type"},       {"Edm.Decimal", "Decimal.Type"},
        {"Edm.Single", "Number.Type"},     {"Edm.Double", "Number.Type"},
        {"Edm.Date", "Date.Type"},         {"Edm.TimeOfDay", "Time.Type"},
        {"Edm.DateTime", "DateTime.Type"}, {"Edm.DateTimeOffset", "DateTimeZone.Type"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        if (g_str_equal(types[i][0], name)) {
            return m_nullable_type(m_library(m, types[i][1]));
        }
    }
    return m_primitive_type(M_ANY, true);
}

typedef struct {
    m_index names;
    m_vector types;
} feed_columns;

static void add_column(m_session *m, feed_columns *columns, m_value name, const char *type) {
    size_t number = 0;
    if (!m_index_add(m, &columns->names, name, &number).logical) {
        m_vector_add(&columns->types, property_type(m, type));
    }
}

// Those of the entity's properties that `first` has, if it is a record: $select leaves some out.
static void add_properties(m_session *m, const xml_node *model, const char *name, m_value first,
                           int depth, feed_columns *columns) {
    enum { DEEPEST_INHERITANCE = 32 };
    const xml_node *entity =
        *name && depth < DEEPEST_INHERITANCE ? find_declaration(model, "EntityType", name) : NULL;
    if (entity) {
        add_properties(m, model, attribute(entity, "BaseType"), first, depth + 1, columns);
    }
    for (size_t i = 0; entity && i < entity->children.count; i++) {
        const xml_node *property = XML_NODE(entity->children, i);
        m_value column = m_string(attribute(property, "Name"));
        if (g_str_equal(property->name.text->bytes, "Property") &&
            (first.kind != M_RECORD || m_names_find(first.record->names, column.text) >= 0)) {
            add_column(m, columns, column, attribute(property, "Type"));
        }
    }
}

// A service with no usable $metadata leaves the values as JSON has them.
static m_value declare_columns(m_session *m, const odata_service *service, const char *url,
                               m_value first, feed_columns *columns) {
    g_autofree char *root = g_strndup(url, strcspn(url, "?"));
    char *set = strrchr(root, '/');
    *set++ = '\0';
    const xml_node *model = NULL;
    M_LET(document, fetch(m, service, m_printf("%s/$metadata", root).text->bytes, "application/xml",
                          M_NULL_VALUE));
    m_value parsed = source_parse_xml(m, document, M_NULL_VALUE, &model);
    if (parsed.kind != M_ERROR) {
        add_properties(m, model, attribute(find_declaration(model, "EntitySet", set), "EntityType"),
                       first, 0, columns);
    }
    return m_is_fatal(parsed) ? parsed : M_NULL_VALUE;
}

static m_value typed_cell(m_session *m, m_value value, const m_type *type,
                          const m_culture *culture) {
    if (value.kind != M_TEXT || type->kind == M_TEXT) {
        return value;
    }
    if (type->kind != M_ANY && g_str_has_prefix(value.text->bytes, "/Date(")) {
        int64_t milliseconds = g_ascii_strtoll(value.text->bytes + strlen("/Date("), NULL, 10);
        m_value epoch =
            m_ticks(type->kind == M_DATETIMEZONE ? M_DATETIMEZONE : M_DATETIME, TICKS_AT_1970);
        return m_add_ticks(epoch, CLAMP(milliseconds, INT64_MIN / 20000, INT64_MAX / 20000) *
                                      (TICKS_PER_SECOND / 1000));
    }
    return m_converter_to(type)(m, value, culture);
}

static m_value entity_table(m_session *m, const odata_service *service, const char *url,
                            m_vector items) {
    feed_columns columns = {0};
    M_CHECK(
        declare_columns(m, service, url, items.count ? items.items[0] : M_NULL_VALUE, &columns));
    for (size_t i = 0; i < items.count; i++) {
        M_LET(item, m_expect(m, items.items[i], M_RECORD));
        for (size_t j = 0; j < item.record->names->count; j++) {
            const char *name = item.record->names->texts[j]->bytes;
            if (!strchr(name, '@') && !g_str_has_prefix(name, "odata.") &&
                !g_str_equal(name, "__metadata")) {
                add_column(m, &columns, m_name(item.record->names, j), "");
            }
        }
    }
    const m_names *names = m_names_of(columns.names.keys.items, columns.types.count, NULL);
    const m_culture *invariant = NULL;
    M_CHECK(m_find_culture(m, m_string(""), &invariant));
    for (size_t i = 0; i < items.count; i++) {
        m_value row = table_new_row(names);
        for (size_t j = 0; j < names->count; j++) {
            row.record->values[j] =
                typed_cell(m, m_option(m, items.items[i], names->texts[j]->bytes),
                           columns.types.items[j].type, invariant);
        }
        items.items[i] = row;
    }
    return m_table_held(m_table_type(names, columns.types.items), items);
}

static m_value read_feed(m_session *m, const odata_service *service, const char *url,
                         m_value query);

static m_value read_set(m_session *m, m_value service, m_value url) {
    return read_feed(m, (const odata_service *)service.thunk, url.text->bytes, M_NULL_VALUE);
}

static m_value service_table(m_session *m, const odata_service *service, m_list *sets) {
    const m_names *names = M_NAMES("Name", "Data", "Signature");
    m_vector rows = {0};
    M_EACH (set, m, sets) {
        M_LET(name, m_expect(m, set.kind == M_RECORD ? SOURCE_KEY(m, set, "name") : set, M_TEXT));
        M_LET(kind, set.kind == M_RECORD ? SOURCE_KEY(m, set, "kind") : M_NULL_VALUE);
        g_autofree char *url = net_join_url(service->url, name.text->bytes);
        bool is_set = g_str_equal(source_text_or(kind, "EntitySet"), "EntitySet");
        if (is_set || g_str_equal(kind.text->bytes, "Singleton")) {
            m_vector_add(&rows, M_RECORD_OF(names, name,
                                            m_delay(read_set, m_pointer(service), m_string(url)),
                                            m_string(is_set ? "table" : "singleton")));
        }
    }
    return m_table_held(m_table_type(names, NULL), rows);
}

static m_value read_feed(m_session *m, const odata_service *service, const char *url,
                         m_value query) {
    m_value page = fetch_page(m, service, url, query);
    if (page.kind != M_RECORD) {
        return page;
    }
    M_LET(context, SOURCE_KEY(m, page, "@odata.context", "@context", "odata.metadata"));
    m_value items = page_items(m, page);
    m_value sets = g_str_has_suffix(source_text_or(context, ""), "$metadata")
                       ? items
                       : m_option(m, page, "EntitySets");
    if (sets.kind == M_LIST) {
        return service_table(m, service, sets.list);
    }
    if (items.kind != M_LIST) {
        return items.kind != M_NULL && page.record->names->count <= 2 ? items : page;
    }
    m_vector all = {0};
    M_CHECK(gather_pages(m, service, url, page, &all));
    return all.count > 0 && all.items[0].kind != M_RECORD ? m_list_of(all)
                                                          : entity_table(m, service, url, all);
}

static m_value odata_feed(const m_call *call) {
    m_session *m = call->m;
    m_value options = call->arguments[2].kind == M_RECORD ? call->arguments[2] : M_NULL_VALUE;
    // The first four change the rows; the last ones only how the service's connector asks for them.
    static const char *const known[] = {"MoreColumns",
                                        "IncludeAnnotations",
                                        "IncludeMetadataAnnotations",
                                        "FunctionOverloads",
                                        "Query",
                                        "Headers",
                                        "ApiKeyName",
                                        "Timeout",
                                        "ExcludedFromCacheKey",
                                        "EnableBatch",
                                        "MaxUriLength",
                                        "Concurrent",
                                        "ODataVersion",
                                        "OmitValues",
                                        "Implementation",
                                        NULL};
    M_CHECK(m_check_options(options, known));
    for (const char *const *name = known; !g_str_equal(*name, "Query"); name++) {
        M_LET(value, m_option(m, options, *name));
        if (value.kind != M_NULL && (value.kind != M_LOGICAL || value.logical)) {
            return m_fail_fatally(WEFT_UNSUPPORTED, "weft cannot apply OData.Feed's option %s.",
                                  *name);
        }
    }
    M_LET(url, source_check_text(call->arguments[0]));
    if (!strstr(url.text->bytes, "://")) {
        return m_fail_with("DataFormat.Error", url,
                           "The supplied URL must be a valid 'http:' or 'https:' URL.");
    }
    M_LET(more, source_option(m, options, "Headers", M_RECORD));
    M_LET(query, m_option(m, options, "Query"));
    m_value headers = call->arguments[1].kind == M_RECORD
                          ? call->arguments[1]
                          : m_record_of(m_names_of(NULL, 0, NULL), NULL);
    odata_service *service =
        M_COPY(odata_service, url.text->bytes,
               more.kind == M_RECORD ? m_record_merge(headers.record, more.record) : headers,
               M_RECORD_OF(M_NAMES("ApiKeyName", "Timeout"), m_option(m, options, "ApiKeyName"),
                           m_option(m, options, "Timeout")));
    return read_feed(m, service, service->url, query);
}

const m_builtin source_odata_builtins[] = {
    {"OData.Feed",
     "(serviceUri as text, optional headers as nullable record, optional options as any) as any",
     odata_feed},
    {"ODataOmitValues.Nulls", .definition = "\"nulls\""},
    {NULL},
};
