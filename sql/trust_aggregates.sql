-- The pivot aggregates under each way that the executor drives an aggregate.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all
SET max_parallel_workers_per_gather = 0;
SET jit = off;

-- Enough groups for rows to wait for each other.  Some sums outgrow a cell's word.
CREATE TABLE facts (g int, h int, k text, v numeric) PARTITION BY LIST (h);
CREATE TABLE facts_0 PARTITION OF facts FOR VALUES IN (0, 1);
CREATE TABLE facts_1 PARTITION OF facts DEFAULT;
INSERT INTO facts SELECT n % 700, n % 3, chr(97 + n / 1400), CASE WHEN n % 97 = 0 THEN 1e30 ELSE nullif(n % 11, 0) END
FROM generate_series(0, 2799) n;
ANALYZE facts;
CREATE TYPE ab AS (a numeric, b numeric);

-- The query, with %s for its aggregates, agrees with plain SQL, and its plan has that line.
CREATE FUNCTION alike(query text, line text, over text = '', OUT nrows bigint, OUT has_line boolean) LANGUAGE plpgsql AS $$
DECLARE
    ours text := format(query, format(
        $f$ROW((etl.pivot_agg(NULL::ab, k, v, 'sum') %1$s).a, (etl.pivot_agg(NULL::ab, k, v, 'sum') %1$s).b,
               (etl.pivot_jsonb(k, v, 'avg') %1$s ->> 'a')::numeric, etl.pivot_jsonb(k, v::text, 'max') %1$s ->> 'b')$f$, over));
    plan json;
BEGIN
    nrows := agreed(ours, format(query, format(
        $f$ROW(sum(v) FILTER (WHERE k = 'a') %1$s, sum(v) FILTER (WHERE k = 'b') %1$s,
               avg(v) FILTER (WHERE k = 'a') %1$s, max(v::text) FILTER (WHERE k = 'b') %1$s)$f$, over)));
    EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || ours INTO plan;
    has_line := plan::text ~ line;
END $$;
\set sets 'SELECT g, h, %s FROM facts GROUP BY GROUPING SETS ((g, h), (g), (h, k), ())'
\set grouped 'SELECT g, %s FROM facts GROUP BY g'

-- Grouping sets: hashed beside sorted, and in several sorts
SELECT alike(:'sets', '"Mixed"');
SET enable_hashagg = off;
SELECT alike(:'sets', '"Sorted"');
RESET enable_hashagg;

-- From here on the planner expects few groups, so it hashes them all and aggregates early.
ALTER TABLE facts ALTER g SET (n_distinct_inherited = 2);
ALTER TABLE facts_0 ALTER g SET (n_distinct = 2);
ALTER TABLE facts_1 ALTER g SET (n_distinct = 2);
ANALYZE facts;
SET enable_sort = off;
SET work_mem = '64kB';
SELECT alike(:'sets', '"Disk Usage": [1-9]'), alike(:'grouped', '"Disk Usage": [1-9]');

-- Rescans: of a table that spilled, of one left half read, and of one that is kept
\set rescan 'SELECT n, s.* FROM generate_series(0, 2) n, LATERAL '
SELECT alike(:'rescan' || '(SELECT g, %s FROM facts WHERE h <> n GROUP BY g) s', '"Disk Usage": [1-9]');
RESET work_mem;
SELECT alike(:'rescan' || '(SELECT g, %s FROM facts WHERE h <> n GROUP BY g HAVING min(g) = 5 LIMIT 1) s', '"Hashed"');
SELECT alike(:'rescan' || '(SELECT g, %s FROM facts GROUP BY g HAVING min(g) > n) s', '"Hashed"');

-- Partial states: from partitions in one process, and from workers that spill
SET enable_partitionwise_aggregate = on;
SELECT alike(:'grouped', '"Finalize"');
RESET enable_partitionwise_aggregate;
BEGIN;
CALL use_workers(2);
SET LOCAL parallel_tuple_cost = 0.1;
SET LOCAL work_mem = '64kB';
SELECT alike(:'grouped', '"Gather".*"Partial".*"Disk Usage": [1-9]');
SELECT alike('SELECT %s FROM facts WHERE v + 1 < 0', '"Gather".*"Partial"');
COMMIT;
RESET enable_sort;

-- Windows that grow, restart at each row, are empty, or are shared by peers
SELECT frame, alike('SELECT g, h, k, %s FROM facts WHERE g < 40', 'WindowAgg', format('OVER (%s)', frame))
FROM unnest(ARRAY['PARTITION BY h ORDER BY g', 'ORDER BY g GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING',
                  'PARTITION BY g ORDER BY h RANGE BETWEEN 2 FOLLOWING AND 3 FOLLOWING',
                  'PARTITION BY h ORDER BY g RANGE UNBOUNDED PRECEDING EXCLUDE GROUP']) frame;

-- Sorted input, with a sort column that is no argument
SELECT agreed($$SELECT g, etl.pivot_jsonb(DISTINCT k, h, 'sum') ->> 'a', etl.pivot_jsonb(k, v, 'sum' ORDER BY h) ->> 'b'
                FROM facts GROUP BY g$$,
              $$SELECT g, sum(DISTINCT h) FILTER (WHERE k = 'a'), sum(v) FILTER (WHERE k = 'b') AS b FROM facts GROUP BY g$$);

-- The second value of a cell is noticed even if its row was left waiting.
SELECT count(cells) FROM (SELECT etl.pivot_jsonb('k', n) AS cells FROM generate_series(0, 500) n GROUP BY n % 500) s;
