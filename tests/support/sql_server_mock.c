// An ODBC driver that answers as Microsoft's driver for SQL Server is documented to, from a script.
//
// The connection string's Database is a folder. Its answers.tsv has lines of these kinds:
//   when TEXT     starts the answer to statements that contain TEXT; the first that fits counts
//   column NAME TYPE SIZE DIGITS, row VALUE...     a result set; \N is null
//   next          starts another result            count N     rows affected
//   print TEXT    a message                        error STATE TEXT     fails this result
//   output VALUE  fills the output parameters      refuse N    fails that row of an array
// What the driver is sent goes to statements.tsv.
#define _GNU_SOURCE
#include <sql.h>
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 64, LONGEST = 1 << 17 };

typedef struct {
    SQLSMALLINT c_type, sql_type, digits, direction;
    SQLULEN size;
    char *cells;
    SQLLEN width, *lengths;
} binding;

typedef struct {
    char sql[LONGEST], answers[LONGEST], *cursor;
    char *columns[MOST][4], *rows[MOST][MOST], *state, *message, *output;
    int column_count, row_count, row, refused, last_column;
    SQLLEN count;
    size_t offset; // How much of last_column SQLGetData has given.
    binding bound[MOST], parameters[MOST];
    SQLULEN array_size, set_size, *fetched;
    SQLUSMALLINT *statuses;
} statement;

static char folder[4096];

static FILE *open_file(const char *name, const char *mode) {
    char path[5000];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, mode);
}

// Characters beyond ASCII cross the script and the log as \uXXXX.
static char *narrow(const SQLWCHAR *text, size_t units, char *out) {
    char *end = out;
    for (size_t i = 0; i < units && text[i]; i++) {
        end += sprintf(end, text[i] < 127 && text[i] >= ' ' ? "%c" : "\\u%04x", text[i]);
    }
    *end = 0;
    return out;
}

static size_t widen(const char *text, SQLWCHAR *out, size_t room) {
    size_t units = 0;
    for (unsigned unit; *text; units++) {
        int used = 1;
        unit = (unsigned char)*text;
        sscanf(text, "\\u%4x%n", &unit, &used);
        text += used;
        if (units + 1 < room) {
            out[units] = (SQLWCHAR)unit;
        }
    }
    if (room > 0) {
        out[units < room ? units : room - 1] = 0;
    }
    return units;
}

static SQLRETURN fail(statement *s, char *state, char *message) {
    s->state = state;
    s->message = message;
    return SQL_ERROR;
}

static SQLRETURN read_result(statement *s) {
    s->column_count = s->row_count = s->row = s->refused = 0;
    s->count = -1;
    s->state = NULL;
    for (char *line; (line = strsep(&s->cursor, "\n"));) {
        char *kind = strsep(&line, "\t");
        if (!strcmp(kind, "next")) {
            break;
        }
        char **parts = !strcmp(kind, "column") ? s->columns[s->column_count++]
                       : !strcmp(kind, "row")  ? s->rows[s->row_count++]
                                               : NULL;
        while (parts && line) {
            *parts++ = strsep(&line, "\t");
        }
        s->count = !strcmp(kind, "count") ? atoi(line) : s->count;
        s->output = !strcmp(kind, "output") ? line : s->output;
        s->refused = !strcmp(kind, "refuse") ? atoi(line) : s->refused;
        if (!strcmp(kind, "print") || !strcmp(kind, "error")) {
            s->state = *kind == 'p' ? "01000" : strsep(&line, "\t");
            s->message = line;
        }
        s->cursor = !strcmp(kind, "when") ? NULL : s->cursor;
    }
    return !s->state                                  ? SQL_SUCCESS
           : s->refused || !strcmp(s->state, "01000") ? SQL_SUCCESS_WITH_INFO
                                                      : SQL_ERROR;
}

