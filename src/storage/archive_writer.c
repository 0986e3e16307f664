// Writes zip and tar files. A tar header comes before its member and states its size, so the member
// waits in a temporary file.
#include "storage/compression.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

enum { COPY_BYTES = 256 << 10 };

typedef struct {
    storage_output output;
    struct archive *writer;
    char *name; // Of the member being written.
    int spool;  // -1 for a zip file.
    int64_t spooled;
    bool is_abandoned;
    weft_error failure; // Of the inner output, which libarchive cannot carry.
} archive_output;

static la_ssize_t pass_on(G_GNUC_UNUSED struct archive *writer, void *data, const void *bytes,
                          size_t length) {
    archive_output *archive = data;
    bool passed =
        archive->is_abandoned ||
        storage_output_write(archive->output.inner, bytes, length, &archive->failure) == WEFT_OK;
    return passed ? (la_ssize_t)length : ARCHIVE_FATAL;
}

static weft_status check(archive_output *archive, la_ssize_t result, weft_error *err) {
    if (result >= ARCHIVE_OK) {
        return WEFT_OK;
    }
    if (archive->failure.code != WEFT_OK) {
        return error_copy(err, &archive->failure);
    }
    return error_set(err, WEFT_FAILED, "cannot add '%s' to %s: %s", archive->name,
                     archive->output.address, archive_error_string(archive->writer));
}

static weft_status write_header(archive_output *archive, weft_error *err) {
    g_auto(utf8_scope) scope = utf8_scope_enter();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, archive->name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_mtime(entry, g_get_real_time() / G_USEC_PER_SEC, 0);
    if (archive->spool >= 0) {
        archive_entry_set_size(entry, archive->spooled);
    }
    int result = archive_write_header(archive->writer, entry);
    archive_entry_free(entry);
    return check(archive, result, err);
}

static weft_status end_member(archive_output *archive, weft_error *err) {
    if (archive->spool < 0 || !archive->name) {
        return WEFT_OK;
    }
    TRY(write_header(archive, err));
    g_autofree char *piece = g_malloc(COPY_BYTES);
    for (int64_t done = 0; done < archive->spooled; done += COPY_BYTES) {
        size_t length = (size_t)MIN(archive->spooled - done, COPY_BYTES);
        if (!descriptor_read_at(archive->spool, done, piece, length)) {
            return error_from_errno(err, "cannot read a temporary file");
        }
        TRY(check(archive, archive_write_data(archive->writer, piece, length), err));
    }
    archive->spooled = 0;
    lseek(archive->spool, 0, SEEK_SET);
    return WEFT_OK;
}

static weft_status write_member(storage_output *output, const void *bytes, size_t length,
                                weft_error *err) {
    archive_output *archive = (archive_output *)output;
    if (archive->spool < 0) {
        return check(archive, archive_write_data(archive->writer, bytes, length), err);
    }
    archive->spooled += (int64_t)length;
    return temporary_write(&archive->spool, bytes, length, err);
}

static weft_status publish_archive(storage_output *output, storage_publishing how,
                                   weft_error *err) {
    archive_output *archive = (archive_output *)output;
    TRY(end_member(archive, err));
    TRY(check(archive, archive_write_close(archive->writer), err));
    return storage_output_publish(output->inner, how, err);
}

static void close_archive(storage_output *output) {
    archive_output *archive = (archive_output *)output;
    archive->is_abandoned = true;
    archive_write_free(archive->writer);
    if (archive->spool >= 0) {
        close(archive->spool);
    }
    error_clear(&archive->failure);
    g_free(archive->name);
}

static const output_kind archive_kind_of_output = {
    .write = write_member, .publish = publish_archive, .close = close_archive};

weft_status storage_output_next_member(storage_output *output, const char *member_name,
                                       weft_error *err) {
    if (output->kind != &archive_kind_of_output) {
        return error_set(err, WEFT_INVALID, "%s cannot hold several files: only zip and tar can",
                         output->address);
    }
    archive_output *archive = (archive_output *)output;
    TRY(end_member(archive, err));
    g_free(archive->name);
    archive->name = storage_clean_path(member_name);
    if (!archive->name || !*archive->name) {
        return error_set(err, WEFT_INVALID, "'%s' is no name for a member of %s",
                         member_name ? member_name : "", output->address);
    }
    return archive->spool < 0 ? write_header(archive, err) : WEFT_OK;
}

weft_status storage_output_compress(storage_output **output, const char *compression,
                                    const char *level, const char *member_name, weft_error *err) {
    const compression_kind *kind = NULL;
    TRY(compression_find(compression, &kind, err));
    bool fastest = level && g_ascii_strcasecmp(level, "Fastest") == 0;
    if (kind->codec) {
        *output = codec_open_output(kind->codec, fastest, *output);
    }
    if (kind->archive == ARCHIVE_NONE) {
        return WEFT_OK;
    }
    archive_output *archive = storage_output_new(sizeof *archive, &archive_kind_of_output,
                                                 (*output)->address, (*output)->task);
    archive->output.inner = *output;
    *output = &archive->output;
    archive->spool = -1;
    archive->writer = archive_write_new();
    if (kind->archive == ARCHIVE_ZIP) {
        archive_write_set_format_zip(archive->writer);
        archive_write_set_options(archive->writer, fastest ? "compression-level=1" : NULL);
    } else {
        archive_write_set_format_pax_restricted(archive->writer);
        TRY(temporary_open(&archive->spool, err));
    }
    archive_write_set_bytes_in_last_block(archive->writer, 1);
    TRY(check(archive, archive_write_open(archive->writer, archive, NULL, pass_on, NULL), err));
    return storage_output_next_member(*output, member_name, err);
}
