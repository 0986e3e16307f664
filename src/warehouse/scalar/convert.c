// Binds conversions: which are allowed, which type wins, and which DuckDB can do itself.
#include "warehouse/scalar/scalar.h"

typedef enum { NEVER, IF_ASKED, ALWAYS } permission;

static permission permission_for(tsql_type from, tsql_type to) {
    if (from.kind == to.kind || from.kind == TSQL_TYPE_NULL) {
        return ALWAYS;
    }
    if (type_is_text(from)) {
        return type_is_binary(to) ? IF_ASKED : ALWAYS;
    }
    if (from.kind == TSQL_TYPE_XML) {
        return TYPE_IN(to, BINARY, NVARCHAR) ? IF_ASKED : NEVER;
    }
    if (type_is_text(to)) {
        return ALWAYS;
    }
    if (type_is_binary(from)) {
        return type_is_real(to)                                ? NEVER
               : type_is_moment(to) && !type_is_old_moment(to) ? IF_ASKED
                                                               : ALWAYS;
    }
    if (type_is_binary(to)) {
        return type_is_moment(from) ? IF_ASKED : ALWAYS;
    }
    if (type_is_number(from)) {
        return type_is_number(to) || type_is_old_moment(to) ? ALWAYS : NEVER;
    }
    if (type_is_moment(from) && type_is_moment(to)) {
        return TYPE_IN(from, TIME, DATE) && TYPE_IN(to, TIME, DATE) ? NEVER : ALWAYS;
    }
    return type_is_old_moment(from) && type_is_number(to) ? IF_ASKED : NEVER;
}

static weft_status check_permission(tsql_type from, tsql_type to, bind_conversion how,
                                    weft_error *err) {
    permission allowed = permission_for(from, to);
    if (allowed == NEVER && how != CONVERT_IMPLICITLY) {
        return BAD_VALUE(err, 529, "Explicit conversion from data type %s to %s is not allowed.",
                         type_name(from), type_name(to));
    }
    if (allowed == NEVER) {
        return BAD_VALUE(err, 206, "Operand type clash: %s is incompatible with %s",
                         type_name(from), type_name(to));
    }
    if (allowed == IF_ASKED && how == CONVERT_IMPLICITLY) {
        return BAD_VALUE(err, 257,
                         "Implicit conversion from data type %s to %s is not allowed. Use the "
                         "CONVERT function to run this query.",
                         type_name(from), type_name(to));
    }
    return WEFT_OK;
}

static bool is_utf8_varchar(tsql_type type) {
    return !type_is_national(type) && type.collation.is_utf8;
}

// Whether every text of one type is, as it is held, the same text of the other.
static bool text_always_fits(term *value, tsql_type to) {
    tsql_type from = value->type;
    bool holds_any = type_is_national(to) || to.collation.is_utf8;
    bool from_any = type_is_national(from) || from.collation.is_utf8;
    int growth = is_utf8_varchar(to) && !is_utf8_varchar(from) ? 3 : 1;
    bool has_room = to.size == TSQL_MAX_SIZE || (from.size > 0 && from.size * growth <= to.size);
    bool blanks_agree = type_is_padded(to) ? type_is_padded(from) || value->traits & TEXT_IS_TRIMMED
                                           : !type_is_padded(from);
    return (holds_any || !from_any) && has_room && blanks_agree;
}

bool term_is_held_alike(term *value, tsql_type to) {
    tsql_type from = value->type;
    if (type_is_text(from) && type_is_text(to)) {
        return text_always_fits(value, to);
    }
    if (type_is_binary(from) && to.kind == TSQL_TYPE_VARBINARY) {
        return to.size == TSQL_MAX_SIZE || (from.size > 0 && from.size <= to.size);
    }
    if (to.kind == TSQL_TYPE_DATETIME2 && type_is_old_moment(from)) {
        return from.kind == TSQL_TYPE_SMALLDATETIME || to.scale == FINEST_TIME_SCALE;
    }
    return type_same(from, to) ||
           (from.kind == to.kind && type_is_moment(to) && from.scale <= to.scale);
}

