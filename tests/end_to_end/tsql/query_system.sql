-- case: the objects
CREATE SCHEMA shop

-- case: the objects (2)
CREATE TABLE shop.customer (
    id int IDENTITY(10, 5) CONSTRAINT pk_customer PRIMARY KEY,
    name nvarchar(40) NOT NULL CONSTRAINT uq_name UNIQUE,
    notes varchar(max),
    credit decimal(9, 2) CONSTRAINT df_credit DEFAULT 0 CONSTRAINT ck_credit CHECK (credit >= 0),
    seen datetime2(3),
    twice AS credit * 2);
CREATE TABLE shop.sale (customer int CONSTRAINT fk_sale REFERENCES shop.customer ON DELETE CASCADE, day date);
CREATE INDEX ix_day ON shop.sale (day, customer);
CREATE SYNONYM buyers FOR shop.customer;
CREATE SEQUENCE shop.ticket AS int START WITH 3 INCREMENT BY 2;
INSERT shop.customer (name) VALUES ('a'), ('b')

-- case: the objects (3)
CREATE VIEW shop.names AS SELECT name FROM shop.customer

-- case: the objects (4)
CREATE PROCEDURE shop.find @name nvarchar(40), @id int OUTPUT AS SELECT @id = 1

-- case: the objects (5)
CREATE FUNCTION shop.half (@n money) RETURNS float AS BEGIN RETURN @n / 2 END

-- case: the objects (6)
CREATE TRIGGER shop.on_sale ON shop.sale AFTER INSERT AS RETURN

-- case: objects
SELECT o.name, RTRIM(o.type) AS type, o.type_desc, OBJECT_NAME(parent_object_id) AS parent
FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id WHERE s.name = 'shop' ORDER BY o.name
--> ck_credit|C|CHECK_CONSTRAINT|customer
--> customer|U|USER_TABLE|NULL
--> df_credit|D|DEFAULT_CONSTRAINT|customer
--> find|P|SQL_STORED_PROCEDURE|NULL
--> fk_sale|F|FOREIGN_KEY_CONSTRAINT|sale
--> half|FN|SQL_SCALAR_FUNCTION|NULL
--> names|V|VIEW|NULL
--> on_sale|TR|SQL_TRIGGER|sale
--> pk_customer|PK|PRIMARY_KEY_CONSTRAINT|customer
--> sale|U|USER_TABLE|NULL
--> ticket|SO|SEQUENCE_OBJECT|NULL
--> uq_name|UQ|UNIQUE_CONSTRAINT|customer

-- case: objects (2)
SELECT (SELECT COUNT(*) FROM sys.tables) AS t, (SELECT name FROM sys.views) AS v,
    (SELECT name FROM sys.procedures) AS p, (SELECT base_object_name FROM sys.synonyms) AS s,
    (SELECT name FROM sys.triggers WHERE is_disabled = 0 AND parent_id = OBJECT_ID('shop.sale')) AS r
--> 2|names|find|[shop].[customer]|on_sale

-- case: objects (3)
SELECT name FROM dbo.sysobjects WHERE id = OBJECT_ID('shop.sale') AND xtype = 'U'
--> sale

-- case: objects (4)
SELECT 1 FROM sys.sql_modules WHERE object_id = OBJECT_ID('shop.names') AND definition LIKE '%CREATE VIEW%'
--> 1

-- case: objects (5)
SELECT start_value, increment, current_value, TYPE_NAME(user_type_id) AS type FROM sys.sequences
--> 3|2|3|int

-- case: objects (6)
SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND database_id = DB_ID()
--> 1

-- case: columns, types and parameters
SELECT c.name, t.name AS type, c.max_length, c.precision, c.scale, c.is_nullable + 0 AS nulls
FROM sys.columns c JOIN sys.types t ON t.user_type_id = c.user_type_id
WHERE object_id = OBJECT_ID('shop.customer') ORDER BY column_id
--> id|int|4|10|0|0
--> name|nvarchar|80|0|0|0
--> notes|varchar|-1|0|0|1
--> credit|decimal|5|9|2|1
--> seen|datetime2|7|23|3|1
--> twice|decimal|9|11|2|1

-- case: columns, types and parameters (2)
SELECT name, seed_value, increment_value, last_value FROM sys.identity_columns
--> id|10|5|15

-- case: columns, types and parameters (3)
SELECT name FROM sys.computed_columns
--> twice

-- case: columns, types and parameters (4)
SELECT name, parameter_id, TYPE_NAME(user_type_id) AS type, is_output + 0 AS output FROM sys.parameters
WHERE object_id = OBJECT_ID('shop.find') ORDER BY 2
--> @name|1|nvarchar|0
--> @id|2|int|1

-- case: columns, types and parameters (5)
SELECT COLUMN_NAME, DATA_TYPE, IS_NULLABLE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE,
    DATETIME_PRECISION, COLUMN_DEFAULT
FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_NAME = 'customer' AND ORDINAL_POSITION < 6 ORDER BY ORDINAL_POSITION
--> id|int|NO|NULL|10|0|NULL|NULL
--> name|nvarchar|NO|40|NULL|NULL|NULL|NULL
--> notes|varchar|YES|-1|NULL|NULL|NULL|NULL
--> credit|decimal|YES|NULL|9|2|NULL|((0))
--> seen|datetime2|YES|NULL|NULL|NULL|3|NULL

