// What the files of dataflow/ share.
#pragma once
#include "m/fold/fold.h"
#include "m/sources/sources.h"
#include "m/syntax.h"

typedef struct {
    m_session *m;
    const m_request *request;
    m_node *tree;
    // A section's queries, or the steps of a single query's `let`; perhaps none.
    const m_names *names;
    m_value *members; // Raw.
    m_value result;   // Raw: a single query's.
} m_document;

// Parses and resolves the request's item, if it has one, in a new session, and calls `work`.
typedef m_value (*document_work)(m_document *document, void *data);
MUST_USE weft_status document_run(const m_request *request, document_work work, void *data,
                                  weft_error *err);
// Makes `members` and `result` from the tree, with the request's parameters. Forces no query.
m_value document_start(m_document *document);
static inline bool document_is_section(const m_document *document) {
    return document->tree->kind == NODE_SECTION;
}
// A member's record of attributes, or with the count of members the section's own; or null.
m_value document_attributes(const m_document *document, size_t member);
// Fails, listing `names`, unless `name` is among them. `noun` says what they are.
m_value document_find(const m_names *names, const char *noun, const char *name, size_t *index);
// The same error, with a line that says what was being done.
m_value document_add_context(m_value error, const char *format, ...) G_GNUC_PRINTF(2, 3);

m_value parameters_apply(m_document *document);
// Fails if public parameters are on and a required one has no value.
m_value parameters_require(const m_document *document);
// A JSON value as M.
m_value parameters_from_json(m_session *m, const json_object *value);

typedef enum {
    OUTPUT_NONE,    // It is only evaluated.
    OUTPUT_REPLACE, // The columns too.
    OUTPUT_REPLACE_ROWS,
    OUTPUT_APPEND,
} output_mode;

// A query and one of its destinations.
typedef struct {
    const char *name;
    int member;          // -1 for a single query.
    const m_node *place; // The query's.
    output_mode mode;
    size_t target;   // The member that navigates to the destination.
    bool is_default; // That member names only a lakehouse or a database.
    bool may_create;
    int file_format;  // The member that says how a file is written, or -1.
    m_value mappings; // A list, or null.

    m_value value; // From here on they are set when the query has been forced.
    m_destination destination;
    size_t column_count;
    m_fold_target *columns;
    data_field *schema;
    bool prints_cells; // A column of text takes values of other kinds.
} query_output;

// Every destination; or if there is none, the queries that the service would load. Evaluates only
// attributes.
m_value outputs_list(const m_document *document, query_output **out, size_t *count);
// Forces the query, and finds its destination and the columns there.
m_value output_prepare(const m_document *document, query_output *output);
m_value output_choose_columns(m_session *m, query_output *output);
// The plan of a prepared output's write, with no commit key.
m_value output_plan(const m_document *document, const query_output *output, plan_write *out);
m_value output_write(m_session *m, const query_output *output, const plan_write *write,
                     engine_result *result);
// Reads every cell, as a write would, and adds to *count. *first gets a table of the first `most`
// rows.
m_value output_read_through(m_session *m, m_table *table, int64_t most, int64_t *count,
                            m_value *first);
// An error in a cell, with its row, which counts from 1, and its column.
m_value output_cell_error(m_value error, const m_table *table, int64_t row, size_t column);

// Appends a value for a person: a table laid out, and anything else as M source.
m_value preview_write(m_session *m, GString *out, m_value value, int64_t most_rows);
