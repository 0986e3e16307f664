// Runs pipelines: the scheduler and its activities.
#pragma once
#include "workspace/workspace.h"

// What weft knows of a type of activity.
typedef struct {
    const char *name;    // As the service spells it.
    const char *summary; // One line, for the reference.
    bool runnable;       // If not, it fails by name unless it is mocked.
    bool container;      // It holds other activities: see pipeline_inner_activities.
    bool loop;           // ForEach or Until.
    bool external;       // It reaches outside the run: data, a server or compute.
    // The members of typeProperties that the service insists on, between spaces; or NULL.
    const char *required;
} pipeline_activity_type;

// Finds a type without regard to case. NULL if weft has never heard of it.
const pipeline_activity_type *pipeline_find_activity_type(const char *name);

// Calls `visit` for each list of activities directly inside a container. `pointer` is the list's
// JSON pointer from the container, such as "/typeProperties/cases/0/activities".
typedef void (*pipeline_list_visitor)(void *data, const json_object *list, const char *pointer);
void pipeline_inner_activities(const json_object *activity, pipeline_list_visitor visit,
                               void *data);

// The mock that weft.json holds for an activity, or NULL.
const json_object *pipeline_find_mock(const workspace *project, const workspace_item *pipeline,
                                      const json_object *activity);
