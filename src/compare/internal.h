// What the files of compare/ share.
#pragma once
#include "compare/compare.h"

// measure.c. Runs an item in the folder `data`, and gives its entry of the report's `items`.
MUST_USE weft_status compare_measure(const compare_request *request, const char *item,
                                     const char *data, weft_task *task, json_object **out,
                                     weft_error *err);

// rows.c. Compares two entries of items' `tables`, and adds what it finds to `result`.
MUST_USE weft_status compare_rows(const compare_request *request, const json_object *left,
                                  const json_object *right, weft_task *task, json_object *result,
                                  weft_error *err);

// text.c. The figures of an item that both reports show. The last has no title.
typedef struct {
    const char *title;
    const char *member;
    enum { IN_MILLISECONDS, IN_BYTES, IN_CAPACITY } unit;
} compare_figure;
extern const compare_figure compare_figures[];
// The caller frees what these give.
char *compare_figure_text(const compare_figure *figure, const json_object *item);
char *compare_routes(const json_object *item);
// One sentence on an entry of the report's `tables`.
char *compare_verdict(const json_object *pair);
const char *compare_conclusion(const json_object *report);
