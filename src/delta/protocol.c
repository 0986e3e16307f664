// Table features: which a protocol has, which weft follows, and which a table needs.
#include "delta/log.h"

#include <inttypes.h>
#include <string.h>

enum { MAPPING_READER = 2, LISTING_READER = 3, DEFAULT_WRITER = 2, LISTING_WRITER = 7 };

typedef struct {
    const char *name;
    int writer_version; // The first that implies it; LISTING_WRITER if it must be listed.
    bool binds_readers;
    const char *property; // The flag that turns it on, if there is one.
    const char *refusal;  // Why weft does not write to a table that has it.
} table_feature;

// Features that are listed but not in use ask nothing of a writer. Those that show in the schema
// (variant, identity and defaults) are refused where it is read or planned.
static const table_feature features[] = {
    {"appendOnly", 2, .property = "delta.appendOnly"},
    {"invariants", 2},
    {"checkConstraints", 3},
    {"changeDataFeed", 4, .property = "delta.enableChangeDataFeed"},
    {"generatedColumns", 4},
    {"columnMapping", 5, true},
    {"identityColumns", 6},
    {"allowColumnDefaults", 7},
    {"deletionVectors", 7, true, "delta.enableDeletionVectors"},
    {"domainMetadata", 7},
    {"inCommitTimestamp", 7, .property = "delta.enableInCommitTimestamps"},
    {"timestampNtz", 7, true},
    {"typeWidening", 7, true, "delta.enableTypeWidening"},
    {"typeWidening-preview", 7, true},
    {"v2Checkpoint", 7, true},
    {"vacuumProtocolCheck", 7, true},
    {"variantType", 7, true},
    {"variantType-preview", 7, true},
    {"variantShredding", 7, true},
    {"variantShredding-preview", 7, true},
    {"rowTracking", 7, .refusal = "every row would need a stable id"},
    {"clustering", 7, .refusal = "its files must follow liquid clustering"},
    {"liquid", 7, .refusal = "its files must follow liquid clustering"},
};

static const table_feature *find_feature(const char *name) {
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        if (g_ascii_strcasecmp(features[i].name, name) == 0) {
            return &features[i];
        }
    }
    return NULL;
}

static const char *listed_name(json_object *item) {
    return json_object_is_type(item, json_type_string) ? json_object_get_string(item) : "";
}

static bool supports(const json_object *protocol, const table_feature *feature) {
    int64_t writer = json_integer(protocol, "minWriterVersion", 0);
    if (writer < LISTING_WRITER) {
        return writer >= feature->writer_version;
    }
    JSON_EACH_ITEM (item, json_member(protocol, "writerFeatures")) {
        if (find_feature(listed_name(item)) == feature) {
            return true;
        }
    }
    return false;
}

bool protocol_supports(const json_object *protocol, const char *feature_name) {
    return supports(protocol, find_feature(feature_name)) ||
           (strcmp(feature_name, "columnMapping") == 0 &&
            json_integer(protocol, "minReaderVersion", 0) == MAPPING_READER);
}

bool delta_is_enabled(const delta_snapshot *snapshot, const char *property) {
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        if (g_strcmp0(features[i].property, property) == 0 &&
            !supports(log_state_of(snapshot)->protocol, &features[i])) {
            return false;
        }
    }
    return property_flag(snapshot->configuration, property, false);
}

static weft_status check_known(const json_object *protocol, bool writing, weft_error *err) {
    const char *role = writing ? "writer" : "reader";
    int64_t version = json_integer(protocol, writing ? "minWriterVersion" : "minReaderVersion", 0);
    if (version < 1 || version > (writing ? LISTING_WRITER : LISTING_READER)) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "the table needs Delta %s version %" PRId64 ", which weft does not know",
                         role, version);
    }
    g_autoptr(GString) unknown = g_string_new(NULL);
    JSON_EACH_ITEM (item, json_member(protocol, writing ? "writerFeatures" : "readerFeatures")) {
        if (!find_feature(listed_name(item))) {
            g_string_append_printf(unknown, "%s'%s'", unknown->len ? ", " : "", listed_name(item));
        }
    }
    if (unknown->len > 0) {
        return error_set(err, WEFT_UNSUPPORTED,
                         "the table needs the Delta %s feature %s, which weft lacks", role,
                         unknown->str);
    }
    return WEFT_OK;
}

