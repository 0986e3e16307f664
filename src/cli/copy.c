// weft copy: one copy, from the command line.
#include "copy/copy.h"
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

static struct {
    char *mode;
    char **keys;
    gboolean merge_schema;
    gboolean keep_schema;
    char **partition_by;
    char **partition;
    char **properties;
    char *version;
    char **from_options;
    char **to_options;
    char **types;
    char **columns;
    char **added_columns;
    char *table;
    char *query;
    gboolean skip_bad_rows;
    char *skip_log;
    char *engine;
} given;

#define TEXT G_OPTION_ARG_FILENAME
#define TEXTS G_OPTION_ARG_FILENAME_ARRAY
#define FLAG G_OPTION_ARG_NONE

static const GOptionEntry options[] = {
    {"mode", 0, 0, TEXT, &given.mode,
     "For a target that exists: append, overwrite, upsert, update or delete", "MODE"},
    {"key", 0, 0, TEXTS, &given.keys, "A column that rows are matched by", "COLUMN"},
    {"merge-schema", 0, 0, FLAG, &given.merge_schema, "Add the columns that the table lacks", NULL},
    {"keep-schema", 0, 0, FLAG, &given.keep_schema, "Overwrite a table's rows, but not its columns",
     NULL},
    {"partition-by", 0, 0, TEXTS, &given.partition_by, "A partition column of a new table",
     "COLUMN"},
    {"partition", 0, 0, TEXTS, &given.partition, "Overwrite only this partition", "COLUMN=VALUE"},
    {"property", 0, 0, TEXTS, &given.properties, "Set a property of the table", "NAME=VALUE"},
    {"version", 0, 0, TEXT, &given.version, "Read this version of the source table", "N"},
    {"from-option", 0, 0, TEXTS, &given.from_options,
     "A setting of the source, such as columnDelimiter=';'", "NAME=VALUE"},
    {"to-option", 0, 0, TEXTS, &given.to_options, "A setting of the target, such as format=json",
     "NAME=VALUE"},
    {"type", 0, 0, TEXTS, &given.types, "A column's type, such as price='decimal(10,2)'",
     "COLUMN=TYPE"},
    {"column", 0, 0, TEXTS, &given.columns, "Copy only the columns named, renaming if asked",
     "COLUMN[=NAME]"},
    {"add-column", 0, 0, TEXTS, &given.added_columns, "Add a constant, $$FILEPATH or $$COLUMN:name",
     "NAME=VALUE"},
    {"table", 0, 0, TEXT, &given.table, "A database's table", "NAME"},
    {"query", 0, 0, TEXT, &given.query, "Read a database with this query", "SQL"},
    {"skip-bad-rows", 0, 0, FLAG, &given.skip_bad_rows, "Leave out rows that do not fit", NULL},
    {"skip-log", 0, 0, TEXT, &given.skip_log, "The same, and list them in this file", "FILE"},
    {"engine", 0, 0, TEXT, &given.engine,
     "duckdb forces the general route; spark, or its address, a cluster", "NAME"},
    G_OPTION_ENTRY_NULL,
};

static weft_status read_mode(plan_mode *mode, weft_error *err) {
    static const char *const names[] = {
        [PLAN_APPEND] = "append", [PLAN_OVERWRITE] = "overwrite", [PLAN_UPSERT] = "upsert",
        [PLAN_UPDATE] = "update", [PLAN_DELETE] = "delete",
    };
    for (size_t i = 0; given.mode && i < ARRAY_LENGTH(names); i++) {
        *mode = g_strcmp0(given.mode, names[i]) == 0 ? (plan_mode)i : *mode;
    }
    if (given.mode && *mode == PLAN_CREATE) {
        return error_set(err, WEFT_USAGE,
                         "--mode takes append, overwrite, upsert, update or delete, not '%s'",
                         given.mode);
    }
    if (given.keep_schema && *mode != PLAN_OVERWRITE) {
        return error_set(err, WEFT_USAGE, "--keep-schema needs --mode overwrite");
    }
    *mode = given.keep_schema ? PLAN_OVERWRITE_ROWS : *mode;
    return WEFT_OK;
}

// `owner` is an array that keeps each object.
static weft_status read_pairs(char **words, json_object *owner, const json_object **out,
                              weft_error *err) {
    json_object *pairs = NULL;
    TRY(cli_read_pairs(words, &pairs, err));
    json_object_array_add(owner, pairs);
    *out = pairs;
    return WEFT_OK;
}

