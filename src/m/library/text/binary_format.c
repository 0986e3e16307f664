// BinaryFormat. A format is a function of a binary. Formats that are nested share one cursor, so
// they are not called as functions: read_format finds the reader behind each.
#include "m/library/text/private.h"

enum { LITTLE_END_FIRST, BIG_END_FIRST };
enum { OPTIONAL, REQUIRED, REPEATING };
// A primitive's variant is one of these, plus its width in bytes.
enum {
    WIDTH_MASK = 0xFF,
    UNSIGNED = 0x100,
    SIGNED = 0x200,
    FLOATING = 0x300,
    DECIMAL = 0x400,
    NOTHING = 0x500
};
enum { LARGEST_SCALE = 28 };

typedef struct {
    m_session *m;
    const m_binary *binary;
    size_t next;
    size_t end;
    int byte_order;
} cursor;

static m_value read_format(cursor *input, m_value format);
static m_value invoke_primitive(const m_call *call);
static m_value invoke_composite(m_session *m, const m_function *self, const m_value *arguments);

static bool is_format(m_value value) {
    return value.kind == M_FUNCTION &&
           (value.function->invoke == invoke_composite ||
            (value.function->builtin && value.function->builtin->evaluate == invoke_primitive));
}

static m_value expect_format(m_value value) {
    return is_format(value) || value.kind == M_ERROR
               ? value
               : m_fail_with("Expression.Error", value, "The value isn't a binary format.");
}

static m_value fail_data(const cursor *input, const char *fault) {
    return m_fail_with("DataFormat.Error", m_number((double)input->next),
                       "There was a problem reading the binary format at position %zu. %s",
                       input->next, fault);
}

static m_value take(cursor *input, size_t length, const uint8_t **bytes) {
    *bytes = input->binary->bytes + input->next;
    if (length > input->end - input->next) {
        return fail_data(input, "The end of the input was reached before the value could be read.");
    }
    input->next += length;
    return M_NULL_VALUE;
}

static m_value whole_number(uint64_t bits, bool is_signed) {
    return is_signed || bits <= INT64_MAX ? m_integer((int64_t)bits) : m_decimal_number(bits, 0);
}

static m_value read_seven_bit(cursor *input, bool is_signed) {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = NULL;
        M_CHECK(take(input, 1, &byte));
        bits |= (uint64_t)(*byte & 0x7F) << shift;
        if (*byte < (shift == 63 ? 2 : 0x80)) {
            return whole_number(bits, is_signed);
        }
    }
    return fail_data(input, "The 7-bit encoded integer has more than 64 bits.");
}

// .NET's layout: 96 bits of digits, then two spare bytes, the scale and the sign.
static m_value make_decimal(const cursor *input, uint64_t low, uint64_t high) {
    decimal_digits digits = (decimal_digits)(high & UINT32_MAX) << 64 | low;
    int scale = (int)(high >> 48 & 0xFF);
    return scale <= LARGEST_SCALE ? m_decimal_number(high >> 63 ? -digits : digits, scale)
                                  : fail_data(input, "The bytes aren't a decimal number.");
}

static m_value read_primitive(cursor *input, int variant) {
    size_t width = (size_t)variant & WIDTH_MASK;
    int kind = variant & ~WIDTH_MASK;
    if (width == 0) {
        return kind == NOTHING ? M_NULL_VALUE : read_seven_bit(input, kind == SIGNED);
    }
    const uint8_t *bytes = NULL;
    M_CHECK(take(input, width, &bytes));
    uint64_t words[2] = {0};
    for (size_t i = 0; i < width; i++) {
        words[i / 8] |= (uint64_t)bytes[input->byte_order == BIG_END_FIRST ? width - 1 - i : i]
                        << (i % 8 * 8);
    }
    if (kind == DECIMAL) {
        return make_decimal(input, words[0], words[1]);
    }
    if (kind == FLOATING) {
        union {
            uint32_t bits;
            float real;
        } single = {(uint32_t)words[0]};
        union {
            uint64_t bits;
            double real;
        } wide = {words[0]};
        return m_number(width == sizeof single ? single.real : wide.real);
    }
    uint64_t sign = kind == SIGNED ? UINT64_C(1) << (width * 8 - 1) : 0;
    return whole_number((words[0] ^ sign) - sign, kind == SIGNED);
}

