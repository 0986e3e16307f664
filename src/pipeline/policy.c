// An activity's timeout, and when and how soon it is tried again.
#include "pipeline/run.h"

#include <string.h>

#define DEFAULT_TIMEOUT (12 * G_TIME_SPAN_HOUR)
enum { MOST_RETRIES = 1000, LONGEST_INTERVAL = 86400, MOST_DOUBLINGS = 20 };

static const char *const known_members[] = {
    "timeout",
    "retry",
    "retryIntervalInSeconds",
    "secureInput",
    "secureOutput",
    "retryIntervalType",
    "retryConditions",
    "maxRetryIntervalInSeconds",
    NULL,
};

typedef bool text_test(const char *text, const char *part);

static bool contains(const char *text, const char *part) {
    return strstr(text, part);
}

static bool equals(const char *text, const char *part) {
    return strcmp(text, part) == 0;
}

static bool starts_with(const char *text, const char *part) {
    return g_str_has_prefix(text, part);
}

static bool ends_with(const char *text, const char *part) {
    return g_str_has_suffix(text, part);
}

static const struct {
    const char *name;
    text_test *test;
    bool negated;
} operators[] = {
    {"Contains", contains},  {"NotContains", contains, true}, {"DoesNotContain", contains, true},
    {"Equals", equals},      {"NotEquals", equals, true},     {"StartsWith", starts_with},
    {"EndsWith", ends_with},
};

// 1 if the condition holds for `error`, 0 if not, and -1 if weft cannot read it.
static int test_condition(const json_object *condition, const json_object *error) {
    const char *field = json_text(condition, "field", "");
    field = g_ascii_strcasecmp(field, "errorMessage") == 0 ? "message" : field;
    g_autofree char *value = expr_to_text(json_member(condition, "value"));
    const char *actual = json_text(error, field, NULL);
    for (size_t i = 0; actual && i < ARRAY_LENGTH(operators); i++) {
        if (g_ascii_strcasecmp(json_text(condition, "operator", ""), operators[i].name) == 0) {
            return operators[i].test(actual, value) != operators[i].negated;
        }
    }
    return -1;
}

bool policy_accepts(const retry_policy *policy, const json_object *error) {
    bool any_group = false;
    bool group = true; // And binds tighter than Or.
    JSON_EACH_ITEM (condition, policy->conditions) {
        if (condition_index > 0 &&
            g_ascii_strcasecmp(json_text(condition, "logicalOperator", "And"), "Or") == 0) {
            any_group |= group;
            group = true;
        }
        group &= test_condition(condition, error) == 1;
    }
    return any_group || group;
}

static weft_status check_conditions(const json_object *conditions, weft_error *err) {
    if (!conditions) {
        return WEFT_OK;
    }
    g_autoptr(json_object) sample =
        json_tokener_parse("{\"errorCode\": \"\", \"message\": \"\", \"failureType\": \"\"}");
    bool readable = json_object_is_type(conditions, json_type_array);
    JSON_EACH_ITEM (condition, conditions) {
        readable &= test_condition(condition, sample) >= 0;
    }
    return readable ? WEFT_OK
                    : error_set(err, WEFT_UNSUPPORTED,
                                "weft reads retryConditions only as a list of {field, operator, "
                                "value}, on ErrorCode, ErrorMessage or FailureType");
}

static weft_status read_retries(const json_object *policy, retry_policy *out, weft_error *err) {
    TRY(value_integer(policy, "retry", 0, MOST_RETRIES, &out->retries, err));
    TRY(value_integer(policy, "retryIntervalInSeconds", 0, LONGEST_INTERVAL, &out->interval_seconds,
                      err));
    TRY(value_integer(policy, "maxRetryIntervalInSeconds", 0, LONGEST_INTERVAL,
                      &out->longest_interval_seconds, err));
    const char *type = json_text(policy, "retryIntervalType", "Fixed");
    out->increasing = g_ascii_strncasecmp(type, "Increasing", strlen("Increasing")) == 0 ||
                      g_ascii_strncasecmp(type, "Exponential", strlen("Exponential")) == 0;
    if (!out->increasing && g_ascii_strcasecmp(type, "Fixed") != 0) {
        return error_set(err, WEFT_UNSUPPORTED, "weft does not know the retryIntervalType '%s'",
                         type);
    }
    return check_conditions(out->conditions, err);
}

weft_status policy_read(run_step *step, retry_policy *out, weft_error *err) {
    const graph_node *node = step->node;
    *out = (retry_policy){
        .timeout = node->kind->about.external ? DEFAULT_TIMEOUT : 0,
        .interval_seconds = 30,
        .longest_interval_seconds = 3600,
        .conditions = json_member(node->policy, "retryConditions"),
    };
    if (!node->policy) {
        return WEFT_OK;
    }
    bool is_dynamic = false;
    JSON_EACH_MEMBER (member, node->policy) {
        is_dynamic |= expr_is_dynamic(JSON_VALUE(member));
        if (!g_strv_contains(known_members, JSON_NAME(member))) {
            task_warn(step->task, "'%s' has the policy '%s', which weft does not apply", node->name,
                      JSON_NAME(member));
        }
    }
    g_autoptr(json_object) resolved = NULL;
    if (is_dynamic) {
        TRY(scope_resolve(step, &step->scope, node->policy, &resolved, err));
    }
    TRY(value_timespan(resolved ? resolved : node->policy, "timeout", &out->timeout, err));
    return read_retries(resolved ? resolved : node->policy, out, err);
}

int64_t policy_delay(const retry_policy *policy, int64_t attempt) {
    int64_t interval = policy->interval_seconds * G_USEC_PER_SEC;
    if (!policy->increasing) {
        return interval;
    }
    // A random time from a range that doubles: the first is the interval, the second up to twice
    // it.
    int64_t longest = policy->longest_interval_seconds * G_USEC_PER_SEC;
    int64_t most = interval << MIN(attempt - 1, MOST_DOUBLINGS);
    int64_t least = MIN(MAX(most / 2, interval), longest);
    return least + (int64_t)(g_random_double() * (double)(MIN(most, longest) - least));
}
