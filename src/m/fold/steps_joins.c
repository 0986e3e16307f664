// Joins. A nested join only notes its keys in the new column; the join comes where that is
// expanded.
#include "m/fold/internal.h"

typedef struct {
    fold_rows rows;
    fold_cell **keys;
} join_side;

static const char *read_side(folding *f, m_table *table, table_selection key, join_side *out) {
    FOLD_TRY(fold_input(f, table, &out->rows));
    return fold_keys(f, &out->rows, key, &out->keys);
}

// Moves both sides' cells to the joined rows, which come in the order of `first`.
static const char *join_sides(folding *f, relation_join_kind kind, join_side *first,
                              join_side *second, size_t key_count) {
    fold_terms keys = {0};
    for (size_t i = 0; i < key_count; i++) {
        fold_term *pair[2];
        fold_cell *common =
            fold_unify(f, (fold_cell *[]){first->keys[i], second->keys[i]}, 2, pair);
        if (!common->value) {
            return common->form == FOLD_UNKNOWN ? "its keys differ in type"
                                                : "a key is always null";
        }
        fold_terms_add(f, &keys, pair[0]);
        fold_terms_add(f, &keys, pair[1]);
    }
    FOLD_TRY(key_count == 0 ? "it has no keys" : NULL);
    fold_stage *stage =
        fold_stage_new(f, (relation){RELATION_JOIN, .input_count = 2, .join = kind},
                       (fold_stage *[]){first->rows.stage, second->rows.stage}, keys);
    first->rows.cells = fold_carry_all(f, stage, 0, &first->rows,
                                       kind == RELATION_RIGHT_OUTER || kind == RELATION_FULL_OUTER);
    second->rows.cells = fold_carry_all(f, stage, 1, &second->rows,
                                        kind == RELATION_LEFT_OUTER || kind == RELATION_FULL_OUTER);
    for (size_t i = 0; kind >= RELATION_ANTI && i < second->rows.names->count; i++) {
        second->rows.cells[i] = fold_of_value(f, M_NULL_VALUE);
    }
    first->rows.stage = stage;
    fold_add_size(&first->rows, &second->rows);
    fold_hold_rows(&first->rows);
    return NULL;
}

// For each of M's kinds: the engine's, and whether the right side comes first.
typedef struct {
    relation_join_kind kind;
    bool is_swapped;
} join_way;

static const char *read_join(folding *f, m_table *table, m_value given_kind, table_join *join,
                             join_side sides[2]) {
    FOLD_READ(table_read_join(&(m_call){f->m, table->arguments}, join));
    join->kind = given_kind.kind == M_NULL ? join->kind : (int)m_real(given_kind);
    return read_side(f, join->sides[0].table, join->sides[0].key.columns, &sides[0]);
}

static const char *join_by(folding *f, const table_join *join, join_way way, join_side sides[2],
                           fold_rows *out) {
    FOLD_TRY(read_side(f, join->sides[1].table, join->sides[1].key.columns, &sides[1]));
    FOLD_TRY(join_sides(f, way.kind, &sides[way.is_swapped], &sides[!way.is_swapped],
                        join->sides[0].key.columns.count));
    *out = sides[way.is_swapped].rows;
    out->names = sides[0].rows.names;
    out->cells = sides[0].rows.cells;
    return NULL;
}

static const char *flat_join(folding *f, m_table *table, fold_rows *rows) {
    static const join_way ways[] = {
        [JOIN_INNER] = {RELATION_INNER, true},
        [JOIN_LEFT_OUTER] = {RELATION_LEFT_OUTER},
        [JOIN_RIGHT_OUTER] = {RELATION_LEFT_OUTER, true},
        [JOIN_FULL_OUTER] = {RELATION_FULL_OUTER, true},
        [JOIN_LEFT_ANTI] = {RELATION_ANTI},
        [JOIN_RIGHT_ANTI] = {RELATION_ANTI, true},
        [JOIN_LEFT_SEMI] = {RELATION_SEMI},
        [JOIN_RIGHT_SEMI] = {RELATION_SEMI, true},
    };
    if (table->arguments[5].kind != M_NULL || table->arguments[6].kind != M_NULL) {
        return "it names an algorithm or comparers";
    }
    table_join join = {.kind = JOIN_INNER};
    join_side sides[2] = {0};
    FOLD_TRY(read_join(f, table, table->arguments[4], &join, sides));
    FOLD_TRY(join_by(f, &join, ways[join.kind], sides, rows));
    rows->cells = M_NEW(fold_cell *, table->names->count + 1);
    for (size_t i = 0; i < table->names->count; i++) {
        bool is_right = join.kind == JOIN_RIGHT_SEMI ||
                        m_names_find(sides[0].rows.names, table->names->texts[i]) < 0;
        rows->cells[i] =
            fold_field(f, fold_row(&sides[is_right].rows), table->names->texts[i], false);
    }
    return NULL;
}

static const char *read_nested_join(folding *f, m_table *table, table_join *join,
                                    join_side sides[2]) {
    bool has_options = fold_comes_from(table, "Table.NestedJoin");
    if (table->arguments[2].kind != M_TABLE ||
        (has_options && table->arguments[6].kind != M_NULL)) {
        return "it takes a function or comparers";
    }
    join->kind = JOIN_LEFT_OUTER;
    return read_join(f, table, has_options ? table->arguments[5] : M_NULL_VALUE, join, sides);
}

