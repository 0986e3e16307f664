-- case: setup
CREATE TABLE word (id int IDENTITY(10, 5) CONSTRAINT pk_word PRIMARY KEY, text varchar(5), code char(3) NOT NULL,
    amount decimal(15, 2), n int)
INSERT word VALUES ('b', 'x', 1.00, 1), ('A', 'X', 2.00, 2), ('a ', 'y', 2.00, 2), (NULL, 'y', NULL, NULL),
    ('é', 'z', 0.01, 2147483647), ('_', 'z', 9999999999999.99, -4)
-- case: text sorts by its collation, with nulls first
SELECT STRING_AGG(ISNULL(RTRIM(text), '?'), ',') WITHIN GROUP (ORDER BY text, id) FROM word
SELECT STRING_AGG(ISNULL(RTRIM(text), '?'), ',') WITHIN GROUP (ORDER BY text COLLATE Latin1_General_BIN2 DESC) FROM word
--> ?,_,A,a,b,é
--> é,b,a,_,A,?
-- case: aggregates obey the collation
SELECT MIN(text), MAX(text), COUNT(DISTINCT text), COUNT(text), COUNT_BIG(*), COUNT(DISTINCT code) FROM word
--> _|é|4|5|6|3
-- case: so do windows
SELECT COUNT(*) OVER (PARTITION BY code), DENSE_RANK() OVER (ORDER BY text), LAG(n, 1, 0) OVER (ORDER BY id),
    SUM(amount) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW),
    LAST_VALUE(n) IGNORE NULLS OVER (ORDER BY id), NTILE(3) OVER (ORDER BY id)
FROM word WHERE id <= 25 ORDER BY id
--> 2|3|0|1.00|1|1
--> 2|2|1|3.00|2|1
--> 2|2|2|4.00|2|2
--> 2|1|2|2.00|2|3
-- case: means keep their type
SELECT AVG(n), AVG(amount), AVG(CAST(amount AS money)), AVG(DISTINCT n * 1.0), SUM(amount), VARP(id) FROM word WHERE id <= 20
SELECT AVG(n), SUM(n), COUNT(n), STRING_AGG(text, ',') FROM word WHERE id = 0
--> 1|1.666666|1.6666|1.500000|5.00|16.666666666666668
--> NULL|NULL|0|NULL
-- case: a sum of ints is an int
SELECT SUM(n) FROM word WHERE n > 0
--> error 8115 data type int
-- case: text has no sum
SELECT SUM(text) FROM word
--> error 8117
-- case: products of columns are exact past 18 digits
SELECT SUM(amount * (1 - amount) * (1 + amount)) FROM word WHERE amount < 5
SELECT MAX(amount * amount) FROM word
--> -11.990001
--> 99999999999999800000000000.0001
-- case: percentiles
SELECT DISTINCT PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY id) OVER (), PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY id) OVER (),
    PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY id DESC) OVER (), PERCENTILE_DISC(0) WITHIN GROUP (ORDER BY text) OVER ()
FROM word
--> 22.5|20|25|_
-- case: JSON aggregates
SELECT JSON_ARRAYAGG(n), JSON_OBJECTAGG(id: text) FROM word WHERE id IN (10, 25)
--> [1]|{"10":"b","25":null}
-- case: STRING_AGG has a limit
SELECT STRING_AGG(REPLICATE(code, 2000), '') FROM word
--> error 9829
-- case: ranking needs an order
SELECT ROW_NUMBER() OVER () FROM word
--> error 4112
-- case: a char is padded when it is read
SELECT code + '|', code, LEN(code), DATALENGTH(code) FROM word WHERE id = 10
--> x  ||x  |1|3
-- case: text that would be cut is refused
INSERT word (text, code) VALUES ('abcdef', '')
--> error 2628 dbo.word', column 'text'. Truncated value: 'abcde'.
-- case: from a query too
UPDATE word SET code = text + 'long'
--> error 2628 column 'code'
-- case: but blanks may be cut
INSERT word (text, code) OUTPUT inserted.text + '|' VALUES ('abcd    ', N'漢')
SELECT code FROM word WHERE text = 'abcd'
--> abcd |
--> ?  
-- case: a null is refused
UPDATE word SET code = text WHERE id = 25
--> error 515 UPDATE fails
-- case: a variable is cut silently
DECLARE @short varchar(2) = 'abc', @one varchar = 'abc'
SELECT @short, @one
--> ab|a
-- case: NEWID differs by row, and RAND does not
SELECT COUNT(DISTINCT a), COUNT(DISTINCT b) FROM (SELECT NEWID(), RAND() FROM word WHERE id <= 20) AS t (a, b)
--> 3|1
-- case: DATEFIRST and DATEFORMAT
SET DATEFIRST 1
SET DATEFORMAT dmy
SELECT @@DATEFIRST, DATEPART(weekday, '20240101'), CAST('01/02/2024' AS date), CAST('2024-01-02' AS date),
    CAST('2024-01-02' AS datetime), CAST('2024-01-02T00:00:00' AS datetime)
--> 1|1|2024-02-01|2024-01-02|2024-02-01T00:00:00|2024-01-02T00:00:00
-- case: the catalogue
SELECT OBJECT_NAME(OBJECT_ID('[dbo].WORD', 'U')), OBJECT_ID('word', 'V'), OBJECT_NAME(OBJECT_ID('pk_word', 'PK')),
    OBJECT_SCHEMA_NAME(OBJECT_ID('word')), SCHEMA_NAME(SCHEMA_ID('dbo')), COL_NAME(OBJECT_ID('word'), 2),
    COL_LENGTH('word', 'amount'), COL_LENGTH('word', 'none'), COLUMNPROPERTY(OBJECT_ID('word'), 'id', 'IsIdentity'),
    OBJECTPROPERTY(OBJECT_ID('word'), 'TableHasPrimaryKey'), TYPE_NAME(TYPE_ID('nvarchar')), IDENT_SEED('word'),
    IDENT_INCR('word'), USER_NAME(), IS_MEMBER('db_owner'), IS_MEMBER('nobody'), DB_NAME()
--> word|NULL|pk_word|dbo|dbo|text|9|NULL|1|1|nvarchar|10|5|dbo|1|NULL|db
-- case: a temporary table is in tempdb
CREATE TABLE #here (id int IDENTITY, n int)
INSERT #here VALUES (1), (2)
SELECT IIF(OBJECT_ID('tempdb..#here') IS NULL, 0, 1), OBJECT_ID('tempdb..#gone'), SCOPE_IDENTITY(), @@ROWCOUNT
--> 1|NULL|2|2
-- case: a property that weft lacks
SELECT OBJECTPROPERTY(OBJECT_ID('word'), 'TableHasTextImage')
--> error TableHasTextImage' is not supported
-- case: sequences
CREATE SEQUENCE ticket AS int START WITH 5 INCREMENT BY 2
SELECT NEXT VALUE FOR ticket
SELECT NEXT VALUE FOR ticket FROM word WHERE id <= 15
--> 5
--> 7
--> 9
-- case: joining text through xml
SELECT STUFF((SELECT ' & ' + text FROM word WHERE id <= 15 ORDER BY id FOR XML PATH(''), TYPE).value('.', 'varchar(max)'), 1, 3, '')
--> b & A
