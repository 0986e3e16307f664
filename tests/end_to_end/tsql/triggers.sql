-- case: setup
CREATE TABLE account (id int IDENTITY PRIMARY KEY, owner varchar(9) NOT NULL, balance int)
CREATE TABLE audit (n int IDENTITY(500, 1), added int, removed int, change int, rows int, of_balance bit)
GO
CREATE TRIGGER audited ON account AFTER INSERT, UPDATE, DELETE AS
DECLARE @rows int = @@ROWCOUNT, @of_balance bit = 0
IF UPDATE(balance) SET @of_balance = 1
INSERT audit SELECT (SELECT COUNT(*) FROM inserted), (SELECT COUNT(*) FROM deleted),
    (SELECT SUM(i.balance - d.balance) FROM inserted i JOIN deleted d ON d.id = i.id), @rows, @of_balance
-- case: each event
INSERT account VALUES ('ann', 10), ('bo', 20)
SELECT @@ROWCOUNT, SCOPE_IDENTITY(), @@IDENTITY
UPDATE account SET balance += 5
UPDATE account SET owner = 'nobody' WHERE id = 9
DELETE account WHERE id = 2
SELECT added, removed, change, rows, of_balance FROM audit ORDER BY n
--> 2|2|500
--> 2|0|NULL|2|1
--> 2|2|10|2|1
--> 0|0|NULL|0|0
--> 0|1|NULL|1|0
-- case: MERGE fires once for each kind of action
TRUNCATE TABLE audit;
MERGE account USING (VALUES ('ann'), ('cy')) s (owner) ON s.owner = account.owner
WHEN MATCHED THEN UPDATE SET balance = 0 WHEN NOT MATCHED THEN INSERT VALUES (s.owner, 1);
SELECT added, removed, change, rows FROM audit ORDER BY n
--> 1|0|NULL|2
--> 1|1|-15|2
-- case: OUTPUT to the client
DELETE account OUTPUT deleted.id
--> error 334
-- case: a trigger that is disabled
TRUNCATE TABLE audit
ALTER TABLE account DISABLE TRIGGER audited
UPDATE account SET balance = 1
ALTER TABLE account ENABLE TRIGGER ALL
UPDATE account SET balance = 2;
DISABLE TRIGGER audited ON account;
UPDATE account SET balance = 3
SELECT COUNT(*) FROM audit
--> 1
-- case: a trigger does not fire itself
EXEC ('CREATE TRIGGER bumped ON account FOR UPDATE AS UPDATE a SET balance += 100 FROM account a JOIN inserted i ON i.id = a.id')
UPDATE account SET balance = 1 WHERE id = 1
SELECT balance FROM account WHERE id = 1
DROP TRIGGER bumped
--> 101
-- case: an error in a trigger undoes the statement
EXEC ('CREATE TRIGGER guarded ON account AFTER DELETE AS THROW 50001, ''kept'', 1')
BEGIN TRY DELETE account END TRY BEGIN CATCH SELECT ERROR_MESSAGE() END CATCH
SELECT COUNT(*) FROM account
--> kept
--> 2
-- case: INSTEAD OF on a table
EXEC ('CREATE TRIGGER named ON account INSTEAD OF INSERT AS INSERT account SELECT ISNULL(owner, ''unknown''), balance FROM inserted')
INSERT account (balance) VALUES (77)
SELECT owner FROM account WHERE balance = 77
--> unknown
-- case: only one of those
CREATE TRIGGER second ON account INSTEAD OF INSERT AS PRINT 1
--> error 2111
-- case: INSTEAD OF on a view
CREATE TABLE seen (was int, now int)
GO
CREATE VIEW total AS SELECT COUNT(*) AS accounts FROM account
GO
CREATE TRIGGER noted ON total INSTEAD OF INSERT, UPDATE, DELETE AS
INSERT seen VALUES ((SELECT accounts FROM deleted), (SELECT accounts FROM inserted))
GO
INSERT total VALUES (1)
UPDATE total SET accounts += 2
DELETE total
SELECT * FROM seen ORDER BY now
--> 3|NULL
--> NULL|1
--> 3|5
-- case: a cascade fires the child's trigger
CREATE TABLE parent (id int PRIMARY KEY)
CREATE TABLE child (parent int REFERENCES parent ON DELETE CASCADE)
INSERT parent VALUES (1), (2)
INSERT child VALUES (1), (1)
EXEC ('CREATE TRIGGER gone ON child AFTER DELETE AS SELECT COUNT(*) FROM deleted')
DELETE parent WHERE id = 2
DELETE parent
--> 2
-- case: a table takes its triggers with it
DROP TABLE child
SELECT OBJECT_ID('gone')
--> NULL
-- case: the logical tables cannot change
EXEC ('CREATE TRIGGER meddles ON parent AFTER INSERT AS DELETE inserted')
INSERT parent VALUES (1)
--> error 286
