// List functions that make a list from nothing.
#include "m/library/list/tables.h"

#include <stdlib.h>

typedef struct {
    m_value start;
    m_value step;
} progression;

static m_value term(m_session *m, void *state, size_t index) {
    const progression *terms = state;
    if (terms->start.kind == M_NUMBER) {
        return index ? m_number(m_real(terms->start) + m_real(terms->step) * (double)index)
                     : terms->start;
    }
    m_value distance = m_operate(m, M_MULTIPLY, terms->step, m_number((double)index));
    return m_hold(distance.kind == M_ERROR ? distance
                                           : m_operate(m, M_ADD, terms->start, distance));
}

static m_value list_progression(const m_call *call) {
    size_t count = 0;
    m_value step = call->arguments[2];
    M_CHECK(m_count_read(call->arguments[1], "count", &count));
    return m_list_computed(
        count, term,
        M_COPY(progression, call->arguments[0], step.kind == M_NULL ? m_number(1) : step));
}

typedef struct {
    m_value initial, condition, next, selector;
    m_value current; // M_ABSENT before the first.
} generation;

static m_value next_generated(m_session *m, void *state) {
    generation *loop = state;
    bool is_first = loop->current.kind == M_ABSENT;
    M_CHECK(loop->current =
                m_invoke(m, is_first ? loop->initial : loop->next, &loop->current, !is_first));
    M_LET(goes_on, m_expect(m, m_invoke(m, loop->condition, &loop->current, 1), M_LOGICAL));
    if (!goes_on.logical) {
        return M_ABSENT_VALUE;
    }
    return loop->selector.kind == M_NULL ? loop->current
                                         : m_delay_call(loop->selector, loop->current);
}

static m_value list_generate(const m_call *call) {
    const m_value *given = call->arguments;
    return m_list_generated(
        next_generated, M_COPY(generation, given[0], given[1], given[2], given[3], M_ABSENT_VALUE));
}

// Knuth's subtractive generator, seeded as .NET's System.Random is, so that a seed gives the
// numbers that it gives in Power Query.
enum { LAG = 55, SHORT_LAG = 21, GOLDEN_SEED = 161803398 };

typedef struct {
    int32_t numbers[LAG + 1]; // From 1.
    size_t drawn;
    size_t count;
} random_numbers;

static int32_t subtract_around(int32_t left, int32_t right) {
    int32_t difference = (int32_t)((uint32_t)left - (uint32_t)right);
    return difference < 0 ? difference + INT32_MAX : difference;
}

static void seed_random(int32_t *numbers, int64_t seed) {
    int32_t previous = numbers[LAG] = GOLDEN_SEED - (int32_t)MIN(llabs(seed), INT32_MAX);
    int32_t current = 1;
    for (int i = 1; i < LAG; i++) {
        int place = SHORT_LAG * i % LAG;
        numbers[place] = current;
        current = subtract_around(previous, current);
        previous = numbers[place];
    }
    for (int round = 0; round < 4; round++) {
        for (int i = 1; i <= LAG; i++) {
            numbers[i] = subtract_around(numbers[i], numbers[1 + (i + 30) % LAG]);
        }
    }
}

static m_value next_random(G_GNUC_UNUSED m_session *m, void *state) {
    random_numbers *random = state;
    if (random->drawn == random->count) {
        return M_ABSENT_VALUE;
    }
    int32_t *number = &random->numbers[1 + random->drawn % LAG];
    *number = subtract_around(*number, random->numbers[1 + (random->drawn++ + SHORT_LAG) % LAG]);
    *number -= *number == INT32_MAX;
    return m_number(*number * (1.0 / INT32_MAX));
}

static m_value list_random(const m_call *call) {
    random_numbers *random = M_NEW(random_numbers, 1);
    int64_t seed = g_random_int_range(0, INT32_MAX);
    M_CHECK(m_count_read(call->arguments[0], "count", &random->count));
    M_CHECK(call->arguments[1].kind == M_NULL
                ? M_NULL_VALUE
                : m_whole(call->arguments[1], INT32_MIN, INT32_MAX, &seed));
    seed_random(random->numbers, seed);
    return m_list_generated(next_random, random);
}

#define STEPS_FROM(kind) "(start as " kind ", count as number, step as duration) as list"

const m_builtin m_list_generator_builtins[] = {
    {"List.Dates", STEPS_FROM("date"), list_progression},
    {"List.DateTimes", STEPS_FROM("datetime"), list_progression},
    {"List.DateTimeZones", STEPS_FROM("datetimezone"), list_progression},
    {"List.Durations", STEPS_FROM("duration"), list_progression},
    {"List.Generate",
     "(initial as function, condition as function, next as function, optional selector as nullable "
     "function) as list",
     list_generate},
    {"List.Numbers",
     "(start as number, count as number, optional increment as nullable number) as list",
     list_progression},
    {"List.Positions", "(list as list) as list", .definition = "List.Numbers(0, List.Count(list))"},
    {"List.Random", "(count as number, optional seed as nullable number) as list", list_random},
    {"List.Times", STEPS_FROM("time"), list_progression},
    {NULL},
};