-- case: columns, types and parameters (6)
SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM INFORMATION_SCHEMA.TABLES ORDER BY 2
--> shop|customer|BASE TABLE
--> shop|names|VIEW
--> shop|sale|BASE TABLE

-- case: columns, types and parameters (7)
SELECT ROUTINE_NAME, ROUTINE_TYPE, DATA_TYPE FROM INFORMATION_SCHEMA.ROUTINES ORDER BY 1
--> find|PROCEDURE|NULL
--> half|FUNCTION|float

-- case: keys and indexes
SELECT i.name, i.type_desc, i.is_primary_key + 0 AS pk, i.is_unique + 0 AS uq, COL_NAME(i.object_id, c.column_id) AS col
FROM sys.indexes i LEFT JOIN sys.index_columns c ON c.object_id = i.object_id AND c.index_id = i.index_id
ORDER BY i.name, c.key_ordinal
--> NULL|HEAP|0|0|NULL
--> ix_day|NONCLUSTERED|0|0|day
--> ix_day|NONCLUSTERED|0|0|customer
--> pk_customer|CLUSTERED|1|1|id
--> uq_name|NONCLUSTERED|0|1|name

-- case: keys and indexes (2)
SELECT f.name, delete_referential_action_desc, COL_NAME(c.referenced_object_id, referenced_column_id) AS col
FROM sys.foreign_keys f JOIN sys.foreign_key_columns c ON c.constraint_object_id = f.object_id
--> fk_sale|CASCADE|id

-- case: keys and indexes (3)
SELECT d.name, c.name AS col FROM sys.default_constraints d JOIN sys.columns c ON c.default_object_id = d.object_id
--> df_credit|credit

-- case: keys and indexes (4)
SELECT c.CONSTRAINT_TYPE, k.COLUMN_NAME FROM INFORMATION_SCHEMA.TABLE_CONSTRAINTS c
JOIN INFORMATION_SCHEMA.KEY_COLUMN_USAGE k ON k.CONSTRAINT_NAME = c.CONSTRAINT_NAME ORDER BY 1
--> FOREIGN KEY|customer
--> PRIMARY KEY|id
--> UNIQUE|name

-- case: keys and indexes (5)
SELECT UNIQUE_CONSTRAINT_NAME, UPDATE_RULE FROM INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS
--> pk_customer|NO ACTION

-- case: keys and indexes (6)
SELECT SUM(rows) FROM sys.partitions WHERE object_id = OBJECT_ID('shop.customer') AND index_id IN (0, 1)
--> 2

-- case: users, roles and permissions
CREATE USER kim WITHOUT LOGIN;
CREATE ROLE readers;
ALTER ROLE readers ADD MEMBER kim;
ALTER ROLE db_datawriter ADD MEMBER kim;
GRANT SELECT ON shop.names TO readers;
SELECT r.name FROM sys.database_role_members m
JOIN sys.database_principals r ON r.principal_id = m.role_principal_id
JOIN sys.database_principals u ON u.principal_id = m.member_principal_id AND u.type = 'S'
WHERE u.name = 'kim' ORDER BY 1
--> db_datawriter
--> readers

-- case: users, roles and permissions (2)
SELECT permission_name, state_desc, OBJECT_NAME(major_id) AS name FROM sys.database_permissions WHERE class = 1
--> SELECT|GRANT|names

-- case: a view's owner lends the right to read its table
EXECUTE AS USER = 'kim';
SELECT COUNT(*) FROM shop.names;
REVERT
--> 2

-- case: a view's owner lends the right to read its table (2)
EXECUTE AS USER = 'kim';
BEGIN TRY SELECT COUNT(*) FROM shop.customer END TRY BEGIN CATCH SELECT ERROR_NUMBER() END CATCH;
REVERT
--> 229

-- case: temporary tables lie in tempdb
CREATE TABLE #work (a int, b date);
SELECT name FROM tempdb.sys.columns WHERE object_id = OBJECT_ID('tempdb..#work') ORDER BY column_id;
SELECT (SELECT COUNT(*) FROM tempdb.sys.tables WHERE name LIKE '#work%') AS there,
    (SELECT COUNT(*) FROM sys.tables WHERE name LIKE '#%') AS here
--> a
--> b
--> 1|0

-- case: the views describe themselves too, and so serve as a source of rows
SELECT MAX(n) FROM (SELECT TOP 5000 ROW_NUMBER() OVER (ORDER BY a.object_id) AS n
    FROM sys.all_columns a CROSS JOIN sys.all_columns b ORDER BY n) t
--> 5000

-- case: the views describe themselves too, and so serve as a source of rows (2)
SELECT COUNT(*) FROM master..spt_values WHERE type = 'P'
--> 2048

-- case: every view can be read
DECLARE @sql nvarchar(max) = (
    SELECT STRING_AGG(CAST('SELECT * INTO #v FROM ' + SCHEMA_NAME(schema_id) + '.' + name AS nvarchar(max)), '|')
    FROM sys.all_objects WHERE is_ms_shipped = 1);
DECLARE @each nvarchar(max), @read int = 0;
DECLARE views CURSOR FOR SELECT value FROM STRING_SPLIT(@sql, '|');
OPEN views;
FETCH views INTO @each;
WHILE @@FETCH_STATUS = 0 BEGIN EXEC (@each); SET @read += 1; FETCH views INTO @each END;
SELECT 'all' WHERE @read > 50
--> all

-- case: every view can be read (2)
SELECT * FROM object_facts
--> error 208

-- case: every view can be read (3)
SELECT * FROM nowhere.sys.tables
--> error 208
