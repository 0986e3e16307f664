-- case: users, roles and objects
CREATE TABLE t (a int); INSERT t VALUES (1);
CREATE USER ann WITHOUT LOGIN; CREATE USER bob WITHOUT LOGIN; CREATE ROLE readers; CREATE ROLE staff;
EXEC ('CREATE SCHEMA own AUTHORIZATION bob');
EXEC ('CREATE VIEW v AS SELECT a FROM dbo.t');
EXEC ('CREATE VIEW own.v AS SELECT a FROM dbo.t');
EXEC ('CREATE PROCEDURE p AS INSERT dbo.t VALUES (2)');
EXEC ('CREATE PROCEDURE dynamic AS EXEC (''SELECT a FROM dbo.t'')');
EXEC ('CREATE PROCEDURE empty AS TRUNCATE TABLE dbo.t');
EXEC ('CREATE PROCEDURE as_owner WITH EXECUTE AS OWNER AS EXEC (''SELECT COUNT(*) FROM dbo.t'')');
-- case: a new user may read nothing
EXECUTE AS USER = 'ann'; SELECT a FROM t
--> error 229 The SELECT permission was denied on the object 't'
-- case: a refusal shows the grant
EXECUTE AS USER = 'ann'; INSERT t VALUES (1)
--> error 229 GRANT INSERT ON OBJECT::[dbo].[t] TO [ann]
-- case: a grant on the object, and REVERT
GRANT SELECT ON t TO ann;
EXECUTE AS USER = 'ann'; SELECT a, USER_NAME() FROM t; REVERT; SELECT USER_NAME()
--> 1|ann
--> dbo
-- case: REVOKE takes it back
REVOKE SELECT ON t FROM ann; EXECUTE AS USER = 'ann'; SELECT a FROM t
--> error 229
-- case: a grant on the schema reaches a user through two roles
GRANT SELECT ON SCHEMA::dbo TO readers; ALTER ROLE readers ADD MEMBER staff;
EXEC sp_addrolemember 'staff', 'ann';
EXECUTE AS USER = 'ann'; SELECT a, IS_MEMBER('readers'), IS_MEMBER('db_owner') FROM t
--> 1|1|0
-- case: a DENY outranks a grant
DENY SELECT ON t TO staff; GRANT SELECT ON t TO ann; EXECUTE AS USER = 'ann'; SELECT a FROM t
--> error 229 a DENY to ann
-- case: a view reaches its owner's table, even past a DENY
EXECUTE AS USER = 'ann'; SELECT a FROM v
--> 1
-- case: another owner's view does not
EXECUTE AS USER = 'bob'; SELECT a FROM own.v
--> error 229 object 't'
-- case: a procedure needs EXECUTE
EXECUTE AS USER = 'bob'; EXEC p
--> error 229 The EXECUTE permission
-- case: and then writes its owner's table
GRANT EXECUTE TO bob; EXECUTE AS USER = 'bob'; EXEC p; REVERT; SELECT COUNT(*) FROM t
--> 2
-- case: dynamic SQL breaks the chain
EXECUTE AS USER = 'bob'; EXEC dynamic
--> error 229
-- case: so does TRUNCATE
EXECUTE AS USER = 'bob'; EXEC empty
--> error 1088 ALTER
-- case: EXECUTE AS OWNER lasts as long as its procedure
EXECUTE AS USER = 'bob'; EXEC as_owner; SELECT USER_NAME()
--> 2
--> bob
-- case: creating a table needs CREATE TABLE
EXECUTE AS USER = 'bob'; CREATE TABLE own.u (a int)
--> error 262 CREATE TABLE permission denied
-- case: and ALTER on a schema that is not one's own
GRANT CREATE TABLE TO bob; EXECUTE AS USER = 'bob'; CREATE TABLE own.u (a int); CREATE TABLE dbo.u (a int)
--> error 2760 GRANT ALTER ON SCHEMA::[dbo] TO [bob]
-- case: temporary tables need nothing
EXECUTE AS USER = 'ann'; CREATE TABLE #t (a int); INSERT #t VALUES (3); SELECT a FROM #t; DROP TABLE #t
--> 3
-- case: dropping needs ALTER on the schema
EXECUTE AS USER = 'ann'; DROP TABLE t
--> error 3701
-- case: an UPDATE that reads a column needs SELECT too
GRANT UPDATE ON t TO bob; EXECUTE AS USER = 'bob'; UPDATE t SET a = 5; UPDATE t SET a = 6 WHERE a = 5
--> error 229 SELECT
-- case: the fixed roles
CREATE USER cy WITHOUT LOGIN; ALTER ROLE db_datareader ADD MEMBER cy; ALTER ROLE db_ddladmin ADD MEMBER cy;
EXECUTE AS USER = 'cy'; CREATE TABLE w (a int); SELECT COUNT(*) FROM w; INSERT w VALUES (1)
--> error 229 INSERT
-- case: db_denydatawriter outranks db_owner
ALTER ROLE db_owner ADD MEMBER cy; ALTER ROLE db_denydatawriter ADD MEMBER cy;
EXECUTE AS USER = 'cy'; DELETE w
--> error 229 DELETE
-- case: a user cannot grant what is not theirs to give
EXECUTE AS USER = 'bob'; GRANT SELECT ON t TO bob
--> error 4613
-- case: but can WITH GRANT OPTION
GRANT INSERT ON w TO bob WITH GRANT OPTION; EXECUTE AS USER = 'bob'; GRANT INSERT ON w TO ann; REVERT;
EXECUTE AS USER = 'ann'; INSERT w VALUES (1); SELECT a FROM w
--> 1
-- case: a grant ends with its table
DROP TABLE w; CREATE TABLE w (a int); EXECUTE AS USER = 'ann'; INSERT w VALUES (1)
--> error 229
-- case: nor join a role unasked
EXECUTE AS USER = 'bob'; ALTER ROLE db_owner ADD MEMBER bob
--> error 15247 CONTROL
-- case: nor act as another
EXECUTE AS USER = 'bob'; EXECUTE AS USER = 'ann'
--> error 15517 IMPERSONATE
-- case: a grant to public is everyone's
GRANT INSERT ON w TO public; EXECUTE AS USER = 'ann'; INSERT w VALUES (7); SELECT a FROM w
--> 7
-- case: a default schema
CREATE USER di WITHOUT LOGIN WITH DEFAULT_SCHEMA = own; GRANT SELECT ON own.u TO di;
EXECUTE AS USER = 'di'; SELECT COUNT(*) FROM u
--> 0
-- case: a grant that is rolled back is gone
BEGIN TRAN; GRANT SELECT ON t TO di; ROLLBACK; EXECUTE AS USER = 'di'; SELECT a FROM dbo.t
--> error 229
-- case: a role with members stays
DROP ROLE staff
--> error 15144
-- case: and so does a schema's owner
DROP USER bob
--> error 15138
-- case: roles make no circle
ALTER ROLE staff ADD MEMBER readers
--> error 15413
-- case: a name is taken once
CREATE ROLE ann
--> error 15023
-- case: an unknown grantee
GRANT SELECT ON t TO nobody
--> error 15151 nobody
-- case: a permission that does not suit its object
GRANT CREATE TABLE ON t TO ann
--> error 4606
-- case: permissions on columns are refused by name
GRANT SELECT (a) ON t TO ann
--> error single columns
-- case: and so when the columns follow the table
GRANT SELECT ON t (a) TO ann
--> error single columns
