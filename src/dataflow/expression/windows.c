// Window functions, and the OVER clause that aggregates share with them.
#include "dataflow/expression/internal.h"

#include <inttypes.h>

static void write_bound(GString *out, expression_bound bound, bool is_start, const char *unit) {
    if (!bound.bounded) {
        g_string_append(out, is_start ? "UNBOUNDED PRECEDING" : "UNBOUNDED FOLLOWING");
    } else if (bound.offset == 0) {
        g_string_append(out, "CURRENT ROW");
    } else {
        uint64_t size = bound.offset < 0 ? -(uint64_t)bound.offset : (uint64_t)bound.offset;
        g_string_append_printf(out, "%s%" PRIu64 "%s %s", *unit ? "INTERVAL '" : "", size, unit,
                               bound.offset < 0 ? "PRECEDING" : "FOLLOWING");
    }
}

// A distance between timestamps is in milliseconds, and one between dates in days.
static void write_frame(GString *out, const expression_window *window) {
    bool is_timed = window->by_range && window->order_count > 0 &&
                    kind_is_timestamp(window->order[0].value->type->kind);
    const char *unit = is_timed ? " milliseconds'" : "";
    g_string_append(out, window->by_range ? " RANGE BETWEEN " : " ROWS BETWEEN ");
    write_bound(out, window->start, true, unit);
    write_bound(g_string_append(out, " AND "), window->end, false, unit);
}

const char *window_clause(call_binding *binding, window_use use) {
    const expression_window *window = binding->state->scope->window;
    g_autoptr(GString) over = g_string_new(" OVER (");
    for (size_t i = 0; i < window->partition_count; i++) {
        binding_append(binding, window->partitions[i]);
        g_string_append_printf(over, "%s$%zu", i ? ", " : "PARTITION BY ", binding->count);
    }
    const char *lead = window->partition_count ? " ORDER BY " : "ORDER BY ";
    for (size_t i = 0; i < window->order_count; i++, lead = ", ") {
        const expression_order *order = &window->order[i];
        binding_append(binding, order->value);
        g_string_append_printf(over, "%s$%zu %s NULLS %s", lead, binding->count,
                               order->descending ? "DESC" : "ASC",
                               order->nulls_first ? "FIRST" : "LAST");
    }
    bool sees_ties = use == OVER_PEERS || (use == OVER_FRAME && window->by_range);
    if (!sees_ties || window->order_count == 0) {
        g_string_append_printf(over, "%s%s", lead, sees_ties ? "(SELECT 1)" : "$#");
    }
    if (use == OVER_FRAME) {
        write_frame(over, window);
    }
    return binding_format(binding, "%s)", over->str);
}

// The variant is a window_use.
static weft_status bind_window(call_binding *binding) {
    expression_function *function = &binding->function;
    function->spark_sql =
        binding_format(binding, "%s%s", function->sql, window_clause(binding, function->variant));
    bool is_count = binding->type->kind == TYPE_INT32;
    function->sql =
        binding_format(binding, is_count ? "CAST(%s AS INTEGER)" : "%s", function->spark_sql);
    return WEFT_OK;
}

static weft_status bind_tiles(call_binding *binding) {
    datum count;
    TRY(binding_constant(binding, 0, &count));
    return count.integer > 0
               ? bind_window(binding)
               : error_set(binding->state->err, WEFT_INVALID, "nTile needs a number above 0");
}

#define WINDOW(name, signature, summary, sql, use, bind)                                           \
    {name, signature, summary, NULL, sql, NULL, use, AGGREGATES | WINDOW_ONLY | TAKES_NULLS, bind}

const expression_function window_functions[] = {
    WINDOW("rowNumber", "() integer", "The row's position in its window.", "row_number()",
           OVER_ROWS, bind_window),
    WINDOW("rank", "(any?...) integer", "One more than the number of rows that sort before it.",
           "rank()", OVER_PEERS, bind_window),
    WINDOW("denseRank", "(any?...) integer", "The same without gaps after ties.", "dense_rank()",
           OVER_PEERS, bind_window),
    WINDOW("cumeDist", "() double", "The share of rows that do not sort after it.", "cume_dist()",
           OVER_PEERS, bind_window),
    WINDOW("nTile", "(integer = 1) integer", "Which of so many equal parts it lies in.",
           "ntile($1)", OVER_ROWS, bind_tiles),
    WINDOW("lag", "(T, integer = 1, T = null) T", "The value so many rows before, or the third.",
           "lag($1, $2, $3)", OVER_ROWS, bind_window),
    WINDOW("lead", "(T, integer = 1, T = null) T", "The value so many rows after, or the third.",
           "lead($1, $2, $3)", OVER_ROWS, bind_window),
    {0},
};
