// weft triggers
#include "cli/run.h"
#include "queue/queue.h"

#include <stdio.h>
#include <string.h>

enum { USUAL_COUNT = 5, MOST_COUNT = 100 * 1000 };
#define WATCH_EVERY (100 * G_TIME_SPAN_MILLISECOND)

static int count = USUAL_COUNT;
static char *from_text;
static char *to_text;
static gboolean again;

static const GOptionEntry options[] = {
    {"count", 'n', 0, G_OPTION_ARG_INT, &count, "Show this many firings of each (default 5)", "N"},
    {"from", 0, 0, G_OPTION_ARG_FILENAME, (void *)&from_text,
     "Where a preview (default now) or a backfill begins", "TIME"},
    {"to", 0, 0, G_OPTION_ARG_FILENAME, (void *)&to_text,
     "Where a backfill ends, not included (default now)", "TIME"},
    {"again", 0, 0, G_OPTION_ARG_NONE, &again, "Backfill also what has succeeded", NULL},
    G_OPTION_ENTRY_NULL,
};

static void write_trigger(GString *out, const json_object *facts) {
    cli_write_harmless(out, json_text(facts, "name", ""), "");
    g_string_append_printf(out, "  %s, %s", json_text(facts, "type", ""),
                           json_text(facts, "state", ""));
    JSON_EACH_ITEM (item, json_member(facts, "items")) {
        g_string_append(out, item_index ? ", " : "; runs ");
        cli_write_harmless(out, json_object_get_string(item), "");
    }
    static const char *const lines[][2] = {{"problem", ""}, {"watches", "when a file arrives: "}};
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        if (json_member(facts, lines[i][0])) {
            g_string_append_printf(out, "\n  %s", lines[i][1]);
            cli_write_harmless(out, json_text(facts, lines[i][0], ""), "  ");
        }
    }
    JSON_EACH_ITEM (firing, json_member(facts, "next")) {
        g_string_append_printf(out, "\n  %s", json_text(firing, "time", ""));
        if (json_member(firing, "windowStartTime")) {
            g_string_append_printf(out, "  for %s to %s", json_text(firing, "windowStartTime", ""),
                                   json_text(firing, "windowEndTime", ""));
        } else if (strcmp(json_text(facts, "timeZone", ""), "UTC") != 0) {
            g_string_append_printf(out, "  %s in %s", json_text(firing, "localTime", ""),
                                   json_text(facts, "timeZone", ""));
        }
    }
    g_string_append_c(out, '\n');
}

// `only` may be NULL.
static weft_status preview(const cli_call *call, run_queue *queue, const queue_snapshot *snapshot,
                           const trigger *only, weft_error *err) {
    g_autoptr(json_object) list = json_object_new_array();
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < snapshot->triggers->len; i++) {
        const trigger *self = snapshot->triggers->pdata[i];
        int64_t from = queue_now(queue) + 1;
        json_object *facts = NULL;
        if (!only || self == only) {
            TRY(cli_read_time("--from", from_text, self->calendar.zone, &from, err));
            TRY(queue_describe_trigger(queue, self, from - 1, count, &facts, err));
            json_object_array_add(list, facts);
            write_trigger(g_string_append(out, out->len ? "\n" : ""), facts);
        }
    }
    if (call->json) {
        cli_print_json(list);
    } else {
        cli_print_text(out->len ? out->str : "The workspace has no triggers.\n");
    }
    return WEFT_OK;
}

// A server runs the firings if there is one; else this process does.
static weft_status await_firings(cli_call *call, run_queue *queue, const trigger *self,
                                 queue_range range, json_object **counts, weft_error *err) {
    for (;;) {
        weft_status status =
            queue_own(queue, &(queue_mode){.backfills_only = true, .tell = cli_log_run}, err);
        if (status != WEFT_CONFLICT) {
            TRY(status);
            TRY(queue_run(queue, err));
            return queue_count_firings(queue, self, range, counts, err);
        }
        TRY(queue_count_firings(queue, self, range, counts, err));
        if (!json_member(*counts, STATUS_QUEUED) && !json_member(*counts, STATUS_WAITING)) {
            return WEFT_OK;
        }
        g_clear_pointer(counts, json_object_put);
        if (task_sleep(call->task, WATCH_EVERY, err) != WEFT_OK) {
            return error_hint(err, "the server goes on with the backfill");
        }
    }
}

