// Copy's REST source: asks for page after page, as the pagination rules say.
#include "net/rest_rules.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    rest_client client;
    rest_paging paging;
    const char *first_url;
    char *body;
    char *url;           // The next page's, before the rules' values are put in.
    GPtrArray *values;   // Each rule's value for the next page, or NULL.
    GHashTable *visited; // Hashes of the requests so far.
    char *address;
    bool is_done;
} rest_pager;

static bool is_past_end(const rest_rule *rule) {
    return rule->has_end && (rule->step > 0 ? rule->next > rule->end : rule->next < rule->end);
}

static void set_value(rest_pager *pager, guint index, char *value) {
    g_free(pager->values->pdata[index]);
    pager->values->pdata[index] = value;
}

static weft_status check_placeholder(const rest_pager *pager, const rest_rule *rule,
                                     weft_error *err) {
    g_autofree char *headers = json_to_text(pager->client.headers, JSON_COMPACT);
    if (!strstr(pager->url, rule->name) && !strstr(headers, rule->name) &&
        !strstr(pager->body, rule->name)) {
        return error_set(err, WEFT_INVALID,
                         "a pagination rule sets %s, which is not in the address, the headers or "
                         "the body, so every page would be the same",
                         rule->name);
    }
    return WEFT_OK;
}

static weft_status read_settings(rest_pager *pager, const json_object *settings, weft_error *err) {
    TRY(rest_client_init(&pager->client, settings, "GET", err));
    TRY(rest_parse_rules(json_member(settings, "paginationRules"), &pager->paging, err));
    for (guint i = 0; i < pager->paging.rules->len; i++) {
        const rest_rule *rule = pager->paging.rules->pdata[i];
        g_ptr_array_add(pager->values,
                        rule->is_range ? g_strdup_printf("%" PRId64, rule->next) : NULL);
        pager->is_done |= rule->is_range && is_past_end(rule);
        if (rule->effect == SETS_PLACEHOLDER) {
            TRY(check_placeholder(pager, rule, err));
        }
        // Links are the rule only where no other rule makes the next request.
        pager->paging.follows_links &= rule->effect == ENDS;
    }

    return WEFT_OK;
}

static void set_parameter(GString *url, const char *name, const char *escaped_value) {
    size_t path_length = strcspn(url->str, "?");
    g_auto(GStrv) pairs = g_strsplit(url->str + MIN(path_length + 1, url->len), "&", -1);
    g_string_append_c(g_string_truncate(url, path_length), '?');
    for (char **pair = pairs; *pair; pair++) {
        g_autofree char *its_name =
            g_uri_unescape_segment(*pair, *pair + strcspn(*pair, "="), NULL);
        if (**pair && g_strcmp0(its_name, name) != 0) {
            g_string_append_printf(url, "%s&", *pair);
        }
    }
    g_string_append_uri_escaped(url, name, "$", FALSE);
    g_string_append_printf(url, "=%s", escaped_value);
}

static void set_header(json_object *headers, const char *name, const char *value) {
    JSON_EACH_MEMBER (header, headers) {
        name = g_ascii_strcasecmp(JSON_NAME(header), name) == 0 ? JSON_NAME(header) : name;
    }
    json_set_text(headers, name, value);
}

static void fill_placeholder(const char *name, const char *value, json_object *headers,
                             GString *body) {
    JSON_EACH_MEMBER (header, headers) {
        g_autofree char *template = value_text(JSON_VALUE(header));
        g_autoptr(GString) filled = g_string_new(template);
        if (g_string_replace(filled, name, value, 0) > 0) {
            json_set_text(headers, JSON_NAME(header), filled->str);
        }
    }
    g_autoptr(GString) quoted = g_string_new(NULL);
    json_write_string(quoted, value, strlen(value));
    g_string_replace(body, name, g_string_truncate(quoted, quoted->len - 1)->str + 1, 0);
}

static void apply_rules(const rest_pager *pager, GString *url, json_object *headers,
                        GString *body) {
    for (guint i = 0; i < pager->paging.rules->len; i++) {
        const rest_rule *rule = pager->paging.rules->pdata[i];
        const char *value = pager->values->pdata[i];
        g_autofree char *escaped = g_uri_escape_string(value ? value : "", NULL, FALSE);
        if (rule->effect == SETS_PLACEHOLDER) {
            g_string_replace(url, rule->name, escaped, 0);
            fill_placeholder(rule->name, value ? value : "", headers, body);
        } else if (rule->effect == SETS_QUERY && value) {
            set_parameter(url, rule->name, escaped);
        } else if (rule->effect == SETS_HEADER && value) {
            set_header(headers, rule->name, value);
        }
    }
}

static bool is_empty(const json_object *value) {
    if (json_object_is_type(value, json_type_object)) {
        return json_object_object_length(value) == 0;
    }
    return !value || (json_object_is_type(value, json_type_array) && json_count(value) == 0) ||
           (json_object_is_type(value, json_type_string) && json_object_get_string_len(value) == 0);
}

static bool condition_holds(const char *test, bool found, const json_object *value) {
    if (g_str_equal(test, "empty")) {
        return !found || is_empty(value);
    }
    if (!strchr(test, ':')) {
        return found == g_str_equal(test, "exist");
    }
    g_autofree char *text = value ? value_text(value) : g_strdup("null");
    const char *constant = strchr(test, ':') + 1;
    return found &&
           (json_object_is_type(value, json_type_string) ? g_str_equal(text, constant)
                                                         : g_ascii_strcasecmp(text, constant) == 0);
}

