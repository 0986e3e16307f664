// Fingerprints of values. What is hashed is the values' bytes, one after another, lowest first.
#include "dataflow/expression/internal.h"

#include <blake2.h>
#include <openssl/evp.h>
#include <zlib.h>

enum { USUAL_SHA2_BITS = 256 };

static void append_bytes(GString *out, const data_field *type, datum value) {
    if (value.is_null) {
        return;
    }
    if (field_is_nested(type)) {
        for (size_t i = 0; i < value.count; i++) {
            append_bytes(out, item_type(type, i), value.items[i]);
        }
    } else if (type->kind == TYPE_STRING || type->kind == TYPE_BINARY) {
        g_string_append_len(out, value.text.data, (gssize)value.text.length);
    } else if (type->kind == TYPE_DECIMAL) {
        datum_write(out, type, value);
    } else {
        decimal_digits slot = 0;
        size_t width = datum_bytes(type, value, &slot);
        g_string_append_len(out, (const char *)&slot, (gssize)width);
    }
}

// The variant is the number of leading arguments that are not hashed.
static const GString *message_of(const row_call *call) {
    GString *message = row_text(call);
    for (size_t i = (size_t)VARIANT; i < call->count; i++) {
        append_bytes(message, ARGUMENT_TYPE(i), ARGUMENT(i));
    }
    return message;
}

static void free_context(void *context) {
    EVP_MD_CTX_free(context);
}

static datum digest(row_call *call) {
    static GPrivate key = G_PRIVATE_INIT(free_context);
    EVP_MD_CTX *context = g_private_get(&key);
    if (!context) {
        context = EVP_MD_CTX_new();
        g_private_set(&key, context);
    }
    const GString *message = message_of(call);
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    if (!EVP_DigestInit_ex2(context, call->prepared, NULL) ||
        !EVP_DigestUpdate(context, message->str, message->len) ||
        !EVP_DigestFinal_ex(context, bytes, &length)) {
        return ROW_FAIL(call, WEFT_FAILED, "OpenSSL could not compute a digest");
    }
    return hexadecimal_result(call, (byte_span){(const char *)bytes, length});
}

static datum blake(row_call *call) {
    const GString *message = message_of(call);
    size_t length = (size_t)ARGUMENT(0).integer / CHAR_BIT;
    uint8_t *bytes = arena_allocate(call->context->memory, length);
    blake2b(bytes, message->str, NULL, length, message->len, 0);
    datum result = DATUM_TEXT((const char *)bytes, length);
    return call->operation->type->kind == TYPE_BINARY ? result
                                                      : hexadecimal_result(call, result.text);
}

static datum checksum(row_call *call) {
    const GString *message = message_of(call);
    return DATUM_INTEGER((int64_t)crc32_z(0, (const Bytef *)message->str, message->len));
}

#define BITS_OF(class, method, zero)                                                               \
    "IF($%1$zu IS NULL, NULL, CAST(reflect('java.lang." class "', '" method                        \
                                                              "', coalesce($%1$zu, " zero          \
                                                              ")) AS long))"

// A value as Spark's binary. A number goes by its hexadecimal digits, whose pairs are reversed.
static bool write_spark_bytes(GString *out, const data_field *type, size_t number) {
    static const char *const integers[] = {
        [TYPE_BOOLEAN] = "CAST($%zu AS int)",
        [TYPE_INT8] = "$%zu",
        [TYPE_INT16] = "$%zu",
        [TYPE_INT32] = "$%zu",
        [TYPE_INT64] = "$%zu",
        [TYPE_FLOAT] = BITS_OF("Float", "floatToIntBits", "0F"),
        [TYPE_DOUBLE] = BITS_OF("Double", "doubleToLongBits", "0D"),
        [TYPE_DATE] = "unix_date($%zu)",
        [TYPE_TIMESTAMP] = "unix_micros($%zu)",
        [TYPE_TIMESTAMP_NTZ] = "unix_micros(CAST($%zu AS timestamp))",
        [TYPE_MAP] = NULL,
    };
    if (!integers[type->kind]) {
        g_string_append_printf(out, "coalesce(CAST(CAST($%zu AS string) AS binary), X'')", number);
        return !field_is_nested(type);
    }
    g_string_append(out, "coalesce(substr(unhex(regexp_replace(lpad(hex(");
    g_string_append_printf(out, integers[type->kind], number);
    g_string_append_printf(out,
                           "), 16, '0'), '(..)(..)(..)(..)(..)(..)(..)(..)', '$8$7$6$5$4$3$2$1')), "
                           "1, %zu), X'')",
                           datum_bytes(type, DATUM_INTEGER(0), &(decimal_digits){0}));
    return true;
}

