// Brings a database up to date with git: its SQL project, and the `setup` scripts of a new one.
#pragma once
#include "warehouse/session.h"

// Quick once this process has done it for the database.
MUST_USE weft_status deploy_database(warehouse_session *session, weft_error *err);
// If an error names an object that deployment left out, says why, and makes it WEFT_UNSUPPORTED.
void deploy_explain_absence(const warehouse_session *session, weft_error *err);
