// T-SQL's types by name, and values in and out of DuckDB's columns.
#include "warehouse/scalar/scalar.h"

static const struct {
    const char *name;
    type_kind held_as;
    int id, bytes, digits; // As in sys.types; a time's are those of scale 0.
} kinds[] = {
    [TSQL_TYPE_NULL] = {"int", TYPE_INT32, 56, 4, 10},
    [TSQL_TYPE_BINARY] = {"binary", TYPE_BINARY, 173},
    [TSQL_TYPE_VARBINARY] = {"varbinary", TYPE_BINARY, 165},
    [TSQL_TYPE_CHAR] = {"char", TYPE_STRING, 175},
    [TSQL_TYPE_VARCHAR] = {"varchar", TYPE_STRING, 167},
    [TSQL_TYPE_NCHAR] = {"nchar", TYPE_STRING, 239},
    [TSQL_TYPE_NVARCHAR] = {"nvarchar", TYPE_STRING, 231},
    [TSQL_TYPE_GUID] = {"uniqueidentifier", TYPE_STRING, 36, 16},
    [TSQL_TYPE_BIT] = {"bit", TYPE_BOOLEAN, 104, 1, 1},
    [TSQL_TYPE_TINYINT] = {"tinyint", TYPE_INT16, 48, 1, 3},
    [TSQL_TYPE_SMALLINT] = {"smallint", TYPE_INT16, 52, 2, 5},
    [TSQL_TYPE_INT] = {"int", TYPE_INT32, 56, 4, 10},
    [TSQL_TYPE_BIGINT] = {"bigint", TYPE_INT64, 127, 8, 19},
    [TSQL_TYPE_SMALLMONEY] = {"smallmoney", TYPE_DECIMAL, 122, 4, 10},
    [TSQL_TYPE_MONEY] = {"money", TYPE_DECIMAL, 60, 8, 19},
    [TSQL_TYPE_DECIMAL] = {"decimal", TYPE_DECIMAL, 106},
    [TSQL_TYPE_REAL] = {"real", TYPE_FLOAT, 59, 4, 24},
    [TSQL_TYPE_FLOAT] = {"float", TYPE_DOUBLE, 62, 8, 53},
    [TSQL_TYPE_TIME] = {"time", TYPE_INT64, 41, 3, 8},
    [TSQL_TYPE_DATE] = {"date", TYPE_DATE, 40, 3, 10},
    [TSQL_TYPE_SMALLDATETIME] = {"smalldatetime", TYPE_INT64, 58, 4, 16},
    [TSQL_TYPE_DATETIME] = {"datetime", TYPE_INT64, 61, 8, 23},
    [TSQL_TYPE_DATETIME2] = {"datetime2", TYPE_INT64, 42, 6, 19},
    [TSQL_TYPE_DATETIMEOFFSET] = {"datetimeoffset", TYPE_DECIMAL, 43, 8, 26},
    [TSQL_TYPE_XML] = {"xml", TYPE_STRING, 241, -1},
};

static const struct {
    const char *name;
    tsql_type_kind kind;
    int size; // 0 if it takes the one given.
} synonyms[] = {
    {"integer", TSQL_TYPE_INT},
    {"numeric", TSQL_TYPE_DECIMAL},
    {"dec", TSQL_TYPE_DECIMAL},
    {"character", TSQL_TYPE_CHAR},
    {"sysname", TSQL_TYPE_NVARCHAR, 128},
    {"text", TSQL_TYPE_VARCHAR, TSQL_MAX_SIZE},
    {"ntext", TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE},
    {"json", TSQL_TYPE_NVARCHAR, TSQL_MAX_SIZE},
    {"image", TSQL_TYPE_VARBINARY, TSQL_MAX_SIZE},
};

static const char *const unsupported_types[] = {"sql_variant", "timestamp", "rowversion", "vector",
                                                "hierarchyid", "geography", "geometry"};

const char *type_name(tsql_type type) {
    return kinds[type.kind].name;
}

tsql_type type_as_decimal(tsql_type type) {
    if (type.kind == TSQL_TYPE_DECIMAL) {
        return type;
    }
    return SQL_TYPE(DECIMAL, .size = kinds[type.kind].digits,
                    .scale = type_is_money(type) ? MONEY_SCALE : 0);
}

