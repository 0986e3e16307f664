// A project as git holds it, in any layout, with its weft.json and its data folder.
// Read-only once open, so threads may share it.
#pragma once
#include "base/json.h"
#include "expr/expr.h"
#include "storage/storage.h"

typedef struct workspace workspace;

typedef struct {
    const char *folder;        // NULL for the current one.
    const char *config;        // NULL for weft.json in the folder, if there is one.
    const char *environment;   // May be NULL.
    const char *data;          // NULL for the default.
    bool config_may_be_absent; // For `init`, which writes it.
} workspace_options;

// A definition that does not parse does not fail this: its item carries the error.
MUST_USE weft_status workspace_open(const workspace_options *options, workspace **out,
                                    weft_error *err);
// The same items with another data folder, and with `overrides`, which has the shape of weft.json
// and paths from `base_folder`, laid over the configuration. Close it before the original.
MUST_USE weft_status workspace_derive(const workspace *original, const json_object *overrides,
                                      const char *base_folder, const char *data, workspace **out,
                                      weft_error *err);
void workspace_close(workspace *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace, workspace_close)

// Absolute paths. The data folder need not exist yet, nor the configuration file.
const char *workspace_folder(const workspace *project);
const char *workspace_data_folder(const workspace *project);
const char *workspace_config_file(const workspace *project);
// Makes the data folder, or checks that it is this environment's. Call it before writing there.
MUST_USE weft_status workspace_prepare_data(const workspace *project, weft_error *err);

typedef enum { SERVICE_FABRIC, SERVICE_FACTORY, SERVICE_SYNAPSE } workspace_service;

typedef struct {
    char *name;
    // Fabric's type (DataPipeline, Lakehouse, Notebook, CopyJob, VariableLibrary...), which
    // pipelines and notebooks of every service have; else Dataset, LinkedService, Trigger,
    // MappingDataFlow, Factory and so on. A .pq file outside a dataflow is a Query.
    char *type;
    char *id; // The logical id; NULL outside Fabric.
    workspace_service service;
    char *folder;            // Absolute; NULL unless the item is a folder.
    char *file;              // The definition, from the workspace's folder.
    json_object *definition; // Its `properties`; NULL if it has none or did not load.
    char *pointer;           // The JSON pointer of `definition` in `file`.
    json_object *schedules;  // Fabric's .schedules, or NULL.
    char *root;              // Its factory's folder or its ARM template, from the workspace's.
    bool from_template;
    weft_error load_error;
} workspace_item;

// An array of workspace_item.
const GPtrArray *workspace_items(const workspace *project);
// Whether an item is of a type that can be run.
bool workspace_is_runnable(const workspace_item *item);
// The workspace as one item sees it. A repository may hold several factories, or one and its ARM
// export: names and global parameters then mean the nearest. It lasts as long as `project`.
const workspace *workspace_around(const workspace *project, const workspace_item *item);
// Finds an item of `type` (NULL for any) by id, as the Contract says, by name, as NAME.Type or by
// its file; then by `name_beside`, which may be NULL. Fails with the item's own error if it did not
// load, and with WEFT_USAGE if the name is ambiguous.
MUST_USE weft_status workspace_find(const workspace *project, const char *type,
                                    const char *reference, const char *name_beside,
                                    const workspace_item **out, weft_error *err);

// The item of a file of M, which may lie anywhere. Unless it is a dataflow's, *out is `loose`,
// which needs no freeing.
MUST_USE weft_status workspace_find_query_file(const workspace *project, const char *path,
                                               workspace_item *loose, const workspace_item **out,
                                               weft_error *err);
// The same if `reference` is the path of a .pq or .m file, and else workspace_find of any type.
MUST_USE weft_status workspace_find_or_file(const workspace *project, const char *reference,
                                            workspace_item *loose, const workspace_item **out,
                                            weft_error *err);

// The workspace's name: its factory's, or its folder's.
const char *workspace_name(const workspace *project);
// Names to values, with those of weft.json laid over them. The caller owns it.
json_object *workspace_global_parameters(const workspace *project);
// Aliases to values, for a pipeline's `libraryVariables`.
MUST_USE weft_status workspace_library_variables(const workspace *project,
                                                 const json_object *declared, json_object **out,
                                                 weft_error *err);

// A top-level key of weft.json in the chosen environment, such as "mocks", or NULL.
const json_object *workspace_setting(const workspace *project, const char *key);
// A path or URL of weft.json made absolute, with ${env:NAME} read. A target that begins
// NAME.Lakehouse/ lies in the data folder. The caller frees it.
MUST_USE weft_status workspace_resolve_path(const workspace *project, const char *path,
                                            bool is_target, char **out, weft_error *err);
