"""Where the notebook runs."""

import os
from typing import Any

from weft_host import state
from weft_host.link import SCRATCH, WeftError, ask, refuse_attribute


def _find_lakehouse_id(name: str | None) -> str | None:
    try:
        return name and str(ask("items", type="Lakehouse", reference=name)["items"][0]["id"])
    except WeftError:
        return name


def _describe() -> dict[str, Any]:
    request = state.request
    name = request["document"]["name"]
    own = {"currentNotebookName": name, "currentNotebookId": request["id"] or name}
    return {
        "currentWorkspaceName": request["workspace"],
        "currentWorkspaceId": state.WORKSPACE_ID,
        "defaultLakehouseName": request["lakehouse"],
        "defaultLakehouseId": _find_lakehouse_id(request["lakehouse"]),
        "defaultLakehouseWorkspaceName": request["lakehouse"] and request["workspace"],
        "defaultLakehouseWorkspaceId": request["lakehouse"] and state.WORKSPACE_ID,
        "rootNotebookName": name,
        "rootNotebookId": own["currentNotebookId"],
        "rootWorkspaceId": state.WORKSPACE_ID,
        "rootWorkspaceName": request["workspace"],
        "rootSessionId": os.path.basename(SCRATCH),
        "parentRunId": None,
        "isForPipeline": False,
        "isForInteractive": False,
        "isReferenceRun": False,
        "referenceTreePath": None,
        "environmentId": request["document"].get("environment", {}).get("id"),
        "environmentWorkspaceId": state.WORKSPACE_ID,
        "userName": "weft",
        "userId": state.WORKSPACE_ID,
        "productType": "Fabric",
        "notebookname": name,
        "workspace": request["workspace"],
        **(request["context"] or {}),
        **own,
    }


context = _describe()


def getCurrentWorkspaceId() -> str:
    return state.WORKSPACE_ID


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
