// Joins. One side is held in memory, and the other streams past it and sets the order.
#include "m/library/table/table.h"

enum { LEFT, RIGHT };
enum { DYNAMIC, PAIRWISE_HASH, SORT_MERGE, LEFT_HASH, RIGHT_HASH, LEFT_INDEX, RIGHT_INDEX };

// Which rows a kind of join gives, for the left side and for the right.
static const struct {
    bool gives_pairs;
    bool gives_matched[2]; // Once each, and alone.
    bool gives_unmatched[2];
    int streamed;
} kinds[] = {
    [JOIN_INNER] = {true, .streamed = RIGHT},
    [JOIN_LEFT_OUTER] = {true, .gives_unmatched = {true, false}},
    [JOIN_RIGHT_OUTER] = {true, .gives_unmatched = {false, true}, .streamed = RIGHT},
    [JOIN_FULL_OUTER] = {true, .gives_unmatched = {true, true}, .streamed = RIGHT},
    [JOIN_LEFT_ANTI] = {.gives_unmatched = {true, false}},
    [JOIN_RIGHT_ANTI] = {.gives_unmatched = {false, true}, .streamed = RIGHT},
    [JOIN_LEFT_SEMI] = {.gives_matched = {true, false}},
    [JOIN_RIGHT_SEMI] = {.gives_matched = {false, true}, .streamed = RIGHT},
};

typedef struct {
    table_key_set keys;
    table_buckets buckets;
} equal_index;

static m_value index_equal_keys(m_session *m, const table_join *join, table_join_lookup *lookup) {
    equal_index *index = M_NEW(equal_index, 1);
    for (size_t i = 0, number = 0; i < lookup->rows.count; i++) {
        M_CHECK(table_key_add(m, &index->keys, &join->sides[!join->streamed].key,
                              lookup->rows.items[i], &number));
        table_buckets_add(&index->buckets, number, lookup->rows.items[i]);
        lookup->classes[i] = number;
    }
    lookup->index = index;
    return M_NULL_VALUE;
}

static m_value match_equal_keys(m_session *m, const table_join *join, table_join_lookup *lookup,
                                m_value row, m_vector *matches) {
    equal_index *index = lookup->index;
    size_t number = 0;
    M_LET(found, table_key_find(m, &index->keys, &join->sides[join->streamed].key, row, &number));
    if (found.logical) {
        *matches = index->buckets.buckets[number];
        lookup->is_matched[number] = true;
    }
    return M_NULL_VALUE;
}

m_value table_read_join(const m_call *call, table_join *out) {
    for (size_t i = 0; i < 2; i++) {
        m_value given = call->arguments[i * 2];
        M_LET(table, m_expect(call->m,
                              given.kind == M_FUNCTION ? m_invoke(call->m, given, NULL, 0) : given,
                              M_TABLE));
        out->sides[i].table = table.table;
        M_CHECK(table_select_key(call->m, table.table, call->arguments[i * 2 + 1],
                                 &out->sides[i].key.columns));
    }
    if (out->sides[LEFT].key.columns.count != out->sides[RIGHT].key.columns.count) {
        return m_fail("The join keys must have the same number of columns.");
    }
    out->prepare = index_equal_keys;
    out->match = match_equal_keys;
    return M_NULL_VALUE;
}

typedef struct {
    table_step step;
    const table_join *join;
    const int *places[2];     // Of a flat join: where each side's cells go, or -1.
    const m_type *inner_type; // Of a nested one.
    table_join_lookup lookup;
    m_value loading; // Null until the held side is read; then true, or an error.
    m_value row;     // The streamed row whose matches are being given.
    m_vector matches;
    size_t next_match;
    size_t next_held; // Once the stream has ended.
} joining;

