// Keeping, dropping and adding rows by their position or by a test.
#include "m/library/table/table.h"

#include <string.h>

typedef struct {
    table_step step;
    m_value condition;
} filtering;

static m_value next_selected(m_session *m, m_rows *rows) {
    for (;;) {
        TABLE_PULL(row, m, rows);
        M_LET(verdict, m_satisfies(m, ((filtering *)rows)->condition, row));
        if (verdict.logical) {
            return row;
        }
    }
}

static m_value filter(m_table *table, m_value condition) {
    return TABLE_STEP(table->type, table, next_selected, filtering, .condition = condition);
}

static m_value select_rows(const m_call *call) {
    return filter(call->arguments[0].table, call->arguments[1]);
}

// Captures the columns to look at, and whether an error is wanted.
static m_value test_errors(m_session *m, const m_function *self, const m_value *arguments) {
    const table_selection *columns = (table_selection *)self->captured[0].thunk;
    for (size_t i = 0; i < columns->count; i++) {
        m_value cell = m_force(m, arguments[0].record->values[columns->indexes[i]]);
        if (cell.kind == M_ERROR) {
            return m_is_fatal(cell) ? cell : self->captured[1];
        }
    }
    return m_logical(!self->captured[1].logical);
}

static m_value filter_errors(const m_call *call) {
    table_selection *columns = M_NEW(table_selection, 1);
    M_CHECK(table_select(call->m, call->arguments[0].table, call->arguments[1], columns));
    m_value captured[] = {m_pointer(columns), m_logical(call->variant)};
    return filter(call->arguments[0].table,
                  m_function_of(test_errors, 1, m_duplicate(captured, sizeof captured)));
}

static m_value holds_text(m_session *m, m_value raw, const m_text *text) {
    M_CHECK(m_poll(m));
    M_LET(value, m_force(m, raw));
    if (value.kind == M_TEXT) {
        return m_logical(memmem(value.text->bytes, value.text->length, text->bytes, text->length));
    }
    if (value.kind == M_RECORD) {
        value = m_list_of((m_vector){value.record->values, value.record->names->count});
    }
    if (value.kind == M_LIST) {
        M_EACH_RAW (item, m, value.list) {
            M_LET(found, holds_text(m, item, text));
            if (found.logical) {
                return found;
            }
        }
    }
    return m_logical(false);
}

static m_value test_text(m_session *m, const m_function *self, const m_value *arguments) {
    return holds_text(m, arguments[0], self->captured[0].text);
}

static m_value find_text(const m_call *call) {
    return filter(call->arguments[0].table,
                  m_function_of(test_text, 1, m_duplicate(&call->arguments[1], sizeof(m_value))));
}

typedef struct {
    table_step step;
    m_extent skipped;
    m_extent taken;
    bool has_skipped;
    size_t count;
} slicing;

static m_value next_sliced(m_session *m, m_rows *rows) {
    slicing *self = (slicing *)rows;
    if (self->count >= self->taken.count) {
        return M_ABSENT_VALUE;
    }
    for (size_t index = 0;; index++) {
        TABLE_PULL(row, m, rows);
        M_LET(skips,
              self->has_skipped ? m_logical(false) : m_extent_takes(m, &self->skipped, index, row));
        if (!skips.logical) {
            self->has_skipped = true;
            M_LET(takes, m_extent_takes(m, &self->taken, self->count++, row));
            return takes.logical ? row : M_ABSENT_VALUE;
        }
    }
}

// Rows in memory are sliced in place, so that a loop over a buffered table is not quadratic.
static m_value slice(m_table *table, m_extent skipped, m_extent taken) {
    if (table->held && skipped.condition.kind == M_NULL && taken.condition.kind == M_NULL) {
        size_t first = MIN(skipped.count, table->held->count);
        size_t count = MIN(taken.count, table->held->count - first);
        return m_table_held(table->type,
                            (m_vector){count ? table->held->items + first : NULL, count});
    }
    return TABLE_STEP(table->type, table, next_sliced, slicing, .skipped = skipped, .taken = taken);
}

enum { KEEPS, REMOVES };

static m_value read_extent(const m_call *call, m_extent *extent) {
    m_value given = call->arguments[1];
    return given.kind == M_NULL && call->variant == KEEPS ? m_fail_conversion(given, M_NUMBER)
                                                          : m_extent_read(given, extent);
}

