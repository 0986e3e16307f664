// For what only the embedded database can do.
#pragma once
#include "database/driver.h"
#include "warehouse/warehouse.h"

// Of a connection whose driver is `embedded_driver`.
warehouse_session *embedded_session(database *connection);
// Runs a script, and gives the client each result under names that are not empty and that differ.
MUST_USE weft_status embedded_show(database *connection, const char *sql,
                                   const warehouse_client *client, weft_error *err);
