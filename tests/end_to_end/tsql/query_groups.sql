-- case: the tables
CREATE TABLE dept (id int NOT NULL, name varchar(20) NOT NULL);
CREATE TABLE emp (id int NOT NULL, name varchar(20) NOT NULL, dept int, boss int, pay decimal(8,2));
INSERT dept VALUES (1, 'Sales'), (2, 'Tech'), (3, 'Empty');
INSERT emp VALUES (1, 'Ann', 1, NULL, 300), (2, 'bob', 1, 1, 200), (3, 'Cy', 2, 1, 200),
    (4, 'dee', 2, 3, 100), (5, 'Eve', NULL, 3, NULL);

-- case: GROUP BY
SELECT dept, COUNT(*) AS n, SUM(pay) AS pay FROM emp GROUP BY dept ORDER BY dept
--> NULL|1|NULL
--> 1|2|500.00
--> 2|2|300.00

-- case: GROUP BY (2)
SELECT (e.id % 2) * 10 AS k, MAX(id) AS m FROM emp e GROUP BY id % 2 HAVING id % 2 = 1 ORDER BY id % 2
--> 10|5

-- case: GROUP BY (3)
SELECT name FROM emp GROUP BY dept
--> error 8120

-- case: GROUP BY (4)
SELECT name, COUNT(*) FROM emp
--> error 8120

-- case: GROUP BY (5)
SELECT * FROM emp GROUP BY id
--> error 8120

-- case: GROUP BY (6)
SELECT dept FROM emp GROUP BY dept HAVING pay > 1
--> error 8121

-- case: GROUP BY (7)
SELECT dept FROM emp GROUP BY dept ORDER BY pay
--> error 8127

-- case: GROUP BY (8)
SELECT 1 FROM emp GROUP BY 1
--> error 164

-- case: GROUP BY (9)
SELECT 1 FROM emp WHERE COUNT(*) > 1
--> error 147

-- case: GROUP BY (10)
SELECT MAX(COUNT(*)) FROM emp
--> error 130

-- case: GROUP BY (11)
SELECT 1 FROM emp GROUP BY COUNT(id)
--> error 144

-- case: GROUP BY (12)
SELECT 'one' FROM emp HAVING 1 = 1
--> one

-- case: GROUP BY (13)
SELECT COUNT(*) FROM emp WHERE id > 9
--> 0

-- case: GROUP BY (14)
SELECT COUNT(*) FROM (SELECT COUNT(*) AS n FROM emp WHERE id > 9 GROUP BY ()) t
--> 0

-- case: GROUP BY (15)
SELECT 1 WHERE EXISTS (SELECT * FROM emp GROUP BY dept HAVING COUNT(*) > 1)
--> 1

-- case: a subquery reads the keys and the aggregates of the query around it
SELECT (SELECT name FROM dept WHERE id = e.dept) AS d,
    (SELECT COUNT(*) FROM emp x WHERE x.pay >= MAX(e.pay)) AS n
FROM emp e WHERE dept IS NOT NULL GROUP BY dept ORDER BY 1
--> Sales|1
--> Tech|3

-- case: a subquery reads the keys and the aggregates of the query around it (2)
SELECT (SELECT name FROM dept WHERE id = e.boss) FROM emp e GROUP BY dept
--> error 8120

-- case: case and trailing blanks do not make a group, a distinct row or a difference
CREATE TABLE words (w varchar(5));
INSERT words VALUES ('a'), ('A'), ('a  '), ('b'), (NULL), (NULL)

-- case: case and trailing blanks do not make a group, a distinct row or a difference (2)
SELECT UPPER(RTRIM(w)) AS w, COUNT(*) AS n FROM words GROUP BY w ORDER BY 1
--> NULL|2
--> A|3
--> B|1

-- case: case and trailing blanks do not make a group, a distinct row or a difference (3)
SELECT COUNT(*) FROM (SELECT DISTINCT w FROM words) t
--> 3

-- case: case and trailing blanks do not make a group, a distinct row or a difference (4)
SELECT COUNT(*) FROM (SELECT DISTINCT w COLLATE Latin1_General_CS_AS AS w FROM words) t
--> 4

-- case: case and trailing blanks do not make a group, a distinct row or a difference (5)
SELECT COUNT(*) FROM (SELECT w FROM words UNION SELECT 'B ' UNION SELECT 'c') t
--> 4

