-- What the pivot, unpivot and split scripts share.
\set SHOW_CONTEXT never
\pset tuples_only on
\pset format unaligned
\pset null ∅

CREATE FUNCTION columns_of(relation regclass) RETURNS text
RETURN (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);

-- A query's columns, then its rows in the order of their text.
CREATE FUNCTION shown(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'CREATE TEMP TABLE shown AS ' || query;
    RETURN NEXT columns_of('shown');
    RETURN QUERY EXECUTE 'SELECT (whole.*)::text COLLATE "C" FROM shown whole ORDER BY 1';
    DROP TABLE shown;
END $$;

-- The number of rows that both queries give, which must be the same as text.
CREATE FUNCTION agreed(query text, oracle text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
    odd text;
BEGIN
    EXECUTE format($q$
        SELECT coalesce(sum(ours), 0), min(format('%%s: %%s times, not %%s', line, ours, theirs)) FILTER (WHERE ours <> theirs)
        FROM (SELECT line, count(*) FILTER (WHERE side) AS ours, count(*) FILTER (WHERE NOT side) AS theirs
              FROM (SELECT (whole.*)::text COLLATE "C", true FROM (%s) whole UNION ALL
                    SELECT (whole.*)::text, false FROM (%s) whole) lines (line, side)
              GROUP BY line) counts$q$, query, oracle) INTO total, odd;
    IF odd IS NOT NULL THEN
        RAISE 'the results differ in %', left(odd, 1000) USING DETAIL = query || E'\n' || oracle;
    END IF;
    RETURN total;
END $$;

-- Run a query, and show how that went.
CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) ' || query INTO plan;
    RETURN plan;
END $$;

CREATE FUNCTION plan_has(flow etl.flow, wanted text) RETURNS boolean
RETURN EXISTS (SELECT FROM etl.explain(flow) line WHERE strpos(line, wanted) > 0);

-- Until the end of the transaction, any table is worth this many workers.
CREATE PROCEDURE use_workers(workers int, leader_helps boolean = true) LANGUAGE sql AS $$
    SELECT set_config(name, setting, true)
    FROM (VALUES ('parallel_setup_cost', '0'), ('parallel_tuple_cost', '0'), ('min_parallel_table_scan_size', '0'),
                 ('max_parallel_workers_per_gather', workers::text),
                 ('parallel_leader_participation', leader_helps::text)) settings (name, setting)
$$;
