// A database as the sink: rows through its writer, or files that the warehouse loads itself.
#include "engine/internal.h"

typedef struct {
    plan_run *run;
    int64_t count;
} duplicate_count;

// These rows reached the writer, so they were counted as copied.
static void skip_duplicate(void *data, const char *row_text, const weft_error *reason) {
    duplicate_count *duplicates = data;
    run_count(duplicates->run, &duplicates->count, 1);
    skip_row(duplicates->run, row_text, reason);
}

static weft_status write_rows(plan_run *run, database *connection, source_input *given,
                              row_shape *shape, weft_error *err) {
    const plan_end *to = &run->plan->write.to;
    g_autoptr(source_input) first = given;
    duplicate_count duplicates = {run};
    row_skipper skipper = {skip_duplicate, &duplicates};
    if (run->read_options.skipper) {
        database_skip_duplicates(connection, &skipper);
    }
    g_autoptr(row_writer) writer = NULL;
    const data_field *accepted = NULL;
    TRY(database_open_writer(connection, to->table, to->settings, shape->brought, &accepted,
                             &writer, err));
    TRY(shape_set_target(shape, run, accepted, NULL, err));
    TRY(sink_fill(run, g_steal_pointer(&first), shape, writer, err));
    int64_t rejected = database_rejected_rows(connection);
    run->result->rows_copied -= duplicates.count + rejected;
    if (rejected > 0) {
        run_count(run, &run->result->rows_skipped, rejected);
    }
    return WEFT_OK;
}

// Only the first file's columns are read here, to tell which field fills which column.
static weft_status load_files(plan_run *run, database *connection, source_input *first,
                              const row_shape *shape, weft_error *err) {
    const data_plan *plan = run->plan;
    const plan_end *from = &plan->scan.from;
    g_auto(arena) memory = {0};
    column_source *sources = NULL;
    database_files files = {
        .store = from->store,
        .url = from->text,
        .binding = from->binding,
        .format = from->format,
        .settings = from->settings,
        .compression = from->compression,
    };
    TRY(shape_bind(shape, first, &memory, &sources, err));
    TRY(input_schema(first, &files.fields, err));
    g_autoptr(data_field) columns = schema_new();
    int *ordinals = ARENA_NEW(&memory, int, shape->brought->child_count);
    for (size_t i = 0; i < shape->brought->child_count; i++) {
        if (sources[i].source >= 0) {
            ordinals[columns->child_count] = sources[i].source + 1;
            field_add(columns, field_copy(shape->brought->children[i]));
        }
    }
    files.ordinals = ordinals;
    files.is_folder = !from->files.file;
    files.path = from->files.file     ? ((storage_entry *)run->files->pdata[0])->path
                 : from->files.folder ? from->files.folder
                                      : "";
    files.by_position = run->format == &format_delimited && plan->projection.column_count == 0 &&
                        !json_flag(from->settings, "firstRowAsHeader", false);
    TRY(database_load_files(connection, plan->write.to.table, plan->write.to.settings, columns,
                            &files, &run->result->rows_copied, err));
    run->result->files_read = run->files->len;
    run->result->route = (engine_route){"source", "the warehouse reads the files itself"};
    return WEFT_OK;
}

static weft_status write_database(plan_run *run, database **connection, weft_error *err) {
    const plan_write *write = &run->plan->write;
    g_auto(row_shape) shape = {0};
    g_autoptr(source_input) first = NULL;
    run->result->rows_copied = 0;
    TRY(source_open_first(run, &first, err));
    TRY(shape_init(&shape, run, first, err));
    if (shape.brought->child_count == 0) {
        run_warn(run, "the source has no columns, so the database is left as it is");
        return WEFT_OK;
    }
    TRY(*connection ? WEFT_OK : run_connect(run, &write->to, connection, err));
    if (!write->connection) {
        database_use_key(*connection, write->commit_key);
    }
    return write->loads_files &&
                   database_can_load_files(*connection, write->to.settings, run->store)
               ? load_files(run, *connection, first, &shape, err)
               : write_rows(run, *connection, g_steal_pointer(&first), &shape, err);
}

weft_status sink_database(plan_run *run, weft_error *err) {
    const plan_write *write = &run->plan->write;
    if (write->connection) {
        return write_database(run, &(database *){write->connection}, err);
    }
    g_autoptr(database) connection = NULL;
    bool settled = false;
    if (write->outcome_unknown && write->commit_key && database_keeps_keys(write->to.binding)) {
        TRY(run_connect(run, &write->to, &connection, err));
        TRY(database_find_key(connection, write->commit_key, &settled, &run->result->rows_copied,
                              err));
    } else {
        TRY(sink_refuse_unknown_outcome(run, err));
    }
    if (settled) {
        json_set_flag(run->result->details, "committedEarlier", true);
        return WEFT_OK;
    }
    weft_status status = write_database(run, &connection, err);
    if (connection) {
        database_report(connection, run->result->details);
    }
    return status;
}
