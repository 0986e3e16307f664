"""Databases that are deployed from git, and set up by scripts."""

import pytest

from tests.support.definitions import fabric_item
from tests.support.pipelines import write_files

ORDERS = """CREATE TABLE sales.Orders (
    Id int IDENTITY PRIMARY KEY, {}
    Customer int NOT NULL REFERENCES dbo.Customers (Id),
    Amount {} CONSTRAINT Positive CHECK (Amount > 0))
GO
CREATE UNIQUE INDEX OneAmount ON sales.Orders (Customer, Amount)"""
# In the order of their names, each file needs a later one.
FILES = {
    "a/Best.sql": "CREATE VIEW dbo.Best AS SELECT TOP 1 * FROM dbo.Totals ORDER BY Total DESC",
    "b/Totals.sql": "CREATE VIEW dbo.Totals AS SELECT Customer, dbo.Net(SUM(Amount)) AS Total"
    " FROM Sold GROUP BY Customer",
    "c/Net.sql": "CREATE FUNCTION dbo.Net (@a money) RETURNS int AS BEGIN RETURN @a / 2 END",
    "d/Sold.sql": "CREATE SYNONYM dbo.Sold FOR sales.Orders",
    "e/Orders.sql": ORDERS.format("", "decimal(9, 2)"),
    "f/Customers.sql": "CREATE TABLE Customers (Id int PRIMARY KEY, Latest int)\nGO\n"
    "ALTER TABLE Customers ADD FOREIGN KEY (Latest) REFERENCES sales.Orders (Id)",
    "g/sales.sql": "CREATE SCHEMA sales",
}


@pytest.fixture
def project(weft, warehouse):
    fabric_item(weft.folder, "Shop", "SQLDatabase")
    folder = weft.folder / "Shop.SQLDatabase"
    write_files(folder, FILES)
    warehouse(
        """INSERT Customers VALUES (1, NULL), (2, NULL)
        INSERT sales.Orders VALUES (1, 10.25), (2, 30), (2, 99)
        DELETE sales.Orders WHERE Amount = 99
        UPDATE Customers SET Latest = Id
        CREATE USER reader WITHOUT LOGIN; GRANT SELECT ON sales.Orders TO reader""",
        on="Shop",
    )
    return folder


def test_a_changed_project_keeps_rows_keys_and_grants(warehouse, project):
    assert warehouse("SELECT * FROM Best", on="Shop") == [(2, 15)]
    changed = ORDERS.format("Note varchar(9) NOT NULL DEFAULT 'none',", "decimal(12, 4)")
    (project / "e/Orders.sql").write_text(changed, encoding="utf-16")
    (project / "a/Best.sql").unlink()
    assert warehouse(
        "INSERT sales.Orders VALUES ('new', 1, 1); EXECUTE AS USER = 'reader';"
        "SELECT * FROM sales.Orders ORDER BY Id",
        on="Shop",
    ) == [(1, "none", 1, 10.25), (2, "none", 2, 30), (4, "new", 1, 1)]
    assert "Msg 547" in warehouse.fails("DELETE sales.Orders", on="Shop")
    assert "Msg 2601" in warehouse.fails("INSERT sales.Orders VALUES ('', 1, 1)", on="Shop")
    assert "Msg 208" in warehouse.fails("SELECT * FROM Best", on="Shop")


def test_a_change_that_would_lose_values_changes_nothing(warehouse, project):
    for file, text, words in [
        ("e/Orders.sql", ORDERS.format("", "int"), "would lose digits"),
        ("f/Customers.sql", "CREATE TABLE Customers (Id int PRIMARY KEY)", "column [Latest]"),
        ("c/Net.sql", "\nCREATE FUNCTION dbo.Net", "Net.sql:3"),
    ]:
        (project / file).write_text(text)
        assert words in warehouse.fails("SELECT 1", on="Shop")
        (project / file).write_text(FILES[file])
    assert warehouse("SELECT SUM(Amount) FROM Sold", on="Shop") == [(40.25,)]


