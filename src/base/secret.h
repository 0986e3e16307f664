// Keeps secrets out of everything that weft prints or stores. Safe from any thread.
#pragma once

#define SECRET_MASK "**********"

// From now on, secret_mask hides this text wherever it appears.
void secret_remember(const char *text);
// A copy of `text` with each secret replaced by SECRET_MASK. The caller frees it.
char *secret_mask(const char *text);
