-- Mistakes that newcomers make get their cause and the way out.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\set ECHO all
\pset tuples_only on
\pset format unaligned
\set orders 'step_source(''SELECT id, customer, qty FROM orders'')'

-- A derive keeps its rows, so it takes windows and subqueries but no aggregate.
SELECT rows_of(:orders, step_derive('qty / sum(qty) AS share'));
SELECT rows_of(step_source('SELECT qty FROM orders'), step_derive('sum(qty) AS qty'));
SELECT rows_of(:orders, step_filter('id < 3'), step_derive('sum(qty) OVER () AS total, (SELECT max(qty) FROM orders) AS most'));

-- || for OR, whether or not the server would take it.
SELECT rows_of(:orders, step_filter('qty > 2 || qty < 1'));
SELECT rows_of(:orders, step_filter('(qty > 2) || (qty < 1)'));
SELECT rows_of(:orders, step_filter('qty IS NULL || customer IS NULL'));
SELECT rows_of(:orders, step_split(ARRAY[route($$customer = 'cy' || customer IS NULL$$, 't')]));
SELECT rows_of(:orders, step_join('products', condition => $$customer IN ('cy') || name IN ('nut')$$));
SELECT rows_of(:orders, step_filter($$customer || id = 'cy4' OR nullif(customer, 'ann') || '' IS NULL AND id = 1$$));

-- Column definitions are names and types.
SELECT rows_of(step_files('*.csv', columns => 'id int not null, day date'));
SELECT rows_of(step_files('*.csv', columns => 'id int, order total'));

-- Other habits from SSIS.
SELECT rows_of(:orders, step_filter($$customer <> 'é' AND [qty] > 5$$));
SELECT rows_of(:orders, step_filter('qty > @[User::Least]'));
SELECT rows_of(:orders, step_derive($$qty > 0 ? 'some' : 'none' AS kind$$));
SELECT preview(flow(:orders, step_filter($$qty > etl.param('least')$$)), params => '{"least": 1}');