static m_value cut_top(const m_call *call) {
    m_extent extent = {0};
    M_CHECK(read_extent(call, &extent));
    m_table *table = call->arguments[0].table;
    return call->variant == KEEPS ? slice(table, (m_extent){0}, extent)
                                  : slice(table, extent, (m_extent){SIZE_MAX});
}

static m_value range(const m_call *call) {
    m_extent skipped = {0};
    m_extent taken = {SIZE_MAX};
    M_CHECK(m_count_read(call->arguments[1], "offset", &skipped.count));
    M_CHECK(call->arguments[2].kind == M_NULL
                ? M_NULL_VALUE
                : m_count_read(call->arguments[2], "count", &taken.count));
    return slice(call->arguments[0].table, skipped, taken);
}

typedef struct {
    m_table *source;
    m_extent extent;
    bool keeps;
} bottom_cut;

static m_value gather_bottom(m_session *m, G_GNUC_UNUSED const m_table *table, const void *plan,
                             m_vector *rows) {
    const bottom_cut *cut = plan;
    M_CHECK(m_table_rows(m, cut->source, rows));
    size_t count = 0;
    for (; count < rows->count; count++) {
        M_LET(takes, m_extent_takes(m, &cut->extent, count, rows->items[rows->count - count - 1]));
        if (!takes.logical) {
            break;
        }
    }
    size_t rest = rows->count - count;
    *rows = cut->keeps ? (m_vector){count ? rows->items + rest : NULL, count}
                       : (m_vector){rows->items, rest};
    return M_NULL_VALUE;
}

static m_value cut_bottom(const m_call *call) {
    bottom_cut *cut = M_COPY(bottom_cut, call->arguments[0].table, .keeps = call->variant == KEEPS);
    M_CHECK(read_extent(call, &cut->extent));
    return table_gathered(cut->source->type, gather_bottom, cut);
}

static m_value gather_reversed(m_session *m, G_GNUC_UNUSED const m_table *table, const void *source,
                               m_vector *rows) {
    m_vector given = {0};
    M_CHECK(m_table_rows(m, (m_table *)source, &given));
    while (given.count > 0) {
        m_vector_add(rows, given.items[--given.count]);
    }
    return M_NULL_VALUE;
}

static m_value reverse_rows(const m_call *call) {
    return table_gathered(call->arguments[0].table->type, gather_reversed,
                          call->arguments[0].table);
}

typedef struct {
    table_step step;
    size_t offset;
    size_t skip;
    size_t take;
    size_t position;
} alternating;

static m_value next_alternate(m_session *m, m_rows *rows) {
    alternating *self = (alternating *)rows;
    for (;;) {
        TABLE_PULL(row, m, rows);
        size_t position = self->position++;
        if (position < self->offset || self->skip == 0 ||
            (position - self->offset) % (self->skip + self->take) >= self->skip) {
            return row;
        }
    }
}

static m_value alternate_rows(const m_call *call) {
    alternating plan = {0};
    M_CHECK(m_count_read(call->arguments[1], "offset", &plan.offset));
    M_CHECK(m_count_read(call->arguments[2], "skip", &plan.skip));
    M_CHECK(m_count_read(call->arguments[3], "take", &plan.take));
    return table_step_of(call->arguments[0].table->type, call->arguments[0].table, next_alternate,
                         &plan, sizeof plan);
}

typedef struct {
    table_step step;
    size_t before; // This and the next count down.
    size_t removed;
    m_list *inserted; // May be NULL.
    size_t next_inserted;
} splicing;

static m_value next_spliced(m_session *m, m_rows *rows) {
    splicing *self = (splicing *)rows;
    if (self->before > 0) {
        self->before--;
        m_value row = m_rows_next(m, rows->input);
        return row.kind == M_ABSENT && self->inserted
                   ? m_fail("There weren't enough elements in the enumeration to complete the "
                            "operation.")
                   : row;
    }
    M_LET(record,
          self->inserted ? m_list_raw(m, self->inserted, self->next_inserted++) : M_ABSENT_VALUE);
    if (record.kind != M_ABSENT) {
        return table_row_from_record(m, self->step.names, record, false);
    }
    self->inserted = NULL;
    for (; self->removed > 0; self->removed--) {
        TABLE_PULL(row, m, rows);
    }
    return m_rows_next(m, rows->input);
}

