// The source as a whole: which files it is, and visiting their parts.
#include "engine/internal.h"
#include "net/net.h"

#include <glib/gstdio.h>
#include <unistd.h>

enum { SPOOL_BUFFER_BYTES = 1 << 20 };

static weft_status spool_page(void *output, const char *body, size_t length, weft_error *err) {
    TRY(storage_output_write(output, body, length, err));
    return storage_output_write(output, "\n", 1, err);
}

static weft_status spool_standard_input(const plan_run *run, storage_output *output,
                                        weft_error *err) {
    g_autofree char *buffer = g_malloc(SPOOL_BUFFER_BYTES);
    for (;;) {
        TRY(task_check(run->task, err));
        ssize_t length = read(STDIN_FILENO, buffer, SPOOL_BUFFER_BYTES);
        if (length <= 0) {
            return length == 0 ? WEFT_OK : error_from_errno(err, "cannot read standard input");
        }
        TRY(storage_output_write(output, buffer, (size_t)length, err));
    }
}

// An attempt may have to start again, which a pipe cannot, and which an API should not be asked to.
static weft_status spool(plan_run *run, const char *name, weft_error *err) {
    const plan_end *from = &run->plan->scan.from;
    g_autoptr(GError) problem = NULL;
    run->spool_folder = g_dir_make_tmp("weft-XXXXXX", &problem);
    if (!run->spool_folder) {
        return error_set(err, WEFT_IO, "%s", problem->message);
    }
    g_autoptr(storage_output) output = NULL;
    TRY(storage_open(run->spool_folder, NULL, &run->store, err));
    TRY(storage_output_create(run->store, name, run->task, &output, err));
    TRY(from->place == PLAN_REST ? net_rest_read(from->binding, from->text, from->settings,
                                                 run->task, spool_page, output, err)
                                 : spool_standard_input(run, output, err));
    TRY(storage_output_publish(output, STORAGE_REPLACE, err));
    return storage_select(run->store, &(storage_selection){.file = name}, run->task, &run->files,
                          err);
}

weft_status source_select(plan_run *run, weft_error *err) {
    const plan_scan *scan = &run->plan->scan;
    if (scan->from.place == PLAN_REST || scan->from.place == PLAN_STANDARD_STREAM) {
        return spool(run, scan->from.place == PLAN_REST ? "response" : "standard input", err);
    }
    if (scan->from.place == PLAN_RELATION && run_takes(run, "splice")) {
        return branches_select(run, err);
    }
    if (scan->from.place != PLAN_FILES) {
        return WEFT_OK;
    }
    run->store = storage_ref(scan->from.store);
    if (scan->entries) {
        run->files = g_ptr_array_ref(scan->entries);
    } else {
        TRY(storage_select(run->store, &scan->from.files, run->task, &run->files, err));
    }
    if (run->files->len > 0) {
        return WEFT_OK;
    }
    g_autofree char *folder =
        storage_address(run->store, scan->from.files.folder ? scan->from.files.folder : "");
    run_warn(run, "no file in '%s' matches, so nothing is copied", folder);
    return WEFT_OK;
}

size_t source_count(const plan_run *run) {
    return run->files ? run->files->len : 1;
}

void source_close(plan_run *run) {
    if (run->spool_folder) {
        if (run->files) {
            g_autofree char *path =
                storage_address(run->store, ((storage_entry *)run->files->pdata[0])->path);
            g_unlink(path);
        }
        g_rmdir(run->spool_folder);
    }
    g_clear_pointer(&run->spool_folder, g_free);
    g_clear_pointer(&run->files, g_ptr_array_unref);
    g_clear_pointer(&run->branches, g_array_unref);
    g_clear_pointer(&run->store, storage_unref);
}

weft_status source_open_first(plan_run *run, source_input **out, weft_error *err) {
    *out = NULL;
    for (size_t i = 0; i < source_count(run) && !*out; i++) {
        g_autoptr(source_input) input = input_new(run, i);
        TRY(input_next_with_columns(input, err));
        *out = input->ended ? NULL : g_steal_pointer(&input);
    }
    return WEFT_OK;
}

typedef struct {
    plan_run *run;
    source_input *first;
    part_visitor visit;
    void *data;
} part_walk;

static weft_status visit_file(void *data, size_t offset, weft_error *err) {
    const part_walk *walk = data;
    bool is_open = walk->first && offset == 0;
    size_t index = (walk->first ? walk->first->index : 0) + offset;
    g_autoptr(source_input) opened = is_open ? NULL : input_new(walk->run, index);
    source_input *input = is_open ? walk->first : opened;
    TRY(is_open ? WEFT_OK : input_next(input, err));
    while (!input->ended) {
        TRY(walk->visit(walk->data, input, err));
        TRY(input_next(input, err));
    }
    return WEFT_OK;
}

weft_status source_each_part(plan_run *run, source_input *first, int threads, part_visitor visit,
                             void *data, weft_error *err) {
    part_walk walk = {run, first, visit, data};
    return task_parallel(run->task, source_count(run) - (first ? first->index : 0), threads,
                         visit_file, &walk, err);
}

// Waiting for a server or for the disk takes no core, so more files than cores keep both busy.
int source_file_threads(const plan_run *run) {
    int threads = task_get_limits(run->task)->threads;
    return threads == 1 ? 1 : MAX(threads, 4);
}
