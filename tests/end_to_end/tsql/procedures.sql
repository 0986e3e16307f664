-- case: variables, IF and WHILE
DECLARE @i int = 0, @sum int = 0
WHILE 1 = 1 BEGIN
    SET @i += 1
    IF @i % 2 = 0 CONTINUE
    IF @i > 9 BREAK ELSE SET @sum = @sum + @i
END
SELECT @i, @sum
--> 11|25
-- case: a DECLARE counts where it does not run, and does not reset
IF 1 = 0 BEGIN DECLARE @never int = 5 END
DECLARE @i int = 0
WHILE @i < 3 BEGIN DECLARE @count int; SET @count = ISNULL(@count, 0) + 1; SET @i += 1 END
SELECT @never, @count
--> NULL|3
-- case: a variable cuts text silently, and has one character by default
DECLARE @a varchar(3) = 'abcdef', @b varchar = 'xyz'
SELECT @a, @b
--> abc|x
-- case: a variable ends with its batch
DECLARE @a int = 1
GO
SELECT @a
--> error 137
-- case: GO repeats, and means nothing in a string or a comment
CREATE TABLE #go (a varchar(9))
GO
/*
GO
*/
INSERT #go VALUES ('
GO
')
go 3
SELECT COUNT(*) FROM #go
--> 3
-- case: GOTO, out of a loop and into a block
DECLARE @i int = 0
again: SET @i += 1
WHILE 1 = 1 BEGIN IF @i < 3 GOTO again; GOTO inside END
IF 1 = 0 BEGIN PRINT 'skipped' inside: PRINT @i END
--> print 3
-- case: SELECT assigns the last row, or nothing
DECLARE @a int = 7, @b int = 7, @c int = 7
SELECT @a = n FROM (VALUES (1), (3), (2)) AS v (n) ORDER BY n
SELECT @b = n FROM (VALUES (1)) AS v (n) WHERE n = 0
SET @c = (SELECT n FROM (VALUES (1)) AS v (n) WHERE n = 0)
SELECT @a, @b, @c
--> 3|7|NULL
-- case: SELECT accumulates row by row
DECLARE @list varchar(99), @day date = '2024-01-01', @n int = 0
SELECT @list = COALESCE(@list + ',', '') + CASE WHEN n = 2 THEN UPPER(w) ELSE w END,
       @day = DATEADD(day, n, @day), @n += 1
FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c')) AS v (n, w) ORDER BY n DESC
SELECT @list, CONVERT(char(10), @day, 23), @n, @@ROWCOUNT
--> c,B,a|2024-01-07|3|3
-- case: parameters, defaults, outputs and the status
CREATE PROCEDURE dbo.Add2 @a int, @b int = 10, @sum int = NULL OUTPUT AS
SET @sum = @a + @b
RETURN 4
GO
DECLARE @s int, @r int
EXEC @r = dbo.Add2 1, DEFAULT, @s OUTPUT
SELECT @s, @r
EXECUTE add2 @sum = @s OUT, @A = '5', @b = -1
SELECT @s
EXEC add2 100, 100, @s
SELECT @s
--> 11|4
--> 4
--> 4
-- case: a missing argument
EXEC Add2
--> error 201 '@a'
-- case: an unknown argument
EXEC Add2 @a = 1, @z = 2
--> error 8145
-- case: an argument cannot be an expression
EXEC Add2 1 + 1
--> error 102
-- case: an unknown procedure
EXEC dbo.Nothing
--> error 2812
-- case: an error gives its procedure and line
CREATE PROCEDURE Fails AS
PRINT 'one'
SELECT 1 / 0
GO
EXEC Fails
--> error 8134 Procedure Fails, Line 3
-- case: CATCH sees the error
BEGIN TRY EXEC Fails END TRY
BEGIN CATCH
    SELECT ERROR_NUMBER(), ERROR_SEVERITY(), ERROR_PROCEDURE(), ERROR_LINE(), ERROR_MESSAGE()
END CATCH
SELECT ERROR_NUMBER()
--> 8134|16|Fails|3|Divide by zero error encountered.
--> NULL
--> print one
-- case: THROW alone passes the error on
BEGIN TRY
    BEGIN TRY THROW 50001, 'mine', 7 END TRY
    BEGIN CATCH PRINT 'inner'; THROW END CATCH
