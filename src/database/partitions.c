// Partitioned reads: splits a source into queries, and reads them side by side.
#include "base/datetime.h"
#include "database/driver.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_PARTITIONS = 32 };

// What a user writes in a query to say where the partition goes. Fabric's begin ?Df.
static const char *const condition_hook = "DynamicRangePartitionCondition";
static const char *const column_hook = "RangePartitionColumnName";
static const char *const name_hook = "TabularPartitionName";

static bool has_hook(const char *query, const char *hook) {
    g_autofree char *pattern = g_strconcat("\\?(Adf|Df)", hook, NULL);
    return g_regex_match_simple(pattern, query, G_REGEX_CASELESS, 0);
}

static char *fill_hook(const char *query, const char *hook, const char *value) {
    g_autofree char *pattern = g_strconcat("\\?(Adf|Df)", hook, NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace_literal(regex, query, -1, 0, value, 0, NULL);
}

static void add_query(GStrvBuilder *queries, char *query) {
    g_strv_builder_add(queries, query);
    g_free(query);
}

typedef struct {
    database *connection;
    const json_object *settings;
    const char *query;
    char *column;      // Quoted.
    int64_t bounds[2]; // Both included. Times are in microseconds.
    bool is_time;
    bool is_empty;
    int count;
} range_plan;

static void range_plan_clear(range_plan *plan) {
    g_free(plan->column);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(range_plan, range_plan_clear)

static weft_status choose_column(range_plan *plan, const char *table, weft_error *err) {
    const char *name = json_text(plan->settings, "partitionSettings.partitionColumnName", "");
    g_auto(GStrv) path = sql_split_name(name);
    if (!*name && table) {
        g_clear_pointer(&path, g_strfreev);
        TRY(database_primary_key(plan->connection, table, &path, err));
    }
    if (!path[0]) {
        return error_set(
            err, WEFT_INVALID,
            "a DynamicRange read needs partitionColumnName, or a table with a primary key");
    }
    g_autoptr(GString) column = g_string_new(NULL);
    sql_write_path(plan->connection->dialect, column, *name ? path : (char *[]){path[0], NULL});
    plan->column = g_strdup(column->str);
    return WEFT_OK;
}

static weft_status read_bound(range_plan *plan, json_object *value, int64_t *bound,
                              weft_error *err) {
    g_autofree char *text = json_object_is_type(value, json_type_string)
                                ? g_strdup(json_object_get_string(value))
                                : json_to_text(value, JSON_COMPACT);
    datetime time;
    if (!value) {
        plan->is_empty = true;
    } else if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, bound, NULL)) {
        plan->is_time = false;
    } else if (datetime_parse(text, strlen(text), NULL, NULL, &time)) {
        plan->is_time = true;
        *bound = datetime_to_microseconds(time);
    } else {
        return error_set(err, WEFT_TYPE,
                         "cannot partition by %s: its bound '%s' is not a whole number or a date",
                         plan->column, text);
    }
    return WEFT_OK;
}

static weft_status find_bounds(range_plan *plan, weft_error *err) {
    static const char *const names[] = {"partitionLowerBound", "partitionUpperBound"};
    g_autoptr(json_object) found = NULL;
    for (size_t i = 0; i < 2; i++) {
        json_object *given =
            json_member(json_member(plan->settings, "partitionSettings"), names[i]);
        if (json_object_is_type(given, json_type_string) && !*json_object_get_string(given)) {
            given = NULL;
        }
        if (!given && !found) {
            g_autofree char *all = fill_hook(plan->query, condition_hook, "1 = 1");
            g_auto(GStrv) statements = sql_split_statements(plan->connection->dialect, all);
            g_autofree char *sql =
                sql_fill("SELECT MIN({column}) AS low, MAX({column}) AS high FROM ({all}\n) whole",
                         "column", plan->column, "all", statements[0] ? statements[0] : "", NULL);
            if (database_fetch(plan->connection, sql, &found, err) != WEFT_OK) {
                error_context(err, "while finding the bounds of %s", plan->column);
                return error_hint(err, "set partitionLowerBound and partitionUpperBound");
            }
        }
        json_object *row = json_count(found) ? json_object_array_get_idx(found, 0) : NULL;
        TRY(read_bound(plan, given ? given : json_member(row, i ? "high" : "low"), &plan->bounds[i],
                       err));
    }
    return WEFT_OK;
}

