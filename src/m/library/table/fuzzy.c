// Joins, groups and clusters by the similarity of text.
#include "m/library/table/similarity.h"

// A row's key cells as one text; null if they are all null.
static m_value key_text(m_session *m, m_value row, table_selection columns) {
    m_value key = M_NULL_VALUE;
    for (size_t i = 0; i < columns.count; i++) {
        M_LET(cell, table_optional(m, row.record->values[columns.indexes[i]], M_TEXT));
        if (cell.kind == M_TEXT) {
            key = key.kind == M_NULL
                      ? cell
                      : m_text_join(m_text_join(key.text, m_string(" ").text).text, cell.text);
        }
    }
    return key;
}

// The distinct keys of some rows. A null key has no forms, and is like no other.
typedef struct {
    table_buckets rows;
    similarity_text *texts;
} vocabulary;

// Also sets each row's place in `classes`.
static m_value read_vocabulary(m_session *m, const similarity_options *options, m_vector rows,
                               table_selection columns, size_t *classes, vocabulary *out) {
    m_index index = {0};
    for (size_t i = 0; i < rows.count; i++) {
        M_CHECK(m_index_add(m, &index, key_text(m, rows.items[i], columns), &classes[i]));
        table_buckets_add(&out->rows, classes[i], rows.items[i]);
    }
    out->texts = M_NEW(similarity_text, index.keys.count + 1);
    for (size_t i = 0; i < index.keys.count; i++) {
        m_value key = index.keys.items[i];
        M_CHECK(key.kind == M_NULL ? key : similarity_prepare(m, options, key, &out->texts[i]));
    }
    return M_NULL_VALUE;
}

static bool is_alike(const similarity_options *options, const similarity_text *left,
                     const similarity_text *right, double *score) {
    *score = similarity_score(options, left, right);
    return left->count > 0 && right->count > 0 && *score >= options->threshold;
}

// Orders records of a Weight and an Item, heaviest first.
static m_value sort_by_weight(m_session *m, m_vector weighed, m_vector *sorted) {
    m_criterion heaviest = {.selector = m_string("Weight"), .is_descending = true};
    return m_sort(m, &(m_ordering){1, &heaviest}, weighed, sorted);
}

static m_value weigh(double weight, size_t item) {
    return M_RECORD_OF(M_NAMES("Weight", "Item"), m_number(weight), m_number((double)item));
}

static m_value index_fuzzy_keys(m_session *m, const table_join *join, table_join_lookup *lookup) {
    vocabulary *words = M_NEW(vocabulary, 1);
    lookup->index = words;
    return read_vocabulary(m, join->options, lookup->rows, join->sides[1].key.columns,
                           lookup->classes, words);
}

static m_value with_score(const table_join *join, m_value row, m_value score) {
    if (join->score_name.kind == M_NULL) {
        return row;
    }
    return m_record_merge(row.record,
                          M_RECORD_OF(m_names_of(&join->score_name, 1, NULL), score).record);
}

// The best matches come first.
static m_value match_fuzzy_keys(m_session *m, const table_join *join, table_join_lookup *lookup,
                                m_value row, m_vector *matches) {
    const similarity_options *options = join->options;
    const vocabulary *words = lookup->index;
    similarity_text text = {0};
    M_LET(key, key_text(m, row, join->sides[0].key.columns));
    M_CHECK(key.kind == M_NULL ? key : similarity_prepare(m, options, key, &text));
    m_vector found = {0};
    for (size_t i = 0; i < words->rows.count; i++) {
        double score = 0;
        M_CHECK(m_poll(m));
        if (is_alike(options, &text, &words->texts[i], &score)) {
            m_vector_add(&found, weigh(score, i));
        }
    }
    M_CHECK(sort_by_weight(m, found, &found));
    for (size_t i = 0; i < found.count; i++) {
        const m_value *weighed = found.items[i].record->values;
        size_t number = (size_t)weighed[1].real;
        m_vector rows = words->rows.buckets[number];
        for (size_t j = 0; j < rows.count && matches->count < options->most_matches; j++) {
            m_vector_add(matches, with_score(join, rows.items[j], weighed[0]));
            lookup->is_matched[number] = true;
        }
    }
    return M_NULL_VALUE;
}