// A length is a number, the format of one that comes first, or null for all that is left.
static m_value read_length(cursor *input, m_value given, size_t *out) {
    *out = input->end - input->next;
    if (given.kind == M_NULL) {
        return given;
    }
    M_LET(length, given.kind == M_FUNCTION ? read_format(input, given) : given);
    return m_count_read(length, "length", out);
}

// Each reader of a composite gets the arguments that the format was made with.

static m_value read_binary(cursor *input, const m_value *given) {
    size_t length = 0;
    const uint8_t *bytes = NULL;
    M_CHECK(read_length(input, given[0], &length));
    M_CHECK(take(input, length, &bytes));
    return binary_slice(input->binary, input->next - length, length);
}

static m_value read_text(cursor *input, const m_value *given) {
    M_LET(binary, read_binary(input, given));
    return m_decode_text(binary.binary->bytes, binary.binary->length, given[1]);
}

static m_value read_in_order(cursor *input, const m_value *given) {
    cursor inner = *input;
    M_CHECK(text_read_choice(given[1], "ByteOrder", BIG_END_FIRST, &inner.byte_order));
    m_value value = read_format(&inner, given[0]);
    input->next = inner.next;
    return value;
}

static m_value read_limited(cursor *input, const m_value *given) {
    size_t length = 0;
    M_CHECK(read_length(input, given[1], &length));
    cursor inner = *input;
    input->next = inner.end = input->next + MIN(length, input->end - input->next);
    return read_format(&inner, given[0]);
}

static m_value read_transformed(cursor *input, const m_value *given) {
    M_LET(value, read_format(input, given[0]));
    return M_INVOKE(input->m, given[1], value);
}

// The `type` argument only allows streaming, and the bytes are in memory already.
static m_value read_choice(cursor *input, const m_value *given) {
    M_LET(first, read_format(input, given[0]));
    M_LET(second, read_format(input, M_INVOKE(input->m, given[1], first)));
    return given[3].kind == M_NULL ? second : M_INVOKE(input->m, given[3], first, second);
}

static m_value read_record(cursor *input, const m_value *given) {
    const m_record *formats = given[0].record;
    m_value *values = M_NEW(m_value, formats->names->count + 1);
    for (size_t i = 0; i < formats->names->count; i++) {
        M_LET(field, m_force(input->m, formats->values[i]));
        M_CHECK(values[i] = is_format(field) ? read_format(input, field) : field);
    }
    return m_record_of(formats->names, values);
}

static m_value fail_endless(const cursor *input) {
    return fail_data(input,
                     "The format reads no bytes, so it would never reach the end of the input.");
}

static m_value read_list(cursor *input, const m_value *given) {
    bool has_condition = given[1].kind == M_FUNCTION && !is_format(given[1]);
    bool has_count = given[1].kind != M_NULL && !has_condition;
    size_t count = 0;
    M_CHECK(has_count ? read_length(input, given[1], &count) : M_NULL_VALUE);
    m_vector items = {0};
    while (has_count ? items.count < count : input->next < input->end) {
        size_t start = input->next;
        M_LET(item, read_format(input, given[0]));
        m_vector_add(&items, item);
        M_LET(goes_on, has_condition ? m_satisfies(input->m, given[1], item) : m_logical(true));
        if (!goes_on.logical) {
            break;
        }
        if (input->next == start && (!has_count || count > M_LONGEST_LIST)) {
            return fail_endless(input);
        }
    }
    return m_list_of(items);
}

typedef struct {
    m_value format;
    int occurrence;
    m_value fallback;
    m_value transform;
    m_vector found;
} group_item;

