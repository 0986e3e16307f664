// What a table says about itself: its schema, keys, partitions and profile.
#include "m/library/table/table.h"

enum { ADD_KEY, REPLACE_KEYS, REPLACE_PARTITION_KEY };

// Calls the Type function that does the same to the table's type, with the other arguments.
static m_value change_type(const m_call *call) {
    static const char *const changers[] = {"Type.AddTableKey", "Type.ReplaceTableKeys",
                                           "Type.ReplaceTablePartitionKey"};
    m_table *table = call->arguments[0].table;
    m_value changer = m_library(call->m, changers[call->variant]);
    size_t count = changer.function->most;
    m_value *arguments = m_duplicate(call->arguments, count * sizeof *arguments);
    arguments[0] = m_type_value(table->type);
    M_LET(type, m_invoke(call->m, changer, arguments, count));
    for (size_t i = 0, index = 0; i < type.type->key_count; i++) {
        const m_names *columns = type.type->keys[i].columns;
        for (size_t j = 0; j < columns->count; j++) {
            M_CHECK(m_table_find_column(table, columns->texts[j], &index));
        }
    }
    return table_retyped(table, type.type);
}

static m_value columns_of_type(const m_call *call) {
    const m_table *table = call->arguments[0].table;
    m_vector names = {0};
    for (size_t i = 0; i < table->names->count; i++) {
        const m_type *type = table->type->members[i].type;
        bool is_wanted = false;
        M_EACH (wanted, call->m, call->arguments[1].list) {
            M_CHECK(m_expect(call->m, wanted, M_TYPE));
            m_kind kind = wanted.type->kind;
            bool fits = kind == type->kind || kind == M_ANY || kind == M_ANY_NON_NULL ||
                        type->kind == M_NULL;
            is_wanted |= fits && (wanted.type->nullable || !type->nullable);
        }
        if (is_wanted) {
            m_vector_add(&names, m_name(table->names, i));
        }
    }
    return m_list_of(names);
}

// Captures the column, the hash function, the count of partitions and this one's number.
static m_value is_in_partition(m_session *m, const m_function *self, const m_value *arguments) {
    const m_value *captured = self->captured;
    int64_t hash = 0;
    M_CHECK(m_whole(M_INVOKE(m, captured[1], arguments[0].record->values[captured[0].integer]),
                    INT64_MIN, INT64_MAX, &hash));
    int64_t count = captured[2].integer;
    return m_logical((hash % count + count) % count == captured[3].integer);
}

typedef struct {
    m_value table;
    m_value captured[4];
} partitioning;

static m_value make_partition(m_session *m, void *state, size_t index) {
    partitioning *own = m_duplicate(state, sizeof *own);
    own->captured[3].integer = (int64_t)index;
    return M_CALL(m, "Table.SelectRows", own->table,
                  m_function_of(is_in_partition, 1, own->captured));
}

static m_value partition(const m_call *call) {
    size_t column = 0;
    int64_t count = 0;
    M_CHECK(m_table_find_column(call->arguments[0].table, call->arguments[1].text, &column));
    M_CHECK(m_whole(call->arguments[2], 1, INT32_MAX, &count));
    return m_list_computed(
        (size_t)count, make_partition,
        M_COPY(partitioning, call->arguments[0],
               {{.integer = (int64_t)column}, call->arguments[3], {.integer = count}}));
}

static m_value constant_cell(G_GNUC_UNUSED m_session *m, m_value value, G_GNUC_UNUSED m_value row) {
    return value;
}

static m_value from_partitions(const m_call *call) {
    m_session *m = call->m;
    m_vector entries = {0};
    m_vector tables = {0};
    table_column column = table_new_column(call->arguments[0], call->arguments[2]);
    M_CHECK(table_read_entries(m, call->arguments[1], 2, 2, &entries));
    M_LET(no_rows, M_CALL(m, "Table.FromRows", m_list_of(tables)));
    for (size_t i = 0; i < MAX(entries.count, 1); i++) {
        const m_value *entry =
            entries.count ? entries.items[i].list->items.items : (m_value[]){M_NULL_VALUE, no_rows};
        M_LET(table, m_expect(m, entry[1], M_TABLE));
        column.compute = constant_cell;
        column.operand = entry[0];
        M_LET(marked, table_append_column(table.table, column));
        m_vector_add(&tables, marked);
    }
    M_LET(combined, M_CALL(m, "Table.Combine", m_list_of(tables)));
    return table_retyped(combined.table, combined.table->type);
}

