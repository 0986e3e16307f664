// The Stored procedure activity. As in the service, it gives back none of the procedure's results.
#include "pipeline/activities/sql_connection.h"

weft_status activity_stored_procedure(activity_call *call, weft_error *err) {
    const char *name = json_text(call->input, "storedProcedureName", "");
    if (!*name) {
        return error_set(err, WEFT_INVALID, "the activity has no storedProcedureName");
    }
    g_autoptr(database) connection = NULL;
    TRY(activity_open_database(call, &connection, err));
    call->error_code = "2402";
    return database_call(connection, name, json_member(call->input, "storedProcedureParameters"),
                         err);
}
