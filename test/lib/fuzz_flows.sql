-- Damage random flows, and pass them to each function that takes one.

CREATE TABLE outcomes (sqlstate text, message text, call text, flow jsonb, reads_files boolean);

-- The rows of "facts" in several layouts.
DO $$
DECLARE
    lines text := (SELECT E'k,g,v\n' || string_agg(format(E'%s,%s,%s\n', k, g, v), '') FROM facts);
BEGIN
    PERFORM put('plain_1.csv', lines), put('plain_2.csv', E'V,"g",k\r\n1,"订\n""",2'), put('plain_3.csv', ''),
            put('report.txt', E'Title\n\n' || replace(lines, ',', ';') || E'NA;NA;1.000\nTotal\n'),
            put('dated.txt', E'k|g|v\n1|31/01/2026|2\nx|32/01/2026|\n'),
            put('fixed.txt', (SELECT string_agg(format(E'%2s%-3s%2s\n', k, g, v), '') FROM facts));
    CALL shell('gzip < plain_1.csv > packed.gz && iconv -f UTF-8 -t UTF-16 plain_2.csv > wide.txt');
END $$;

CREATE FUNCTION random_files(name text) RETURNS jsonb
RETURN (SELECT etl.step_files(at(path), format, 'k int, g ' || g || ', v int', ledger => pick('ledger', NULL), name => name)
               #> '{steps,0}'
        FROM (VALUES ('plain*', etl.csv(), 'text'), ('packed.gz', etl.csv(',', skip => 0), 'text'),
                     ('report.txt', etl.csv(skip_footer => 1, null_values => '{NA}', decimal_mark => ','), 'text'),
                     ('dated.txt', etl.csv(date_format => 'DD/MM/YYYY'), 'date'),
                     ('wide.txt', etl.csv(encoding => 'UTF16'), 'text'),
                     ('fixed.txt', etl.fixed_width('{2, 3, 2}', header => false), 'text')) layouts (path, format, g)
        ORDER BY random() LIMIT 1);

CREATE FUNCTION random_name() RETURNS text
RETURN pick('k', 'g', 'v', 'w', '"K"', 'facts', 'dimension', 'facts.v', 'facts.*', '*', 'ctid', 'input', 'name',
            's' || currval('step_number') - floor(random() * 5) || pick('', '.k', '.v', '.*'));

