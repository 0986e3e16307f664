// What the SFTP store's folders and files share.
#pragma once
#include "storage/driver.h"
#include "storage/sftp_session.h"

typedef struct sftp_server sftp_server;

// A session, borrowed from the server for work on one file or folder. Starts zeroed.
typedef struct {
    sftp_server *server;
    sftp_session *session;
    GBytes *handle; // Of what is open on it, or NULL.
} sftp_lease;

MUST_USE weft_status sftp_lease_take(const storage_place *place, sftp_lease *out, weft_error *err);
void sftp_lease_end(sftp_lease *borrowed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sftp_lease, sftp_lease_end)

// Keeps the answer to a request that opens something.
MUST_USE weft_status sftp_take_handle(sftp_lease *borrowed, const char *action, weft_error *err);
// Also collects the answers that are still owed, and fails if one of them does.
MUST_USE weft_status sftp_close_handle(sftp_lease *borrowed, const char *action, weft_error *err);

char *sftp_path_of(const char *key);
MUST_USE weft_status sftp_answer_attributes(sftp_session *session, storage_entry *entry,
                                            weft_error *err);
MUST_USE weft_status sftp_describe(sftp_session *session, const char *path, storage_entry *entry,
                                   weft_error *err);

MUST_USE weft_status sftp_open_input(const storage_place *place, storage_input **out,
                                     weft_error *err);
MUST_USE weft_status sftp_create_output(const storage_place *place, storage_output **out,
                                        weft_error *err);