// A row for each partition of the tables that Table.FromPartitions made this one from.
static m_value list_partitions(m_session *m, const m_table *table) {
    m_vector entries = {0};
    m_vector parts = {0};
    M_CHECK(table_read_entries(m, table->arguments[1], 2, 2, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        const m_value *entry = entries.items[i].list->items.items;
        M_LET(inner, M_CALL(m, "Table.PartitionValues", entry[1]));
        m_vector_add(&parts, M_LIST_OF(entry[0], inner));
    }
    return M_CALL(m, "Table.FromPartitions", table->arguments[0], m_list_of(parts),
                  table->arguments[2]);
}

// Any other table is one partition, with no columns to tell it by.
static m_value partition_values(const m_call *call) {
    const m_table *table = call->arguments[0].table;
    if (table->origin && table->origin->evaluate == from_partitions) {
        return list_partitions(call->m, table);
    }
    return M_CALL(call->m, "Table.FromRows", M_LIST_OF(m_list_of((m_vector){0})));
}

// An aggregate is its column's name, a test of a column's type, and a function of its values.
static const char profile[] =
    "let\n"
    "  always = (columnType) => true,\n"
    "  isAny = (columnType, types) =>\n"
    "    List.MatchesAny(types, each Type.Is(Type.NonNullable(columnType), _)),\n"
    "  averages = each isAny(_,\n"
    "    {type number, type date, type time, type datetime, type datetimezone, type duration}),\n"
    "  orders = each averages(_) or isAny(_, {type text, type logical}) or Type.Is(type any, _),\n"
    "  aggregates = {\n"
    "    {\"Min\", orders, List.Min},\n"
    "    {\"Max\", orders, List.Max},\n"
    "    {\"Average\", averages, List.Average},\n"
    "    {\"StandardDeviation\", each isAny(_, {type number}),\n"
    "      each if List.NonNullCount(_) < 2 then null else List.StandardDeviation(_)},\n"
    "    {\"Count\", always, List.Count},\n"
    "    {\"NullCount\", always, each List.Count(_) - List.NonNullCount(_)},\n"
    "    {\"DistinctCount\", orders, each List.Count(List.Distinct(_))}\n"
    "  } & (additionalAggregates ?? {}),\n"
    "  rows = Table.Buffer(table, [BufferMode = BufferMode.Delayed]),\n"
    "  describe = (name) => {name} & List.Transform(aggregates, each\n"
    "    if _{1}(Type.TableColumn(Value.Type(table), name))\n"
    "    then _{2}(Table.Column(rows, name)) else null)\n"
    "in Table.FromRows(List.Transform(List.Sort(Table.ColumnNames(table)), describe),\n"
    "  {\"Column\"} & List.Transform(aggregates, each _{0}))";

const m_builtin table_description_builtins[] = {
    {"Table.Schema", "(table as table) as table",
     .definition = "Type.TableSchema(Value.Type(table))"},
    {"Table.Keys", "(table as table) as list", .definition = "Type.TableKeys(Value.Type(table))"},
    {"Table.PartitionKey", "(table as table) as nullable list",
     .definition = "Type.TablePartitionKey(Value.Type(table))"},
    {"Table.AddKey", "(table as table, columns as list, isPrimary as logical) as table",
     change_type, .variant = ADD_KEY},
    {"Table.ReplaceKeys", "(table as table, keys as list) as table", change_type,
     .variant = REPLACE_KEYS},
    {"Table.ReplacePartitionKey", "(table as table, partitionKey as nullable list) as table",
     change_type, .variant = REPLACE_PARTITION_KEY},
    {"Table.ColumnsOfType", "(table as table, listOfTypes as list) as list", columns_of_type},
    {"Table.Partition",
     "(table as table, column as text, groups as number, hash as function) as list", partition},
    {"Table.FromPartitions",
     "(partitionColumn as text, partitions as list, optional partitionColumnType as nullable type) "
     "as table",
     from_partitions},
    {"Table.PartitionValues", "(table as table) as table", partition_values},
    {"Table.Profile", "(table as table, optional additionalAggregates as nullable list) as table",
     .definition = profile},
    {NULL},
};
