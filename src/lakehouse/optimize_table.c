// Optimizes a table from start to commit, for the command and the activity alike.
#include "lakehouse/lakehouse.h"

typedef struct {
    storage *table;
    const lakehouse_optimize_options *options;
    weft_task *task;
    lakehouse_optimize_counts counts;
    int64_t version;
} optimization;

static weft_status try_optimize(void *data, weft_error *err) {
    optimization *run = data;
    g_autoptr(delta_txn) txn = NULL;
    TRY(delta_begin(run->table, &(delta_request){DELTA_REARRANGE, "OPTIMIZE"}, run->task, &txn,
                    err));
    run->counts = (lakehouse_optimize_counts){0};
    TRY(lakehouse_optimize(txn, run->options, run->task, &run->counts, err));
    return delta_commit(txn, &run->version, err);
}

weft_status lakehouse_run_optimize(storage *table, const lakehouse_optimize_options *options,
                                   weft_task *task, json_object **report, weft_error *err) {
    optimization run = {table, options, task};
    TRY(delta_retry(task, try_optimize, &run, err));
    *report = json_object_new_object();
    json_set_integer(*report, "version", run.version);
    json_set_integer(*report, "filesRemoved", run.counts.files_removed);
    json_set_integer(*report, "filesAdded", run.counts.files_added);
    json_set_integer(*report, "rowGroupsSpliced", run.counts.row_groups_spliced);
    json_set_integer(*report, "rowsEncoded", run.counts.rows_encoded);
    return WEFT_OK;
}
