// Triggers, and the events that fire them.
#include "server/route.h"

#define TRIGGER_MEMBERS                                                                            \
    "'name!': 'text', 'type!': 'Schedule|TumblingWindow|File|CustomEvent',"                        \
    " 'state!': 'Started|Stopped|Ended|Held|Faulty', 'problem': 'text', 'backlog!': 'integer',"    \
    " 'file!': 'text', 'items!': ['text'], 'timeZone': 'text', 'watches': 'text', 'next!':"        \
    " [{'time!': 'time', 'localTime': 'time', 'windowStartTime': 'time', 'windowEndTime': "        \
    "'time'}]"
#define TRIGGER_SHAPE                                                                              \
    "{" TRIGGER_MEMBERS ", 'firings!': [{'time!': 'time', 'status!': 'text',"                      \
    " 'attempt!': 'integer', 'runId': 'text'}]}"

enum { USUAL_NEXT = 5, USUAL_FIRINGS = 50 };

static weft_status list_triggers(api_call *call, weft_error *err) {
    json_object *list = NULL;
    TRY(queue_describe_triggers(call->queue, call->snapshot, queue_now(call->queue),
                                json_integer(call->arguments, "next", USUAL_NEXT), &list, err));
    api_answer_list(call, list);
    return WEFT_OK;
}

static weft_status find_trigger(const api_call *call, const trigger **out, weft_error *err) {
    const char *name = api_argument(call, "triggerName");
    *out = trigger_find(call->snapshot->triggers, name);
    return *out ? WEFT_OK : error_set(err, WEFT_NOT_FOUND, "no trigger is named '%s'", name);
}

static weft_status get_trigger(api_call *call, weft_error *err) {
    const trigger *self = NULL;
    json_object *firings = NULL;
    TRY(find_trigger(call, &self, err));
    TRY(queue_describe_trigger(call->queue, self, queue_now(call->queue),
                               json_integer(call->arguments, "next", USUAL_NEXT), &call->answer,
                               err));
    TRY(queue_list_firings(call->queue, self, json_integer(call->arguments, "limit", USUAL_FIRINGS),
                           &firings, err));
    json_set(call->answer, "firings", firings);
    return WEFT_OK;
}

static weft_status release(api_call *call, bool skip, weft_error *err) {
    const trigger *self = NULL;
    TRY(find_trigger(call, &self, err));
    TRY(queue_release(call->queue, self, skip, err));
    return get_trigger(call, err);
}

static weft_status catch_up(api_call *call, weft_error *err) {
    return release(call, false, err);
}

static weft_status skip_backlog(api_call *call, weft_error *err) {
    return release(call, true, err);
}

static weft_status backfill(api_call *call, weft_error *err) {
    const trigger *self = NULL;
    queue_range range = {.to = queue_now(call->queue),
                         .again = json_flag(call->body, "again", false)};
    TRY(find_trigger(call, &self, err));
    instant_parse(json_text(call->body, "from", ""), self->calendar.zone, &range.from);
    instant_parse(json_text(call->body, "to", ""), self->calendar.zone, &range.to);
    return queue_backfill(call->queue, self, range, &call->answer, err);
}

static weft_status publish(api_call *call, weft_error *err) {
    call->answer = json_object_new_object();
    int64_t fired = 0;
    JSON_EACH_ITEM (event, call->body) { // Event Grid asks this of a new subscriber.
        if (g_str_equal(json_text(event, "eventType", ""),
                        "Microsoft.EventGrid.SubscriptionValidationEvent")) {
            json_set_text(call->answer, "validationResponse",
                          json_text(event, "data.validationCode", NULL));
        }
    }
    TRY(queue_publish(call->queue, call->body, api_argument(call, "topic"), &fired, err));
    json_set_integer(call->answer, "fired", fired);
    return WEFT_OK;
}

const api_route api_trigger_routes[] = {
    {"GET", "/api/triggers", "List the triggers and their next firings", list_triggers,
     .query = "{'next': 'count'}", .answer = "{'value!': [{" TRIGGER_MEMBERS "}]}"},
    {"GET", "/api/triggers/{triggerName}", "Get a trigger and its latest firings", get_trigger,
     .query = "{'next': 'count', 'limit': 'count'}", .answer = TRIGGER_SHAPE},
    {"POST", "/api/triggers/{triggerName}/catch-up", "Run the backlog of a held trigger", catch_up,
     .answer = TRIGGER_SHAPE},
    {"POST", "/api/triggers/{triggerName}/skip", "Leave out the backlog of a held trigger",
     skip_backlog, .answer = TRIGGER_SHAPE},
    {"POST", "/api/triggers/{triggerName}/backfill", "Run a trigger's past firings in a range",
     backfill, .body = "{'from!': 'time', 'to': 'time', 'again': 'flag'}",
     .answer = "{'queued!': 'integer', 'skipped!': 'integer'}", .status = 202},
    {"POST", "/api/events", "Publish events to the custom event triggers, as to Event Grid",
     publish, .query = "{'topic': 'text'}",
     .body = "[{'id': 'text', 'eventType': 'text', 'type': 'text', 'subject': 'text',"
             " 'topic': 'text', 'data': 'any'}]",
     .answer = "{'fired!': 'integer', 'validationResponse': 'text'}"},
    {0},
};
