-- Every entry point and each fast path, on so few rows that it can run with debug_discard_caches.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/files.sql
\set ECHO all
\set SHOW_CONTEXT never
SET max_parallel_workers_per_gather = 0;

-- Keys of an enum, a domain and an array, a toasted value, and rows older than a column
CREATE TYPE size AS ENUM ('s', 'l');
CREATE DOMAIN amount AS numeric CHECK (VALUE >= 0);
CREATE TABLE facts (id int, size size, tags int[], v amount, note text) WITH (autovacuum_enabled = false);
INSERT INTO facts VALUES (1, 's', '{1}', 1.5, repeat('n', 9000)), (1, 'l', '{1}', 2, 'a'), (2, 's', '{2}', 4, NULL);
ALTER TABLE facts ADD added text DEFAULT 'old';

-- Rows out, streamed and through a function scan
SELECT * FROM etl.pivot('facts', 'tags, added', 'size', 'sum(v)') AS t (tags int[], added text, s numeric, l int) ORDER BY 1;
SELECT t FROM etl.pivot('facts', 'id', 'size', 'array_agg(v)', 'count(*)', fill => $$'{}'$$)
    AS t (id int, s numeric[], l numeric[], count int) ORDER BY 1;
EXPLAIN (COSTS OFF) SELECT sum(value) FROM etl.unpivot('facts', 'id, v', keep => 'size') AS t (size size, name text, value numeric);
SELECT sum(value) FROM etl.unpivot('facts', 'id, v', keep => 'size') AS t (size size, name text, value numeric);
SELECT * FROM etl.split('SELECT id, v FROM facts', ARRAY[etl.route('v > 3', 'big'), etl.route('id IN (SELECT 1)', 'one')])
    AS t (route text, id int, v numeric);
SELECT u.* FROM facts, etl.unpivot_row(facts, NULL::text, 'size, tags') u WHERE id = 2;
CREATE TYPE sizes AS (s amount, l int);
SELECT id, etl.pivot_agg(NULL::sizes, size, v, 'sum'), etl.pivot_jsonb(size, tags) FROM facts GROUP BY id ORDER BY id;
SELECT etl.pivot_sql('facts', 'id', 'size', 'max(note)');

-- Tables out: in bulk to partitions of two layouts, with a foreign key; a real INSERT; rejects
SELECT etl.pivot_into('wide', 'facts', 'id', 'size', 'v', key => 'id');
SELECT etl.unpivot_into('long', 'wide', keep => 'id', mode => 'truncate');
CREATE TABLE parts (id int REFERENCES wide, v amount CHECK (v < 4), n serial, twice numeric GENERATED ALWAYS AS (2 * v) STORED)
PARTITION BY LIST (id);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1);
ALTER TABLE parts ADD gone int;
ALTER TABLE parts DROP gone, ADD later int DEFAULT 7;
CREATE TABLE part_2 PARTITION OF parts DEFAULT;
CREATE VIEW through AS SELECT id, v FROM parts;
CREATE FUNCTION both_ways() RETURNS etl.flow
RETURN etl.flow(etl.step_source('SELECT id, v FROM facts'), etl.step_output('parts'), etl.step_output('through'));
SELECT trim(line) FROM etl.explain(both_ways()) line WHERE line ~ 'Read:|Write:';
SELECT etl.run(both_ways(), rejects => 'bad');
SELECT id, v, twice, later FROM parts ORDER BY 1, 2;
SELECT data, sqlstate FROM bad;
SELECT etl.split_into('facts', ARRAY[etl.route('id = 1', 'ones'), etl.otherwise('rest')], mode => 'replace');
SELECT count(*) FROM (TABLE facts INTERSECT ALL (TABLE ones UNION ALL TABLE rest)) same;