// Where `urls` sends an address: another URL, a local path, or a copy of the same address.
MUST_USE weft_status workspace_route(const workspace *project, const char *address, char **out,
                                     weft_error *err);

// The entry of `connections` for a name, an id, an alias, an activity type or a URL that begins
// with a key; *out is NULL if there is none. Variables are read, credentials are marked secret,
// and "path" is absolute, and is present for a `folder` or an `outbox`. The caller owns it.
MUST_USE weft_status workspace_binding(const workspace *project, const char *key, json_object **out,
                                       weft_error *err);

// The binding of what `name` means where SQL is to run: a connection, a database of git's, or one
// that the data folder holds. *out is NULL if it is none of these. An `embedded` binding has its
// database's `name`, its `path`, and absolute paths as `setup` and any `project`.
MUST_USE weft_status workspace_database(const workspace *project, const char *name,
                                        json_object **out, weft_error *err);
// A Warehouse, an SQLDatabase, or an SqlProject, which is a folder with a .sqlproj file.
bool workspace_is_database(const workspace_item *item);
// What a .sqlproj file says, or the defaults for a folder that has none: {folder, collation,
// flavour, variables}, and lists of patterns from that folder: include, exclude, before and after.
MUST_USE weft_status workspace_read_sql_project(const char *path, json_object **out,
                                                weft_error *err);

typedef struct {
    char *name;           // The linked service's name, or the connection's or item's id.
    char *service_type;   // Such as "AzureBlobFS". NULL for a bare Fabric connection id.
    json_object *service; // The linked service's typeProperties, evaluated; or NULL.
    // As workspace_binding gives it; NULL if unbound. An unbound lakehouse has
    // {"type": "folder", "path": its folder}, and an anonymous HTTP server {"type": "http", "url"}.
    json_object *binding;
    bool reads_only; // It has no line in weft.json, so it allows only a GET without credentials.
    char *lakehouse; // The name of the lakehouse that it is, or NULL.
} workspace_connection;

// The connection that an activity or a dataset names in any of the services' ways; *out is NULL if
// it names none. Expressions in `holder` are evaluated in `scope`, unless that is NULL.
MUST_USE weft_status workspace_connect(const workspace *project, const json_object *holder,
                                       const expr_scope *scope, workspace_connection **out,
                                       weft_error *err);
// A holder that names a lakehouse, a warehouse or the like by its id. The caller owns it.
json_object *workspace_item_holder(const char *type, const char *id);
// Fails with WEFT_UNBOUND, showing the line to add, unless the connection has a binding.
MUST_USE weft_status workspace_require_binding(const workspace_connection *connection,
                                               weft_error *err);
// Fails with WEFT_UNBOUND if the connection is `reads_only` and the request is no such read.
MUST_USE weft_status workspace_allow_request(const workspace_connection *connection,
                                             const char *method, const json_object *headers,
                                             weft_error *err);
// The connection's URL followed by `relative`, which may be NULL. The caller frees it.
char *workspace_connection_url(const workspace_connection *connection, const char *relative);
// The stand-in that suits a type of linked service or dataset: "folder", "tables", "replay"...
const char *workspace_stand_in_for(const char *type);
void workspace_connection_free(workspace_connection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace_connection, workspace_connection_free)

typedef struct {
    char *name; // NULL for one of Fabric's, which lie inside their activity.
    char *type;
    json_object *properties;          // Its typeProperties, evaluated; never NULL.
    json_object *schema;              // The declared columns, or NULL.
    workspace_connection *connection; // Always bound.
} workspace_dataset;

// `reference` is a DatasetReference or Fabric's `datasetSettings`, already evaluated. `scope` is
// the activity's.
MUST_USE weft_status workspace_open_dataset(const workspace *project, const json_object *reference,
                                            const expr_scope *scope, workspace_dataset **out,
                                            weft_error *err);
// Today's dataset type for the `format` in an old dataset's typeProperties, or NULL.
const char *workspace_old_format(const json_object *properties);
void workspace_dataset_free(workspace_dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace_dataset, workspace_dataset_free)

// The files that a dataset and an activity's `storeSettings` mean. Starts zeroed.
typedef struct {
    storage *store; // Rooted at the container, or at a lakehouse's Files.
    storage_selection selection;
    GStringChunk *text; // Holds the selection's strings.
} workspace_files;

MUST_USE weft_status workspace_locate_files(const workspace *project,
                                            const workspace_dataset *dataset,
                                            const json_object *store_settings, workspace_files *out,
                                            weft_error *err);
