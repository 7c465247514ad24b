-- Rejects of every kind, what is never a reject, and failures that leave no trace.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/output.sql
\set ECHO all
\set SHOW_CONTEXT never
CREATE FUNCTION take_rejects() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT concat_ws(' | ', step, data, sqlstate, reason) FROM bad ORDER BY 1;
    DELETE FROM bad;
END $$;

-- One table takes the bad rows of every step.
CREATE TABLE kinds (id int PRIMARY KEY);
INSERT INTO kinds VALUES (1);
CREATE TABLE t (id int PRIMARY KEY, small smallint NOT NULL CHECK (small <> 13), kind int REFERENCES kinds);
SELECT step, rows_in, rows_out, rows_skipped, rows_rejected, note FROM etl.run(etl.flow(
    etl.step_source($$SELECT * FROM (VALUES (1, '1', 1), (2, 'two', 1), (3, '99999', 1), (4, NULL, 1), (5, '13', 1),
                      (1, '6', 1), (7, '7', 2), (0, '8', 1), (-9, '9', 1), (10, '10', 1)) v (id, small, kind)$$),
    etl.step_derive('small::int AS small'), etl.step_filter('100 / id <> 0'),
    etl.step_split(ARRAY[etl.route('id > 0', 't')])), rejects => 'bad');
SELECT take_rejects();
SELECT * FROM t ORDER BY id;
SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = 'bad'::regclass AND attnum > 0 ORDER BY attnum;

-- In a mode with a key
SELECT run(copy_flow('SELECT * FROM (VALUES (1, 13), (10, 11), (NULL, 1), (11, NULL), (12, 12)) v (id, small)', 't', 'upsert'),
           'bad');
SELECT take_rejects();

-- max_rejects
\set three_bad 'SELECT i AS id, 13 AS small FROM generate_series(21, 23) i'
SELECT run(copy_flow(:'three_bad', 't'), 'bad', 2);
SELECT run(copy_flow(:'three_bad', 't'), 'bad', 3);
SELECT count(*) FROM take_rejects();

-- A row that jsonb cannot hold
CREATE TABLE documents (d jsonb);
SELECT run(copy_flow($$SELECT '"\u0000"'::json AS d$$, 'documents'), 'bad');
SELECT data, sqlstate FROM bad;
TRUNCATE bad;

-- What a function wrote for a good row stays when a later row is bad.
CREATE TABLE names (id serial, name int);
CREATE FUNCTION name_id(name int) RETURNS int LANGUAGE sql AS 'INSERT INTO names (name) VALUES ($1) RETURNING id';
SELECT run(etl.flow(etl.step_source('SELECT generate_series(1, 9) AS i'),
                    etl.step_select('name_id(i) AS id, 1 / (i - 5) AS ratio'), etl.step_output('facts')), 'bad');
SELECT count(facts.id), count(names.id) FROM facts FULL JOIN names USING (id);

-- A subquery goes on after an error inside it.
SELECT run(etl.flow(etl.step_source('SELECT generate_series(1, 600) AS i'),
                    etl.step_select('(SELECT i / (i % 100) FROM t WHERE id = 1) AS n'), etl.step_output('quotients')), 'bad');

-- Rows that point to later rows, or to each other, are not dragged down by a bad one.
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree CHECK (up <> 0));
CREATE VIEW tree_view AS TABLE tree;
SELECT run(copy_flow('SELECT * FROM (VALUES (1, 2), (2, 3), (9, 8), (3, NULL), (4, 9)) v (id, up)', target, 'replace'), 'bad')
FROM unnest('{tree, tree_view}'::text[]) target;
SELECT run(copy_flow('SELECT * FROM (VALUES (1, 2), (5, 0), (2, 1)) v (id, up)', 'tree', 'replace'), 'bad');