static m_value load_held_side(m_session *m, joining *self) {
    table_join_lookup *lookup = &self->lookup;
    M_CHECK(m_table_rows(m, self->join->sides[!self->join->streamed].table, &lookup->rows));
    lookup->classes = m_allocate_bytes((lookup->rows.count + 1) * sizeof *lookup->classes);
    lookup->is_matched = M_NEW(bool, lookup->rows.count + 1);
    M_CHECK(self->join->prepare(m, self->join, lookup));
    return m_logical(true);
}

static m_value ensure_loaded(m_session *m, joining *self) {
    return self->loading = self->loading.kind == M_NULL ? load_held_side(m, self) : self->loading;
}

static m_value find_matches(m_session *m, joining *self, m_value row, m_vector *matches) {
    *matches = (m_vector){0};
    M_CHECK(ensure_loaded(m, self));
    return self->join->match(m, self->join, &self->lookup, row, matches);
}

static bool gives_alone(int kind, int side, bool is_matched) {
    return is_matched ? kinds[kind].gives_matched[side] : kinds[kind].gives_unmatched[side];
}

// The next held row that the join gives without a partner; M_ABSENT after the last.
static m_value next_lone_held(m_session *m, joining *self) {
    int held = !self->join->streamed;
    if (!gives_alone(self->join->kind, held, true) && !gives_alone(self->join->kind, held, false)) {
        return M_ABSENT_VALUE;
    }
    M_CHECK(ensure_loaded(m, self));
    const table_join_lookup *lookup = &self->lookup;
    while (self->next_held < lookup->rows.count) {
        size_t index = self->next_held++;
        if (gives_alone(self->join->kind, held, lookup->is_matched[lookup->classes[index]])) {
            return lookup->rows.items[index];
        }
    }
    return M_ABSENT_VALUE;
}

// Either row may be null.
static m_value pair_rows(const joining *self, m_value streamed, m_value held) {
    m_value result = table_new_row(self->step.names);
    for (int side = LEFT; side <= RIGHT; side++) {
        m_value row = side == self->join->streamed ? streamed : held;
        for (size_t i = 0; row.kind == M_RECORD && i < row.record->names->count; i++) {
            if (self->places[side][i] >= 0) {
                result.record->values[self->places[side][i]] = row.record->values[i];
            }
        }
    }
    return result;
}

static m_value next_pair(m_session *m, m_rows *rows) {
    joining *self = (joining *)rows;
    int kind = self->join->kind;
    while (!kinds[kind].gives_pairs || self->next_match == self->matches.count) {
        M_LET(row, m_rows_next(m, rows->input));
        if (row.kind == M_ABSENT) {
            m_value held = next_lone_held(m, self);
            return held.kind == M_RECORD ? pair_rows(self, M_NULL_VALUE, held) : held;
        }
        self->row = row;
        self->next_match = 0;
        M_CHECK(find_matches(m, self, row, &self->matches));
        if (gives_alone(kind, self->join->streamed, self->matches.count > 0)) {
            return pair_rows(self, row, M_NULL_VALUE);
        }
    }
    return pair_rows(self, self->row, self->matches.items[self->next_match++]);
}

// Whether an inner join equates this column of the right with its namesake on the left.
static bool is_shared_key(const table_join *join, size_t column, int namesake) {
    table_selection left = join->sides[LEFT].key.columns;
    table_selection right = join->sides[RIGHT].key.columns;
    for (size_t i = 0;
         join->kind == JOIN_INNER && join->match == match_equal_keys && i < left.count; i++) {
        if (right.indexes[i] == column && (int)left.indexes[i] == namesake) {
            return true;
        }
    }
    return false;
}

// The columns of a side's rows as the matcher gives them.
static table_shape side_shape(const table_join *join, int side) {
    table_shape shape = table_shape_of(join->sides[side].table);
    if (side == RIGHT && join->score_name.kind == M_TEXT) {
        table_shape_add(&shape,
                        table_new_column(join->score_name, m_primitive_type(M_NUMBER, true)));
    }
    return shape;
}