// Reads {key, format, occurrence, default, transform}, of which the last two may be left out.
static m_value define_item(m_session *m, m_value definition, m_index *keys, group_item *out) {
    M_CHECK(m_expect(m, definition, M_LIST));
    m_vector parts = {0};
    M_CHECK(m_list_values(m, definition.list, &parts));
    if (parts.count < 3 || parts.count > 5) {
        return m_fail_with("Expression.Error", definition,
                           "An item of a group is a list of 3 to 5 values.");
    }
    *out = (group_item){parts.items[1], OPTIONAL, parts.count > 3 ? parts.items[3] : M_NULL_VALUE,
                        parts.count > 4 ? parts.items[4] : M_NULL_VALUE};
    M_CHECK(expect_format(out->format));
    M_CHECK(text_read_choice(parts.items[2], "BinaryOccurrence", REPEATING, &out->occurrence));
    M_LET(is_repeated, m_index_add(m, keys, parts.items[0], &(size_t){0}));
    return is_repeated.logical
               ? m_fail_with("Expression.Error", parts.items[0],
                             "The key %s occurs twice in the group.", m_describe(parts.items[0]))
               : M_NULL_VALUE;
}

static m_value finish_item(const cursor *input, m_value key, const group_item *item) {
    if (item->found.count == 0 && item->occurrence == REQUIRED) {
        return fail_data(input,
                         m_printf("The required item %s is missing.", m_describe(key)).text->bytes);
    }
    if (item->found.count == 0) {
        return item->fallback.kind == M_NULL && item->occurrence == REPEATING
                   ? m_list_of(item->found)
                   : item->fallback;
    }
    m_value value = item->occurrence == REPEATING ? m_list_of(item->found) : item->found.items[0];
    return item->transform.kind == M_NULL ? value : M_INVOKE(input->m, item->transform, value);
}

// Reads the value that follows a key. An unknown key, or one too many, goes to `extra`.
static m_value read_item(cursor *input, m_value key, const m_index *keys, group_item *items,
                         m_value extra) {
    size_t number = 0;
    M_LET(is_known, m_index_find(input->m, keys, key, &number));
    if (is_known.logical &&
        (items[number].occurrence == REPEATING || items[number].found.count == 0)) {
        M_LET(value, read_format(input, items[number].format));
        m_vector_add(&items[number].found, value);
        return value;
    }
    return extra.kind == M_NULL
               ? fail_data(input,
                           m_printf("The key %s wasn't expected.", m_describe(key)).text->bytes)
               : read_format(input, M_INVOKE(input->m, extra, key));
}

static m_value read_group(cursor *input, const m_value *given) {
    m_vector definitions = {0};
    M_CHECK(m_list_values(input->m, given[1].list, &definitions));
    group_item *items = M_NEW(group_item, definitions.count + 1);
    m_index keys = {0};
    for (size_t i = 0; i < definitions.count; i++) {
        M_CHECK(define_item(input->m, definitions.items[i], &keys, &items[i]));
    }
    while (input->next < input->end) {
        size_t start = input->next;
        M_LET(key, read_format(input, given[0]));
        M_LET(is_last, m_equals(input->m, key, given[3]));
        if (is_last.logical && given[3].kind != M_NULL) {
            break;
        }
        M_CHECK(read_item(input, key, &keys, items, given[2]));
        if (input->next == start) {
            return fail_endless(input);
        }
    }
    m_vector values = {0};
    for (size_t i = 0; i < keys.keys.count; i++) {
        M_LET(value, finish_item(input, keys.keys.items[i], &items[i]));
        m_vector_add(&values, value);
    }
    return m_list_of(values);
}

// Those from NESTS on take a format as their first argument.
enum { BINARY, TEXT, RECORD, NESTS, ORDER = NESTS, LENGTH, TRANSFORM, CHOICE, LIST, GROUP };
static m_value (*const composite_readers[])(cursor *input, const m_value *given) = {
    [BINARY] = read_binary,  [TEXT] = read_text,      [RECORD] = read_record,
    [ORDER] = read_in_order, [LENGTH] = read_limited, [TRANSFORM] = read_transformed,
    [CHOICE] = read_choice,  [LIST] = read_list,      [GROUP] = read_group,
};

