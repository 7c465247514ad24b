-- Looking into a flow, and running it a step at a time.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\set ECHO all

CREATE FUNCTION job() RETURNS etl.flow RETURN flow(
    step_source('orders'),
    step_filter($$qty >= etl.param('least')::int$$, name => 'wanted'),
    step_join(flow(step_source('products', name => 'catalog'), step_derive('price * 100 AS cents', name => 'priced')), 'product'),
    step_select('id, customer, priced.name, qty * cents AS cents'),
    step_split(ARRAY[
        route('cents < 100', flow(step_pivot('customer', 'name', 'cents'), step_derive('bolt + nut AS total'),
                                  step_output('small'))),
        otherwise('large')]));
\set params '''{"least": 1}'''

-- A preview reaches any step, and plans only what leads there.
SELECT upto, r::text FROM unnest('{wanted,priced,split,split.1,derive,split.2}'::text[]) upto, preview(job(), upto, 20, :params) r
ORDER BY 1, 2;
SELECT count(*) FROM preview(job(), 'priced', 2);
SELECT preview(job(), max_rows => -1);

-- It stops reading early, inside the engine too.
SELECT count(*) FROM preview(flow(step_source('SELECT generate_series(1, 1e15::bigint) AS a'), step_unpivot('a'),
                                  step_filter('value % 2 = 0')));

-- It cannot write, even through a function.
CREATE TEMP TABLE scratch (a int);
CREATE FUNCTION scribble(target text) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO %s VALUES (0)', target);
    RETURN 1;
END $$;
SELECT preview(step_source($$SELECT scribble('orders')$$));
SELECT preview(step_source($$SELECT scribble('scratch')$$));
SELECT count(*), to_regclass('small') AS small FROM scratch;

-- etl.sql runs as it stands.  It is plain SQL as far as steps are fused.
SELECT upto, query ~ 'etl\.' AS needs_etl, jsonb_array_length(bag(query)) AS nrows,
       bag(query) = (SELECT jsonb_agg(r::jsonb ORDER BY r::jsonb) FROM preview(job(), upto, 20, :params) r) AS is_same
FROM unnest('{source,wanted,priced,join,select,split,split.1,derive,output}'::text[]) upto, sql(job(), upto, :params) query;
SELECT bag(sql(flow(step_source('SELECT 1 AS a, 2 AS a UNION SELECT 3, 4'), step_filter('true'))));

-- The explanation, less the server's plans.
CREATE TABLE large (id int PRIMARY KEY, customer text, name text, cents numeric);
SELECT line FROM explain(job(), :params) line WHERE line ~ '^ *[a-z0-9._]+: |Write|Planned';
SELECT count(*) AS scans FROM explain(job(), :params) line WHERE line ~ 'Scan.* on (orders|products)';

\pset format unaligned
SELECT diagram(job());
SELECT diagram(flow(step_source('t', name => '"] --> x["<b>`_订单_`'),
                    step_split(ARRAY[route(E'a <> ''|"%%{init}%%#1;''\n  OR b', '"a]b"')])));
\pset format aligned

-- Pausing keeps each step's rows and writes no output.  Resuming goes on from the last, as edited.
SELECT * FROM run_to(job(), 'join', :params);
SELECT * FROM etl_join ORDER BY id;
UPDATE etl_join SET qty = 100 WHERE id = 3;
DELETE FROM orders WHERE id = 3;
SELECT * FROM resume();
TABLE small;
TABLE large;
SELECT resume();
SELECT count(*) AS tables_left FROM pg_class WHERE relname ~ '^etl[_ ]';

-- At or inside a split, every route's rows are kept, and none is routed again.
TRUNCATE small, large;
INSERT INTO orders VALUES (3, 'bob', 10, 5, 'third');
SELECT step, target, rows_out FROM run_to(job(), 'split', :params) WHERE step ~ 'split';
SELECT step, target, rows_out FROM run_to(job(), 'pivot', :params) WHERE step ~ 'split|pivot';
UPDATE etl_pivot SET nut = 0;
UPDATE "etl_split.2" SET cents = 1;
SELECT count(*) FROM resume();
TABLE small;
TABLE large;

