// Dataflows and files of M, whose findings come from m/.
#include "check/checker.h"
#include "m/m.h"

#include <string.h>

void check_move_last_finding(checker *check, guint earlier_count, int64_t line) {
    GPtrArray *findings = check->report->findings;
    if (findings->len > earlier_count) {
        ((check_finding *)findings->pdata[earlier_count])->line = MAX(line, 1);
    }
}

static void check_item_connection(checker *check, const m_finding *finding) {
    g_autoptr(json_object) holder = workspace_item_holder(finding->type, finding->name);
    check_connection(check, holder, NULL, finding->type, NULL);
}

static void report_route(checker *check, const m_finding *finding) {
    g_autoptr(GString) quoted = g_string_new(NULL);
    json_write_string(quoted, finding->name, strlen(finding->name));
    if (check_is_news(check, RULE_UNBOUND_CONNECTION, finding->name)) {
        json_set(check->report->routes, finding->name, NULL);
        check_say(check, RULE_UNBOUND_CONNECTION, NULL,
                  "%s is not bound; add to \"urls\" in weft.json: %s: \"FOLDER\"", finding->message,
                  quoted->str);
    }
}

static void report_finding(void *data, const m_finding *finding) {
    static const check_rule_id rules[] = {
        [M_FOUND_UNKNOWN_NAME] = RULE_UNKNOWN_NAME,
        [M_FOUND_ARGUMENT_COUNT] = RULE_INVALID_ARGUMENT,
        [M_FOUND_DYNAMIC_ADDRESS] = RULE_DYNAMIC_ADDRESS,
        [M_FOUND_UNSUPPORTED_FUNCTION] = RULE_UNSUPPORTED_FUNCTION,
    };
    checker *check = data;
    guint earlier_count = check->report->findings->len;
    if (finding->kind == M_FOUND_ITEM) {
        check_item_connection(check, finding);
    } else if (finding->kind == M_FOUND_UNBOUND && !finding->type) {
        report_route(check, finding);
    } else if (finding->kind == M_FOUND_UNBOUND) {
        check_say_unbound(check, NULL, finding->name, finding->message, finding->type);
    } else {
        check_say(check, rules[finding->kind], NULL, "%s%s", finding->message,
                  finding->known ? check_suggest(check, finding->known, finding->name) : "");
    }
    check_move_last_finding(check, earlier_count, finding->line);
}

void check_queries(checker *check) {
    g_autoptr(weft_task) task = task_new_root((task_limits){.threads = 1, .offline = true});
    g_auto(weft_error) err = {0};
    m_request request = {{check->project, task}, check->item};
    if (m_inspect(&request, report_finding, check, &err) != WEFT_OK) {
        guint earlier_count = check->report->findings->len;
        check_say_error(check,
                        err.code == WEFT_SYNTAX        ? RULE_M_SYNTAX
                        : err.code == WEFT_UNSUPPORTED ? RULE_UNSUPPORTED_ITEM
                                                       : RULE_INVALID_DEFINITION,
                        NULL, NULL, &err);
        check_move_last_finding(check, earlier_count, err.where.line);
    }
}
