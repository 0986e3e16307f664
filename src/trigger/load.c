// Gathers a workspace's triggers from git and weft.json, and names them.
#include "trigger/reader.h"

#include <string.h>

const char *const trigger_kind_names[] = {"Schedule", "TumblingWindow", "File", "CustomEvent"};

static void target_clear(void *target) {
    json_object_put(((trigger_target *)target)->parameters);
}

static void trigger_free(void *data) {
    trigger *self = data;
    g_free(self->name);
    error_clear(&self->fault);
    g_array_unref(self->targets);
    g_free(self->signature);
    g_clear_pointer(&self->calendar.zone, g_time_zone_unref);
    g_array_unref(self->windows.dependencies);
    g_free(self->files.connection);
    g_free(self->files.folder);
    g_clear_pointer(&self->files.pattern, g_regex_unref);
    g_free(self);
}

trigger *trigger_find(const GPtrArray *triggers, const char *name) {
    for (guint i = 0; name && i < triggers->len; i++) {
        trigger *candidate = triggers->pdata[i];
        if (g_ascii_strcasecmp(candidate->name, name) == 0) {
            return candidate;
        }
    }
    return NULL;
}

bool trigger_is_active(const trigger *self) {
    return self->enabled && self->fault.code == WEFT_OK && self->targets->len > 0;
}

// A name that is taken gets a number.
static trigger *add(GPtrArray *triggers, const workspace *project, const workspace_item *source,
                    const json_object *definition, const char *name) {
    trigger *self = g_new0(trigger, 1);
    self->name = g_strdup(name);
    for (int number = 2; trigger_find(triggers, self->name); number++) {
        g_free(self->name);
        self->name = g_strdup_printf("%s-%d", name, number);
    }
    self->project = source ? workspace_around(project, source) : project;
    self->source = source;
    self->definition = definition;
    self->file = source ? source->file : workspace_config_file(project);
    self->targets = g_array_new(FALSE, FALSE, sizeof(trigger_target));
    g_array_set_clear_func(self->targets, target_clear);
    self->windows.dependencies = g_array_new(FALSE, FALSE, sizeof(trigger_dependency));
    g_ptr_array_add(triggers, self);
    return self;
}

static const json_object *find_extra(const workspace *project, const char *name) {
    JSON_EACH_ITEM (entry, workspace_setting(project, "triggers")) {
        if (g_ascii_strcasecmp(json_text(entry, "trigger", ""), name) == 0) {
            return entry;
        }
    }
    return NULL;
}

static void apply_extra(trigger *self, const json_object *extra) {
    self->enabled = json_flag(extra, "enabled", self->enabled);
    g_auto(weft_error) problem = {0};
    if (trigger_check_extra(extra, &problem) != WEFT_OK) {
        error_at(&problem, workspace_config_file(self->project), 0, 0);
        error_move(&self->fault, &problem);
    }
}

static void add_schedules(GPtrArray *triggers, const workspace *project,
                          const workspace_item *item) {
    g_autofree char *name = g_strconcat(item->name, "-schedule", NULL);
    g_autofree char *folder = g_path_get_dirname(item->file);
    g_autofree char *file = g_build_filename(folder, ".schedules", NULL);
    const json_object *list = json_member(item->schedules, "schedules");
    bool is_damaged = g_strcmp0(item->load_error.where.file, file) == 0;
    if (is_damaged || (item->schedules && !json_object_is_type(list, json_type_array))) {
        trigger *self = add(triggers, project, item, item->schedules, name);
        self->file = g_intern_string(file);
        self->enabled = true;
        error_describe(&self->fault, WEFT_INVALID, "it needs \"schedules\", a list");
        if (is_damaged) {
            error_copy(&self->fault, &item->load_error);
        }
    }
    JSON_EACH_ITEM (entry, list) {
        trigger *self = add(triggers, project, item, entry, name);
        self->file = g_intern_string(file);
        self->fault.code = trigger_read_fabric(self, &self->fault);
        apply_extra(self, find_extra(project, self->name));
    }
}

// An ARM export repeats its factory's triggers, and must not fire them twice. The triggers of two
// factories are told apart by their folders.
static void add_factory_trigger(GPtrArray *triggers, const workspace *project,
                                const workspace_item *item) {
    const GPtrArray *items = workspace_items(project);
    bool is_shared = false;
    bool is_behind = false;
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *other = items->pdata[i];
        is_behind |= other == item;
        if (other == item || strcmp(other->type, item->type) != 0 ||
            g_ascii_strcasecmp(other->name, item->name) != 0) {
            continue;
        }
        if (item->from_template && (!other->from_template || !is_behind)) {
            return;
        }
        is_shared |= !other->from_template;
    }
    g_autofree char *name =
        is_shared ? g_strconcat(item->root, "/", item->name, NULL) : g_strdup(item->name);
    trigger *self = add(triggers, project, item, item->definition, name);
    const json_object *extra = find_extra(project, self->name);
    self->fault.code = trigger_read_factory(self, extra, &self->fault);
    apply_extra(self, extra);
}

static void add_configured(GPtrArray *triggers, const workspace *project,
                           const json_object *entry) {
    if (trigger_find(triggers, json_text(entry, "trigger", NULL))) {
        return;
    }
    g_autofree char *usual = g_strconcat(json_text(entry, "run", "trigger"),
                                         json_member(entry, "onFile") ? "-file" : "-cron", NULL);
    const char *name = json_text(entry, "name", json_text(entry, "trigger", usual));
    trigger *self = add(triggers, project, NULL, entry, name);
    self->fault.code = trigger_read_configured(self, &self->fault);
}

static bool reaches(const trigger *from, const trigger *goal, GHashTable *seen) {
    for (guint i = 0; i < from->windows.dependencies->len; i++) {
        const trigger *next =
            g_array_index(from->windows.dependencies, trigger_dependency, i).upstream;
        if (next != from &&
            (next == goal || (g_hash_table_add(seen, (void *)next) && reaches(next, goal, seen)))) {
            return true;
        }
    }
    return false;
}

static void link_windows(const GPtrArray *triggers) {
    for (guint i = 0; i < triggers->len; i++) {
        trigger *self = triggers->pdata[i];
        if (self->kind == TRIGGER_WINDOW && self->fault.code == WEFT_OK) {
            self->fault.code = trigger_read_dependencies(self, triggers, &self->fault);
        }
    }
    for (guint i = 0; i < triggers->len; i++) {
        trigger *self = triggers->pdata[i];
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        if (reaches(self, self, seen)) {
            error_describe(&self->fault, WEFT_INVALID,
                           "it and the triggers that it depends on wait for each other");
        }
    }
}

GPtrArray *trigger_load(const workspace *project) {
    GPtrArray *triggers = g_ptr_array_new_with_free_func(trigger_free);
    const GPtrArray *items = workspace_items(project);
    for (guint i = 0; i < items->len; i++) {
        const workspace_item *item = items->pdata[i];
        if (strcmp(item->type, "Trigger") == 0) {
            add_factory_trigger(triggers, project, item);
        } else {
            add_schedules(triggers, project, item);
        }
    }
    JSON_EACH_ITEM (entry, workspace_setting(project, "triggers")) {
        add_configured(triggers, project, entry);
    }
    link_windows(triggers);
    for (guint i = 0; i < triggers->len; i++) {
        trigger *self = triggers->pdata[i];
        if (self->fault.code != WEFT_OK) {
            error_at(&self->fault, self->file, 0, 0);
        } else if (!self->signature) {
            g_autofree char *text = json_to_text(self->definition, JSON_COMPACT);
            self->signature = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        }
    }
    return triggers;
}
