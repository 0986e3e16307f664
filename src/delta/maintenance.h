// Inside the module: what vacuum and restore must agree on.
//
// A restore brings back removed files, which a vacuum may be deleting at that moment. So a vacuum
// first commits the time before which removed files are its own, and a restore both honours such
// marks and yields to any commit that it has not seen.
#pragma once
#include "delta/transaction.h"

#define VACUUM_START "VACUUM START"
#define VACUUM_CUTOFF "removedBeforeMillis"

// The decoded paths of a file and of its deletion vector's file, NULL-terminated.
GStrv maintenance_paths_of(const delta_file *file);
// The set of those paths for all of a snapshot's files.
GHashTable *maintenance_paths_in_use(const delta_snapshot *snapshot);
// When each path was last removed, as int64_t milliseconds, by the snapshot's tombstones and its
// commits from `first` on. A change file counts as removed by the commit that added it.
MUST_USE weft_status maintenance_removals(const delta_snapshot *snapshot, int64_t first,
                                          weft_task *task, GHashTable **out, weft_error *err);