SQLPROJ = """<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
  <PropertyGroup><DefaultCollation>Latin1_General_CS_AS</DefaultCollation></PropertyGroup>
  <ItemGroup>
    <Build Include="Tables\\Log%20Book.sql" /><None Include="Scripts\\Seed.sql" />
    <PreDeploy Include="Scripts\\Before.sql" /><PostDeploy Include="Scripts\\After.sql" />
    <SqlCmdVariable Include="Stage"><DefaultValue>dev</DefaultValue></SqlCmdVariable>
  </ItemGroup>
</Project>"""


def test_a_sqlproj_names_its_files_scripts_and_variables(weft, warehouse):
    files = {
        "Meta.sqlproj": SQLPROJ,
        "Tables/Log Book.sql": "CREATE TABLE Book (Id int IDENTITY, Note varchar(20))",
        "Scratch.sql": "this is no part of the project",
        "Scripts/Before.sql": "IF OBJECT_ID('Book') IS NOT NULL INSERT Book VALUES ('before')",
        "Scripts/After.sql": '/*\n:r nothing.sql\n*/\n:setvar Word "in"\r\n:r .\\seed.SQL\r\n',
        "Scripts/Seed.sql": "\ufeffINSERT Book VALUES ('$(Word) $(Stage)')",
    }
    write_files(weft.folder / "meta", files)
    notes = "SELECT Note FROM Book WHERE 'a' <> 'A' ORDER BY Id"
    assert warehouse(notes, on="Meta") == warehouse(notes, on="Meta") == [("in dev",)]
    warehouse.bind(database="Meta", variables={"Stage": "test"})
    assert warehouse(notes) == [("in dev",), ("before",), ("in test",)]
    (weft.folder / "meta/Scripts/Seed.sql").write_text("\nINSERT Book VALUE (1)")
    assert "Seed.sql:2" in warehouse.fails(notes)
    [finding] = weft.json("check", status=1)["findings"]
    assert (finding["rule"], finding["file"], finding["line"]) == (
        "sql-syntax",
        "meta/Scripts/Seed.sql",
        2,
    )


def test_setup_runs_once_and_starts_afresh_after_a_failure(weft, warehouse):
    script = weft.folder / "setup.sql"
    script.write_text("CREATE TABLE t (a int); INSERT t VALUES (1)\nGO\nINSERT t VALUES ('x')")
    warehouse.bind(setup=["setup.sql"])
    assert "setup.sql:3: Msg 245" in warehouse.fails("SELECT 1")
    script.write_text("CREATE TABLE t (a int); INSERT t VALUES (1)")
    assert warehouse("INSERT t VALUES (2); SELECT SUM(a) FROM t") == [(3,)]
    script.write_text("DROP TABLE t")
    assert warehouse("SELECT SUM(a) FROM t") == [(3,)]


def test_a_warehouse_minds_case_and_may_view_a_table_that_comes_later(weft, warehouse):
    fabric_item(weft.folder, "Gold", "Warehouse")
    fabric_item(weft.folder, "Lake", "Lakehouse")
    view = "CREATE VIEW dbo.Names AS SELECT name FROM Lake.dbo.people WHERE name <> 'ADA'"
    write_files(weft.folder, {"Gold.Warehouse/Names.sql": view, "people.csv": "name\nada\nADA\n"})
    assert "people" in warehouse.fails("SELECT * FROM dbo.Names", on="Gold")
    weft("copy", "people.csv", "Lake.Lakehouse/Tables/people")
    assert warehouse("SELECT * FROM dbo.Names", on="Gold") == [("ada",)]


def test_a_table_that_weft_cannot_create_costs_only_itself(warehouse, project):
    odd = "CREATE TABLE Odd (Id int REFERENCES Customers (Id), At geography)\nGO\n"
    (project / "Odd.sql").write_text(odd + "CREATE INDEX ById ON Odd (Id)")
    assert warehouse("SELECT COUNT(*) FROM Sold", on="Shop") == [(2,)]
    assert "geography" in warehouse.fails("SELECT * FROM dbo.Odd", on="Shop")
    (project / "e/Orders.sql").write_text(ORDERS.format("At geography,", "decimal(9, 2)"))
    assert "Orders.sql:1" in warehouse.fails("SELECT 1", on="Shop")
