-- A lookup neither multiplies rows nor loses any unseen.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\set ECHO all
\pset tuples_only on
\pset format unaligned
\set items 'step_source(''SELECT id, product FROM orders'')'

SELECT rows_of(:items, step_lookup('products', 'product'));
SELECT rows_of(:items, step_lookup('products', 'product', missing => 'null'));
SELECT rows_of(:items, step_lookup('products', 'product', 'price * 100 AS cents', 'skip'));
SELECT rows_of(:items, step_lookup('products', 'product', '', 'skip'));
SELECT rows_of(:items, step_filter('id = 5'), step_lookup('products', 'product'));
SELECT rows_of(step_source('orders'),
               step_lookup(flow(step_source('orders'), step_group('customer, product AS p', 'sum(qty) AS total')),
                           'customer, product = p', missing => 'skip'), step_select('id, total'));

-- The step's name tells its columns from their namesakes.
SELECT rows_of(step_source('orders'), step_lookup('products', 'product', 'upper(name) AS name', 'skip', name => 'p'),
               step_select('orders.name, p.name AS product'));

-- A later step does not hide a missing key, and a row dropped earlier needs none.
SELECT rows_of(:items, step_lookup('products', 'product'), step_filter('price > 0'));
SELECT rows_of(:items, step_lookup('products', 'product'), step_join('SELECT ''bolt'' AS name', 'name'));
SELECT rows_of(:items, step_join('VALUES (1), (2)', 'id = column1'), step_lookup('products', 'product', 'price'));

-- A repeated key is an error, but NULL matches nothing and may repeat.
SELECT rows_of(:items, step_lookup('VALUES (10), (10)', 'product = column1', missing => 'null'));
SELECT rows_of(:items, step_lookup('VALUES (10), (NULL), (NULL)', 'product = column1', missing => 'skip'));
SELECT rows_of(:items, step_lookup('products', 'product', 'generate_series(1, 2)', 'skip'));

-- An index proves keys unique only if it is whole, and compares them as the lookup does.
CREATE TABLE partly (product int, is_current boolean);
CREATE UNIQUE INDEX ON partly (product) WHERE is_current;
INSERT INTO partly VALUES (10, true), (10, false);
SELECT rows_of(:items, step_lookup('partly', 'product', missing => 'skip'));
CREATE TABLE more_products () INHERITS (products);
INSERT INTO more_products VALUES (10, 'screw', 1);
SELECT rows_of(:items, step_lookup('products', 'product', missing => 'skip'));
DROP TABLE more_products;
CREATE TABLE codes (code varchar UNIQUE, big bigint UNIQUE);
INSERT INTO codes VALUES ('a', 9007199254740992), ('a ', 9007199254740993);
SELECT rows_of(step_source($$SELECT 'a'::text AS code$$), step_lookup('codes', 'code'));
\set VERBOSITY sqlstate
SELECT rows_of(step_source($$SELECT 'a'::char(3) AS code$$), step_lookup('codes', 'code'));
SELECT rows_of(step_source('SELECT 9007199254740992::float8 AS big'), step_lookup('codes', 'big'));
\set VERBOSITY default

-- The checks leave the query free to use workers.
BEGIN;
CREATE TABLE many AS SELECT 10 AS product FROM generate_series(1, 10000);
ANALYZE many, products;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT bool_or(line ~ 'Partial \w*Aggregate') FROM explain(flow(
    step_source('many'), step_lookup('products', 'product'), step_group(NULL, 'sum(price)'), step_output('never'))) line;
ROLLBACK;

-- Skipped and rejected rows are counted.  A repeated key is no row's fault, so it stops the run.
\pset tuples_only off
\pset format aligned
SELECT * FROM run(flow(:items, step_lookup('products', 'product', missing => 'skip'), step_output('found')));
SELECT * FROM run(flow(:items, step_lookup('products', 'product'), step_output('found')), rejects => 'bad');
SELECT step, data, sqlstate, reason FROM bad ORDER BY data -> 'id';
SELECT * FROM run(flow(:items, step_lookup('partly', 'product'), step_output('never')), rejects => 'bad');
SELECT * FROM rows(flow(:items, step_lookup('products', 'product', missing => 'skip'))) AS t(id int) ORDER BY id;

-- A reject is the row as it came, though the lookup adds a column of the same name.
SELECT sum(rows_rejected) FROM run(flow(step_source('orders'), step_lookup('products', 'product'),
    step_select('id, orders.name, lookup.name AS product, price'), step_output('named')), rejects => 'as_it_came');
SELECT data FROM as_it_came ORDER BY data -> 'id';
SELECT * FROM named ORDER BY id;

-- An error's context names the lookup, whatever else is in its query.
\set SHOW_CONTEXT errors
SELECT preview(flow(:items, step_lookup('products', 'product', name => 'prices'), step_filter('price > 0'), step_sort('id')));
SELECT preview(flow(:items, step_lookup('partly', 'product', missing => 'null', name => 'twice'), step_sort('id')));
\set SHOW_CONTEXT never

-- Keys must be comparable.
SELECT preview(flow(step_source($$SELECT '10' AS product$$), step_lookup('products', 'product')));
SELECT preview(flow(:items, step_join('products', 'id = name')));