m_value table_join_flat(const table_join *join) {
    joining plan = {.join = join};
    table_shape shape = {0};
    for (int side = LEFT; side <= RIGHT; side++) {
        table_shape own = side_shape(join, side);
        int *places = M_NEW(int, own.count + 1);
        plan.places[side] = places;
        for (size_t i = 0; i < own.count; i++) {
            table_column column = own.columns[i];
            int namesake = side == RIGHT && join->kind != JOIN_RIGHT_SEMI
                               ? m_names_find(join->sides[LEFT].table->names, column.name.text)
                               : -1;
            places[i] = -1;
            if (kinds[join->kind].gives_matched[!side] || is_shared_key(join, i, namesake)) {
                continue;
            }
            if (namesake >= 0) {
                return m_fail("A join operation cannot result in a table with duplicate column "
                              "names (\"%s\").",
                              column.name.text->bytes);
            }
            column.type = kinds[join->kind].gives_unmatched[!side] ? m_nullable_type(column.type)
                                                                   : column.type;
            places[i] = (int)shape.count;
            table_shape_add(&shape, column);
        }
    }
    const m_type *type = NULL;
    M_CHECK(table_shape_type(&shape, NULL, &type));
    return table_step_of(type, join->sides[join->streamed].table, next_pair, &plan, sizeof plan);
}

static m_value nest_matches(m_session *m, m_value state, m_value row) {
    joining *self = (joining *)state.thunk;
    m_vector matches = {0};
    M_CHECK(find_matches(m, self, row, &matches));
    return m_table_held(self->inner_type, matches);
}

// Right rows that are given without a partner share one last row.
static m_value nest_lone_rows(m_session *m, joining *self) {
    m_vector lone = {0};
    for (;;) {
        M_LET(held, next_lone_held(m, self));
        if (held.kind == M_ABSENT) {
            break;
        }
        m_vector_add(&lone, table_copy_row(self->inner_type->names, held.record));
    }
    m_value result = table_new_row(self->step.names);
    result.record->values[self->step.names->count - 1] = m_table_held(self->inner_type, lone);
    return lone.count > 0 ? result : M_ABSENT_VALUE;
}

// A left outer join keeps every row, so it reads the right side only if a nested table is needed.
static m_value next_nested(m_session *m, m_rows *rows) {
    joining *self = (joining *)rows;
    int kind = self->join->kind;
    M_EACH_ROW (row, m, rows->input) {
        M_LET(cell, kind == JOIN_LEFT_OUTER ? m_delay(nest_matches, m_pointer(self), row)
                                            : nest_matches(m, m_pointer(self), row));
        bool is_matched = cell.kind == M_THUNK || cell.table->held->count > 0;
        if ((is_matched && kinds[kind].gives_pairs) || gives_alone(kind, LEFT, is_matched)) {
            m_value result = table_copy_row(self->step.names, row.record);
            result.record->values[self->step.names->count - 1] = cell;
            return result;
        }
    }
    return nest_lone_rows(m, self);
}

m_value table_join_nested(const table_join *join, m_value name) {
    m_table *left = join->sides[LEFT].table;
    const m_type *inner = join->sides[RIGHT].table->type;
    if (join->score_name.kind == M_TEXT) {
        table_shape scored = side_shape(join, RIGHT);
        M_CHECK(table_shape_type(&scored, NULL, &inner));
    }
    M_LET(wider, table_append_column(left, table_new_column(name, m_type_value(inner))));
    const m_type *type = wider.table->type;
    if (gives_alone(join->kind, RIGHT, true) || gives_alone(join->kind, RIGHT, false)) {
        m_value *members = m_duplicate(type->members, type->names->count * sizeof *members);
        for (size_t i = 0; i < left->names->count; i++) {
            members[i] = m_nullable_type(members[i]);
        }
        type = m_table_type(type->names, members);
    }
    return TABLE_STEP(type, left, next_nested, joining, .join = join, .inner_type = inner);
}

