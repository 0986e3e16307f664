// Tables that stand for another: buffers and views.
#include "m/library/table/table.h"

enum { BUFFER_EAGER = 1, BUFFER_DELAYED };

static m_value buffer_now(m_session *m, m_value table, G_GNUC_UNUSED m_value unused) {
    m_vector rows = {0};
    M_CHECK(m_table_rows(m, table.table, &rows));
    for (size_t i = 0; i < rows.count; i++) {
        m_value *cells = rows.items[i].record->values;
        for (size_t j = 0; j < table.table->names->count; j++) {
            m_value cell = m_force(m, cells[j]);
            if (m_is_fatal(cell)) {
                return cell;
            }
            cells[j] = cell.kind == M_ERROR ? cells[j] : cell; // Lets go of the thunk.
        }
    }
    return m_table_held(table.table->type, rows);
}

static m_value buffer(const m_call *call) {
    M_CHECK(m_check_options(call->arguments[1], (const char *[]){"BufferMode", NULL}));
    M_LET(given, m_option(call->m, call->arguments[1], "BufferMode"));
    int64_t mode = BUFFER_EAGER;
    M_CHECK(given.kind == M_NULL ? given : m_whole(given, BUFFER_EAGER, BUFFER_DELAYED, &mode));
    m_value buffered = m_delay(buffer_now, call->arguments[0], M_NULL_VALUE);
    return mode == BUFFER_EAGER
               ? buffered
               : table_appended(call->arguments[0].table->type, M_LIST_OF(buffered).list);
}

static m_value stop_folding(const m_call *call) {
    return table_retyped(call->arguments[0].table, call->arguments[0].table->type);
}

static const char view_error_mark[] = "Table.ViewError";

m_value table_ask_view(m_session *m, const m_value *view, const char *name) {
    M_LET(handler, m_option(m, view[1], name));
    bool has_base = view[0].kind != M_NULL;
    if (handler.kind == M_NULL) {
        return has_base ? M_ABSENT_VALUE
                        : m_fail("A view of nothing must have a %s handler.", name);
    }
    m_value answer = m_invoke(m, handler, NULL, 0);
    if (answer.kind != M_ERROR || m_is_fatal(answer) || !has_base) {
        return answer;
    }
    m_value detail = m_option(m, answer.error->record, "Detail");
    return m_option(m, m_metadata(m, detail), view_error_mark).kind == M_NULL ? M_ABSENT_VALUE
                                                                              : answer;
}

static m_value open_view(m_session *m, const m_table *table, m_rows **out) {
    const m_value *view = table->state;
    M_LET(answer, table_ask_view(m, view, "GetRows"));
    M_LET(rows, m_expect(m, answer.kind == M_ABSENT ? view[0] : answer, M_TABLE));
    return table_open_as(m, rows.table, table->names, out);
}

// The other handlers only offer quicker ways to the same answers, so they are never called.
static m_value view(const m_call *call) {
    M_LET(answer, table_ask_view(call->m, call->arguments, "GetType"));
    M_LET(given, m_expect(call->m, answer.kind == M_ABSENT ? m_type_of(call->arguments[0]) : answer,
                          M_TYPE));
    const m_type *type = NULL;
    M_CHECK(table_read_type(call->m, given, 0, &type));
    return m_table_of(type, open_view, m_duplicate(call->arguments, 2 * sizeof(m_value)));
}

static m_value view_error(const m_call *call) {
    M_LET(detail, m_option(call->m, call->arguments[0], "Detail"));
    M_LET(marked, m_operate(call->m, M_META, detail,
                            M_RECORD_OF(M_NAMES(view_error_mark), m_logical(true))));
    return m_record_merge(call->arguments[0].record, M_RECORD_OF(M_NAMES("Detail"), marked).record);
}

static m_value first_argument(const m_call *call) {
    return call->arguments[0];
}

static m_value fail_internal(const m_call *call) {
    return m_fail_fatally(
        WEFT_UNSUPPORTED,
        "%s serves Power Query's own connectors and hosts, and weft does not have it.",
        call->builtin->name);
}

const m_builtin table_buffer_builtins[] = {
    {"Table.Buffer", "(table as table, optional options as nullable record) as table", buffer},
    {"Table.StopFolding", "(table as table) as table", stop_folding},
    {"Table.View", "(table as nullable table, handlers as record) as table", view},
    {"Table.ViewError", "(errorRecord as record) as record", view_error},
    {"Table.ViewFunction", "(function as function) as function", first_argument},
    {"Table.WithErrorContext", "(value as any, context as text) as any", first_argument},
    {"Table.ReplaceRelationshipIdentity", "(value as any, identity as text) as any",
     first_argument},
    {"Table.ConformToPageReader", "(table as table, shapingFunction as function) as table",
     fail_internal},
    {"Table.FilterWithDataTable", "(table as table, dataTableIdentifier as text) as any",
     fail_internal},
    {"Tables.GetRelationships", "(tables as table, optional dataColumn as nullable text) as table",
     fail_internal},
    {"BufferMode.Eager", .variant = BUFFER_EAGER},
    {"BufferMode.Delayed", .variant = BUFFER_DELAYED},
    {NULL},
};
