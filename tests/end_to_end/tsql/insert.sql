-- case: defaults, identity and computed columns
CREATE TABLE item (id int IDENTITY(10, 5) PRIMARY KEY, name varchar(5) NOT NULL,
    price decimal(6, 2) DEFAULT 1.5, twice AS price * 2, note nvarchar(9) DEFAULT (N'none'))
INSERT item (name) VALUES ('a')
INSERT item VALUES ('b', 2.555, NULL), ('c', DEFAULT, DEFAULT)
SELECT @@ROWCOUNT, SCOPE_IDENTITY(), @@IDENTITY
SELECT * FROM item ORDER BY id
--> 2|20|20
--> 10|a|1.50|3.00|none
--> 15|b|2.56|5.12|NULL
--> 20|c|1.50|3.00|none
-- case: identity follows ORDER BY
INSERT item (name) SELECT v FROM (VALUES ('x'), ('z'), ('y')) AS t (v) ORDER BY v DESC
SELECT id, name FROM item WHERE id > 20 ORDER BY id
SELECT SCOPE_IDENTITY(), IDENT_CURRENT('item')
--> 25|z
--> 30|y
--> 35|x
--> 35|35
-- case: a rollback does not give identity values back
BEGIN TRAN
INSERT item (name) VALUES ('gone')
ROLLBACK
INSERT item (name) VALUES ('next')
SELECT id, name FROM item WHERE id > 35
--> 45|next
-- case: a value for the identity column
INSERT item (id, name) VALUES (1, 'a')
--> error 544
-- case: the same without a list of columns
INSERT item VALUES (1, 'a', 1, 'n')
--> error 8101
-- case: IDENTITY_INSERT moves the counter only forward
SET IDENTITY_INSERT item ON
INSERT item (id, name) VALUES (101, 'high')
INSERT item (id, name) SELECT 3, 'low'
SET IDENTITY_INSERT item OFF
INSERT item (name) VALUES ('after')
SELECT id FROM item WHERE name IN ('high', 'low', 'after') ORDER BY id
--> 3
--> 101
--> 106
-- case: IDENTITY_INSERT needs a value
SET IDENTITY_INSERT item ON
INSERT item (name) VALUES ('a')
--> error 545
-- case: IDENTITY_INSERT is checked against the key
SET IDENTITY_INSERT item ON
INSERT item (id, name) VALUES (10, 'again')
--> error 2627 (10)
-- case: null
INSERT item (price) VALUES (1)
--> error 515 name
-- case: null from a query
INSERT item (name) SELECT note FROM item WHERE note IS NULL
--> error 515 name
-- case: truncation
INSERT item (name) VALUES ('abcdef')
--> error 2628 abcde
-- case: a failed statement leaves no row
BEGIN TRY INSERT item (name) SELECT v FROM (VALUES ('ok'), ('too long')) AS t (v) END TRY
BEGIN CATCH SELECT ERROR_NUMBER() END CATCH
SELECT COUNT(*) FROM item WHERE name = 'ok'
--> 2628
--> 0
-- case: too few values
INSERT item VALUES ('a')
--> error 213
-- case: more columns than values
INSERT item (name, note) VALUES ('a')
--> error 109
-- case: fewer columns than a query has
INSERT item (name) SELECT 'a', 'b'
--> error 121
-- case: a column twice
INSERT item (name, NAME) VALUES ('a', 'b')
--> error 264
-- case: a computed column
INSERT item (name, twice) VALUES ('a', 1)
--> error 271
-- case: an unknown column
INSERT item (colour) VALUES (1)
--> error 207
-- case: an unknown table
INSERT nothing VALUES (1)
--> error 208
-- case: an identity that overflows
CREATE TABLE tiny (id tinyint IDENTITY(254, 1))
INSERT tiny DEFAULT VALUES
INSERT tiny DEFAULT VALUES
INSERT tiny DEFAULT VALUES
--> error 8115
-- case: an identity that falls
CREATE TABLE falling (id bigint IDENTITY(-1, -2), v int)
INSERT falling SELECT id FROM tiny ORDER BY id
INSERT falling VALUES (0)
SELECT * FROM falling ORDER BY id DESC
--> -1|254
--> -3|255
--> -5|0
-- case: each row gets a default of its own
CREATE SEQUENCE ticket AS int START WITH 7
CREATE TABLE tagged (v int, tag uniqueidentifier DEFAULT NEWID(), n int DEFAULT NEXT VALUE FOR ticket)
INSERT tagged (v) VALUES (1), (2)
INSERT tagged (v) SELECT v FROM tagged
SELECT COUNT(DISTINCT tag), MIN(n), MAX(n) FROM tagged
--> 4|7|10
-- case: TOP, a common table and a subquery
CREATE TABLE plain (v int);
WITH numbers AS (SELECT v FROM (VALUES (1), (2), (3)) AS t (v)) INSERT TOP (2) plain SELECT v FROM numbers
INSERT plain VALUES ((SELECT COUNT(*) + 10 FROM plain))
SELECT COUNT(*), MAX(v) FROM plain
--> 3|12
-- case: OUTPUT
DECLARE @added TABLE (id int, twice decimal(9, 2))
INSERT item (name, price) OUTPUT inserted.id, inserted.twice INTO @added OUTPUT inserted.name
VALUES ('out', 4)
SELECT twice FROM @added WHERE id = SCOPE_IDENTITY()
INSERT plain OUTPUT inserted.* SELECT 99
--> out
--> 8.00
--> 99
-- case: trailing blanks are kept, and ignored in comparisons
CREATE TABLE blanks (a varchar(5), b varchar(5), c varchar(5), d varchar(5))
INSERT blanks VALUES ('x ', 'x', 'x', 'x')
INSERT blanks SELECT 'y', d + ' ', 'y', 'y' FROM blanks
UPDATE blanks SET c = d + '  '
MERGE blanks USING (VALUES (1)) AS s (v) ON 1 = 1 WHEN MATCHED THEN UPDATE SET d = d + ' ';
SELECT COUNT(*) FROM blanks WHERE a = 'x' AND c = 'x' AND d = 'x'
SELECT COUNT(DISTINCT b), MAX(DATALENGTH(b)) FROM blanks
--> 1
--> 1|2
-- case: through a view
EXEC ('CREATE VIEW names AS SELECT id, name AS label, price + 1 AS more FROM item')
INSERT names (label) VALUES ('view')
SELECT note FROM item WHERE name = 'view'
--> none
-- case: a view's derived column
INSERT names (label, more) VALUES ('view', 1)
--> error 4406
-- case: SELECT INTO keeps types, nullability and identity
SELECT id, name, price * 2 AS doubled, NULL AS nothing INTO copied FROM item WHERE id <= 15 AND id > 3
SELECT @@ROWCOUNT
INSERT copied (name) VALUES ('new')
SELECT * FROM copied ORDER BY id
--> 2
--> 10|a|3.00|NULL
--> 15|b|5.12|NULL
--> 20|new|NULL|NULL
-- case: SELECT INTO with IDENTITY
SELECT IDENTITY(int, 100, 10) AS n, name INTO #numbered FROM copied ORDER BY name DESC
SELECT * FROM #numbered ORDER BY n
--> 100|new
--> 110|b
--> 120|a
-- case: SELECT INTO needs names
SELECT 1 INTO unnamed
--> error 1038
-- case: CTAS with Synapse's options
CREATE TABLE ctas WITH (DISTRIBUTION = HASH(id), CLUSTERED COLUMNSTORE INDEX) AS SELECT id FROM copied
INSERT ctas VALUES (1)
SELECT COUNT(*) FROM ctas
--> 4
