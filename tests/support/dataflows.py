"""Builds dataflows as Fabric saves them."""

import pytest

from tests.support.definitions import fabric_item, write_json
from tests.support.lake import table_rows, table_types

AUTOMATIC = '[Kind = "Automatic", TypeSettings = [Kind = "Table"]]'


def manual(method, mappings=None, dynamic=False, create=True):
    pairs = ", ".join(
        f'[SourceColumnName = "{source}", DestinationColumnName = "{target}"]'
        for source, target in (mappings or {}).items()
    )
    return (
        f'[Kind = "Manual", AllowCreation = {str(create).lower()}, '
        f"ColumnSettings = [Mappings = {{{pairs}}}], DynamicSchema = {str(dynamic).lower()}, "
        f'UpdateMethod = [Kind = "{method}"], TypeSettings = [Kind = "Table"]]'
    )


def parameter(name, value, kind, required=False):
    return (
        f"shared {name} = {value} meta [IsParameterQuery = true, "
        f"IsParameterQueryRequired = {str(required).lower()}, Type = {kind}];\n"
    )


class Dataflow:
    """The dataflow `flow`, beside the lakehouse `Lake`."""

    def __init__(self, weft):
        self.weft = weft
        self.id = fabric_item(weft.folder, "flow", "Dataflow")
        self.file = weft.folder / "flow.Dataflow/mashup.pq"
        self.data = weft.folder / ".weft/Lake.Lakehouse"
        lake_id = fabric_item(weft.folder, "Lake", "Lakehouse")
        self.lake = (
            'Lakehouse.Contents(null){[workspaceId = "00000000-0000-0000-0000-000000000000"]}[Data]'
            f'{{[lakehouseId = "{lake_id}"]}}[Data]'
        )

    def table(self, name):
        return f'{self.lake}{{[Id = "{name}", ItemKind = "Table"]}}?[Data]?'

    def query(self, name, source, settings=AUTOMATIC, target=None):
        """A query and its destination, which by default is the table of the same name."""
        definition = f'[Kind = "Reference", QueryName = "{name}_to", IsNewTarget = true]'
        return (
            f"[DataDestinations = {{[Definition = {definition}, Settings = {settings}]}}]\n"
            f"shared {name} = {source};\n"
            f"shared {name}_to = {target or self.table(name)};\n"
        )

    def save(self, *members, attributes="", **metadata):
        self.file.write_text(f"{attributes}section Section1;\n" + "".join(members))
        write_json(self.file.with_name("queryMetadata.json"), {"name": "flow", **metadata})

    def run(self, *arguments, status=0):
        return self.weft.json("run", "flow", *arguments, status=status)

    def error(self, *arguments, status=1):
        return self.run(*arguments, status=status)["error"]["message"]

    def rows(self, table, order=None):
        return table_rows(self.data / "Tables" / table, order)

    def types(self, table):
        return table_types(self.data / "Tables" / table)


@pytest.fixture
def flow(weft):
    return Dataflow(weft)
