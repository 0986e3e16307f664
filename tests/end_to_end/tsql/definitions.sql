-- case: a name that is taken
CREATE TABLE thing (id int NOT NULL, name varchar(5))
INSERT thing VALUES (1, '12'), (2, '34 ')
CREATE TABLE dbo.THING (id int)
--> error 2714
-- case: a schema that is missing
CREATE TABLE nowhere.thing (id int)
--> error 2760
-- case: a column twice
CREATE TABLE bad (a int, A int)
--> error 2705
-- case: an unknown type
CREATE TABLE bad (a integral)
--> error 2715
-- case: two identities
CREATE TABLE bad (a int IDENTITY, b int IDENTITY)
--> error 2744
-- case: a temporal table
CREATE TABLE bad (a int) WITH (SYSTEM_VERSIONING = ON)
--> error SYSTEM_VERSIONING is not supported
-- case: names are only names
CREATE TABLE [a "b"; 'c'] ([rowid] int, [c1] int, [ü ]]] varchar(9) DEFAULT 'it''s')
INSERT [a "b"; 'c'] (rowid, c1) VALUES (7, 8)
UPDATE [a "b"; 'c'] SET c1 = rowid + 2
SELECT * FROM [A "B"; 'C']
--> 7|9|it's
-- case: a rollback takes definitions back
BEGIN TRAN
CREATE TABLE brief (v int)
INSERT thing VALUES (3, 'x')
ALTER TABLE thing ADD extra int
UPDATE thing SET extra = 1
ALTER TABLE thing DROP COLUMN name
DROP TABLE thing
ROLLBACK
SELECT *, OBJECT_ID('brief') AS brief FROM thing ORDER BY id
--> 1|12|NULL
--> 2|34 |NULL
-- case: ADD fills the rows that are there
ALTER TABLE thing ADD a int DEFAULT 1, b int NOT NULL CONSTRAINT usual_b DEFAULT 2,
    c int DEFAULT 3 WITH VALUES, n int IDENTITY(5, 1), d AS id * 10
