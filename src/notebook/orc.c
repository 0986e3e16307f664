// Lends the Python environment to the ORC format, which lies below this module.
#include "notebook/notebook.h"

weft_status notebook_convert_orc(const void *options, const json_object *request, weft_task *task,
                                 weft_error *err) {
    g_autoptr(workspace) project = NULL;
    g_autoptr(json_object) nothing = NULL;
    TRY(workspace_open(options, &project, err));
    return notebook_call_python(&(python_call){project, task, PYTHON_PLAIN, "orc", request},
                                &nothing, err);
}
