// Xml.Document and Xml.Tables.
#include "format/xml.h"
#include "m/library/text/text.h"
#include "m/sources/internal.h"

#include <string.h>

typedef struct {
    xml_node *open[XML_DEEPEST_NESTING + 2]; // The first holds the root.
    size_t depth;
} tree_builder;

static xml_node *add_node(m_vector *siblings, xml_name name, m_value text) {
    xml_node *node =
        M_COPY(xml_node, m_string(name.local), m_string(name.uri ? name.uri : ""), text);
    m_vector_add(siblings, m_pointer(node));
    return node;
}

static weft_status start_element(void *data, const xml_element *element,
                                 G_GNUC_UNUSED weft_error *err) {
    tree_builder *builder = data;
    xml_node *node =
        add_node(&builder->open[builder->depth]->children, element->name, M_NULL_VALUE);
    builder->open[++builder->depth] = node;
    for (size_t i = 0; i < element->attribute_count; i++) {
        const xml_attribute *attribute = &element->attributes[i];
        if (!attribute->declares_namespace) {
            add_node(&node->attributes, attribute->name,
                     m_text_of(attribute->value.data, attribute->value.length));
        }
    }
    return WEFT_OK;
}

static weft_status end_element(void *data, G_GNUC_UNUSED const char *name, const GString *text,
                               G_GNUC_UNUSED weft_error *err) {
    tree_builder *builder = data;
    bool is_blank = strspn(text->str, " \t\r\n") == text->len;
    builder->open[builder->depth--]->text =
        is_blank ? M_NULL_VALUE : m_text_of(text->str, text->len);
    return WEFT_OK;
}

m_value source_parse_xml(m_session *m, m_value contents, m_value encoding, const xml_node **root) {
    static const xml_handlers handlers = {start_element, end_element};
    M_LET(name, contents.kind == M_TEXT   ? m_string("UTF-8")
                : encoding.kind == M_NULL ? encoding
                                          : m_encoding_name(encoding));
    g_autoptr(storage_input) input = NULL;
    M_CHECK(source_open_input(m, contents, false, &input));
    tree_builder builder = {{M_NEW(xml_node, 1)}};
    M_TRY(xml_parse(input, source_text_or(name, NULL), &handlers, &builder, &failure));
    *root = XML_NODE(builder.open[0]->children, 0);
    return M_NULL_VALUE;
}

static m_value node_table(const m_type *type, const m_type *attribute_type, m_vector nodes) {
    m_vector rows = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        const xml_node *node = XML_NODE(nodes, i);
        m_value value = node->children.count ? node_table(type, attribute_type, node->children)
                        : node->text.kind == M_NULL ? m_string("")
                                                    : node->text;
        m_value attributes =
            attribute_type ? node_table(attribute_type, NULL, node->attributes) : M_NULL_VALUE;
        m_vector_add(&rows, M_RECORD_OF(type->names, node->name, node->uri, value, attributes));
    }
    return m_table_held(type, rows);
}

static m_value xml_document(const m_call *call) {
    const xml_node *root = NULL;
    M_CHECK(source_parse_xml(call->m, call->arguments[0], call->arguments[1], &root));
    m_vector nodes = {0};
    m_vector_add(&nodes, m_pointer(root));
    return node_table(m_table_type(M_NAMES("Name", "Namespace", "Value", "Attributes"), NULL),
                      m_table_type(M_NAMES("Name", "Namespace", "Value"), NULL), nodes);
}

static m_value element_table(m_session *m, m_value elements, m_value unused);

static bool is_plain(m_vector elements) {
    return elements.count == 1 && XML_NODE(elements, 0)->children.count == 0 &&
           XML_NODE(elements, 0)->attributes.count == 0;
}