static m_value read_format(cursor *input, m_value format) {
    M_CHECK(m_poll(input->m));
    M_CHECK(expect_format(format));
    const m_function *function = format.function;
    return function->builtin
               ? read_primitive(input, function->builtin->variant)
               : composite_readers[function->captured[0].integer](input, function->captured + 1);
}

static m_value read_whole_binary(m_session *m, m_value format, m_value given) {
    M_CHECK(m_expect(m, given, M_BINARY));
    M_CHECK(m_binary_load(m, given));
    return read_format(&(cursor){m, given.binary, 0, given.binary->length, BIG_END_FIRST}, format);
}

static m_value invoke_primitive(const m_call *call) {
    return read_whole_binary(call->m, m_library(call->m, call->builtin->name), call->arguments[0]);
}

static m_value invoke_composite(m_session *m, const m_function *self, const m_value *arguments) {
    return read_whole_binary(m, (m_value){.kind = M_FUNCTION, .function = self}, arguments[0]);
}

// Captures the variant, and then the arguments.
static m_value make_composite(const m_call *call) {
    M_CHECK(call->variant >= NESTS ? expect_format(call->arguments[0]) : M_NULL_VALUE);
    size_t count = m_library(call->m, call->builtin->name).function->most;
    m_value *captured = M_NEW(m_value, count + 1);
    captured[0].integer = call->variant;
    memcpy(captured + 1, call->arguments, count * sizeof *captured);
    return m_function_of(invoke_composite, 1, captured);
}

#define PRIMITIVE(name, kind)                                                                      \
    {"BinaryFormat." name, "(binary as binary) as any", invoke_primitive, .variant = (kind)}
#define COMPOSITE(name, parameters, kind)                                                          \
    {"BinaryFormat." name, "(" parameters ") as function", make_composite, .variant = (kind)}
#define FORMAT "binaryFormat as function, "

const m_builtin m_binary_formats[] = {
    PRIMITIVE("Null", NOTHING),
    PRIMITIVE("Byte", UNSIGNED + 1),
    PRIMITIVE("UnsignedInteger16", UNSIGNED + 2),
    PRIMITIVE("UnsignedInteger32", UNSIGNED + 4),
    PRIMITIVE("UnsignedInteger64", UNSIGNED + 8),
    PRIMITIVE("SignedInteger16", SIGNED + 2),
    PRIMITIVE("SignedInteger32", SIGNED + 4),
    PRIMITIVE("SignedInteger64", SIGNED + 8),
    PRIMITIVE("7BitEncodedUnsignedInteger", UNSIGNED),
    PRIMITIVE("7BitEncodedSignedInteger", SIGNED),
    PRIMITIVE("Single", FLOATING + 4),
    PRIMITIVE("Double", FLOATING + 8),
    PRIMITIVE("Decimal", DECIMAL + 16),
    COMPOSITE("Binary", "optional length as any", BINARY),
    COMPOSITE("Text", "length as any" WITH_ENCODING, TEXT),
    COMPOSITE("Record", "record as record", RECORD),
    COMPOSITE("ByteOrder", FORMAT "byteOrder as number", ORDER),
    COMPOSITE("Length", FORMAT "length as any", LENGTH),
    COMPOSITE("Transform", FORMAT "function as function", TRANSFORM),
    COMPOSITE("Choice",
              FORMAT "chooseFunction as function, optional #\"type\" as nullable type, optional "
                     "combineFunction as nullable function",
              CHOICE),
    COMPOSITE("List", FORMAT "optional countOrCondition as any", LIST),
    COMPOSITE("Group",
              FORMAT "group as list, optional extra as nullable function, optional lastKey as any",
              GROUP),
    {"ByteOrder.LittleEndian", .variant = LITTLE_END_FIRST},
    {"ByteOrder.BigEndian", .variant = BIG_END_FIRST},
    {"BinaryOccurrence.Optional", .variant = OPTIONAL},
    {"BinaryOccurrence.Required", .variant = REQUIRED},
    {"BinaryOccurrence.Repeating", .variant = REPEATING},
    {NULL},
};
