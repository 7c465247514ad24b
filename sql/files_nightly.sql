-- What a load that runs every night meets: a folder for each day, nights with no file, and old files.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/files.sql
\set ECHO all
SET search_path = public, etl;

CALL shell($$mkdir monday tuesday 'm*' '{0a-1}' empty$$);
SELECT count(put(name, content)) FROM (VALUES
    ('monday/a.csv', E'id,n\n1,10\n'), ('monday/b.csv', E'id,n\n2,20\n'), ('tuesday/a.csv', E'id,n\n1,11\n'),
    ('m*/a.csv', E'id,n\n3,30\n'), ('{0a-1}/{x}.csv', E'id,n\n4,40\n'), ('top.csv', E'id,n\n5,50\n'),
    ('empty/a.csv', '')) v (name, content);
CREATE FUNCTION ids(path text, params jsonb) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT outcome(format('SELECT array_agg(id) FROM etl.rows(etl.step_files(%L), %L) AS t(id int)', path, params)) $$;
CREATE FUNCTION report(VARIADIC steps etl.flow[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT outcome(format('SELECT summary(r) FROM etl.run(%L::etl.flow) r', flow(VARIADIC steps))) $$;

-- A parameter in a path is data: no wildcard, no further parameter, and no way up.
SELECT day, ids(at('{day}/*.csv'), jsonb_build_object('day', day))
FROM unnest(ARRAY['monday', 'm*', '{0a-1}', 'monday/..', '..', '', NULL]) day;
SELECT day, (SELECT ids(at('{day}/*.csv'), jsonb_build_object('day', day)) LIMIT 1)
FROM unnest(ARRAY['m?nday', '[m]onday', '\monday', '{day}']) day;
SELECT ids('{folder}/{file}.csv', jsonb_build_object('folder', at('monday'), 'file', 'b'));
SELECT ids(at('{day}/*.csv'), NULL);
SELECT ids(at('{0a-1}/[{]x}.csv'), NULL), describe_files(at('{0a-1}/{x}.csv'));

SELECT save('nightly', flow(step_files(at('{day}/*.csv'), ledger => 'seen', allow_no_files => true),
                            step_output('stock', 'upsert')));
CREATE TABLE stock (serial int GENERATED ALWAYS AS IDENTITY, id int PRIMARY KEY, n int);
CALL run_job(nightly(), 'log', '{"day": "monday"}', commit_each_file => true);
CALL run_job(nightly(), 'log', '{"day": "tuesday"}');

-- A night with no file, or only an empty one, is no error if the flow says so.
CALL run_job(nightly(), 'log', '{"day": "sunday"}', commit_each_file => true);
CALL run_job(nightly(), 'log', '{"day": "empty"}');
SELECT status, replace(file, at(''), ''), rows_written, report -> 0 ->> 'note' FROM log ORDER BY started_at;
SELECT id, n FROM stock ORDER BY id;
SELECT summary(r) FROM load('stock', at('sunday/*'), allow_no_files => true) r;
SELECT report(step_files(at('sunday/*'), ledger => 'seen'), step_output('stock'));
SELECT report(step_files(at('sunday/*'), allow_no_files => true), step_output('new'));
SELECT report(step_files(at('sunday/*'), columns => 'id int', other_type => 'numeric', allow_no_files => true),
              step_unpivot(pattern => '^y(\d+)$', names_to => 'year int'), step_output('long'));
SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = 'long'::regclass AND attnum > 0 ORDER BY attnum;

-- A pivot of no rows has no columns for its keys, unless it lists them.
\set nothing 'step_files(at(''sunday/*''), columns => ''id int, month, n int'', allow_no_files => true)'
SELECT report(:nothing, step_pivot('id', 'month', 'n'), step_derive('jan + feb AS both'), step_output('wide'));
SELECT report(:nothing, step_pivot('id', 'month', 'n', names => '{jan,feb}'), step_derive('jan + feb AS both'), step_output('wide'));

-- Totals of the new files must not take the place of the totals of all, wherever they are computed.
\set new 'step_files(at(''monday/*''), columns => ''id int, n int'', ledger => ''summed'')'
SELECT report(:new, step_group('id', 'sum(n) AS n'), step_output('stock', 'upsert'));
SELECT (SELECT report(steps) LIMIT 1) FROM unnest(ARRAY[
    flow(:new, step_group('id', 'sum(n) AS n'), step_output('stock', 'insert_new')),
    flow(:new, step_derive('sum(n) OVER (PARTITION BY id) AS n'), step_output('stock', 'update')),
    flow(:new, step_output('stock', 'update', mapping => '1 AS id, max(n) AS n')),
    flow(:new, step_split(ARRAY[otherwise(flow(step_group('id', 'count(*) AS n'), step_output('stock', 'upsert')))])),
    flow(step_source('SELECT 1 AS id'), step_join(flow(:new, step_group('id', 'sum(n) AS n')), 'id'), step_output('stock', 'upsert')),
    flow(:new, step_join('SELECT 1 AS id', 'id', kind => 'right'), step_output('stock', 'upsert'))]) steps;

-- Appending totals, choosing a key's newest row and looking up another table's totals lose nothing.
SELECT report(:new, step_lookup(flow(step_source('stock'), step_group('id', 'count(*) AS known')), 'id', ''),
              step_distinct('id', 'n DESC'), step_output('stock', 'upsert'),
              step_group('id', 'sum(n) AS n'), step_output('each_night'));

-- A file that nothing has touched since its load is not read again, as its wrong hash shows.
SELECT pg_sleep(3.1);
SELECT count(*) FROM load('old', at('top.csv'), ledger => 'stamped');
UPDATE stamped SET hash = 'wrong';
SELECT note FROM load('old', at('top.csv'), ledger => 'stamped') WHERE kind = 'files';

-- Other content is found out, even if it has the same size and time.
DELETE FROM stamped;
SELECT count(*) FROM load('old', at('top.csv'), ledger => 'stamped');
CALL shell($$cp -p top.csv before && printf 'id,n\n5,51\n' > top.csv && touch -r before top.csv$$);
SELECT pg_sleep(3.1);
SELECT outcome($$SELECT load('old', at('top.csv'), ledger => 'stamped')$$);

-- Each table has one use.
SELECT (SELECT string_agg(line, ' ') FROM outcome(format('SELECT load(%s)', arguments)) line) FROM unnest(ARRAY[
    $$'t', at('top.csv'), ledger => 'u', rejects => 'public.u'$$, $$'t', at('top.csv'), rejects => 'T'$$,
    $$'stock', at('top.csv'), ledger => 'stock'$$, $$'t', at('top.csv'), ledger => 'stock'$$]) arguments;
SELECT count(*) FROM load('pg_temp.t', at('top.csv'), rejects => 'public.t');

-- The caller's column list gives types as a target does, and may leave columns out.
SELECT length(file(E'Day;amount;note;code\n03.04.2026;1.234,5;x;007\n')) > 0;
SELECT * FROM rows(step_files(at('f.csv'), csv(decimal_mark => ',', date_format => 'DD.MM.YYYY'))) AS t(amount numeric, day date);
SELECT * FROM rows(step_files(at('f.csv'), columns => 'code int, note', unmatched => 'skip')) AS t(code text, note char(2));
SELECT outcome($$SELECT * FROM rows(step_files(at('f.csv'))) AS t(day date)$$);
SELECT outcome($$SELECT * FROM rows(step_files(at('f.csv'), csv(decimal_mark => ','))) AS t(amount text)$$);

SELECT report(step_files(at('top.csv')), step_filter('n > 5'), step_output('typeless'));

-- Rejects know their files when a sort has mixed the rows.
SELECT sum(rows_rejected) FROM run(flow(
    step_files(at('*day/*.csv'), columns => 'id int, n int'), step_sort('n'), step_select('n + 0 AS id'),
    step_lookup('stock', 'id'), step_output('none')), rejects => 'mixed');
SELECT replace(file, at(''), ''), line, data FROM mixed ORDER BY 1;

CALL remove_folder();