// The target of rel="next" in a Link header, or NULL.
static char *next_link(const net_response *response) {
    static const char pattern[] = "<([^>]*)>[^<]*?;\\s*rel\\s*=\\s*(?:\"(?:[^\"]*\\s)?)?next\\b";
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool found = g_regex_match(regex, json_text(response->headers, "Link", ""), 0, &match);
    return found ? g_match_info_fetch(match, 1) : NULL;
}

static weft_status go_to(rest_pager *pager, const char *from, const char *link, weft_error *err) {
    char *url = net_resolve_url(from, link);
    if (!url) {
        return error_set(err, WEFT_INVALID, "the link to the next page is no address");
    }
    g_free(pager->url);
    pager->url = url;
    return WEFT_OK;
}

// Works out the next request from an answer, or that there is none.
static weft_status turn_page(rest_pager *pager, const char *url, const net_response *response,
                             weft_error *err) {
    g_autoptr(json_object) body = NULL;
    bool has_next = false;
    for (guint i = 0; i < pager->paging.rules->len; i++) {
        rest_rule *rule = pager->paging.rules->pdata[i];
        if (rule->probe.steps && !body) {
            TRY(json_parse(response->body->str, response->body->len, pager->address, &body, err));
        }
        json_object *value = NULL;
        bool found = !rule->is_range && rest_probe_find(&rule->probe, response, body, &value);
        has_next |= rule->effect != ENDS;
        if (rule->effect == ENDS) {
            pager->is_done |= condition_holds(rule->name, found, value);
        } else if (rule->is_range) {
            rule->next += rule->step;
            pager->is_done |= is_past_end(rule);
            set_value(pager, i, g_strdup_printf("%" PRId64, rule->next));
        } else if (!found || is_empty(value)) {
            pager->is_done = true;
        } else if (json_first_member(value) || json_count(value) > 0) {
            return error_set(err, WEFT_INVALID,
                             "a pagination rule points at an object or an array, not at one value");
        } else {
            set_value(pager, i, value_text(value));
            TRY(rule->effect == SETS_URL ? go_to(pager, url, pager->values->pdata[i], err)
                                         : WEFT_OK);
        }
    }
    g_autofree char *link = pager->paging.follows_links ? next_link(response) : NULL;
    int64_t most = pager->paging.most_requests;
    pager->is_done |= (!has_next && !link) || g_hash_table_size(pager->visited) == most;
    return link ? go_to(pager, url, link, err) : WEFT_OK;
}

// The service would ask for ever. A cursor that stays the same for every page is legal, though, so
// it takes the same answer to the same request to prove a loop.
static bool is_repeat(rest_pager *pager, const net_request *request, const net_response *response) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_autofree char *headers = json_to_text(request->headers, JSON_COMPACT);
    g_checksum_update(sum, (const guchar *)request->url, -1);
    g_checksum_update(sum, (const guchar *)headers, -1);
    g_checksum_update(sum, request->body, (gssize)request->body_length);
    g_checksum_update(sum, (const guchar *)response->body->str, (gssize)response->body->len);
    return !g_hash_table_add(pager->visited, g_strdup(g_checksum_get_string(sum)));
}

static weft_status read_page(rest_pager *pager, net_page_receiver receive, void *data,
                             weft_error *err) {
    g_autoptr(GString) url = g_string_new(pager->url);
    g_autoptr(GString) body =
        g_string_new(g_str_equal(pager->client.method, "GET") ? "" : pager->body);
    g_autoptr(json_object) headers = json_copy(pager->client.headers);
    apply_rules(pager, url, headers, body);
    g_free(pager->address);
    pager->address = net_display_url(url->str);
    net_request request = {NULL, url->str, headers, body->str, body->len};
    g_auto(net_response) response = {0};
    TRY(rest_client_send(&pager->client, pager->first_url, &request, &response, err));

    GString *answer = response.body;
    g_string_erase(answer, 0, g_str_has_prefix(answer->str, "\xEF\xBB\xBF") ? 3 : 0);
    const char *start = answer->str + strspn(answer->str, " \t\r\n");
    pager->is_done = response.status == 204 || !*start;
    if (pager->is_done) {
        return WEFT_OK;
    }
    if (*start != '{' && *start != '[') {
        return error_set(err, WEFT_CORRUPT, "%s answered with %s, not with a JSON object or array",
                         pager->address, *start == '<' ? "HTML or XML" : "other text");
    }
    if (is_repeat(pager, &request, &response)) {
        error_describe(err, WEFT_LIMIT, "the pages go round in a circle: %s came twice",
                       pager->address);
        return error_hint(err, "add an EndCondition to the pagination rules");
    }
    if (turn_page(pager, url->str, &response, err) != WEFT_OK) {
        return error_context(err, "while looking for the page after %s", pager->address);
    }
    return receive(data, answer->str, answer->len, err);
}

static void rest_pager_clear(rest_pager *pager) {
    rest_client_clear(&pager->client);
    g_clear_pointer(&pager->paging.rules, g_ptr_array_unref);
    g_ptr_array_unref(pager->values);
    g_hash_table_unref(pager->visited);
    g_free(pager->address);
    g_free(pager->body);
    g_free(pager->url);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rest_pager, rest_pager_clear)

weft_status net_rest_read(const json_object *binding, const char *url, const json_object *settings,
                          weft_task *task, net_page_receiver receive, void *data, weft_error *err) {
    g_auto(rest_pager) pager = {
        .client = {binding, task, .interval = G_USEC_PER_SEC},
        .first_url = url,
        .body = value_text(json_member(settings, "requestBody")),
        .url = g_strdup(url),
        .values = g_ptr_array_new_with_free_func(g_free),
        .visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    TRY(read_settings(&pager, settings, err));
    while (!pager.is_done) {
        TRY(read_page(&pager, receive, data, err));
    }
    return WEFT_OK;
}
