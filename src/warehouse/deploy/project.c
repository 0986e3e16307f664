// Reads a project, and puts its statements in an order in which each finds what it needs.
#include "warehouse/deploy/internal.h"

#include <string.h>

void deploy_project_clear(deploy_project *project) {
    g_clear_pointer(&project->steps, g_ptr_array_unref);
    g_clear_pointer(&project->before, g_ptr_array_unref);
    g_clear_pointer(&project->after, g_ptr_array_unref);
    json_object_put(project->definitions);
    g_free(project->fingerprint);
    arena_clear(&project->memory);
}

static const char *keep_text(deploy_project *project, const char *text) {
    return arena_copy(&project->memory, text, strlen(text));
}

typedef struct {
    deploy_project *project;
    const char *folder;
    json_object *variables;
    GChecksum *digest;
} project_reader;

static weft_status read_file(project_reader *reader, const char *relative, GPtrArray *scripts,
                             weft_error *err) {
    g_autofree char *path = g_canonicalize_filename(relative, reader->folder);
    const deploy_script *script = NULL;
    TRY(deploy_read_script(path, reader->variables, &reader->project->memory, &script, err));
    g_checksum_update(reader->digest, (const guchar *)script->base.text,
                      (gssize)strlen(script->base.text) + 1);
    g_ptr_array_add(scripts, (void *)script);
    return WEFT_OK;
}

weft_status deploy_read_project(const json_object *binding, deploy_project *project,
                                GPtrArray *scripts, weft_error *err) {
    g_autoptr(json_object) settings = NULL;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    TRY(workspace_read_sql_project(json_text(binding, "project", ""), &settings, err));
    project_reader reader = {project, json_text(settings, "folder", ""),
                             json_member(settings, "variables"), digest};
    json_set_text(reader.variables, "DatabaseName", json_text(binding, "name", ""));
    json_merge(reader.variables, json_member(binding, "variables"));
    project->before = g_ptr_array_new();
    project->after = g_ptr_array_new();
    JSON_EACH_ITEM (file, json_member(settings, "before")) {
        TRY(read_file(&reader, json_object_get_string(file), project->before, err));
    }
    g_autoptr(GPtrArray) files = deploy_list_files(settings);
    for (guint i = 0; i < files->len; i++) {
        TRY(read_file(&reader, files->pdata[i], scripts, err));
    }
    JSON_EACH_ITEM (file, json_member(settings, "after")) {
        TRY(read_file(&reader, json_object_get_string(file), project->after, err));
    }
    project->fingerprint = g_strdup(g_checksum_get_string(digest));
    return WEFT_OK;
}

static const char *object_key(deploy_project *project, const char *space, const tsql_name *name) {
    g_autofree char *key = g_strdup_printf("%s %s.%s", space, name->schema ? name->schema : "dbo",
                                           name->object ? name->object : "");
    g_autofree char *lower = g_utf8_strdown(key, -1);
    return keep_text(project, lower);
}

static deploy_step classify(deploy_project *project, const tsql_statement *syntax) {
    static const struct {
        deploy_stage stage;
        const char *space;
    } kinds[TSQL_OTHER + 1] = {
        [TSQL_CREATE_PRINCIPAL] = {STAGE_PRINCIPAL, "principal"},
        [TSQL_CREATE_SCHEMA] = {STAGE_SCHEMA, "schema"},
        [TSQL_CREATE_TYPE] = {STAGE_SCHEMA, "type"},
        [TSQL_CREATE_EXTERNAL] = {STAGE_SCHEMA, "external"},
        [TSQL_CREATE_SEQUENCE] = {STAGE_OBJECT, "object"},
        [TSQL_CREATE_SYNONYM] = {STAGE_OBJECT, "object"},
        [TSQL_CREATE_TABLE] = {STAGE_OBJECT, "object"},
        [TSQL_CREATE_EXTERNAL_TABLE] = {STAGE_OBJECT, "object"},
        [TSQL_ALTER_TABLE] = {STAGE_TABLE_PART, "object"},
        [TSQL_CREATE_INDEX] = {STAGE_TABLE_PART, "object"},
        [TSQL_CREATE_VIEW] = {STAGE_MODULE, "object"},
        [TSQL_CREATE_FUNCTION] = {STAGE_MODULE, "object"},
        [TSQL_CREATE_PROCEDURE] = {STAGE_MODULE, "object"},
        [TSQL_CREATE_TRIGGER] = {STAGE_MODULE, "object"},
    };
    const char *space = kinds[syntax->kind].space;
    bool switches = syntax->kind == TSQL_ALTER_TABLE && !syntax->table && !syntax->options;
    if (!space || switches) {
        return (deploy_step){syntax, .stage = STAGE_REST};
    }
    space = syntax->kind == TSQL_CREATE_EXTERNAL ? syntax->text : space;
    return (deploy_step){syntax, NULL, kinds[syntax->kind].stage,
                         object_key(project, space, &syntax->name)};
}

static deploy_step *add_step(deploy_project *project, deploy_step step) {
    deploy_step *copy = (void *)arena_copy(&project->memory, &step, sizeof step);
    g_ptr_array_add(project->steps, copy);
    return copy;
}

