-- Tables that are read a page at a time give the rows that a query gives.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all
SET max_parallel_workers_per_gather = 0; -- a forced Gather would hide the scan

CREATE FUNCTION read_alike(source regclass, columns text = '*') RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT %s FROM %s', columns, source);
    routes etl.route[] := ARRAY[etl.route('id % 2 = 0', 'copied'), etl.otherwise('copied')];
    total bigint;
BEGIN
    ASSERT plan_has(etl.flow(etl.step_source(query), etl.step_split(routes)), 'Read: a page at a time');
    PERFORM etl.split_into(query, routes);
    PERFORM agreed(format('SELECT * FROM etl.split(%L, %L) AS t(%s)', query, routes, columns_of('copied')), query);
    total := agreed('TABLE copied', query);
    DROP TABLE copied;
    RETURN total;
END $$;

-- Every length and alignment, with NULLs in every combination, past the bitmap's first byte.
CREATE TABLE mixed (flag bool, id int, short text, big bigint, tiny smallint, u uuid, c "char", amount numeric,
                    span interval, n name, t tid, list float8[]) WITH (autovacuum_enabled = false);
INSERT INTO mixed
SELECT CASE WHEN i & 1 = 0 THEN i % 3 = 0 END, i, CASE WHEN i & 2 = 0 THEN repeat('s', i % 140) END,
       CASE WHEN i & 4 = 0 THEN i * -4294967297 END, CASE WHEN i & 8 = 0 THEN -i END,
       CASE WHEN i & 16 = 0 THEN md5(i::text)::uuid END, CASE WHEN i & 32 = 0 THEN 'c'::"char" END,
       CASE WHEN i & 64 = 0 THEN i / 7.0 END, CASE WHEN i & 128 = 0 THEN i * interval '1 day 1 s' END,
       CASE WHEN i & 256 = 0 THEN 'n' || i END, CASE WHEN i & 512 = 0 THEN '(1,2)'::tid END,
       CASE WHEN i % 5 > 0 THEN array_fill(0.5, ARRAY[i % 20]) END
FROM generate_series(0, 1023) i;
SELECT read_alike('mixed'), read_alike('mixed', 'id'), read_alike('mixed', 'list, id, amount, id AS again, list AS l');

-- Rows older than a column, and columns that are gone.
ALTER TABLE mixed ADD added text DEFAULT 'old', ADD later bigint DEFAULT 7, ADD empty int;
INSERT INTO mixed (id, added, later, empty) VALUES (2000, NULL, NULL, NULL), (2001, 'new', 8, 9);
ALTER TABLE mixed ALTER added SET DEFAULT 'changed';
SELECT read_alike('mixed'), read_alike('mixed', 'later, id');
SELECT * FROM etl.pivot('mixed', '', 'added', 'sum(later)') AS t(old int, new int, "(null)" int);
ALTER TABLE mixed DROP short, DROP flag, DROP empty;
INSERT INTO mixed (id, big) VALUES (2002, 1);
SELECT read_alike('mixed'), read_alike('mixed', 'id, big, added');

-- Dead and replaced rows, whole pages of them, and this transaction's own changes.
DELETE FROM mixed WHERE id BETWEEN 100 AND 600;
UPDATE mixed SET tiny = 1 WHERE id % 3 = 0;
BEGIN;
SAVEPOINT undone;
DELETE FROM mixed;
INSERT INTO mixed (id) SELECT generate_series(1, 500);
ROLLBACK TO undone;
UPDATE mixed SET later = id WHERE id % 7 = 0;
SELECT read_alike('mixed');
COMMIT;
VACUUM mixed;
SELECT read_alike('mixed');
DELETE FROM mixed;
SELECT read_alike('mixed');

