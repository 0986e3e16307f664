// The sources' part of the library, and the vendors' functions that a binding can stand in for.
#include "m/sources/internal.h"

const m_builtin *const m_source_tables[] = {
    source_file_builtins,
    source_folder_builtins,
    source_web_builtins,
    source_document_builtins,
    source_csv_builtins,
    source_excel_builtins,
    source_xml_builtins,
    source_odata_builtins,
    source_lakehouse_builtins,
    source_database_builtins,
    NULL,
};

// By patterns of their names. The first that fits counts.
static const struct {
    const char *pattern;
    int names;
} vendors[] = {
    {"Access.Database", -1}, // It reads a binary.
    {"AnalysisServices.*", -1},
    {"Oracle.Database", SOURCE_NAMES_NO_DATABASE},
    {"Teradata.Database", SOURCE_NAMES_NO_DATABASE},
    {"SapHana.Database", SOURCE_NAMES_NO_DATABASE},
    {"?*.Database", SOURCE_NAMES_DATABASE},
    {"?*.Databases", SOURCE_NAMES_NO_DATABASE},
    {"?*.Catalogs", SOURCE_NAMES_NO_DATABASE},
    {"AzureDataExplorer.Contents", SOURCE_NAMES_TABLE},
    {"Kusto.Contents", SOURCE_NAMES_TABLE},
    {"AzureStorage.Tables", SOURCE_NAMES_NO_DATABASE},
    {"Salesforce.Data", SOURCE_NAMES_NO_DATABASE},
    {"SharePoint.Tables", SOURCE_NAMES_NO_DATABASE},
    {"Spark.Tables", SOURCE_NAMES_NO_DATABASE},
};

static int find_vendor(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(vendors); i++) {
        if (g_pattern_match_simple(vendors[i].pattern, name)) {
            return vendors[i].names;
        }
    }
    return -1;
}

bool m_source_is_bindable(const char *name, const char **binding_type) {
    *binding_type = "tables";
    return find_vendor(name) >= 0;
}

static m_value invoke_vendor(m_session *m, const m_function *self, const m_value *arguments) {
    return source_bound_database(&(m_call){m, arguments, self->builtin->variant, self->builtin});
}

// What the service has and weft lacks. It must not pass for a misspelling, which `try` would hide.
static m_value refuse_if_lacking(const char *name) {
    static const char *const patterns[] = {
        "Html.Table",       "Web.Page",   "Web.BrowserContents",
        "Cube.?*",          "*Action.?*", "AnalysisServices.?*",
        "PowerPlatform.?*", "PowerBI.?*", "?*.Database",
        "?*.Contents",      "?*.Tables",  "?*.Feed",
        "?*.DataSource",    "?*.Cubes",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        if (g_pattern_match_simple(patterns[i], name)) {
            return m_fail_fatally(WEFT_UNSUPPORTED, "weft does not have %s", name);
        }
    }
    return M_ABSENT_VALUE;
}

m_value m_library_fallback(G_GNUC_UNUSED m_session *m, const char *name) {
    static const bool optional[SOURCE_MOST_ARGUMENTS] = {true, true, true, true, true};
    if (find_vendor(name) < 0) {
        return refuse_if_lacking(name);
    }
    const m_type *parameters =
        m_table_type(M_NAMES("server", "second", "third", "fourth", "fifth"), NULL);
    m_function *function =
        m_function_new(M_COPY(m_type, M_FUNCTION, .names = parameters->names,
                              .members = parameters->members, .optional = optional));
    function->invoke = invoke_vendor;
    function->builtin = M_COPY(m_builtin, m_string(name).text->bytes, "(...) as table",
                               .variant = find_vendor(name));
    return (m_value){.kind = M_FUNCTION, .function = function};
}

// For each function that needs a binding, one that asks for the same but reads nothing, and how
// many of the arguments it takes.
static const struct {
    const char *pattern;
    const char *instead;
    size_t count;
} probes[] = {
    {"Web.Contents", NULL, 2},
    {"Web.Headers", "Web.Contents", 2},
    {"OData.Feed", "Web.Contents", 1},
    {"File.Contents", NULL, 1},
    {"Folder.*", NULL, 1},
    {"SharePoint.*", NULL, 1},
    {"AzureStorage.*", NULL, 1},
    {"Odbc.*", "Odbc.DataSource", 1},
    {"?*.Database", NULL, 2},
};

m_value m_source_needs(m_session *m, const char *function, const m_value *arguments, size_t count,
                       m_source_need *out) {
    *out = (m_source_need){0};
    size_t taken = find_vendor(function) >= 0 ? 2 : 0;
    for (size_t i = 0; i < ARRAY_LENGTH(probes); i++) {
        if (g_pattern_match_simple(probes[i].pattern, function)) {
            taken = probes[i].count;
            function = probes[i].instead ? probes[i].instead : function;
            break;
        }
    }
    taken = MIN(taken, count);
    // Options may hold a query, which would be run.
    taken -= taken == 2 && arguments[1].kind == M_RECORD && !g_str_equal(function, "Web.Contents");
    m_value callee =
        m_library_has(function) ? m_library(m, function) : m_library_fallback(m, function);
    if (taken > 0 && arguments[0].kind != M_NULL && callee.kind == M_FUNCTION) {
        m_value result = m_invoke(m, callee, arguments, taken);
        *out = result.kind == M_ERROR && result.error->fatal == WEFT_UNBOUND
                   ? source_state_of(m)->need
                   : *out;
    }
    return M_NULL_VALUE;
}
