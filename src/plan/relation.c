// Building relations, and working out their columns.
#include "plan/relation.h"

static const data_field label_field = {.name = "", .kind = TYPE_STRING, .nullable = true};

static void *copy_array(data_plan *plan, const void *items, size_t count) {
    return count ? arena_copy(&plan->memory, items, count * sizeof(void *)) : NULL;
}

const relation_expression *relation_expression_new(data_plan *plan,
                                                   relation_expression expression) {
    relation_expression *copy = ARENA_NEW(&plan->memory, relation_expression, 1);
    *copy = expression;
    copy->arguments = copy_array(plan, expression.arguments, expression.count);
    for (size_t i = 0; i < copy->count; i++) {
        copy->can_fail |= copy->arguments[i]->can_fail;
    }
    return copy;
}

static void add_column(data_field *schema, const data_field *type, const char *name) {
    field_add(schema, field_copy_as(type, name))->nullable = true;
}

static void add_columns(data_field *schema, const data_field *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_column(schema, from->children[i], from->children[i]->name);
    }
}

bool relation_computes_columns(const relation *node) {
    return node->kind == RELATION_PROJECT || node->kind == RELATION_WINDOW ||
           node->kind == RELATION_AGGREGATE;
}

static data_field *derive_schema(const relation *node) {
    data_field *schema = schema_new();
    const data_field *input = node->inputs[0]->schema;
    if (relation_computes_columns(node)) {
        for (size_t i = 0; i < node->count; i++) {
            const relation_expression *value = node->expressions[i];
            add_column(schema, value->type,
                       value->kind == RELATION_COLUMN ? input->children[value->column]->name : "");
        }
    } else if (node->kind == RELATION_UNPIVOT) {
        add_columns(schema, input, node->key_count);
        add_column(schema, &label_field, "");
        add_column(schema, input->children[node->key_count], "");
    } else if (node->kind == RELATION_UNNEST) {
        const data_field *list = input->children[input->child_count - 1];
        add_columns(schema, input, input->child_count - 1);
        add_column(schema, list->children[0], list->name);
    } else {
        add_columns(schema, input, input->child_count);
    }
    if (node->kind == RELATION_JOIN && node->join != RELATION_ANTI && node->join != RELATION_SEMI) {
        add_columns(schema, node->inputs[1]->schema, node->inputs[1]->schema->child_count);
    }
    return schema;
}

const relation *relation_new(data_plan *plan, relation node) {
    relation *copy = ARENA_NEW(&plan->memory, relation, 1);
    *copy = node;
    copy->inputs = copy_array(plan, node.inputs, node.input_count);
    copy->expressions = copy_array(plan, node.expressions, node.count);
    if (!copy->schema) {
        copy->schema = plan_keep(plan, derive_schema(copy), (GDestroyNotify)field_free);
    }
    return copy;
}
