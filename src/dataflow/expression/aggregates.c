// Aggregate functions. In their SQL, $@ follows each call of the dialect's own, and stands for
// its FILTER or OVER.
#include "dataflow/expression/internal.h"

enum { SUM_DIGITS = 10, AVERAGE_DIGITS = 4 };

#define SUM_OF_LONGS(sum)                                                                          \
    "CAST(((" sum " + 9223372036854775808) & 18446744073709551615) - 9223372036854775808 AS "      \
    "BIGINT)"

static bool is_conditional(const call_binding *binding) {
    return g_str_has_suffix(binding->function.name, "If");
}

// Takes the condition out of the arguments. It is NULL if all rows count.
static weft_status take_condition(call_binding *binding, compiled *out) {
    *out = binding->state->scope->only_where;
    if (!is_conditional(binding)) {
        return WEFT_OK;
    }
    compiled own = *binding->arguments++;
    binding->count--;
    if (!*out) {
        *out = own;
        return WEFT_OK;
    }
    return CALL(binding->state, "and", out, *out, own);
}

static const char *with_clause(const call_binding *binding, const char *pattern,
                               const char *clause) {
    g_autoptr(GString) text = g_string_new(pattern);
    g_string_replace(text, "$@", clause, 0);
    return binding_format(binding, "%s", text->str);
}

static weft_status finish(call_binding *binding, compiled condition) {
    expression_function *function = &binding->function;
    const char *clause = "";
    if (condition) {
        binding_append(binding, condition);
        clause = binding_format(binding, " FILTER (WHERE $%zu)", binding->count);
    }
    bool in_window = binding->state->scope->window;
    if (in_window) {
        clause = binding_format(binding, "%s%s", clause, window_clause(binding, OVER_FRAME));
    }
    bool spark_lacks_it = in_window && (condition || strstr(function->spark_sql, "DISTINCT"));
    function->sql = with_clause(binding, function->sql, clause);
    function->spark_sql = spark_lacks_it ? NULL : with_clause(binding, function->spark_sql, clause);
    return WEFT_OK;
}

// Most functions skip nulls, so a row that does not count may as well be null.
static weft_status apply_condition(call_binding *binding, compiled *condition) {
    TRY(take_condition(binding, condition));
    if (*condition && binding->state->scope->window && binding->count > 0) {
        compiled *first = &binding->arguments[0];
        TRY(CALL(binding->state, "iif", first, *condition, *first));
        *condition = NULL;
    }
    return WEFT_OK;
}

static weft_status bind_plain(call_binding *binding) {
    compiled condition = NULL;
    TRY(apply_condition(binding, &condition));
    return finish(binding, condition);
}

// As Spark merges the parts of a group it multiplies the square of their mean by 0, so that
// a variance is NaN where that square is infinite.
static weft_status bind_spread(call_binding *binding) {
    if (!binding->state->scope->window) {
        binding->function.sql =
            binding_format(binding, "%s + 0 * pow(avg($1)$@, 2)", binding->function.sql);
    }
    return bind_plain(binding);
}

static weft_status bind_extreme(call_binding *binding) {
    binding->type = binding_type(binding, binding->count - 1);
    return bind_plain(binding);
}

static weft_status bind_sum(call_binding *binding) {
    const data_field *type = binding_type(binding, binding->count - 1);
    const char *sum = binding->function.sql;
    if (type->kind == TYPE_DECIMAL) {
        binding->type =
            datum_type_decimal(binding->state->plan, type->precision + SUM_DIGITS, type->scale);
        binding->function.sql = binding_format(binding, "TRY_CAST(%s AS $T)", sum);
    } else if (kind_is_real(type->kind)) {
        binding->type = expression_type(TYPE_DOUBLE);
    } else {
        binding->type = expression_type(TYPE_INT64);
        binding->function.sql = binding_format(
            binding, type->kind == TYPE_INT64 ? SUM_OF_LONGS("%s") : "CAST(%s AS BIGINT)", sum);
    }
    return bind_plain(binding);
}

// DuckDB's average of decimals is a double.
static weft_status bind_average(call_binding *binding) {
    const compiler *state = binding->state;
    const data_field *type = binding_type(binding, binding->count - 1);
    if (type->kind != TYPE_DECIMAL) {
        binding->type = expression_type(TYPE_DOUBLE);
        return bind_plain(binding);
    }
    compiled parts[2];
    for (size_t i = 0; i < 2; i++) {
        const char *name = binding_format(binding, "%s%s", i ? "count" : "sum",
                                          is_conditional(binding) ? "If" : "");
        TRY(call_function(state, function_find(name), binding->arguments, binding->count,
                          &parts[i]));
    }
    return decimal_divide(state, parts[0], parts[1],
                          datum_type_decimal(state->plan, type->precision + AVERAGE_DIGITS,
                                             type->scale + AVERAGE_DIGITS),
                          &binding->result);
}

