-- case: the tables
CREATE TABLE dept (id int NOT NULL, name varchar(20) NOT NULL);
CREATE TABLE emp (id int NOT NULL, name varchar(20) NOT NULL, dept int, boss int, pay decimal(8,2));
INSERT dept VALUES (1, 'Sales'), (2, 'Tech'), (3, 'Empty');
INSERT emp VALUES (1, 'Ann', 1, NULL, 300), (2, 'bob', 1, 1, 200), (3, 'Cy', 2, 1, 200),
    (4, 'dee', 2, 3, 100), (5, 'Eve', NULL, 3, NULL);

-- case: names of columns and tables
SELECT dbo.emp.name, EMP.ID FROM emp WHERE id = 1
--> Ann|1

-- case: names of columns and tables (2)
SELECT nope FROM emp
--> error 207

-- case: names of columns and tables (3)
SELECT e.nope FROM emp e
--> error 207

-- case: names of columns and tables (4)
SELECT * FROM nope
--> error 208

-- case: names of columns and tables (5)
SELECT name FROM emp JOIN dept ON dept = dept.id
--> error 209

-- case: names of columns and tables (6)
SELECT emp.name FROM emp AS e
--> error 4104

-- case: names of columns and tables (7)
SELECT x.* FROM emp
--> error 107

-- case: names of columns and tables (8)
SELECT *
--> error 263

-- case: names of columns and tables (9)
SELECT 1 FROM emp e, dept e
--> error 1011

-- case: names of columns and tables (10)
SELECT 1 FROM emp, dbo.emp
--> error 1013

-- case: names of columns and tables (11)
SELECT * FROM @t
--> error 1087

-- case: an alias of the select list is unknown to WHERE and to the list itself
SELECT id AS n FROM emp WHERE n = 1
--> error 207

-- case: an alias of the select list is unknown to WHERE and to the list itself (2)
SELECT id AS n, n + 1 FROM emp
--> error 207

-- case: a comma binds less tightly than JOIN, and a derived table does not see its neighbours
SELECT 1 FROM emp a, emp b JOIN dept d ON d.id = a.dept
--> error 4104

-- case: a comma binds less tightly than JOIN, and a derived table does not see its neighbours (2)
SELECT 1 FROM dept d JOIN (SELECT id FROM emp WHERE dept = d.id) e ON 1 = 1
--> error 4104

-- case: derived tables
SELECT * FROM (SELECT id + 1 FROM emp) t
--> error 8155

-- case: derived tables (2)
SELECT * FROM (SELECT id, id FROM emp) t
--> error 8156

-- case: derived tables (3)
SELECT * FROM (SELECT id, name FROM emp) t (a)
--> error 8158

-- case: derived tables (4)
SELECT * FROM (SELECT id FROM emp) t (a, b)
--> error 8159

-- case: derived tables (5)
SELECT * FROM (SELECT id FROM emp ORDER BY id) t
--> error 1033

-- case: derived tables (6)
SELECT 1 WHERE 1 IN (SELECT id FROM emp ORDER BY id)
--> error 1033

-- case: derived tables (7)
SELECT b, a FROM (VALUES (1, 'x'), (2.5, NULL)) v (a, b) ORDER BY a
--> x|1.0
--> NULL|2.5

-- case: derived tables (8)
SELECT * FROM (VALUES (1), (2, 3)) v (a)
--> error 10709

-- case: joins
SELECT d.name, e.name AS who FROM dept d FULL JOIN emp e ON e.dept = d.id
WHERE d.id IS NULL OR e.id IS NULL ORDER BY 1
--> NULL|Eve
--> Empty|NULL

-- case: joins (2)
SELECT d.name, COUNT(b.id) AS n FROM dept d LEFT JOIN emp e JOIN emp b ON b.id = e.boss ON e.dept = d.id
GROUP BY d.name ORDER BY d.name
--> Empty|0
--> Sales|1
--> Tech|2

-- case: joins (3)
SELECT ISNULL(d.id, -1) AS id FROM dept d RIGHT JOIN emp e ON e.dept = d.id WHERE e.id = 5
--> -1

