// What the readers of the three kinds of definition share.
#pragma once
#include "trigger/trigger.h"

extern const char *const trigger_weekday_names[];

// Each fills in a trigger from its `definition`. `extra` is its entry in weft.json, or NULL.
MUST_USE weft_status trigger_read_fabric(trigger *self, weft_error *err);
MUST_USE weft_status trigger_read_factory(trigger *self, const json_object *extra, weft_error *err);
MUST_USE weft_status trigger_read_configured(trigger *self, weft_error *err);
// Once all triggers are there.
MUST_USE weft_status trigger_read_dependencies(trigger *self, const GPtrArray *triggers,
                                               weft_error *err);
// The keys of an entry of weft.json that adjusts a trigger of git's.
MUST_USE weft_status trigger_check_extra(const json_object *extra, weft_error *err);

// `type` may be NULL. Takes over `parameters`.
MUST_USE weft_status trigger_add_target(trigger *self, const char *type, const char *reference,
                                        json_object *parameters, bool is_literal, weft_error *err);

// Each reads a member, by its json_path, and leaves *out as it is if that is absent.
MUST_USE weft_status trigger_read_number(const json_object *holder, const char *path,
                                         int64_t lowest, int64_t highest, int64_t *out,
                                         weft_error *err);
// The index of a word among NULL-terminated `words`, in any case.
MUST_USE weft_status trigger_read_word(const json_object *holder, const char *path,
                                       const char *const *words, int64_t *out, weft_error *err);
// Adds a bit to *out for each item of a list: a weekday's name, or a number. Negative numbers, down
// to -highest, go to *from_end unless that is NULL.
MUST_USE weft_status trigger_read_weekdays(const json_object *holder, const char *path,
                                           uint64_t *out, weft_error *err);
MUST_USE weft_status trigger_read_numbers(const json_object *holder, const char *path,
                                          int64_t highest, uint64_t *out, uint64_t *from_end,
                                          weft_error *err);
MUST_USE weft_status trigger_read_time(const json_object *holder, const char *path, GTimeZone *zone,
                                       int64_t *out, weft_error *err);
// Fails unless each of the NULL-terminated `paths` is there.
MUST_USE weft_status trigger_require(const json_object *holder, const char *const *paths,
                                     weft_error *err);
#define TRIGGER_REQUIRE(holder, err, ...)                                                          \
    trigger_require((holder), (const char *const[]){__VA_ARGS__, NULL}, (err))

// Reads a calendar's zone, which is UTC unless named, and its bounds.
MUST_USE weft_status trigger_read_bounds(trigger_calendar *calendar, const json_object *holder,
                                         const char *zone, const char *start, const char *end,
                                         weft_error *err);
// Reads `settleSeconds` and `pollSeconds`, and compiles the pattern.
MUST_USE weft_status trigger_finish_files(trigger *self, const json_object *settings,
                                          const char *pattern, weft_error *err);
// A file's path in its store, as its trigger's pattern sees it. The caller frees it.
char *trigger_file_subject(const trigger_files *files, const char *path);
