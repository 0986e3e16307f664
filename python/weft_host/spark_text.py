"""Reads delimited text on Spark as weft does. Spark's own reader has other rules for nulls, quotes
and headers, so this splits lines, and stops at one that is not plainly a row."""

from typing import Any

from weft_host.link import Json

# A row's place is its file's number and then its own, in the 56 bits that plan/sql.h allows.
ROW_BITS = 38
# Each piece of a file is a partition of its own, so that a line's number in that tells its place.
SETTINGS = {
    "spark.sql.files.maxPartitionBytes": "64m",
    "spark.sql.files.openCostInBytes": "64m",
    "spark.sql.files.maxPartitionNum": str(2**31 - 1),
}
PLACE = f"_metadata.file_block_start + (monotonically_increasing_id() & {2**33 - 1}L)"
NOT_A_ROW = (
    " has a line with a line break between quotes, a stray quote, the wrong number of fields or "
    "text that is not UTF-8, which Spark cannot read as weft does"
)


def quote_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def split_line(text: Json) -> str:
    """SQL for the fields of `value` with their quotes, or null."""
    marks = (text["delimiter"], text["quote"], text["escape"] or text["quote"])
    delimiter, quote, escape = (f"\\x{ord(mark):02x}" for mark in marks)
    inside = f"[^{quote}{escape}]++|{escape}[{quote}{escape}]"
    inside += "" if escape == quote else f"|{escape}"
    field = f"{quote}(?:{inside})*+{quote}|[^{quote}{delimiter}]*+"
    return (
        f"CASE WHEN NOT is_valid_utf8(value) THEN NULL "
        f"WHEN NOT contains(value, {quote_text(marks[1])}) THEN split(value, r'{delimiter}') "
        f"WHEN value RLIKE r'^(?:{field})(?:{delimiter}(?:{field}))*+\\z' THEN regexp_extract_all("
        f"value || {quote_text(marks[0])}, r'({field}){delimiter}') END"
    )


def read_field(text: Json, index: int) -> str:
    field = f"get(fields, {index})"
    escape, quote = (
        f"\\x{ord(mark):02x}" for mark in (text["escape"] or text["quote"], text["quote"])
    )
    inside = f"substring({field}, 2, length({field}) - 2)"
    unquoted = f"regexp_replace({inside}, r'{escape}([{quote}{escape}])', '$1')"
    null = quote_text(text["null"])
    bare = f"coalesce({field}, '')" if text["isLenient"] else f"nullif({field}, {null})"
    return f"IF(startswith({field}, {quote_text(text['quote'])}), {unquoted}, {bare})"


def read(reader: Any, paths: list[str], text: Json, wanted: dict[int, Json]) -> Any:
    """The wanted columns as c0, c1..., with each row's `path` and `place`."""
    width = len(text["names"])
    lines = reader.text(paths).selectExpr(
        "value", "_metadata.file_path AS path", f"{PLACE} AS place", f"{split_line(text)} AS fields"
    )
    fits = f"size(fields) BETWEEN {1 if text['isLenient'] else width} AND {width}"
    is_blank = "size(fields) = 1 AND btrim(value, ' \\t\\u001a') = ''"
    skips_blanks = width > 1 and not text["isLenient"]
    # A blank line ahead of a header, or of a single column, would be left out too.
    is_odd_start = "FALSE" if text["isLenient"] else f"place = 0 AND {is_blank}"
    is_data = "place > 0" if text["hasHeader"] else "TRUE"
    is_kept = f"""CASE WHEN {fits} AND NOT ({is_odd_start}) THEN {is_data}
        WHEN {skips_blanks} AND place > 0 AND {is_blank} THEN FALSE
        ELSE raise_error(path || {quote_text(NOT_A_ROW)}) END"""
    own = [
        f"{read_field(text, text['names'].index(column['name']))} AS c{number}"
        for number, column in wanted.items()
    ]
    return lines.filter(is_kept).selectExpr(*own, "path", "place")
