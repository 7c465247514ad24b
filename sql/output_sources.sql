-- Sources that read their own target, or that run in parallel.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/output.sql
\set ECHO all
\set SHOW_CONTEXT never

-- An index scan would meet the new rows, if it could see them.
CREATE TABLE t (a int PRIMARY KEY);
INSERT INTO t SELECT generate_series(1, 3000);
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SELECT run(copy_flow('SELECT a + 3000 AS a FROM t WHERE a < 20000 ORDER BY t.a', 't'));
SELECT run(copy_flow('SELECT a + 6000 AS a FROM t WHERE a < 20000 ORDER BY t.a', 't'), 'bad');
RESET enable_seqscan;
RESET enable_bitmapscan;

-- Stable and volatile functions and subqueries see the table as it was, in every mode.
CREATE TABLE seen (n bigint);
CREATE FUNCTION stable_count(bigint) RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN count(*) FROM seen; END';
CREATE FUNCTION volatile_count(bigint) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN count(*) FROM seen; END';
CREATE FUNCTION counts_seen(reader text, mode text, after_split boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rest etl.flow := etl.flow(etl.step_select(reader || ' AS n'), etl.step_output('seen', mode, batch_size => 10));
BEGIN
    TRUNCATE seen;
    INSERT INTO seen VALUES (2), (2);
    PERFORM run(etl.flow(etl.step_source('SELECT generate_series(1, 600) AS i'),
                         CASE WHEN after_split THEN etl.step_split(ARRAY[etl.route('i > 0', rest)]) ELSE rest END));
    RETURN format('%s rows of %s', count(*), array_agg(DISTINCT n)) FROM seen;
END $$;
SELECT DISTINCT mode, counts_seen(reader, mode, after_split)
FROM unnest(ARRAY['stable_count(i)', 'volatile_count(i)', '(SELECT count(*) FROM seen WHERE n > -i)']) reader,
     unnest('{append, replace, truncate}'::text[]) mode, unnest('{f, t}'::boolean[]) after_split ORDER BY 1;
SELECT paths(copy_flow('SELECT volatile_count(1) AS n', 'seen'));

-- The table's own stable functions see what an INSERT after the DELETE or UPDATE would: the same on both paths.
CREATE TABLE stock (id int PRIMARY KEY, n int);
CREATE FUNCTION total() RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN coalesce(sum(n), 0) FROM stock; END';
CREATE FUNCTION tell() RETURNS trigger STABLE LANGUAGE plpgsql
AS $$ BEGIN PERFORM set_config('test.told', total()::text, false); RETURN NULL; END $$;
ALTER TABLE stock ADD total bigint DEFAULT total();
CREATE TRIGGER tell AFTER INSERT ON stock FOR EACH ROW EXECUTE FUNCTION tell();
CREATE VIEW stock_view AS TABLE stock;
CREATE FUNCTION totals_seen(target text, mode text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    flow etl.flow := copy_flow('SELECT generate_series(1, 3) AS id, 1 AS n', target, mode, 'id', batch_size => 1);
BEGIN
    DELETE FROM stock;
    INSERT INTO stock VALUES (1, 100);
    PERFORM run(flow);
    RETURN format('default %s, trigger %s; %s', total, current_setting('test.told'), paths(flow)) FROM stock WHERE id = 3;
END $$;
SELECT mode, totals_seen(target, mode)
FROM unnest('{replace, upsert}'::text[]) mode, unnest('{stock, stock_view}'::text[]) target ORDER BY mode, target;

-- A pivot's fill reads the table that it then widens and truncates.
CREATE TABLE filled (id int, a text);
INSERT INTO filled VALUES (0, repeat('x', 3));
SELECT note FROM etl.pivot_into('filled', $$SELECT * FROM (VALUES (1, 'a', 'p'), (2, 'b', 'q')) v (id, k, v)$$, 'id', 'k', 'v',
                                fill => '(SELECT a FROM filled)', mode => 'truncate', add_columns => true)
WHERE kind = 'output';
SELECT * FROM filled ORDER BY id;

-- Toasted values outlive the rows and the files that they came from.
CREATE TABLE big (id int PRIMARY KEY, body text, parts text[]);
INSERT INTO big SELECT i, string_agg(md5(i || '.' || j), ''), array_agg(md5(i || ':' || j))
FROM generate_series(1, 30) i, generate_series(1, 400) j GROUP BY i;
CREATE VIEW big_view AS TABLE big;
CREATE VIEW digest AS SELECT md5(string_agg(big::text, '' ORDER BY id)) FROM big;
CREATE TABLE first_digest AS TABLE digest;
SELECT run(copy_flow('big', 'big', 'replace'));
SELECT run(copy_flow('big_view', 'big', 'truncate'));
SELECT run(copy_flow('big', 'big_view', 'replace'), 'bad');
SELECT run(copy_flow('big', 'big', 'upsert'));
SELECT run(copy_flow('big', 'big_copy'));
TRUNCATE big;
VACUUM big;
SELECT run(copy_flow('big_copy', 'big'));
SELECT (TABLE digest) = (TABLE first_digest);

-- A partition is read while its parent is truncated.
CREATE TABLE root (a int) PARTITION BY RANGE (a);
CREATE TABLE leaf PARTITION OF root DEFAULT;
INSERT INTO root VALUES (1), (2);
SELECT run(copy_flow('leaf', 'root', 'truncate')), run(copy_flow('root', 'leaf', 'truncate'));

-- Parallel sources
CREATE TABLE source AS SELECT i AS a, repeat('x', i % 50) AS b FROM generate_series(1, 20000) i;
ANALYZE source;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE FUNCTION forgiving(a int) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql
AS 'BEGIN RETURN a; EXCEPTION WHEN OTHERS THEN RETURN -1; END';
CREATE FUNCTION in_parallel(definition text, mode text = 'append', rejects text = NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    flow etl.flow := copy_flow('SELECT * FROM source WHERE a % 2 = 0', 'p', mode, 'a');
BEGIN
    DROP TABLE IF EXISTS p;
    EXECUTE 'CREATE TABLE p ' || definition;
    PERFORM run(flow, rejects);
    ASSERT NOT EXISTS (SELECT FROM p FULL JOIN (SELECT * FROM source WHERE a % 2 = 0) s USING (a, b)
                       WHERE p.a IS NULL OR s.a IS NULL) AND (SELECT count(*) FROM p) = 10000;
    RETURN CASE WHEN bool_or(line ~ 'Workers Planned') THEN 'parallel' ELSE 'serial' END
    FROM etl.explain(flow, NULL, rejects) line;
END $$;
SELECT in_parallel('(a int PRIMARY KEY REFERENCES p, b text CHECK (b <> ''y''), u uuid DEFAULT gen_random_uuid())');
SELECT in_parallel('(a int, b text) PARTITION BY LIST (b); CREATE TABLE p1 PARTITION OF p DEFAULT', 'replace');
SELECT in_parallel('(a int, b text, id serial)', 'upsert');
SELECT in_parallel('(a int, b text, id serial)');
SELECT in_parallel('(a int, b text, id int GENERATED ALWAYS AS IDENTITY)');
SELECT in_parallel('(a int CHECK (forgiving(a) > 0), b text)');
SELECT in_parallel('(a int, b text); CREATE INDEX ON p USING gin ((ARRAY[a]))');
SELECT in_parallel('(a int PRIMARY KEY, b text)', rejects => 'bad');

-- An EXCEPTION block in a parallel source either works or fails the call; it must not run its handler.
CREATE TABLE sums (k int, total bigint);
SET max_parallel_workers = 0;
SELECT run_state(etl.flow(etl.step_source($$SELECT 1 AS k, 'total' AS name, forgiving(a) AS a FROM source$$),
                          etl.step_pivot('k', 'name', 'sum(a)', names => '{total}'), etl.step_output('sums'))) = 'ok'
       AS finished \gset
SELECT count(*) = :'finished'::boolean::int AND bool_and(total = 20000 * 20001 / 2) IS NOT false FROM sums;

-- A trigger that the emptying fires finds the source read already.
CREATE TABLE inbox AS SELECT generate_series(1, 3) AS id;
CREATE TABLE archive (id int);
CREATE FUNCTION clear_inbox() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN TRUNCATE inbox; RETURN NULL; END';
CREATE TRIGGER clear_inbox AFTER DELETE ON archive EXECUTE FUNCTION clear_inbox();
SELECT run(copy_flow('inbox', 'archive', 'replace'));

-- A domain's check that reads the target sees none of the call's rows, however they are batched.
CREATE DOMAIN watched AS int;
CREATE TABLE watched_rows (n watched);
CREATE FUNCTION target_is_empty() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN NOT EXISTS (TABLE watched_rows); END';
ALTER DOMAIN watched ADD CHECK (target_is_empty());
SELECT rows_out FROM etl.run(etl.flow(etl.step_source('SELECT generate_series(1, 600) AS n'),
                                      etl.step_output('watched_rows', batch_size => 10))) WHERE kind = 'output';
