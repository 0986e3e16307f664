// The service's paginationRules, parsed.
#pragma once
#include "net/internal.h"

// Where in an answer a rule looks: a header, or the steps of a JSONPath into the body.
typedef struct {
    char *header;
    GPtrArray *steps; // Names, and indexes as digits.
} rest_probe;

typedef enum { SETS_URL, SETS_QUERY, SETS_HEADER, SETS_PLACEHOLDER, ENDS } rest_effect;

typedef struct {
    rest_effect effect;
    char *name; // Of the parameter or header; a placeholder with its braces; a condition's test.
    rest_probe probe;
    bool is_range; // Counts, and has no probe.
    bool has_end;
    int64_t next;
    int64_t end;
    int64_t step;
} rest_rule;

typedef struct {
    GPtrArray *rules;
    bool follows_links;    // RFC 5988.
    int64_t most_requests; // 0 for no limit.
} rest_paging;

MUST_USE weft_status rest_parse_rules(const json_object *given, rest_paging *out, weft_error *err);
// Whether the answer has what the probe looks for. *value is NULL for JSON's null.
bool rest_probe_find(const rest_probe *probe, const net_response *response, const json_object *body,
                     json_object **value);
