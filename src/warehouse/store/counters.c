// Identity columns and sequences. A counter only grows, outside every transaction, and says how far
// its owner has come from its start. Before a value is given, the file is told of a point well past
// it, so a kill leaves a gap, as on SQL Server, and never a repeat. Closing writes the true point.
// Restarting gives the owner a counter with a new key, which a rollback takes back.
#include "warehouse/store/internal.h"

enum { RESERVED_AHEAD = 1000 };

typedef struct {
    int64_t key;
    uint64_t position;
    uint64_t reserved;
} counter;

void store_restart_counter(json_object *details, const int64_t *start, bool is_given) {
    json_set_integer(details, "counter", (int64_t)(g_random_int() >> 1) << 32 | g_random_int());
    json_object_object_del(details, "restart");
    json_object_object_del(details, "restartIsGiven");
    if (start) {
        json_set_integer(details, "restart", *start);
        json_set_flag(details, "restartIsGiven", is_given);
    }
}

static counter *counter_by_key(store_database *database, int64_t key) {
    counter *found = g_hash_table_lookup(database->counters, &key);
    if (!found) {
        found = g_new0(counter, 1);
        found->key = key;
        g_hash_table_insert(database->counters, &found->key, found);
    }
    return found;
}

static int64_t key_of(const catalog_object *owner) {
    return json_integer(owner->details, "counter", 0);
}

void counters_load(store_database *database, int64_t key, uint64_t position) {
    counter *loaded = counter_by_key(database, key);
    loaded->position = loaded->reserved = MAX(loaded->position, position);
}

void counters_forget(store_database *database, const catalog_object *owner) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&database->own_lock);
    int64_t key = key_of(owner);
    g_hash_table_remove(database->counters, &key);
}

static void write_insert(GString *sql, int64_t key, uint64_t position) {
    g_string_append_printf(
        sql, "%s(%" G_GINT64_FORMAT ", %" G_GUINT64_FORMAT ")",
        g_str_has_suffix(sql->str, ")") ? ", " : "INSERT INTO d.counters VALUES ", key, position);
}

weft_status counters_save(store_database *database, weft_error *err) {
    if (!database->counters_moved) {
        return WEFT_OK;
    }
    database->counters_moved = false;
    g_autoptr(GString) sql = g_string_new("BEGIN; DELETE FROM d.counters;");
    const GPtrArray *entries = database->catalog->entries;
    for (guint i = 0; i < entries->len; i++) {
        int64_t key = key_of(&((catalog_entry *)entries->pdata[i])->object);
        counter *used = g_hash_table_lookup(database->counters, &key);
        if (used && used->position > 0) {
            used->reserved = used->position;
            write_insert(sql, key, used->position);
        }
    }
    g_string_append(sql, "; COMMIT");
    return duck_execute(database->own, sql->str, err);
}

// Needs `own_lock`.
static weft_status advance(store_database *database, const catalog_object *owner, uint64_t position,
                           weft_error *err) {
    counter *moved = counter_by_key(database, key_of(owner));
    if (position > moved->reserved && !catalog_is_private(owner)) {
        uint64_t reserved = position + MIN(RESERVED_AHEAD, UINT64_MAX - position);
        g_autoptr(GString) sql = g_string_new(NULL);
        write_insert(sql, moved->key, reserved);
        TRY(duck_execute(database->own, sql->str, err));
        moved->reserved = reserved;
        database->counters_moved = true;
    }
    moved->position = MAX(moved->position, position);
    return WEFT_OK;
}

static uint64_t position_of(store_database *database, const catalog_object *owner) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&database->own_lock);
    uint64_t position = counter_by_key(database, key_of(owner))->position;
    return MAX(position, (uint64_t)json_flag(owner->details, "restartIsGiven", false));
}

// An identity's position is 0 before its first value, and then 1 more than the distance that it has
// come, which IDENTITY_INSERT may make any number.
typedef struct {
    int64_t start, increment;
    int direction;
} identity_line;

static identity_line line_of(const catalog_object *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        const catalog_column *column = &table->columns[i];
        if (column->is_identity) {
            return (identity_line){json_integer(table->details, "restart", column->seed),
                                   column->increment, column->increment < 0 ? -1 : 1};
        }
    }
    return (identity_line){1, 1, 1};
}

weft_status store_current_identity(store_connection *store, const catalog_object *table,
                                   bool *has_value, int64_t *out, G_GNUC_UNUSED weft_error *err) {
    identity_line line = line_of(table);
    uint64_t position = position_of(store->database, table);
    decimal_digits value = line.start + line.direction * (decimal_digits)(MAX(position, 1) - 1);
    *has_value = position > 0;
    *out = (int64_t)CLAMP(value, INT64_MIN, INT64_MAX);
    return WEFT_OK;
}

decimal_digits store_next_identity(store_connection *store, const catalog_object *table) {
    identity_line line = line_of(table);
    uint64_t position = position_of(store->database, table);
    return position == 0
               ? line.start
               : line.start + line.direction * (decimal_digits)(position - 1) + line.increment;
}

weft_status store_pass_identity(store_connection *store, const catalog_object *table, int64_t value,
                                weft_error *err) {
    identity_line line = line_of(table);
    decimal_digits position = ((decimal_digits)value - line.start) * line.direction + 1;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->database->own_lock);
    return advance(store->database, table, (uint64_t)CLAMP(position, 0, UINT64_MAX), err);
}

// A sequence's position is the number of values that it has given. False past its last.
static bool sequence_value(const catalog_object *sequence, uint64_t position, int64_t *out) {
    const json_object *details = sequence->details;
    decimal_digits start = json_integer(details, "restart", json_integer(details, "start", 1));
    decimal_digits step = json_integer(details, "increment", 1);
    decimal_digits first = json_integer(details, step > 0 ? "minimum" : "maximum", 0);
    decimal_digits last = json_integer(details, step > 0 ? "maximum" : "minimum", 0);
    decimal_digits index = position - 1 + json_flag(details, "restartIsGiven", false);
    decimal_digits first_round = (last - start) / step + 1;
    if (index < first_round) {
        *out = (int64_t)(start + index * step);
        return true;
    }
    *out = (int64_t)(first + (index - first_round) % ((last - first) / step + 1) * step);
    return json_flag(details, "cycle", false);
}

bool store_current_value(store_connection *store, const catalog_object *sequence, int64_t *out) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->database->own_lock);
    uint64_t position = counter_by_key(store->database, key_of(sequence))->position;
    if (position == 0) {
        const json_object *details = sequence->details;
        *out = json_integer(details, "restart", json_integer(details, "start", 1));
        return json_flag(details, "restartIsGiven", false);
    }
    if (!sequence_value(sequence, position, out)) {
        bool rises = json_integer(sequence->details, "increment", 1) > 0;
        *out = json_integer(sequence->details, rises ? "maximum" : "minimum", 0);
    }
    return true;
}

weft_status store_next_value(store_connection *store, const catalog_object *sequence, int64_t *out,
                             weft_error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->database->own_lock);
    uint64_t position = counter_by_key(store->database, key_of(sequence))->position + 1;
    if (!sequence_value(sequence, position, out)) {
        return tsql_error(err, WEFT_LIMIT, 11728,
                          "the sequence '%s' has reached its minimum or maximum value; restart it "
                          "to get more",
                          sequence->name);
    }
    return advance(store->database, sequence, position, err);
}