INSERT thing (id) VALUES (3)
SELECT id, a, b, c, n, d FROM thing ORDER BY id
--> 1|NULL|2|3|5|10
--> 2|NULL|2|3|6|20
--> 3|1|2|3|7|30
-- case: ADD with nothing to fill them with
ALTER TABLE thing ADD e int NOT NULL
--> error 4901
-- case: ALTER COLUMN converts
ALTER TABLE thing ALTER COLUMN name decimal(5, 1)
SELECT SUM(name) FROM thing
--> 46.0
-- case: ALTER COLUMN to NOT NULL
ALTER TABLE thing ALTER COLUMN name decimal(5, 1) NOT NULL
--> error 515
-- case: ALTER COLUMN loses no text
ALTER TABLE [a "b"; 'c'] ALTER COLUMN [ü ]]] varchar(2)
--> error 2628
-- case: a column that something needs
ALTER TABLE thing DROP COLUMN b
--> error 5074 usual_b
-- case: DROP COLUMN, and one of the same name
ALTER TABLE thing DROP CONSTRAINT usual_b, COLUMN b, d, COLUMN IF EXISTS never
ALTER TABLE thing ADD b date
SELECT b FROM thing WHERE id = 1
--> NULL
-- case: renaming
EXEC sp_rename 'dbo.thing.name', 'amount', 'COLUMN'
EXEC sp_rename 'thing', 'renamed'
RENAME OBJECT renamed TO object
SELECT amount FROM object WHERE id = 1
--> 12.0
-- case: renaming to a name that is taken
EXEC sp_rename 'object.amount', 'id'
--> error 15335
-- case: schemas
CREATE SCHEMA sales
GO
ALTER SCHEMA sales TRANSFER dbo.object
SELECT COUNT(*) FROM sales.object
--> 3
-- case: a schema that is in use
DROP SCHEMA sales
--> error 3729
-- case: a synonym
CREATE SYNONYM short FOR sales.object
DELETE short WHERE id = 3
SELECT COUNT(*) FROM short
DROP SYNONYM short
--> 2
-- case: a view is bound when it is made
CREATE VIEW bad AS SELECT nothing FROM sales.object
--> error 207
-- case: and needs names
CREATE VIEW bad AS SELECT 1
--> error 4511
-- case: ALTER keeps an object's id
CREATE VIEW one AS SELECT 1 AS v
GO
DECLARE @id int = OBJECT_ID('one')
EXEC ('CREATE OR ALTER VIEW one (w) AS SELECT 2')
SELECT w, IIF(@id = OBJECT_ID('one'), 'same', 'new') AS id FROM one
--> 2|same
-- case: ALTER of another kind
ALTER PROCEDURE one AS RETURN
--> error 2010
-- case: DROP of another kind
DROP TABLE one
--> error 3705
-- case: DROP of nothing
DROP PROCEDURE IF EXISTS never
DROP PROCEDURE never
--> error 3701
-- case: SCHEMABINDING
CREATE VIEW tied WITH SCHEMABINDING AS SELECT id FROM sales.object
GO
DROP TABLE sales.object
--> error 3729 tied
-- case: types
CREATE TYPE code FROM varchar(2) NOT NULL
CREATE TYPE codes AS TABLE (n int IDENTITY, v code PRIMARY KEY)
GO
DECLARE @codes codes
INSERT @codes VALUES ('a'), ('b')
SELECT MAX(n) FROM @codes
--> 2
-- case: an alias type says whether it allows null
CREATE TABLE coded (v code)
INSERT coded VALUES (NULL)
--> error 515
-- case: sequences
CREATE SEQUENCE round AS tinyint START WITH 3 INCREMENT BY 2 MINVALUE 1 MAXVALUE 6 CYCLE
SELECT NEXT VALUE FOR round
SELECT NEXT VALUE FOR round
SELECT NEXT VALUE FOR round
ALTER SEQUENCE round INCREMENT BY 4 NO CYCLE
SELECT NEXT VALUE FOR round
ALTER SEQUENCE round RESTART WITH 6
SELECT NEXT VALUE FOR round
--> 3
--> 5
--> 1
--> 5
--> 6
-- case: a sequence at its end
SELECT NEXT VALUE FOR round
--> error 11728
-- case: reseeding
CREATE TABLE seeded (id int IDENTITY)
DBCC CHECKIDENT (seeded, RESEED, 10) WITH NO_INFOMSGS
INSERT seeded DEFAULT VALUES
DBCC CHECKIDENT ('dbo.seeded', RESEED, 0) WITH NO_INFOMSGS
INSERT seeded DEFAULT VALUES
DBCC CHECKIDENT (seeded) WITH NO_INFOMSGS
INSERT seeded DEFAULT VALUES
SELECT id FROM seeded ORDER BY id
--> 1
--> 10
--> 11
-- case: a table variable keeps its rows through a rollback, and a temporary table does not
DECLARE @kept TABLE (v int)
CREATE TABLE #lost (v int)
INSERT @kept VALUES (1), (2)
BEGIN TRAN
INSERT @kept VALUES (3)
DELETE @kept WHERE v = 1
INSERT #lost VALUES (1)
CREATE TABLE #never (v int)
ROLLBACK
SELECT SUM(v), (SELECT COUNT(*) FROM #lost), OBJECT_ID('tempdb..#never') FROM @kept
--> 5|0|NULL
-- case: also where an error in a query ends the transaction
DECLARE @log TABLE (v varchar(9))
BEGIN TRY
    BEGIN TRAN
    INSERT @log VALUES ('before')
    INSERT coded SELECT CAST(1 / (id - id) AS varchar(2)) FROM seeded
END TRY
BEGIN CATCH
    INSERT @log VALUES ('caught')
    ROLLBACK
END CATCH
SELECT v FROM @log ORDER BY v
--> before
--> caught
-- case: a dropped temporary table comes back
CREATE TABLE #back (v int)
INSERT #back VALUES (1)
BEGIN TRAN
DROP TABLE #back
SELECT 2 AS other INTO #back
ROLLBACK
SELECT v FROM #back
--> 1
-- case: a procedure's temporary table hides its caller's, and ends with it
CREATE PROCEDURE hides AS CREATE TABLE #work (v int) INSERT #work VALUES (2) SELECT v FROM #work
GO
SELECT 1 AS v INTO #work
EXEC hides
EXEC hides
SELECT v FROM #work
--> 2
--> 2
--> 1
-- case: a global temporary table outlives a procedure
EXEC ('SELECT 1 AS v INTO ##shared')
SELECT v FROM ##shared
--> 1
-- case: but not its connection
SELECT OBJECT_ID('tempdb..##shared'), OBJECT_ID('tempdb..#work')
--> NULL|NULL