static weft_status backfill(cli_call *call, run_queue *queue, const trigger *self,
                            weft_error *err) {
    queue_range range = {.to = queue_now(queue), .again = again};
    TRY(cli_read_time("--from", from_text, self->calendar.zone, &range.from, err));
    TRY(cli_read_time("--to", to_text, self->calendar.zone, &range.to, err));
    if (!from_text || range.from >= range.to) {
        return error_set(err, WEFT_USAGE,
                         "a backfill needs a --from that lies before --to, or now");
    }
    g_autoptr(json_object) result = NULL;
    g_autoptr(json_object) counts = NULL;
    TRY(queue_backfill(queue, self, range, &result, err));
    fprintf(stderr,
            "Queued %" PRId64 "; left out %" PRId64 " that have succeeded or are under way\n",
            json_integer(result, "queued", 0), json_integer(result, "skipped", 0));
    TRY(await_firings(call, queue, self, range, &counts, err));
    JSON_EACH_MEMBER (status, counts) {
        call->failed |= strcmp(JSON_NAME(status), STATUS_SUCCEEDED) != 0;
        if (!call->json) {
            printf("%s: %" PRId64 "\n", JSON_NAME(status),
                   json_object_get_int64(JSON_VALUE(status)));
        }
    }
    json_set(result, "firings", g_steal_pointer(&counts));
    if (call->json) {
        cli_print_json(result);
    }
    return WEFT_OK;
}

static weft_status triggers(cli_call *call, weft_error *err) {
    const char *verb = call->argument_count == 2 ? call->arguments[0] : "";
    const char *name = call->argument_count ? call->arguments[call->argument_count - 1] : NULL;
    bool is_backfill = strcmp(verb, "backfill") == 0;
    if (!g_strv_contains((const char *[]){"", "backfill", "catch-up", "skip", NULL}, verb)) {
        return error_set(err, WEFT_USAGE, "'%s' is not backfill, catch-up or skip", verb);
    }
    if (count < 0 || count > MOST_COUNT) {
        return error_set(err, WEFT_USAGE, "--count takes a number from 0 to %d", MOST_COUNT);
    }
    if (!is_backfill && (to_text || again || (*verb && from_text))) {
        return error_set(err, WEFT_USAGE, "those options are for weft triggers backfill NAME");
    }
    g_autoptr(run_queue) queue = NULL;
    TRY(queue_open(&call->workspace, *verb, call->task, &queue, err));
    g_autoptr(queue_snapshot) snapshot = queue_current(queue);
    const trigger *self = trigger_find(snapshot->triggers, name);
    if (name && !self) {
        error_describe(err, WEFT_USAGE, "no trigger is named '%s'", name);
        return error_hint(err, "weft triggers lists them");
    }
    if (is_backfill) {
        return backfill(call, queue, self, err);
    }
    TRY(*verb ? queue_release(queue, self, strcmp(verb, "skip") == 0, err) : WEFT_OK);
    return preview(call, queue, snapshot, self, err);
}

const cli_command cli_triggers = {
    .name = "triggers",
    .usage = "[[backfill|catch-up|skip] NAME]",
    .summary = "Show the triggers' next firings, or run past ones",
    .details = "backfill runs the firings from --from to --to that have not succeeded, and waits.\n"
               "catch-up and skip answer a tumbling window trigger that is held with a backlog.\n"
               "A time without an offset is in the trigger's time zone.",
    .most_arguments = 2,
    .options = options,
    .run = triggers,
};
