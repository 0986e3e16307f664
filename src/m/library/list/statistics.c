// List functions that add up, order or summarise. All but sorting pass over nulls.
#include "m/library/list/tables.h"
#include "m/library/number/number.h"

#include <math.h>

enum { EXCEL_INCLUSIVE = 1, EXCEL_EXCLUSIVE, SQL_DISCRETE, SQL_CONTINUOUS };

typedef m_value (*arithmetic)(m_session *m, m_operator operation, m_value left, m_value right);

static m_value read_arithmetic(m_value precision, arithmetic *operate) {
    bool is_decimal = false;
    M_CHECK(m_read_precision(precision, &is_decimal));
    *operate = is_decimal ? m_operate_decimal : m_operate;
    return M_NULL_VALUE;
}

static m_value list_non_null_count(const m_call *call) {
    int64_t count = 0;
    M_EACH (item, call->m, call->arguments[0].list) {
        count += item.kind != M_NULL;
    }
    return m_integer(count);
}

// A sum starts from its first item's own zero, which is why M blames `-` for a sum of texts.
static m_value start_of(m_session *m, m_operator operation, m_value first) {
    if (operation == M_MULTIPLY) {
        return first.kind == M_NUMBER ? m_number(1) : m_fail_conversion(first, M_NUMBER);
    }
    return first.kind == M_NUMBER ? m_number(0) : m_operate(m, M_SUBTRACT, first, first);
}

static m_value list_total(const m_call *call) {
    m_operator operation = (m_operator)call->variant;
    arithmetic operate = NULL;
    m_value total = M_NULL_VALUE;
    M_CHECK(read_arithmetic(call->arguments[1], &operate));
    M_EACH (item, call->m, call->arguments[0].list) {
        if (item.kind != M_NULL) {
            M_LET(before, total.kind == M_NULL ? start_of(call->m, operation, item) : total);
            M_CHECK(total = operate(call->m, operation, before, item));
        }
    }
    return total;
}

// Dates and times are averaged by their distances from the first, whose sum may pass 64 bits.
static m_value average_moments(m_session *m, m_list *list, m_value first) {
    long double total = 0;
    size_t count = 0;
    M_EACH (item, m, list) {
        if (item.kind != M_NULL) {
            M_LET(distance, m_operate(m, M_SUBTRACT, item, first));
            M_CHECK(m_expect(m, item, first.kind));
            total += (long double)distance.ticks;
            count++;
        }
    }
    return m_operate(m, M_ADD, first, m_ticks(M_DURATION, llroundl(total / (long double)count)));
}

static m_value list_average(const m_call *call) {
    m_list *list = call->arguments[0].list;
    arithmetic operate = NULL;
    m_value total = m_number(0);
    int64_t count = 0;
    M_CHECK(read_arithmetic(call->arguments[1], &operate));
    M_EACH (item, call->m, list) {
        if (item.kind != M_NULL && item.kind != M_NUMBER && count == 0) {
            return average_moments(call->m, list, item);
        }
        if (item.kind != M_NULL) {
            M_CHECK(total = operate(call->m, M_ADD, total, item));
            count++;
        }
    }
    return count ? operate(call->m, M_DIVIDE, total, m_integer(count)) : M_NULL_VALUE;
}

static m_value read_items(m_session *m, m_value list, bool includes_nulls, m_vector *items) {
    M_LET(kept, includes_nulls ? list : M_CALL(m, "List.RemoveNulls", list));
    return m_list_values(m, kept.list, items);
}

static m_value mean_of(m_vector numbers, double *mean) {
    *mean = 0;
    for (size_t i = 0; i < numbers.count; i++) {
        if (numbers.items[i].kind != M_NUMBER) {
            return m_fail_conversion(numbers.items[i], M_NUMBER);
        }
        *mean += m_real(numbers.items[i]);
    }
    *mean /= (double)numbers.count;
    return M_NULL_VALUE;
}