-- case: joins (4)
SELECT d.id FROM dept d JOIN (VALUES ('SALES  ')) v (name) ON v.name = d.name
--> 1

-- case: a computed column is null where an outer join finds no row
CREATE TABLE worked (id int, fixed AS ISNULL(id, 7));
SELECT w.fixed FROM dept d LEFT JOIN worked w ON w.id = d.id WHERE d.id = 1
--> NULL

-- case: APPLY
SELECT d.name, t.name AS who FROM dept d
OUTER APPLY (SELECT TOP 1 name FROM emp WHERE dept = d.id ORDER BY pay DESC) t ORDER BY d.id
--> Sales|Ann
--> Tech|Cy
--> Empty|NULL

-- case: APPLY (2)
SELECT d.id, t.id AS who FROM dept d
CROSS APPLY (SELECT TOP (d.id) id FROM emp ORDER BY id DESC) t WHERE d.id < 3 ORDER BY 1, 2
--> 1|5
--> 2|4
--> 2|5

-- case: APPLY (3)
SELECT b.y FROM dept CROSS APPLY (SELECT id * 2 AS x) a CROSS APPLY (VALUES (a.x + 1), (-x)) b (y)
WHERE id = 3 ORDER BY 1
--> -6
--> 7

-- case: APPLY (4)
SELECT d.id, n FROM dept d CROSS APPLY (SELECT COUNT(*) FROM emp WHERE dept = d.id) c (n) ORDER BY 1
--> 1|2
--> 2|2
--> 3|0

-- case: subqueries see the nearest table that has the name
SELECT name FROM dept d WHERE NOT EXISTS (SELECT * FROM emp WHERE dept = d.id AND id > 0)
--> Empty

-- case: subqueries see the nearest table that has the name (2)
SELECT (SELECT MAX(v) FROM (VALUES (id), (boss), (dept)) t (v)) AS most FROM emp WHERE id = 4
--> 4

-- case: views, inline functions and synonyms
CREATE VIEW paid (who, amount) AS SELECT name, pay FROM emp WHERE pay > 100

-- case: views, inline functions and synonyms (2)
CREATE FUNCTION staff (@dept int, @most int = 5) RETURNS TABLE
AS RETURN SELECT TOP (@most) id, name FROM emp WHERE dept = @dept ORDER BY id

-- case: views, inline functions and synonyms (3)
CREATE SYNONYM earners FOR dbo.paid

-- case: views, inline functions and synonyms (4)
SELECT earners.who FROM earners WHERE amount > 200
--> Ann

-- case: views, inline functions and synonyms (5)
SELECT name FROM dbo.staff(2, DEFAULT) ORDER BY id
--> Cy
--> dee

-- case: views, inline functions and synonyms (6)
SELECT s.name FROM dept CROSS APPLY staff(dept.id, 1) s ORDER BY s.id
--> Ann
--> Cy

-- case: views, inline functions and synonyms (7)
SELECT * FROM staff
--> error 216

-- case: views, inline functions and synonyms (8)
SELECT * FROM emp(1)
--> error 215

-- case: common table expressions
WITH emp AS (SELECT id FROM dbo.emp WHERE id < 3), twice (n) AS (SELECT id * 2 FROM emp)
SELECT a.n, (SELECT COUNT(*) FROM twice) AS total FROM twice a ORDER BY 1
--> 2|2
--> 4|2

-- case: common table expressions (2)
WITH a AS (SELECT 1 AS n), a AS (SELECT 2 AS n) SELECT * FROM a
--> error 239

-- case: common table expressions (3)
WITH a AS (SELECT * FROM b), b AS (SELECT 2 AS n) SELECT * FROM a
--> error 208

-- case: common table expressions (4)
WITH tree AS (
    SELECT id, 0 AS depth, CAST(name AS varchar(50)) AS path FROM emp WHERE boss IS NULL
    UNION ALL
    SELECT e.id, depth + 1, CAST(path + '/' + e.name AS varchar(50)) FROM emp e JOIN tree t ON e.boss = t.id)
SELECT depth, path FROM tree WHERE id > 2 ORDER BY id
--> 1|Ann/Cy
--> 2|Ann/Cy/dee
--> 2|Ann/Cy/Eve

