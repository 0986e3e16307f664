"""Builds small pipelines, and reads their run records."""

import json

from tests.support.definitions import activity, expression, fabric_pipeline, write_json


def succeed(name, after=None, **members):
    return activity(name, "Wait", {"waitTimeInSeconds": 0}, after, **members)


def wait(name, seconds, after=None):
    return activity(name, "Wait", {"waitTimeInSeconds": seconds}, after)


def fail(name, after=None, message="it broke"):
    return activity(name, "Fail", {"message": message, "errorCode": "500"}, after)


def set_variable(name, variable, value, after=None, **members):
    properties = {"variableName": variable, "value": value}
    return activity(name, "SetVariable", properties, after, **members)


def append(name, variable, value, after=None):
    return activity(name, "AppendVariable", {"variableName": variable, "value": value}, after)


def for_each(name, items, body, after=None, **properties):
    properties = {"items": expression(items), "activities": body, **properties}
    return activity(name, "ForEach", properties, after)


def until(name, condition, body, after=None, **properties):
    properties = {"expression": expression(condition), "activities": body, **properties}
    return activity(name, "Until", properties, after)


def if_condition(name, condition, then, otherwise=(), after=None):
    branches = {"ifTrueActivities": then, "ifFalseActivities": list(otherwise)}
    return activity(name, "IfCondition", {"expression": expression(condition), **branches}, after)


def execute(name, child, parameters=None, after=None, **properties):
    reference = {"referenceName": child, "type": "PipelineReference"}
    properties = {"pipeline": reference, "parameters": parameters or {}, **properties}
    return activity(name, "ExecutePipeline", properties, after)


def request(name, url, method="GET", after=None, policy=None, **properties):
    properties = {"url": url, "method": method, **properties}
    return activity(name, "WebActivity", properties, after, policy=policy or {})


def declare(**types):
    """Parameters or variables, each given as a type or as (type, default)."""
    return {
        name: {"type": kind}
        if isinstance(kind, str)
        else {"type": kind[0], "defaultValue": kind[1]}
        for name, kind in types.items()
    }


def configure(weft, **settings):
    write_json(weft.folder / "weft.json", settings)


def run_pipeline(weft, activities, *arguments, status=0, **properties):
    """Writes the pipeline `main`, runs it and returns the run record."""
    fabric_pipeline(weft.folder, "main", activities, **properties)
    return weft.json("run", "main", *arguments, status=status)


def statuses(record):
    """The status of each path's last attempt."""
    return {attempt["path"]: attempt["status"] for attempt in record["activities"]}


def attempts(record, name):
    return [attempt for attempt in record["activities"] if attempt["name"] == name]


def last(record, name):
    return attempts(record, name)[-1]


def outbox(data_folder):
    path = data_folder / "outbox.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def lake_file(lakehouse, folder=None, name=None, kind="DelimitedText"):
    """A Fabric dataset of files, in a lakehouse that `fabric_lakehouse` gave."""
    location = {"type": "LakehouseLocation", "folderPath": folder, "fileName": name}
    properties = {"location": location, "firstRowAsHeader": True}
    return {"type": kind, "linkedService": lakehouse, "typeProperties": properties}


def lake_table(lakehouse, table):
    return {
        "type": "LakehouseTable",
        "linkedService": lakehouse,
        "typeProperties": {"table": table},
    }


def load(name, lakehouse, file, table, after=None, **source):
    """A Copy that appends Files/in/`file` to a table."""
    source = {
        "type": "DelimitedTextSource",
        "datasetSettings": lake_file(lakehouse, "in", file),
        **source,
    }
    sink = {
        "type": "LakehouseTableSink",
        "tableActionOption": "Append",
        "datasetSettings": lake_table(lakehouse, table),
    }
    return activity(name, "Copy", {"source": source, "sink": sink}, after)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
