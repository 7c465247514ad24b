-- The plan node for GROUP BY with a pivot aggregate, held against the server's own aggregation.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all

-- The number of rows, which are those of the server's plan, and what the node did.
CREATE FUNCTION checked(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan text := plan_of(query);
    total bigint;
BEGIN
    SET LOCAL enable_hashagg = off;
    ASSERT plan_of(query) !~ 'etl pivot aggregate';
    EXECUTE 'CREATE TEMP TABLE expected AS ' || query;
    SET LOCAL enable_hashagg = on;
    EXECUTE 'CREATE TEMP TABLE actual AS ' || query;
    total := agreed('TABLE actual', 'TABLE expected');
    DROP TABLE actual, expected;
    RETURN concat_ws(', ', total, CASE WHEN plan ~ 'etl pivot aggregate' THEN 'node' ELSE 'server' END,
                     CASE WHEN plan ~ 'etl partial pivot' THEN 'workers' END,
                     CASE WHEN plan ~ '"Disk Usage": [1-9]' AND plan ~ 'etl pivot aggregate' THEN 'spilled' END);
END $$;

SELECT FROM setseed(0.25);
CREATE TABLE facts AS
SELECT id, nullif((random() * 2000)::int, 0) AS k, 'r' || (random() * 4)::int AS region,
       (ARRAY['jan', 'feb', 'mar'])[1 + (random() * 2)::int] AS month, nullif((random() * 9)::int, 0) AS units,
       (random() * 100)::numeric(8,2) AS price, md5(id::text) AS note
FROM generate_series(1, 20000) id;
ALTER TABLE facts ADD PRIMARY KEY (id);
CREATE TABLE parts (LIKE facts) PARTITION BY LIST (region);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN ('r0', 'r1');
CREATE TABLE parts_2 PARTITION OF parts DEFAULT;
INSERT INTO parts TABLE facts;
CREATE TYPE months AS (jan numeric, feb numeric, mar numeric, apr numeric);
ANALYZE;
SET max_parallel_workers_per_gather = 0;

-- EXPLAIN ANALYZE counts the rows that are read a page at a time.
SELECT jsonb_path_query_array(plan, 'strict $.**."Actual Rows".floor()'), jsonb_path_query_array(plan, 'strict $.**."Rows Removed by Filter"')
FROM CAST(plan_of($$SELECT region, etl.pivot_jsonb(month, units, 'sum') FROM parts GROUP BY 1 HAVING count(*) > 3000$$) AS jsonb) plan;

SELECT checked($$SELECT k, etl.pivot_jsonb(month, price, 'sum') FROM facts GROUP BY k$$),
       agreed($$SELECT k, etl.pivot_jsonb(month, price, 'sum') FROM facts GROUP BY k$$,
              $$SELECT k, jsonb_object_agg(month, sum) FROM (SELECT k, month, sum(price) FROM facts GROUP BY 1, 2) s GROUP BY k$$);

CREATE TABLE queries (label text, query text);
INSERT INTO queries VALUES
('every how', $$SELECT k, etl.pivot_agg(NULL::months, month, units, 'sum') a, etl.pivot_agg(NULL::months, month, price, 'avg') b,
    etl.pivot_jsonb(region, note, 'min') c, etl.pivot_jsonb(units, price, 'max') d, etl.pivot_jsonb(month, units, 'count') e FROM facts GROUP BY k$$),
('strict, a key for each row', $$SELECT k, etl.pivot_jsonb(id, note) FROM facts GROUP BY k$$),
('wide sums', $$SELECT k, etl.pivot_jsonb(month, price * 1e30, 'sum') FROM facts GROUP BY k$$),
('other aggregates', $$SELECT k % 500 + 1 AS k, region, etl.pivot_jsonb(month, 1, 'count') ->> 'jan' AS jan, count(*), sum(price), max(note),
    avg(units) FILTER (WHERE month = 'feb') FROM facts GROUP BY k % 500, 2 HAVING min(units) < 2$$),
('filter', $$SELECT k, etl.pivot_jsonb(month, 10 / (units - 1), 'sum') FILTER (WHERE units > 7) FROM facts GROUP BY k$$),
('filter of plain columns', $$SELECT k, etl.pivot_jsonb(month, units, 'sum') FILTER (WHERE units > 7) FROM facts GROUP BY k$$),
('only in having', $$SELECT k FROM facts GROUP BY k HAVING NOT etl.pivot_jsonb(month, units, 'sum') ? 'jan'$$),
('key as name and value', $$SELECT price, etl.pivot_jsonb(price, price, 'sum') FROM facts GROUP BY price$$),
('no group by', $$SELECT etl.pivot_agg(NULL::months, month, units, 'sum'), count(*) FROM facts$$),
('no group by, no rows', $$SELECT etl.pivot_agg(NULL::months, month, units, 'sum'), count(*) FROM facts WHERE id + 0 <> id$$),
('no rows', $$SELECT k, etl.pivot_jsonb(month, units, 'sum') FROM facts WHERE id + 0 <> id GROUP BY k$$),
('partitions', $$SELECT k, etl.pivot_jsonb(month, units, 'sum') FROM parts GROUP BY k$$),
('outer join', $$SELECT b.region, etl.pivot_jsonb(a.month, b.one, 'sum') FROM facts a
    LEFT JOIN (SELECT id, region, 1 AS one FROM facts WHERE units > 3) b ON a.k = b.id GROUP BY 1$$),
('window and limit above', $$SELECT k, rank() OVER (ORDER BY count(*), k), etl.pivot_jsonb(month, units, 'sum') FROM facts GROUP BY k ORDER BY 2 LIMIT 7$$),
('correlated', $$SELECT n, (SELECT max(j::text) FROM (SELECT etl.pivot_jsonb(month, units * n, 'sum') j FROM facts GROUP BY k) s) FROM generate_series(1, 3) n$$),
('correlated, left early', $$SELECT n, (SELECT count(*) FROM facts GROUP BY k HAVING etl.pivot_jsonb(month, units, 'sum') ? 'jan' AND k = n + count(*) * 0 LIMIT 1) FROM generate_series(1, 3) n$$),
('pruned by a parameter', $$SELECT r, (SELECT etl.pivot_jsonb(month, units, 'sum') FROM parts WHERE region >= r) FROM unnest('{r3,r0,r9,r2}'::text[]) r$$),
('rollup', $$SELECT region, etl.pivot_jsonb(month, units, 'sum') FROM facts GROUP BY ROLLUP (region)$$),
('distinct', $$SELECT region, etl.pivot_jsonb(DISTINCT month, units, 'sum') FROM facts GROUP BY region$$),
('another kind of aggregate', $$SELECT region, etl.pivot_jsonb(month, units, 'sum'), bit_or(units) FROM facts GROUP BY region$$),
('column of a primary key', $$SELECT id, note, etl.pivot_jsonb(month, units) FROM facts GROUP BY id$$),
('key that only sorts', $$SELECT units::money, etl.pivot_jsonb(month, units, 'sum') FROM facts GROUP BY 1$$),
('literal name', $$SELECT region, etl.pivot_jsonb('all', units, 'sum') FROM facts GROUP BY region$$);

-- An index's order is better than a spill.
BEGIN;
SET LOCAL work_mem = '64kB';
EXPLAIN (COSTS OFF) SELECT id, etl.pivot_jsonb(month, units) FROM facts GROUP BY id;
COMMIT;

-- The server's plan would win where it finds an order, or few rows.
SET enable_indexscan = off;
SET cpu_operator_cost = 0.25;
SET work_mem = '16MB';
SELECT label, checked(query) FROM queries;
BEGIN;
SET LOCAL work_mem = '64kB';
SELECT label, checked(query) FROM queries;
CALL use_workers(2);
SELECT label, checked(query) FROM queries;
SET LOCAL work_mem = '16MB';
CALL use_workers(2, leader_helps => false);
SELECT label, checked(query) FROM queries LIMIT 13;
SET LOCAL max_parallel_workers = 0;
SELECT label, checked(query) FROM queries LIMIT 2;
COMMIT;

-- A Gather below the node is read again when the node has spilled.
BEGIN;
CALL use_workers(2);
SET LOCAL work_mem = '64kB';
SET LOCAL enable_material = off;
SET LOCAL enable_memoize = off;
\set again 'SELECT n, k, j FROM (VALUES (1), (2), (3)) v (n) LEFT JOIN (SELECT k, etl.pivot_jsonb(month, units, ''sum'') j FROM parts GROUP BY k) s ON k % 100 < n'
SELECT checked(:'again'), jsonb_path_query_array(plan_of(:'again')::jsonb, 'strict $.** ? (@."Node Type" == "Gather")."Actual Loops"');
COMMIT;

-- A cursor, backwards too.
BEGIN;
DECLARE groups SCROLL CURSOR FOR SELECT etl.pivot_jsonb(month, units, 'sum') FROM facts;
FETCH ALL FROM groups;
FETCH BACKWARD ALL FROM groups;
COMMIT;

-- Errors are those of the server's plan.
SELECT plan_of($$SELECT region, etl.pivot_jsonb(id, units) FROM facts GROUP BY 1$$) ~ 'etl pivot aggregate';
SELECT region, etl.pivot_jsonb(least(id, 19000), units) FROM facts GROUP BY 1;
SELECT etl.pivot_agg(NULL::months, replace(month, 'mar', 'may'), units, 'sum') FROM facts GROUP BY region;
SELECT etl.pivot_jsonb(month, units, 'median') FROM facts GROUP BY region;
SELECT etl.pivot_jsonb(month, units, 'median') FROM facts WHERE id + 0 <> id GROUP BY region;

-- The server needs a collation only once it has two values to compare.
SELECT checked($$SELECT min(a || b) COLLATE "C", etl.pivot_jsonb(a, id)
                 FROM (SELECT id, region COLLATE "C" a, month COLLATE "POSIX" b FROM facts OFFSET 0) s GROUP BY id$$);

-- The cheap conditions of HAVING come first.
CREATE FUNCTION costly(cells jsonb) RETURNS boolean STABLE COST 1000 LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'called for %', cells;
END $$;
SELECT checked($$SELECT k FROM facts GROUP BY k HAVING costly(etl.pivot_jsonb(month, units, 'sum')) AND count(*) > 1000$$);

-- An aggregate that only has the name of ours is left alone, as is one that is dropped while the query is planned.
BEGIN;
CREATE AGGREGATE etl.pivot_jsonb(int) (sfunc = int4larger, stype = int, parallel = safe);
SELECT checked('SELECT k, etl.pivot_jsonb(units) FROM facts GROUP BY k');
CREATE FUNCTION drop_it() RETURNS int LANGUAGE sql AS 'DROP AGGREGATE IF EXISTS etl.pivot_jsonb(int); SELECT 1';
CREATE FUNCTION estimated() RETURNS int STABLE PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN RETURN drop_it(); END';
SET LOCAL client_min_messages = warning;
SET LOCAL max_parallel_workers_per_gather = 2;
\set VERBOSITY sqlstate
SELECT etl.pivot_jsonb(units) FROM facts WHERE k = estimated();
\set VERBOSITY default
ROLLBACK;

-- A batch of toasted values is not unpacked all at once.  Each comparison looks at the memory in use.
CREATE TYPE document AS (body text);
CREATE FUNCTION compare(document, document) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    ASSERT (SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'etl pivot scratch') < 2000000;
    RETURN 1;
END $$;
CREATE FUNCTION precedes(a document, b document) RETURNS boolean RETURN compare(a, b) < 0;
CREATE OPERATOR < (leftarg = document, rightarg = document, function = precedes);
CREATE OPERATOR CLASS documents DEFAULT FOR TYPE document USING btree AS OPERATOR 1 <, FUNCTION 1 compare(document, document);
CREATE TABLE texts (id int, document document);
ALTER TABLE texts ALTER document SET STORAGE EXTERNAL;
INSERT INTO texts SELECT id, ROW(repeat('x', 100000 + id))::document FROM generate_series(1, 50) id;
SELECT id % 2, length(etl.pivot_jsonb(true, document, 'max') #>> '{true,body}') FROM texts GROUP BY 1 ORDER BY 1;

-- A kept plan checks the rights of whoever runs it.
BEGIN;
CREATE ROLE regress_node_reader;
GRANT SELECT ON facts TO regress_node_reader;
REVOKE EXECUTE ON FUNCTION etl.pivot_jsonb("any", "any", text) FROM PUBLIC;
PREPARE kept AS SELECT etl.pivot_jsonb(month, units, 'count') FROM facts;
SELECT plan_of('EXECUTE kept') ~ 'etl pivot aggregate';
SET LOCAL ROLE regress_node_reader;
EXECUTE kept;
ROLLBACK;

-- The first query of a connection gets the node too.
\connect
SET max_parallel_workers_per_gather = 0;
EXPLAIN (COSTS OFF) SELECT k, etl.pivot_jsonb(month, units, 'sum') FROM facts GROUP BY k;
