// What the files of dataflow/ share. README.md explains the words.
#pragma once
#include "dataflow/dataflow.h"
#include "dataflow/expression/expression.h"
#include "engine/relations.h"

typedef const relation_expression *flow_value;

// --- stream.c ---

// A source that has been compiled.
typedef struct {
    const struct flow_step *step;
    struct flow_end *end; // Zeroed while no data is read.
    _Atomic int64_t rows_read;
    int64_t estimated_rows;
    const char *checkpoint; // With enableCdc, how far it has read; else NULL.
    bool is_read_in_place;  // Its files must outlast every sink that it feeds.
} flow_source;

// Rows between two steps. Every flow_value in it is an expression over `rows`.
typedef struct {
    const relation *rows;
    GArray *columns; // Of expression_column.
    flow_value mark; // These three are as in an expression_scope.
    flow_value matched[2];
    GArray *assertions;
    GPtrArray *sources;   // The flow_source items that feed it.
    unsigned marks_given; // A bit for each row_mark that an alter row names.
    bool is_sorted;       // The flow has asked for its order.
    bool is_costly;       // To compute it twice would be slow, or could give other rows.
    bool is_open;         // Only while no data is read: it may have columns that are not known.
} flow_stream;

#define FLOW_COLUMN(stream, index) (&g_array_index((stream)->columns, expression_column, (index)))
#define FLOW_ASSERTION(stream, index)                                                              \
    (&g_array_index((stream)->assertions, expression_assertion, (index)))

// Both last as long as the plan. A new stream has no columns.
flow_stream *flow_stream_new(data_plan *plan, const relation *rows);
flow_stream *flow_stream_copy(data_plan *plan, const flow_stream *stream);
// An empty array of expression_column.
GArray *flow_columns_new(data_plan *plan);
// The first column of that name, in any case, or -1.
int flow_find_column(const GArray *columns, const char *name);
void flow_add_sources(flow_stream *stream, const flow_stream *other);
// Whether to keep an order that the flow does not promise. It costs little where rows are few.
bool flow_keeps_order(const flow_stream *stream);

flow_value flow_column_of(data_plan *plan, const relation *rows, size_t index);
// A call in SQL that DuckDB and Spark share.
flow_value flow_sql_call(data_plan *plan, const data_field *type, const char *sql,
                         const flow_value *arguments, size_t count);
#define FLOW_VALUES(...)                                                                           \
    (const flow_value[]){__VA_ARGS__},                                                             \
        sizeof((const flow_value[]){__VA_ARGS__}) / sizeof(flow_value)
#define FLOW_TEST(plan, sql, ...)                                                                  \
    flow_sql_call((plan), expression_type(TYPE_BOOLEAN), (sql), FLOW_VALUES(__VA_ARGS__))
// Either may be NULL.
flow_value flow_both(data_plan *plan, flow_value left, flow_value right);
// The same expression over rows that have `offset` more columns in front, or fewer.
flow_value flow_shift(data_plan *plan, flow_value value, ptrdiff_t offset);

// Makes `node` the stream's rows, with the stream's present rows as its input and an output column
// for each value of the stream: marks and assertions first, then its columns.
void flow_pack_as(data_plan *plan, flow_stream *stream, relation node);
void flow_pack(data_plan *plan, flow_stream *stream);
// Packs the stream unless every value is a plain column already.
void flow_compute(data_plan *plan, flow_stream *stream);
// Lays a node that keeps its input's columns over the stream's rows.
void flow_wrap(data_plan *plan, flow_stream *stream, relation node);
void flow_filter(data_plan *plan, flow_stream *stream, flow_value condition);
void flow_sort(data_plan *plan, flow_stream *stream, const expression_order *keys, size_t count,
               bool is_incidental);
// A nameless last column, which carries a value through flow_pack.
void flow_push(flow_stream *stream, flow_value value);
flow_value flow_pop(flow_stream *stream);
// Gives the stream a row for each item of `list`, or one if it has none, and returns the item.
flow_value flow_unnest(data_plan *plan, flow_stream *stream, flow_value list);
// Each row's number, from 1.
flow_value flow_number_rows(data_plan *plan, flow_stream *stream);
// Whether a row's mark is among those that have a bit in `marks`.
flow_value flow_has_mark(data_plan *plan, const flow_stream *stream, unsigned marks);
// A structure of all the columns.
flow_value flow_whole_row(data_plan *plan, const flow_stream *stream);
// The stream's columns alone, under their names.
const relation *flow_named_rows(data_plan *plan, const flow_stream *stream);

// --- document.c ---