// DuckDB's own way to convert, where it gives T-SQL's answer; else NULL.
static const char *conversion_sql(statement_run *run, term *value, tsql_type to) {
    tsql_type from = value->type;
    bool checks_range = to.kind != TSQL_TYPE_TINYINT && !type_is_money(to);
    const char *operand = NULL;
    if (type_is_number(from) && type_is_number(to) && checks_range) {
        bool drops_fraction = type_is_integer(to) && from.kind >= TSQL_TYPE_DECIMAL;
        bool is_inexact = type_is_real(from) && to.kind == TSQL_TYPE_DECIMAL;
        operand = is_inexact ? NULL : drops_fraction ? "trunc($1)" : "$1";
    } else if (type_is_text(to) && !type_is_padded(to) && type_is_integer(from)) {
        operand = to.size == TSQL_MAX_SIZE || to.size > type_as_decimal(from).size ? "$1" : NULL;
    } else if (from.kind == TSQL_TYPE_DATE && to.kind == TSQL_TYPE_DATETIME2) {
        operand = "($1 - DATE '0001-01-01') * 864000000000";
    } else if (TYPE_IN(from, SMALLDATETIME, DATETIME2) && to.kind == TSQL_TYPE_DATE) {
        operand = "DATE '0001-01-01' + CAST($1 // 864000000000 AS INTEGER)";
    }
    return operand ? statement_print(run, "CAST(%s AS %s)", operand, type_sql(run, to)) : NULL;
}

static weft_status compute_conversion(const row_call *call) {
    int style = call->self->count > 1 ? (int)call->in[1].integer : NO_STYLE;
    weft_status status =
        value_cast(call->self->run, call->in[0], style, call->memory, call->out, call->err);
    if (status == WEFT_TYPE && call->self->option == CONVERT_OR_NULL) {
        error_clear(call->err);
        return give_null(call);
    }
    return status;
}

term *term_padded(statement_run *run, term *value) {
    tsql_type type = value->type;
    const char *sql = NULL;
    if (type.kind == TSQL_TYPE_CHAR && !type.collation.is_utf8) {
        sql = statement_print(run, "rpad($1, %d, ' ')", type.size);
    } else if (type.kind == TSQL_TYPE_CHAR && term_is_simple(value)) {
        sql = statement_print(run, "($1 || repeat(' ', %d - strlen($1)))", type.size);
    }
    return term_make(run, (scalar_term){.type = type_varying(type, type.size),
                                        .sql = sql,
                                        .compute = compute_conversion,
                                        OPERANDS(value)});
}

weft_status term_convert_in_style(statement_run *run, term *value, tsql_type type,
                                  bind_conversion how, term *style, term **out, weft_error *err) {
    TRY(check_permission(value->type, type, how, err));
    if (value->type.kind == TSQL_TYPE_NULL || type.kind == TSQL_TYPE_NULL) {
        *out = term_null(run, type);
        return WEFT_OK;
    }
    if (type_is_padded(value->type) && type_is_text(type) && !type_is_padded(type)) {
        value = term_padded(run, value);
    }
    if (term_is_held_alike(value, type)) {
        bool is_same = type_same(value->type, type) &&
                       value->type.collation.strength == type.collation.strength;
        *out = is_same && !value->is_literal ? value : term_relabel(run, value, type);
        return WEFT_OK;
    }
    bool is_trimmed = type_is_padded(type) || !TYPE_IN(value->type, BINARY, NVARCHAR);
    scalar_term shape = {.type = type,
                         .compute = compute_conversion,
                         .option = how == CONVERT_OR_NULL ? CONVERT_OR_NULL : CONVERT_EXPLICITLY,
                         .traits = is_trimmed && !type_is_moment(value->type) &&
                                           value->type.kind != TSQL_TYPE_XML
                                       ? TEXT_IS_TRIMMED
                                       : 0,
                         OPERANDS(value, style)};
    shape.count = style ? 2 : 1;
    if (!style && how != CONVERT_OR_NULL && value->kind != TERM_CONSTANT) {
        shape.sql = conversion_sql(run, value, type);
    }
    scalar_term *made = term_copy(run, term_make(run, shape));
    made->nullable = value->nullable || how != CONVERT_IMPLICITLY;
    *out = made;
    return WEFT_OK;
}

weft_status term_convert(statement_run *run, term *value, tsql_type type, bind_conversion how,
                         term **out, weft_error *err) {
    return term_convert_in_style(run, value, type, how, NULL, out, err);
}

weft_status term_as_text(statement_run *run, term *value, bool national, term **out,
                         weft_error *err) {
    enum { LONGEST_OTHER = 41 };
    tsql_type from = value->type;
    int size = from.kind == TSQL_TYPE_NULL       ? 1
               : TYPE_IN(from, BINARY, NVARCHAR) ? from.size
               : type_is_integer(from)           ? type_as_decimal(from).size + 2
                                                 : LONGEST_OTHER;
    tsql_type type = type_of_text(run, national || type_is_national(from), size);
    type.collation = type_is_text(from) ? from.collation : type.collation;
    return term_convert(run, value, type_varying(type, size), CONVERT_IMPLICITLY, out, err);
}

