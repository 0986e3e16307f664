"""The notebook that this process runs."""

from weft_host.link import Json

WORKSPACE_ID = "00000000-0000-0000-0000-000000000000"  # As Fabric's git files call their own.
ONELAKE = f"abfss://{WORKSPACE_ID}@onelake.dfs.fabric.microsoft.com"

# As src/notebook/run.c sends it.
request: Json = {}


class NotebookExit(Exception):  # As in the service, `except Exception` catches it.
    def __init__(self, value: object):
        super().__init__(value)
        self.value = str(value)


def lakehouse_address(name: str) -> str:
    return f"{ONELAKE}/{name}.Lakehouse"
