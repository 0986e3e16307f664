"""Synapse's names for the runtime's context."""

from typing import Any

from notebookutils.runtime import context
from weft_host.link import refuse_attribute


def getWorkspaceName() -> str:
    return str(context["currentWorkspaceName"])


def getUserName() -> str:
    return str(context["userName"])


def getUserId() -> str:
    return str(context["userId"])


def getJobId() -> str:
    return str(context["currentRunId"])


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
