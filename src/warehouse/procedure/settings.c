// SET, for a session's options.
#include "warehouse/procedure/procedure.h"

#include <string.h>

// They tune a server, or choose among locks that weft's one writer at a time makes needless.
static const char *const without_effect[] = {"TRANSACTION ISOLATION LEVEL",
                                             "TRAN ISOLATION LEVEL",
                                             "LOCK_TIMEOUT",
                                             "DEADLOCK_PRIORITY",
                                             "STATISTICS IO",
                                             "STATISTICS TIME",
                                             "TEXTSIZE",
                                             "ARITHABORT",
                                             "RESULT_SET_CACHING",
                                             "QUERY_GOVERNOR_COST_LIMIT",
                                             NULL};

// Each has one setting here, which is the one that Azure's services default to or insist on.
static const char *const fixed[][2] = {
    {"ANSI_NULLS", "ON"},
    {"ANSI_PADDING", "ON"},
    {"ANSI_NULL_DFLT_ON", "ON"},
    {"ANSI_NULL_DFLT_OFF", "OFF"},
    {"QUOTED_IDENTIFIER", "ON"},
    {"CONCAT_NULL_YIELDS_NULL", "ON"},
    {"NUMERIC_ROUNDABORT", "OFF"},
    {"ARITHIGNORE", "OFF"},
    {"IMPLICIT_TRANSACTIONS", "OFF"},
    {"CURSOR_CLOSE_ON_COMMIT", "OFF"},
    {"FMTONLY", "OFF"},
    {"NOEXEC", "OFF"},
    {"PARSEONLY", "OFF"},
    {"LANGUAGE", "us_english"},
    {"LANGUAGE", "English"},
};

static weft_status allow_identity(statement_run *run, bool is_on, weft_error *err) {
    warehouse_session *session = run->session;
    const catalog_object *table = NULL;
    const char *name = tsql_name_text(&run->syntax->name, run->memory);
    TRY(bind_object(&(binder_scope){run}, &run->syntax->name, &table, err));
    if (!table) {
        return tsql_error(err, WEFT_NOT_FOUND, 1088, "Cannot find the object \"%s\".", name);
    }
    TRY(security_require(session, "ALTER", table, NULL, err));
    bool has_identity = false;
    for (size_t i = 0; i < table->column_count; i++) {
        has_identity |= table->columns[i].is_identity;
    }
    if (!has_identity) {
        return tsql_error(err, WEFT_INVALID, 8106,
                          "Table '%s' does not have the identity property. Cannot perform SET "
                          "operation.",
                          name);
    }
    int64_t *allowed = &session->settings.identity_insert;
    const catalog_object *other =
        *allowed != table->id ? catalog_by_id(session->store, *allowed) : NULL;
    if (other && is_on) {
        return tsql_error(err, WEFT_INVALID, 8107,
                          "IDENTITY_INSERT is already ON for table '%s'. Cannot perform SET "
                          "operation for table '%s'.",
                          other->name, name);
    }
    *allowed = other ? *allowed : is_on ? table->id : 0;
    return WEFT_OK;
}

static weft_status set_number(statement_run *run, const tsql_option *option, weft_error *err) {
    warehouse_settings *settings = &run->session->settings;
    bool is_day = g_str_equal(option->name, "DATEFIRST");
    int64_t number = -1;
    TRY(statement_integer(run, option->value, &number, err));
    if (is_day ? number < 1 || number > 7 : number < 0) {
        return tsql_error(err, WEFT_INVALID, is_day ? 2742 : 507,
                          "SET %s %" G_GINT64_FORMAT " is out of range.", option->name, number);
    }
    settings->first_day = is_day ? (int)number : settings->first_day;
    settings->most_rows = is_day ? settings->most_rows : number;
    return WEFT_OK;
}

static weft_status set_date_order(warehouse_settings *settings, const char *value,
                                  weft_error *err) {
    static const char *const orders[] = {"mdy", "dmy", "ymd", "ydm", "myd", "dym", NULL};
    g_autofree char *order = g_ascii_strdown(value, -1);
    if (!g_strv_contains(orders, order)) {
        return tsql_error(err, WEFT_INVALID, 2741, "SET DATEFORMAT date order '%s' is invalid.",
                          value);
    }
    g_strlcpy(settings->date_order, order, sizeof settings->date_order);
    return WEFT_OK;
}

static weft_status check_fixed(const char *name, const char *value, weft_error *err) {
    for (size_t i = 0; i < ARRAY_LENGTH(fixed); i++) {
        if (g_str_equal(fixed[i][0], name) && g_ascii_strcasecmp(fixed[i][1], value) == 0) {
            return WEFT_OK;
        }
    }
    return g_strv_contains(without_effect, name)
               ? WEFT_OK
               : error_set(err, WEFT_UNSUPPORTED, "weft's T-SQL has no SET %s %s", name, value);
}

static weft_status set_option(statement_run *run, const tsql_option *option, weft_error *err) {
    warehouse_settings *settings = &run->session->settings;
    const char *name = option->name;
    if (g_str_equal(name, "DATEFIRST") || g_str_equal(name, "ROWCOUNT")) {
        return set_number(run, option, err);
    }
    const char *value = option->value->text;
    TRY(option->value->kind == TSQL_COLUMN ? WEFT_OK
                                           : statement_text(run, option->value, &value, err));
    value = value ? value : "NULL";
    bool is_on = g_str_equal(value, "ON");
    if (g_str_equal(name, "NOCOUNT")) {
        settings->no_count = is_on;
    } else if (g_str_equal(name, "XACT_ABORT")) {
        settings->transaction_abort = is_on;
    } else if (g_str_equal(name, "ANSI_WARNINGS")) {
        settings->no_ansi_warnings = !is_on;
    } else if (g_str_equal(name, "IDENTITY_INSERT")) {
        return allow_identity(run, is_on, err);
    } else {
        return g_str_equal(name, "DATEFORMAT") ? set_date_order(settings, value, err)
                                               : check_fixed(name, value, err);
    }
    return WEFT_OK;
}

weft_status procedure_set_option(statement_run *run, weft_error *err) {
    for (const tsql_option *option = run->syntax->options; option; option = option->next) {
        TRY(set_option(run, option, err));
    }
    return WEFT_OK;
}
