// A tree of Python processes under a guard, and the requests that it makes of weft.
#pragma once
#include "database/database.h"
#include "notebook/document.h"

// --- environment.c: the cache of Python environments ---

// An interpreter with what `needs` says and with `packages`, a list of pip's arguments or NULL.
// The caller frees *out.
MUST_USE weft_status environment_prepare(const workspace *project, python_needs needs,
                                         const json_object *packages, weft_task *task, char **out,
                                         weft_error *err);
// The interpreter of an environment that sees all of `python`'s, and what pip installs too.
MUST_USE weft_status environment_extend(const char *python, const json_object *arguments,
                                        weft_task *task, char **out, weft_error *err);
// The folder of Delta Lake's jars. Fails, saying what to do, if there is no Java.
MUST_USE weft_status environment_prepare_java(const workspace *project, weft_task *task, char **out,
                                              weft_error *err);
// The folder that python/ is unpacked in.
MUST_USE weft_status environment_unpack(const char **out, weft_error *err);
// The text of a file of python/, or NULL.
const char *environment_built_in(const char *path);
// A member of weft.json's "notebooks", or else the variable of that name, or NULL.
const char *environment_setting(const workspace *project, const char *member, const char *variable);

// --- host.c ---

typedef struct notebook_host notebook_host;
typedef struct spark_server spark_server;

// What a host's requests are answered from. Everything is borrowed for as long as the host lasts.
typedef struct {
    const workspace *project; // May be NULL for one of weft's own modules.
    weft_task *task;
    const char *python;
    const char *module;
    const json_object *input;
    const char *jars;                 // May be NULL.
    const char *lakehouse;            // The default one, or NULL.
    bool maps_paths;                  // It is shown /lakehouse, and starts in a folder of its own.
    bool installs;                    // It sets up an environment, so --offline does not govern it.
    const notebook_request *notebook; // NULL unless it runs one.
    const json_object *document;
    int depth; // How many notebooks wait for it.
    notebook_printer print;
    void *print_data;
} host_options;

struct notebook_host {
    host_options options;
    weft_task *task; // Cancelled when the host stops.
    char *scratch;
    GPid guard;
    int lifeline; // Closing it ends the tree.
    int listener;
    int output_pipe;
    GThread *pump;
    GPtrArray *connections;

    GMutex lock; // Guards the fields below.
    GCond changed;
    char *lakehouse;
    json_object *answer; // {value} or {error}, once `main` has given one.
    GString *output;
    bool ended;
    spark_server *spark; // On loan, or NULL.
};

MUST_USE weft_status host_start(const host_options *options, notebook_host **out, weft_error *err);
// Waits for the tree to end or, if `stays`, only for its answer. `task` may cut the wait short.
// Fails if `main` did; `answer` then has the details.
MUST_USE weft_status host_wait(notebook_host *host, const weft_task *task, bool stays,
                               weft_error *err);
// Ends the tree, and waits for its output and its requests. It may be called twice.
void host_stop(notebook_host *host);
void host_free(notebook_host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(notebook_host, host_free)
// Starts, waits and frees. *out may be NULL.
MUST_USE weft_status host_call(const host_options *options, json_object **out, weft_error *err);
// Makes `name`, which may be NULL, what /lakehouse/default and relative paths mean.
MUST_USE weft_status host_set_lakehouse(notebook_host *host, const char *name, weft_error *err);
// A copy of that name, or NULL.
char *host_lakehouse(notebook_host *host);

// --- link.c: JSON lines over a socket, a thread for each connection ---

typedef struct {
    notebook_host *host;
    const workspace *project;
    weft_task *task;
    int socket;
    GThread *thread;
    _Atomic bool closed;
    database *database; // Its session, once it has opened one.
} host_connection;

// Sets members of `answer`.
typedef weft_status request_handler(host_connection *from, const json_object *request,
                                    json_object *answer, weft_error *err);

MUST_USE weft_status link_listen(notebook_host *host, weft_error *err);
void link_accept(notebook_host *host);
void link_close(notebook_host *host);
// Errors cross the link as {status, message, hint, file, line}.
weft_status link_read_error(const json_object *error, weft_error *err);

// requests.c
request_handler request_include, request_cell, request_run, request_install, request_secret,
    request_token, request_library, request_items, request_route, request_send;
// files.c
request_handler request_resolve, request_stat, request_list, request_copy, request_remove,
    request_removable;
// names.c
request_handler request_database, request_tables;
// sql.c
request_handler request_connect, request_execute;
// spark.c
request_handler request_spark;

// --- spark.c ---

// Gives back the Spark that a host borrowed, if any. One left in mid-work is stopped if it can be.
void spark_release(notebook_host *host, bool left_cleanly);

// --- run.c ---

// notebook_run for a notebook that `parent`, which may be NULL, starts.
MUST_USE weft_status run_notebook(const notebook_request *request, notebook_host *parent,
                                  json_object *result, weft_error *err);