END TRY
BEGIN CATCH SELECT ERROR_NUMBER(), ERROR_STATE(), ERROR_MESSAGE() END CATCH
--> 50001|7|mine
--> print inner
-- case: RAISERROR formats, and a low severity only prints
RAISERROR('%s has %3d', 10, 1, 'it', 5) WITH NOWAIT
BEGIN TRY RAISERROR('bad %d', 16, 2, 9) END TRY
BEGIN CATCH SELECT ERROR_NUMBER(), ERROR_MESSAGE() END CATCH
--> 50000|bad 9
--> print it has   5
-- case: RAISERROR and a broken constraint let the batch go on, and fail it at its end
CREATE TABLE Trail (step int PRIMARY KEY)
INSERT Trail VALUES (1)
RAISERROR('first', 16, 1)
INSERT Trail VALUES (1)
INSERT Trail VALUES (@@ERROR)
--> error 50000 first
-- case: THROW and a failed conversion end the batch
INSERT Trail VALUES (2);
THROW 50000, 'stop', 1
INSERT Trail VALUES (3)
--> error 50000 stop
-- case: a failed conversion ends the batch
DECLARE @i int = 'x'
INSERT Trail VALUES (4)
--> error 245
-- case: what those left
SELECT step FROM Trail ORDER BY step
--> 1
--> 2
--> 2627
-- case: a missing table is caught only from outside its frame
BEGIN TRY EXEC ('SELECT * FROM Nowhere') END TRY BEGIN CATCH SELECT ERROR_NUMBER() END CATCH
--> 208
-- case: and not in it
BEGIN TRY SELECT * FROM Nowhere END TRY BEGIN CATCH SELECT ERROR_NUMBER() END CATCH
--> error 208
-- case: CATCH does not swallow what weft cannot run
BEGIN TRY EXEC ('BACKUP DATABASE db TO DISK = ''x''') END TRY BEGIN CATCH PRINT 'no' END CATCH
--> error no BACKUP
-- case: transactions nest, and a rollback undoes all
BEGIN TRAN; BEGIN TRANSACTION inner_one
DELETE Trail
COMMIT
SELECT @@TRANCOUNT, COUNT(*) FROM Trail
ROLLBACK
SELECT @@TRANCOUNT, COUNT(*) FROM Trail
--> 1|0
--> 0|3
-- case: an error dooms the transaction, and a table variable outlives it
DECLARE @log TABLE (note varchar(20))
BEGIN TRY
    BEGIN TRAN
    INSERT @log VALUES ('began')
    INSERT Trail VALUES (10)
    INSERT Trail VALUES (1)
    COMMIT
END TRY
BEGIN CATCH
    INSERT @log VALUES (CONCAT('state ', XACT_STATE()))
    IF @@TRANCOUNT > 0 ROLLBACK
