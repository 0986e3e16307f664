// A table's change feed: its rows with _change_type, _commit_version and _commit_timestamp.
#pragma once
#include "lakehouse/scan.h"

#define CHANGE_FEED_PROPERTY "delta.enableChangeDataFeed"
#define CHANGE_TYPE_COLUMN "_change_type"

typedef struct {
    delta_snapshot table; // What to scan the files as. It lists none itself.
    GArray *files;        // Of scan_file.
} change_feed;

// The changes from version `first` up to and including that of `last`, which it borrows.
MUST_USE weft_status changes_open(const delta_snapshot *last, int64_t first, weft_task *task,
                                  change_feed **out, weft_error *err);
void changes_close(change_feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(change_feed, changes_close)