static m_value read_comparers(m_session *m, m_value given, table_join *join) {
    if (given.kind == M_NULL) {
        return given;
    }
    m_vector comparers = {0};
    M_CHECK(m_list_values(m, given.list, &comparers));
    if (comparers.count != join->sides[LEFT].key.columns.count) {
        return m_fail("There must be one key equality comparer for each key column.");
    }
    m_equation *equations = M_NEW(m_equation, comparers.count + 1);
    for (size_t i = 0; i < comparers.count; i++) {
        M_CHECK(m_equation_read(m, comparers.items[i], &equations[i]));
    }
    join->sides[LEFT].key.equations = join->sides[RIGHT].key.equations = equations;
    return M_NULL_VALUE;
}

// Every algorithm gives the same rows. It decides only which side streams.
static m_value flat_join(const m_call *call) {
    table_join *join = M_COPY(table_join, .kind = JOIN_INNER);
    int algorithm = DYNAMIC;
    M_CHECK(table_read_join(call, join));
    M_CHECK(table_read_choice(call->arguments[4], JOIN_RIGHT_SEMI, "joinKind", &join->kind));
    M_CHECK(table_read_choice(call->arguments[5], RIGHT_INDEX, "joinAlgorithm", &algorithm));
    M_CHECK(read_comparers(call->m, call->arguments[6], join));
    join->streamed = algorithm <= PAIRWISE_HASH
                         ? kinds[join->kind].streamed
                         : algorithm == LEFT_HASH || algorithm == RIGHT_INDEX;
    return table_join_flat(join);
}

// The variant is whether the call has a kind and comparers.
static m_value nested_join(const m_call *call) {
    table_join *join = M_COPY(table_join, .kind = JOIN_LEFT_OUTER);
    M_CHECK(table_read_join(call, join));
    if (call->variant) {
        M_CHECK(table_read_choice(call->arguments[5], JOIN_RIGHT_SEMI, "joinKind", &join->kind));
        M_CHECK(read_comparers(call->m, call->arguments[6], join));
    }
    return table_join_nested(join, call->arguments[4]);
}

#define NESTED "(table1 as table, key1 as any, table2 as any, key2 as any, newColumnName as text"
#define COMPARERS "optional keyEqualityComparers as nullable list) as table"

const m_builtin table_join_builtins[] = {
    {"Table.Join",
     "(table1 as table, key1 as any, table2 as table, key2 as any, optional joinKind as nullable "
     "number, optional joinAlgorithm as nullable number, " COMPARERS,
     flat_join},
    {"Table.NestedJoin", NESTED ", optional joinKind as nullable number, " COMPARERS, nested_join,
     .variant = true},
    {"Table.AddJoinColumn", NESTED ") as table", nested_join},
    {"JoinKind.Inner", .variant = JOIN_INNER},
    {"JoinKind.LeftOuter", .variant = JOIN_LEFT_OUTER},
    {"JoinKind.RightOuter", .variant = JOIN_RIGHT_OUTER},
    {"JoinKind.FullOuter", .variant = JOIN_FULL_OUTER},
    {"JoinKind.LeftAnti", .variant = JOIN_LEFT_ANTI},
    {"JoinKind.RightAnti", .variant = JOIN_RIGHT_ANTI},
    {"JoinKind.LeftSemi", .variant = JOIN_LEFT_SEMI},
    {"JoinKind.RightSemi", .variant = JOIN_RIGHT_SEMI},
    {"JoinAlgorithm.Dynamic", .variant = DYNAMIC},
    {"JoinAlgorithm.PairwiseHash", .variant = PAIRWISE_HASH},
    {"JoinAlgorithm.SortMerge", .variant = SORT_MERGE},
    {"JoinAlgorithm.LeftHash", .variant = LEFT_HASH},
    {"JoinAlgorithm.RightHash", .variant = RIGHT_HASH},
    {"JoinAlgorithm.LeftIndex", .variant = LEFT_INDEX},
    {"JoinAlgorithm.RightIndex", .variant = RIGHT_INDEX},
    {"JoinSide.Left", .variant = LEFT},
    {"JoinSide.Right", .variant = RIGHT},
    {NULL},
};
