#include "base/secret.h"

#include <glib.h>
#include <string.h>

// Masking shorter text would blot out ordinary words; json_mark_secret still hides such a value.
enum { SHORTEST_SECRET = 4 };

static GRWLock lock;
static GHashTable *secrets;

void secret_remember(const char *text) {
    if (!text || strlen(text) < SHORTEST_SECRET) {
        return;
    }
    g_rw_lock_writer_lock(&lock);
    if (!secrets) {
        secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    g_hash_table_add(secrets, g_strdup(text));
    g_rw_lock_writer_unlock(&lock);
}

char *secret_mask(const char *text) {
    GString *masked = g_string_new(text);
    g_rw_lock_reader_lock(&lock);
    if (secrets) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, secrets);
        for (void *secret = NULL; g_hash_table_iter_next(&iterator, &secret, NULL);) {
            g_string_replace(masked, secret, SECRET_MASK, 0);
        }
    }
    g_rw_lock_reader_unlock(&lock);
    return g_string_free(masked, FALSE);
}