static weft_status read_command(const cli_call *call, json_object *owner, copy_command *command,
                                weft_error *err) {
    *command = (copy_command){
        .from = (const char *const *)call->arguments,
        .to = g_steal_pointer(&call->arguments[call->argument_count - 1]),
        .keys = (const char *const *)given.keys,
        .partition_by = (const char *const *)given.partition_by,
        .merge_schema = given.merge_schema,
        .version = given.version,
        .columns = (const char *const *)given.columns,
        .table = given.table,
        .query = given.query,
        .skip_bad_rows = given.skip_bad_rows,
        .skip_log = given.skip_log,
    };
    TRY(read_mode(&command->mode, err));
    TRY(read_pairs(given.partition, owner, &command->partition, err));
    TRY(read_pairs(given.properties, owner, &command->properties, err));
    TRY(read_pairs(given.from_options, owner, &command->from_options, err));
    TRY(read_pairs(given.to_options, owner, &command->to_options, err));
    TRY(read_pairs(given.types, owner, &command->types, err));
    TRY(read_pairs(given.added_columns, owner, &command->added_columns, err));
    json_object *to_options = (json_object *)command->to_options;
    if (call->json && strcmp(command->to, "-") == 0 && !json_member(to_options, "format")) {
        json_set_text(to_options, "format", "json");
        json_set_text(to_options, "filePattern", "arrayOfObjects");
    }
    return cli_read_engine(call, given.engine, err);
}

static void print_summary(const json_object *output, int64_t microseconds) {
    const char *unit = json_member(output, "rowsCopied") ? "row" : "file";
    int64_t count = json_integer(output, "rowsCopied", json_integer(output, "filesWritten", 0));
    const json_object *details = json_member(output, "details");
    printf("Copied %" G_GINT64_FORMAT " %s%s in %.2f s by the %s route", count, unit,
           count == 1 ? "" : "s", (double)microseconds / G_USEC_PER_SEC,
           json_text(details, "route", ""));
    if (json_member(details, "rowsInserted")) {
        printf(": %" G_GINT64_FORMAT " inserted, %" G_GINT64_FORMAT " updated, %" G_GINT64_FORMAT
               " deleted",
               json_integer(details, "rowsInserted", 0), json_integer(details, "rowsUpdated", 0),
               json_integer(details, "rowsDeleted", 0));
    }
    if (json_member(details, "version")) {
        printf("; the table is at version %" G_GINT64_FORMAT, json_integer(details, "version", 0));
    }
    puts(".");
}

static weft_status run_copy(cli_call *call, weft_error *err) {
    int64_t started = g_get_monotonic_time();
    g_autoptr(json_object) owner = json_object_new_array();
    copy_command command;
    TRY(read_command(call, owner, &command, err));
    g_autoptr(workspace) project = NULL;
    TRY(workspace_open(&call->workspace, &project, err));
    if (copy_command_uses_data(project, &command)) {
        g_clear_pointer(&project, workspace_close);
        TRY(cli_open_with_data(call, &project, err));
    }
    g_autoptr(json_object) output = json_object_new_object();
    g_autoptr(json_object) details = json_object_new_object();
    if (copy_run_command(project, &command, call->task, output, details, err) != WEFT_OK) {
        // With no --mode, a target that exists is a matter of usage.
        err->code = err->code == WEFT_EXISTS && !given.mode ? WEFT_USAGE : err->code;
        return err->code;
    }
    json_set(output, "details", g_steal_pointer(&details));
    if (strcmp(command.to, "-") == 0) {
        return WEFT_OK;
    }
    if (call->json) {
        cli_print_json(output);
    } else {
        print_summary(output, g_get_monotonic_time() - started);
    }
    return WEFT_OK;
}

const cli_command cli_copy = {
    .name = "copy",
    .usage = "FROM... TO",
    .summary = "Copy between files, Delta tables and databases",
    .details =
        "FROM and TO are paths, URLs, Lakehouse.table, postgresql:// addresses or names of\n"
        "connections. FROM may have wildcards. A folder that holds _delta_log, or a new name\n"
        "without a format's extension, is a Delta table. - is standard input or output.\n\n"
        "  weft copy 'sales/*.csv' lake/sales\n"
        "  weft copy changes.parquet lake/sales --mode upsert --key id\n",
    .fewest_arguments = 2,
    .most_arguments = G_MAXINT,
    .options = options,
    .run = run_copy,
};
