// Power Query M, for the rest of weft.
#pragma once
#include "workspace/workspace.h"

typedef struct {
    const workspace *project; // May be NULL.
    weft_task *task;
    const char *culture; // The document's locale; NULL for en-US.
    bool no_folding;     // Interpret every step.
} m_settings;

// Evaluates an expression, and appends its value to `out` as JSON or as M source.
MUST_USE weft_status m_print_expression(const m_settings *settings, const char *file,
                                        const char *text, bool as_json, GString *out,
                                        weft_error *err);
