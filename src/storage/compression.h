// The kinds of compression: a codec, an archive format, or an archive inside a codec.
#pragma once
#include "storage/driver.h"

#include <locale.h>

// Bytes on their way through a codec. A step moves both pointers on.
typedef struct {
    const uint8_t *in;
    size_t in_left;
    uint8_t *out;
    size_t out_left;
    bool is_last; // No input follows this.
    bool fastest; // For an encoder's `begin`: speed matters more than size.
} codec_flow;

typedef enum { CODEC_GOING, CODEC_ENDED, CODEC_DAMAGED } codec_result;

typedef struct {
    // A decoder is shown the first bytes of its stream.
    void *(*begin)(const codec_flow *flow);
    codec_result (*step)(void *state, codec_flow *flow);
    void (*end)(void *state);
} codec_direction;

typedef struct {
    const char *name;
    codec_direction decoder;
    codec_direction encoder;
} stream_codec;

extern const stream_codec codec_gzip, codec_deflate, codec_bzip2;

typedef enum { ARCHIVE_NONE, ARCHIVE_ZIP, ARCHIVE_TAR } archive_kind;

typedef struct {
    const char *name;
    const char *endings[2];
    const stream_codec *codec;
    archive_kind archive;
} compression_kind;

MUST_USE weft_status compression_find(const char *name, const compression_kind **out,
                                      weft_error *err);

// Borrows `packed`.
storage_input *codec_open_input(const stream_codec *codec, storage_input *packed);
// Takes over `packed`, and publishes it when it is published itself.
storage_output *codec_open_output(const stream_codec *codec, bool fastest, storage_output *packed);
// Fails once the `packed` bytes read so far have given far more than any honest file's would.
MUST_USE weft_status compression_check_growth(const char *address, int64_t packed, int64_t unpacked,
                                              weft_error *err);

// libarchive converts members' names to the thread's locale, so its callers switch to UTF-8.
typedef struct {
    locale_t previous;
} utf8_scope;
utf8_scope utf8_scope_enter(void);
void utf8_scope_leave(utf8_scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(utf8_scope, utf8_scope_leave)