static void log_value(FILE *log, const binding *b, size_t row) {
    static char text[LONGEST];
    char *cell = b->cells + row * b->width;
    SQL_TIMESTAMP_STRUCT *t = (void *)cell;
    if (b->lengths[row] == SQL_NULL_DATA) {
        fputs("\t\\N", log);
    } else if (b->c_type == SQL_C_WCHAR) {
        fprintf(log, "\t%s", narrow((SQLWCHAR *)cell, b->lengths[row] / 2, text));
    } else if (b->c_type == SQL_C_TYPE_TIMESTAMP) {
        fprintf(log, "\t%04d-%02d-%02d %02d:%02d:%02d.%09u", t->year, t->month, t->day, t->hour,
                t->minute, t->second, t->fraction);
    } else {
        fprintf(log, "\t%ld",
                b->c_type == SQL_C_SBIGINT ? *(long *)cell
                : b->c_type == SQL_C_SLONG ? *(int *)cell
                                           : *cell);
    }
}

SQLRETURN SQLExecute(SQLHSTMT handle) {
    statement *s = handle;
    FILE *log = open_file("statements.tsv", "a");
    fprintf(log, "sql\t%s\n", s->sql);
    for (size_t row = 0; s->parameters[1].cells && row < s->set_size; row++) {
        fputs("values", log);
        for (binding *b = s->parameters + 1; b->cells; b++) {
            log_value(log, b, row);
        }
        fputs("\n", log);
    }
    fclose(log);
    FILE *script = open_file("answers.tsv", "r");
    s->answers[fread(s->answers, 1, LONGEST - 1, script)] = 0;
    fclose(script);
    s->cursor = s->answers;
    for (char *line; (line = strsep(&s->cursor, "\n"));) {
        if (!strncmp(line, "when\t", 5) && strstr(s->sql, line + 5)) {
            break;
        }
    }
    SQLRETURN result = read_result(s);
    if (s->refused) {
        s->statuses[s->refused - 1] = SQL_PARAM_ERROR;
    }
    return result;
}

SQLRETURN SQLPrepareW(SQLHSTMT handle, SQLWCHAR *sql, SQLINTEGER length) {
    narrow(sql, (size_t)length, ((statement *)handle)->sql);
    return SQL_SUCCESS;
}

SQLRETURN SQLExecDirectW(SQLHSTMT handle, SQLWCHAR *sql, SQLINTEGER length) {
    SQLPrepareW(handle, sql, length);
    return SQLExecute(handle);
}

// Output parameters arrive only after the last result.
SQLRETURN SQLMoreResults(SQLHSTMT handle) {
    statement *s = handle;
    if (s->cursor) {
        return read_result(s);
    }
    for (binding *b = s->parameters + 1; s->output && b->cells; b++) {
        if (b->direction != SQL_PARAM_INPUT) {
            *b->lengths = 2 * (SQLLEN)widen(s->output, (SQLWCHAR *)b->cells, b->width / 2);
        }
    }
    s->state = NULL;
    return SQL_NO_DATA;
}

static SQLLEN put_cell(const char *text, int c_type, void *cell, SQLLEN width) {
    SQL_TIMESTAMP_STRUCT *t = cell;
    if (!strcmp(text, "\\N")) {
        return SQL_NULL_DATA;
    }
    if (c_type == SQL_C_WCHAR) {
        return 2 * (SQLLEN)widen(text, cell, width / 2);
    }
    if (c_type == SQL_C_TYPE_TIMESTAMP) {
        *t = (SQL_TIMESTAMP_STRUCT){0};
        sscanf(text, "%hd-%hu-%hu %hu:%hu:%hu.%u", &t->year, &t->month, &t->day, &t->hour,
               &t->minute, &t->second, &t->fraction);
        return sizeof *t;
    }
    SQLLEN size = c_type == SQL_C_SBIGINT ? 8 : c_type == SQL_C_SLONG ? 4 : 1;
    memcpy(cell, &(long){atol(text)}, size);
    return size;
}