-- case: case and trailing blanks do not make a group, a distinct row or a difference (6)
SELECT w FROM words EXCEPT SELECT 'A' ORDER BY w
--> NULL
--> b

-- case: case and trailing blanks do not make a group, a distinct row or a difference (7)
SELECT w FROM words INTERSECT (SELECT 'B' UNION ALL SELECT NULL) ORDER BY 1
--> NULL
--> b

-- case: set operations
SELECT 1 AS n UNION ALL SELECT 1 UNION SELECT 2.5 UNION ALL SELECT '1' + 0 ORDER BY n DESC
--> 2.5
--> 1.0
--> 1.0

-- case: set operations (2)
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3
--> 1

-- case: set operations (3)
SELECT NULL AS d UNION ALL SELECT CAST('20240229' AS date) ORDER BY d
--> NULL
--> 2024-02-29

-- case: set operations (4)
SELECT 1, 2 UNION SELECT 1
--> error 205

-- case: set operations (5)
SELECT 'x' UNION ALL SELECT 1
--> error 245

-- case: set operations (6)
SELECT id FROM emp UNION SELECT id FROM dept ORDER BY name
--> error 104

-- case: set operations (7)
SELECT d.id AS k FROM dept d UNION SELECT 9 ORDER BY d.id DESC OFFSET 0 ROWS FETCH NEXT 2 ROWS ONLY
--> 9
--> 3

-- case: set operations (8)
SELECT id FROM emp e WHERE EXISTS (SELECT e.dept, e.boss EXCEPT SELECT 2, 3) AND id > 3
--> 5

-- case: ROLLUP, CUBE and GROUPING SETS
SELECT d.name, GROUPING(d.name) AS g, SUM(pay) AS pay FROM emp e LEFT JOIN dept d ON d.id = e.dept
GROUP BY ROLLUP (d.name) ORDER BY GROUPING(d.name), d.name
--> NULL|0|NULL
--> Sales|0|500.00
--> Tech|0|300.00
--> NULL|1|800.00

-- case: ROLLUP, CUBE and GROUPING SETS (2)
SELECT GROUPING_ID(dept, boss) AS g, dept, boss, COUNT(*) AS n FROM emp WHERE dept = 2
GROUP BY CUBE (dept, boss) ORDER BY 1, 3
--> 0|2|1|1
--> 0|2|3|1
--> 1|2|NULL|2
--> 2|NULL|1|1
--> 2|NULL|3|1
--> 3|NULL|NULL|2

-- case: ROLLUP, CUBE and GROUPING SETS (3)
SELECT COUNT(*) FROM (SELECT 1 AS n FROM emp GROUP BY GROUPING SETS ((dept, boss), dept, (), ())) t
--> 10

-- case: ROLLUP, CUBE and GROUPING SETS (4)
SELECT ISNULL(id, 0) AS id FROM dept GROUP BY id WITH ROLLUP HAVING GROUPING(id) = 1
--> 0

-- case: ROLLUP, CUBE and GROUPING SETS (5)
SELECT GROUPING(id) FROM emp GROUP BY ROLLUP (dept)
--> error 8161

-- case: windows
SELECT dept, SUM(SUM(pay)) OVER (ORDER BY dept) AS running, RANK() OVER (ORDER BY COUNT(*) DESC) AS r
FROM emp GROUP BY dept ORDER BY dept
--> NULL|NULL|3
--> 1|500.00|1
--> 2|800.00|1

-- case: windows (2)
SELECT DISTINCT COUNT(*) OVER (PARTITION BY w) AS n FROM words ORDER BY n
--> 1
--> 2
--> 3

-- case: windows (3)
SELECT TOP 1 id FROM emp ORDER BY ROW_NUMBER() OVER (ORDER BY pay)
--> 5

-- case: windows (4)
SELECT id FROM emp WHERE ROW_NUMBER() OVER (ORDER BY id) = 1
--> error 4108

