// The table of compressions, the limit on their growth, and inputs and outputs through a codec.
#include "storage/compression.h"

#include <inttypes.h>
#include <string.h>

enum {
    BUFFER_BYTES = 256 << 10,
    FREE_GROWTH_MEBIBYTES = 256,
    LARGEST_RATIO = 250, // Tables shrink up to about 50 times; a run of zeros, 1,000 or more.
};

// The first row that fits a file's name wins.
static const compression_kind kinds[] = {
    {"TarGzip", {".tar.gz", ".tgz"}, &codec_gzip, ARCHIVE_TAR},
    {"TarBzip2", {".tar.bz2", ".tbz2"}, &codec_bzip2, ARCHIVE_TAR},
    {"Tar", {".tar"}, NULL, ARCHIVE_TAR},
    {"ZipDeflate", {".zip"}, NULL, ARCHIVE_ZIP},
    {"gzip", {".gz", ".gzip"}, &codec_gzip},
    {"bzip2", {".bz2", ".bzip2"}, &codec_bzip2},
    {"deflate", {".deflate"}, &codec_deflate},
};

weft_status compression_find(const char *name, const compression_kind **out, weft_error *err) {
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (g_ascii_strcasecmp(kinds[i].name, name) == 0) {
            *out = &kinds[i];
            return WEFT_OK;
        }
    }
    error_describe(err, WEFT_UNSUPPORTED, "weft cannot use the compression '%s' on a whole file",
                   name);
    error_hint(err, "it knows gzip, bzip2, deflate, ZipDeflate, Tar and TarGzip");
    return WEFT_UNSUPPORTED;
}

const char *storage_compression_of(const char *file_name) {
    g_autofree char *lowered = g_ascii_strdown(file_name, -1);
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        for (size_t j = 0; j < ARRAY_LENGTH(kinds[i].endings) && kinds[i].endings[j]; j++) {
            if (g_str_has_suffix(lowered, kinds[i].endings[j])) {
                return kinds[i].name;
            }
        }
    }
    return NULL;
}

weft_status compression_check_growth(const char *address, int64_t packed, int64_t unpacked,
                                     weft_error *err) {
    if (unpacked <= (int64_t)FREE_GROWTH_MEBIBYTES << 20) {
        return WEFT_OK;
    }
    const char *setting = g_getenv("WEFT_MAX_EXPANSION");
    int64_t ratio = setting ? g_ascii_strtoll(setting, NULL, 10) : LARGEST_RATIO;
    if (unpacked / MAX(packed, 1) < ratio) {
        return WEFT_OK;
    }
    error_describe(err, WEFT_LIMIT,
                   "%s expands past the limit: to over %d MiB and %" PRId64 " times its size",
                   address, FREE_GROWTH_MEBIBYTES, ratio);
    return error_hint(err, "if you trust the file, set WEFT_MAX_EXPANSION to a higher ratio");
}

utf8_scope utf8_scope_enter(void) {
    static locale_t utf8;
    static gsize made;
    if (g_once_init_enter(&made)) {
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
        g_once_init_leave(&made, 1);
    }
    return (utf8_scope){uselocale(utf8)};
}

void utf8_scope_leave(utf8_scope *scope) {
    uselocale(scope->previous);
}

typedef struct {
    storage_input input;
    const stream_codec *codec;
    storage_input *packed;
    void *state; // NULL between streams, of which a file may hold several.
    bool has_begun;
    codec_flow flow;
    uint8_t buffer[BUFFER_BYTES];
} decoding_input;

static weft_status refill(decoding_input *decoder, weft_error *err) {
    codec_flow *flow = &decoder->flow;
    if (flow->in_left == 0 && !flow->is_last) {
        flow->in = decoder->buffer;
        TRY(storage_input_read(decoder->packed, decoder->buffer, BUFFER_BYTES, &flow->in_left,
                               err));
        flow->is_last = flow->in_left < BUFFER_BYTES;
    }
    return WEFT_OK;
}

