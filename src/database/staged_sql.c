// The text of COPY INTO and of PolyBase's objects.
#include "base/secret.h"
#include "database/staged.h"

#include <string.h>

// Options that only CSV has, or that count bad rows.
static const char *const text_options[] = {"DATEFORMAT", "MAXERRORS", "ERRORFILE", NULL};

static void write_text(GString *sql, const char *text) {
    g_autofree char *quoted = sql_quote_text(&sql_server, text);
    g_string_append(sql, quoted + strlen(sql_server.text_prefix) * g_str_is_ascii(text));
}

static void write_option(GString *sql, const char *name, const char *value) {
    g_string_append_printf(sql, "%s%s = ", sql->str[sql->len - 1] == '(' ? "" : ", ", name);
    write_text(sql, value);
}

// Hexadecimal, unless it is printable: COPY takes '\n' for CR LF.
static void write_terminator(GString *sql, const char *name, const char *value) {
    g_autoptr(GString) digits = g_string_new("0x");
    bool is_plain = true;
    for (const char *next = value; *next; next++) {
        is_plain = is_plain && g_ascii_isprint(*next) && *next != '\\';
        g_string_append_printf(digits, "%02X", (uint8_t)*next);
    }
    write_option(sql, name, is_plain ? value : digits->str);
}

typedef struct {
    const char *copy_identity, *polybase_identity;
    char *secret; // NULL where the server signs in as itself.
} storage_login;

static storage_login login_of(const json_object *binding) {
    g_autoptr(json_object) pairs = NULL;
    g_auto(weft_error) ignored = {0}; // Opening the store has read the same text.
    if (connection_string_parse(json_text(binding, "connectionString", ""), &pairs, &ignored)) {
        pairs = NULL;
    }
    const char *signature =
        json_text(binding, "sas",
                  json_text(binding, "sasToken", json_text(pairs, "sharedaccesssignature", NULL)));
    const char *key = json_text(
        binding, "key", json_text(binding, "accountKey", json_text(pairs, "accountkey", NULL)));
    storage_login login = {"Managed Identity", "Managed Service Identity", NULL};
    if (signature) {
        login = (storage_login){"Shared Access Signature", "SHARED ACCESS SIGNATURE",
                                g_strdup(signature + (*signature == '?'))};
    } else if (key) {
        login = (storage_login){"Storage Account Key", "weft", g_strdup(key)};
    }
    secret_remember(login.secret);
    return login;
}

static bool is_text(const database_files *files) {
    return strcmp(files->format, "DelimitedText") == 0;
}

static int64_t first_row(const database_files *files) {
    return 1 + json_flag(files->settings, "firstRowAsHeader", false);
}

static void write_copy_format(GString *sql, const database *connection, const database_files *files,
                              const json_object *extra) {
    g_autofree char *type = g_ascii_strup(is_text(files) ? "CSV" : files->format, -1);
    write_option(sql, "FILE_TYPE", type);
    if (!is_text(files)) {
        return;
    }
    const char *fields = json_text(files->settings, "columnDelimiter", ",");
    write_terminator(sql, "FIELDTERMINATOR", fields);
    write_terminator(sql, "FIELDQUOTE", json_text(files->settings, "quoteChar", "\""));
    write_terminator(sql, "ROWTERMINATOR", json_text(files->settings, "rowDelimiter", "\r\n"));
    if (!json_member(extra, "FIRSTROW")) {
        g_string_append_printf(sql, ", FIRSTROW = %d", (int)first_row(files));
    }
    if (strstr(json_text(files->settings, "encodingName", ""), "16")) {
        write_option(sql, "ENCODING", "UTF16");
    }
    if (files->compression) {
        write_option(sql, "COMPRESSION", "GZIP");
    }
    if (connection->is_fabric && strlen(fields) > 1 && !json_member(extra, "PARSER_VERSION")) {
        write_option(sql, "PARSER_VERSION", "1.0");
    }
}

// The service pastes these in. Each must be one value, so that it stays inside WITH.
static weft_status write_extra_options(GString *sql, const json_object *extra, weft_error *err) {
    JSON_EACH_MEMBER (member, extra) {
        g_autofree char *value = expr_to_text(JSON_VALUE(member));
        const char *name = JSON_NAME(member), *cursor = value;
        sql_token token = sql_next_solid_token(&sql_server, &cursor);
        bool is_value = token.kind == SQL_WORD ||
                        (token.kind == SQL_STRING && token.length > 1 && cursor[-1] == '\'');
        if (!is_value || sql_next_solid_token(&sql_server, &cursor).kind != SQL_END || !*name ||
            name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z "_")]) {
            error_describe(err, WEFT_INVALID,
                           "the additional option %s is %s, which is not one value of T-SQL", name,
                           value);
            return error_hint(err, "write a number, or text in single quotes");
        }
        g_string_append_printf(sql, ", %s = %.*s", name, (int)token.length, token.start);
    }
    return WEFT_OK;
}