weft_status protocol_check_read(const json_object *protocol, weft_error *err) {
    return check_known(protocol, false, err);
}

weft_status protocol_check_known(const json_object *protocol, weft_error *err) {
    return check_known(protocol, true, err);
}

weft_status protocol_check_write(const json_object *protocol, weft_error *err) {
    TRY(protocol_check_known(protocol, err));
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        if (features[i].refusal && supports(protocol, &features[i])) {
            return error_set(err, WEFT_UNSUPPORTED,
                             "weft cannot write to a table with the Delta feature '%s': %s",
                             features[i].name, features[i].refusal);
        }
    }
    return WEFT_OK;
}

typedef uint64_t feature_set; // A bit for each row of `features`.

static feature_set only(const char *name) {
    return UINT64_C(1) << (find_feature(name) - features);
}

static weft_status features_asked(json_object *configuration, feature_set *asked, weft_error *err) {
    g_autoptr(json_object) properties = json_copy(configuration);
    JSON_EACH_MEMBER (member, properties) {
        const char *name = JSON_NAME(member);
        if (g_str_has_prefix(name, "delta.constraints.")) {
            *asked |= only("checkConstraints");
        } else if (g_str_has_prefix(name, "delta.feature.")) {
            const char *feature = name + strlen("delta.feature.");
            if (!find_feature(feature)) {
                return error_set(err, WEFT_UNSUPPORTED, "weft lacks the Delta feature '%s'",
                                 feature);
            }
            *asked |= only(feature);
            json_object_object_del(configuration, name);
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        if (features[i].property && property_flag(configuration, features[i].property, false)) {
            *asked |= only(features[i].name);
        }
    }
    if (strcmp(property_text(configuration, "delta.checkpointPolicy", ""), "v2") == 0) {
        *asked |= only("v2Checkpoint");
    }
    return WEFT_OK;
}

static json_object *list_features(feature_set set, bool readers_only) {
    json_object *names = json_object_new_array();
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        if (set >> i & 1 && (features[i].binds_readers || !readers_only)) {
            json_object_array_add(names, json_object_new_string(features[i].name));
        }
    }
    return names;
}

static json_object *protocol_with(const json_object *current, feature_set set) {
    int64_t reader = json_integer(current, "minReaderVersion", 1);
    int64_t writer = MAX(json_integer(current, "minWriterVersion", 0), DEFAULT_WRITER);
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        bool listed = features[i].writer_version == LISTING_WRITER;
        if (set >> i & 1) {
            writer = MAX(writer, features[i].writer_version);
        }
        if (set >> i & 1 && features[i].binds_readers) {
            reader = MAX(reader, listed ? LISTING_READER : MAPPING_READER);
        }
    }
    json_object *protocol = json_object_new_object();
    json_set_integer(protocol, "minReaderVersion", reader);
    json_set_integer(protocol, "minWriterVersion", writer);
    if (reader == LISTING_READER) {
        json_set(protocol, "readerFeatures", list_features(set, true));
    }
    if (writer == LISTING_WRITER) {
        json_set(protocol, "writerFeatures", list_features(set, false));
    }
    return protocol;
}

weft_status protocol_choose(const json_object *current, const data_field *schema,
                            json_object *configuration, json_object **out, weft_error *err) {
    feature_set needed = 0;
    TRY(features_asked(configuration, &needed, err));
    needed |= schema_holds_kind(schema, TYPE_TIMESTAMP_NTZ) ? only("timestampNtz") : 0;
    needed |= schema->children[0]->physical_name ? only("columnMapping") : 0;
    feature_set held = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++) {
        held |= supports(current, &features[i]) ? only(features[i].name) : 0;
    }
    needed &= held & only("typeWidening-preview") ? ~only("typeWidening") : ~UINT64_C(0);
    *out =
        current && !(needed & ~held) ? json_copy(current) : protocol_with(current, held | needed);
    return protocol_check_write(*out, err);
}
