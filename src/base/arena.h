// Memory that is freed all at once. One thread at a time. Starts zeroed: `g_auto(arena) a = {0};`.
#pragma once
#include <glib.h>

typedef struct arena_block arena_block;

typedef struct {
    arena_block *blocks; // In use, newest first.
    arena_block *spare;  // Kept by arena_reset, so that a loop stops asking the system for memory.
    size_t bytes;        // Handed out since the last reset.
} arena;

// Aligned to 16 bytes, and not cleared.
void *arena_allocate(arena *memory, size_t size);
void *arena_allocate_zeroed(arena *memory, size_t size);
// A copy of `length` bytes, followed by a NUL.
char *arena_copy(arena *memory, const void *bytes, size_t length);
#define ARENA_NEW(memory, type, count)                                                             \
    ((type *)arena_allocate_zeroed((memory), sizeof(type) * (count)))

void arena_reset(arena *memory);
void arena_clear(arena *memory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(arena, arena_clear)
