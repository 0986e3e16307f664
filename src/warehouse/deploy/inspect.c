// What can be said of T-SQL without a database.
#include "warehouse/deploy/internal.h"

typedef struct {
    const warehouse_script *script;
    const deploy_script *origins; // May be NULL.
    warehouse_finding_handler report;
    void *data;
} inspection;

static void report_at(const inspection *self, int64_t line, int64_t column, weft_error *problem) {
    error_at(problem, self->script->file, line, column);
    if (self->origins) {
        deploy_locate(self->origins, problem);
    }
    self->report(self->data, problem);
}

static void report_lack(const inspection *self, tsql_place place, const char *kind,
                        const char *name) {
    g_auto(weft_error) problem = {0};
    error_describe(&problem, WEFT_UNSUPPORTED, "weft's T-SQL has no %s%s", kind, name);
    report_at(self, place.line, place.column, &problem);
}

static void inspect_statement(void *self, const tsql_statement *statement) {
    const tsql_table *table = statement->table;
    if (statement->kind == TSQL_OTHER) {
        report_lack(self, statement->place, "", statement->text);
    } else if (table && table->feature) {
        report_lack(self, statement->place, "", table->feature);
    }
}

static void inspect_source(void *self, const tsql_source *source) {
    if (source->feature) {
        report_lack(self, source->place, "", source->feature);
    }
}

static void inspect_expression(void *self, const tsql_expression *node) {
    static const char *const clauses[] = {
        "ROLLUP", "CUBE", "GROUPING SETS", "GROUPING", "GROUPING_ID", "IDENTITY", NULL};
    if (node->kind == TSQL_CALL && !node->name.schema && !g_strv_contains(clauses, node->text) &&
        !bind_is_aggregate(node) && !scalar_function_is_known(node->text)) {
        report_lack(self, node->place, "function ", node->text);
    }
}

static void inspect(inspection *self) {
    g_auto(arena) memory = {0};
    g_auto(weft_error) problem = {0};
    tsql_batch *batch = NULL;
    if (tsql_parse(self->script->text, &memory, &batch, &problem) != WEFT_OK) {
        report_at(self, problem.where.line, problem.where.column, &problem);
        return;
    }
    tsql_visitor visitor = {inspect_statement, inspect_source, inspect_expression, self};
    for (; batch; batch = batch->next) {
        for (const tsql_statement *each = batch->statements; each; each = each->next) {
            tsql_visit_statement(each, &visitor);
        }
    }
}

void warehouse_inspect(const warehouse_script *script, warehouse_finding_handler report,
                       void *data) {
    inspect(&(inspection){script, NULL, report, data});
}

void warehouse_inspect_project(const json_object *binding, warehouse_finding_handler report,
                               void *data) {
    g_auto(deploy_project) project = {0};
    g_auto(weft_error) problem = {0};
    g_autoptr(GPtrArray) scripts = g_ptr_array_new();
    if (deploy_read_project(binding, &project, scripts, &problem) != WEFT_OK) {
        report(data, &problem);
        return;
    }
    g_ptr_array_extend(scripts, project.before, NULL, NULL);
    g_ptr_array_extend(scripts, project.after, NULL, NULL);
    for (guint i = 0; i < scripts->len; i++) {
        const deploy_script *script = scripts->pdata[i];
        inspect(&(inspection){&script->base, script, report, data});
    }
}