-- case: windows (5)
SELECT SUM(ROW_NUMBER() OVER (ORDER BY id)) FROM emp
--> error 4109

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names
SELECT name FROM emp ORDER BY pay, name DESC
--> Eve
--> dee
--> Cy
--> bob
--> Ann

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (2)
SELECT TOP 2 -id AS id FROM emp ORDER BY id
--> -5
--> -4

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (3)
SELECT TOP 2 -id AS id FROM emp ORDER BY id + 0
--> -1
--> -2

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (4)
SELECT id FROM emp ORDER BY pay DESC OFFSET 4 ROWS
--> 5

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (5)
SELECT id FROM emp ORDER BY 2
--> error 108

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (6)
SELECT id FROM emp ORDER BY 'id'
--> error 408

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (7)
SELECT DISTINCT dept FROM emp ORDER BY pay
--> error 145

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (8)
SELECT DISTINCT TOP 1 dept + 1 FROM emp ORDER BY dept + 1 DESC
--> 3

-- case: ORDER BY puts nulls first, ignores case, and prefers the select list's names (9)
SELECT id AS a, dept AS a FROM emp ORDER BY a
--> error 209

-- case: TOP, OFFSET and ROWCOUNT
SELECT TOP 2 WITH TIES pay FROM emp ORDER BY pay DESC
--> 300.00
--> 200.00
--> 200.00

-- case: TOP, OFFSET and ROWCOUNT (2)
SELECT TOP 21 PERCENT id FROM emp ORDER BY id
--> 1
--> 2

-- case: TOP, OFFSET and ROWCOUNT (3)
SELECT COUNT(*) FROM (SELECT TOP (40) PERCENT WITH TIES id FROM emp ORDER BY pay DESC) t
--> 3

-- case: TOP, OFFSET and ROWCOUNT (4)
SELECT COUNT(*) FROM (SELECT TOP (SELECT MAX(id) FROM dept) id FROM emp) t
--> 3

-- case: TOP, OFFSET and ROWCOUNT (5)
DECLARE @skip int = 1;
SELECT id FROM emp ORDER BY id OFFSET @skip + 1 ROWS FETCH FIRST 2 ROWS ONLY
--> 3
--> 4

-- case: TOP, OFFSET and ROWCOUNT (6)
DECLARE @n int; SELECT TOP (@n) id FROM emp
--> error 1014

-- case: TOP, OFFSET and ROWCOUNT (7)
SELECT TOP (1.5) id FROM emp
--> error 1060

-- case: TOP, OFFSET and ROWCOUNT (8)
SELECT TOP 101 PERCENT id FROM emp
--> error 1031

-- case: TOP, OFFSET and ROWCOUNT (9)
SELECT TOP 1 WITH TIES id FROM emp
--> error 1062

-- case: TOP, OFFSET and ROWCOUNT (10)
SELECT id FROM emp ORDER BY id OFFSET -1 ROWS
--> error 10742

-- case: TOP, OFFSET and ROWCOUNT (11)
SET ROWCOUNT 2;
SELECT id, (SELECT COUNT(*) FROM emp) AS n FROM emp ORDER BY id DESC;
SET ROWCOUNT 0
--> 5|5
--> 4|5

-- case: PIVOT and UNPIVOT
SELECT * FROM (SELECT boss, dept, pay FROM emp) s PIVOT (SUM(pay) FOR dept IN ([1], [2])) p ORDER BY boss
--> NULL|300.00|NULL
--> 1|200.00|200.00
--> 3|NULL|100.00

-- case: PIVOT and UNPIVOT (2)
SELECT p.a, z FROM (SELECT w FROM words) s PIVOT (COUNT(w) FOR w IN (A, z)) p
--> 3|0

-- case: PIVOT and UNPIVOT (3)
SELECT * FROM emp PIVOT (SUM(pay) FOR dept IN ([x])) p
--> error 473

-- case: PIVOT and UNPIVOT (4)
SELECT pay FROM emp PIVOT (SUM(pay) FOR dept IN ([1])) p
--> error 207

-- case: PIVOT and UNPIVOT (5)
SELECT * FROM (SELECT id, dept, boss FROM emp WHERE id IN (1, 4)) s
UNPIVOT (n FOR what IN (DEPT, boss)) u ORDER BY id, what
--> 1|1|dept
--> 4|3|boss
--> 4|2|dept

-- case: PIVOT and UNPIVOT (6)
SELECT * FROM emp UNPIVOT (n FOR what IN (dept, pay)) u
--> error 8167