void workspace_files_clear(workspace_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(workspace_files, workspace_files_clear)

// The folder of a LakehouseTable dataset's table.
MUST_USE weft_status workspace_locate_table(const workspace *project,
                                            const workspace_dataset *dataset, storage **out,
                                            bool *is_shortcut, weft_error *err);
// The same by names, after `shortcuts`. `schema` may be NULL, and `is_shortcut` too.
MUST_USE weft_status workspace_table_store(const workspace *project, const char *lakehouse,
                                           const char *schema, const char *table, storage **out,
                                           bool *is_shortcut, weft_error *err);
// Whether git or the data folder has a lakehouse of this name.
bool workspace_has_lakehouse(const workspace *project, const char *name);
// The binding of the embedded database that reads a lakehouse's tables. The caller owns it.
json_object *workspace_sql_endpoint(const workspace *project, const char *lakehouse);
// A lakehouse's own Tables folder, which does not show its shortcuts.
MUST_USE weft_status workspace_tables_folder(const workspace *project, const char *lakehouse,
                                             storage **out, weft_error *err);
// The binding whose `url` an address lies under, or NULL: the credentials for a bare URL.
MUST_USE weft_status workspace_binding_for_address(const workspace *project, const char *address,
                                                   json_object **out, weft_error *err);
// The store that is bound to an address in a storage account or in OneLake, in any of its
// spellings, and the path there, which may have wildcards and which the caller frees. It opens
// nothing that weft.json does not name, other than a lakehouse.
MUST_USE weft_status workspace_open_storage_url(const workspace *project, const char *address,
                                                storage **out, char **path, weft_error *err);
// The address at which a server would know the root of `store`, which workspace_locate_files gave
// for the dataset. The caller frees it.
char *workspace_files_url(const workspace_dataset *dataset, const storage *store);
// The rest of a URL after the key of `connections` that it begins with, or else after its host.
const char *workspace_below_binding(const workspace *project, const char *url);
// The URL with an `http` binding's own "url" in place of that prefix. The caller frees it.
char *workspace_readdress(const workspace *project, const json_object *binding, const char *url);
// What a user typed for a table or folder: a path, a URL, Lakehouse.[schema.]table, or a path below
// NAME.Lakehouse or below a connection's name.
MUST_USE weft_status workspace_open_address(const workspace *project, const char *address,
                                            storage **out, weft_error *err);
// The same, and sets *is_shortcut if `shortcuts` led there.
MUST_USE weft_status workspace_open_table(const workspace *project, const char *address,
                                          storage **out, bool *is_shortcut, weft_error *err);

// A folder or a file of a lakehouse, such as "Files/raw", after `shortcuts`; "" is all of it.
MUST_USE weft_status workspace_open_lakehouse(const workspace *project, const char *lakehouse,
                                              const char *path, storage **out, weft_error *err);
// The name of the lakehouse with an id, or else `name_beside`; either may be NULL. The caller frees
// it.
MUST_USE weft_status workspace_lakehouse_name(const workspace *project, const char *id,
                                              const char *name_beside, char **out, weft_error *err);

// Whether a URL is a Key Vault's.
bool workspace_is_vault(const char *url);
// The `secrets` binding of the vault that a URL lies in, or NULL.
MUST_USE weft_status workspace_vault_binding(const workspace *project, const char *url,
                                             json_object **out, weft_error *err);
// A secret of such a binding, or of a vault by its URL, its name or its linked service's. The
// caller frees it.
MUST_USE weft_status workspace_read_secret(const json_object *binding, const char *name, char **out,
                                           weft_error *err);
MUST_USE weft_status workspace_secret(const workspace *project, const char *vault, const char *name,
                                      char **out, weft_error *err);
// A folder below a connection's root, or below NAME.Lakehouse, after `shortcuts`.
MUST_USE weft_status workspace_open_folder(const workspace *project, const char *connection,
                                           const char *below, storage **out, weft_error *err);
// The key of `connections` that stands for a storage account, or NULL.
const char *workspace_connection_to_account(const workspace *project, const char *account);

// Reads now the definitions that are otherwise read when they are first used, so that later edits
// do not reach this workspace. Call it before the workspace is shared.
void workspace_pin(workspace *project);
// As text_read_file, for an absolute path; or the text that was pinned.
MUST_USE weft_status workspace_read_text(const workspace *project, const char *path, char **out,
                                         weft_error *err);
// A hash of the sizes and times of weft.json and of the files that may define items, as they are
// now. It changes when opening the workspace again might give something else.
uint64_t workspace_stamp(const workspace *project);
