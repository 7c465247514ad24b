-- A pivot that workers share, or that outgrows its memory.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all

CREATE TABLE facts WITH (autovacuum_enabled = false) AS
SELECT n, n % 5000 AS id, 'row ' || n % 5000 AS label, n / 5000 AS period, (n % 977) / 8.0 AS amount
FROM generate_series(0, 19999) n;
ANALYZE facts;

CREATE VIEW oracle AS
SELECT label, sum(amount) FILTER (WHERE period = 0) s0, max(n::text) FILTER (WHERE period = 0) m0,
       sum(amount) FILTER (WHERE period = 3) s3, max(n::text) FILTER (WHERE period = 3) m3, count(*)
FROM facts GROUP BY label;

CREATE FUNCTION flow(source text = 'facts') RETURNS etl.flow
RETURN etl.flow(etl.step_source(source),
                etl.step_pivot('label', 'period', 'sum(amount), max(n::text)', 'count(*)', '{0,3}', unmatched => 'skip'),
                etl.step_output('result', 'replace'));

CREATE FUNCTION run(OUT rows_in bigint, OUT rows_skipped bigint, OUT note text, OUT agreed bigint) LANGUAGE plpgsql AS $$
BEGIN
    SELECT r.rows_in, r.rows_skipped, r.note INTO rows_in, rows_skipped, note FROM etl.run(flow()) r WHERE kind = 'pivot';
    agreed := agreed('TABLE result', 'TABLE oracle');
END $$;

SET max_parallel_workers_per_gather = 0;
SET work_mem = '16MB';
SELECT * FROM run();
SET work_mem = '64kB';
SELECT * FROM run();

-- The two rows of one cell meet after a spill.
SELECT count(*) FROM etl.pivot('TABLE facts UNION ALL SELECT * FROM facts WHERE n = 4321', 'id', 'period', 'amount')
    AS t(id int, "0" numeric, "1" numeric, "2" numeric, "3" numeric);

-- Workers that spill, with and without the leader's help, and workers that never start.
BEGIN;
CALL use_workers(2);
SELECT plan_has(flow(), 'Custom Scan (etl partial pivot)');
SELECT * FROM run();
CALL use_workers(2, leader_helps => false);
SELECT * FROM run();
SET LOCAL work_mem = '16MB';
SELECT * FROM run();
SET LOCAL max_parallel_workers = 0;
SELECT plan_has(flow(), 'Custom Scan (etl partial pivot)');
SELECT * FROM run();
COMMIT;
RESET work_mem;

-- Who read the rows?
CREATE FUNCTION reader(n int) RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN CASE pg_backend_pid()::text WHEN current_setting('test.leader') THEN 'leader' ELSE 'workers' END;
END $$;
SELECT FROM set_config('test.leader', pg_backend_pid()::text, false);
CREATE TYPE readers AS (leader bigint, workers bigint);
CREATE VIEW by_reader AS
SELECT * FROM etl.pivot('facts', '', 'reader(n)', 'count(*)') AS t(leader bigint, workers bigint);

BEGIN;
CALL use_workers(2, leader_helps => false);
TABLE by_reader;
EXPLAIN (COSTS OFF) SELECT etl.pivot_agg(NULL::readers, reader(n), n, 'count') FROM facts;
SELECT etl.pivot_agg(NULL::readers, reader(n), n, 'count'), etl.pivot_jsonb(reader(n), n, 'max') FROM facts;
-- Beside an aggregate that cells cannot do, the server combines the workers' states.
SELECT plan_of($$SELECT n % 1000, etl.pivot_jsonb(n % 7, n, 'sum'), every(true) FROM facts GROUP BY 1$$) ~ '"Partial Mode": "Finalize"';
SELECT agreed($$SELECT n % 1000, etl.pivot_jsonb(n % 7, n, 'sum'), every(true) FROM facts GROUP BY 1$$,
              $$SELECT k, jsonb_object_agg(name, sum), true FROM (SELECT n % 1000 k, n % 7 AS name, sum(n) FROM facts GROUP BY 1, 2) s GROUP BY k$$);
SET LOCAL max_parallel_workers = 0;
TABLE by_reader;
SELECT etl.pivot_agg(NULL::readers, reader(n), n, 'count'), etl.pivot_jsonb(reader(n), n, 'max') FROM facts;
COMMIT;

-- Rows that belong together, or clash, in partitions that different workers may read.
CREATE TABLE parts (part int, id int, k numeric[]) PARTITION BY LIST (part);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE part_2 PARTITION OF parts FOR VALUES IN (2);
INSERT INTO parts SELECT part, id, ARRAY[round(1, part)] FROM generate_series(1, 2) part, generate_series(1, 3000) id;
ANALYZE parts;

BEGIN;
CALL use_workers(2, leader_helps => false);
SELECT plan_has(etl.flow(etl.step_source('parts'), etl.step_pivot('', 'k', 'count(*)')), 'Custom Scan (etl partial pivot)');
SELECT shown(etl.pivot_sql('parts', '', 'k', 'count(*)'));
SELECT * FROM etl.pivot('parts', '', 'k', 'count(*)') AS t("{1.0}" int);
SELECT etl.pivot_jsonb(k, id, 'count') FROM parts;
\set VERBOSITY sqlstate
\set ON_ERROR_ROLLBACK on
SELECT * FROM etl.pivot('parts', 'id', '1', 'part') AS t(id int, "1" int);
SELECT * FROM etl.pivot('parts', 'id', '1', 'count(*)', 'part') AS t(id int, "1" int, part int);
SELECT etl.pivot_jsonb(id, part) FROM parts;
SELECT * FROM etl.pivot('parts', '', 'part', 'count(*)') AS t("1" int);
SELECT etl.pivot_sql('parts', '', 'id', 'count(*)');
COMMIT;