-- Many faults, across queues and spills: the first row of each key wins.
SET work_mem = '64kB';
CREATE TABLE firsts (k int PRIMARY KEY, i int CHECK (i % 97 <> 0));
CREATE VIEW firsts_view AS TABLE firsts;
CREATE VIEW many AS SELECT CASE WHEN i % 50 = 0 THEN i / 3 ELSE i END AS k, i FROM generate_series(1, 6000) i;
CREATE FUNCTION differences() RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*) FROM firsts f FULL JOIN (SELECT k, min(i) AS i FROM many WHERE i % 97 <> 0 GROUP BY k) m USING (k, i)
    WHERE f.k IS NULL OR m.k IS NULL
$$;
SELECT run(copy_flow('many', target, 'replace', batch_size => size), 'bad'), differences()
FROM (VALUES ('firsts', NULL), ('firsts', 7), ('firsts_view', NULL)) v (target, size);
RESET work_mem;

-- Frequent duplicates are foreseen, so the good rows share few subtransactions.
TRUNCATE firsts;
SELECT run(copy_flow('SELECT i / 2 AS k, 1 AS i FROM generate_series(2, 4001) i', 'firsts', batch_size => 100), 'bad');
SELECT count(DISTINCT xmin::text) < 100 FROM firsts;

-- Never a reject: cancel, deadlock, a full disk, no memory, rights, serialization, corruption
CREATE FUNCTION fail(state text) RETURNS boolean LANGUAGE plpgsql STABLE
AS 'BEGIN RAISE USING ERRCODE = state; END';
CREATE TABLE checked (state text CHECK (fail(state)));
CREATE VIEW checked_view AS TABLE checked;
SELECT state, run_state(etl.flow(source, etl.step_filter('fail(state)'), etl.step_output('checked')), 'bad'),
       run_state(etl.flow(source, etl.step_output('checked')), 'bad'),
       run_state(etl.flow(source, etl.step_output('checked_view')), 'bad')
FROM unnest('{57014, 40P01, 53100, 53200, 42501, 40001, 55P03, XX001, 22012, P0001}'::text[]) state,
     etl.step_source(format('SELECT %L::text AS state', state)) source;

-- Nor is what would fail whatever the rows are.
CREATE TABLE broken (a int CHECK (a > 1 / 0));
SELECT run(copy_flow('SELECT generate_series(1, 3) AS a', 'broken'), 'bad');
CREATE TABLE closed (a int);
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'closed for the night'; END $$;
CREATE TRIGGER refuse BEFORE INSERT ON closed EXECUTE FUNCTION refuse();
SELECT run(copy_flow('SELECT generate_series(1, 3) AS a', 'closed'), 'bad');

-- Nor a row that the reject table itself refuses.
CREATE TABLE picky (LIKE bad, CHECK (sqlstate <> '23514'));
SELECT run_state(copy_flow(:'three_bad', 't'), 'picky');

-- A failure at any row leaves every target as it was, a new one and a new column included.
CREATE TABLE one (id int PRIMARY KEY, n int);
CREATE TABLE two (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE two_0 PARTITION OF two FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE two_1 PARTITION OF two FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE three (id int PRIMARY KEY, n int CHECK (n <> 0));
CREATE VIEW three_view AS TABLE three;
INSERT INTO one VALUES (-1, 1);
INSERT INTO two VALUES (-2);
INSERT INTO three VALUES (-3, 3);
SELECT run_state(etl.flow(
           etl.step_source(format('SELECT i AS id, i - %s AS n FROM generate_series(1, 1100) i', bad_row)),
           etl.step_output('one', mode), etl.step_output('two', mode, add_columns => true), etl.step_output('four'),
           etl.step_output(last, 'replace'))) AS state, count(*)
FROM unnest('{1, 256, 257, 1024, 1025, 1100}'::int[]) bad_row, unnest('{append, replace, truncate, upsert}'::text[]) mode,
     unnest('{three, three_view}'::text[]) last GROUP BY 1;
SELECT one, two, three, to_regclass('four') FROM one, two, three;
