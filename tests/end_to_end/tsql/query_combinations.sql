-- case: the table
CREATE TABLE t (id int, s varchar(9), d decimal(5,2)); INSERT t VALUES (1,'a,b',1),(2,'c',2),(3,NULL,NULL)

-- case: NOT LIKE
SELECT id FROM t WHERE s NOT LIKE '%b' AND NOT (s NOT LIKE 'c%')
--> 2

-- case: grouping the parts of a column
SELECT value, COUNT(*) n FROM t CROSS APPLY STRING_SPLIT(s, ',', 1) GROUP BY value ORDER BY 1
--> a|1
--> b|1
--> c|1

-- case: ordinals in OUTER APPLY
SELECT id, ordinal FROM t OUTER APPLY STRING_SPLIT(s, ',', 1) ORDER BY 1,2
--> 1|1
--> 1|2
--> 2|1
--> 3|NULL

-- case: a subquery in an outer join's condition
SELECT a.id, b.id x FROM t a LEFT JOIN t b ON b.id = (SELECT MAX(id) FROM t c WHERE c.id < a.id) ORDER BY 1
--> 1|NULL
--> 2|1
--> 3|2

-- case: DISTINCT constants
SELECT DISTINCT NULL a, 1 b, 'x' c FROM t
--> NULL|1|x

-- case: a union of nulls
SELECT NULL a UNION SELECT NULL
--> NULL

-- case: a random order
SELECT COUNT(*) FROM (SELECT TOP 2 id FROM t ORDER BY NEWID()) x
--> 2

-- case: a key that a variable makes constant
DECLARE @m int = 2; SELECT CASE WHEN @m = 1 THEN id ELSE 7 END k, COUNT(*) n FROM t GROUP BY CASE WHEN @m = 1 THEN id ELSE 7 END
--> 7|3

-- case: an untyped null in an outer join
SELECT ISNULL(x.n, 'z') FROM t LEFT JOIN (SELECT NULL n, 1 k) x ON k = id WHERE id = 1
--> z

-- case: an untyped null as a key
SELECT COUNT(*) c, MAX(k) k FROM (SELECT NULL n, 1 k FROM t) x GROUP BY n
--> 3|1

-- case: a recursive inline function
CREATE FUNCTION up(@n int) RETURNS TABLE AS RETURN WITH r AS (SELECT 1 i UNION ALL SELECT i+1 FROM r WHERE i < @n) SELECT i FROM r

-- case: applying it to each row
SELECT SUM(i) FROM t CROSS APPLY up(id)
--> 10

-- case: a calendar
WITH d AS (SELECT CAST('20240101' AS date) x UNION ALL SELECT DATEADD(day,1,x) FROM d WHERE x < '20241231') SELECT COUNT(*) FROM d OPTION (MAXRECURSION 32767)
--> 366

-- case: FOR JSON of the row that is updated
UPDATE t SET s = (SELECT id FOR JSON PATH, WITHOUT_ARRAY_WRAPPER) WHERE id = 3; SELECT s FROM t WHERE id = 3
--> {"id":3}

-- case: FOR JSON of an outer row
SELECT (SELECT t.* FOR JSON PATH) FROM t WHERE id = 2
--> [{"id":2,"s":"c","d":2.00}]

-- case: FOR JSON after a union
SELECT 1 a UNION ALL SELECT 2 ORDER BY a DESC FOR JSON PATH
--> [{"a":2},{"a":1}]

-- case: FOR XML after DISTINCT
SELECT STUFF((SELECT DISTINCT ',' + value FROM STRING_SPLIT('b,a,b', ',') FOR XML PATH('')),1,1,'')
--> a,b

-- case: assigning from the top row
DECLARE @x int; SELECT TOP 1 @x = id FROM t ORDER BY id DESC; SELECT @x
--> 3

-- case: OPENJSON in an outer join
SELECT id, j.value FROM t LEFT JOIN OPENJSON('[2]') j ON j.value = id ORDER BY 1
--> 1|NULL
--> 2|2
--> 3|NULL

-- case: an applied outer join that names the outer row
SELECT t.id, y.n FROM t OUTER APPLY (SELECT COUNT(b.id) n FROM t a LEFT JOIN t b ON b.id = a.id + t.id) y ORDER BY 1
--> 1|2
--> 2|1
--> 3|0

-- case: OPENJSON of a subquery
SELECT value FROM OPENJSON((SELECT '[5]' FROM t WHERE id = 1))
--> 5

-- case: GENERATE_SERIES up to a subquery
SELECT COUNT(*) FROM GENERATE_SERIES(1, (SELECT MAX(id) FROM t))
--> 3

-- case: TOP 0
SELECT COUNT(*) FROM (SELECT TOP 0 * FROM t) x
--> 0

-- case: ORDER BY in a collation
SELECT TOP 1 s FROM t ORDER BY s COLLATE Latin1_General_BIN
--> a,b

-- case: HAVING without GROUP BY
SELECT SUM(id) FROM t HAVING SUM(id) > 1
--> 6
