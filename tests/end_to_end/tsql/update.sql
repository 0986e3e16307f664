-- case: setup
CREATE TABLE stock (id int PRIMARY KEY, name varchar(9), amount int NOT NULL DEFAULT 0, worth AS amount * 2)
INSERT stock VALUES (1, 'bolt', 10), (2, 'nut', 20), (3, 'screw', 30), (4, 'pin', 40)
CREATE TABLE moves (id int, amount int)
INSERT moves VALUES (1, 5), (2, -5), (2, -5), (9, 1)
GO
CREATE VIEW large AS SELECT id AS number, amount FROM stock WHERE amount >= 30
GO
CREATE VIEW joined AS SELECT s.id, s.name, m.amount FROM stock s JOIN moves m ON m.id = s.id
GO
CREATE VIEW summed AS SELECT id, SUM(amount) AS amount FROM moves GROUP BY id
-- case: all values are read before any is set
BEGIN TRAN
UPDATE stock SET id = id + 1, amount = id, name += '!' WHERE id < 9
SELECT @@ROWCOUNT
SELECT * FROM stock WHERE id = 2
UPDATE stock SET amount = DEFAULT WHERE name = 'NUT!'
SELECT amount FROM stock WHERE id = 3
ROLLBACK
--> 4
--> 2|bolt!|1|2
--> 0
-- case: FROM changes a row once, however often it matches
BEGIN TRAN
UPDATE s SET s.amount += m.amount FROM stock AS s JOIN moves AS m ON m.id = s.id
SELECT @@ROWCOUNT
UPDATE stock SET amount += 100 FROM moves WHERE moves.id = stock.id AND moves.amount > 0
UPDATE stock SET name = 'none' FROM dbo.stock x LEFT JOIN moves m ON m.id = x.id WHERE m.id IS NULL
SELECT id, name, amount FROM stock ORDER BY id
UPDATE s SET amount = 0 FROM moves m LEFT JOIN stock s ON s.id = m.id
SELECT @@ROWCOUNT
ROLLBACK
--> 2
--> 1|bolt|115
--> 2|nut|15
--> 3|none|30
--> 4|none|40
--> 2
-- case: a subquery in SET and in WHERE
BEGIN TRAN
UPDATE stock SET amount = (SELECT SUM(amount) FROM moves WHERE moves.id = stock.id)
WHERE EXISTS (SELECT * FROM moves WHERE moves.id = stock.id)
SELECT amount FROM stock ORDER BY id
ROLLBACK
--> 5
--> -10
--> 30
--> 40
-- case: TOP and ROWCOUNT
BEGIN TRAN
UPDATE TOP (3) stock SET amount = 0
SELECT @@ROWCOUNT
DELETE TOP (30) PERCENT FROM stock
SELECT @@ROWCOUNT
SET ROWCOUNT 1
DELETE moves
SET ROWCOUNT 0
SELECT COUNT(*) FROM moves
ROLLBACK
--> 3
--> 2
--> 3
-- case: OUTPUT
BEGIN TRAN
UPDATE s SET amount = m.amount OUTPUT deleted.amount AS was, inserted.worth, m.id
FROM stock s JOIN moves m ON m.id = s.id WHERE s.id = 1
DELETE stock OUTPUT deleted.* WHERE id = 4
ROLLBACK
--> 10|10|1
--> 4|pin|40|80
-- case: variables
BEGIN TRAN
DECLARE @new int, @old int
UPDATE stock SET @old = amount, @new = amount = amount + 1 WHERE id = 2
SELECT @old, @new, amount FROM stock WHERE id = 2
UPDATE stock SET @old = amount WHERE id = 99
SELECT @old
ROLLBACK
--> 20|21|21
--> 20
-- case: a running total in a variable
DECLARE @sum int = 0
UPDATE stock SET @sum = amount = @sum + amount
--> error not supported
-- case: through a view and a common table
BEGIN TRAN
UPDATE large SET amount = 1 OUTPUT inserted.number WHERE number = 3
DELETE large
UPDATE joined SET name = 'moved';
WITH ranked AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY amount) AS n FROM moves)
DELETE FROM ranked WHERE n > 1;
WITH first AS (SELECT TOP 1 * FROM stock ORDER BY id DESC) UPDATE first SET amount = 7
SELECT id, name, amount FROM stock ORDER BY id
SELECT COUNT(*) FROM moves
ROLLBACK
--> 3
--> 1|moved|10
--> 2|moved|20
--> 3|screw|7
--> 3
-- case: two tables of a view
UPDATE joined SET name = 'a', amount = 1
--> error 4405
-- case: deleting from a join
DELETE joined
--> error 4405
-- case: a view that groups
UPDATE summed SET amount = 1
--> error 4403
-- case: null
UPDATE stock SET amount = NULL WHERE id = 1
--> error 515
-- case: a value that no row is given is no error
UPDATE stock SET amount = NULL, name = 'far too long' WHERE id = 99
SELECT @@ROWCOUNT
--> 0
-- case: a column twice
UPDATE stock SET amount = 1, amount = 2
--> error 264
-- case: an ambiguous target
UPDATE stock SET amount = 1 FROM stock a JOIN stock b ON a.id = b.id
--> error 8154
-- case: DELETE with a join
BEGIN TRAN
DELETE s FROM stock s JOIN moves m ON m.id = s.id
SELECT @@ROWCOUNT
DELETE FROM moves FROM stock WHERE stock.id = 3
SELECT @@ROWCOUNT
ROLLBACK
--> 2
--> 4
-- case: MERGE
BEGIN TRAN
DECLARE @done TABLE (what nvarchar(10), id int, was int, source int);
MERGE stock AS t USING (SELECT id, SUM(amount) AS amount FROM moves GROUP BY id) AS s ON s.id = t.id
WHEN MATCHED AND s.amount < 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET amount += s.amount
WHEN NOT MATCHED THEN INSERT (id, name) VALUES (id, 'new')
WHEN NOT MATCHED BY SOURCE AND id = 3 THEN UPDATE SET name = 'idle'
OUTPUT $action, inserted.id, deleted.amount, s.id INTO @done;
SELECT @@ROWCOUNT
SELECT id, name, amount FROM stock ORDER BY id
SELECT * FROM @done ORDER BY what, id
ROLLBACK
--> 4
--> 1|bolt|15
--> 3|idle|30
--> 4|pin|40
--> 9|new|0
--> DELETE|NULL|20|2
--> INSERT|9|NULL|9
--> UPDATE|1|10|1
--> UPDATE|3|30|NULL
-- case: MERGE of two rows into one
MERGE stock USING moves ON moves.id = stock.id WHEN MATCHED THEN UPDATE SET amount = moves.amount;
--> error 8672
-- case: MERGE keeps keys
MERGE stock USING (VALUES (7), (7)) s (id) ON s.id = stock.id WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id);
--> error 2627
-- case: MERGE numbers only the rows that it inserts
CREATE TABLE dimension (k int IDENTITY PRIMARY KEY, code char(2) NOT NULL UNIQUE, seen int NOT NULL)
INSERT dimension VALUES ('a', 1);
MERGE dimension d USING (VALUES ('b'), ('A'), ('c')) s (code) ON d.code = s.code
WHEN MATCHED THEN UPDATE SET seen += 1 WHEN NOT MATCHED THEN INSERT VALUES (s.code, 1);
SELECT MAX(k), SUM(k), SUM(seen), SCOPE_IDENTITY() FROM dimension
--> 3|6|4|3
-- case: MERGE on a condition that is never true, from one row of variables
DECLARE @code char(2) = 'z';
MERGE dimension USING (SELECT @code AS code) s ON 1 = 0
WHEN NOT MATCHED THEN INSERT VALUES (code, 0) WHEN NOT MATCHED BY SOURCE THEN DELETE;
SELECT k, seen FROM dimension
--> 4|0
-- case: an identity column
UPDATE dimension SET k = 1
--> error 8102
-- case: TRUNCATE starts the identity again, unless it is rolled back
BEGIN TRAN
TRUNCATE TABLE dimension
ROLLBACK
INSERT dimension VALUES ('y', 0)
SELECT MAX(k) FROM dimension
TRUNCATE TABLE dimension
INSERT dimension VALUES ('y', 0)
SELECT k FROM dimension
--> 5
--> 1
-- case: TRUNCATE of a view
TRUNCATE TABLE large
--> error 4708
