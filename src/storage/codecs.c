// gzip, deflate and bzip2, each as a step in either direction. ISA-L inflates, several times as
// fast as zlib; zlib deflates, since ISA-L's files are larger.
#include "storage/compression.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

enum { DEFLATE_LEVEL = 5, DEFLATE_MEMORY = 8, GZIP_WRAPPER = 16, BZIP2_BLOCK = 9 };

static unsigned at_most_unsigned(size_t length) {
    return (unsigned)MIN(length, (size_t)INT32_MAX);
}

static void move_on(codec_flow *flow, const void *in, void *out) {
    flow->in_left -= (size_t)((const uint8_t *)in - flow->in);
    flow->out_left -= (size_t)((uint8_t *)out - flow->out);
    flow->in = in;
    flow->out = out;
}

static void *begin_inflating(uint32_t wrapper) {
    struct inflate_state *state = g_new(struct inflate_state, 1);
    isal_inflate_init(state);
    state->crc_flag = wrapper;
    return state;
}

static void *begin_gunzip(G_GNUC_UNUSED const codec_flow *flow) {
    return begin_inflating(ISAL_GZIP);
}

// The service writes a bare stream. Hadoop and Python put zlib's header before theirs.
static void *begin_inflate(const codec_flow *flow) {
    bool has_header = flow->in_left >= 2 && (flow->in[0] & 0x8F) == Z_DEFLATED &&
                      (flow->in[0] << 8 | flow->in[1]) % 31 == 0;
    return begin_inflating(has_header ? ISAL_ZLIB : ISAL_DEFLATE);
}

static codec_result step_inflate(void *data, codec_flow *flow) {
    struct inflate_state *state = data;
    state->next_in = (uint8_t *)flow->in;
    state->avail_in = at_most_unsigned(flow->in_left);
    state->next_out = flow->out;
    state->avail_out = at_most_unsigned(flow->out_left);
    int result = isal_inflate(state);
    move_on(flow, state->next_in, state->next_out);
    if (result != ISAL_DECOMP_OK) {
        return CODEC_DAMAGED;
    }
    return state->block_state == ISAL_BLOCK_FINISH ? CODEC_ENDED : CODEC_GOING;
}

static void *begin_deflating(const codec_flow *flow, int window_bits) {
    z_stream *stream = g_new0(z_stream, 1);
    deflateInit2(stream, flow->fastest ? Z_BEST_SPEED : DEFLATE_LEVEL, Z_DEFLATED, window_bits,
                 DEFLATE_MEMORY, Z_DEFAULT_STRATEGY);
    return stream;
}

static void *begin_gzip(const codec_flow *flow) {
    return begin_deflating(flow, MAX_WBITS + GZIP_WRAPPER);
}

static void *begin_deflate(const codec_flow *flow) {
    return begin_deflating(flow, -MAX_WBITS);
}

static codec_result step_deflate(void *data, codec_flow *flow) {
    z_stream *stream = data;
    stream->next_in = flow->in;
    stream->avail_in = at_most_unsigned(flow->in_left);
    stream->next_out = flow->out;
    stream->avail_out = at_most_unsigned(flow->out_left);
    int result = deflate(stream, flow->is_last ? Z_FINISH : Z_NO_FLUSH);
    move_on(flow, stream->next_in, stream->next_out);
    return result == Z_STREAM_END ? CODEC_ENDED : result == Z_OK ? CODEC_GOING : CODEC_DAMAGED;
}

static void end_deflate(void *stream) {
    deflateEnd(stream);
    g_free(stream);
}

static void *begin_bunzip2(G_GNUC_UNUSED const codec_flow *flow) {
    bz_stream *stream = g_new0(bz_stream, 1);
    BZ2_bzDecompressInit(stream, 0, 0);
    return stream;
}

static void *begin_bzip2(const codec_flow *flow) {
    bz_stream *stream = g_new0(bz_stream, 1);
    BZ2_bzCompressInit(stream, flow->fastest ? 1 : BZIP2_BLOCK, 0, 0);
    return stream;
}

static codec_result step_bz(bz_stream *stream, codec_flow *flow, bool compresses) {
    stream->next_in = (char *)flow->in;
    stream->avail_in = at_most_unsigned(flow->in_left);
    stream->next_out = (char *)flow->out;
    stream->avail_out = at_most_unsigned(flow->out_left);
    int result = compresses ? BZ2_bzCompress(stream, flow->is_last ? BZ_FINISH : BZ_RUN)
                            : BZ2_bzDecompress(stream);
    move_on(flow, stream->next_in, stream->next_out);
    return result == BZ_STREAM_END ? CODEC_ENDED : result >= BZ_OK ? CODEC_GOING : CODEC_DAMAGED;
}

static codec_result step_bunzip2(void *stream, codec_flow *flow) {
    return step_bz(stream, flow, false);
}

static codec_result step_bzip2(void *stream, codec_flow *flow) {
    return step_bz(stream, flow, true);
}

static void end_bunzip2(void *stream) {
    BZ2_bzDecompressEnd(stream);
    g_free(stream);
}

static void end_bzip2(void *stream) {
    BZ2_bzCompressEnd(stream);
    g_free(stream);
}

const stream_codec codec_gzip = {
    "gzip", {begin_gunzip, step_inflate, g_free}, {begin_gzip, step_deflate, end_deflate}};
const stream_codec codec_deflate = {
    "deflate", {begin_inflate, step_inflate, g_free}, {begin_deflate, step_deflate, end_deflate}};
const stream_codec codec_bzip2 = {
    "bzip2", {begin_bunzip2, step_bunzip2, end_bunzip2}, {begin_bzip2, step_bzip2, end_bzip2}};