END CATCH
SELECT note FROM @log
SELECT COUNT(*) FROM Trail
--> began
--> state -1
--> 3
-- case: a doomed transaction does not commit
BEGIN TRAN
INSERT Trail VALUES (11)
BEGIN TRY SELECT CAST(step + 0.5 AS varchar) + 1 FROM Trail END TRY BEGIN CATCH END CATCH
COMMIT
--> error 3930
-- case: an error outside TRY rolls the transaction back, and says so
BEGIN TRAN
INSERT Trail VALUES (12)
INSERT Trail VALUES (1)
COMMIT
--> error 2627 XACT_ABORT ON
-- case: neither of those was kept
SELECT COUNT(*) FROM Trail
--> 3
-- case: COMMIT needs a transaction
COMMIT
--> error 3902
-- case: a savepoint before all changes
BEGIN TRAN; SAVE TRAN start; DELETE Trail; ROLLBACK TRAN start
SELECT @@TRANCOUNT, COUNT(*) FROM Trail
COMMIT
--> 1|3
-- case: a savepoint between changes fails by name
BEGIN TRAN; INSERT Trail VALUES (20); SAVE TRAN middle; DELETE Trail; ROLLBACK TRAN middle
--> error savepoint 'middle'
-- case: dynamic SQL has its own variables, and sees temporary tables
CREATE TABLE #seen (a int); INSERT #seen VALUES (4)
DECLARE @out int, @sql nvarchar(max) = N'SELECT @result = a * @by FROM #seen'
EXEC sp_executesql @sql, N'@by int, @result int OUTPUT', @by = 3, @result = @out OUTPUT
EXEC ('CREATE TABLE #gone (a int)' + ';')
SELECT @out, OBJECT_ID('tempdb..#gone')
--> 12|NULL
-- case: sp_executesql takes only Unicode
EXEC sp_executesql 'SELECT 1'
--> error 214
-- case: INSERT EXEC takes every result
CREATE PROC Two AS SELECT 1, 'a' SELECT 2, 'b'
GO
DECLARE @t TABLE (id int IDENTITY(10, 10), n int, w char(1))
DECLARE @name sysname = 'dbo.Two'
INSERT @t (n, w) EXEC @name
SELECT * FROM @t ORDER BY id
--> 10|1|a
--> 20|2|b
-- case: a statement's OUTPUT as the source of an INSERT
CREATE TABLE #old (step int);
WITH least AS (SELECT 1 AS n)
INSERT #old SELECT step
FROM (DELETE Trail OUTPUT deleted.step WHERE step > (SELECT n FROM least)) AS gone WHERE step < 9
SELECT (SELECT SUM(step) FROM #old), (SELECT SUM(step) FROM Trail)
--> 2|1
-- case: a table-valued parameter
CREATE TYPE dbo.Ids AS TABLE (id int)
GO
CREATE PROC Total @ids dbo.Ids READONLY AS SELECT SUM(id) FROM @ids
GO
DECLARE @mine Ids
INSERT @mine VALUES (1), (2)
EXEC Total @mine
EXEC Total
--> 3
--> NULL
-- case: a cursor keeps the values that its variables had
DECLARE @least int = 2, @n int, @all varchar(20) = ''
DECLARE c CURSOR LOCAL FAST_FORWARD FOR
    SELECT n FROM (VALUES (3), (1), (2)) AS v (n) WHERE n >= @least ORDER BY n
SET @least = 0
OPEN c
FETCH NEXT FROM c INTO @n
WHILE @@FETCH_STATUS = 0 BEGIN SET @all += CAST(@n AS varchar); FETCH c INTO @n END
CLOSE c
DEALLOCATE c
SELECT @all, @@FETCH_STATUS
--> 23|-1
-- case: a cursor in a variable scrolls
DECLARE @c CURSOR
SET @c = CURSOR SCROLL FOR SELECT n FROM (VALUES (1), (2), (3)) AS v (n) ORDER BY n
OPEN @c; FETCH LAST FROM @c; FETCH RELATIVE -2 FROM @c; FETCH PRIOR FROM @c; FETCH ABSOLUTE 2 FROM @c
--> 3
--> 1
--> 2
-- case: scalar functions, inlined, constant and for each row
CREATE FUNCTION dbo.Twice (@n int) RETURNS varchar(2) AS BEGIN RETURN @n * 2 END
GO
CREATE FUNCTION dbo.Factorial (@n int) RETURNS bigint AS BEGIN
    RETURN CASE WHEN @n <= 1 THEN 1 ELSE @n * dbo.Factorial(@n - 1) END
END
GO
CREATE FUNCTION dbo.Above (@n int = 0) RETURNS int AS BEGIN
    DECLARE @count int
    SELECT @count = COUNT(*) FROM Trail WHERE step > @n
    RETURN @count
END
GO
SELECT dbo.Twice(n), dbo.Factorial(n), dbo.Above(n), dbo.Above(DEFAULT)
FROM (VALUES (0), (5)) AS v (n) ORDER BY n
--> 0|1|1|1
--> 10|120|0|1
-- case: recursion has a limit
SELECT dbo.Factorial(40) - 1
--> error 217
-- case: a function of several statements gives a table, for each row too
CREATE FUNCTION dbo.Letters (@text nvarchar(9)) RETURNS @out TABLE (place int, letter nchar(1))
AS BEGIN
    DECLARE @i int = 1
    WHILE @i <= LEN(@text) BEGIN INSERT @out VALUES (@i, SUBSTRING(@text, @i, 1)); SET @i += 1 END
    RETURN
END
GO
SELECT COUNT(*) FROM dbo.Letters('')
SELECT w, place, letter FROM (VALUES (N'é"'), (N'z')) AS v (w) CROSS APPLY dbo.Letters(w)
ORDER BY w, place
--> 0
--> é"|1|é
--> é"|2|"
--> z|1|z
-- case: a procedure's settings end with it
CREATE PROC Monday AS SET DATEFIRST 1; SELECT @@DATEFIRST
GO
EXEC Monday; SELECT @@DATEFIRST
--> 1
--> 7
-- case: a setting that would change answers fails by name
SET ANSI_NULLS OFF
--> error SET ANSI_NULLS OFF
-- case: a sign binds more loosely than a product
SELECT 100 / -100 * 10, -2 * 3, 2 - -1
--> 0|-6|3
-- case: a syntax error runs nothing
DELETE Trail
SELECT FROM Trail
--> error 156 Line 2
-- case: a value is not a condition
IF 1 PRINT 'x'
--> error 4145
-- case: a procedure must begin its batch
SELECT 1 CREATE PROC Late AS SELECT 2
--> error 111
-- case: a temporary procedure
CREATE PROCEDURE #Say @word varchar(9) AS SELECT @word
GO
EXEC #say 'hi'
DROP PROCEDURE #Say
BEGIN TRY EXEC #Say 'again' END TRY BEGIN CATCH SELECT ERROR_NUMBER() END CATCH
--> hi
--> 2812