// Where partition `index` starts.
static int64_t boundary(const range_plan *plan, int index) {
    decimal_digits width = (decimal_digits)plan->bounds[1] - plan->bounds[0] + 1;
    return (int64_t)(plan->bounds[0] + width * index / plan->count);
}

static char *boundary_text(const range_plan *plan, int index) {
    int64_t value = boundary(plan, index);
    if (!plan->is_time) {
        return g_strdup_printf("%" PRId64, value);
    }
    const char *format = plan->connection->dialect->family == SQL_OTHER
                             ? "\"{ts '\"yyyy-MM-dd HH:mm:ss\"'}\""
                             : "\"'\"yyyy-MM-ddTHH:mm:ss\"'\"";
    GString *text = g_string_new(NULL);
    g_auto(weft_error) never = {0};
    never.code = datetime_format(text, datetime_from_microseconds(value), format, NULL, &never);
    return g_string_free(text, FALSE);
}

// The bounds only set the stride: the first and last partitions take all that lies outside them.
static char *open_range_query(const range_plan *plan, int index) {
    g_autofree char *from = boundary_text(plan, index);
    g_autofree char *to = boundary_text(plan, MIN(index + 1, plan->count - 1));
    const char *pattern = plan->count == 1           ? "1 = 1"
                          : index == 0               ? "({column} < {to} OR {column} IS NULL)"
                          : index == plan->count - 1 ? "{column} >= {from}"
                                                     : "({column} >= {from} AND {column} < {to})";
    g_autofree char *condition =
        sql_fill(pattern, "column", plan->column, "from", from, "to", to, NULL);
    return fill_hook(plan->query, condition_hook, condition);
}

// The other form of query compares with both bounds itself, and includes both.
static char *closed_range_query(const range_plan *plan, int index) {
    int64_t last = index == plan->count - 1 ? plan->bounds[1] : boundary(plan, index + 1) - 1;
    g_autofree char *from = g_strdup_printf("%" PRId64, boundary(plan, index));
    g_autofree char *to = g_strdup_printf("%" PRId64, last);
    g_autofree char *named = fill_hook(plan->query, column_hook, plan->column);
    g_autofree char *bounded = fill_hook(named, "RangePartitionLowbound", from);
    return fill_hook(bounded, "RangePartitionUpbound", to);
}

static weft_status plan_ranges(range_plan *plan, const char *table, GStrvBuilder *queries,
                               weft_error *err) {
    bool closed = has_hook(plan->query, column_hook);
    if (!closed && !has_hook(plan->query, condition_hook)) {
        task_warn(plan->connection->task, "the query has no ?Adf%s, so it is read in one piece",
                  condition_hook);
        plan->count = 1;
    }
    if (closed || plan->count > 1) {
        TRY(choose_column(plan, table, err));
        TRY(find_bounds(plan, err));
    }
    if (closed && plan->is_time) {
        return error_set(err, WEFT_TYPE, "?Adf%s needs a column of whole numbers", column_hook);
    }
    if (plan->is_empty || plan->bounds[1] <= plan->bounds[0]) {
        plan->count = 1;
    }
    for (int i = 0; i < plan->count; i++) {
        add_query(queries, closed ? closed_range_query(plan, i) : open_range_query(plan, i));
    }
    return WEFT_OK;
}

