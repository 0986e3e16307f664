// Every rule. `weft check --rules`, SARIF and docs/check.md all come from this table.
#include "check/checker.h"

const char *const check_severity_names[] = {"unsupported", "unbound", "warning", "error"};

const check_rule check_rules[RULE_COUNT + 1] = {
    [RULE_JSON_SYNTAX] = {"json-syntax", CHECK_ERROR, "A definition is not JSON."},
    [RULE_EXPRESSION_SYNTAX] = {"expression-syntax", CHECK_ERROR, "An expression does not parse."},
    [RULE_M_SYNTAX] = {"m-syntax", CHECK_ERROR, "A dataflow or a `.pq` file does not parse."},
    [RULE_SQL_SYNTAX] = {"sql-syntax", CHECK_ERROR,
                         "T-SQL in an activity, a script or a database project does not parse."},
    [RULE_DATAFLOW_SYNTAX] = {"dataflow-syntax", CHECK_ERROR,
                              "A mapping data flow's script does not parse."},
    [RULE_INVALID_DEFINITION] =
        {"invalid-definition", CHECK_ERROR,
         "A required property is missing, or has a value that it cannot have."},
    [RULE_INVALID_ARGUMENT] =
        {"invalid-argument", CHECK_ERROR,
         "A function gets too few or too many arguments, or a literal of the wrong type."},
    [RULE_DUPLICATE_NAME] = {"duplicate-name", CHECK_ERROR,
                             "Two activities of a pipeline have one name."},
    [RULE_UNKNOWN_ACTIVITY] = {"unknown-activity", CHECK_ERROR,
                               "A dependency or `activity()` names an activity that is not there."},
    [RULE_UNKNOWN_PARAMETER] = {"unknown-parameter", CHECK_ERROR,
                                "An expression reads a parameter that is not declared."},
    [RULE_UNKNOWN_VARIABLE] = {"unknown-variable", CHECK_ERROR,
                               "A variable is not declared, or `pipeline()` has no such property."},
    [RULE_UNKNOWN_REFERENCE] =
        {"unknown-reference", CHECK_ERROR,
         "A pipeline, dataset, linked service or data flow is named that the factory lacks."},
    [RULE_UNKNOWN_NAME] = {"unknown-name", CHECK_ERROR,
                           "A query uses a name that nothing defines."},
    [RULE_UNKNOWN_COLUMN] =
        {"unknown-column", CHECK_ERROR,
         "A step of a mapping data flow uses a column or a parameter that it does not have."},
    [RULE_DYNAMIC_ADDRESS] = {"dynamic-address", CHECK_ERROR,
                              "The address of `Web.Contents` is known only while the query runs."},
    [RULE_NOT_UPSTREAM] = {"not-upstream", CHECK_ERROR,
                           "`activity()` reads an activity that need not have ended by then."},
    [RULE_DEPENDENCY_CYCLE] = {"dependency-cycle", CHECK_ERROR, "Activities wait for each other."},
    [RULE_ILLEGAL_NESTING] = {"illegal-nesting", CHECK_ERROR,
                              "A ForEach or Until lies inside another."},
    [RULE_OUT_OF_SCOPE] = {"out-of-scope", CHECK_ERROR,
                           "`item()`, `dataset()` or the like is used where it has no value."},
    [RULE_SELF_REFERENCE] = {"self-reference", CHECK_ERROR,
                             "Set variable reads the variable that it sets."},
    [RULE_SERVICE_LIMIT] = {"service-limit", CHECK_ERROR, "A limit of the service is passed."},
    [RULE_INVALID_TRIGGER] =
        {"invalid-trigger", CHECK_ERROR,
         "A trigger, or a setting of the server, is wrong, so it would not fire."},
    [RULE_UNFINISHED_TRIGGER] =
        {"unfinished-trigger", CHECK_WARNING,
         "A stopped trigger, or an ARM template's, could not fire as it is written."},
    [RULE_MASKED_FAILURE] = {"masked-failure", CHECK_WARNING,
                             "A failure path that succeeds turns the run green."},
    [RULE_FAILED_EDGES] =
        {"failed-edges", CHECK_WARNING,
         "An activity has several `Failed` edges, so it runs only if all of them fail."},
    [RULE_RETRY_APPEND] =
        {"retry-append", CHECK_WARNING,
         "A copy that appends is retried, which on the service can write rows twice."},
    [RULE_SCHEDULE_PARAMETER] =
        {"schedule-parameter", CHECK_WARNING,
         "A schedule or trigger passes a parameter that its pipeline does not declare."},
    [RULE_IGNORED_PARAMETER] =
        {"ignored-parameter", CHECK_WARNING,
         "A pipeline, dataset or linked service is passed a parameter that it does not declare."},
    [RULE_TRIGGER_FIELD] =
        {"trigger-field", CHECK_WARNING,
         "A trigger's field is read without `?.`, so a run started by hand fails."},
    [RULE_PARALLEL_VARIABLE] =
        {"parallel-variable", CHECK_WARNING,
         "A variable is set in a parallel ForEach, whose iterations all share it."},
    [RULE_SECRET] = {"secret-in-definition", CHECK_WARNING,
                     "A password, key, token or signature is written in a definition."},
    [RULE_ABSENT_OUTPUT] = {"absent-output", CHECK_WARNING,
                            "An output is read that will not be there: an inactive activity's, or "
                            "the wrong one of a Lookup's two shapes."},
    [RULE_DOUBTFUL_NESTING] =
        {"doubtful-nesting", CHECK_WARNING,
         "A container lies inside an If or Switch, which the service's editor does not allow."},
    [RULE_WATERMARK_DELETES] =
        {"watermark-deletes", CHECK_WARNING,
         "A copy job follows a watermark, so it misses rows that the source deletes."},
    [RULE_POLYBASE_FALLBACK] = {"polybase-fallback", CHECK_WARNING,
                                "A flow's staged sink lacks `allowCopyCommand`, so it loads by "
                                "PolyBase and needs CONTROL."},
    [RULE_UNSTAGED_SINK] = {"unstaged-sink", CHECK_WARNING,
                            "A flow's warehouse sink is not staged, which is slow."},
    [RULE_DROPPED_DATA] =
        {"dropped-data", CHECK_WARNING,
         "A flow leaves out a column that it maps, or rows whose mark its sink does not allow."},
    [RULE_UNBOUND_CONNECTION] =
        {"unbound-connection", CHECK_UNBOUND,
         "A connection, or a call that is not an anonymous GET, has no entry in `weft.json`."},
    [RULE_UNBOUND_ITEM] = {"unbound-item", CHECK_UNBOUND,
                           "An id, or a name in an ARM template, matches nothing in git."},
    [RULE_UNBOUND_VALUE] = {"unbound-value", CHECK_UNBOUND,
                            "Git holds no value for a global parameter or a library variable."},
    [RULE_UNBOUND_PACKAGE] = {"unbound-package", CHECK_UNBOUND,
                              "A notebook imports a module that nothing installs."},
    [RULE_UNBOUND_TRIGGER] = {"unbound-trigger", CHECK_UNBOUND,
                              "No connection stands for a storage event trigger's account."},
    [RULE_UNSUPPORTED_ACTIVITY] =
        {"unsupported-activity", CHECK_UNSUPPORTED,
         "weft does not know, or cannot run, a type of activity, and it is not mocked."},
    [RULE_UNSUPPORTED_FUNCTION] = {"unsupported-function", CHECK_UNSUPPORTED,
                                   "weft does not know a function."},
    [RULE_UNSUPPORTED_COPY] = {"unsupported-copy", CHECK_UNSUPPORTED,
                               "A Copy, Lookup or copy job needs a format or an option that weft "
                               "lacks, such as change capture."},
    [RULE_UNSUPPORTED_SQL] =
        {"unsupported-sql", CHECK_UNSUPPORTED,
         "T-SQL has a statement, a clause or a function that the embedded database lacks."},
    [RULE_UNSUPPORTED_STEP] = {"unsupported-step", CHECK_UNSUPPORTED,
                               "A mapping data flow needs a transformation, a function, a format "
                               "or an option that weft lacks."},
    [RULE_UNSUPPORTED_BINDING] =
        {"unsupported-binding", CHECK_UNSUPPORTED,
         "A stand-in cannot do what is asked of it, such as run a stored procedure."},
    [RULE_UNSUPPORTED_NOTEBOOK] =
        {"unsupported-notebook", CHECK_UNSUPPORTED,
         "A notebook or a Spark job needs a language, a magic command or a call that weft lacks."},
    [RULE_UNSUPPORTED_TRIGGER] =
        {"unsupported-trigger", CHECK_UNSUPPORTED,
         "weft does not know a type of trigger, or cannot run the item that it starts."},
    [RULE_UNSUPPORTED_ITEM] = {"unsupported-item", CHECK_UNSUPPORTED,
                               "An item has a destination that weft lacks."},
};
