// Power Query M, for the rest of weft.
#pragma once
#include "engine/relations.h"
#include "workspace/workspace.h"

typedef struct {
    const workspace *project; // May be NULL.
    weft_task *task;
    const char *culture;          // The document's locale; NULL for en-US.
    bool no_folding;              // Interpret every step.
    const json_object *variables; // For Variable.Value, ahead of the libraries; may be NULL.
} m_settings;

// A dataflow or a file of M, and what it is run with.
typedef struct {
    m_settings settings;           // With no culture, the item's own locale counts.
    const workspace_item *item;    // Of type Dataflow or Query.
    const json_object *parameters; // Names to values; may be NULL.
    const char *text;              // In place of the item's file; may be NULL.
} m_request;

// Whether an item holds M.
bool m_is_document(const workspace_item *item);
// An object with a member for each of the document's parameters. The caller owns it.
MUST_USE weft_status m_list_parameters(const m_request *request, json_object **out,
                                       weft_error *err);

typedef struct {
    const char *commit_key; // As in a plan_write.
    bool outcome_unknown;
    json_object *output; // Filled, as an activity's are.
    json_object *details;
} m_attempt;

// Writes each query to its destinations, each in one transaction. A document that has none is
// evaluated, and a single query's first rows come back as output.value and details.preview.
MUST_USE weft_status m_refresh(const m_request *request, const m_attempt *attempt, weft_error *err);
// Adds to the array `plans` an {item, query, sink, mode, route, reason, steps} for each write.
MUST_USE weft_status m_explain(const m_request *request, json_object *plans, weft_error *err);

// A query to run, and scans that take the place of other queries.
typedef struct {
    const char *query;
    size_t source_count;
    const char *const *source_names;
    const relation *const *sources;
} m_wrangling;

// Leaves the query's rows in the result's spool.
MUST_USE weft_status m_wrangle(const m_request *request, const m_wrangling *job,
                               engine_result *result, weft_error *err);

// What to show. Without an expression, that is a query of the request's item.
typedef struct {
    const char *expression; // Sees the item's queries; with no item, the parameters and variables.
    const char *query;      // NULL for the only one that has a destination, or the only one.
    const char *step;       // NULL for the query's result.
    const json_object *replacements; // Queries, or a single query's steps, to M source; or NULL.
    bool as_json;                    // Else a table is laid out, and any other value is M source.
    int64_t most_rows;               // Of a table; negative for all.
} m_view;

// Appends the value to `out`. The request's item may be NULL if there is an expression.
MUST_USE weft_status m_preview(const m_request *request, const m_view *view, GString *out,
                               weft_error *err);
// The library's functions and constants, as Markdown.
void m_list_library(GString *out);

typedef enum {

    M_FOUND_UNKNOWN_NAME,
    M_FOUND_ARGUMENT_COUNT,
    M_FOUND_DYNAMIC_ADDRESS,

    M_FOUND_UNSUPPORTED_FUNCTION,

    M_FOUND_UNBOUND,
    M_FOUND_ITEM, // No fault: `name` is the id of a Fabric item that it reads, and `type` its type.

} m_finding_kind;

typedef struct {
    m_finding_kind kind;
    int64_t line;
    const char *message;
    const char *name;         // The unknown name, or the key that weft.json lacks; else NULL.
    const json_object *known; // For an unknown name, an object of those that might be meant.
    const char *type;         // For a key, the binding that suits it; NULL for a key of `urls`.
} m_finding;

// Reports what is wrong with a document, without running it or opening a connection. Fails
// if it does not parse, or if its destinations cannot be read.
typedef void (*m_finding_handler)(void *data, const m_finding *finding);
MUST_USE weft_status m_inspect(const m_request *request, m_finding_handler report, void *data,
                               weft_error *err);