const data_field *tsql_type_field(tsql_type type) {
    enum { SIZES = DECIMAL_LARGEST_PRECISION + 1 };
    static data_field *fields[SIZES + 1][SIZES]; // The last row is by kind.
    data_field shape = {.name = "", .kind = kinds[type.kind].held_as, .nullable = true};
    data_field **slot = &fields[SIZES][shape.kind];
    if (shape.kind == TYPE_DECIMAL) {
        type = type.kind == TSQL_TYPE_DATETIMEOFFSET
                   ? SQL_TYPE(DECIMAL, .size = DECIMAL_LARGEST_PRECISION)
                   : type_as_decimal(type);
        shape.precision = type.size;
        shape.scale = type.scale;
        slot = &fields[type.size][type.scale];
    }
    if (g_once_init_enter(slot)) {
        g_once_init_leave(slot, g_memdup2(&shape, sizeof shape));
    }
    return *slot;
}

const char *type_sql(statement_run *run, tsql_type type) {
    g_autoptr(GString) text = g_string_new(NULL);
    duck_write_type(text, tsql_type_field(type));
    return arena_copy(run->memory, text->str, text->len);
}

tsql_type tsql_type_for_field(const data_field *field, tsql_collation collation) {
    switch (field->kind) {
    case TYPE_BOOLEAN:
        return SQL_TYPE(BIT);
    case TYPE_INT8:
    case TYPE_INT16:
        return SQL_TYPE(SMALLINT);
    case TYPE_NULL:
    case TYPE_INT32:
        return SQL_TYPE(INT);
    case TYPE_INT64:
        return SQL_TYPE(BIGINT);
    case TYPE_FLOAT:
        return SQL_TYPE(REAL);
    case TYPE_DOUBLE:
        return SQL_TYPE(FLOAT);
    case TYPE_DECIMAL:
        return SQL_TYPE(DECIMAL, .size = field->precision, .scale = field->scale);
    case TYPE_BINARY:
        return SQL_TYPE(VARBINARY, .size = TSQL_MAX_SIZE);
    case TYPE_DATE:
        return SQL_TYPE(DATE);
    case TYPE_TIME:
        return SQL_TYPE(TIME, .scale = 6);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NTZ:
        return SQL_TYPE(DATETIME2, .scale = 6);
    default:
        return (tsql_type){collation.is_utf8 ? TSQL_TYPE_VARCHAR : TSQL_TYPE_NVARCHAR,
                           TSQL_MAX_SIZE, 0, collation};
    }
}

static bool has_length(tsql_type type) {
    return TYPE_IN(type, BINARY, NVARCHAR);
}

static bool has_time_scale(tsql_type type) {
    return type.kind == TSQL_TYPE_TIME || TYPE_IN(type, DATETIME2, DATETIMEOFFSET);
}

tsql_type_facts tsql_type_describe(tsql_type type) {
    tsql_type_facts facts = {type_name(type), kinds[type.kind].id, kinds[type.kind].bytes,
                             kinds[type.kind].digits};
    if (has_length(type)) {
        facts.bytes =
            type.size == TSQL_MAX_SIZE ? -1 : type.size * (type_is_national(type) ? 2 : 1);
    } else if (type.kind == TSQL_TYPE_DECIMAL) {
        facts.bytes = type.size <= 9 ? 5 : type.size <= 19 ? 9 : type.size <= 28 ? 13 : 17;
        facts.precision = type.size;
    } else if (has_time_scale(type) && type.scale > 0) {
        facts.bytes += (type.scale > 2) + (type.scale > 4);
        facts.precision += type.scale + 1;
    }
    facts.scale = type_is_money(type)               ? MONEY_SCALE
                  : type.kind == TSQL_TYPE_DATETIME ? 3
                                                    : type.scale;
    return facts;
}

char *tsql_type_text(tsql_type type) {
    const char *name = type_name(type);
    if (type.kind == TSQL_TYPE_DECIMAL) {
        return g_strdup_printf("%s(%d,%d)", name, type.size, type.scale);
    }
    if (has_length(type) && type.size == TSQL_MAX_SIZE) {
        return g_strdup_printf("%s(max)", name);
    }
    if (has_length(type) || has_time_scale(type)) {
        return g_strdup_printf("%s(%d)", name, has_length(type) ? type.size : type.scale);
    }
    return g_strdup(name);
}

bool type_same(tsql_type left, tsql_type right) {
    bool is_decimal = left.kind == TSQL_TYPE_DECIMAL;
    return left.kind == right.kind &&
           (left.size == right.size || !(is_decimal || has_length(left))) &&
           (left.scale == right.scale || !(is_decimal || has_time_scale(left))) &&
           (left.collation.name == right.collation.name || !type_is_text(left));
}