SQLRETURN SQLFetch(SQLHSTMT handle) {
    statement *s = handle;
    SQLULEN count = 0;
    for (; count < s->array_size && s->row < s->row_count; count++, s->row++) {
        for (int i = 1; i <= s->column_count; i++) {
            binding *b = &s->bound[i];
            if (b->cells) {
                b->lengths[count] = put_cell(s->rows[s->row][i - 1], b->c_type,
                                             b->cells + count * b->width, b->width);
            }
        }
    }
    *s->fetched = count;
    s->last_column = 0;
    return count ? SQL_SUCCESS : SQL_NO_DATA;
}

// Only forwards, only for unbound columns, only a row at a time, and with no total.
SQLRETURN SQLGetData(SQLHSTMT handle, SQLUSMALLINT column, SQLSMALLINT c_type, SQLPOINTER cell,
                     SQLLEN width, SQLLEN *length) {
    statement *s = handle;
    if (column < s->last_column || s->bound[column].cells || s->array_size > 1) {
        return fail(s, "07009", "Invalid Descriptor Index");
    }
    s->offset = column == s->last_column ? s->offset + width / 2 - 1 : 0;
    s->last_column = column;
    *length = put_cell(s->rows[s->row - 1][column - 1] + s->offset, c_type, cell, width);
    *length = *length >= width ? SQL_NO_TOTAL : *length;
    return *length == SQL_NO_TOTAL ? SQL_SUCCESS_WITH_INFO : SQL_SUCCESS;
}

SQLRETURN SQLDescribeColW(SQLHSTMT handle, SQLUSMALLINT column, SQLWCHAR *name, SQLSMALLINT room,
                          SQLSMALLINT *length, SQLSMALLINT *type, SQLULEN *size,
                          SQLSMALLINT *digits, SQLSMALLINT *nullable) {
    char **parts = ((statement *)handle)->columns[column - 1];
    *length = (SQLSMALLINT)widen(parts[0], name, room);
    *type = (SQLSMALLINT)atoi(parts[1]);
    *size = atoi(parts[2]);
    *digits = (SQLSMALLINT)atoi(parts[3]);
    *nullable = SQL_NULLABLE;
    return SQL_SUCCESS;
}

SQLRETURN SQLBindParameter(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT direction,
                           SQLSMALLINT c_type, SQLSMALLINT sql_type, SQLULEN size,
                           SQLSMALLINT digits, SQLPOINTER cells, SQLLEN width, SQLLEN *lengths) {
    statement *s = handle;
    if ((sql_type == SQL_WVARCHAR && size > 4000) || (sql_type == SQL_VARBINARY && size > 8000)) {
        return fail(s, "HY104", "Invalid precision value");
    }
    s->parameters[number] =
        (binding){c_type, sql_type, digits, direction, size, cells, width, lengths};
    return SQL_SUCCESS;
}

SQLRETURN SQLBindCol(SQLHSTMT handle, SQLUSMALLINT column, SQLSMALLINT c_type, SQLPOINTER cells,
                     SQLLEN width, SQLLEN *lengths) {
    ((statement *)handle)->bound[column] = (binding){c_type, .cells = cells, width, lengths};
    return SQL_SUCCESS;
}

SQLRETURN SQLSetStmtAttrW(SQLHSTMT handle, SQLINTEGER name, SQLPOINTER value, SQLINTEGER length) {
    statement *s = handle;
    s->array_size = name == SQL_ATTR_ROW_ARRAY_SIZE ? (SQLULEN)value : s->array_size;
    s->set_size = name == SQL_ATTR_PARAMSET_SIZE ? (SQLULEN)value : s->set_size;
    s->fetched = name == SQL_ATTR_ROWS_FETCHED_PTR ? value : s->fetched;
    s->statuses = name == SQL_ATTR_PARAM_STATUS_PTR ? value : s->statuses;
    return SQL_SUCCESS;
}

