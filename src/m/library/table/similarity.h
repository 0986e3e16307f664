// How alike two texts are, for the fuzzy joins and groups.
#pragma once
#include "m/library/table/table.h"

typedef struct {
    m_value culture;
    bool ignores_case;
    bool ignores_space;
    double threshold;
    m_value score_name; // Text, or null.
    size_t most_matches;
    m_vector mappings; // The transformation table's From and To by turns, as words.
} similarity_options;

typedef struct {
    const gunichar *letters;
    size_t length;
} similarity_spelling;

// A text as written, and as the transformation table rewrites it.
typedef struct {
    size_t count;
    struct {
        similarity_spelling sorted; // The words in order, with spaces.
        similarity_spelling joined; // As they come, without.
    } forms[2];
} similarity_text;

m_value similarity_read_options(m_session *m, m_value record, bool is_join,
                                similarity_options *out);
m_value similarity_prepare(m_session *m, const similarity_options *options, m_value text,
                           similarity_text *out);
// From 0 to 1, to two places. A score below the threshold may be given as 0.
double similarity_score(const similarity_options *options, const similarity_text *left,
                        const similarity_text *right);