// The sum of the products of two lists' distances from their means.
static m_value sum_deviations(m_vector first, m_vector second) {
    double first_mean = 0;
    double second_mean = 0;
    double total = 0;
    M_CHECK(mean_of(first, &first_mean));
    M_CHECK(mean_of(second, &second_mean));
    for (size_t i = 0; i < first.count; i++) {
        total += (m_real(first.items[i]) - first_mean) * (m_real(second.items[i]) - second_mean);
    }
    return m_number(total);
}

static m_value list_standard_deviation(const m_call *call) {
    m_vector numbers = {0};
    M_CHECK(read_items(call->m, call->arguments[0], false, &numbers));
    M_LET(total, sum_deviations(numbers, numbers));
    return numbers.count < 2 ? m_fail_too_few(call->arguments[0])
                             : m_number(sqrt(total.real / (double)(numbers.count - 1)));
}

static m_value list_covariance(const m_call *call) {
    m_vector first = {0};
    m_vector second = {0};
    M_CHECK(read_items(call->m, call->arguments[0], true, &first));
    M_CHECK(read_items(call->m, call->arguments[1], true, &second));
    if (first.count != second.count) {
        return m_fail("The two lists must have the same number of items.");
    }
    M_LET(total, sum_deviations(first, second));
    return first.count ? m_number(total.real / (double)first.count) : M_NULL_VALUE;
}

static m_value read_ordering(m_session *m, m_value criteria, int direction, m_ordering *ordering) {
    M_CHECK(m_ordering_read(m, criteria, NULL, ordering));
    *ordering = direction == M_DESCENDING ? m_ordering_reverse(ordering) : *ordering;
    return M_NULL_VALUE;
}

static m_value sorted_items(m_session *m, m_value list, m_value criteria, int direction,
                            bool includes_nulls) {
    m_ordering ordering;
    m_vector items = {0};
    M_CHECK(read_ordering(m, criteria, direction, &ordering));
    M_CHECK(read_items(m, list, includes_nulls, &items));
    M_CHECK(m_sort(m, &ordering, items, &items));
    return m_list_of(items);
}

static m_value list_sort(const m_call *call) {
    return sorted_items(call->m, call->arguments[0], call->arguments[1], M_ASCENDING, true);
}

static bool is_true(m_value optional) {
    return optional.kind == M_LOGICAL && optional.logical;
}

static m_value list_extreme(const m_call *call) {
    m_ordering ordering;
    m_value best = M_ABSENT_VALUE;
    M_CHECK(read_ordering(call->m, call->arguments[2], call->variant, &ordering));
    M_EACH (item, call->m, call->arguments[0].list) {
        if (item.kind != M_NULL || is_true(call->arguments[3])) {
            int order = -1;
            M_CHECK(best.kind == M_ABSENT
                        ? M_NULL_VALUE
                        : m_ordering_compare(call->m, &ordering, item, best, &order));
            best = order < 0 ? item : best;
        }
    }
    return best.kind == M_ABSENT ? call->arguments[1] : best;
}

static m_value list_extremes(const m_call *call) {
    m_extent extent;
    M_CHECK(m_extent_read(call->arguments[1], &extent));
    M_LET(sorted, sorted_items(call->m, call->arguments[0], call->arguments[2], call->variant,
                               is_true(call->arguments[3])));
    return m_list_take(sorted.list, extent);
}

static m_value list_median(const m_call *call) {
    M_LET(sorted,
          sorted_items(call->m, call->arguments[0], call->arguments[1], M_ASCENDING, false));
    m_vector items = sorted.list->items;
    if (items.count == 0) {
        return M_NULL_VALUE;
    }
    m_value lower = items.items[(items.count - 1) / 2];
    bool is_averaged = items.count % 2 == 0 && lower.kind >= M_NUMBER && lower.kind <= M_DURATION &&
                       lower.kind != M_DATE;
    for (size_t i = 0; i < items.count; i++) {
        is_averaged &= items.items[i].kind == lower.kind;
    }
    return is_averaged
               ? M_CALL(call->m, "List.Average", m_list_slice(sorted.list, items.count / 2 - 1, 2))
               : lower;
}

