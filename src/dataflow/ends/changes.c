// A source with enableCdc: it reads the files, or the rows, that lie past its checkpoint. That is
// the greatest time or value read by the last run that succeeded, as text in the data folder.
#include "base/convert.h"
#include "dataflow/ends/ends.h"

#include <string.h>

static char *checkpoint_path(const flow_source *source) {
    const flow_step *step = source->step;
    const plan_end *end = source->end->end;
    g_autofree char *folder =
        end->store ? storage_address(end->store, end->files.folder ? end->files.folder : "") : NULL;
    g_autofree char *table = json_to_text(end->table, JSON_COMPACT);
    g_autofree char *key = g_strjoin(
        "\n",
        json_text(step->run->request->activity, "continuationSettings.customizedCheckpointKey", ""),
        step->run->request->item->name, step->name, folder ? folder : table, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_build_filename(workspace_data_folder(step->run->project), "checkpoints", digest, NULL);
}

// NULL before the first run.
static const char *read_checkpoint(const flow_source *source) {
    g_autofree char *path = checkpoint_path(source);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL)
               ? plan_keep(source->step->plan, text, g_free)
               : NULL;
}

static bool skips_all(const flow_source *source, const char *reached) {
    return !reached && json_flag(source->step->options, "skipInitialLoad", false);
}

void flow_keep_new_files(flow_source *source) {
    GPtrArray *entries = source->end->plan->scan.entries;
    const char *reached = read_checkpoint(source);
    int64_t since = reached ? g_ascii_strtoll(reached, NULL, 10) : 0;
    int64_t newest = since;
    for (guint i = entries->len; i-- > 0;) {
        int64_t modified = ((const storage_entry *)entries->pdata[i])->modified;
        newest = MAX(newest, modified);
        if (modified <= since || skips_all(source, reached)) {
            g_ptr_array_remove_index(entries, i);
        }
    }
    source->checkpoint =
        plan_keep(source->step->plan, g_strdup_printf("%" G_GINT64_FORMAT, newest), g_free);
}

static weft_status find_greatest(flow_source *source, const flow_stream *stream, flow_value column,
                                 weft_error *err) {
    data_plan *plan = source->step->plan;
    flow_stream *summary = flow_stream_new(plan, stream->rows);
    flow_push(summary, flow_sql_call(plan, column->type, "max($1)", &column, 1));
    flow_group(plan, summary, summary->columns, 0);
    record_batch found;
    TRY(flow_collect(source->step, summary->rows, -1, &found, err));
    g_autoptr(GString) text = g_string_new(NULL);
    convert_write_text(text, found.columns, 0);
    source->checkpoint = column_is_valid(found.columns, 0) ? plan_text(plan, text->str) : NULL;
    return WEFT_OK;
}

weft_status flow_keep_new_rows(flow_source *source, flow_stream *stream, weft_error *err) {
    data_plan *plan = source->step->plan;
    const char *name = json_text(source->step->options, "waterMarkColumn", "");
    int index = flow_find_column(stream->columns, name);
    if (index < 0) {
        return script_error(err, *name ? WEFT_NOT_FOUND : WEFT_UNSUPPORTED,
                            flow_option_place(source->step, "enableCdc"),
                            "weft follows the changes of a table by its waterMarkColumn, and it "
                            "has none named '%s'",
                            name);
    }
    flow_value column = FLOW_COLUMN(stream, index)->value;
    const char *reached = read_checkpoint(source);
    if (reached) {
        relation_expression since = {RELATION_CONSTANT, column->type};
        TRY(convert_column_or_fail(&expression_string(plan, reached)->value, column->type, NULL,
                                   &plan->memory, &since.value, err));
        flow_filter(plan, stream,
                    FLOW_TEST(plan, "$1 > $2", column, relation_expression_new(plan, since)));
    }
    TRY(find_greatest(source, stream, column, err));
    if (skips_all(source, reached)) {
        flow_filter(plan, stream, expression_boolean(plan, false));
    }
    return WEFT_OK;
}

weft_status flow_save_checkpoint(const flow_source *source, weft_error *err) {
    if (!source->checkpoint) {
        return WEFT_OK;
    }
    g_autofree char *address = checkpoint_path(source);
    g_autofree char *path = NULL;
    g_autoptr(storage) store = NULL;
    TRY(storage_open_file(address, NULL, &store, &path, err));
    return storage_put(store, path, source->checkpoint, strlen(source->checkpoint), STORAGE_REPLACE,
                       source->step->run->task, err);
}
