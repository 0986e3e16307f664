-- database: {"flavour": "fabric"}
-- case: a UTF-8 collation counts bytes, and compares with case
CREATE TABLE word (code char(4), text varchar(4))
INSERT INTO word VALUES ('é', '漢'), ('ab', 'a'), ('AB', 'A ')
SELECT code + '|', DATALENGTH(text), LEN(text) FROM word WHERE text <> 'a' ORDER BY text
--> AB  ||2|1
--> é  ||3|1
-- case: two characters may be too many
INSERT INTO word (text) VALUES ('漢字')
--> error 2628
