// What the scheduler and an activity know of each other. An activity is a file of activities/ and a
// row of the table in registry.c.
#pragma once
#include "workspace/workspace.h"

// One attempt of one activity.
typedef struct {
    const workspace *project;
    const workspace_item *pipeline;
    const char *name;
    // The whole activity, with typeProperties, inputs, outputs and its connection evaluated.
    const json_object *definition;
    const json_object *input; // Its typeProperties.
    const expr_scope *scope;
    weft_task *task;
    // The same in every attempt and every rerun of this activity in this iteration of this run.
    const char *commit_key;
    // An earlier attempt may have written without the history learning of it.
    bool outcome_unknown;
    // The activity fills these; both start as empty objects.
    json_object *output;    // In the service's shape.
    json_object *details;   // What weft adds.
    const char *error_code; // The service's code for a failure, if the activity knows it.
    struct run_step *step;  // For control activities: see run.h.
} activity_call;

typedef weft_status activity_function(activity_call *call, weft_error *err);

activity_function activity_copy, activity_lookup, activity_copy_job, activity_script,
    activity_stored_procedure, activity_lakehouse_maintenance, activity_refresh_dataflow,
    activity_execute_data_flow;
activity_function activity_fabric_notebook, activity_synapse_notebook, activity_spark_job,
    activity_databricks_notebook, activity_databricks_python;
