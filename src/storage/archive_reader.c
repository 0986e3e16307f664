// Reads the members of zip and tar files, in order. Nothing is extracted here: a member is an input
// with a name that is known to be a plain relative path.
#include "storage/compression.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

enum { BUFFER_BYTES = 256 << 10, MOST_MEMBERS = 1000 * 1000 };

struct storage_archive {
    const compression_kind *kind;
    storage_input *file;
    storage_input *decoded; // What lies inside the codec, if there is one and it is still ours.
    struct archive *reader;
    int64_t offset; // In a zip file, which is read at random.
    int64_t fetched;
    int64_t size;
    int64_t unpacked;
    int members;
    char *name;
    weft_error failure; // Of the input, which libarchive cannot carry.
    uint8_t *buffer;
};

static la_ssize_t read_in_order(G_GNUC_UNUSED struct archive *reader, void *data,
                                const void **bytes) {
    storage_archive *archive = data;
    size_t length = 0;
    *bytes = archive->buffer;
    weft_status status =
        storage_input_read(archive->decoded ? archive->decoded : archive->file, archive->buffer,
                           BUFFER_BYTES, &length, &archive->failure);
    return status == WEFT_OK ? (la_ssize_t)length : ARCHIVE_FATAL;
}

static la_ssize_t read_at_offset(G_GNUC_UNUSED struct archive *reader, void *data,
                                 const void **bytes) {
    storage_archive *archive = data;
    int64_t length = MIN(archive->size - archive->offset, BUFFER_BYTES);
    *bytes = archive->buffer;
    weft_status status = storage_input_read_at(archive->file, archive->offset, archive->buffer,
                                               (size_t)length, &archive->failure);
    archive->offset += length;
    archive->fetched += length;
    return status == WEFT_OK ? length : ARCHIVE_FATAL;
}

static la_int64_t seek(G_GNUC_UNUSED struct archive *reader, void *data, la_int64_t offset,
                       int whence) {
    storage_archive *archive = data;
    int64_t base = whence == SEEK_END ? archive->size : whence == SEEK_CUR ? archive->offset : 0;
    if (offset < -base || offset > archive->size - base) {
        return ARCHIVE_FATAL;
    }
    return archive->offset = base + offset;
}

static weft_status reading_failed(storage_archive *archive, const char *address, weft_error *err) {
    if (archive->failure.code != WEFT_OK) {
        return error_copy(err, &archive->failure);
    }
    const char *said = archive_error_string(archive->reader);
    g_autofree char *reason = g_strstrip(g_strdup(said ? said : "it is damaged"));
    return error_set(err, WEFT_CORRUPT, "cannot read %s as %s: %s", address,
                     archive->kind->archive == ARCHIVE_ZIP ? "zip" : "tar", reason);
}

static weft_status open_reader(storage_archive *archive, weft_error *err) {
    archive->buffer = g_malloc(BUFFER_BYTES);
    archive->reader = archive_read_new();
    archive_read_set_callback_data(archive->reader, archive);
    if (archive->kind->archive == ARCHIVE_ZIP) {
        // By its directory, at the end: read in order, a file cut between members would look whole.
        const char *path = NULL;
        TRY(storage_input_local_path(archive->file, &path, err)); // One download, not many ranges.
        TRY(storage_input_size(archive->file, &archive->size, err));
        archive_read_support_format_zip_seekable(archive->reader);
        archive_read_set_read_callback(archive->reader, read_at_offset);
        archive_read_set_seek_callback(archive->reader, seek);
    } else {
        archive_read_support_format_tar(archive->reader);
        archive_read_set_read_callback(archive->reader, read_in_order);
    }
    if (archive_read_open1(archive->reader) != ARCHIVE_OK) {
        return reading_failed(archive, archive->file->address, err);
    }
    return WEFT_OK;
}

weft_status storage_archive_open(storage_input *input, const char *compression,
                                 storage_archive **out, weft_error *err) {
    *out = NULL;
    g_autoptr(storage_archive) archive = g_new0(storage_archive, 1);
    archive->file = input;
    TRY(compression_find(compression, &archive->kind, err));
    TRY(storage_input_expect_data(input, err));
    if (archive->kind->codec) {
        archive->decoded = codec_open_input(archive->kind->codec, input);
    }
    if (archive->kind->archive != ARCHIVE_NONE) {
        g_auto(utf8_scope) scope = utf8_scope_enter();
        TRY(open_reader(archive, err));
    }
    *out = g_steal_pointer(&archive);
    return WEFT_OK;
}

