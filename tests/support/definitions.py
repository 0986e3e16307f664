"""Builds workspaces in the layouts that git holds."""

import json
import uuid


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
    return path


def expression(text):
    return {"value": text, "type": "Expression"}


def activity(name, kind, properties=None, after=None, **members):
    """`after` maps each earlier activity to its conditions, such as "Failed Skipped"."""
    edges = [
        {"activity": earlier, "dependencyConditions": conditions.split()}
        for earlier, conditions in (after or {}).items()
    ]
    definition = {"name": name, "type": kind, "dependsOn": edges}
    return {**definition, "typeProperties": properties or {}, **members}


def fabric_item(folder, name, kind):
    """Writes an item's .platform file, and returns its logical id."""
    logical_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name}.{kind}"))
    platform = {
        "metadata": {"type": kind, "displayName": name},
        "config": {"version": "2.0", "logicalId": logical_id},
    }
    write_json(folder / f"{name}.{kind}" / ".platform", platform)
    return logical_id


def fabric_pipeline(folder, name, activities, **properties):
    content = {"properties": {"activities": activities, **properties}}
    write_json(folder / f"{name}.DataPipeline" / "pipeline-content.json", content)
    return fabric_item(folder, name, "DataPipeline")


def fabric_lakehouse(folder, name):
    """Writes a lakehouse item, and returns the `linkedService` by which a dataset names it."""
    ids = {
        "workspaceId": str(uuid.UUID(int=0)),
        "artifactId": fabric_item(folder, name, "Lakehouse"),
    }
    return {"name": name, "properties": {"type": "Lakehouse", "typeProperties": ids}}


def factory_item(folder, kind, name, **properties):
    """`kind` is Data Factory's folder: pipeline, dataset, linkedService or trigger."""
    return write_json(folder / kind / f"{name}.json", {"name": name, "properties": properties})
