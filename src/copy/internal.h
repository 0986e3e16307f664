// What the files of copy/ share.
#pragma once
#include "copy/copy.h"
#include "engine/engine.h"

// The part of copy_plan_sink that needs only the settings.
MUST_USE weft_status copy_plan_sink_options(data_plan *plan, const json_object *settings,
                                            weft_error *err);
// An array of {name, value}.
MUST_USE weft_status copy_plan_extras(data_plan *plan, const json_object *columns, weft_error *err);
// Appends {source: {KEY: NAME}, sink: {KEY: NAME}} to a translator's `mappings`.
void copy_add_mapping(json_object *mappings, const char *source_key, const char *source,
                      const char *sink_key, const char *sink);
// After both ends are planned.
MUST_USE weft_status copy_plan_translator(data_plan *plan, const json_object *translator,
                                          weft_error *err);

// The reference to an activity's source or sink dataset, or NULL.
const json_object *copy_source_reference(const json_object *activity);
const json_object *copy_sink_reference(const json_object *activity);
// The dataset's own definition, or NULL if git has none.
const json_object *copy_dataset_definition(const workspace *project, const json_object *reference);

// After all else is planned.
MUST_USE weft_status copy_plan_load(data_plan *plan, const copy_call *call,
                                    const workspace_dataset *source, weft_error *err);
// Adds the method, the statements and the grants to what `explain` shows.
MUST_USE weft_status copy_explain_load(const workspace *project, const json_object *activity,
                                       const weft_task *task, json_object *into, weft_error *err);

MUST_USE weft_status copy_plan_activity(const copy_call *call, data_plan *plan, weft_error *err);
// Runs a plan, and describes what it did as the service would.
MUST_USE weft_status copy_execute(const data_plan *plan, weft_task *task, json_object *output,
                                  json_object *details, weft_error *err);

// An incremental table of a copy job: how far it has been copied, and how far this run will go.
typedef struct {
    char *key;
    char *reached; // NULL before the first run.
    char *goal;    // NULL if there is nothing new.
} copy_watermark;

void copy_watermark_clear(copy_watermark *watermark);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(copy_watermark, copy_watermark_clear)
// Narrows a plan's source to what is new, and has its sink commit the goal where it can.
MUST_USE weft_status copy_watermark_apply(copy_watermark *watermark, data_plan *plan,
                                          const json_object *source, weft_task *task,
                                          weft_error *err);
// After the copy, for a sink that could not.
MUST_USE weft_status copy_watermark_save(const copy_watermark *watermark, const data_plan *plan,
                                         weft_task *task, weft_error *err);