// Deals the named partitions into at most `count` queries.
static weft_status plan_named(database *connection, const char *query, const json_object *names,
                              size_t count, GStrvBuilder *queries, weft_error *err) {
    if (!has_hook(query, name_hook) || connection->dialect->family == SQL_DUCKDB) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "partitionNames needs a real database and a query with ?Adf%s", name_hook);
    }
    for (size_t first = 0; first < MIN(count, json_count(names)); first++) {
        GString *sql = g_string_new(NULL);
        for (size_t i = first; i < json_count(names); i += count) {
            const char *text = json_object_get_string(json_object_array_get_idx(names, i));
            g_auto(GStrv) path = sql_split_name(text ? text : "");
            g_autoptr(GString) name = g_string_new(NULL);
            sql_write_path(connection->dialect, name, path);
            g_autofree char *bare = g_strdup_printf("\"?Adf%s\"", name_hook);
            g_autoptr(GString) one = g_string_new(query);
            g_string_replace(one, bare, name->str, 0);
            g_autofree char *filled = fill_hook(one->str, name_hook, name->str);
            g_string_append_printf(sql, "%s(%s\n)", sql->len ? " UNION ALL " : "", filled);
        }
        add_query(queries, g_string_free(sql, FALSE));
    }
    return WEFT_OK;
}

static int partition_count(const database *connection, const json_object *settings) {
    int threads = task_get_limits(connection->task)->threads;
    int64_t count = json_integer(settings, "parallelCopies", threads);
    count = MIN(count, json_integer(settings, "maxConcurrentConnections", count));
    return connection->dialect->family == SQL_DUCKDB ? 1 : (int)CLAMP(count, 1, MOST_PARTITIONS);
}

weft_status partitions_plan(database *connection, const char *table, const char *query,
                            const json_object *settings, GStrv *out, weft_error *err) {
    const char *option = json_text(settings, "partitionOption", "None");
    const json_object *names = json_path(settings, "partitionSettings.partitionNames");
    int count = partition_count(connection, settings);
    g_autofree char *whole = query ? g_strdup(query) : g_strconcat("SELECT * FROM ", table, NULL);
    g_autoptr(GStrvBuilder) queries = g_strv_builder_new();
    bool physical = g_ascii_strcasecmp(option, "PhysicalPartitionsOfTable") == 0;
    if (g_ascii_strcasecmp(option, "DynamicRange") == 0) {
        g_autofree char *hooked = g_strconcat(whole, " WHERE ?Adf", condition_hook, NULL);
        g_auto(range_plan) plan = {connection, settings, query ? query : hooked, .count = count};
        TRY(plan_ranges(&plan, table, queries, err));
    } else if (physical && json_count(names) > 0) {
        g_autofree char *hooked = g_strconcat("SELECT * FROM ?Adf", name_hook, NULL);
        bool are_tables = !query && connection->dialect->family == SQL_POSTGRES;
        TRY(plan_named(connection, are_tables ? hooked : whole, names, (size_t)count, queries,
                       err));
    } else if (physical || !*option || g_ascii_strcasecmp(option, "None") == 0) {
        g_strv_builder_add(queries, whole);
    } else {
        return error_set(err, WEFT_UNSUPPORTED, "weft does not know the partitionOption '%s'",
                         option);
    }
    *out = g_strv_builder_end(queries);
    return WEFT_OK;
}

typedef struct {
    database *connection; // NULL for the first, which is the caller's.
    row_reader *reader;
    GMutex lock;
    gint ended;
} partition;

typedef struct {
    row_reader base;
    size_t count;
    size_t turn;
    partition partitions[];
} partitioned_reader;

// A turn at a partition. It fetches when it is first read, so that several fetch at once.
typedef struct {
    partition *source;
    bool fetched;
    void *piece;
} partition_turn;

