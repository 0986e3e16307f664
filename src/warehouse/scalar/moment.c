// Dates and times: how each type rounds, and the styles in which CONVERT writes them.
#include "warehouse/scalar/scalar.h"

enum { OFFSET_FACTOR = 10000, OFFSET_BIAS = 5000, STEPS_PER_SECOND = 300 };
#define TICKS_AT_1753 INT64_C(552877920000000000)
#define TICKS_PER_MILLISECOND INT64_C(10000)

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};

datetime moment_of(tsql_value value) {
    switch (value.type.kind) {
    case TSQL_TYPE_TIME:
        return (datetime){TICKS_AT_1900 + value.integer};
    case TSQL_TYPE_DATE:
        return (datetime){TICKS_AT_1970 + value.integer * TICKS_PER_DAY};
    case TSQL_TYPE_DATETIMEOFFSET: {
        int offset = (int)(value.digits % OFFSET_FACTOR) - OFFSET_BIAS;
        return (datetime){(int64_t)(value.digits / OFFSET_FACTOR) + offset * TICKS_PER_MINUTE,
                          DATETIME_OFFSET, offset};
    }
    default:
        return (datetime){value.integer};
    }
}

int64_t moment_utc(datetime moment) {
    return moment.ticks - moment.offset_minutes * TICKS_PER_MINUTE;
}

static int64_t round_to(int64_t ticks, int64_t unit) {
    return (ticks + unit / 2) / unit * unit;
}

static int64_t round_to_steps(int64_t ticks) {
    int64_t fraction = ticks % TICKS_PER_SECOND;
    int64_t steps = (fraction * STEPS_PER_SECOND + TICKS_PER_SECOND / 2) / TICKS_PER_SECOND;
    return ticks - fraction + (steps * TICKS_PER_SECOND + STEPS_PER_SECOND / 2) / STEPS_PER_SECOND;
}

bool moment_fit(datetime moment, tsql_value *out) {
    enum { SMALL_DAYS = 65536 };
    int64_t ticks = moment.ticks;
    if (ticks < 0 || ticks >= TICKS_AT_10000) {
        return false;
    }
    int64_t unit = (int64_t)exact_power_of_ten(FINEST_TIME_SCALE - out->type.scale);
    switch (out->type.kind) {
    case TSQL_TYPE_DATE:
        out->integer = ticks / TICKS_PER_DAY - TICKS_AT_1970 / TICKS_PER_DAY;
        return true;
    case TSQL_TYPE_TIME:
        out->integer = round_to(ticks, unit) % TICKS_PER_DAY;
        return true;
    case TSQL_TYPE_SMALLDATETIME:
        out->integer = round_to(round_to_steps(ticks), TICKS_PER_MINUTE);
        return out->integer >= TICKS_AT_1900 &&
               out->integer < TICKS_AT_1900 + SMALL_DAYS * TICKS_PER_DAY;
    case TSQL_TYPE_DATETIME:
        out->integer = MIN(round_to_steps(ticks), round_to_steps(TICKS_AT_10000 - 33333));
        return out->integer >= TICKS_AT_1753;
    case TSQL_TYPE_DATETIME2:
        out->integer = MIN(round_to(ticks, unit), TICKS_AT_10000 - unit);
        return true;
    default:
        moment.ticks = MIN(round_to(ticks, unit), TICKS_AT_10000 - unit);
        ticks = moment_utc(moment);
        out->digits = (decimal_digits)ticks * OFFSET_FACTOR + OFFSET_BIAS + moment.offset_minutes;
        return ticks >= 0 && ticks < TICKS_AT_10000;
    }
}

datetime moment_as_shown(tsql_value value) {
    datetime moment = moment_of(value);
    if (value.type.kind == TSQL_TYPE_DATETIME) {
        moment.ticks = round_to(moment.ticks, TICKS_PER_MILLISECOND);
    }
    return moment;
}

