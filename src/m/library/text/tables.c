#include "m/library/text/private.h"

const m_builtin *const m_text_tables[] = {
    m_text_slices,      m_text_transforms, m_text_searches,  m_text_casings,
    m_text_conversions, m_text_encodings,  m_comparers,      m_splitters,
    m_binaries,         m_combiners,       m_lines,          m_uris,
    m_compressions,     m_binary_contents, m_binary_formats, NULL,
};