tsql_type term_decimal_type(term *value) {
    tsql_type type = type_as_decimal(value->type);
    if (value->is_literal && value->type.kind == TSQL_TYPE_INT) {
        type.size = count_digits(value->value.integer);
    }
    return type;
}

static tsql_type common_decimal(term *const *values, size_t count) {
    int whole = 0;
    int scale = 0;
    for (size_t i = 0; i < count; i++) {
        if (type_is_exact(values[i]->type)) {
            tsql_type type = term_decimal_type(values[i]);
            whole = MAX(whole, type.size - type.scale);
            scale = MAX(scale, type.scale);
        }
    }
    scale = MIN(scale, DECIMAL_LARGEST_PRECISION - whole);
    return SQL_TYPE(DECIMAL, .size = whole + scale, .scale = scale);
}

static int time_scale(tsql_type type) {
    return type.kind == TSQL_TYPE_DATETIME ? 3 : type_is_moment(type) ? type.scale : 0;
}

weft_status term_common_type(term *const *values, size_t count, tsql_type *out, weft_error *err) {
    *out = SQL_TYPE(NULL);
    bool any_varies = false;
    for (size_t i = 0; i < count; i++) {
        out->kind = MAX(out->kind, values[i]->type.kind);
        any_varies |= values[i]->type.kind == TSQL_TYPE_VARCHAR;
    }
    if (out->kind == TSQL_TYPE_DECIMAL) {
        *out = common_decimal(values, count);
    }
    for (size_t i = 0; i < count; i++) {
        tsql_type type = values[i]->type;
        if (TYPE_IN(*out, BINARY, NVARCHAR) && type.kind != TSQL_TYPE_NULL) {
            bool is_long = out->size == TSQL_MAX_SIZE || type.size == TSQL_MAX_SIZE;
            out->size = is_long ? TSQL_MAX_SIZE : MAX(out->size, type.size);
            bool is_explicit = type.collation.strength > 1;
            TRY(collation_combine(&out->collation, type.collation, is_explicit ? "CASE" : NULL,
                                  err));
        } else if (out->kind == TSQL_TYPE_TIME || TYPE_IN(*out, DATETIME2, DATETIMEOFFSET)) {
            out->scale = MAX(out->scale, time_scale(type));
        }
    }
    if (out->kind == TSQL_TYPE_NVARCHAR || (out->kind == TSQL_TYPE_NCHAR && any_varies)) {
        *out = type_varying(*out, out->size);
    }
    return WEFT_OK;
}

weft_status bind_common_type(const bound_expression *const *values, size_t count, tsql_type *out,
                             weft_error *err) {
    return term_common_type((term *const *)values, count, out, err);
}

weft_status bind_convert(statement_run *run, const bound_expression *value, tsql_type type,
                         bind_conversion how, const bound_expression **out, weft_error *err) {
    term *made = NULL;
    if (type_is_text(type) && !type.collation.name) {
        type.collation = type_of_text(run, false, 0).collation;
    }
    TRY(term_convert(run, term_of(value), type, how, &made, err));
    *out = &made->bound;
    return WEFT_OK;
}

weft_status bind_type(const binder_scope *scope, const tsql_type_name *name, int default_length,
                      tsql_type *out, weft_error *err) {
    const warehouse_session *session = scope->run->session;
    const char *schema = name->name.schema;
    weft_status status = WEFT_NOT_FOUND;
    if (!schema || g_ascii_strcasecmp(schema, "sys") == 0) {
        status = tsql_type_find(name->name.object, name->size, name->scale, default_length,
                                type_of_text(scope->run, false, 0).collation, out, err);
    }
    if (status != WEFT_NOT_FOUND) {
        return status;
    }
    const catalog_object *module = scope->module    ? scope->module
                                   : session->frame ? session->frame->module
                                                    : NULL;
    const catalog_object *type = !schema && module ? catalog_find(session->store, CATALOG_TYPE,
                                                                  module->schema, name->name.object)
                                                   : NULL;
    type = type ? type
                : catalog_find(session->store, CATALOG_TYPE, schema ? schema : "dbo",
                               name->name.object);
    if (!type || type->syntax->result->table) {
        return tsql_error(err, WEFT_NOT_FOUND, 2715, "Cannot find data type %s.",
                          tsql_name_text(&name->name, scope->run->memory));
    }
    error_clear(err);
    const tsql_type_name *base = &type->syntax->result->type;
    return tsql_type_find(base->name.object, base->size, base->scale, 1,
                          type_of_text(scope->run, false, 0).collation, out, err);
}
