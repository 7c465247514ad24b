-- Random tables and settings, against plain SQL.  A failure names its seed.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\i :root/test/lib/random.sql
\set ECHO all

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE DOMAIN code AS varchar(20) CHECK (VALUE <> 'x');

-- Each type, as an expression over a whole number.  Floats add exactly, and equal values look alike.
CREATE TABLE kinds (expression text, reductions text[]);
INSERT INTO kinds VALUES
    ('(%s)::smallint', '{sum,avg,min,max}'), ('(%s - 5) * 400000', '{sum,avg,min,max}'),
    ('(%s - 5) * 1000000000000001', '{sum,avg,min,max}'), ('(%s / 8.0)::numeric(9,3)', '{sum,avg,min,max}'),
    ('round(%s * 1.0000001, %1$s %% 24) + 10::numeric ^ (%1$s %% 41)', '{sum,avg,min,max}'),
    ('(%s / 4.0)::float4', '{sum,avg,min,max}'), ('(%s / 4.0)::float8', '{sum,avg,min,max}'),
    ('%s * interval ''1 s''', '{sum,avg,min,max}'), ('(%s)::money', '{sum,min,max}'),
    ('date ''2000-01-01'' + %s', '{min,max}'), ('to_timestamp(%s)', '{min,max}'), ('''k'' || %s', '{min,max}'),
    ('repeat(md5((%s)::text), %1$s %% 6)', '{min,max}'), ('(''c'' || %s)::char(7)', '{min,max}'),
    ('(''d'' || %s)::code', '{min,max}'), ('(enum_range(NULL::mood))[1 + %s %% 3]', '{min,max}'),
    ('ARRAY[%s, 1]', '{min,max}'), ('md5((%s)::text)::uuid', '{}'), ('%s %% 2 = 0', '{}'),
    ('jsonb_build_object(''a'', %s)', '{}'), ('(%s)::bit(13)', '{}'), ('int4send(%s)', '{}');

CREATE FUNCTION any_kind() RETURNS kinds RETURN (SELECT kinds FROM kinds ORDER BY random() LIMIT 1);

-- A column of that kind with so many distinct values, and a random share of NULLs.
CREATE FUNCTION filled(kind kinds, distinct_values int, number text) RETURNS text
RETURN format('CASE WHEN random() >= %s THEN %s END', pick('0', '0', '0.1', '0.6'),
              format(kind.expression, format('(%s %% %s)', number, distinct_values)));

CREATE PROCEDURE make_facts(columns text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE facts AS SELECT n, %s FROM (
                        SELECT n, (random() * 1e6)::int i, (random() * 1e6)::int j, (random() * 1e6)::int k
                        FROM generate_series(1, %s) n) numbers ORDER BY %s',
                   columns, pick('1', '40', '1100', '2500'), pick('1', '2', '3 DESC', 'random()'));
    ANALYZE facts;
    PERFORM set_config('work_mem', pick('64kB', '64kB', '4MB'), true);
END $$;

CREATE FUNCTION pivot_case() RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    value kinds := any_kind();
    how text := pick(VARIADIC value.reductions || '{count}');
    call text := pick(how || '(v)', how || '(v)', how || '(v)', how || '(DISTINCT v)');
    keys text := pick('a', 'a, b', 'a, b', 'n');
    extras text := pick(NULL, call || ' AS total');
    flow etl.flow := etl.flow(etl.step_source('facts'), etl.step_pivot(keys, 'name', call, extras), etl.step_output('wide'));
    cells text;
    note text;
BEGIN
    CALL make_facts(format('%s a, %s b, %s AS name, %s v', filled(any_kind(), pick('3', '2000')::int, 'i'),
                           filled(any_kind(), 3, 'n'), filled(any_kind(), pick('1', '4', '12')::int, 'j'), filled(value, 2000, 'k')));
    SELECT string_agg(format('%s FILTER (WHERE name IS NOT DISTINCT FROM (SELECT name FROM facts WHERE n = %s))', call, n),
                      ', ' ORDER BY name)
    INTO cells FROM (SELECT name, min(n) n FROM facts GROUP BY name) names;
    SELECT r.note INTO note FROM etl.run(flow) r WHERE kind = 'pivot';
    PERFORM agreed('TABLE wide', format('SELECT %s FROM facts GROUP BY %s', concat_ws(', ', keys, cells, extras), keys)),
            agreed(etl.pivot_sql('facts', keys, 'name', call, extras), 'TABLE wide');

    -- The aggregates fill the same cells.
    EXECUTE format('CREATE TABLE shape (LIKE wide); ALTER TABLE shape DROP %s',
                   replace(concat_ws(', ', keys, substring(extras FROM 'total')), ', ', ', DROP '));
    IF call !~ 'DISTINCT' THEN
        PERFORM agreed(format('SELECT %s, (p).* FROM (SELECT %1$s, etl.pivot_agg(NULL::shape, name, v, %L) p FROM facts GROUP BY %1$s) g',
                              keys, how),
                       format('SELECT %s, %s FROM facts GROUP BY %1$s', keys, cells));
    END IF;
    PERFORM agreed(format('SELECT b, etl.pivot_jsonb(n %% 50, v, %L) FROM facts GROUP BY b %s', how,
                          CASE WHEN (SELECT count(*) FROM facts) % 2 = 0 THEN 'HAVING every(true)' END),
                   format('SELECT b, jsonb_object_agg(k, v) FROM (SELECT b, n %% 50 k, %s(v) v FROM facts GROUP BY 1, 2) g GROUP BY b', how));
    DROP TABLE shape;
    RETURN ARRAY[note] || ARRAY(SELECT substring(line FROM 'Cells: .*|etl partial pivot|Read: a page at a time') FROM etl.explain(flow) line);
END $$;

CREATE FUNCTION unpivot_case() RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    value kinds := any_kind();
    nulls text := pick('skip', 'keep', 'one');
    long text := $q$SELECT a, name, value, i FROM facts LEFT JOIN LATERAL (
                        SELECT * FROM (VALUES ('x', x, 0), ('y', y, 1), ('z', z, 2)) v (name, value, i) WHERE %L OR value IS NOT NULL) v ON true
                    WHERE %L OR name IS NOT NULL$q$;
    report etl.report;
BEGIN
    CALL make_facts(format('%s a, %s x, %s y, %s z', filled(any_kind(), 50, 'i'), filled(value, 2000, 'i'),
                           filled(value, 2000, 'j'), filled(value, 2000, 'k')));
    SELECT * INTO report FROM etl.unpivot_into('wide', 'facts', 'x, y, z', keep => 'a', index_to => 'i', nulls => nulls) WHERE kind = 'unpivot';
    ASSERT report.rows_out = agreed('TABLE wide', format(long, nulls = 'keep', nulls = 'one'));
    ASSERT report.rows_out + report.rows_skipped = 3 * (SELECT count(*) FROM facts);
    PERFORM agreed(format('SELECT a, u.* FROM facts f, etl.unpivot_row(f, x, ''x, y, z'', %L) u', nulls), 'TABLE wide');
    RETURN ARRAY[nulls];
END $$;

-- unpivot(pivot(x)) is x, less its NULL values.
CREATE FUNCTION round_trip_case() RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    note text;
BEGIN
    CALL make_facts(format('n / 3 AS id, n %% 80 AS name, %s v', filled(any_kind(), 2000, 'k')));
    SELECT r.note INTO note FROM etl.run(etl.flow(
        etl.step_source('facts'), etl.step_pivot('id', 'name', 'v', name_format => 'c{name}'),
        etl.step_unpivot(pattern => '^c(\d+)$', names_to => 'name int'), etl.step_output('wide'))) r WHERE kind = 'pivot';
    PERFORM agreed('TABLE wide', 'SELECT id, name, v FROM facts WHERE v IS NOT NULL');
    RETURN ARRAY[note];
END $$;

CREATE FUNCTION split_case() RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    value kinds := any_kind();
    match text := pick('first', 'all');
    conditions text[] := ARRAY(SELECT format('v %s (%s)', pick('<', '<=', '=', '>=', '>', '<>'), format(value.expression, (random() * 30)::int))
                                      || pick('', '', ' AND n > 20', ' OR v IS NULL') FROM generate_series(1, 3));
    taken text := 'false';
BEGIN
    CALL make_facts(format('%s a, %s v', filled(any_kind(), 50, 'i'), filled(value, 30, 'k')));
    PERFORM etl.split_into('facts', ARRAY(SELECT etl.route(conditions[i], 'route_' || i) FROM generate_series(1, 3) i)
                                    || etl.otherwise('wide'), match);
    FOR i IN 1..3 LOOP
        PERFORM agreed('TABLE route_' || i, format('SELECT * FROM facts WHERE (%s) AND (%L OR (%s) IS NOT TRUE)',
                                                   conditions[i], match = 'all', taken));
        taken := taken || ' OR ' || conditions[i];
    END LOOP;
    PERFORM agreed('TABLE wide', format('SELECT * FROM facts WHERE (%s) IS NOT TRUE', taken));
    DROP TABLE route_1, route_2, route_3;
    RETURN ARRAY[match];
END $$;

-- Runs a case once for each seed, and returns what the runs say that they covered.
CREATE FUNCTION covered(test regproc, seeds int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    paths text[];
    taken text[];
    detail text;
BEGIN
    FOR seed IN 1..seeds LOOP
        PERFORM setseed(1.0 / seed);
        CALL use_workers(CASE WHEN seed % 4 = 0 THEN 2 ELSE 0 END, leader_helps => seed % 8 = 0);
        BEGIN
            EXECUTE format('SELECT %s()', test) INTO taken;
        EXCEPTION WHEN OTHERS OR assert_failure THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
            RAISE 'seed %: %', seed, SQLERRM USING DETAIL = detail;
        END;
        paths := paths || taken;
        DROP TABLE facts, wide;
    END LOOP;
    RETURN QUERY SELECT DISTINCT path FROM unnest(paths) path WHERE path IS NOT NULL ORDER BY 1;
END $$;

SET jit = off;
SELECT covered('pivot_case', 48);
SELECT covered('unpivot_case', 16);
SELECT covered('round_trip_case', 16);
SELECT covered('split_case', 16);