static m_value splice_rows(const m_call *call, m_value count, m_list *inserted) {
    splicing plan = {.inserted = inserted};
    M_CHECK(m_count_read(call->arguments[1], "offset", &plan.before));
    M_CHECK(m_count_read(count, "count", &plan.removed));
    return table_step_of(call->arguments[0].table->type, call->arguments[0].table, next_spliced,
                         &plan, sizeof plan);
}

static m_value insert_rows(const m_call *call) {
    return splice_rows(call, m_number(0), call->arguments[2].list);
}

static m_value remove_rows(const m_call *call) {
    return splice_rows(call, call->arguments[2].kind == M_NULL ? m_number(1) : call->arguments[2],
                       NULL);
}

static m_value replace_rows(const m_call *call) {
    return splice_rows(call, call->arguments[2], call->arguments[3].list);
}

static m_value same_table(G_GNUC_UNUSED m_session *m, void *table, G_GNUC_UNUSED size_t index) {
    return table_value(table);
}

static m_value repeat(const m_call *call) {
    m_table *table = call->arguments[0].table;
    int64_t count = 0;
    M_CHECK(m_whole(call->arguments[1], 0, INT32_MAX, &count));
    return table_appended(table_type_without_keys(table->type),
                          m_list_computed((size_t)count, same_table, table).list);
}

typedef struct {
    m_table *table;
    size_t page_size;
    m_rows *rows;
} paging;

static m_value next_page(m_session *m, void *state) {
    paging *self = state;
    M_CHECK(self->rows ? M_NULL_VALUE : m_table_open(m, self->table, &self->rows));
    m_vector page = {0};
    M_EACH_ROW (row, m, self->rows) {
        m_vector_add(&page, row);
        if (page.count == self->page_size) {
            break;
        }
    }
    return page.count > 0 ? m_table_held(self->table->type, page) : M_ABSENT_VALUE;
}

static m_value split(const m_call *call) {
    int64_t page_size = 0;
    M_CHECK(m_whole(call->arguments[1], 1, INT32_MAX, &page_size));
    return m_list_generated(next_page, M_COPY(paging, call->arguments[0].table, (size_t)page_size));
}

const m_builtin table_row_builtins[] = {
    {"Table.SelectRows", "(table as table, condition as function) as table", select_rows},
    {"Table.SelectRowsWithErrors", "(table as table, optional columns as nullable list) as table",
     filter_errors, .variant = true},
    {"Table.RemoveRowsWithErrors", "(table as table, optional columns as nullable list) as table",
     filter_errors, .variant = false},
    {"Table.FindText", "(table as table, text as text) as table", find_text},
    {"Table.FirstN", "(table as table, countOrCondition as any) as table", cut_top,
     .variant = KEEPS},
    {"Table.Skip", "(table as table, optional countOrCondition as any) as table", cut_top,
     .variant = REMOVES},
    {"Table.RemoveFirstN", "(table as table, optional countOrCondition as any) as table", cut_top,
     .variant = REMOVES},
    {"Table.LastN", "(table as table, countOrCondition as any) as table", cut_bottom,
     .variant = KEEPS},
    {"Table.RemoveLastN", "(table as table, optional countOrCondition as any) as table", cut_bottom,
     .variant = REMOVES},
    {"Table.Range",
     "(table as table, offset as number, optional count as nullable number) as table", range},
    {"Table.ReverseRows", "(table as table) as table", reverse_rows},
    {"Table.AlternateRows",
     "(table as table, offset as number, skip as number, take as number) as table", alternate_rows},
    {"Table.InsertRows", "(table as table, offset as number, rows as list) as table", insert_rows},
    {"Table.RemoveRows",
     "(table as table, offset as number, optional count as nullable number) as table", remove_rows},
    {"Table.ReplaceRows",
     "(table as table, offset as number, count as number, rows as list) as table", replace_rows},
    {"Table.Repeat", "(table as table, count as number) as table", repeat},
    {"Table.Split", "(table as table, pageSize as number) as list", split},
    {"Table.SplitAt", "(table as table, count as number) as list",
     .definition = "{Table.FirstN(table, count), Table.Skip(table, count)}"},
    {NULL},
};