static weft_status write_copy_columns(GString *sql, const GArray *columns,
                                      const json_object *defaults, weft_error *err) {
    size_t used = 0;
    for (guint i = 0; i < columns->len; i++) {
        const loaded_column *column = &g_array_index(columns, loaded_column, i);
        sql_write_name(&sql_server, g_string_append(sql, i ? ", " : " ("), column->name);
        JSON_EACH_ITEM (entry, defaults) {
            if (names_match(json_text(entry, "columnName", ""), column->name, MATCH_ANY_CASE)) {
                g_autofree char *value = expr_to_text(json_member(entry, "defaultValue"));
                write_text(g_string_append(sql, " DEFAULT "), value);
                used++;
                break;
            }
        }
        g_string_append_printf(sql, " %d", column->field);
    }
    g_string_append_c(sql, ')');
    return used == json_count(defaults)
               ? WEFT_OK
               : error_set(err, WEFT_INVALID,
                           "copyCommandSettings.defaultValues names a column that is not loaded");
}

static void lend(const database *connection, const char *url, const database_files *files) {
    if (connection->driver->lend_store) {
        connection->driver->lend_store((database *)connection, url, files->store);
    }
}

weft_status load_copy_statement(const database *connection, const char *target,
                                const GArray *columns, const database_files *files,
                                const json_object *settings, bool keeps_identity, char **out,
                                weft_error *err) {
    const json_object *extra = json_path(settings, "copyCommandSettings.additionalOptions");
    g_autoptr(GString) sql = g_string_new("COPY INTO ");
    TRY(write_copy_columns(g_string_append(sql, target), columns,
                           json_path(settings, "copyCommandSettings.defaultValues"), err));
    g_autofree char *url = g_strconcat(files->url, "/", files->path,
                                       files->is_folder && *files->path ? "/" : "", NULL);
    write_text(g_string_append(sql, " FROM "), url);
    write_copy_format(g_string_append(sql, " WITH ("), connection, files, extra);
    storage_login login = login_of(files->binding);
    g_autofree char *secret = login.secret;
    if (secret || !connection->is_fabric) { // Fabric reads as the caller.
        write_option(g_string_append(sql, ", CREDENTIAL = ("), "IDENTITY", login.copy_identity);
        if (secret) {
            write_option(sql, "SECRET", secret);
        }
        g_string_append_c(sql, ')');
    }
    if (keeps_identity && !json_member(extra, "IDENTITY_INSERT")) {
        write_option(sql, "IDENTITY_INSERT", "ON");
    }
    TRY(write_extra_options(sql, extra, err));
    lend(connection, files->url, files);
    *out = g_strconcat(sql->str, ")", NULL);
    return WEFT_OK;
}

// PolyBase names a container as Hadoop does. The caller frees it.
static char *hadoop_url(const char *url) {
    g_auto(GStrv) parts = g_strsplit(url, "/", 5);
    if (g_strv_length(parts) < 4 || g_ascii_strcasecmp(parts[0], "https:") != 0) {
        return g_strdup(url);
    }
    return g_strdup_printf("%s://%s@%s%s%s", strstr(parts[2], ".dfs.") ? "abfss" : "wasbs",
                           parts[3], parts[2], parts[4] ? "/" : "", parts[4] ? parts[4] : "");
}

// `rest` follows the object's name.
static weft_status create_object(load_area *area, const char *kind, const char *view,
                                 const GString *rest, weft_error *err) {
    g_autofree char *create =
        g_strdup_printf("CREATE %s [%s] WITH %s", kind, area->name, rest->str);
    g_autofree char *drop =
        g_strdup_printf("IF EXISTS (SELECT 1 FROM sys.%s WHERE name = '%s') DROP %s [%s]", view,
                        area->name, kind, area->name);
    return load_area_run(area, create, drop, NULL, err);
}

static void write_file_format(GString *sql, const database_files *files,
                              const json_object *settings) {
    g_autofree char *type = g_ascii_strup(files->format, -1);
    g_string_printf(sql, "(FORMAT_TYPE = %s", type);
    if (is_text(files)) {
        const char *quote = json_text(files->settings, "quoteChar", "\"");
        write_terminator(g_string_append(sql, ", FORMAT_OPTIONS ("), "FIELD_TERMINATOR",
                         json_text(files->settings, "columnDelimiter", ","));
        if (*quote) {
            write_terminator(sql, "STRING_DELIMITER", quote);
        }
        bool has_defaults =
            files->fields && json_flag(settings, "polyBaseSettings.useTypeDefault", false);
        g_string_append_printf(sql, ", FIRST_ROW = %d, USE_TYPE_DEFAULT = %s)",
                               (int)first_row(files), has_defaults ? "TRUE" : "FALSE");
    }
    if (is_text(files) && files->compression) {
        write_option(sql, "DATA_COMPRESSION",
                     g_ascii_strcasecmp(files->compression, "gzip") == 0
                         ? "org.apache.hadoop.io.compress.GzipCodec"
                         : "org.apache.hadoop.io.compress.DefaultCodec");
    }
    g_string_append_c(sql, ')');
}

