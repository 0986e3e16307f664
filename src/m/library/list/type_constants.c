// The types that have names, such as Int64.Type.
#include "m/library/list/tables.h"

static m_value plain_type(const m_call *call) {
    return m_primitive_type((m_kind)call->variant, false);
}

static m_value claimed_type(const m_call *call) {
    return m_type_value(M_COPY(m_type, (m_kind)call->variant, .claim = call->builtin->name));
}

#define PLAIN(name, kind) {name, .evaluate = plain_type, .variant = (kind)}
#define CLAIMED(name, kind) {name, .evaluate = claimed_type, .variant = (kind)}

const m_builtin m_type_constants[] = {
    PLAIN("Any.Type", M_ANY),
    PLAIN("Binary.Type", M_BINARY),
    PLAIN("Date.Type", M_DATE),
    PLAIN("DateTime.Type", M_DATETIME),
    PLAIN("DateTimeZone.Type", M_DATETIMEZONE),
    PLAIN("Duration.Type", M_DURATION),
    PLAIN("Function.Type", M_FUNCTION),
    PLAIN("List.Type", M_LIST),
    PLAIN("Logical.Type", M_LOGICAL),
    PLAIN("None.Type", M_NONE),
    PLAIN("Null.Type", M_NULL),
    PLAIN("Number.Type", M_NUMBER),
    PLAIN("Record.Type", M_RECORD),
    PLAIN("Table.Type", M_TABLE),
    PLAIN("Text.Type", M_TEXT),
    PLAIN("Time.Type", M_TIME),
    PLAIN("Type.Type", M_TYPE),
    PLAIN("Action.Type", M_ACTION),
    CLAIMED("Byte.Type", M_NUMBER),
    CLAIMED("Currency.Type", M_NUMBER),
    CLAIMED("Decimal.Type", M_NUMBER),
    CLAIMED("Double.Type", M_NUMBER),
    CLAIMED("Int8.Type", M_NUMBER),
    CLAIMED("Int16.Type", M_NUMBER),
    CLAIMED("Int32.Type", M_NUMBER),
    CLAIMED("Int64.Type", M_NUMBER),
    CLAIMED("Percentage.Type", M_NUMBER),
    CLAIMED("Single.Type", M_NUMBER),
    CLAIMED("Character.Type", M_TEXT),
    CLAIMED("Guid.Type", M_TEXT),
    CLAIMED("Password.Type", M_TEXT),
    CLAIMED("Uri.Type", M_TEXT),
    CLAIMED("WebMethod.Type", M_TEXT),
    // The enumerations.
    CLAIMED("AccessControlKind.Type", M_NUMBER),
    CLAIMED("BinaryEncoding.Type", M_NUMBER),
    CLAIMED("BinaryOccurrence.Type", M_NUMBER),
    CLAIMED("BufferMode.Type", M_NUMBER),
    CLAIMED("ByteOrder.Type", M_NUMBER),
    CLAIMED("Compression.Type", M_NUMBER),
    CLAIMED("CsvStyle.Type", M_NUMBER),
    CLAIMED("Day.Type", M_NUMBER),
    CLAIMED("ExtraValues.Type", M_NUMBER),
    CLAIMED("GroupKind.Type", M_NUMBER),
    CLAIMED("JoinAlgorithm.Type", M_NUMBER),
    CLAIMED("JoinKind.Type", M_NUMBER),
    CLAIMED("JoinSide.Type", M_NUMBER),
    CLAIMED("LimitClauseKind.Type", M_NUMBER),
    CLAIMED("MissingField.Type", M_NUMBER),
    CLAIMED("Occurrence.Type", M_NUMBER),
    CLAIMED("Order.Type", M_NUMBER),
    CLAIMED("PercentileMode.Type", M_NUMBER),
    CLAIMED("Precision.Type", M_NUMBER),
    CLAIMED("QuoteStyle.Type", M_NUMBER),
    CLAIMED("RankKind.Type", M_NUMBER),
    CLAIMED("RelativePosition.Type", M_NUMBER),
    CLAIMED("RoundingMode.Type", M_NUMBER),
    CLAIMED("TextEncoding.Type", M_NUMBER),
    CLAIMED("TraceLevel.Type", M_NUMBER),
    CLAIMED("ODataOmitValues.Type", M_TEXT),
    {NULL},
};