static m_value percentile_of(m_session *m, m_vector sorted, m_value wanted, int64_t mode) {
    M_CHECK(m_expect(m, wanted, M_NUMBER));
    double share = m_real(wanted);
    double count = (double)sorted.count;
    if (!(share >= 0 && share <= 1)) {
        return m_fail_with("Expression.Error", wanted,
                           "A percentile must be a number from 0 to 1.");
    }
    if (sorted.count == 0) {
        return M_NULL_VALUE;
    }
    double position = mode == SQL_DISCRETE      ? fmax(ceil(share * count) - 1, 0)
                      : mode == EXCEL_EXCLUSIVE ? share * (count + 1) - 1
                                                : share * (count - 1);
    if (position < 0 || position > count - 1) {
        return m_fail_with(
            "Expression.Error", wanted,
            "The list has too few items for this percentile in PercentileMode.ExcelExc.");
    }
    const m_value *lower = &sorted.items[(size_t)position];
    if (position == floor(position)) {
        return *lower;
    }
    M_LET(gap, m_operate(m, M_SUBTRACT, lower[1], lower[0]));
    M_LET(part, m_operate(m, M_MULTIPLY, gap, m_number(position - floor(position))));
    return m_operate(m, M_ADD, *lower, part);
}

static m_value list_percentile(const m_call *call) {
    m_session *m = call->m;
    int64_t mode = EXCEL_INCLUSIVE;
    M_CHECK(m_check_options(call->arguments[2], (const char *[]){"PercentileMode", NULL}));
    M_LET(given, m_option(m, call->arguments[2], "PercentileMode"));
    M_CHECK(given.kind == M_NULL ? given : m_whole(given, EXCEL_INCLUSIVE, SQL_CONTINUOUS, &mode));
    M_LET(sorted, sorted_items(m, call->arguments[0], M_NULL_VALUE, M_ASCENDING, false));
    if (call->arguments[1].kind != M_LIST) {
        return percentile_of(m, sorted.list->items, call->arguments[1], mode);
    }
    m_vector results = {0};
    M_EACH (wanted, m, call->arguments[1].list) {
        M_LET(result, percentile_of(m, sorted.list->items, wanted, mode));
        m_vector_add(&results, result);
    }
    return m_list_of(results);
}

#define PRECISION "optional precision as nullable number"
#define CRITERIA "optional comparisonCriteria as any"
#define EXTREME                                                                                    \
    "(list as list, optional default as any, " CRITERIA                                            \
    ", optional includeNulls as nullable logical) as any"
#define EXTREMES                                                                                   \
    "(list as list, countOrCondition as any, " CRITERIA                                            \
    ", optional includeNulls as nullable logical) as list"

const m_builtin m_list_statistics_builtins[] = {
    {"List.Average", "(list as list, " PRECISION ") as any", list_average},
    {"List.Covariance", "(numberList1 as list, numberList2 as list) as nullable number",
     list_covariance},
    {"List.Max", EXTREME, list_extreme, .variant = M_DESCENDING},
    {"List.MaxN", EXTREMES, list_extremes, .variant = M_DESCENDING},
    {"List.Median", "(list as list, " CRITERIA ") as any", list_median},
    {"List.Min", EXTREME, list_extreme, .variant = M_ASCENDING},
    {"List.MinN", EXTREMES, list_extremes, .variant = M_ASCENDING},
    {"List.NonNullCount", "(list as list) as number", list_non_null_count},
    {"List.Percentile",
     "(list as list, percentiles as any, optional options as nullable record) as any",
     list_percentile},
    {"List.Product", "(numbersList as list, " PRECISION ") as nullable number", list_total,
     .variant = M_MULTIPLY},
    {"List.Sort", "(list as list, " CRITERIA ") as list", list_sort},
    {"List.StandardDeviation", "(numbersList as list) as nullable number", list_standard_deviation},
    {"List.Sum", "(list as list, " PRECISION ") as any", list_total, .variant = M_ADD},
    {"PercentileMode.ExcelInc", .variant = EXCEL_INCLUSIVE},
    {"PercentileMode.ExcelExc", .variant = EXCEL_EXCLUSIVE},
    {"PercentileMode.SqlDisc", .variant = SQL_DISCRETE},
    {"PercentileMode.SqlCont", .variant = SQL_CONTINUOUS},
    {NULL},
};