static double reject_value(const json_object *settings) {
    g_autofree char *text = expr_to_text(json_path(settings, "polyBaseSettings.rejectValue"));
    return g_ascii_strtod(text, NULL);
}

static weft_status write_reject_limits(GString *sql, const json_object *settings, weft_error *err) {
    const json_object *limits = json_member(settings, "polyBaseSettings");
    const char *type = json_text(limits, "rejectType", "value");
    int64_t sample = json_integer(limits, "rejectSampleValue", 0);
    bool is_percentage = g_ascii_strcasecmp(type, "percentage") == 0;
    if (is_percentage ? sample < 1 : g_ascii_strcasecmp(type, "value") != 0) {
        return error_set(err, WEFT_INVALID,
                         "rejectType must be value, or percentage with a rejectSampleValue");
    }
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (limits) {
        g_string_append_printf(
            sql, ", REJECT_TYPE = %s, REJECT_VALUE = %s", is_percentage ? "PERCENTAGE" : "VALUE",
            g_ascii_formatd(number, sizeof number, "%.15g", reject_value(settings)));
    }
    if (is_percentage) {
        g_string_append_printf(sql, ", REJECT_SAMPLE_VALUE = %" G_GINT64_FORMAT, sample);
    }
    return WEFT_OK;
}

weft_status load_external_objects(load_area *area, const database_files *files,
                                  const json_object *settings, char **options, weft_error *err) {
    // The key stays, as it does after the service's loads: others may be using it.
    TRY(load_area_run(
        area,
        "IF NOT EXISTS (SELECT 1 FROM sys.symmetric_keys WHERE symmetric_key_id = 101) "
        "CREATE MASTER KEY",
        NULL, NULL, err));
    storage_login login = login_of(files->binding);
    g_autofree char *secret = login.secret;
    g_autoptr(GString) sql = g_string_new("IDENTITY = ");
    write_text(sql, login.polybase_identity);
    if (secret) {
        write_option(sql, "SECRET", secret);
    }
    TRY(create_object(area, "DATABASE SCOPED CREDENTIAL", "database_scoped_credentials", sql, err));
    g_autofree char *url = hadoop_url(files->url);
    lend(area->connection, url, files);
    write_option(g_string_assign(sql, "(TYPE = HADOOP"), "LOCATION", url);
    g_string_append_printf(sql, ", CREDENTIAL = [%s])", area->name);
    TRY(create_object(area, "EXTERNAL DATA SOURCE", "external_data_sources", sql, err));
    write_file_format(sql, files, settings);
    TRY(create_object(area, "EXTERNAL FILE FORMAT", "external_file_formats", sql, err));
    g_autofree char *path =
        g_strconcat("/", files->path, files->is_folder && *files->path ? "/" : "", NULL);
    write_option(g_string_assign(sql, "("), "LOCATION", path);
    g_string_append_printf(sql, ", DATA_SOURCE = [%s], FILE_FORMAT = [%s]", area->name, area->name);
    TRY(write_reject_limits(sql, settings, err));
    *options = g_strconcat(sql->str, ")", NULL);
    return WEFT_OK;
}

char *load_table_name(const load_area *area, const char *schema, const char *suffix) {
    g_autofree char *name = g_strconcat(area->name, "_", suffix, NULL);
    char *parts[] = {(char *)schema, name, NULL};
    GString *sql = g_string_new(NULL);
    sql_write_path(&sql_server, sql, schema ? parts : parts + 1);
    return g_string_free(sql, FALSE);
}

char *load_drop_table(const char *name, bool is_external) {
    g_autofree char *text = sql_quote_text(&sql_server, name);
    return g_strdup_printf("IF OBJECT_ID(%s) IS NOT NULL DROP %sTABLE %s", text,
                           is_external ? "EXTERNAL " : "", name);
}

char *load_interim_schema(const json_object *table, const json_object *settings) {
    const char *given = json_text(settings, "upsertSettings.interimSchemaName",
                                  json_text(settings, "interimSchemaName", ""));
    g_auto(GStrv) path = sql_table_path(table);
    guint count = g_strv_length(path);
    return g_strdup(*given ? given : count > 1 ? path[count - 2] : NULL);
}

bool load_uses_interim(const json_object *settings, write_kind kind) {
    return kind >= WRITE_UPSERT || json_flag(settings, "useInterimTable", false);
}

bool load_stages_text(const json_object *settings) {
    if (load_method_of(settings) == LOAD_POLYBASE) {
        return reject_value(settings) > 0;
    }
    for (const char *const *name = text_options; *name; name++) {
        if (json_member(json_path(settings, "copyCommandSettings.additionalOptions"), *name)) {
            return true;
        }
    }
    return false;
}