// By style, without its century. Y is the year in two or four digits and C always in four; b is the
// month's name; e and I are padded with a blank. F is the fraction, after a colon in a datetime,
// f is the same after a point, and g is f unless it is zero.
static const struct {
    const char *date, *between, *time;
} styles[] = {
    [0] = {"b e C", " ", "I:Mp"},
    [1] = {"m/d/Y"},
    [2] = {"Y.m.d"},
    [3] = {"d/m/Y"},
    [4] = {"d.m.Y"},
    [5] = {"d-m-Y"},
    [6] = {"d b Y"},
    [7] = {"b d, Y"},
    [8] = {NULL, NULL, "H:M:S"},
    [9] = {"b e C", " ", "I:M:SFp"},
    [10] = {"m-d-Y"},
    [11] = {"Y/m/d"},
    [12] = {"Ymd"},
    [13] = {"d b C", " ", "H:M:SF"},
    [14] = {NULL, NULL, "H:M:SF"},
    [20] = {"C-m-d", " ", "H:M:S"},
    [21] = {"C-m-d", " ", "H:M:Sf"},
    [22] = {"m/d/Y", " ", "I:M:S p"},
    [23] = {"C-m-d"},
    [24] = {NULL, NULL, "H:M:S"},
    [25] = {"C-m-d", " ", "H:M:Sf"},
    [26] = {"C-m-d", "T", "H:M:Sg"},
    [27] = {"C-m-d", "T", "H:M:Sg"},
};

static void write_digits(GString *out, int number, int width, char padding) {
    char digits[FINEST_TIME_SCALE];
    for (int i = width; i-- > 0; number /= 10) {
        digits[i] = (char)(number || i == width - 1 ? '0' + number % 10 : padding);
    }
    g_string_append_len(out, digits, width);
}

static void write_fraction(GString *out, char code, int fraction, tsql_type type) {
    int scale = type_is_old_moment(type) ? 3 : type.scale;
    if (scale > 0 && (code != 'g' || fraction > 0)) {
        g_string_append_c(out, code == 'F' && type_is_old_moment(type) ? ':' : '.');
        write_digits(out, fraction / (int)exact_power_of_ten(FINEST_TIME_SCALE - scale), scale,
                     '0');
    }
}

static void write_pattern(GString *out, const char *pattern, datetime_fields at, tsql_type type,
                          bool has_century) {
    static const char pairs[] = "mdHMSYeI";
    const int numbers[] = {at.month,  at.day,        at.hour, at.minute,
                           at.second, at.year % 100, at.day,  (at.hour + 11) % 12 + 1};
    for (const char *next = pattern; *next; next++) {
        const char *pair = strchr(pairs, *next);
        if (*next == 'C' || (*next == 'Y' && has_century)) {
            write_digits(out, at.year, 4, '0');
        } else if (*next == 'I' && out->len == 0) {
            g_string_append_printf(out, "%d", numbers[pair - pairs]);
        } else if (pair) {
            write_digits(out, numbers[pair - pairs], 2, strchr("eI", *next) ? ' ' : '0');
        } else if (*next == 'b') {
            g_string_append_len(out, month_names[at.month - 1], 3);
        } else if (*next == 'p') {
            g_string_append(out, at.hour < 12 ? "AM" : "PM");
        } else if (strchr("Ffg", *next)) {
            write_fraction(out, *next, at.fraction, type);
        } else {
            g_string_append_c(out, *next);
        }
    }
}

weft_status moment_write(GString *out, tsql_value value, int style, weft_error *err) {
    tsql_type type = value.type;
    style = style != NO_STYLE ? style : type_is_old_moment(type) ? 0 : 121;
    if (style == 130 || style == 131) {
        return error_set(err, WEFT_UNSUPPORTED, "the Hijri style %d is not supported", style);
    }
    size_t index = (size_t)(style >= 100 ? style - 100 : style);
    bool is_known = index < ARRAY_LENGTH(styles) && (styles[index].date || styles[index].time) &&
                    (index < 22 || (index >= 26) == (style >= 100));
    if (!is_known) {
        return BAD_VALUE(err, 281,
                         "%d is not a valid style number when converting from %s to a "
                         "character string.",
                         style, type_name(type));
    }
    const char *date = type.kind == TSQL_TYPE_TIME ? NULL : styles[index].date;
    const char *time = type.kind == TSQL_TYPE_DATE ? NULL : styles[index].time;
    if (!date && !time) {
        return BAD_VALUE(err, 8114, "Error converting data type %s to varchar.", type_name(type));
    }
    datetime moment = moment_as_shown(value);
    datetime_fields fields = datetime_split(style == 127 ? moment_utc(moment) : moment.ticks);
    write_pattern(out, date ? date : "", fields, type, style >= 100);
    g_string_append(out, date && time ? styles[index].between : "");
    write_pattern(out, time ? time : "", fields, type, true);
    if (time && moment.kind == DATETIME_OFFSET && style == 127) {
        g_string_append_c(out, 'Z');
    } else if (time && moment.kind == DATETIME_OFFSET) {
        int offset = abs(moment.offset_minutes);
        g_string_append_printf(out, "%s%c%02d:%02d", style == 126 ? "" : " ",
                               moment.offset_minutes < 0 ? '-' : '+', offset / 60, offset % 60);
    }
    return WEFT_OK;
}
