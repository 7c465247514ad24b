-- Running a flow: its report, its parameters and its rejects.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\set ECHO all

-- Fused steps have no counts, unless they are asked for.
CREATE FUNCTION totals() RETURNS etl.flow RETURN flow(
    step_source('orders'), step_filter('qty > 0'), step_join('products', 'product'),
    step_group('customer', 'sum(qty * price) AS total'), step_output('totals', 'replace'));
SELECT * FROM run(totals());
SELECT * FROM run(totals(), count_all => true);
SELECT * FROM totals ORDER BY 1;

-- Routes go on as flows, rows go on past an output, and a route's pivot finds its own columns.
SELECT * FROM run(flow(
    step_source('orders'), step_output('copy', mapping => 'id'),
    step_split(ARRAY[
        route('qty > 0', flow(step_pivot('product', 'customer', 'sum(qty)'), step_derive('ann + bob AS both'),
                              step_split(ARRAY[route('"both" > 0', 'shared'), otherwise('single')]))),
        otherwise(flow(step_select('id'), step_output('rest')))])));
SELECT * FROM shared UNION ALL SELECT * FROM single;

-- The whole flow is checked before a row is written.
CREATE SEQUENCE rows_read;
SELECT * FROM run(flow(step_source($$SELECT nextval('rows_read') AS id$$), step_output('copy'),
                       step_derive('nothing + 1 AS id'), step_output('rest')));
SELECT is_called FROM rows_read;

-- No step sees what the run writes, so one that seems to count on it is refused.  Another route may read the table.
SELECT run(flow(step_source('orders'), step_select('id'), step_output('rest'),
                step_lookup('SELECT id FROM rest', 'id', missing => 'skip'), step_output('copy')));
SELECT run(flow(step_source('orders'), step_output('new_table'), step_split(ARRAY[
    otherwise(flow(step_union(step_source('new_table')), step_output('never')))])));
SELECT step, rows_out FROM run(flow(step_source('orders'), step_select('id'), step_split(ARRAY[
    route('true', 'rest'), route('true', flow(step_join('rest', 'id'), step_output('copy')))], 'all')))
WHERE kind = 'output';

-- etl.rows matches the caller's columns by name, and writes nothing.
DELETE FROM totals;
SELECT * FROM rows(totals()) AS t(total float8, customer text) ORDER BY 1;
SELECT * FROM rows(totals(), upto => 'filter') AS t(id int) ORDER BY 1;
SELECT * FROM rows(totals(), upto => 'nowhere') AS t(id int);
SELECT count(*) FROM totals;

-- A parameter is a value, wherever it stands.
SELECT preview(flow(step_source($$SELECT etl.param('a') AS a$$),
                    step_derive($$etl.param('n')::int + 1 AS n, etl.param('none') AS none,
                                  (SELECT etl.param('list')::jsonb -> 1) AS second$$)),
               params => '{"a": "''); DROP TABLE orders; --", "n": 41, "none": null, "list": [1, 2]}');
SELECT preview(flow(step_source('orders'), step_group($$qty > etl.param('n')::int AS big$$, 'count(*)'), step_sort('1'),
                    step_split(ARRAY[route($$count = etl.param('n')::int$$, 'a'), otherwise('b')])), params => '{"n": 1}');
SELECT preview(step_source($$SELECT etl.param('day')$$), params => '{"Day": 1}');
SELECT preview(step_source($$SELECT etl.param(name) FROM orders$$), params => '{}');
SELECT preview(step_source('orders'), params => '[]');
SELECT etl.param('day');

-- It can use an index, and prunes partitions while planning.
CREATE TABLE events (day date, n int) PARTITION BY RANGE (day);
CREATE TABLE events_2025 PARTITION OF events FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE events_2026 PARTITION OF events FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
INSERT INTO events SELECT date '2025-01-01' + n % 700, n FROM generate_series(1, 7000) n;
CREATE INDEX ON events (n);
ANALYZE events;
SELECT substring(line, '\w+ Scan .*on events_\d+|Subplans.*') AS scans
FROM explain(flow(step_source('events'), step_filter($$day >= etl.param('since')::date$$),
                  step_filter($$n = etl.param('n')::int$$), step_output('some_events')),
             '{"since": "2026-03-01", "n": 500}') line
WHERE line ~ 'Scan|Subplans';

-- A row on which an expression fails is rejected by that step, and the counts add up.
CREATE TABLE readings AS SELECT n AS id, (ARRAY['4', 'x', '0', '2', NULL, '-1'])[n] AS value FROM generate_series(1, 6) n;
CREATE FUNCTION readings() RETURNS etl.flow RETURN flow(
    step_source('readings'), step_derive('value::int AS value'), step_filter('8 / value < 4'),
    step_select('id, sqrt((SELECT value)) AS root'), step_output('roots'));
SELECT * FROM run(readings(), rejects => 'bad');
SELECT step, data, sqlstate FROM bad ORDER BY data -> 'id';
TABLE roots;
SELECT * FROM run(readings(), rejects => 'bad', max_rejects => 2);
SELECT * FROM run(readings(), max_rejects => 2);
SELECT * FROM run(readings(), rejects => 'bad', max_rejects => -1);

-- Without rejects, the error names the step, or the steps that share a query.
\set SHOW_CONTEXT errors
SELECT * FROM run(readings());
SELECT * FROM run(readings(), count_all => true);
SELECT (SELECT count(*) FROM bad) AS bad, (SELECT count(*) FROM roots) AS roots;

-- A step's counts follow from its neighbours', unless a mapping multiplies or merges the rows first.
SELECT step, rows_in, rows_out FROM run(flow(step_source('products'), step_unpivot('price', keep => 'product'),
    step_join('orders', 'product', name => 'alone'), step_output('joined', mapping => 'id')));
SELECT step, rows_in, rows_out FROM run(flow(step_source('products'), step_output('joined', mapping => 'max(product) AS id')));
SELECT step, rows_in, rows_out FROM run(flow(step_source('products'), step_output('joined', mapping => 'generate_series(1, 2) AS id')));
SELECT line FROM explain(flow(step_source('products'), step_unpivot('price', keep => 'product'), step_sort('value'), step_output('never'))) line
WHERE line ~ 'Plan:';
