// Failures: return a status, describe it once where it happens, add context on the way up.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MUST_USE G_GNUC_WARN_UNUSED_RESULT
#define ARRAY_LENGTH(array) G_N_ELEMENTS(array)

// Returns a failed status to the caller.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        weft_status try_status = (call);                                                           \
        if (try_status != WEFT_OK) {                                                               \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)

typedef enum {
    WEFT_OK = 0,
    WEFT_FAILED,      // No other status fits.
    WEFT_USAGE,       // Wrong options or configuration.
    WEFT_UNBOUND,     // A connection needs a line in weft.json.
    WEFT_UNSUPPORTED, // Valid, but weft cannot do it. The message names what.
    WEFT_SYNTAX,      // Text that does not parse.
    WEFT_INVALID,     // A definition or an argument that the service would refuse too.
    WEFT_TYPE,        // A value or a column of the wrong type.
    WEFT_NOT_FOUND,
    WEFT_EXISTS,
    WEFT_CONFLICT, // Another writer got there first.
    WEFT_CORRUPT,  // Damaged data.
    WEFT_IO,       // The disk, the network or a server failed.
    WEFT_DENIED,   // Refused by a server, by the file system or by --offline.
    WEFT_LIMIT,    // Past a stated limit.
    WEFT_TIMEOUT,
    WEFT_CANCELLED,
    WEFT_UNKNOWN_OUTCOME, // A write may or may not have happened.
} weft_status;

typedef struct {
    char *file;
    int64_t line;   // From 1; 0 if unknown.
    int64_t column; // From 1; 0 if unknown.
} source_place;

// What T-SQL tells of an error. All is zero for any other.
typedef struct {
    int32_t number, severity, state;
    int32_t line;          // In the batch or the procedure.
    const char *procedure; // Interned; may be NULL.
} server_error;

// Starts zeroed: `g_auto(weft_error) err = {0};`.
typedef struct {
    weft_status code;   // Callers branch on this, never on the text.
    char *message;      // What went wrong, with the offending value.
    source_place where; // The place in the user's file, if there is one.
    char *hint;         // What the user can do about it.
    GString *context;   // A "while ..." line from each error_context call, innermost first.
    server_error server;
} weft_error;

void error_describe(weft_error *err, weft_status code, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Replaces whatever `err` held and yields `code`. A macro, so that compilers see which status.
#define error_set(err, code, ...) (error_describe((err), (code), __VA_ARGS__), (weft_status)(code))

// Like error_set, with the status and a closing ": reason" taken from errno.
weft_status error_from_errno(weft_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Each adds to an error that is already set, and returns its status. The first place set stays.
weft_status error_at(weft_error *err, const char *file, int64_t line, int64_t column);
weft_status error_hint(weft_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
weft_status error_context(weft_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Both replace `to` and return its status. A move leaves `from` clear.
weft_status error_move(weft_error *to, weft_error *from);
weft_status error_copy(weft_error *to, const weft_error *from);

// Place, message, context and hint as lines for a person, with secrets masked. The caller frees it.
char *error_text(const weft_error *err);

void error_clear(weft_error *err);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(weft_error, error_clear)
