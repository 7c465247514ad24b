-- The reading functions hand over their rows as they come, where the query allows it.
\set SHOW_CONTEXT never
CREATE TABLE wide AS
SELECT i AS id, repeat('k', i % 40) AS kept, i * 1.5 AS a, nullif(i % 7, 0)::numeric AS b
FROM generate_series(1, 3000) i;
CREATE VIEW long AS
SELECT * FROM etl.unpivot('wide', 'a, b') AS t(id int, kept text, name text, value numeric);
CREATE VIEW plain AS
SELECT id, kept, name, value FROM wide, LATERAL (VALUES ('a', a), ('b', b)) v(name, value)
WHERE value IS NOT NULL;

-- The first query of a connection streams too: nothing is preloaded.
\connect
EXPLAIN (COSTS OFF) SELECT sum(value) FROM long WHERE name = 'b';
SELECT sum(value), sum(value) = (SELECT sum(value) FROM plain WHERE name = 'b') AS same
FROM long WHERE name = 'b';
SELECT count(*) FROM long;
CREATE TABLE copied AS SELECT * FROM long;
INSERT INTO copied SELECT * FROM long;
SELECT count(*) AS differences FROM (
    (TABLE copied EXCEPT ALL (TABLE plain UNION ALL TABLE plain))
    UNION ALL ((TABLE plain UNION ALL TABLE plain) EXCEPT ALL TABLE copied)) d;

-- A query that stops early reads little.
CREATE SEQUENCE rows_read;
SELECT * FROM etl.unpivot($$SELECT nextval('rows_read') AS a FROM wide$$, 'a') AS t(name text, value int)
LIMIT 2;
SELECT last_value < 1000 AS stopped_early FROM rows_read;

-- Where rows could be asked for twice, the source is still read once.
ALTER SEQUENCE rows_read RESTART;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_material = off;
SELECT count(*) FROM generate_series(1, 3) g
LEFT JOIN etl.unpivot($$SELECT nextval('rows_read') AS a$$, 'a') AS t(name text, value int) ON value <= g;
SELECT last_value FROM rows_read;
RESET ALL;

-- A whole row needs the function scan.
SELECT t FROM etl.unpivot('SELECT 1 AS a', 'a') AS t(name text, value int);

-- A cursor reads through its own snapshot, across savepoints and past commit.
BEGIN;
DECLARE streamed CURSOR WITH HOLD FOR SELECT id, name FROM long;
DECLARE scrolled SCROLL CURSOR FOR SELECT id, name FROM long;
DELETE FROM wide;
SAVEPOINT fetching;
FETCH 2 FROM streamed;
ROLLBACK TO fetching;
MOVE 3000 IN streamed;
FETCH 1 FROM streamed;
FETCH LAST FROM scrolled;
FETCH FIRST FROM scrolled;
COMMIT;
MOVE ALL IN streamed;
SELECT :ROW_COUNT + 3003 = count(*) / 2 AS all_rows FROM copied;
CLOSE streamed;

-- The function's own privilege counts, though it is never called.
CREATE ROLE regress_streamer;
REVOKE EXECUTE ON FUNCTION etl.unpivot FROM PUBLIC;
SET ROLE regress_streamer;
SELECT * FROM etl.unpivot('SELECT 1 AS a', 'a') AS t(name text, value int);
RESET ROLE;
DROP ROLE regress_streamer;

-- A function that only has the name of ours is called as any other.
BEGIN;
CREATE FUNCTION etl.split(whole text, mark text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT string_to_table(whole, mark);
END $$;
SELECT * FROM etl.split('a,b'::text, ','::text);
ROLLBACK;

-- Nothing keeps a cursor's function from being dropped before the first fetch.
BEGIN;
DECLARE orphan CURSOR FOR SELECT * FROM etl.unpivot('SELECT 1 AS a', 'a') AS t(name text, value int);
SET LOCAL client_min_messages = warning;
DROP EXTENSION etl CASCADE;
FETCH orphan;
ROLLBACK;
