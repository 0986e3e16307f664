#include "base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <string.h>

enum { ALIGNMENT = 16, SMALLEST_BLOCK = 4 << 10, LARGEST_SHARED_BLOCK = 1 << 20 };

struct arena_block {
    arena_block *next;
    size_t size;
    size_t used;
    alignas(ALIGNMENT) char bytes[];
};

static void free_blocks(arena_block **list) {
    while (*list) {
        arena_block *block = *list;
        *list = block->next;
        g_free(block);
    }
}

static arena_block *take_block(arena *memory, size_t size) {
    for (arena_block **link = &memory->spare; *link; link = &(*link)->next) {
        if ((*link)->size >= size) {
            arena_block *block = *link;
            *link = block->next;
            return block;
        }
    }
    free_blocks(&memory->spare); // All too small: keeping them would let the arena grow for ever.
    size = MAX(size, CLAMP(memory->bytes, (size_t)SMALLEST_BLOCK, (size_t)LARGEST_SHARED_BLOCK));
    arena_block *block = g_malloc(sizeof(arena_block) + size);
    block->size = size;
    ASAN_POISON_MEMORY_REGION(block->bytes, size);
    return block;
}

void *arena_allocate(arena *memory, size_t size) {
    size_t padded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    arena_block *block = memory->blocks;
    if (!block || block->size - block->used < padded) {
        block = take_block(memory, padded);
        block->used = 0;
        block->next = memory->blocks;
        memory->blocks = block;
    }
    void *start = block->bytes + block->used;
    block->used += padded;
    memory->bytes += padded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *arena_allocate_zeroed(arena *memory, size_t size) {
    return memset(arena_allocate(memory, size), 0, size);
}

char *arena_copy(arena *memory, const void *bytes, size_t length) {
    char *copy = arena_allocate(memory, length + 1);
    if (length > 0) {
        memcpy(copy, bytes, length);
    }
    copy[length] = '\0';
    return copy;
}

void arena_reset(arena *memory) {
    while (memory->blocks) {
        arena_block *block = memory->blocks;
        memory->blocks = block->next;
        block->next = memory->spare;
        memory->spare = block;
        ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
    }
    memory->bytes = 0;
}

void arena_clear(arena *memory) {
    free_blocks(&memory->blocks);
    free_blocks(&memory->spare);
    memory->bytes = 0;
}