tsql_type type_varying(tsql_type like, int64_t size) {
    bool national = type_is_national(like);
    like.kind = type_is_binary(like) ? TSQL_TYPE_VARBINARY
                : national           ? TSQL_TYPE_NVARCHAR
                                     : TSQL_TYPE_VARCHAR;
    int longest = national ? LONGEST_NVARCHAR : LONGEST_VARCHAR;
    like.size = size == TSQL_MAX_SIZE ? TSQL_MAX_SIZE : (int)CLAMP(size, 1, longest);
    return like;
}

tsql_type type_of_text(const statement_run *run, bool national, int size) {
    tsql_type type = {national ? TSQL_TYPE_NVARCHAR : TSQL_TYPE_VARCHAR, size, 0,
                      run->session->collation};
    type.collation.strength = 0;
    return type;
}

static weft_status set_length(tsql_type *type, int size, weft_error *err) {
    int longest = type_is_national(*type) ? LONGEST_NVARCHAR : LONGEST_VARCHAR;
    bool is_fixed = type_is_padded(*type) || type->kind == TSQL_TYPE_BINARY;
    if (size == 0 || (size == TSQL_MAX_SIZE && is_fixed)) {
        return REFUSE(err, 1001, "Length or precision specification %s is invalid for type '%s'.",
                      size ? "max" : "0", type_name(*type));
    }
    if (size > longest) {
        return REFUSE(err, 131,
                      "The size (%d) given to the type '%s' exceeds the maximum allowed (%d).",
                      size, type_name(*type), longest);
    }
    type->size = size;
    return WEFT_OK;
}

static weft_status set_precision(tsql_type *type, int size, int scale, weft_error *err) {
    enum { USUAL_PRECISION = 18, REAL_BITS = 24, FLOAT_BITS = 53 };
    bool is_decimal = type->kind == TSQL_TYPE_DECIMAL;
    int most = is_decimal ? DECIMAL_LARGEST_PRECISION : FLOAT_BITS;
    size = size != TSQL_NO_SIZE ? size : is_decimal ? USUAL_PRECISION : FLOAT_BITS;
    if (size < 1 || size > most) {
        return REFUSE(err, size < 1 ? 1001 : 2750,
                      "Specified precision %d of type '%s' is not from 1 to %d.", size,
                      type_name(*type), most);
    }
    if (scale > size) {
        return REFUSE(err, 192, "The scale must be less than or equal to the precision.");
    }
    *type = is_decimal          ? SQL_TYPE(DECIMAL, .size = size, .scale = MAX(scale, 0))
            : size <= REAL_BITS ? SQL_TYPE(REAL)
                                : SQL_TYPE(FLOAT);
    return WEFT_OK;
}

