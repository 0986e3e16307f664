// For what only the embedded database can do.
#pragma once
#include "database/driver.h"
#include "warehouse/warehouse.h"

// Of a connection whose driver is `embedded_driver`.
warehouse_session *embedded_session(database *connection);
