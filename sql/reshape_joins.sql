-- Hash joins whose buckets are fetched ahead give the rows of plain SQL.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all

SELECT FROM setseed(0.75);
CREATE TABLE facts AS
SELECT n, CASE WHEN n % 999 = 0 THEN repeat('long', 9999) ELSE 'c' || (random() * 22000)::int END::varchar AS code,
       nullif((random() * 22000)::int, 7) AS item
FROM generate_series(1, 60000) n;
ALTER TABLE facts ADD COLUMN late bigint DEFAULT 5;
DELETE FROM facts WHERE n % 50 = 0;
CREATE TABLE items AS SELECT n % 18000 AS item, 'c' || n AS code, n % 5 AS kind FROM generate_series(1, 20000) n;
ANALYZE;
SET enable_mergejoin = off;
SET enable_nestloop = off;
SET work_mem = '16MB';
SET max_parallel_workers_per_gather = 0;

CREATE TABLE joins (label text, source text);
INSERT INTO joins VALUES
('integer', 'SELECT n, kind FROM facts JOIN items USING (item)'),
('text', 'SELECT n, kind FROM facts LEFT JOIN items USING (code)'),
('unmatched rows of both', 'SELECT n, kind FROM facts FULL JOIN items USING (item)'),
('a column that old rows lack', 'SELECT n, kind FROM facts JOIN items ON late = items.item'),
('two joins', 'SELECT n, a.kind + b.kind AS kind FROM facts f LEFT JOIN items a ON a.item = f.item LEFT JOIN items b ON b.code = f.code'),
('two keys', 'SELECT n, kind FROM facts LEFT JOIN items USING (item, code)'),
('small table', 'SELECT n, kind FROM facts JOIN (SELECT * FROM items LIMIT 99) i USING (item)');

CREATE VIEW checks AS
SELECT label, plan_has(etl.flow(etl.step_source(source), etl.step_pivot('n % 9 AS k', '1', 'sum(kind)')), 'Join: buckets fetched ahead'),
       agreed(format($$SELECT * FROM etl.pivot(%L, 'n %% 9 AS k', '1', 'sum(kind)') AS t(k int, "1" bigint)$$, source),
              format('SELECT n %% 9, sum(kind) FROM (%s) s GROUP BY 1', source))
FROM joins;
TABLE checks;

-- A table that the workers share, their own tables, and one in several batches.
BEGIN;
CALL use_workers(2);
SELECT plan_has(etl.flow(etl.step_source(source), etl.step_pivot('n % 9 AS k', '1', 'sum(kind)')), 'Parallel Hash') FROM joins LIMIT 1;
SELECT sum(agreed) FROM checks;
SET LOCAL enable_parallel_hash = off;
SELECT sum(agreed) FROM checks;
SET LOCAL work_mem = '64kB';
SELECT sum(agreed) FROM checks;
COMMIT;