static weft_status find_kind(const char *name, tsql_type *out, weft_error *err) {
    for (size_t i = TSQL_TYPE_BINARY; i < ARRAY_LENGTH(kinds); i++) {
        if (g_ascii_strcasecmp(name, kinds[i].name) == 0) {
            *out = (tsql_type){(tsql_type_kind)i};
            return WEFT_OK;
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(synonyms); i++) {
        if (g_ascii_strcasecmp(name, synonyms[i].name) == 0) {
            *out = (tsql_type){synonyms[i].kind, synonyms[i].size};
            return WEFT_OK;
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(unsupported_types); i++) {
        if (g_ascii_strcasecmp(name, unsupported_types[i]) == 0) {
            return error_set(err, WEFT_UNSUPPORTED, "the type %s is not supported",
                             unsupported_types[i]);
        }
    }
    return tsql_error(err, WEFT_NOT_FOUND, 2715, "Cannot find data type %s.", name);
}

weft_status tsql_type_find(const char *name, int size, int scale, int default_length,
                           tsql_collation collation, tsql_type *out, weft_error *err) {
    TRY(find_kind(name, out, err));
    if (type_is_text(*out)) {
        out->collation = collation;
    }
    bool takes_length = has_length(*out) && out->size == 0;
    bool takes_precision = out->kind == TSQL_TYPE_DECIMAL || out->kind == TSQL_TYPE_FLOAT;
    if ((size != TSQL_NO_SIZE && !takes_length && !takes_precision && !has_time_scale(*out)) ||
        (scale != TSQL_NO_SIZE && out->kind != TSQL_TYPE_DECIMAL)) {
        return REFUSE(err, 2716, "Cannot specify a column width on data type %s.", name);
    }
    if (takes_length) {
        return set_length(out, size == TSQL_NO_SIZE ? default_length : size, err);
    }
    if (takes_precision) {
        return set_precision(out, size, scale, err);
    }
    if (has_time_scale(*out)) {
        if (size > FINEST_TIME_SCALE || size == TSQL_MAX_SIZE) {
            return REFUSE(err, 1002, "Specified scale %d is invalid.", size);
        }
        out->scale = size == TSQL_NO_SIZE ? FINEST_TIME_SCALE : size;
    }
    return WEFT_OK;
}

tsql_value tsql_value_at(const column_vector *column, size_t row, tsql_type type) {
    tsql_value value = {.type = type};
    if (column->field->kind == TYPE_NULL || !column_is_valid(column, row)) {
        value.is_null = true;
        return value;
    }
    switch (column->field->kind) {
    case TYPE_BOOLEAN:
        value.integer = column->booleans[row];
        break;
    case TYPE_INT64:
        value.integer = column->int64s[row];
        break;
    case TYPE_FLOAT:
        value.real = column->floats[row];
        break;
    case TYPE_DOUBLE:
        value.real = column->doubles[row];
        break;
    case TYPE_DECIMAL:
        value.digits = column->decimals[row];
        break;
    case TYPE_STRING:
    case TYPE_BINARY:
        value.bytes = column->spans[row];
        break;
    default:
        value.integer = column->int32s[row];
    }
    return value;
}

void tsql_value_append(column_vector *column, tsql_value value, arena *memory) {
    if (value.is_null) {
        column_append_null(column, memory);
        return;
    }
    switch (column->field->kind) {
    case TYPE_BOOLEAN:
        *(uint8_t *)column_append(column, memory) = value.integer != 0;
        break;
    case TYPE_INT64:
        *(int64_t *)column_append(column, memory) = value.integer;
        break;
    case TYPE_FLOAT:
        *(float *)column_append(column, memory) = (float)value.real;
        break;
    case TYPE_DOUBLE:
        *(double *)column_append(column, memory) = value.real;
        break;
    case TYPE_DECIMAL:
        *(decimal_digits *)column_append(column, memory) = value.digits;
        break;
    case TYPE_STRING:
    case TYPE_BINARY:
        column_append_bytes(column, value.bytes.data ? value.bytes.data : "", value.bytes.length,
                            memory);
        break;
    default:
        *(int32_t *)column_append(column, memory) = (int32_t)value.integer;
    }
}

tsql_value tsql_integer(int64_t number) {
    return (tsql_value){number == (int32_t)number ? SQL_TYPE(INT) : SQL_TYPE(BIGINT),
                        .integer = number};
}

tsql_value tsql_text(const char *text) {
    return (tsql_value){SQL_TYPE(NVARCHAR, .size = TSQL_MAX_SIZE), .is_null = !text,
                        .bytes = {text, text ? strlen(text) : 0}};
}

bool tsql_value_has_bytes(tsql_value value) {
    type_kind kind = kinds[value.type.kind].held_as;
    return !value.is_null && (kind == TYPE_STRING || kind == TYPE_BINARY);
}

bool value_set_exact(tsql_value *value, decimal_digits digits) {
    if (type_is_scaled(value->type)) {
        value->digits = digits;
    } else {
        value->integer = (int64_t)digits;
    }
    switch (value->type.kind) {
    case TSQL_TYPE_BIT:
        value->integer = digits != 0;
        return true;
    case TSQL_TYPE_TINYINT:
        return digits == (uint8_t)digits;
    case TSQL_TYPE_SMALLINT:
        return digits == (int16_t)digits;
    case TSQL_TYPE_INT:
    case TSQL_TYPE_SMALLMONEY:
        return digits == (int32_t)digits;
    case TSQL_TYPE_DECIMAL:
        return (digits < 0 ? -(wide_unsigned)digits : (wide_unsigned)digits) <
               exact_power_of_ten(value->type.size);
    default:
        return digits == (int64_t)digits;
    }
}

int count_digits(decimal_digits digits) {
    wide_unsigned size = digits < 0 ? -(wide_unsigned)digits : (wide_unsigned)digits;
    int count = 1;
    while (count < DECIMAL_LARGEST_PRECISION && size >= exact_power_of_ten(count)) {
        count++;
    }
    return count;
}
