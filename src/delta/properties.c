// Table properties: reading them, and checking those that a user sets.
#include "delta/log.h"

#include <string.h>

const char *property_text(const json_object *properties, const char *name, const char *fallback) {
    json_object *value = json_member(properties, name);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : fallback;
}

int64_t property_integer(const json_object *properties, const char *name, int64_t fallback) {
    json_object *value = json_member(properties, name);
    if (json_object_is_type(value, json_type_int)) {
        return json_object_get_int64(value);
    }
    gint64 number = 0;
    const char *text = property_text(properties, name, "");
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &number, NULL) ? number
                                                                                   : fallback;
}

bool property_flag(const json_object *properties, const char *name, bool fallback) {
    const char *text = property_text(properties, name, NULL);
    return text ? g_ascii_strcasecmp(text, "true") == 0 : fallback;
}

void property_set_integer(json_object *properties, const char *name, int64_t number) {
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    json_set_text(properties, name, text);
}

// The milliseconds in a unit, singular or plural; or -1.
static int64_t unit_length(const char *word) {
    static const struct {
        const char *name;
        int64_t milliseconds;
    } units[] = {
        {"microsecond", 0},
        {"millisecond", 1},
        {"second", 1000},
        {"minute", 60000},
        {"hour", MILLISECONDS_PER_HOUR},
        {"day", MILLISECONDS_PER_DAY},
        {"week", 7 * MILLISECONDS_PER_DAY},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(word, units[i].name, length) == 0 &&
            (!word[length] || strcmp(word + length, "s") == 0)) {
            return units[i].milliseconds;
        }
    }
    return -1;
}

// interval = ["interval"] (count unit)+
static bool read_interval(const char *text, int64_t *milliseconds) {
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) words = g_regex_split_simple("\\s+", g_strstrip(lower), 0, 0);
    char **first = words + (g_strcmp0(words[0], "interval") == 0);
    *milliseconds = 0;
    for (char **word = first; *word; word += 2) {
        gint64 count = 0;
        if (!word[1] || unit_length(word[1]) < 0 ||
            !g_ascii_string_to_signed(word[0], 10, 0, INT32_MAX, &count, NULL) ||
            __builtin_add_overflow(*milliseconds, count * unit_length(word[1]), milliseconds)) {
            return false;
        }
    }
    return *first != NULL;
}

weft_status property_duration(const json_object *properties, const char *name, int64_t fallback,
                              int64_t *out, weft_error *err) {
    const char *text = property_text(properties, name, NULL);
    *out = fallback;
    if (text && !read_interval(text, out)) {
        return error_set(err, WEFT_INVALID,
                         "the table property %s is '%s', not an interval such as 'interval 7 days'",
                         name, text);
    }
    return WEFT_OK;
}

weft_status property_retention(const json_object *properties, int64_t *out, weft_error *err) {
    return property_duration(properties, "delta.deletedFileRetentionDuration",
                             7 * MILLISECONDS_PER_DAY, out, err);
}

#define FLAG "true|false"
#define COUNT "[1-9][0-9]{0,8}"

// The properties under "delta." that a user may set. A name that ends in a dot is a prefix.
static const struct {
    const char *name;
    const char *pattern; // NULL for an interval.
    const char *wording;
} known_properties[] = {
    {"delta.appendOnly", FLAG, "true or false"},
    {"delta.autoOptimize.autoCompact", FLAG, "true or false"},
    {"delta.autoOptimize.optimizeWrite", FLAG, "true or false"},
    {"delta.checkpoint.writeStatsAsJson", FLAG, "true or false"},
    {"delta.checkpoint.writeStatsAsStruct", FLAG, "true or false"},
    {"delta.checkpointInterval", COUNT, "a number above 0"},
    {"delta.checkpointPolicy", "classic|v2", "classic or v2"},
    {MAPPING_MODE, "none|name|id", "none, name or id"},
    {"delta.constraints.", ".+", "a condition in Spark SQL"},
    {"delta.dataSkippingNumIndexedCols", "-1|0|" COUNT, "a number, or -1 for all"},
    {"delta.dataSkippingStatsColumns", ".+", "a list of columns"},
    {"delta.deletedFileRetentionDuration"},
    {"delta.enableChangeDataFeed", FLAG, "true or false"},
    {"delta.enableDeletionVectors", FLAG, "true or false"},
    {"delta.enableExpiredLogCleanup", FLAG, "true or false"},
    {"delta.enableInCommitTimestamps", FLAG, "true or false"},
    {"delta.enableTypeWidening", FLAG, "true or false"},
    {"delta.feature.", "supported|enabled", "supported"},
    {"delta.isolationLevel", "Serializable", "Serializable"},
    {"delta.logRetentionDuration"},
    {"delta.parquet.vorder.enabled", FLAG, "true or false"},
    {"delta.setTransactionRetentionDuration"},
    {"delta.targetFileSize", "[1-9][0-9]{0,11}([kKmMgG]?[bB]?)", "a size such as 256mb"},
};

static weft_status set_known(json_object *configuration, size_t index, const char *rest,
                             const char *value, weft_error *err) {
    const char *pattern = known_properties[index].pattern;
    g_autofree char *name = g_strconcat(known_properties[index].name, rest, NULL);
    g_autofree char *lower = g_ascii_strdown(value, -1);
    json_set_text(configuration, name, pattern && strcmp(pattern, FLAG) == 0 ? lower : value);
    if (!pattern) {
        int64_t duration = 0;
        return property_duration(configuration, name, 0, &duration, err);
    }
    g_autofree char *whole = g_strdup_printf("\\A(%s)\\z", pattern);
    if (!g_regex_match_simple(whole, property_text(configuration, name, ""), G_REGEX_DOTALL, 0)) {
        return error_set(err, WEFT_INVALID, "the table property %s takes %s, not '%s'", name,
                         known_properties[index].wording, value);
    }
    return WEFT_OK;
}

weft_status property_set(json_object *configuration, const char *name, const char *value,
                         weft_error *err) {
    if (!g_utf8_validate(name, -1, NULL) || !g_utf8_validate(value, -1, NULL)) {
        return error_set(err, WEFT_INVALID, "a table property is not UTF-8 text");
    }
    if (g_ascii_strncasecmp(name, "delta.", strlen("delta.")) != 0) {
        json_set_text(configuration, name, value);
        return WEFT_OK;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(known_properties); i++) {
        const char *known = known_properties[i].name;
        size_t length = strlen(known);
        if (g_ascii_strncasecmp(name, known, length) == 0 &&
            (known[length - 1] == '.') == (name[length] != '\0')) {
            return set_known(configuration, i, name + length, value, err);
        }
    }
    return error_set(err, WEFT_UNSUPPORTED, "weft cannot set the table property %s", name);
}
