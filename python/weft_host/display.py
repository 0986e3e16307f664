"""`display`, for a terminal."""

from collections.abc import Sequence
from typing import Any

SHOWN_ROWS = 20
WIDEST_VALUE = 40


def print_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def text(value: object) -> str:
        whole = "NULL" if value is None else str(value).replace("\n", " ")
        return whole if len(whole) <= WIDEST_VALUE else whole[: WIDEST_VALUE - 3] + "..."

    lines = [[text(value) for value in row] for row in [names, *rows[:SHOWN_ROWS]]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if len(rows) > SHOWN_ROWS:
        print(f"(the first {SHOWN_ROWS} rows)")


def display(*values: Any, summary: bool = False, **_: object) -> None:
    for value in values:
        library = type(value).__module__.split(".")[0]
        if library == "pyspark" and hasattr(value, "limit"):
            frame = value.summary() if summary else value
            if frame.columns:
                print_table(frame.columns, frame.limit(SHOWN_ROWS + 1).collect())
        elif library in ("pandas", "polars") and type(value).__name__ == "DataFrame":
            frame = value.describe() if summary else value.head(SHOWN_ROWS + 1)
            frame = frame.reset_index() if summary and library == "pandas" else frame
            rows = frame.rows() if library == "polars" else list(frame.itertuples(index=False))
            print_table(list(frame.columns), rows)
        else:
            print(value)


def display_html(html: str) -> None:
    print(f"({len(html)} characters of HTML)")