typedef struct {
    storage_input input;
    storage_archive *archive;
} member_input;

static weft_status read_member(storage_input *input, void *buffer, size_t capacity, size_t *length,
                               weft_error *err) {
    storage_archive *archive = ((member_input *)input)->archive;
    la_ssize_t got = archive_read_data(archive->reader, buffer, capacity);
    if (got < 0) {
        return reading_failed(archive, input->address, err);
    }
    *length = (size_t)got;
    archive->unpacked += got;
    // The members of a zip file can be made to share their bytes, which then count only once.
    int64_t packed = MAX(archive->file->position, MIN(archive->fetched, archive->size));
    return compression_check_growth(archive->file->address, packed, archive->unpacked, err);
}

static weft_status take_name(storage_archive *archive, struct archive_entry *entry,
                             weft_error *err) {
    const char *stored = archive_entry_pathname(entry);
    stored = stored ? stored : "";
    // A zip file that does not say UTF-8 uses the code page of DOS.
    g_autofree char *name = g_utf8_validate(stored, -1, NULL)
                                ? g_strdup(stored)
                                : g_convert(stored, -1, "UTF-8", "CP437", NULL, NULL, NULL);
    g_free(archive->name);
    archive->name = storage_clean_path(g_strdelimit(name, "\\", '/'));
    bool is_absolute =
        name[0] == '/' || (g_ascii_isalpha(name[0]) && g_str_has_prefix(name + 1, ":/"));
    if (!archive->name || !*archive->name || is_absolute) {
        return error_set(err, WEFT_DENIED, "%s holds '%s', a name that would leave its folder",
                         archive->file->address, name);
    }
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry)) {
        return error_set(err, WEFT_DENIED, "%s holds '%s', which is a link or a device, not a file",
                         archive->file->address, name);
    }
    return WEFT_OK;
}

static weft_status read_to_end(storage_archive *archive, weft_error *err) {
    // libarchive takes the end of the file for the end of a tar, with or without its closing
    // blocks.
    if (archive->kind->archive == ARCHIVE_TAR &&
        archive_filter_bytes(archive->reader, 0) == archive_read_header_position(archive->reader)) {
        return error_set(err, WEFT_CORRUPT, "cannot read %s as tar: it was cut short",
                         archive->file->address);
    }
    // A codec's checksum comes after the end of the archive inside it.
    for (size_t length = 1; archive->decoded && length > 0;) {
        TRY(storage_input_read(archive->decoded, archive->buffer, BUFFER_BYTES, &length, err));
    }
    return WEFT_OK;
}

weft_status storage_archive_next(storage_archive *archive, storage_input **member,
                                 const char **name, weft_error *err) {
    static const input_kind kind = {.read = read_member};
    *name = NULL;
    *member = archive->reader ? NULL : g_steal_pointer(&archive->decoded);
    g_auto(utf8_scope) scope = utf8_scope_enter();
    while (archive->reader && !*member) {
        struct archive_entry *entry = NULL;
        int result = archive_read_next_header(archive->reader, &entry);
        if (result == ARCHIVE_EOF) {
            return read_to_end(archive, err);
        }
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
            return reading_failed(archive, archive->file->address, err);
        }
        if (++archive->members > MOST_MEMBERS) {
            return error_set(err, WEFT_LIMIT, "%s has over %d members", archive->file->address,
                             MOST_MEMBERS);
        }
        if (archive_entry_filetype(entry) == AE_IFDIR) {
            continue;
        }
        TRY(take_name(archive, entry, err));
        if (g_str_has_prefix(archive->name, "__MACOSX/")) {
            continue; // Finder's notes on the other members.
        }
        g_autofree char *address = storage_join(archive->file->address, archive->name);
        member_input *opened =
            storage_input_new(sizeof *opened, &kind, address, archive->file->task);
        opened->input.uncounted = true;
        opened->archive = archive;
        *member = &opened->input;
        *name = archive->name;
    }
    return WEFT_OK;
}

void storage_archive_close(storage_archive *archive) {
    if (!archive) {
        return;
    }
    archive_read_free(archive->reader);
    storage_input_close(archive->decoded);
    error_clear(&archive->failure);
    g_free(archive->buffer);
    g_free(archive->name);
    g_free(archive);
}
