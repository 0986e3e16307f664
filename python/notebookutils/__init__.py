"""Fabric's and Synapse's notebookutils. `weft check` counts each `def` in here as supported."""

import importlib
import os
import sys
from typing import Any

from weft_host.link import refuse_attribute

mssparkutils = sys.modules["notebookutils.mssparkutils"] = sys.modules[__name__]
nbResPath = os.getcwd()


def __getattr__(name: str) -> Any:
    if {name, f"{name}.py"} & set(os.listdir(__path__[0])) and name[0] != "_":
        return importlib.import_module(f"notebookutils.{name}")
    return refuse_attribute("notebookutils", name)
