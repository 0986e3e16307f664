-- case: the tables
CREATE TABLE dept (id int NOT NULL, name varchar(20) NOT NULL);
CREATE TABLE emp (id int NOT NULL, name varchar(20) NOT NULL, dept int, boss int, pay decimal(8,2));
INSERT dept VALUES (1, 'Sales'), (2, 'Tech'), (3, 'Empty');
INSERT emp VALUES (1, 'Ann', 1, NULL, 300), (2, 'bob', 1, 1, 200), (3, 'Cy', 2, 1, 200),
    (4, 'dee', 2, 3, 100), (5, 'Eve', NULL, 3, NULL);

-- case: STRING_SPLIT
SELECT '[' + value + ']' AS v, ordinal FROM STRING_SPLIT('a,,b ', ',', 1) ORDER BY ordinal
--> [a]|1
--> []|2
--> [b ]|3

-- case: STRING_SPLIT (2)
SELECT COUNT(*) FROM STRING_SPLIT(NULL, ',')
--> 0

-- case: STRING_SPLIT (3)
SELECT id, value FROM (VALUES (1, 'x y'), (2, NULL)) t (id, s) OUTER APPLY STRING_SPLIT(s, ' ')
ORDER BY 1, 2
--> 1|x
--> 1|y
--> 2|NULL

-- case: STRING_SPLIT (4)
SELECT name FROM dept WHERE id IN (SELECT value FROM STRING_SPLIT('3,7', ','))
--> Empty

-- case: STRING_SPLIT (5)
SELECT * FROM STRING_SPLIT('a', ',,')
--> error 214

-- case: STRING_SPLIT (6)
SELECT * FROM STRING_SPLIT(1, ',')
--> error 8116

-- case: STRING_SPLIT (7)
SELECT ordinal FROM STRING_SPLIT('a', ',')
--> error 207

-- case: GENERATE_SERIES
SELECT value FROM GENERATE_SERIES(3, 1)
--> 3
--> 2
--> 1

-- case: GENERATE_SERIES (2)
SELECT value FROM GENERATE_SERIES(0.0, 1.0, 0.4)
--> 0.0
--> 0.4
--> 0.8

-- case: GENERATE_SERIES (3)
SELECT SUM(value) FROM dept CROSS APPLY GENERATE_SERIES(1, id)
--> 10

-- case: GENERATE_SERIES (4)
SELECT COUNT(*) FROM GENERATE_SERIES(1, 5, -1)
--> 0

-- case: GENERATE_SERIES (5)
SELECT * FROM GENERATE_SERIES(1, 5, 0)
--> error 4199

-- case: OPENJSON
SELECT * FROM OPENJSON(N'{"s": "a\"é", "n": 1.50, "n": true, "null": null, "a": [1, 2], "o": {"k": 1}}')
--> s|a"é|1
--> n|1.50|2
--> n|true|3
--> null|NULL|0
--> a|[1, 2]|4
--> o|{"k": 1}|5

-- case: OPENJSON (2)
SELECT [key], value FROM OPENJSON('{"a": {"b c": ["x", "null"]}}', '$.a."b c"')
--> 0|x
--> 1|null

-- case: OPENJSON (3)
SELECT (SELECT COUNT(*) FROM OPENJSON('[]')) + (SELECT COUNT(*) FROM OPENJSON(NULL))
    + (SELECT COUNT(*) FROM OPENJSON('{"a": 1}', '$.b'))
--> 0

-- case: OPENJSON (4)
SELECT * FROM OPENJSON('{"a": 1}', 'strict $.b')
--> error 13608

-- case: OPENJSON (5)
SELECT * FROM OPENJSON('{"a": 1')
--> error 13609

-- case: OPENJSON (6)
SELECT * FROM OPENJSON('[{"id": "7", "o": {"d": "2011-05-31T00:00:00"}, "ok": true}, {"ID": 1, "o": 2}]')
WITH (id int, day date '$.o.d', o nvarchar(max) AS JSON, plain varchar(9) '$.o', ok bit)
--> 7|2011-05-31|{"d": "2011-05-31T00:00:00"}|NULL|1
--> NULL|NULL|NULL|2|NULL

-- case: OPENJSON (7)
SELECT [a.b], CAST(raw AS varchar(9)) AS raw FROM OPENJSON('{"a.b": "longer", "raw": "aGk="}')
WITH ([a.b] varchar(4), raw varbinary(9))
--> long|hi

-- case: OPENJSON (8)
SELECT SUM(n) FROM OPENJSON('[1, 2, null]') WITH (n int '$')
--> 3

-- case: OPENJSON (9)
SELECT * FROM OPENJSON('[{}]') WITH (n int 'strict $.n')
--> error 13608

-- case: OPENJSON (10)
SELECT * FROM OPENJSON('[{}]') WITH (n varchar(9) AS JSON)
--> error 13618

-- case: OPENJSON (11)
SELECT t.id, o.name, tag.value FROM (VALUES (1, '[{"name": "a", "tags": ["x", "y"]}]'), (2, '[]')) t (id, j)
OUTER APPLY OPENJSON(j) WITH (name varchar(9), tags nvarchar(max) AS JSON) o
OUTER APPLY OPENJSON(o.tags) tag ORDER BY 1, 3
--> 1|a|x
--> 1|a|y
--> 2|NULL|NULL