// Tables may refer to one another, so each foreign key becomes an ALTER TABLE of its own.
static void split_foreign_keys(deploy_project *project, const deploy_step *step) {
    tsql_table *table = step->syntax->table;
    for (tsql_constraint **link = table ? &table->constraints : NULL; link && *link;) {
        tsql_constraint *key = *link;
        if (key->kind != TSQL_FOREIGN_KEY) {
            link = &key->next;
            continue;
        }
        *link = g_steal_pointer(&key->next);
        tsql_statement *alter = ARENA_NEW(&project->memory, tsql_statement, 1);
        *alter = (tsql_statement){TSQL_ALTER_TABLE,
                                  key->place,
                                  step->syntax->source,
                                  step->syntax->name,
                                  .text = "ADD",
                                  .table = ARENA_NEW(&project->memory, tsql_table, 1),
                                  .no_check = step->syntax->no_check};
        alter->table->constraints = key;
        add_step(project, (deploy_step){alter, step->file, STAGE_FOREIGN_KEY, step->key});
    }
}

static void add_statement(deploy_project *project, const tsql_statement *syntax, const char *file) {
    deploy_step *step = add_step(project, classify(project, syntax));
    step->file = file;
    if (step->key) {
        json_object *earlier = json_member(project->definitions, step->key);
        g_autofree char *text =
            g_strdup_printf("%s%.*s", earlier ? json_object_get_string(earlier) : "",
                            (int)syntax->source.length, syntax->source.data);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        json_set_text(project->definitions, step->key, digest);
        split_foreign_keys(project, step);
    }
}

typedef struct {
    deploy_project *project;
    GHashTable *creators; // Keys to steps.
    GPtrArray *ordered;
} step_sorter;

static void place_step(step_sorter *sorter, deploy_step *step);

static void need(step_sorter *sorter, const char *space, const tsql_name *name) {
    place_step(sorter,
               g_hash_table_lookup(sorter->creators, object_key(sorter->project, space, name)));
}

static void need_source(void *sorter, const tsql_source *source) {
    need(sorter, "object", &source->name);
}

static void need_callee(void *sorter, const tsql_expression *node) {
    if ((node->kind == TSQL_CALL && node->name.schema) || node->kind == TSQL_NEXT_VALUE) {
        need(sorter, "object", &node->name);
    }
}

// A procedure or a trigger finds its names when it runs.
static void place_step(step_sorter *sorter, deploy_step *step) {
    if (!step || step->is_visited) {
        return;
    }
    step->is_visited = true;
    const tsql_statement *syntax = step->syntax;
    if (syntax->kind != TSQL_CREATE_PROCEDURE && syntax->kind != TSQL_CREATE_TRIGGER) {
        tsql_visit_statement(syntax, &(tsql_visitor){NULL, need_source, need_callee, sorter});
    }
    need(sorter, "object", &syntax->other_name);
    g_ptr_array_add(sorter->ordered, step);
}

// Schemas come before the types in them, a master key before a credential, and so on.
static int compare_steps(const void *left_pointer, const void *right_pointer) {
    const deploy_step *left = *(deploy_step *const *)left_pointer;
    const deploy_step *right = *(deploy_step *const *)right_pointer;
    if (left->stage != right->stage || left->stage != STAGE_SCHEMA) {
        return (int)left->stage - (int)right->stage;
    }
    if (left->syntax->kind != TSQL_CREATE_EXTERNAL || right->syntax->kind != TSQL_CREATE_EXTERNAL) {
        return (int)left->syntax->kind - (int)right->syntax->kind;
    }
    int masters = (*right->syntax->text == 'M') - (*left->syntax->text == 'M');
    return masters ? masters : strcmp(left->syntax->text, right->syntax->text);
}

static weft_status order_steps(deploy_project *project, weft_error *err) {
    g_autoptr(GHashTable) creators = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_sort(project->steps, compare_steps);
    for (guint i = 0; i < project->steps->len; i++) {
        deploy_step *step = project->steps->pdata[i];
        if (!step->key || step->stage == STAGE_TABLE_PART || step->stage == STAGE_FOREIGN_KEY) {
            continue;
        }
        const deploy_step *twin = g_hash_table_lookup(creators, step->key);
        if (twin) {
            error_describe(err, WEFT_INVALID, "the project defines '%s' twice; it is also in %s",
                           step->syntax->name.object, twin->file);
            return error_at(err, step->file, step->syntax->place.line, 0);
        }
        g_hash_table_insert(creators, (char *)step->key, step);
    }
    step_sorter sorter = {project, creators, g_ptr_array_new()};
    for (guint i = 0; i < project->steps->len; i++) {
        place_step(&sorter, project->steps->pdata[i]);
    }
    g_ptr_array_unref(project->steps);
    project->steps = sorter.ordered;
    return WEFT_OK;
}

weft_status deploy_plan(deploy_project *project, const GPtrArray *scripts, weft_error *err) {
    project->steps = g_ptr_array_new();
    project->definitions = json_object_new_object();
    for (guint i = 0; i < scripts->len; i++) {
        const warehouse_script *script = scripts->pdata[i];
        tsql_batch *batch = NULL;
        TRY(procedure_parse_script(script, &project->memory, &batch, err));
        for (; batch; batch = batch->next) {
            for (const tsql_statement *each = batch->statements; each; each = each->next) {
                add_statement(project, each, script->file);
            }
        }
    }
    return order_steps(project, err);
}
