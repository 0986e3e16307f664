// Notebooks and Spark jobs, whose findings come from notebook/.
#include "check/checker.h"
#include "notebook/notebook.h"

static void report_finding(void *data, notebook_finding kind, int64_t line, const char *message) {
    static const check_rule_id rules[] = {
        [NOTEBOOK_FOUND_UNSUPPORTED] = RULE_UNSUPPORTED_NOTEBOOK,
        [NOTEBOOK_FOUND_PACKAGE] = RULE_UNBOUND_PACKAGE,
        [NOTEBOOK_FOUND_UNBOUND] = RULE_UNBOUND_CONNECTION,
        [NOTEBOOK_FOUND_MISSING] = RULE_UNBOUND_ITEM,
    };
    checker *check = data;
    guint earlier_count = check->report->findings->len;
    check_say(check, rules[kind], NULL, "%s", message);
    check_move_last_finding(check, earlier_count, line);
}

void check_notebook(checker *check) {
    g_auto(weft_error) err = {0};
    if (notebook_inspect(check->project, check->item, report_finding, check, &err) != WEFT_OK) {
        guint earlier_count = check->report->findings->len;
        check_say_error(check,
                        err.code == WEFT_SYNTAX        ? RULE_JSON_SYNTAX
                        : err.code == WEFT_UNSUPPORTED ? RULE_UNSUPPORTED_NOTEBOOK
                        : err.code == WEFT_NOT_FOUND   ? RULE_UNBOUND_ITEM
                                                       : RULE_INVALID_DEFINITION,
                        NULL, NULL, &err);
        check_move_last_finding(check, earlier_count, err.where.line);
    }
}
