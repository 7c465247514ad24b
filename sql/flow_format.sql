-- The flow value: version 1 keeps its meaning, and anything else is refused.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\set ECHO all

\set fixture `cat :'root'/test/fixtures/flow_version_1.json`
SELECT current_setting('data_directory') || '/flow_format_1.csv' AS path \gset
COPY (SELECT 6 AS id, 'dee' AS customer, 20 AS product, 7 AS qty) TO :'path' (FORMAT csv, HEADER, DELIMITER ';');

SELECT DISTINCT kind FROM run(:'fixture', '{"least": 1}') ORDER BY 1;
SELECT * FROM bought ORDER BY 1, 3;
SELECT * FROM not_bought ORDER BY 1;

-- The functions still write that format.
SELECT :'fixture'::jsonb = flow(
    step_source('orders'),
    step_filter($$qty >= etl.param('least')::int$$, name => 'wanted'),
    step_union(step_files('flow_format_*.csv',
                          csv(';', skip => 0, null_values => '{-}', decimal_mark => ',', date_format => 'DD.MM.YYYY'),
                          'id int, customer text', 'int', missing => 'null', file_column => 'file',
                          line_column => 'line', ledger => 'loaded_files')),
    step_lookup('products', 'product', 'price', 'skip'),
    step_join('products', 'product', 'lookup.price > 0', 'left'),
    step_derive('qty * lookup.price AS amount'),
    step_select('id, customer, products.name, amount'),
    step_distinct('id', 'amount DESC'),
    step_group('customer, name', 'sum(amount) AS amount'),
    step_pivot('customer', 'name', 'sum(amount)', 'count(*) AS kinds', '{bolt,nut}', 'x_{name}', '0', 'skip'),
    step_unpivot(NULL, '^x_(.*)$', 'customer, kinds', 'name', 'amount', 'position', 'keep'),
    step_sort('customer, name'),
    step_split(ARRAY[route('amount > 0', 'bought'),
                     otherwise(step_output('not_bought', 'append', 'customer', 'customer, name', batch_size => 10))],
               'all', 'error', 'skip', key => 'customer, name')) AS is_same;

-- A pause leaves the ledger alone, and resuming fills it.
TRUNCATE loaded_files, bought, not_bought;
SELECT count(*) > 0 AS ran FROM run_to(:'fixture', 'group', '{"least": 1}');
SELECT count(*) FROM loaded_files;
SELECT target, rows_out FROM resume() WHERE kind = 'output';
SELECT count(*) FROM loaded_files;

-- If another run has loaded the file meanwhile, resuming does not load it again.
CREATE FUNCTION load_once() RETURNS etl.flow
RETURN flow(step_files('flow_format_*.csv', csv(';'), ledger => 'once'), step_output('loaded_once'));
SELECT rows_out FROM run_to(load_once(), 'files');
SELECT rows_out FROM run(load_once()) WHERE kind = 'output';
\set VERBOSITY sqlstate
SELECT rows_out FROM resume();
\set VERBOSITY default
SELECT count(*) FROM loaded_once;

-- Damaged values.
SELECT run(NULL);
SELECT flow(step_source('orders'), NULL);
SELECT run('[]'::flow);
SELECT run('{"steps": []}');
SELECT run('{"version": 2, "steps": [], "new": 1}');
SELECT run('{"version": 1, "steps": []}');
SELECT run('{"version": 1, "steps": [{}]}');
SELECT run('{"version": 1, "steps": [{"step": "route"}]}');
SELECT run('{"version": 1, "steps": [{"step": "source", "source": 1}]}');
SELECT run('{"version": 1, "steps": [{"step": "source", "source": "orders", "nmae": "a"}]}');
SELECT run(flow(step_source('orders'), step_split(ARRAY[route(NULL, 'a')])));
SELECT run(flow(step_source('orders'), step_split(ARRAY[NULL]::etl.route[])));

-- A saved flow is a function.  Its tables need not exist yet, but it must be well formed.
SELECT save('"Nightly load"', flow(step_source('later'), step_filter($$a <> 'it''s \'$$), step_output('b')), 'It''s nightly');
SELECT "Nightly load"() #>> '{steps,1,condition}' AS condition;
SELECT save('"Nightly load"', step_source('orders'));
SELECT save('"Nightly load"', step_source('orders'), replace => true);
SELECT save('broken', flow(step_source('orders'), step_filter('1 +')));
SELECT save('a(); DROP TABLE orders', step_source('orders'));
SELECT schema, name, title, function FROM flows ORDER BY name;