// The variant is whether the join is nested.
static m_value fuzzy_join(const m_call *call) {
    const m_value *rest = call->arguments + 4 + call->variant;
    similarity_options *options = M_NEW(similarity_options, 1);
    table_join *join = M_COPY(table_join, .kind = call->variant ? JOIN_LEFT_OUTER : JOIN_INNER,
                              .options = options);
    M_CHECK(table_read_join(call, join));
    M_CHECK(table_read_choice(rest[0], JOIN_RIGHT_SEMI, "joinKind", &join->kind));
    M_CHECK(similarity_read_options(call->m, rest[1], true, options));
    join->prepare = index_fuzzy_keys;
    join->match = match_fuzzy_keys;
    join->score_name = options->score_name;
    if (join->score_name.kind == M_TEXT) {
        M_CHECK(table_append_column(join->sides[1].table,
                                    table_new_column(join->score_name, M_NULL_VALUE)));
    }
    return call->variant ? table_join_nested(join, call->arguments[4]) : table_join_flat(join);
}

typedef struct {
    table_grouping grouping; // A cluster column needs only its source and keys.
    similarity_options options;
} clustering;

typedef struct {
    m_vector rows;
    size_t *classes; // For each row.
    vocabulary words;
    size_t *leaders; // For each class, the one that stands for it.
    double *scores;  // How like that one it is.
} clusters;

// From the commonest key to the rarest, each joins the leader that it is most like, or leads.
static m_value find_clusters(m_session *m, const clustering *plan, clusters *out) {
    M_CHECK(m_table_rows(m, plan->grouping.source, &out->rows));
    out->classes = M_NEW(size_t, out->rows.count + 1);
    M_CHECK(read_vocabulary(m, &plan->options, out->rows, plan->grouping.keys, out->classes,
                            &out->words));
    size_t count = out->words.rows.count;
    m_vector weighed = {0};
    while (weighed.count < count) {
        m_vector_add(&weighed,
                     weigh((double)out->words.rows.buckets[weighed.count].count, weighed.count));
    }
    M_CHECK(sort_by_weight(m, weighed, &weighed));
    out->leaders = M_NEW(size_t, count + 1);
    out->scores = M_NEW(double, count + 1);
    size_t *chosen = M_NEW(size_t, count + 1);
    for (size_t i = 0, chosen_count = 0; i < count; i++) {
        size_t own = (size_t)weighed.items[i].record->values[1].real;
        double best = -1;
        for (size_t j = 0; j < chosen_count; j++) {
            double score = 0;
            M_CHECK(m_poll(m));
            if (is_alike(&plan->options, &out->words.texts[own], &out->words.texts[chosen[j]],
                         &score) &&
                score > best) {
                best = score;
                out->leaders[own] = chosen[j];
            }
        }
        if (best < 0) {
            out->leaders[own] = chosen[chosen_count++] = own;
        }
        out->scores[own] = best < 0 ? 1 : best;
    }
    return M_NULL_VALUE;
}

static m_value leading_row(const clusters *found, size_t row) {
    return found->words.rows.buckets[found->leaders[found->classes[row]]].items[0];
}

// A row under wider names, with its score in the last column if the options ask for one.
static m_value scored_row(const clustering *plan, const clusters *found, const m_names *names,
                          size_t index) {
    m_value row = table_copy_row(names, found->rows.items[index].record);
    if (plan->options.score_name.kind == M_TEXT) {
        row.record->values[names->count - 1] = m_number(found->scores[found->classes[index]]);
    }
    return row;
}