typedef struct {
    const workspace_item *item;
    const json_object *properties; // Its typeProperties.
    const char *text;
    flow_script script;
} flow_document;

// An error is left for flow_place_error.
MUST_USE weft_status flow_load(data_plan *plan, const workspace_item *item, flow_document *out,
                               weft_error *err);
// A step's entry in `sources`, `sinks` or `transformations`, or NULL.
const json_object *flow_find_entry(const flow_document *document, const char *name);
// Turns the script's line and column into words of the message. `stream` may be NULL.
weft_status flow_place_error(const flow_document *document, const char *stream, weft_error *err);
// The JSON pointer of a line of the script. The caller frees it.
char *flow_line_pointer(const flow_document *document, int64_t line);

// --- compile.c ---

typedef enum {
    FLOW_INSPECT, // Declared columns, and no I/O.
    FLOW_READ,    // Sources are read; no sink is opened.
    FLOW_WRITE,
} flow_purpose;

// One run of a flow, with the flowlets that it uses.
typedef struct {
    const dataflow_request *request;
    const workspace *project;
    weft_task *task;
    flow_purpose purpose;
    const expr_scope *scope; // The request's, or else `own_scope`.
    expr_binding own_scope;
    data_plan *plan;          // Owns all that is compiled.
    GPtrArray *sinks;         // Of flow_sink, as they are compiled.
    GPtrArray *sources;       // Of flow_source.
    json_object *shared;      // For `weft explain`: the SQL of each stream that is shared. Or NULL.
    int64_t save_order;       // Of the sink that is being compiled.
    json_object *details;     // May be NULL.
    const void *failed_graph; // The graph in which the present error has been given its place.
    dataflow_finding_handler report; // May be NULL.
    void *report_data;
} flow_run;

typedef struct flow_step flow_step;

// A flow, or one use of a flowlet.
typedef struct {
    flow_run *run;
    flow_document document;
    expression_environment environment;
    const flow_step *caller; // The step that uses the flowlet, or NULL.
    flow_step *steps;
} flow_graph;

struct flow_step {
    flow_graph *graph;
    flow_run *run;
    data_plan *plan;
    const script_step *syntax;
    const script_node *call;
    const char *name;
    const json_object *entry; // May be NULL.
    json_object *options;     // Each `name: value`, evaluated.
    flow_stream **inputs;     // Its own copies.
    flow_stream *stream;      // The first input, which the step turns into its result.
    flow_stream **outputs;    // For a step with named outputs, one for each.
    const expression_cache *cache;
    size_t readers;
    enum { STEP_WAITING, STEP_COMPILING, STEP_DONE, STEP_FAILED } state;
};

