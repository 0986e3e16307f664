// All the functions, by group, and those whose values a scope supplies.
#include "expr/function.h"

#include <string.h>

static const expr_function accessors[] = {
    {"activity",
     "(name)",
     1,
     {EXPR_STRING},
     NULL,
     "The `output`, `error` and `status` of an activity that has run."},
    {"dataset", "()", 0, {0}, NULL, "In a dataset, its parameters."},
    {"item", "()", 0, {0}, NULL, "The current item of a ForEach or a Filter."},
    {"linkedService", "()", 0, {0}, NULL, "In a linked service, its parameters."},
    {"parameters", "(name)", 1, {EXPR_STRING}, NULL, "In an ARM template, its parameter."},
    {"pipeline", "()", 0, {0}, NULL, "The run's `parameters` and system variables."},
    {"trigger", "()", 0, {0}, NULL, "The times and the `outputs` of what started the run."},
    {"triggerBody", "()", 0, {0}, NULL, "The event that started the run."},
    {"triggerOutputs", "()", 0, {0}, NULL, "The same as `trigger().outputs`."},
    {"variables", "(name)", 1, {EXPR_STRING}, NULL, "A variable's value."},
    {0},
};

const expr_group expr_groups[] = {
    {"Context", accessors},
    {"Strings", expr_text_functions},
    {"Logic", expr_logic_functions},
    {"Collections", expr_collection_functions},
    {"Conversions", expr_conversion_functions},
    {"Numbers", expr_math_functions},
    {"Dates", expr_date_functions},
    {0},
};

const expr_function *expr_find_function(const char *name, size_t length) {
    char initial = g_ascii_tolower(*name);
    for (const expr_group *group = expr_groups; group->title; group++) {
        for (const expr_function *function = group->functions; function->name; function++) {
            if (function->name[0] == initial &&
                g_ascii_strncasecmp(function->name, name, length) == 0 && !function->name[length]) {
                return function;
            }
        }
    }
    return NULL;
}

unsigned expr_argument_kinds(const expr_function *function, int index) {
    int listed = (int)strnlen((const char *)function->kinds, sizeof function->kinds);
    return function->kinds[MIN(index, listed - 1)];
}
