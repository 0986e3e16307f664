// What the Script and Stored procedure activities share.
#pragma once
#include "database/database.h"
#include "pipeline/activity.h"

// Opens the database that the activity's own connection is bound to.
MUST_USE weft_status activity_open_database(const activity_call *call, database **out,
                                            weft_error *err);