-- case: a hundred steps after the anchor are allowed, and no more
WITH n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 100) SELECT COUNT(*) FROM n
--> 101

-- case: a hundred steps after the anchor are allowed, and no more (2)
WITH n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 101) SELECT COUNT(*) FROM n
--> error 530

-- case: a hundred steps after the anchor are allowed, and no more (3)
WITH n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n OPTION (MAXRECURSION 2)
--> error 530

-- case: a hundred steps after the anchor are allowed, and no more (4)
WITH n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 300)
SELECT MAX(i) FROM n OPTION (MAXRECURSION 0)
--> 300

-- case: a hundred steps after the anchor are allowed, and no more (5)
WITH n AS (SELECT 0 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3)
SELECT MAX(i) FROM n OPTION (MAXRECURSION 40000)
--> error 310

-- case: a hundred steps after the anchor are allowed, and no more (6)
WITH n AS (SELECT 'a' AS s UNION ALL SELECT s + 'b' FROM n WHERE LEN(s) < 3) SELECT * FROM n
--> error 240

-- case: a hundred steps after the anchor are allowed, and no more (7)
WITH n AS (SELECT 1 AS i UNION SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n
--> error 252

-- case: a hundred steps after the anchor are allowed, and no more (8)
WITH n AS (SELECT 1 AS i UNION ALL SELECT a.i + 1 FROM n a, n b WHERE a.i < 3) SELECT * FROM n
--> error 253

-- case: a hundred steps after the anchor are allowed, and no more (9)
WITH n AS (SELECT 1 AS i UNION ALL SELECT id FROM n LEFT JOIN emp ON boss = i) SELECT * FROM n
--> error 462

-- case: a table of numbers stops early, though it could have four billion rows
WITH l0 AS (SELECT 1 AS c UNION ALL SELECT 1), l1 AS (SELECT 1 AS c FROM l0 a, l0 b),
    l2 AS (SELECT 1 AS c FROM l1 a, l1 b), l3 AS (SELECT 1 AS c FROM l2 a, l2 b),
    l4 AS (SELECT 1 AS c FROM l3 a, l3 b), l5 AS (SELECT 1 AS c FROM l4 a, l4 b),
    n AS (SELECT TOP (1000) ROW_NUMBER() OVER (ORDER BY (SELECT NULL)) AS i FROM l5)
SELECT SUM(i) FROM n
--> 500500

-- case: rows are changed through common table expressions and views
CREATE TABLE twins (k int, v int);
INSERT twins VALUES (1, 1), (1, 2), (2, 3), (1, 4);
WITH d AS (SELECT ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM twins)
DELETE FROM d WHERE n > 1;
WITH low AS (SELECT TOP 1 v AS w FROM twins ORDER BY v) UPDATE low SET w = w * 10;
SELECT k, v FROM twins ORDER BY k
--> 1|4
--> 2|30

-- case: rows are changed through common table expressions and views (2)
WITH j AS (SELECT t.v, d.id FROM twins t JOIN dept d ON d.id = t.k) UPDATE j SET v = id + 100;
SELECT v FROM twins ORDER BY k
--> 101
--> 102

-- case: no name or text leads to DuckDB's own functions or files
SELECT * FROM read_csv('/etc/passwd')
--> error 208

-- case: no name or text leads to DuckDB's own functions or files (2)
SELECT * FROM [/etc/passwd]
--> error 208

-- case: no name or text leads to DuckDB's own functions or files (3)
SELECT * FROM "read_text('/etc/passwd')"
--> error 208

-- case: no name or text leads to DuckDB's own functions or files (4)
SELECT * FROM weft_table(0)
--> error 208

-- case: no name or text leads to DuckDB's own functions or files (5)
SELECT * FROM main.duckdb_settings()
--> error 208

-- case: no name or text leads to DuckDB's own functions or files (6)
SELECT rowid FROM emp
--> error 207

-- case: no name or text leads to DuckDB's own functions or files (7)
SELECT [a"'); $1 --] FROM (SELECT '''); FROM read_text(''/etc/passwd'') $1 --' AS [a"'); $1 --]) [t"]
--> '); FROM read_text('/etc/passwd') $1 --
