"""The workspace's lakehouses. All workspace ids mean this one."""

from typing import Any

from notebookutils import fs
from weft_host import state
from weft_host.link import WeftError, ask, refuse_attribute


class Record(dict[str, Any]):
    """The service's objects are read both by key and by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def list(workspaceId: str = "", maxResults: int = 1000) -> Any:
    return [
        Record(
            item,
            description="",
            workspaceId=state.WORKSPACE_ID,
            properties=Record(abfsPath=state.lakehouse_address(item["displayName"])),
        )
        for item in ask("items")["items"]
        if item["type"] == "Lakehouse"
    ][:maxResults]


def get(name: str = "", workspaceId: str = "") -> Any:
    wanted = (name or state.request["lakehouse"] or "").lower()
    for found in list():
        if wanted in (found.displayName.lower(), found.id.lower()):
            return found
    raise WeftError(f"the workspace has no lakehouse '{name}'", "not_found")


def getWithProperties(name: str, workspaceId: str = "") -> Any:
    return get(name)


def create(
    name: str, description: str = "", definition: object = None, workspaceId: str = ""
) -> Any:
    if any(found.displayName.lower() == name.lower() for found in list()):
        raise WeftError(f"the lakehouse '{name}' exists", "exists")
    for part in ("Files", "Tables"):
        fs.mkdirs(f"{state.lakehouse_address(name)}/{part}")
    return get(name)


def listTables(lakehouse: str = "", workspaceId: str = "", maxResults: int = 1000) -> Any:
    found = get(lakehouse)
    return [
        Record(
            name=table["name"],
            type="Managed",
            format="delta",
            location="/".join(
                filter(None, [found.properties.abfsPath, "Tables", table["schema"], table["name"]])
            ),
        )
        for table in ask("tables", lakehouse=found.displayName)["tables"]
    ][:maxResults]


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
