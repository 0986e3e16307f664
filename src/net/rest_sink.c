// Copy's REST sink: rows as JSON arrays of objects, a batch to a request.
#include "base/convert.h"
#include "net/internal.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

enum { USUAL_BATCH_ROWS = 10000, USUAL_INTERVAL_MICROSECONDS = 10000, GZIP_LEVEL = 6 };

typedef struct {
    rest_client client;
    const char *url;
    const data_field *schema;
    int64_t batch_rows;
    struct libdeflate_compressor *gzip; // NULL to send plain text.
    GString *array;
    int64_t rows_waiting;
    int64_t rows_sent;
} rest_sink;

static weft_status send_waiting(void *data, weft_error *err) {
    rest_sink *sink = data;
    if (sink->rows_waiting == 0) {
        return WEFT_OK;
    }
    GString *array = g_string_append_c(sink->array, ']');
    net_request request = {NULL, sink->url, sink->client.headers, array->str, array->len};
    g_autofree void *packed = NULL;
    if (sink->gzip) {
        size_t room = libdeflate_gzip_compress_bound(sink->gzip, array->len);
        request.body = packed = g_malloc(room);
        request.body_length =
            libdeflate_gzip_compress(sink->gzip, array->str, array->len, packed, room);
    }
    g_auto(net_response) response = {0};
    if (rest_client_send(&sink->client, sink->url, &request, &response, err) != WEFT_OK) {
        return error_context(err, "after the server had accepted %" PRId64 " rows",
                             sink->rows_sent);
    }
    sink->rows_sent += sink->rows_waiting;
    sink->rows_waiting = 0;
    g_string_truncate(array, 0);
    return WEFT_OK;
}

static weft_status write_rows(void *data, const record_batch *batch, weft_error *err) {
    rest_sink *sink = data;
    const column_vector rows = {
        .field = sink->schema, .length = batch->rows, .children = batch->columns};
    for (size_t row = 0; row < batch->rows; row++) {
        g_string_append_c(sink->array, sink->rows_waiting == 0 ? '[' : ',');
        convert_write_json(sink->array, &rows, row);
        if (++sink->rows_waiting == sink->batch_rows) {
            TRY(send_waiting(sink, err));
        }
    }
    return WEFT_OK;
}

static void rest_sink_free(void *data) {
    rest_sink *sink = data;
    rest_client_clear(&sink->client);
    libdeflate_free_compressor(sink->gzip);
    g_string_free(sink->array, TRUE);
    g_free(sink);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rest_sink, rest_sink_free)

weft_status net_rest_open_writer(const json_object *binding, const char *url,
                                 const json_object *settings, const data_field *schema,
                                 weft_task *task, row_writer **out, weft_error *err) {
    static const rows_consumer consumer = {write_rows, send_waiting, rest_sink_free};
    *out = NULL;
    g_autoptr(rest_sink) sink = g_new(rest_sink, 1);
    int64_t batch_rows = json_integer(settings, "writeBatchSize", 0);
    *sink = (rest_sink){
        .client = {binding, task, .interval = USUAL_INTERVAL_MICROSECONDS},
        .url = url,
        .schema = schema,
        .batch_rows = batch_rows > 0 ? batch_rows : USUAL_BATCH_ROWS,
        .array = g_string_new(NULL),
    };
    TRY(rest_client_init(&sink->client, settings, "POST", err));
    if (!g_strv_contains((const char *[]){"POST", "PUT", "PATCH", NULL}, sink->client.method)) {
        return error_set(err, WEFT_INVALID, "a REST sink sends by POST, PUT or PATCH, not by %s",
                         sink->client.method);
    }
    const char *compression = json_text(settings, "httpCompressionType", "none");
    if (g_ascii_strcasecmp(compression, "gzip") == 0) {
        sink->gzip = libdeflate_alloc_compressor(GZIP_LEVEL);
        json_set_text(sink->client.headers, "Content-Encoding", "gzip");
    } else if (g_ascii_strcasecmp(compression, "none") != 0) {
        return error_set(err, WEFT_INVALID, "httpCompressionType is '%s', not none or gzip",
                         compression);
    }
    *out = rows_serial_writer(&consumer, g_steal_pointer(&sink));
    return WEFT_OK;
}
