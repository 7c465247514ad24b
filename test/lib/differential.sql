-- Writes the same rows through INSERT and through etl, and compares all that
-- the tables of schema "lab" hold afterwards.  Needs test/lib/output.sql.

-- Run for a trigger, it records the firing and the rows that it was shown.
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    seen text;
BEGIN
    IF TG_LEVEL = 'ROW' THEN
        seen := to_jsonb(NEW);
    ELSIF TG_NARGS > 0 THEN
        SELECT jsonb_agg(fresh) INTO seen FROM fresh;
    END IF;
    INSERT INTO lab.audit SELECT count(*), concat_ws(' ', TG_WHEN, TG_LEVEL, TG_TABLE_NAME, seen) FROM lab.audit;
    RETURN NEW;
END $$;

-- Every row by the table that stores it, and what each index finds.
CREATE FUNCTION contents(with_audit boolean) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    part text[];
    result text[] := '{}';
BEGIN
    FOR relation IN SELECT oid FROM pg_class WHERE relnamespace = 'lab'::regnamespace AND relkind = 'r'
                    AND relname <> 'bad' AND (with_audit OR relname <> 'audit') ORDER BY relname LOOP
        EXECUTE format('SELECT array_agg(%L || (r.*)::text ORDER BY (r.*)::text) FROM ONLY %s r', relation, relation)
        INTO part;
        result := result || part;
    END LOOP;
    PERFORM bt_index_check(c.oid, true) FROM pg_class c JOIN pg_am a ON a.oid = c.relam
    WHERE relnamespace = 'lab'::regnamespace AND relkind = 'i' AND amname = 'btree';
    RETURN result;
END $$;

CREATE TYPE outcome AS (path text, state text, rejected text[], contents text[], rows text[]);

-- One way of writing, on fresh tables; it is undone afterwards.
CREATE FUNCTION try(setup text, source text, way text, who text, batch_size int = NULL) RETURNS outcome LANGUAGE plpgsql AS $$
DECLARE
    result outcome;
    columns text;
    flow etl.flow := copy_flow(source, 'lab.t', batch_size => batch_size);
    rejects text := CASE WHEN way = 'rejects' THEN 'lab.bad' END;
    total bigint;
BEGIN
    CREATE SCHEMA lab;
    GRANT ALL ON SCHEMA lab TO PUBLIC;
    SET LOCAL search_path = lab, public;
    CREATE TABLE audit (n bigint, event text);
    EXECUTE setup;
    EXECUTE 'CREATE TEMP VIEW source AS ' || source;
    SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) INTO columns
    FROM pg_attribute WHERE attrelid = 'source'::regclass;
    SELECT count(*) INTO total FROM source;

    PERFORM set_config('role', who, true);
    IF way = 'insert' THEN
        result.state := state_of(format('INSERT INTO t (%s) %s', columns, source));
    ELSIF way = 'row by row' THEN
        SELECT 'ok', array_agg(state ORDER BY state) FILTER (WHERE state <> 'ok') INTO result.state, result.rejected
        FROM generate_series(0, total - 1) AS i,
             state_of(format('INSERT INTO t (%s) SELECT * FROM (%s) s OFFSET %s LIMIT 1', columns, source, i)) AS state;
    ELSE
        BEGIN
            result.path := paths(flow, rejects);
        EXCEPTION WHEN OTHERS THEN
            result.path := 'refused';
        END;
        result.state := run_state(flow, rejects);
    END IF;
    RESET role;
    IF result.state = 'ok' THEN
        result.state := replace(state_of('SET CONSTRAINTS ALL IMMEDIATE'), '2', 'at commit 2');
    END IF;
    IF to_regclass('bad') IS NOT NULL THEN
        EXECUTE 'SELECT array_agg(sqlstate ORDER BY sqlstate) FROM bad' INTO result.rejected;
    END IF;
    result.contents := contents(true);
    result.rows := contents(false);
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN result;
END $$;

-- With rejects, a load that INSERT takes must be that INSERT.  One that it
-- refuses for a row's fault must equal a loop of one-row INSERTs.
CREATE FUNCTION compare(setup text, source text, who text = 'none', batches_under_rejects int = NULL)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    expected outcome := try(setup, source, 'insert', who);
    got outcome;
    way text;
    paths text[];
BEGIN
    RETURN NEXT format('INSERT: %s, %s rows', expected.state, cardinality(expected.contents));
    FOREACH way IN ARRAY '{etl, small batches, rejects}'::text[] LOOP
        got := try(setup, source, way, who,
                   CASE way WHEN 'small batches' THEN 2 WHEN 'rejects' THEN batches_under_rejects END);
        paths := paths || got.path;
        IF way = 'rejects' AND expected.state ~ '^(2[123]|44|P0001)' THEN
            expected := try(setup, source, 'row by row', who);
            expected.contents := expected.rows;
            got.contents := got.rows;
            RETURN NEXT format('rejected: %s, %s rows', expected.rejected, cardinality(expected.rows));
        END IF;
        IF (got.state, got.rejected, got.contents) IS DISTINCT FROM
           (expected.state, expected.rejected, expected.contents) THEN
            RETURN NEXT format('MISMATCH in %s: %s %s %s', way, got.state, got.rejected,
                               (ARRAY(SELECT unnest(got.contents) EXCEPT ALL SELECT unnest(expected.contents)))[:3]);
        END IF;
    END LOOP;
    RETURN NEXT 'path: ' || paths[1] || coalesce('; with rejects: ' || nullif(paths[3], paths[1]), '');
END $$;
