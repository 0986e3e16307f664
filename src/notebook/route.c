#include "notebook/route.h"

#include "notebook/notebook.h"

weft_status notebook_run_spark_query(const workspace *project, const json_object *request,
                                     weft_task *task, json_object **out, weft_error *err) {
    bool connects = g_str_has_prefix(json_text(request, "address", ""), "sc://");
    python_call call = {project, task, connects ? PYTHON_SPARK_CONNECT : PYTHON_SPARK,
                        "spark_route", request};
    return notebook_call_python(&call, out, err);
}
