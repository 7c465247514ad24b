-- Page reads and a pivot's workers under each kind of plan that they take over from the executor.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all
SET jit = off;

CREATE TABLE facts (id int, part int, k text, r int) PARTITION BY LIST (part);
CREATE TABLE facts_0 PARTITION OF facts FOR VALUES IN (0);
CREATE TABLE facts_1 PARTITION OF facts FOR VALUES IN (1) WITH (parallel_workers = 0);
CREATE TABLE facts_2 PARTITION OF facts FOR VALUES IN (2);
INSERT INTO facts SELECT n, n % 3, (ARRAY['a', E'1 "{\\<> '])[1 + n % 2], n % 50 FROM generate_series(1, 6000) n;
CREATE INDEX ON facts (id);
CREATE TABLE even AS SELECT 2 * generate_series(1, 3000) AS id;
ANALYZE facts, even;

-- The pivot of the source agrees with plain SQL, and its plan has that line below our node.
-- The second name has what the text form of a plan must escape.
CREATE FUNCTION alike(source text, line text, OUT nrows bigint, OUT has_line boolean) LANGUAGE plpgsql AS $$
DECLARE
    names text[] := ARRAY['a', E'1 "{\\<> '];
    flow etl.flow := etl.flow(etl.step_source(source), etl.step_pivot('r', 'k', 'sum(id)', names => names));
BEGIN
    nrows := agreed(format('SELECT * FROM etl.rows(%L) AS t (r int, a bigint, %I bigint)', flow, names[2]),
                    format('SELECT r, sum(id) FILTER (WHERE k = ''a''), sum(id) FILTER (WHERE k = %L) AS b FROM (%s) s GROUP BY 1',
                           names[2], source));
    has_line := (SELECT string_agg(l, ' ') FROM etl.explain(flow) l) ~ ('partial pivot.*' || line);
END $$;

BEGIN;
CALL use_workers(2);

-- A partition that one process reads alone; pruning at the start, of all, and by a subquery's value
SELECT alike('TABLE facts', 'Parallel Append +-> +Seq Scan on facts_1');
SELECT alike($$SELECT * FROM facts WHERE part <> 1 AND part = length(current_setting('jit')) - 1$$, 'Subplans Removed');
SELECT alike($$SELECT * FROM facts WHERE part <> 1 AND part = length(current_setting('jit'))$$, 'Subplans Removed');
SELECT alike('SELECT * FROM facts WHERE part = (SELECT min(id) FROM even)', 'Parallel Append');

-- Branches with their columns in other places, and an Append that every process walks through
SELECT alike('SELECT id, k, r FROM facts_0 UNION ALL SELECT r, k, part FROM facts_2', 'Parallel Append');
SET LOCAL enable_parallel_append = off;
SELECT alike('SELECT id, k, r FROM facts_0 UNION ALL SELECT r, k, part FROM facts_2', '-> +Append');
SET LOCAL enable_parallel_append = on;

-- Nodes that keep shared state or wait for each other
SET LOCAL work_mem = '64kB';
SET LOCAL enable_nestloop = off;
SET LOCAL enable_mergejoin = off;
SELECT alike('SELECT * FROM facts JOIN even USING (id)', 'Parallel Hash Join');
SELECT alike('SELECT * FROM facts_0 WHERE id NOT IN (SELECT n FROM unnest(ARRAY[3, 9]) n)', 'SubPlan');
SET LOCAL enable_seqscan = off;
SET LOCAL enable_indexscan = off;
SET LOCAL min_parallel_index_scan_size = 0;
SELECT alike('SELECT * FROM facts_0 WHERE id > 100', 'Parallel Bitmap Heap Scan');
SET LOCAL enable_seqscan = on;

-- Plans that another module instruments and prints
LOAD 'auto_explain';
SET LOCAL auto_explain.log_min_duration = 0;
SET LOCAL auto_explain.log_nested_statements = on;
SET LOCAL auto_explain.log_analyze = on;
SET LOCAL auto_explain.log_verbose = on;
SET LOCAL auto_explain.log_level = debug5;
SELECT alike('TABLE facts', 'Parallel Append');
SET LOCAL max_parallel_workers_per_gather = 0;
SELECT (alike('TABLE facts', '')).nrows;
COMMIT;

-- Page reads are counted as a scan's are.
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 0;
CREATE TABLE counted AS TABLE even;
SELECT plan_has(etl.flow(etl.step_source('counted'), etl.step_output('copied')), 'a page at a time');
SELECT FROM etl.run(etl.flow(etl.step_source('counted'), etl.step_output('copied')));
SELECT seq_scan, seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'counted';
COMMIT;