static weft_status decode(storage_input *input, void *buffer, size_t capacity, size_t *length,
                          weft_error *err) {
    decoding_input *decoder = (decoding_input *)input;
    const codec_direction *direction = &decoder->codec->decoder;
    codec_flow *flow = &decoder->flow;
    flow->out = buffer;
    flow->out_left = capacity;
    while (flow->out_left == capacity) {
        TRY(refill(decoder, err));
        // Tape tools pad the last stream with zeros.
        for (; !decoder->state && decoder->has_begun && flow->in_left > 0 && !*flow->in;
             flow->in++) {
            flow->in_left--;
        }
        if (!decoder->state && flow->in_left == 0) {
            if (flow->is_last) {
                break;
            }
            continue;
        }
        decoder->state = decoder->state ? decoder->state : direction->begin(flow);
        decoder->has_begun = true;
        codec_result result = direction->step(decoder->state, flow);
        bool starved = flow->is_last && flow->in_left == 0 && flow->out_left == capacity;
        if (result == CODEC_ENDED) {
            g_clear_pointer(&decoder->state, direction->end);
        } else if (result == CODEC_DAMAGED || starved) {
            return error_set(err, WEFT_CORRUPT, "%s is not valid %s: %s", input->address,
                             decoder->codec->name,
                             result == CODEC_DAMAGED ? "it is damaged, or in another format"
                                                     : "it was cut short");
        }
    }
    *length = capacity - flow->out_left;
    return compression_check_growth(input->address, decoder->packed->position,
                                    input->position + (int64_t)*length, err);
}

static void close_decoder(storage_input *input) {
    decoding_input *decoder = (decoding_input *)input;
    g_clear_pointer(&decoder->state, decoder->codec->decoder.end);
}

storage_input *codec_open_input(const stream_codec *codec, storage_input *packed) {
    static const input_kind kind = {.read = decode, .close = close_decoder};
    decoding_input *decoder =
        storage_input_new(sizeof *decoder, &kind, packed->address, packed->task);
    decoder->input.uncounted = true;
    decoder->codec = codec;
    decoder->packed = packed;
    return &decoder->input;
}

typedef struct {
    storage_output output;
    const stream_codec *codec;
    void *state;
    uint8_t buffer[BUFFER_BYTES];
} encoding_output;

static weft_status encode(encoding_output *encoder, codec_flow flow, weft_error *err) {
    codec_result result = CODEC_GOING;
    while (flow.is_last ? result != CODEC_ENDED : flow.in_left > 0) {
        flow.out = encoder->buffer;
        flow.out_left = BUFFER_BYTES;
        result = encoder->codec->encoder.step(encoder->state, &flow);
        if (result == CODEC_DAMAGED) {
            return error_set(err, WEFT_FAILED, "cannot compress %s", encoder->output.address);
        }
        TRY(storage_output_write(encoder->output.inner, encoder->buffer,
                                 BUFFER_BYTES - flow.out_left, err));
    }
    return WEFT_OK;
}

static weft_status encoder_write(storage_output *output, const void *bytes, size_t length,
                                 weft_error *err) {
    return encode((encoding_output *)output, (codec_flow){bytes, length}, err);
}

static weft_status encoder_publish(storage_output *output, storage_publishing how,
                                   weft_error *err) {
    encoding_output *encoder = (encoding_output *)output;
    TRY(encode(encoder, (codec_flow){encoder->buffer, .is_last = true}, err));
    return storage_output_publish(encoder->output.inner, how, err);
}

static void close_encoder(storage_output *output) {
    encoding_output *encoder = (encoding_output *)output;
    encoder->codec->encoder.end(encoder->state);
}

storage_output *codec_open_output(const stream_codec *codec, bool fastest, storage_output *packed) {
    static const output_kind kind = {
        .write = encoder_write, .publish = encoder_publish, .close = close_encoder};
    encoding_output *encoder =
        storage_output_new(sizeof *encoder, &kind, packed->address, packed->task);
    encoder->output.inner = packed;
    encoder->codec = codec;
    encoder->state = codec->encoder.begin(&(codec_flow){.fastest = fastest});
    return &encoder->output;
}
