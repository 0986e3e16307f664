"""The T-SQL in the corpus's pipelines parses."""

import json
import re

from tests.support.definitions import factory_item
from tests.support.program import SHARED

SPEAKS_TSQL = re.compile("AzureSql|Sql|DataWarehouse|FabricSql|LakehouseTable")


def texts_in(value):
    if isinstance(value, dict):
        if SPEAKS_TSQL.match(str(value.get("type"))):
            yield from (value.get("sqlReaderQuery"), value.get("preCopyScript"))
        elif value.get("type") == "Script":
            yield from (block.get("text") for block in value["typeProperties"].get("scripts", []))
    children = value.values() if isinstance(value, dict) else value
    for child in children if isinstance(value, dict | list) else ():
        yield from texts_in(child)


def test_all_but_a_truncated_statement_parse(weft):
    count = 0
    for path in (SHARED / "corpus/workspaces").rglob("*.json"):
        for written in texts_in(json.loads(path.read_text("utf-8-sig"), strict=False)):
            text = written.get("value") if isinstance(written, dict) else written
            # A name stands for each interpolated value. Text that is all expression is left out.
            if text and not text.startswith("@"):
                content = {"query": re.sub(r"@\{[^}]*\}", "x", text)}
                factory_item(weft.folder, "sqlscript", f"s{count}", content=content)
                count += 1
    [finding] = weft.json("check", status=1)["findings"]
    assert (weft.folder / finding["file"]).read_text().count('"p table if exists') == 1
    assert count > 90
