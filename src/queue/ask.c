// Asks one of weft's own commands. Its process takes DuckDB's memory, and any crash, with it.
#include "queue/internal.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 6, MOST_SECONDS = 60 };

// An alarm outlives exec, so the command ends itself even if the server has died.
static void limit_time(G_GNUC_UNUSED void *data) {
    alarm(MOST_SECONDS);
}

static weft_status run_command(const run_queue *queue, const char *const *words, json_object **out,
                               weft_error *err) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/proc/self/exe", "weft", words[0], "--json", NULL);
    worker_add_options(queue, builder);
    g_strv_builder_addv(builder, (const char **)words + 1);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_autoptr(GError) problem = NULL;
    int ending = 0;
    if (!g_spawn_sync(queue->options.folder, command, NULL, G_SPAWN_FILE_AND_ARGV_ZERO, limit_time,
                      NULL, &output, &errors, &ending, &problem)) {
        return error_set(err, WEFT_IO, "%s", problem->message);
    }
    if (WIFSIGNALED(ending)) {
        return WTERMSIG(ending) == SIGALRM
                   ? error_set(err, WEFT_IO, "weft %s took over %d seconds", words[0], MOST_SECONDS)
                   : error_set(err, WEFT_IO, "weft %s died: %s", words[0],
                               g_strsignal(WTERMSIG(ending)));
    }
    // `check` prints its findings and then exits with 1, so the output decides.
    g_auto(weft_error) ignored = {0};
    if (json_parse(output, strlen(output), NULL, out, &ignored) == WEFT_OK) {
        return WEFT_OK;
    }
    const char *message = g_strstrip(errors);
    return error_set(err, WEFT_CONFLICT, "%s",
                     message + (g_str_has_prefix(message, "error: ") ? strlen("error: ") : 0));
}

weft_status queue_ask(const run_queue *queue, const char *const *words, json_object **out,
                      weft_error *err) {
    static atomic_int going;
    weft_status status =
        ++going > MOST_AT_ONCE
            ? error_set(err, WEFT_LIMIT, "the server is busy with other previews; try again")
            : run_command(queue, words, out, err);
    going--;
    return status;
}
