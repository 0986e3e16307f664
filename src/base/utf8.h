// Checks UTF-8 in bulk. GLib's check takes a byte at a time, and stops at NUL.
#pragma once
#include <stddef.h>

// How many bytes at the start of `text` are valid UTF-8, in which NUL is a character like another.
size_t text_valid_length(const char *text, size_t length);