CREATE FUNCTION random_expression(depth int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 OR random() < 0.3 THEN
        RETURN pick(random_name(), 'k', 'v', 'g', '1', '0', 'NULL', 'true', '''订''', '1.5', 'etl.param(''p'')', 'count(*)');
    END IF;
    RETURN format(pick('%s + %s', '%s / %s', '%s = %s', '%s > %s', '%s OR %s', '%s IS NULL', '(%s)::text', '(%s)::int', '%s || %s',
                       'ROW(%s, %s)', 'ARRAY[%s]', '(%s).k', '(%s).*', '(%s)[1]', 'coalesce(%s, %s)', 'to_json(%s)', '%s COLLATE "C"',
                       'sum(%s)', 'max(DISTINCT %s)', 'count(%s) FILTER (WHERE %s)', 'array_agg(%s ORDER BY %s)', 'grouping(%s)',
                       'mode() WITHIN GROUP (ORDER BY %s)', 'rank() OVER (PARTITION BY %s ORDER BY %s)', 'unnest(ARRAY[%s, %s])',
                       'CASE WHEN %s THEN %s END', '(SELECT %s)', '%s IN (SELECT %s FROM dimension)',
                       '(SELECT %s FROM dimension d WHERE %s LIMIT 1)', 'EXISTS (WITH c AS (SELECT %s) TABLE c UNION SELECT %s)',
                       '(SELECT max(%s) FROM facts)', '(SELECT 1 FROM facts f, LATERAL (SELECT %s) l LIMIT 1)'),
                  random_expression(depth - 1), random_expression(depth - 1));
END $$;

CREATE FUNCTION random_fragment() RETURNS text
RETURN format(pick('%s', '%s', random_name(), '%s AS v', '%s AS x, %s AS y', 'k, g, %s AS v', '%s, %s', '%s DESC', '(%s, %s) AS x',
                   'SELECT %s AS k, %s AS v, g FROM facts',
                   '%s ' || pick('(', ')', ',', ';', '.', '--', '/*', '''', '"', '$$', '$1', 'FROM', 'INTO', 'AS', 'DEFAULT',
                                 'UNION SELECT', 'FOR UPDATE', 'GROUP BY', 'OVER w', 'int', '{name}', '::') || ' %s', ''),
              random_expression(floor(random() * 4)::int), random_expression(1));

-- Where each value inside the document is.
CREATE FUNCTION paths(document jsonb) RETURNS TABLE (path text[], value jsonb)
BEGIN ATOMIC
    WITH RECURSIVE walk (path, value) AS (
        SELECT '{}'::text[], document
        UNION ALL
        SELECT path || key, inner_value FROM walk, LATERAL (
            SELECT * FROM jsonb_each(CASE jsonb_typeof(value) WHEN 'object' THEN value END)
            UNION ALL
            SELECT (n - 1)::text, e FROM jsonb_array_elements(CASE jsonb_typeof(value) WHEN 'array' THEN value END)
                                         WITH ORDINALITY a (e, n)) parts (key, inner_value))
    SELECT * FROM walk WHERE path <> '{}';
END;

CREATE FUNCTION damage(flow jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    anywhere text[] := (SELECT path FROM paths(flow) ORDER BY random() LIMIT 1);
    other jsonb := (SELECT value FROM paths(flow) ORDER BY random() LIMIT 1);
    step text[] := (SELECT path FROM paths(flow) WHERE jsonb_typeof(value) = 'object' ORDER BY random() LIMIT 1);
    fragment text[] := (SELECT path FROM paths(flow)
                        WHERE path[cardinality(path)] ~ 'condition|columns|keys|order_by|_from|_to|keep'
                        ORDER BY random() LIMIT 1);
BEGIN
    RETURN coalesce(CASE pick('drop', 'copy', 'insert', 'junk', 'add', 'add', 'fragment', 'fragment', 'fragment', 'fragment')
        WHEN 'drop' THEN flow #- anywhere
        WHEN 'copy' THEN jsonb_set(flow, anywhere, other)
        WHEN 'insert' THEN jsonb_insert(flow, '{steps,1}', flow #> step)
        WHEN 'junk' THEN jsonb_set(flow, anywhere, pick('null', 'true', '-1', '1e30', '""', '[]', '{}', '[null]', '[[]]')::jsonb)
        WHEN 'add' THEN jsonb_set(flow, step || pick('source', 'condition', 'keys', 'columns', 'mapping', 'extras', 'fill', 'key',
                                                     'name', 'name_format', 'pattern', 'index_to', 'order_by'),
                                  to_jsonb(random_fragment()))
        ELSE jsonb_set(flow, fragment, to_jsonb(random_fragment())) END, flow);
END $$;

CREATE FUNCTION random_type() RETURNS text
RETURN pick('int', 'text', 'numeric(3,1)', 'float8', 'money', 'date', 'timestamptz(0)', 'boolean', 'char(1)', 'name', 'bytea',
            'int[]', 'jsonb', 'facts', 'etl.flow', 'regclass', 'serial', 'record', 'void', 'unknown', 'cstring', 'internal',
            'anyelement', 'pg_node_tree', 'text COLLATE "C"', 'int NOT NULL', 'SETOF int', 'nothing', '');

-- Give one option of the first step, which reads files, or of its format a value that is nearly right.
CREATE FUNCTION damage_files(flow jsonb) RETURNS jsonb
RETURN (SELECT jsonb_set(flow, '{steps,0}'::text[] || string_to_array(option, '.'), value) FROM (VALUES
    ('path', to_jsonb(at(pick('*', '*.txt', 'plain_[23].csv', 'plain_3.csv', '', '[', '\', repeat('x', 5000))))),
    ('columns', to_jsonb(format(pick('k %s, g %s, v %s', 'v %s, k %s', 'k %s, K %s', 'k, g %s, v, w %s', '%s'),
                                random_type(), random_type(), random_type()))),
    ('columns', pick('null', to_jsonb(random_fragment())::text)::jsonb),
    ('other_type', to_jsonb(random_type())),
    (pick('unmatched', 'missing', 'order_by'), to_jsonb(pick('skip', 'null', 'modified', 'error'))),
    (pick('file_column', 'line_column', 'ledger'), to_jsonb(random_name())),
    ('format.kind', to_jsonb(pick('csv', 'fixed_width'))),
    ('format.' || pick('delimiter', 'quote', 'decimal_mark'),
     to_jsonb(pick(',', ';', '.', '"', '', ' ', E'\n', '\t', 'a', '1', '订', ',,', repeat(',', 99)))),
    ('format.header', to_jsonb(random() < 0.5)),
    ('format.' || pick('skip', 'skip_footer'), pick('0', '1', '2', '25', '-1', '0.5', '2147483647', '2147483648')::jsonb),
    ('format.widths', pick('[1]', '[1, 1, 1]', '[3, 9, 9, 9]', '[0]', '[2147483647, 2147483647, 1]', '[1, null]', '["1"]')::jsonb),
    ('format.encoding', to_jsonb(pick('UTF16', 'UTF-16BE', 'UTF-32', 'UTF-7', 'LATIN1', 'SJIS', 'GB18030', 'SQL_ASCII', 'IBM037',
                                      'MULE_INTERNAL', 'UTF8//IGNORE', ''))),
    ('format.null_values', pick('[""]', '["1", "a", "k"]', '[null]', '[1]', '"a"')::jsonb),
    ('format.date_format', to_jsonb(pick('YY', 'YYYY', 'DD/MM/', 'IYYY-', '"', '') || pick('YYYY', 'MMYY', ' HH24 TZ', 'FMYY\', '订')))
) choices (option, value) ORDER BY random() LIMIT 1);

CREATE FUNCTION try(call text, flow jsonb) RETURNS outcomes LANGUAGE plpgsql AS $$
DECLARE
    reads_files boolean := flow #> '{steps,0}' ? 'path';
BEGIN
    EXECUTE format('SELECT count(r) FROM etl.%s r', call)
    USING flow::etl.flow, '{"p": 1}'::jsonb,
          (SELECT value #>> '{}' FROM paths(flow) WHERE path[cardinality(path)] = 'name' ORDER BY random() LIMIT 1);
    IF call LIKE 'run_to%' THEN
        PERFORM etl.resume();
    END IF;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN RETURN ('00000', NULL, call, NULL, reads_files)::outcomes;
    WHEN OTHERS THEN RETURN (SQLSTATE, SQLERRM, call, CASE WHEN SQLSTATE LIKE 'XX%' THEN flow END, reads_files)::outcomes;
END $$;

CREATE PROCEDURE fuzz(rounds int) LANGUAGE plpgsql AS $$
DECLARE
    sound jsonb;
BEGIN
    FOR round IN 1..rounds LOOP
        sound := finish(start_draft(), random_kinds(1 + round % 3));
        DELETE FROM expectations;
        INSERT INTO outcomes
        SELECT outcome.* FROM generate_series(1, 40) n, try(
            pick('run($1, $2)', 'run($1, $2, ''bad'')', 'run($1, $2, count_all => true)', 'preview($1, $3, 5, $2)',
                 'sql($1, $3, $2)', 'explain($1, $2)', 'diagram(etl.flow($1))', 'run_to($1, $3, $2)'),
            CASE WHEN n % 4 = 0 THEN damage(damage(sound)) ELSE damage(sound) END) outcome;
        IF round % 2 = 0 THEN
            sound := jsonb_set(sound, '{steps,0}', random_files(sound #>> '{steps,0,name}'));
            INSERT INTO outcomes
            SELECT outcome.* FROM generate_series(1, 40) n, try(
                pick('run($1, $2)', 'run($1, $2, ''bad'')', 'run($1, $2, ''bad'')', 'preview($1, $3, 5, $2)', 'explain($1, $2)',
                     'run_to($1, $3, $2)', 'describe_files($1 #>> ''{steps,0,path}'', $1 #> ''{steps,0,format}'')',
                     pick('sql($1, $3, $2)', '_pending_files($1)', '_job_columns($1)')),
                CASE n % 4 WHEN 0 THEN damage(sound) WHEN 1 THEN damage_files(damage_files(damage_files(sound)))
                           ELSE damage_files(sound) END) outcome;
        END IF;
        COMMIT;
    END LOOP;
END $$;