// Several values become one, which is null if any of them is, unless the variant says to keep
// those.
static weft_status join_values(call_binding *binding, size_t first) {
    const compiler *state = binding->state;
    size_t count = binding->count - first;
    compiled *values = binding->arguments + first;
    if (count == 1 && !binding->function.variant) {
        return WEFT_OK;
    }
    g_autofree const char **names = g_new(const char *, count);
    compiled lacks = expression_boolean(state->plan, false);
    for (size_t i = 0; i < count; i++) {
        compiled is_null = NULL;
        names[i] = binding_format(binding, "v%zu", i);
        TRY(CALL(state, "isNull", &is_null, values[i]));
        TRY(CALL(state, "or", &lacks, lacks, is_null));
    }
    values[0] = expression_structure(state->plan, names, values, count);
    binding->count = first + 1;
    return binding->function.variant
               ? WEFT_OK
               : CALL(state, "iif", values, lacks, expression_null(state->plan, values[0]->type),
                      values[0]);
}

static weft_status bind_count(call_binding *binding) {
    size_t first = is_conditional(binding);
    if (binding->count == first) {
        binding_append(binding, expression_integer(binding->state->plan, TYPE_INT32, 1));
    }
    TRY(join_values(binding, first));
    return bind_plain(binding);
}

// Takes no notice of its arguments, beyond checking them.
static weft_status bind_count_all(call_binding *binding) {
    return call_function(binding->state, function_find("count"), NULL, 0, &binding->result);
}

static weft_status bind_approximate(call_binding *binding) {
    return CALL(binding->state, "countDistinct", &binding->result, binding->arguments[0]);
}

static weft_status bind_collect(call_binding *binding) {
    data_plan *plan = binding->state->plan;
    compiled condition = NULL;
    TRY(take_condition(binding, &condition));
    binding->type = datum_type_list(plan, datum_type_completed(plan, binding_type(binding, 0)));
    if (binding->state->scope->window) {
        binding->function.sql = "coalesce(list($1)$@, [])";
        binding->function.spark_sql = "(collect_list(named_struct('v', $1))$@).v";
    }
    return finish(binding, condition);
}

static weft_status bind_collect_unique(call_binding *binding) {
    TRY(CALL(binding->state, "collect", &binding->result, binding->arguments[0]));
    return CALL(binding->state, "distinct", &binding->result, binding->result);
}

static weft_status bind_top(call_binding *binding) {
    datum wanted;
    TRY(binding_constant(binding, 2, &wanted));
    if (wanted.integer < 1) {
        return error_set(binding->state->err, WEFT_INVALID, "topN needs a number above 0");
    }
    data_plan *plan = binding->state->plan;
    binding->type = datum_type_list(plan, datum_type_completed(plan, binding_type(binding, 0)));
    return finish(binding, binding->state->scope->only_where);
}

// The variant is true for the last.
static weft_status bind_end(call_binding *binding) {
    const compiler *state = binding->state;
    expression_function *function = &binding->function;
    compiled condition = state->scope->only_where;
    datum skips;
    TRY(binding_constant(binding, --binding->count, &skips));
    binding->type = binding_type(binding, 0);
    const char *end = function->variant ? "max" : "min";
    if (state->scope->window) {
        function->sql = binding_format(binding, "%s_value($1%s)$@", function->name,
                                       skips.integer ? " IGNORE NULLS" : "");
        function->spark_sql = binding_format(binding, "%s($1, %s)$@", function->name,
                                             skips.integer ? "true" : "false");
    } else {
        function->sql =
            binding_format(binding, "arg_%s%s($1, $#)$@", end, skips.integer ? "" : "_null");
        function->spark_sql = binding_format(binding, "%s_by($1, %s)$@", end,
                                             skips.integer ? "IF($1 IS NULL, NULL, $#)" : "$#");
    }
    return finish(binding, condition);
}

// DuckDB's variance and higher moments fail where Spark's are not finite. Its covariance does not.
#define VARIANCE(kind) "covar_" kind "($1, $1)$@"
#define DEVIATION(kind) "sqrt(abs(" VARIANCE(kind) "))"
#define BELOW(bound) "(CASE WHEN abs($1) < " bound " THEN $1 END)$@"
#define MOMENT(bound, sql)                                                                         \
    "CASE WHEN " VARIANCE("pop") " = 0 THEN NULL WHEN max(abs($1))$@ < " bound " THEN " sql        \
                                 " WHEN count($1)$@ > 0 THEN 'NaN'::DOUBLE END"
// Spark's is that of the population, which for two values that differ is 0.
#define SKEWNESS                                                                                   \
    MOMENT("1e100",                                                                                \
           "coalesce(skewness" BELOW("1e100") " * (count($1)$@ - 2) / "                            \
                                              "sqrt(count($1)$@ * (count($1)$@ - 1.0)), 0)")
#define KURTOSIS MOMENT("1e74", "kurtosis_pop" BELOW("1e74"))

#define AGGREGATE(name, signature, summary, sql, spark_sql, variant, bind)                         \
    {name, signature, summary, NULL, sql, spark_sql, variant, AGGREGATES | TAKES_NULLS, bind}
