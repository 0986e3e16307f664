// How alike two strings are.
#include "dataflow/expression/internal.h"

enum { SOUNDEX_LENGTH = 4, LONGEST_PREFIX = 4 };

static datum levenshtein(row_call *call) {
    size_t counts[2];
    g_autofree gunichar *left = span_characters(ARGUMENT(0).text, &counts[0]);
    g_autofree gunichar *right = span_characters(ARGUMENT(1).text, &counts[1]);
    g_autofree size_t *costs = g_new(size_t, counts[1] + 1);
    for (size_t j = 0; j <= counts[1]; j++) {
        costs[j] = j;
    }
    for (size_t i = 0; i < counts[0]; i++) {
        size_t diagonal = costs[0]++;
        for (size_t j = 0; j < counts[1]; j++) {
            size_t changed = diagonal + (left[i] != right[j]);
            diagonal = costs[j + 1];
            costs[j + 1] = MIN(changed, MIN(costs[j], diagonal) + 1);
        }
    }
    return DATUM_INTEGER((int64_t)costs[counts[1]]);
}

static double jaro(const gunichar *left, size_t left_count, const gunichar *right,
                   size_t right_count) {
    size_t reach = MAX(MAX(left_count, right_count) / 2, 1) - 1;
    g_autofree bool *taken = g_new0(bool, right_count + 1);
    g_autofree gunichar *matched = g_new0(gunichar, left_count + 1);
    size_t matches = 0;
    for (size_t i = 0; i < left_count; i++) {
        for (size_t j = i > reach ? i - reach : 0; j < right_count && j <= i + reach; j++) {
            if (!taken[j] && left[i] == right[j]) {
                taken[j] = true;
                matched[matches++] = left[i];
                break;
            }
        }
    }
    size_t misplaced = 0;
    for (size_t j = 0, next = 0; j < right_count; j++) {
        misplaced += taken[j] && right[j] != matched[next++];
    }
    size_t in_order = matches - misplaced / 2;
    double found = (double)matches;
    return matches ? (found / (double)left_count + found / (double)right_count +
                      (double)in_order / found) /
                         3
                   : left_count == right_count && left_count == 0;
}

static datum jaro_winkler(row_call *call) {
    static const double threshold = 0.7;
    static const double prefix_weight = 0.1;
    size_t counts[2];
    g_autofree gunichar *left = span_characters(ARGUMENT(0).text, &counts[0]);
    g_autofree gunichar *right = span_characters(ARGUMENT(1).text, &counts[1]);
    double score = jaro(left, counts[0], right, counts[1]);
    size_t prefix = 0;
    while (score > threshold && prefix < MIN(MIN(counts[0], counts[1]), LONGEST_PREFIX) &&
           left[prefix] == right[prefix]) {
        prefix++;
    }
    return DATUM_REAL(score + (double)prefix * prefix_weight * (1 - score));
}

// A vowel, 0, parts two letters of one sound. H and W, 7, do not.
static char sound_of(char letter) {
    return g_ascii_isalpha(letter) ? "01230127022455012623017202"[g_ascii_toupper(letter) - 'A']
                                   : '0';
}

static datum soundex(row_call *call) {
    byte_span text = ARGUMENT(0).text;
    if (text.length == 0 || !g_ascii_isalpha(text.data[0])) {
        return ARGUMENT(0);
    }
    char *code = arena_copy(call->context->memory, "0000", SOUNDEX_LENGTH);
    code[0] = g_ascii_toupper(text.data[0]);
    char last = sound_of(code[0]);
    for (size_t i = 1, length = 1; i < text.length && length < SOUNDEX_LENGTH; i++) {
        char sound = sound_of(text.data[i]);
        if (sound != '7' && sound != '0' && sound != last) {
            code[length++] = sound;
        }
        last = sound == '7' ? last : sound;
    }
    return DATUM_TEXT(code, SOUNDEX_LENGTH);
}

const expression_function similarity_functions[] = {
    {"levenshtein", "(string, string) integer", "The fewest edits that make one the other.",
     levenshtein, NULL, "levenshtein($1, $2)"},
    {"jaroWinkler", "(string, string) double", "Their likeness, from 0 to 1.", jaro_winkler},
    {"soundex", "(string) string", "The code of how it sounds in English.", soundex, NULL,
     "soundex($1)"},
    {0},
};