-- One row to a page, compressed values and values stored apart, which must outlive their table.
CREATE TABLE large (id int, plain text, compressed text, apart text);
ALTER TABLE large ALTER plain SET STORAGE PLAIN, ALTER apart SET STORAGE EXTERNAL;
INSERT INTO large SELECT i, repeat(md5(i::text), 150), repeat('c', 9000 + i), repeat(md5(i::text), 300) FROM generate_series(1, 40) i;
SELECT read_alike('large');
CREATE TABLE expected AS SELECT id, name, value || '' AS value
FROM large, LATERAL (VALUES ('plain', plain), ('compressed', compressed), ('apart', apart)) v (name, value);
SELECT FROM etl.unpivot_into('long', 'large', keep => 'id');
SELECT FROM etl.pivot_into('wide', 'large', 'apart', '1', 'max(compressed)');
DROP TABLE large;
SELECT agreed('TABLE long', 'TABLE expected'),
       agreed('SELECT unnest(ARRAY[apart, "1"]) FROM wide', $$SELECT value FROM expected WHERE name <> 'plain'$$);

-- The most columns, and the most rows to a page in a table of few buffers.
SELECT FROM etl.pivot_into('broad', 'SELECT id, n FROM generate_series(1, 3) id, generate_series(1, 1599) n WHERE (n + id) % 5 > 0',
                           'id', 'n', 'n');
SELECT read_alike('broad'), read_alike('broad', '"1599", id');
CREATE TEMP TABLE narrow AS SELECT nullif(n % 9, 0)::smallint AS id FROM generate_series(1, 5000) n;
SELECT read_alike('narrow');

-- Partitions are read a page at a time too, whatever their layouts, and in workers.
CREATE TABLE parts (id int, name text, v int) PARTITION BY RANGE (id);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES FROM (0) TO (3000);
CREATE TABLE part_2 (gone int, v int, name text, id int);
ALTER TABLE part_2 DROP gone;
ALTER TABLE parts ATTACH PARTITION part_2 FOR VALUES FROM (3000) TO (6000);
CREATE TABLE part_empty PARTITION OF parts FOR VALUES FROM (6000) TO (7000);
CREATE TABLE part_3 PARTITION OF parts FOR VALUES FROM (7000) TO (9000);
INSERT INTO parts SELECT i, 'n' || i % 2, nullif(i % 9, 0) FROM generate_series(0, 8999) i WHERE i / 1000 <> 6;
CREATE VIEW parts_pivot AS
SELECT * FROM etl.pivot('parts', 'v', 'name', 'sum(id)') AS t(v int, n0 bigint, n1 bigint);
CREATE VIEW parts_plain AS
SELECT v, sum(id) FILTER (WHERE name = 'n0'), sum(id) FILTER (WHERE name = 'n1') AS n1 FROM parts GROUP BY v;
SELECT trim(line) FROM etl.explain(etl.flow(etl.step_source('parts'), etl.step_output('parts_copy'))) line WHERE line ~ 'Read:';
SELECT rows_out FROM etl.run(etl.flow(etl.step_source('parts'), etl.step_output('parts_copy'))) WHERE kind = 'output';
SELECT count(*) AS in_both FROM (TABLE parts INTERSECT ALL TABLE parts_copy) rows;
SELECT count(*) AS in_both FROM (TABLE parts_pivot INTERSECT ALL TABLE parts_plain) rows;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT trim(line) FROM etl.explain(etl.flow(etl.step_source('parts'), etl.step_pivot('v', 'name', 'sum(id)'))) line
WHERE line ~ 'partial|Append';
SELECT count(*) AS in_both FROM (TABLE parts_pivot INTERSECT ALL TABLE parts_plain) rows;

-- A batch counts toasted values at their full size, so a step never holds many of them.
CREATE TABLE documents AS SELECT id, CASE WHEN id % 9 > 0 THEN repeat('x', 1000000 + id) END AS body FROM generate_series(1, 40) id;
CREATE FUNCTION megabytes_beside(text) RETURNS int
RETURN (SELECT sum(used_bytes) / 1000000 FROM pg_backend_memory_contexts WHERE name = 'ExprContext');
SELECT source, count(*), sum(length) = (SELECT sum(length(body)) FROM documents) AS whole, max(megabytes) < 8 AS few
FROM unnest(ARRAY['documents', 'SELECT * FROM documents WHERE id > 0']) source,
     etl.rows(etl.flow(etl.step_source(source), etl.step_unpivot('body'),
                       etl.step_derive('length(value), megabytes_beside(value || id) AS megabytes'))) AS t(length int, megabytes int)
GROUP BY source ORDER BY source;