#define WITH_CONDITION(name, arguments, type, summary, sql, spark_sql, bind)                       \
    AGGREGATE(name, "(" arguments ") " type, summary, sql, spark_sql, 0, bind),                    \
        AGGREGATE(name "If", "(boolean, " arguments ") " type,                                     \
                  "The same, of the rows that pass a test.", sql, spark_sql, 0, bind)
#define STATISTIC(name, summary, sql, spark)                                                       \
    WITH_CONDITION(name, "double", "double", summary, sql, spark "($1)$@", bind_spread)
#define COVARIANCE(name, summary, sql)                                                             \
    WITH_CONDITION(name, "double, double", "double", summary, sql "($1, $2)$@", sql "($1, $2)$@",  \
                   bind_plain)

const expression_function aggregate_functions[] = {
    WITH_CONDITION("count", "any?...", "long", "The number of rows in which none of them is null.",
                   "count($1)$@", "count($1)$@", bind_count),
    AGGREGATE("countAll", "(any?...) long", "The number of rows.", NULL, NULL, 0, bind_count_all),
    AGGREGATE("countDistinct", "(any...) long", "The number of different values without a null.",
              "count(DISTINCT $1)$@", "count(DISTINCT $1)$@", false, bind_count),
    AGGREGATE("countAllDistinct", "(any...) long", "The number of different values.",
              "count(DISTINCT $1)$@", "count(DISTINCT $1)$@", true, bind_count),
    AGGREGATE("approxDistinctCount", "(any, double?) long", "`countDistinct`, with no error.", NULL,
              NULL, 0, bind_approximate),
    AGGREGATE("isDistinct", "(any...) boolean", "Whether no value without a null occurs twice.",
              "count(DISTINCT $1)$@ = count($1)$@", "count(DISTINCT $1)$@ = count($1)$@", false,
              bind_count),
    WITH_CONDITION("sum", "number", "number", "The sum.", "sum($1)$@", "sum($1)$@", bind_sum),
    WITH_CONDITION("sumDistinct", "number", "number", "The sum of the different values.",
                   "sum(DISTINCT $1)$@", "sum(DISTINCT $1)$@", bind_sum),
    WITH_CONDITION("avg", "number", "number", "The mean.", "avg($1)$@", "avg($1)$@", bind_average),
    WITH_CONDITION("mean", "number", "number", "The same as `avg`.", "avg($1)$@", "avg($1)$@",
                   bind_average),
    WITH_CONDITION("min", "any", "any", "The least.", "min($1)$@", "min($1)$@", bind_extreme),
    WITH_CONDITION("max", "any", "any", "The greatest.", "max($1)$@", "max($1)$@", bind_extreme),
    AGGREGATE("first", "(any, boolean = false) any", "The first; after `true()`, that is not null.",
              NULL, NULL, false, bind_end),
    AGGREGATE("last", "(any, boolean = false) any", "The last; after `true()`, that is not null.",
              NULL, NULL, true, bind_end),
    AGGREGATE("collect", "(any) array", "The values in order, with their nulls.",
              "coalesce(list($1 ORDER BY $#)$@, [])",
              "array_sort(collect_list(named_struct('o', $#, 'v', $1))$@, "
              "(p, q) -> IF(p.o < q.o, -1, 1)).v",
              0, bind_collect),
    AGGREGATE("collectUnique", "(any) array", "Each value once.", NULL, NULL, 0,
              bind_collect_unique),
    AGGREGATE(
        "topN", "(any, number, integer) array",
        "The first of the rows whose second is greatest, so many of them.",
        "list_slice(list($1 ORDER BY $2 DESC NULLS LAST, $#)$@, 1, $3)",
        "slice(sort_array(collect_list(named_struct('c', $2, 'o', - $#, 'v', $1))$@, false).v, "
        "1, $3)",
        0, bind_top),
    STATISTIC("stddev", "The same as `stddevSample`.", DEVIATION("samp"), "stddev_samp"),
    STATISTIC("stddevSample", "The standard deviation of a sample.", DEVIATION("samp"),
              "stddev_samp"),
    STATISTIC("stddevPopulation", "The standard deviation of a population.", DEVIATION("pop"),
              "stddev_pop"),
    STATISTIC("variance", "The same as `varianceSample`.", VARIANCE("samp"), "var_samp"),
    STATISTIC("varianceSample", "The variance of a sample.", VARIANCE("samp"), "var_samp"),
    STATISTIC("variancePopulation", "The variance of a population.", VARIANCE("pop"), "var_pop"),
    COVARIANCE("covarianceSample", "The covariance of a sample.", "covar_samp"),
    COVARIANCE("covariancePopulation", "The covariance of a population.", "covar_pop"),
    WITH_CONDITION("skewness", "double", "double", "The skewness of a population.", SKEWNESS,
                   "skewness($1)$@", bind_plain),
    WITH_CONDITION("kurtosis", "double", "double", "The excess kurtosis of a population.", KURTOSIS,
                   "kurtosis($1)$@", bind_plain),
    {0},
};