static m_value add_score_column(m_table *table, const similarity_options *options) {
    return options->score_name.kind == M_NULL
               ? table_value(table)
               : table_append_column(table, table_new_column(options->score_name,
                                                             m_primitive_type(M_NUMBER, true)));
}

static m_value gather_clustered(m_session *m, const m_table *table, const void *state,
                                m_vector *rows) {
    const clustering *plan = state;
    clusters found = {0};
    M_CHECK(find_clusters(m, plan, &found));
    for (size_t i = 0; i < found.rows.count; i++) {
        m_value row = scored_row(plan, &found, table->names, i);
        row.record->values[plan->grouping.source->names->count] =
            leading_row(&found, i).record->values[plan->grouping.keys.indexes[0]];
        m_vector_add(rows, row);
    }
    return M_NULL_VALUE;
}

static m_value add_fuzzy_cluster_column(const m_call *call) {
    m_table *table = call->arguments[0].table;
    clustering *plan = M_COPY(clustering, {table});
    M_CHECK(table_select(call->m, table, call->arguments[1], &plan->grouping.keys));
    M_CHECK(similarity_read_options(call->m, call->arguments[3], false, &plan->options));
    M_LET(wider, table_append_column(
                     table, table_new_column(call->arguments[2], m_primitive_type(M_TEXT, true))));
    M_LET(scored, add_score_column(wider.table, &plan->options));
    return table_gathered(scored.table->type, gather_clustered, plan);
}

// A score column lies in the tables that the aggregators get.
static m_value gather_fuzzy_groups(m_session *m, G_GNUC_UNUSED const m_table *table,
                                   const void *state, m_vector *rows) {
    const clustering *plan = state;
    clusters found = {0};
    M_CHECK(find_clusters(m, plan, &found));
    M_LET(scored, add_score_column(plan->grouping.source, &plan->options));
    table_grouping grouping = plan->grouping;
    grouping.source = scored.table;
    m_index seen = {0};
    table_buckets groups = {0};
    m_vector leaders = {0};
    for (size_t i = 0, number = 0; i < found.rows.count; i++) {
        if (!m_index_add(m, &seen, m_number((double)found.leaders[found.classes[i]]), &number)
                 .logical) {
            m_vector_add(&leaders, leading_row(&found, i));
        }
        table_buckets_add(&groups, number, scored_row(plan, &found, scored.table->names, i));
    }
    for (size_t i = 0; i < leaders.count; i++) {
        m_vector_add(rows, table_group_row(&grouping, leaders.items[i], groups.buckets[i]));
    }
    return M_NULL_VALUE;
}

static m_value fuzzy_group(const m_call *call) {
    clustering *plan = M_NEW(clustering, 1);
    M_CHECK(table_read_grouping(call, &plan->grouping));
    M_CHECK(similarity_read_options(call->m, call->arguments[3], false, &plan->options));
    return table_gathered(plan->grouping.type, gather_fuzzy_groups, plan);
}

#define SIDES "(table1 as table, key1 as any, table2 as table, key2 as any, "
#define JOIN_OPTIONS                                                                               \
    "optional joinKind as nullable number, optional joinOptions as nullable record) as table"

const m_builtin table_fuzzy_builtins[] = {
    {"Table.FuzzyJoin", SIDES JOIN_OPTIONS, fuzzy_join},
    {"Table.FuzzyNestedJoin", SIDES "newColumnName as text, " JOIN_OPTIONS, fuzzy_join,
     .variant = true},
    {"Table.FuzzyGroup",
     "(table as table, key as any, aggregatedColumns as list, optional options as nullable record) "
     "as table",
     fuzzy_group},
    {"Table.AddFuzzyClusterColumn",
     "(table as table, columnName as text, newColumnName as text, optional options as nullable "
     "record) as table",
     add_fuzzy_cluster_column},
    {NULL},
};
