// Who may ask: the token, and the Host and Origin that keep other sites' pages out.
#include "server/internal.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/random.h>

enum { TOKEN_BYTES = 32, SHORTEST_TOKEN = 16 };

static weft_status make_token(const char *path, weft_error *err) {
    guchar bytes[TOKEN_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes) {
        return error_from_errno(err, "cannot make a token");
    }
    g_autofree char *text = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, sizeof bytes);
    g_autoptr(GError) problem = NULL;
    return g_file_set_contents_full(path, text, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, &problem)
               ? WEFT_OK
               : error_set(err, WEFT_IO, "%s", problem->message);
}

weft_status guard_load_token(http_server *server, const char *data_folder, weft_error *err) {
    const char *path = server->token_file = g_build_filename(data_folder, "token", NULL);
    GStatBuf status = {0};
    if (g_stat(path, &status) != 0 && errno == ENOENT) {
        TRY(make_token(path, err));
    } else if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        error_describe(err, WEFT_USAGE, "other users can read the token in %s", path);
        return error_hint(err, "delete it to get a new one, or chmod 600 it");
    }
    g_autoptr(GError) problem = NULL;
    if (!g_file_get_contents(path, &server->token, NULL, &problem)) {
        return error_set(err, WEFT_IO, "%s", problem->message);
    }
    if (strlen(g_strstrip(server->token)) < SHORTEST_TOKEN) {
        error_describe(err, WEFT_USAGE, "the token in %s has fewer than %d characters", path,
                       SHORTEST_TOKEN);
        return error_hint(err, "delete it to get a new one");
    }
    return WEFT_OK;
}

const char *guard_header(const http_request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

// Hashes are compared, so the time that it takes tells nothing of the token.
static bool has_token(const http_server *server, const http_request *request) {
    static const char scheme[] = "Bearer ";
    const char *authorization = guard_header(request, "Authorization");
    const char *given = guard_header(request, "aeg-sas-key"); // As Event Grid's clients send it.
    if (authorization && g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0) {
        given = authorization + strlen(scheme);
    }
    g_autofree char *bare = g_strstrip(g_strdup(given ? given : ""));
    g_autofree char *theirs = g_compute_checksum_for_string(G_CHECKSUM_SHA256, bare, -1);
    g_autofree char *ours = g_compute_checksum_for_string(G_CHECKSUM_SHA256, server->token, -1);
    return strcmp(theirs, ours) == 0;
}

// The name in HOST[:PORT], or NULL if the text is anything else.
static char *name_in(const char *authority) {
    g_autofree char *address = g_strconcat("http://", authority, NULL);
    char *name = NULL;
    if (!strpbrk(authority, "/?#@\\% ")) {
        g_uri_split_network(address, G_URI_FLAGS_NONE, NULL, &name, NULL, NULL);
    }
    return name;
}

static bool is_named(const http_server *server, const char *name) {
    for (const char *const *host = server->options.hosts; name && host && *host; host++) {
        g_autofree char *allowed = name_in(*host);
        if (allowed && g_ascii_strcasecmp(allowed, name) == 0) {
            return true;
        }
    }
    return false;
}

// Another site can point a name of its own at this machine, but not an address.
static bool is_own_host(const http_server *server, const char *host) {
    g_autofree char *name = name_in(host);
    if (name && g_hostname_is_ip_address(name)) {
        return !server->is_loopback || g_str_has_prefix(name, "127.") || strcmp(name, "::1") == 0 ||
               is_named(server, name);
    }
    return name && (g_ascii_strcasecmp(name, "localhost") == 0 || is_named(server, name));
}

// A proxy may change the Host, so its own name counts too.
static bool is_own_origin(const http_server *server, const char *origin, const char *host) {
    const char *authority = strstr(origin, "://");
    if (!authority || !g_str_has_prefix(origin, "http")) {
        return false;
    }
    authority += strlen("://");
    g_autofree char *name = name_in(authority);
    g_autofree char *host_name = name_in(host);
    return g_ascii_strcasecmp(authority, host) == 0 ||
           (is_named(server, name) &&
            (server->options.behind_proxy || !is_named(server, host_name)));
}

unsigned guard_refuse_size(weft_error *err) {
    error_describe(err, WEFT_LIMIT, "a body may have at most %d bytes", SERVER_LARGEST_BODY);
    return MHD_HTTP_CONTENT_TOO_LARGE;
}

unsigned guard_admit(const http_server *server, const http_request *request, weft_error *err) {
    const char *host = guard_header(request, "Host");
    const char *origin = guard_header(request, "Origin");
    const char *length = guard_header(request, "Content-Length");
    if (!host || !is_own_host(server, host)) {
        error_describe(err, WEFT_DENIED, "this server does not answer to that Host");
        error_hint(err, "start it with --host NAME for each name that it is reached by");
        return MHD_HTTP_FORBIDDEN;
    }
    if (origin && !is_own_origin(server, origin, host)) {
        error_describe(err, WEFT_DENIED, "pages of another Origin may not use this server");
        return MHD_HTTP_FORBIDDEN;
    }
    if (!(request->route && request->route->is_public) && !has_token(server, request)) {
        error_describe(err, WEFT_DENIED,
                       "the request needs the header Authorization: Bearer TOKEN");
        error_hint(err, "the token is in the file 'token' of the server's data folder");
        return MHD_HTTP_UNAUTHORIZED;
    }
    return length && g_ascii_strtoull(length, NULL, 10) > SERVER_LARGEST_BODY
               ? guard_refuse_size(err)
               : 0;
}