void flow_run_init(flow_run *run, const dataflow_request *request, flow_purpose purpose);
void flow_run_clear(flow_run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(flow_run, flow_run_clear)

MUST_USE weft_status flow_open_graph(flow_run *run, const workspace_item *item,
                                     const flow_step *caller, flow_graph **out, weft_error *err);
// Compiles a step, and all that feed it, unless that has been done.
MUST_USE weft_status flow_compile_step(flow_step *step, weft_error *err);
// The same for every sink, in the order of saving.
MUST_USE weft_status flow_compile_sinks(flow_graph *graph, weft_error *err);
// A copy of the stream that a name means.
MUST_USE weft_status flow_find_stream(flow_graph *graph, const script_stream *name,
                                      flow_stream **out, weft_error *err);
// NULL if there is none.
flow_step *flow_find_step(const flow_graph *graph, const char *name);
bool flow_step_is(const flow_step *step, const char *keyword);
// Whether an expression may give another value each time.
bool flow_is_random(const script_node *node);
// What a step's expressions see of a stream, which must not change meanwhile. It may be NULL.
expression_scope flow_scope(const flow_step *step, const flow_stream *stream);
// Tells `weft check` of something, or warns of it in a run.
void flow_report(const flow_step *step, dataflow_finding_kind kind, const char *hint,
                 const char *format, ...) G_GNUC_PRINTF(4, 5);

// Passes a status on, except that `weft check` is told of a failure and goes on compiling.
MUST_USE weft_status flow_tolerate(const flow_step *step, weft_status status, weft_error *err);

// --- parameters.c ---

// Sets the environment's parameters and functions.
MUST_USE weft_status flow_bind_parameters(flow_graph *graph, weft_error *err);
// Evaluates the step's options. `known` lists those that it may have, between spaces; NULL for any.
MUST_USE weft_status flow_read_options(flow_step *step, const char *known, weft_error *err);
MUST_USE weft_status flow_refuse_options(const flow_step *step, const char *known, weft_error *err);
// A constant as JSON, which lasts as long as the plan.
MUST_USE weft_status flow_evaluate(const flow_step *step, const script_node *node,
                                   json_object **out, weft_error *err);
// The place of an option, or else of the step.
const script_node *flow_option_place(const flow_step *step, const char *name);

// --- results.c ---

// Makes a stream cheap to read again, by writing its rows to a temporary file if it is costly.
MUST_USE weft_status flow_share(const flow_step *step, flow_stream *stream, weft_error *err);
// Runs a relation, and keeps its rows in the plan. While no data is read, there are none.
MUST_USE weft_status flow_collect(const flow_step *step, const relation *rows, int64_t most_rows,
                                  record_batch *out, weft_error *err);

// --- mapping.c ---

// Adds to `out` the columns that a call's arguments make: names, paths, `name = value`, and
// each(...) with its patterns. Locals are obeyed; options and other calls are passed over.
MUST_USE weft_status flow_expand(const flow_step *step, expression_scope scope,
                                 const script_node *call, GArray *out, weft_error *err);
// Replaces the stream's columns as mapColumn(...), which may be NULL, and the skipDuplicate options
// say.
MUST_USE weft_status flow_map_columns(const flow_step *step, expression_scope scope,
                                      const script_node *mapping, flow_stream *stream,
                                      weft_error *err);
// Adds a column, or replaces those of its name.
void flow_set_column(const flow_step *step, flow_stream *stream, const char *name,
                     flow_value value);
// The asc(...) and desc(...) among the step's arguments, as an array of expression_order.
MUST_USE weft_status flow_read_order(const flow_step *step, const expression_scope *scope,
                                     GArray **out, weft_error *err);
// The step's clause of this name, which must have at least `fewest` arguments.
MUST_USE weft_status flow_require_clause(const flow_step *step, const char *name, size_t fewest,
                                         const script_node **out, weft_error *err);
// The arguments of the step that are no options, without partitionBy(...).
GPtrArray *flow_plain_arguments(const flow_step *step);
// Converts a value to a declaration's type, by its format.
MUST_USE weft_status flow_convert_to(const flow_step *step, const script_node *declaration,
                                     flow_value value, flow_value *out, weft_error *err);

// --- steps/ and ends/ ---

typedef weft_status flow_compiler(flow_step *step, weft_error *err);
flow_compiler step_select, step_derive, step_filter, step_split, step_alter_row, step_sort,
    step_key, step_cast, step_aggregate, step_window, step_rank, step_pivot, step_unpivot,
    step_join, step_lookup, step_exists, step_union, step_flatten, step_documents, step_assert,
    step_call, step_compose, step_input, step_power_query, step_source, step_sink;

// Adds or replaces the columns that the step's own arguments make.
MUST_USE weft_status flow_derive(flow_step *step, expression_scope scope, weft_error *err);
// The columns of the step's groupBy(...), in a new array.
MUST_USE weft_status flow_read_group_keys(const flow_step *step, GArray **out, weft_error *err);
// Leaves the stream with these columns, of which the first are keys and the rest aggregates.
void flow_group(data_plan *plan, flow_stream *stream, GArray *columns, size_t key_count);
// Joins to each row at most one row of `right` that meets the condition, and sets matched[1].
MUST_USE weft_status flow_look_up_one(flow_step *step, flow_stream *stream,
                                      const flow_stream *right, const script_node *condition,
                                      weft_error *err);
// Whether a row has failed any of the assertions from `first` on.
flow_value flow_any_failure(data_plan *plan, const flow_stream *stream, guint first);
// Makes a scan the stream's rows, and its columns the stream's, in the types that flows have.
void flow_take_columns(data_plan *plan, flow_stream *stream, const relation *scan);
// The columns of the step's output(...).
data_field *flow_declared_columns(const flow_step *step);
// Gives a stream the columns that the step declares in output(...), and those that may drift. With
// `by_position`, a declared column is the one in its place, and not the one of its name.
MUST_USE weft_status flow_apply_projection(const flow_step *step, flow_stream *stream,
                                           bool by_position, weft_error *err);
// Reads a column of text, in which each value is a document of `format`, as `type`.
flow_value flow_parse_documents(const flow_step *step, flow_value text, const char *format,
                                const json_object *settings, const data_field *type);

// The reverse, as JSON unless the settings of delimited text are given.
flow_value flow_print_documents(data_plan *plan, flow_value value, const json_object *delimited);

// --- run.c ---

// Writes now each compiled sink that is saved before the present one and that may change `source`.
MUST_USE weft_status flow_write_sinks_before(flow_run *run, const plan_end *source,
                                             weft_error *err);