static weft_status claim_turn(row_reader *base, void **piece, G_GNUC_UNUSED weft_error *err) {
    partitioned_reader *reader = (partitioned_reader *)base;
    *piece = NULL;
    for (size_t i = 0; i < reader->count && !*piece; i++) {
        partition *source = &reader->partitions[reader->turn++ % reader->count];
        if (!g_atomic_int_get(&source->ended)) {
            *piece = g_memdup2(&(partition_turn){source}, sizeof(partition_turn));
        }
    }
    return WEFT_OK;
}

static weft_status read_turn(row_reader *base, void *piece, arena *memory, record_batch *batch,
                             weft_error *err) {
    partition_turn *turn = piece;
    row_reader *reader = turn->source->reader;
    if (!turn->fetched) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turn->source->lock);
        turn->fetched = true;
        if (!g_atomic_int_get(&turn->source->ended)) {
            weft_status status = reader->claim(reader, &turn->piece, err);
            g_atomic_int_set(&turn->source->ended, !turn->piece);
            TRY(status);
        }
    }
    *batch = (record_batch){0};
    if (turn->piece) {
        TRY(reader->read(reader, turn->piece, memory, batch, err));
    }
    batch->schema = base->schema;
    return WEFT_OK;
}

static void release_turn(G_GNUC_UNUSED row_reader *base, void *piece) {
    partition_turn *turn = piece;
    if (turn->piece) {
        turn->source->reader->release(turn->source->reader, turn->piece);
    }
    g_free(turn);
}

static void close_partitions(row_reader *base) {
    partitioned_reader *reader = (partitioned_reader *)base;
    for (size_t i = 0; i < reader->count; i++) {
        row_reader_close(reader->partitions[i].reader);
        database_close(reader->partitions[i].connection);
        g_mutex_clear(&reader->partitions[i].lock);
    }
    g_free(reader);
}

// So that all partitions see one moment, and a row that moves between them is read once.
static weft_status share_snapshot(database *connection, char **preamble, weft_error *err) {
    static const char *const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ";
    g_autoptr(json_object) rows = NULL;
    TRY(database_execute(connection, begin, err));
    TRY(database_fetch(connection, "SELECT pg_export_snapshot() AS id", &rows, err));
    g_autofree char *id =
        sql_quote_text(&sql_postgres, json_text(json_object_array_get_idx(rows, 0), "id", ""));
    *preamble = g_strconcat(begin, "; SET TRANSACTION SNAPSHOT ", id, NULL);
    return WEFT_OK;
}

weft_status partitions_open(database *connection, char *const *queries, const char *preamble,
                            row_reader **out, weft_error *err) {
    g_autofree char *snapshot = NULL;
    if (connection->driver == &postgres_driver) {
        TRY(share_snapshot(connection, &snapshot, err));
        preamble = snapshot;
    }
    size_t count = g_strv_length((char **)queries);
    partitioned_reader *reader = g_malloc0(sizeof *reader + count * sizeof(partition));
    reader->base = (row_reader){NULL, claim_turn, read_turn, NULL, release_turn, close_partitions};
    reader->count = count;
    g_autoptr(row_reader) base = &reader->base;
    for (size_t i = 1; i < count; i++) {
        database **own = &reader->partitions[i].connection;
        TRY(database_open(connection->project, connection->binding, connection->task, own, err));
        (*own)->timeout = connection->timeout;
        if (preamble) {
            TRY(database_execute(*own, preamble, err));
        }
    }
    for (size_t i = 0; i < count; i++) {
        partition *part = &reader->partitions[i];
        sql_statement statement = {.sql = queries[i], .schema = base->schema};
        TRY(connection->driver->query(i ? part->connection : connection, &statement, &part->reader,
                                      err));
        if (!part->reader || (i > 0 && !field_same_type(base->schema, part->reader->schema))) {
            return error_set(err, WEFT_INVALID, "the partitions do not all give the same columns");
        }
        base->schema = reader->partitions[0].reader->schema;
    }
    *out = g_steal_pointer(&base);
    return WEFT_OK;
}