static const char *nested_join(folding *f, m_table *table, fold_rows *rows) {
    table_join join = {0};
    join_side sides[2] = {0};
    FOLD_TRY(read_nested_join(f, table, &join, sides));
    *rows = sides[0].rows;
    if (join.kind == JOIN_INNER || join.kind == JOIN_LEFT_SEMI || join.kind == JOIN_LEFT_ANTI) {
        FOLD_TRY(join_by(f, &join,
                         (join_way){join.kind == JOIN_LEFT_ANTI ? RELATION_ANTI : RELATION_SEMI},
                         sides, rows));
    } else if (join.kind != JOIN_LEFT_OUTER) {
        return "its kind of join folds only if the next step expands it";
    }
    table_selection key = join.sides[0].key.columns;
    fold_cell *matches =
        M_COPY(fold_cell, FOLD_MATCHES, M_TABLE, .constant = table->arguments[2],
               .names = table_selected_names(join.sides[1].table, join.sides[1].key.columns),
               .items = M_NEW(fold_cell *, key.count + 1), .count = key.count);
    for (size_t i = 0; i < key.count; i++) {
        matches->items[i] = rows->cells[key.indexes[i]];
    }
    fold_splice_cells(rows, rows->names->count, 0, &matches, 1);
    return NULL;
}

static const char *join_at_once(folding *f, m_table *nested, fold_rows *rows, join_side sides[2]) {
    static const join_way ways[] = {
        [JOIN_INNER] = {RELATION_INNER},
        [JOIN_LEFT_OUTER] = {RELATION_LEFT_OUTER},
        [JOIN_RIGHT_OUTER] = {RELATION_RIGHT_OUTER},
        [JOIN_FULL_OUTER] = {RELATION_FULL_OUTER},
        [JOIN_LEFT_ANTI] = {RELATION_ANTI},
        [JOIN_RIGHT_ANTI] = {RELATION_ANTI, true},
        [JOIN_LEFT_SEMI] = {RELATION_INNER},
        [JOIN_RIGHT_SEMI] = {RELATION_SEMI, true},
    };
    table_join join = {0};
    FOLD_TRY(read_nested_join(f, nested, &join, sides));
    FOLD_TRY(join_by(f, &join, ways[join.kind], sides, rows));
    m_vector_add(&f->steps, m_pointer(M_COPY(fold_step, nested)));
    fold_splice_cells(rows, rows->names->count, 0, (fold_cell *[]){NULL}, 1);
    rows->names = nested->names;
    return NULL;
}

static const char *join_later(folding *f, m_table *input, size_t column, fold_rows *rows,
                              join_side sides[2]) {
    FOLD_TRY(fold_input(f, input, &sides[0].rows));
    // Looking into a cell of the interpreter's would read every nested table.
    const fold_cell *matches = sides[0].rows.cells[column];
    if (sides[0].rows.stage->node.kind == RELATION_READER && matches->form == FOLD_PENDING) {
        return "its tables do not come from a join";
    }
    if (fold_force(f, sides[0].rows.cells[column])->form != FOLD_MATCHES) {
        return "its tables do not come from a join";
    }
    table_selection key = {matches->count, M_NEW(size_t, matches->count + 1)};
    sides[0].keys = M_NEW(fold_cell *, matches->count + 1);
    for (size_t i = 0; i < matches->count; i++) {
        key.indexes[i] =
            (size_t)m_names_find(matches->constant.table->names, matches->names->texts[i]);
        FOLD_TRY(fold_key(f, &sides[0].rows, matches->items[i], &sides[0].keys[i]));
    }
    table_join join = {{{.key.columns = key}, {matches->constant.table, {key}}}};
    return join_by(f, &join, (join_way){RELATION_LEFT_OUTER}, sides, rows);
}

static const char *expand_table(folding *f, m_table *table, fold_rows *rows) {
    m_table *input = table->arguments[0].table;
    size_t column = (size_t)m_names_find(input->names, table->arguments[1].text);
    m_vector fields = {0};
    join_side sides[2] = {0};
    FOLD_READ(table_read_names(f->m, table->arguments[2], &fields));
    if (fold_notes_of(f->m, table)->files.count > 0) {
        return fold_files(f, table, fields, rows);
    }
    bool follows_join =
        fold_comes_from(input, "Table.NestedJoin") && column + 1 == input->names->count;
    FOLD_TRY(follows_join ? join_at_once(f, input, rows, sides)
                          : join_later(f, input, column, rows, sides));
    fold_cell **cells = M_NEW(fold_cell *, fields.count + 1);
    for (size_t i = 0; i < fields.count; i++) {
        cells[i] = fold_field(f, fold_row(&sides[1].rows), fields.items[i].text, true);
    }
    fold_splice_cells(rows, column, 1, cells, fields.count);
    return NULL;
}

const fold_step_rule fold_join_rules[] = {
    {"Table.Join", flat_join, true},
    {"Table.NestedJoin", nested_join, true},
    {"Table.AddJoinColumn", nested_join, true},
    {"Table.ExpandTableColumn", expand_table, true},
    {NULL},
};
