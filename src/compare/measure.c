// One item's run. It is a process of its own, so that its CPU and memory are its alone.
#include "compare/internal.h"
#include "delta/delta.h"
#include "pipeline/pipeline.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WAIT_MICROSECONDS = 2000 };

static weft_status await_child(GPid child, const weft_task *task, struct rusage *usage,
                               weft_error *err) {
    weft_status status = WEFT_OK;
    while (wait4(child, NULL, WNOHANG, usage) == 0) {
        if (status == WEFT_OK && (status = task_check(task, err)) != WEFT_OK) {
            kill(child, SIGTERM);
        }
        g_usleep(WAIT_MICROSECONDS);
    }
    return status;
}

// Its two outputs go to the files `data`.out and `data`.log.
static weft_status run_command(const compare_request *request, const char *const *words,
                               const char *data, const weft_task *task, struct rusage *usage,
                               weft_error *err) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/proc/self/exe", words[0], "--json", "--data", data, NULL);
    g_strv_builder_addv(builder, (const char **)request->options);
    g_strv_builder_addv(builder, (const char **)words + 1);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    int files[2];
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        g_autofree char *path = g_strconcat(data, i ? ".log" : ".out", NULL);
        files[i] = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    }
    GPid child = 0;
    g_autoptr(GError) problem = NULL;
    g_spawn_async_with_fds(NULL, arguments, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child, -1,
                           files[0], files[1], &problem);
    close(files[0]);
    close(files[1]);
    return problem ? error_set(err, WEFT_IO, "cannot start weft again: %s", problem->message)
                   : await_child(child, task, usage, err);
}

static weft_status add_table(const char *data, const char *below, json_object *tables,
                             weft_task *task, weft_error *err) {
    g_autofree char *path = g_build_filename(data, below, NULL);
    g_autoptr(storage) store = NULL;
    g_autoptr(delta_snapshot) snapshot = NULL;
    TRY(storage_open(path, NULL, &store, err));
    TRY(delta_load(store, -1, task, &snapshot, err));
    int64_t bytes = 0;
    for (size_t i = 0; i < snapshot->file_count; i++) {
        bytes += snapshot->files[i]->size;
    }
    json_object *table = json_object_new_object();
    json_set_text(table, "name", below);
    json_set_text(table, "path", path);
    json_set_integer(table, "version", snapshot->version);
    json_set_integer(table, "bytes", bytes);
    json_set(tables, below, table);
    return WEFT_OK;
}

// The Delta tables below a folder, by their paths from `data`.
static weft_status find_tables(const char *data, const char *below, json_object *tables,
                               weft_task *task, weft_error *err) {
    g_autofree char *folder = g_build_filename(data, below, NULL);
    g_autofree char *log = g_build_filename(folder, "_delta_log", NULL);
    if (g_file_test(log, G_FILE_TEST_IS_DIR)) {
        return add_table(data, below, tables, task, err);
    }
    g_autoptr(GDir) entries =
        g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *child = g_build_filename(below, name, NULL);
        TRY(find_tables(data, child, tables, task, err));
    }
    return WEFT_OK;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(json_text(*(json_object *const *)left, "name", ""),
                  json_text(*(json_object *const *)right, "name", ""));
}

static weft_status note_written(const char *data, const json_object *before, json_object *entry,
                                weft_task *task, weft_error *err) {
    g_autoptr(json_object) after = json_object_new_object();
    TRY(find_tables(data, "", after, task, err));
    json_object *written = json_object_new_array();
    int64_t bytes = 0;
    JSON_EACH_MEMBER (table, after) {
        if (!json_object_equal(json_member(before, JSON_NAME(table)), JSON_VALUE(table))) {
            json_object_array_add(written, json_copy(JSON_VALUE(table)));
            bytes += json_integer(JSON_VALUE(table), "bytes", 0);
        }
    }
    json_object_array_sort(written, compare_names);
    json_set(entry, "tables", written);
    json_set_integer(entry, "bytesWritten", bytes);
    return WEFT_OK;
}

static bool was_billed(const json_object *attempt) {
    const char *status = json_text(attempt, "status", "");
    return strcmp(status, STATUS_SKIPPED) != 0 && strcmp(status, STATUS_INACTIVE) != 0;
}

static const pipeline_rate *rate_of(const json_object *attempt) {
    return was_billed(attempt)
               ? pipeline_rate_of(json_text(attempt, "type", ""), json_member(attempt, "details"))
               : NULL;
}

// Work that does not count its bytes, such as a notebook's, has an equal share of those written.
static double assumed_seconds(const json_object *attempt, int64_t share) {
    int64_t bytes =
        pipeline_bytes_moved(json_member(attempt, "output"), json_member(attempt, "details"));
    return rate_of(attempt) ? pipeline_assume_seconds(rate_of(attempt), bytes ? bytes : share) : 0;
}