-- A failed resume leaves the pause as it was.
SELECT count(*) FROM run_to(job(), 'select', :params);
SELECT count(*) FROM resume();
SELECT target, rows_out, rows_rejected FROM resume(rejects => 'bad') WHERE kind = 'output';

-- A pause follows its transaction, and its tables must keep their columns.
BEGIN;
SELECT count(*) FROM run_to(job(), 'source');
ROLLBACK;
SELECT resume();
SELECT count(*) FROM run_to(job(), 'source', :params);
ALTER TABLE etl_source DROP COLUMN name;
SELECT resume();
SELECT stop(), stop();
SELECT to_regclass('etl_source');

-- A kept table must not hide one of the user's.
CREATE TABLE etl_staff AS SELECT 1 AS id;
SELECT run_to(flow(step_source('etl_staff', name => 'staff'), step_output('large')), 'staff');
SELECT run_to(flow(step_source('orders'), step_output('etl_source')), 'source');

-- A preview passes as many bad rows as it is told to, and shows them.
\set ratios 'flow(step_source(''orders''), step_derive(''10 / qty AS ratio''), step_lookup(''products'', ''product'', ''price''), step_select(''id, 1 / (ratio - 2) AS x''), step_output(''ratios''))'
SELECT preview(:ratios, 'derive');
SELECT r::text FROM preview(:ratios, max_rejects => 3) r ORDER BY 1;
SELECT preview(:ratios, 'lookup', max_rejects => 1);
SELECT preview(flow(step_source('SELECT generate_series(1, 13) AS a'), step_derive('1 / (a / 13) AS b')), max_rejects => NULL);

-- Rejects wait with the pause.  Resuming writes what one run would, and stopping writes none.
SELECT step, target, rows_out, rows_rejected FROM run_to(:ratios, 'lookup', rejects => 'paused_bad');
SELECT step, data -> 'id' AS id, to_regclass('paused_bad') FROM etl_pending_rejects ORDER BY 1;
SELECT stop();
SELECT count(*) FROM run_to(:ratios, 'lookup', rejects => 'paused_bad', max_rejects => 2);
SELECT resume();
SELECT target, rows_out FROM resume(max_rejects => 3) WHERE target IS NOT NULL;
SELECT target, rows_out FROM run(:ratios, rejects => 'unpaused_bad') WHERE target IS NOT NULL;
SELECT bag('SELECT step, data, reason FROM paused_bad') = bag('SELECT step, data, reason FROM unpaused_bad') AS is_same,
       to_regclass('etl_pending_rejects');

-- Columns may have names that a table's cannot, and share one.
SELECT count(*) FROM run_to(flow(step_source('SELECT 1 AS xmin, 4 AS xmax'), step_filter('xmin > 0'),
                                 step_select('xmax - xmin AS width'), step_output('boxes')), 'filter');
TABLE etl_filter;
SELECT count(*) FROM resume();
TABLE boxes;
\set namesakes 'flow(step_source(''orders''), step_join(''products'', ''product''), step_unpivot(''qty'', keep => ''id, product''), step_join(''products'', ''product'', name => ''p''), step_filter(''id = 1''))'
SELECT sql(:namesakes) \gexec
SELECT preview(:namesakes);

-- Asked to, etl.explain reads a pivot's input and goes on.  It still writes nothing.
DROP TABLE small;
SELECT line FROM explain(job(), :params, 'never', find_columns => true) line WHERE line ~ '^ *(derive|output): |Write|Planned';
SELECT count(*) FROM explain(flow(step_source('orders'), step_output('boxes', mapping => 'id AS width'),
                                  step_pivot('id', 'name', 'qty'), step_output('small')), find_columns => true) line
WHERE line ~ 'Write';
SELECT count(*), to_regclass('small') AS small, to_regclass('never') AS never FROM boxes;