-- case: FOR JSON PATH
SELECT id, boss AS [org.boss], dept AS [org.dept], pay FROM emp WHERE id IN (1, 5) ORDER BY id DESC
FOR JSON PATH
--> [{"id":5,"org":{"boss":3}},{"id":1,"org":{"dept":1},"pay":300.00}]

-- case: FOR JSON PATH (2)
SELECT NULL AS a, 'q"/' + CHAR(10) AS s, CAST(1 AS bit) AS b, CAST('2024-02-29 01:02:03' AS datetime2(0)) AS t,
    0x6869 AS raw, CAST(1.5 AS float) AS f, $2 AS m
FOR JSON PATH, INCLUDE_NULL_VALUES, WITHOUT_ARRAY_WRAPPER
--> {"a":null,"s":"q\"\/\n","b":true,"t":"2024-02-29T01:02:03","raw":"aGk=","f":1.500000000000000e+000,"m":2.0000}

-- case: FOR JSON PATH (3)
SELECT name, (SELECT TOP 1 name FROM emp WHERE dept = d.id ORDER BY pay FOR JSON PATH) AS staff,
    JSON_QUERY('[1]') AS j, '[1]' AS s
FROM dept d WHERE id > 1 ORDER BY id FOR JSON PATH, ROOT('all')
--> {"all":[{"name":"Tech","staff":[{"name":"dee"}],"j":[1],"s":"[1]"},{"name":"Empty","j":[1],"s":"[1]"}]}

-- case: FOR JSON PATH (4)
SELECT (SELECT id FROM emp WHERE id > 9 FOR JSON PATH)
--> NULL

-- case: FOR JSON PATH (5)
SELECT 1 FOR JSON PATH
--> error 13605

-- case: FOR JSON PATH (6)
SELECT 1 AS [a.x], 2 AS b, 3 AS [a.y] FOR JSON PATH
--> error 13601

-- case: FOR JSON PATH (7)
SELECT 1 AS a FOR JSON PATH, ROOT, WITHOUT_ARRAY_WRAPPER
--> error 13620

-- case: FOR JSON AUTO nests each table in the one before it
SELECT d.name, e.id, e.id * 2 AS twice, d.id AS [the.id] FROM dept d LEFT JOIN emp e ON e.dept = d.id
WHERE d.id > 1 ORDER BY d.id, e.id FOR JSON AUTO
--> [{"name":"Tech","the.id":2,"e":[{"id":3,"twice":6},{"id":4,"twice":8}]},{"name":"Empty","the.id":3,"e":[{}]}]

-- case: FOR JSON AUTO nests each table in the one before it (2)
SELECT d.id, b.name, e.name FROM dept d JOIN emp b ON b.dept = d.id JOIN emp e ON e.boss = b.id
ORDER BY e.id FOR JSON AUTO
--> [{"id":1,"b":[{"name":"Ann","e":[{"name":"bob"},{"name":"Cy"}]}]},{"id":2,"b":[{"name":"Cy","e":[{"name":"dee"},{"name":"Eve"}]}]}]

-- case: FOR JSON AUTO nests each table in the one before it (3)
SELECT 1 AS a FOR JSON AUTO
--> error 13600

-- case: FOR XML
SELECT STUFF((SELECT ', ' + name FROM emp WHERE dept = d.id ORDER BY pay FOR XML PATH('')), 1, 2, '')
FROM dept d ORDER BY id
--> bob, Ann
--> dee, Cy
--> NULL

-- case: FOR XML (2)
SELECT dept, (SELECT name + ';' FROM emp x WHERE x.dept = e.dept FOR XML PATH('')) AS names
FROM emp e WHERE dept > 0 GROUP BY dept ORDER BY dept
--> 1|Ann;bob;
--> 2|Cy;dee;

-- case: FOR XML (3)
SELECT (SELECT 'a<b&c' FOR XML PATH('')) AS escaped,
    (SELECT 'a<b&c' FOR XML PATH(''), TYPE).value('.', 'nvarchar(max)') AS plain
--> a&lt;b&amp;c|a<b&c

-- case: FOR XML (4)
SELECT list FROM dept d CROSS APPLY (SELECT id AS [data()] FROM emp WHERE dept = d.id ORDER BY id
    FOR XML PATH('')) x (list) ORDER BY d.id
--> 1 2
--> 3 4
--> NULL

-- case: FOR XML (5)
SELECT id AS [@id], name AS [who/name], boss AS [who/boss], '' AS blank FROM emp WHERE id < 3 ORDER BY id
FOR XML PATH('e'), ROOT
--> <root><e id="1"><who><name>Ann</name></who><blank></blank></e><e id="2"><who><name>bob</name><boss>1</boss></who><blank></blank></e></root>

-- case: FOR XML (6)
SELECT id, boss, '"' AS [a b], CAST(1 AS bit) AS f FROM emp WHERE id = 1 FOR XML RAW
--> <row id="1" a_x0020_b="&quot;" f="1"/>

-- case: FOR XML (7)
SELECT id, (SELECT name FROM dept WHERE id = 1 FOR XML AUTO, TYPE) FROM emp WHERE id = 1
FOR XML RAW('r'), ELEMENTS
--> <r><id>1</id><dept name="Sales"/></r>

-- case: FOR XML (8)
SELECT 1 AS a, 2 AS [@b] FOR XML PATH
--> error 6852

-- case: FOR XML (9)
SELECT 1 AS [a b] FOR XML PATH
--> error 6850