static void note_cost(const json_object *attempts, bool is_pipeline, int64_t given_seconds,
                      json_object *entry) {
    int64_t workers = 0;
    int64_t bytes_read = 0;
    JSON_EACH_ITEM (attempt, attempts) {
        workers += rate_of(attempt) != NULL;
        bytes_read +=
            pipeline_bytes_moved(json_member(attempt, "output"), json_member(attempt, "details"));
    }
    int64_t share = json_integer(entry, "bytesWritten", 0) / MAX(workers, 1);
    double seconds = 0;
    JSON_EACH_ITEM (attempt, attempts) {
        seconds += assumed_seconds(attempt, share);
    }
    double scale = given_seconds > 0 && seconds > 0 ? (double)given_seconds / seconds : 1;
    double cost = 0;
    JSON_EACH_ITEM (attempt, attempts) {
        cost += was_billed(attempt)
                    ? pipeline_charge(rate_of(attempt), scale * assumed_seconds(attempt, share),
                                      is_pipeline)
                    : 0;
    }
    json_set(entry, "bytesRead", bytes_read ? json_object_new_int64(bytes_read) : NULL);
    json_set_integer(entry, "assumedServiceSeconds", llround(scale * seconds));
    json_set_integer(entry, "estimatedCuSeconds", llround(cost));
}

static json_object *routes_of(const json_object *attempts) {
    g_autoptr(json_object) seen = json_object_new_object();
    json_object *routes = json_object_new_array();
    JSON_EACH_ITEM (attempt, attempts) {
        const char *route =
            json_text(attempt, "details.route", json_text(attempt, "details.runtime", NULL));
        if (route && rate_of(attempt) && !json_member(seen, route)) {
            json_set_flag(seen, route, true);
            json_object_array_add(routes, json_object_new_string(route));
        }
    }
    return routes;
}

static weft_status read_record(const char *data, json_object **out, weft_error *err) {
    g_autofree char *record = g_strconcat(data, ".out", NULL);
    g_autofree char *log = g_strconcat(data, ".log", NULL);
    g_autofree char *said = NULL;
    if (json_parse_file(record, out, err) == WEFT_OK) {
        return WEFT_OK;
    }
    return error_set(err, WEFT_FAILED, "%s",
                     g_file_get_contents(log, &said, NULL, NULL) && *said
                         ? g_strstrip(said)
                         : "the run ended without a record");
}

// The arguments of `run`, with those parameters that the item declares.
static weft_status run_words(const compare_request *request, const char *item, weft_task *task,
                             bool *is_pipeline, GStrv *out, weft_error *err) {
    g_autoptr(json_object) declared = NULL;
    TRY(pipeline_describe_item(request->project, item, task, &declared, is_pipeline, err));
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "run", item, NULL);
    JSON_EACH_MEMBER (parameter, request->parameters) {
        json_object *unused = NULL;
        if (json_find(declared, JSON_NAME(parameter), &unused)) {
            g_autofree char *pair = g_strconcat(
                JSON_NAME(parameter), "=", json_object_get_string(JSON_VALUE(parameter)), NULL);
            g_strv_builder_add_many(words, "-p", pair, NULL);
        }
    }
    *out = g_strv_builder_end(words);
    return WEFT_OK;
}

static int64_t milliseconds(struct timeval time) {
    return time.tv_sec * 1000 + time.tv_usec / 1000;
}

weft_status compare_measure(const compare_request *request, const char *item, const char *data,
                            weft_task *task, json_object **out, weft_error *err) {
    g_auto(GStrv) words = NULL;
    g_autoptr(json_object) before = json_object_new_object();
    g_autoptr(json_object) record = NULL;
    bool is_pipeline = false;
    struct rusage usage;
    TRY(run_words(request, item, task, &is_pipeline, &words, err));
    TRY(run_command(request, (const char *[]){"seed", NULL}, data, task, &usage, err));
    TRY(find_tables(data, "", before, task, err));
    int64_t started = g_get_monotonic_time();
    TRY(run_command(request, (const char *const *)words, data, task, &usage, err));
    g_autoptr(json_object) entry = json_object_new_object();
    json_set_text(entry, "item", item);
    json_set_integer(entry, "durationMs", (g_get_monotonic_time() - started) / 1000);
    TRY(read_record(data, &record, err));
    json_set_text(entry, "status", json_text(record, "status", ""));
    json_set_text(entry, "error", json_text(record, "error.message", NULL));
    json_set_integer(entry, "cpuMs", milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime));
    json_set_integer(entry, "memoryBytes", usage.ru_maxrss * 1024);
    const json_object *attempts = json_member(record, "activities");
    json_set(entry, "routes", routes_of(attempts));
    TRY(note_written(data, before, entry, task, err));
    json_object *given = json_member(request->service_seconds, item);
    note_cost(attempts, is_pipeline, json_object_get_int64(given), entry);
    *out = g_steal_pointer(&entry);
    return WEFT_OK;
}