// The row's own spelling has %s for the bytes.
static weft_status bind_spark(call_binding *binding) {
    g_autoptr(GString) bytes = g_string_new("concat(X''");
    bool is_spelled = true;
    for (size_t i = (size_t)binding->function.variant; i < binding->count; i++) {
        is_spelled &=
            write_spark_bytes(g_string_append(bytes, ", "), binding_type(binding, i), i + 1);
    }
    g_string_append_c(bytes, ')');
    binding->function.spark_sql =
        is_spelled ? binding_format(binding, binding->function.spark_sql, bytes->str) : NULL;
    return WEFT_OK;
}

static void free_algorithm(void *algorithm) {
    EVP_MD_free(algorithm);
}

static weft_status bind_algorithm(call_binding *binding, const char *name) {
    binding->prepared =
        plan_keep(binding->state->plan, EVP_MD_fetch(NULL, name, NULL), free_algorithm);
    return binding->prepared
               ? bind_spark(binding)
               : error_set(binding->state->err, WEFT_UNSUPPORTED, "this OpenSSL lacks %s", name);
}

static weft_status bind_digest(call_binding *binding) {
    return bind_algorithm(binding, binding->function.name);
}

static weft_status bind_sha2(call_binding *binding) {
    datum length;
    TRY(binding_constant(binding, 0, &length));
    int bits = length.integer ? (int)length.integer : USUAL_SHA2_BITS;
    if (length.is_null || (bits != 224 && bits != 256 && bits != 384 && bits != 512)) {
        return error_set(binding->state->err, WEFT_INVALID,
                         "sha2's first argument is its length: 224, 256, 384 or 512");
    }
    return bind_algorithm(binding, binding_format(binding, "SHA%d", bits));
}

static weft_status bind_blake(call_binding *binding) {
    datum length;
    TRY(binding_constant(binding, 0, &length));
    if (length.integer < 1 || length.integer % CHAR_BIT ||
        length.integer / CHAR_BIT > BLAKE2B_OUTBYTES) {
        return error_set(binding->state->err, WEFT_INVALID,
                         "%s's first argument is its length: a multiple of 8 from 8 to 512",
                         binding->function.name);
    }
    return WEFT_OK;
}

const expression_function hash_functions[] = {
    {"md5", "(any...) string", "The MD5 digest of the values.", digest, NULL, "md5(%s)", 0,
     TAKES_NULLS, bind_digest},
    {"sha1", "(any...) string", "The SHA-1 digest of the values.", digest, NULL, "sha1(%s)", 0,
     TAKES_NULLS, bind_digest},
    {"sha2", "(integer, any...) string", "The SHA-2 digest, of so many bits, of the values.",
     digest, NULL, "sha2(%s, $1)", 1, TAKES_NULLS, bind_sha2},
    {"blake2b", "(integer, any...) string", "The BLAKE2b digest, of so many bits, of the values.",
     blake, .variant = 1, TAKES_NULLS, bind_blake},
    {"blake2bBinary", "(integer, any...) binary", "The same as bytes.", blake, .variant = 1,
     TAKES_NULLS, bind_blake},
    {"crc32", "(any...) long", "The CRC-32 of the values.", checksum, NULL, "crc32(%s)", 0,
     TAKES_NULLS, bind_spark},
    {0},
};