-- By key, through the unique index: a few rows, then many
CREATE TABLE keyed (id int PRIMARY KEY, v int);
INSERT INTO keyed VALUES (1, 0), (2, 2);
BEGIN;
SELECT r, pg_stat_get_xact_numscans('keyed_pkey'::regclass) > 0 AS probed
FROM unnest('{3, 3000}'::int[]) n,
     etl.run(etl.flow(etl.step_source(format('SELECT id, id AS v FROM generate_series(1, %s) id', n)),
                      etl.step_output('keyed', 'upsert'))) r
WHERE kind = 'output';
COMMIT;
SELECT count(*) FROM keyed WHERE v = id;

-- A pivot that a worker shares, and one that spills
BEGIN;
SET LOCAL work_mem = '64kB';
SELECT note FROM etl.pivot_into('spilled', 'keyed', 'lpad(id::text, 200)', 'id % 2', 'sum(v)') WHERE kind = 'pivot';
SELECT sum("0") + sum("1") = (SELECT sum(v) FROM keyed) FROM spilled;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL max_parallel_workers = 1;
ALTER TABLE facts SET (parallel_workers = 2);
SET LOCAL parallel_leader_participation = off;
SET LOCAL parallel_setup_cost = 0;
SELECT trim(line) FROM etl.explain(etl.flow(etl.step_source('facts'), etl.step_pivot('tags', 'size', 'sum(v)'))) line
WHERE line ~ 'partial';
SELECT * FROM etl.pivot('facts', 'tags', 'size', 'sum(v)') AS t (tags int[], s numeric, l numeric) ORDER BY 1;
COMMIT;

-- Every step, through each function that takes a flow
SELECT etl.save('saved', etl.flow(
    etl.step_source('facts'), etl.step_filter($$v > etl.param('least')::int$$), etl.step_derive('2 * v AS v'),
    etl.step_join('wide', 'id'), etl.step_lookup('SELECT id, v AS w FROM keyed WHERE id < 3', 'id'),
    etl.step_select('id, size, v + w AS v'), etl.step_union('SELECT 3 AS id'), etl.step_distinct(),
    etl.step_group('id', 'sum(v) AS v'), etl.step_sort('id'), etl.step_pivot('', 'id', 'v'), etl.step_unpivot('"1", "2"', keep => ''),
    etl.step_split(ARRAY[etl.otherwise(etl.step_output('result'))])));
SELECT name FROM etl.flows ORDER BY 1;
SELECT count(*) FROM regexp_matches(etl.diagram(saved()), '-->', 'g');
SELECT outcome(format('SELECT s FROM (%s) s', etl.sql(saved(), 'sort', '{"least": 1}')));
SELECT etl.preview(saved(), 'unpivot', params => '{"least": 1}');
SELECT count(*) FROM etl.run_to(saved(), 'group', '{"least": 1}');
SELECT rows_out FROM etl.resume() WHERE kind = 'output';
TABLE result;
SELECT count(*) FROM etl.run_to(both_ways(), 'source');
SELECT etl.stop();
SELECT * FROM etl.rows(etl.flow(etl.step_source('wide'), etl.step_sort('id'))) AS t (id int, s numeric, l numeric);

-- Files
SELECT count(*) FROM (VALUES (put('1.csv', E'id;size;v\n1;s;1,5\n2;xl;2\n')), (put('2.csv', E'v;id;size\n3;3;l\n')),
                             (put('fixed', E'id v\n4  5\n'))) files;
SELECT size FROM etl.list_files(at('*.csv'));
SELECT etl.describe_files(at('*.csv'), etl.csv(decimal_mark => ','));
CREATE TABLE loaded (id int, size size, v amount);
SELECT summary(r) FROM etl.load('loaded', at('fixed'), etl.fixed_width('{3, 1}')) r;
CALL etl.run_job(etl.flow(etl.step_files(at('*.csv'), etl.csv(decimal_mark => ','), 'id int, size size, v amount', ledger => 'ledger'),
                          etl.step_output('loaded')), 'log', rejects => 'bad', commit_each_file => true);
SELECT status, rows_written, rows_rejected FROM log ORDER BY started_at;
SELECT * FROM loaded ORDER BY id;
CALL remove_folder();
