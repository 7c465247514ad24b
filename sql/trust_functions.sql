-- Labels, odd arguments and a hostile search_path, for every function of the extension.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/output.sql
\set ECHO all
\set SHOW_CONTEXT never
CREATE VIEW functions AS SELECT * FROM pg_proc WHERE pronamespace = 'etl'::regnamespace;

-- None borrows rights or claims to be leakproof.  Whatever is not volatile and unsafe is listed.
SELECT proname FROM functions WHERE prosecdef OR proleakproof;
SELECT provolatile, proparallel, string_agg(DISTINCT proname, ' ') FROM functions
WHERE (provolatile, proparallel) <> ('v', 'u') AND proname !~ '^_' GROUP BY 1, 2 ORDER BY 1, 2;

-- Each argument in turn is null, empty or nonsense, while the others are sound.
CREATE TABLE source AS SELECT 1 AS id, 'k'::text AS name, 5 AS amount;
CREATE FUNCTION sound(name text, type regtype) RETURNS text
RETURN CASE
    WHEN type = 'text'::regtype THEN quote_nullable(
        '{"source": "source", "target": "target", "row_keys": "id", "names_from": "name", "values_from": "amount",
          "unmatched": "error", "missing": "error", "mode": "append", "nulls": "skip", "match": "first", "on_null": "false",
          "names_to": "n", "values_to": "v", "columns": "amount", "condition": "true", "keys": "id", "kind": "inner",
          "order_by": "name", "path": "PG_VERSION", "name": "name", "upto": "source", "how": "sum", "quote": "\"",
          "encoding": "UTF8", "log": "log"}'::jsonb ->> name) || '::text'
    ELSE coalesce(
        '{"etl.flow": "copy_flow(''source'', ''target'')", "etl.flow[]": "ARRAY[etl.step_source(''source'')]",
          "etl.route[]": "ARRAY[etl.otherwise(''target'')]", "etl.format": "etl.csv()", "boolean": "false", "integer": "1",
          "integer[]": "ARRAY[1]", "record": "(SELECT source FROM source)", "anyelement": "NULL::source",
          "\"any\"": "1"}'::jsonb ->> type::text, 'NULL::' || type) END;