SQLRETURN SQLGetDiagRecW(SQLSMALLINT kind, SQLHANDLE handle, SQLSMALLINT record, SQLWCHAR *state,
                         SQLINTEGER *native, SQLWCHAR *text, SQLSMALLINT room,
                         SQLSMALLINT *length) {
    statement *s = handle;
    char message[512];
    if (record > 1 || !s->state) {
        return SQL_NO_DATA;
    }
    snprintf(message, sizeof message, "[Microsoft][ODBC Driver 18 for SQL Server][SQL Server]%s",
             s->message);
    widen(s->state, state, 6);
    *native = 0;
    *length = (SQLSMALLINT)widen(message, text, room);
    return SQL_SUCCESS;
}

SQLRETURN SQLGetDiagFieldW(SQLSMALLINT kind, SQLHANDLE handle, SQLSMALLINT record,
                           SQLSMALLINT field, SQLPOINTER value, SQLSMALLINT room,
                           SQLSMALLINT *length) {
    return SQL_NO_DATA;
}

SQLRETURN SQLGetInfoW(SQLHDBC link, SQLUSMALLINT kind, SQLPOINTER value, SQLSMALLINT room,
                      SQLSMALLINT *length) {
    const char *text = kind == SQL_DBMS_NAME         ? "Microsoft SQL Server"
                       : kind == SQL_DRIVER_ODBC_VER ? "03.80"
                                                     : NULL;
    size_t units = text ? widen(text, value, room / 2) : 0;
    if (length) {
        *length = (SQLSMALLINT)(2 * units);
    }
    return text ? SQL_SUCCESS : SQL_ERROR;
}

SQLRETURN SQLDriverConnectW(SQLHDBC link, SQLHWND window, SQLWCHAR *text, SQLSMALLINT length,
                            SQLWCHAR *out, SQLSMALLINT room, SQLSMALLINT *used,
                            SQLUSMALLINT prompt) {
    char pairs[4096];
    strcpy(folder, strstr(narrow(text, (size_t)length, pairs), "Database=") + 9);
    return SQL_SUCCESS;
}

// Its presence tells the driver manager that this driver speaks UTF-16.
SQLRETURN SQLConnectW(SQLHDBC link, SQLWCHAR *server, SQLSMALLINT server_length, SQLWCHAR *user,
                      SQLSMALLINT user_length, SQLWCHAR *password, SQLSMALLINT password_length) {
    return SQL_ERROR;
}

SQLRETURN SQLEndTran(SQLSMALLINT kind, SQLHANDLE handle, SQLSMALLINT ending) {
    FILE *log = open_file("statements.tsv", "a");
    fprintf(log, "end\t%s\n", ending == SQL_COMMIT ? "commit" : "rollback");
    return (SQLRETURN)fclose(log);
}

SQLRETURN SQLAllocHandle(SQLSMALLINT kind, SQLHANDLE parent, SQLHANDLE *out) {
    statement *s = *out = calloc(1, sizeof *s);
    s->array_size = s->set_size = 1;
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeHandle(SQLSMALLINT kind, SQLHANDLE handle) {
    free(handle);
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeStmt(SQLHSTMT handle, SQLUSMALLINT option) {
    memset(((statement *)handle)->bound, 0, sizeof((statement *)handle)->bound);
    return SQL_SUCCESS;
}

SQLRETURN SQLNumResultCols(SQLHSTMT handle, SQLSMALLINT *count) {
    *count = (SQLSMALLINT)((statement *)handle)->column_count;
    return SQL_SUCCESS;
}

SQLRETURN SQLRowCount(SQLHSTMT handle, SQLLEN *count) {
    *count = ((statement *)handle)->count;
    return SQL_SUCCESS;
}

SQLRETURN SQLSetEnvAttr(SQLHENV handle, SQLINTEGER name, SQLPOINTER value, SQLINTEGER length) {
    return SQL_SUCCESS;
}

SQLRETURN SQLSetConnectAttrW(SQLHDBC link, SQLINTEGER name, SQLPOINTER value, SQLINTEGER length) {
    return SQL_SUCCESS;
}

SQLRETURN SQLDisconnect(SQLHDBC link) {
    return SQL_SUCCESS;
}