// The children of a node under each of `names`, which grows.
static m_vector *group_children(m_session *m, const xml_node *node, m_index *names) {
    m_vector *groups = M_NEW(m_vector, names->keys.count + node->children.count);
    for (size_t i = 0; i < node->children.count; i++) {
        size_t number = 0;
        m_index_add(m, names, XML_NODE(node->children, i)->name, &number);
        m_vector_add(&groups[number], node->children.items[i]);
    }
    return groups;
}

static m_value group_value(m_vector group) {
    return group.count == 0  ? M_NULL_VALUE
           : is_plain(group) ? XML_NODE(group, 0)->text
                             : m_delay(element_table, m_list_of(group), M_NULL_VALUE);
}

static m_value attribute_column(const xml_node *attribute) {
    return m_printf("Attribute:%s", attribute->name.text->bytes);
}

// A row for each element: its children by name, then its own text, then its attributes.
static m_value element_table(m_session *m, m_value elements, G_GNUC_UNUSED m_value unused) {
    m_vector nodes = elements.list->items;
    m_index columns = {0};
    m_value own_text = m_string("Element:Text");
    size_t number = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        group_children(m, XML_NODE(nodes, i), &columns);
    }
    for (size_t i = 0; i < nodes.count; i++) {
        M_CHECK(XML_NODE(nodes, i)->text.kind == M_TEXT
                    ? m_index_add(m, &columns, own_text, &number)
                    : M_NULL_VALUE);
    }
    for (size_t i = 0; i < nodes.count; i++) {
        for (size_t j = 0; j < XML_NODE(nodes, i)->attributes.count; j++) {
            m_index_add(m, &columns, attribute_column(XML_NODE(XML_NODE(nodes, i)->attributes, j)),
                        &number);
        }
    }
    const m_names *names = m_names_of(columns.keys.items, columns.keys.count, NULL);
    m_vector rows = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        const xml_node *node = XML_NODE(nodes, i);
        const m_vector *groups = group_children(m, node, &columns);
        m_value *cells = M_NEW(m_value, names->count);
        for (size_t j = 0; j < names->count; j++) {
            cells[j] =
                m_text_equal(names->texts[j], own_text.text) ? node->text : group_value(groups[j]);
        }
        for (size_t j = 0; j < node->attributes.count; j++) {
            const xml_node *attribute = XML_NODE(node->attributes, j);
            cells[m_names_find(names, attribute_column(attribute).text)] = attribute->text;
        }
        m_vector_add(&rows, m_record_of(names, cells));
    }
    return m_table_held(m_table_type(names, NULL), rows);
}

static m_value xml_tables(const m_call *call) {
    m_session *m = call->m;
    M_CHECK(m_check_options(call->arguments[1], (const char *[]){"NavigationTable", NULL}));
    M_LET(choice, source_option(m, call->arguments[1], "NavigationTable", M_LOGICAL));
    const xml_node *root = NULL;
    M_CHECK(source_parse_xml(m, call->arguments[0], call->arguments[2], &root));
    m_index names = {0};
    const m_vector *groups = group_children(m, root, &names);
    // A root that only holds tables is shown as a list of them.
    bool is_navigation = root->attributes.count == 0 && root->text.kind == M_NULL &&
                         (choice.kind == M_NULL || choice.logical);
    const m_names *columns = M_NAMES("Name", "Table");
    m_vector rows = {0};
    for (size_t i = 0; i < names.keys.count; i++) {
        is_navigation = is_navigation && !is_plain(groups[i]);
        m_vector_add(&rows, M_RECORD_OF(columns, names.keys.items[i], group_value(groups[i])));
    }
    return is_navigation ? m_table_held(m_table_type(columns, NULL), rows)
                         : element_table(m, M_LIST_OF(m_pointer(root)), M_NULL_VALUE);
}

const m_builtin source_xml_builtins[] = {
    {"Xml.Document", "(contents as any, optional encoding as nullable number) as table",
     xml_document},
    {"Xml.Tables",
     "(contents as any, optional options as nullable record, optional encoding as nullable number) "
     "as table",
     xml_tables},
    {NULL},
};