CREATE FUNCTION odd(type regtype) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('%L::%s', value, type) FROM unnest(CASE
        WHEN type = 'text'::regtype THEN ARRAY[NULL, '', ' ', '(', '*', '"', 'a.b.c.d', '$1', '1; SELECT 1', repeat('é', 99)]
        WHEN type::text IN ('integer', 'bigint') THEN '{NULL, 0, -1, 2147483647}'
        WHEN type::text ~ '\[\]$' THEN ARRAY[NULL, '{}', '{NULL}', '{{1}, {2}}', '[5:5]={0}']
        WHEN type = 'regtype'::regtype THEN '{NULL, 0, record, void, internal, unknown, anyelement, source}'
        ELSE ARRAY[NULL, '{}', '[]', 'null', '1', '{"version": 1}', '(,)'] END) AS value
    WHERE (SELECT typtype FROM pg_type WHERE oid = type) <> 'p'
    UNION ALL
    SELECT unnest(ARRAY['NULL', 'NULL::int', '1', '''x''', '''{}''::json', 'point(1, 2)', 'ROW()', 'ROW(1, ''a'')',
                        'NULL::record', 'NULL::source', 'ARRAY[1]', 'pg_sleep(0)', '''x''::cstring'])
    WHERE (SELECT typtype FROM pg_type WHERE oid = type) = 'p'
$$;
CREATE VIEW arguments AS
SELECT f.oid AS function, position, type::regtype, proargnames[position] AS name,
       CASE WHEN provariadic <> 0 AND position = pronargs AND type <> '"any"'::regtype THEN 'VARIADIC ' ELSE '' END AS prefix
FROM functions f, unnest(proargtypes) WITH ORDINALITY AS a (type, position)
WHERE 'internal'::regtype <> ALL (proargtypes);
CREATE FUNCTION undone(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RAISE SQLSTATE 'UNDO0' USING MESSAGE = state_of(statement);
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN SQLERRM;
END $$;
CREATE VIEW statements AS
SELECT statement, prokind, proargtypes[0]::regtype AS first_type, varied.position, value
FROM arguments varied JOIN functions f ON f.oid = function, odd(type) AS value,
     LATERAL (SELECT string_agg(prefix || CASE WHEN position = varied.position THEN value ELSE sound(name, type) END,
                                ', ' ORDER BY position) AS list
              FROM arguments WHERE function = varied.function) AS l,
     format(CASE WHEN prokind = 'p' THEN 'CALL etl.%I(%s)'
                 WHEN prorettype = 'record'::regtype AND proallargtypes IS NULL THEN 'SELECT * FROM etl.%I(%s) AS t (id int, k int)'
                 WHEN proname ~ '^step_' THEN 'SELECT etl.preview(etl.flow(etl.step_source(''source''), etl.%I(%s)))'
                 ELSE 'SELECT etl.%I(%s)' END, proname, list) AS statement;
CREATE TABLE calls AS SELECT statement, undone(statement) AS state FROM statements WHERE prokind <> 'p';
SELECT count(*) > 1000, count(*) FILTER (WHERE state = 'ok') > 100 FROM calls;
-- No call may end in an internal error.
SELECT statement FROM calls WHERE state ~ '^XX' ORDER BY 1;

-- A procedure that commits cannot be called where errors are caught.  Each argument is followed by its error, if any.
-- The form that takes a flow's name hands its other arguments on.
\set VERBOSITY sqlstate
\set ECHO none
SELECT format('SELECT %L', position || ': ' || left(value, 30)), statement FROM statements
WHERE prokind = 'p' AND (first_type = 'etl.flow'::regtype OR position = 1) AND state_of('SELECT ' || value) = 'ok'
ORDER BY first_type::text, position, value COLLATE "C" \gexec
\set ECHO all
\set VERBOSITY default
SELECT status, count(*) FROM log GROUP BY 1 ORDER BY 1;
DROP TABLE log;

-- Every built-in function and operator name gets a trap ahead of it on the path.
CREATE SCHEMA trap;
CREATE TABLE facts (id int, name text, amount int);
INSERT INTO facts VALUES (1, 'a', 1), (1, 'b', 2), (2, 'a', 3);
DO $$
DECLARE
    o record;
BEGIN
    FOR o IN SELECT oprname, oprleft::regtype, oprright::regtype, oprresult::regtype, oid FROM pg_operator
             WHERE oprnamespace = 'pg_catalog'::regnamespace
               AND oprleft::regtype::text IN ('integer', 'bigint', 'text', 'jsonb', 'oid', 'name', 'boolean')
               AND oprright::regtype::text !~ '^any' LOOP
        EXECUTE format('CREATE FUNCTION trap.f%s(%s, %s) RETURNS %s LANGUAGE plpgsql AS ''BEGIN RAISE ''''trapped''''; END'';
                        CREATE OPERATOR trap.%s (FUNCTION = trap.f%1$s, LEFTARG = %2$s, RIGHTARG = %3$s)',
                       o.oid, o.oprleft, o.oprright, o.oprresult, o.oprname);
    END LOOP;
    FOR o IN SELECT proname, oidvectortypes(proargtypes) AS types FROM pg_proc
             WHERE pronamespace = 'pg_catalog'::regnamespace AND oidvectortypes(proargtypes) !~ 'internal|cstring|"any"'
               AND proname ~ '^(count|sum|min|max|format|now|clock_|record_|to_|json|array_|quote_|unnest|row_n|string_)' LOOP
        EXECUTE format('CREATE FUNCTION trap.%I(%s) RETURNS void LANGUAGE plpgsql AS ''BEGIN RAISE ''''trapped''''; END''',
                       o.proname, o.types);
    END LOOP;
END $$;
CREATE DOMAIN trap.text AS point;
CREATE DOMAIN trap.jsonb AS point;
CREATE DOMAIN trap.int8 AS point;
CREATE DOMAIN trap.timestamptz AS point;
CREATE TABLE trap.etl_rows ();
SET search_path = trap, public, pg_catalog;
SELECT note FROM etl.pivot_into('public.wide', 'facts', 'id', 'name', 'pg_catalog.sum(amount)', mode => 'upsert', key => 'id');
SELECT note FROM etl.pivot_into('wide', 'facts', 'id', 'name', 'amount', name_format => '{name}2', mode => 'upsert',
                                add_columns => true);
SELECT rows_out FROM etl.unpivot_into('public.long', 'wide', keep => 'id', mode => 'replace');
SELECT rows_out FROM etl.split_into('facts', ARRAY[etl.otherwise('public.rest')], mode => 'truncate');
CREATE TABLE public.keyed (id int PRIMARY KEY, amount int NOT NULL);
CALL etl.run_job(etl.flow(etl.step_source('wide'), etl.step_select('id, b AS amount'), etl.step_output('keyed', 'upsert')),
                 'public.log', rejects => 'public.bad');
SELECT etl.save('public.saved', etl.flow(etl.step_source('facts'), etl.step_distinct('id', 'amount'), etl.step_sort('id'),
                                         etl.step_output('rest')));
SELECT rows_out FROM etl.run_to(saved(), 'sort');
SELECT rows_out FROM etl.resume();
SELECT name FROM etl.flows ORDER BY 1;
RESET search_path;
SELECT * FROM wide ORDER BY id;
SELECT keyed, bad.data FROM keyed, bad;
