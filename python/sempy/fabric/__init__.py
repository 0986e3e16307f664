"""The workspace's items. All workspace names and ids mean this one."""

import json
import re
from typing import Any

from notebookutils.runtime import context
from sempy.fabric import exceptions
from weft_host import state
from weft_host.link import Json, ask, refuse_attribute

API = "https://api.fabric.microsoft.com"
LISTING = re.compile(r"v1/workspaces(?:/([^/?]+)(?:/(\w+)(?:/([^/?]+))?)?)?/?(?:\?type=(\w+))?")


def _items(kind: str | None = None) -> list[Json]:
    found = [
        dict(item, description="", workspaceId=state.WORKSPACE_ID) for item in ask("items")["items"]
    ]
    return [item for item in found if not kind or item["type"].lower() == kind.lower()]


def _find(reference: str, kind: str | None) -> Json:
    for item in _items(kind):
        if reference in (item["id"], item["displayName"]):
            return item
    return ask("items", reference=reference, type=kind)["items"][0]


def _frame(rows: list[Json], columns: dict[str, str]) -> Any:
    import pandas

    return pandas.DataFrame(
        [[row.get(key) for key in columns.values()] for row in rows], columns=list(columns)
    )


def _workspace() -> Json:
    return {
        "id": state.WORKSPACE_ID,
        "displayName": context["currentWorkspaceName"],
        "type": "Workspace",
    }


def get_workspace_id() -> str:
    return state.WORKSPACE_ID


def get_notebook_workspace_id() -> str:
    return state.WORKSPACE_ID


def get_lakehouse_id() -> Any:
    return context["defaultLakehouseId"]


def get_artifact_id() -> Any:
    return context["currentNotebookId"]


def resolve_workspace_id(workspace: object = None) -> str:
    return state.WORKSPACE_ID


def resolve_workspace_name(workspace: object = None) -> Any:
    return context["currentWorkspaceName"]


def resolve_item_id(
    item_name: str = "",
    type: str | None = None,
    workspace: object = None,
    item: str = "",
    item_type: str | None = None,
) -> Any:
    return _find(item_name or item, type or item_type)["id"]


def resolve_item_name(
    item_id: str = "",
    type: str | None = None,
    workspace: object = None,
    item: str = "",
    item_type: str | None = None,
) -> Any:
    return _find(str(item_id or item), type or item_type)["displayName"]


def list_workspaces(filter: str | None = None) -> Any:
    return _frame(
        [_workspace()],
        {"Id": "id", "Type": "type", "Name": "displayName", "Capacity Id": "capacityId"},
    )


def list_items(
    type: str | None = None, workspace: object = None, item_type: str | None = None
) -> Any:
    columns = {
        "Id": "id",
        "Display Name": "displayName",
        "Description": "description",
        "Type": "type",
        "Workspace Id": "workspaceId",
    }
    return _frame(_items(type or item_type), columns)


def list_datasets(workspace: object = None, mode: str = "xmla") -> Any:
    return _frame(_items("SemanticModel"), {"Dataset Name": "displayName", "Dataset ID": "id"})


def _describe(item: Json) -> Json:
    """A database's address is its name, which is how pyodbc finds it here."""
    name = item["displayName"]
    properties = {"connectionString": name, "serverFqdn": name, "databaseName": name}
    if item["type"] == "Lakehouse":
        address = state.lakehouse_address(name)
        properties = {
            "oneLakeTablesPath": f"{address}/Tables",
            "oneLakeFilesPath": f"{address}/Files",
            "sqlEndpointProperties": {
                "id": item["id"],
                "connectionString": name,
                "provisioningStatus": "Success",
            },
        }
    return {**item, "properties": properties}


def _answer_listing(
    workspace: str | None, collection: str | None, reference: str | None, kind: str | None
) -> Json:
    if not collection:
        return _workspace() if workspace else {"value": [_workspace()]}
    kind = kind if collection == "items" else collection.removesuffix("s")
    if reference:
        return _describe(_find(reference, None))
    return {"value": [_describe(item) for item in _items(kind)]}


class FabricRestClient:
    """Lists items itself. Any other request goes where weft.json binds the API's address."""

    def __init__(self, *_: object, **__: object):
        self.default_base_url = API

    def request(self, method: str, path_or_url: str, **named: Any) -> Any:
        import requests

        path = path_or_url.removeprefix(API).lstrip("/")
        listing = LISTING.fullmatch(path) if method == "GET" else None
        collections = r"items|(lakehouse|warehouse|notebook|sqldatabase|datapipeline|environment)s"
        if listing and re.fullmatch(collections, listing[2] or "items", re.I):
            response = requests.Response()
            response.status_code, response.url = 200, f"{API}/{path}"
            response._content = json.dumps(_answer_listing(*listing.groups())).encode()
            return response
        named.pop("lro_wait", None)
        headers = {
            "Authorization": "Bearer " + ask("token", audience=API)["value"],
            **named.pop("headers", {}),
        }
        response = requests.request(method, f"{API}/{path}", headers=headers, **named)
        if not response.ok:
            raise exceptions.FabricHTTPException(response)
        return response

    def get(self, path_or_url: str, **named: Any) -> Any:
        return self.request("GET", path_or_url, **named)

    def post(self, path_or_url: str, **named: Any) -> Any:
        return self.request("POST", path_or_url, **named)

    def patch(self, path_or_url: str, **named: Any) -> Any:
        return self.request("PATCH", path_or_url, **named)

    def delete(self, path_or_url: str, **named: Any) -> Any:
        return self.request("DELETE", path_or_url, **named)


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
