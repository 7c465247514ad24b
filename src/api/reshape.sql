-- Pivot, unpivot, split and load, each in one call.

CREATE FUNCTION etl.pivot(
    source text, row_keys text, names_from text, values_from text, extras text = NULL,
    names text[] = NULL, name_format text = NULL, fill text = NULL, unmatched text = 'error')
RETURNS SETOF record LANGUAGE c SUPPORT etl._rows_support AS 'MODULE_PATHNAME', 'etl_pivot';
COMMENT ON FUNCTION etl.pivot IS 'Turn rows into the columns of the caller''s column list';

CREATE FUNCTION etl.pivot_sql(
    source text, row_keys text, names_from text, values_from text, extras text = NULL,
    names text[] = NULL, name_format text = NULL, fill text = NULL, unmatched text = 'error')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'etl_pivot_sql';
COMMENT ON FUNCTION etl.pivot_sql IS 'The etl.pivot query with its column list filled in, for \gexec';

CREATE FUNCTION etl.unpivot(
    source text, columns text = NULL, pattern text = NULL, keep text = NULL, names_to text = 'name',
    values_to text = 'value', index_to text = NULL, nulls text = 'skip')
RETURNS SETOF record LANGUAGE c SUPPORT etl._rows_support AS 'MODULE_PATHNAME', 'etl_unpivot';
COMMENT ON FUNCTION etl.unpivot IS 'Turn columns into rows';

CREATE FUNCTION etl.unpivot_row(r record, value_type anyelement, columns text = NULL, nulls text = 'skip')
RETURNS TABLE (name text, value anyelement, index int)
LANGUAGE c STABLE PARALLEL SAFE ROWS 10 AS 'MODULE_PATHNAME', 'etl_unpivot_row';
COMMENT ON FUNCTION etl.unpivot_row IS 'Turn the columns of one row into rows, for LATERAL and triggers';

CREATE FUNCTION etl.split(
    source text, routes etl.route[], match text = 'first', on_null text = 'false', unmatched text = 'error')
RETURNS SETOF record LANGUAGE c SUPPORT etl._rows_support AS 'MODULE_PATHNAME', 'etl_split';
COMMENT ON FUNCTION etl.split IS 'Each row behind the name of the route that it takes; writes nothing';

-- These are PL/pgSQL because it keeps its plans, where an SQL function is
-- planned anew for every call.  Every name in them is qualified.

CREATE FUNCTION etl.pivot_into(
    target text, source text, row_keys text, names_from text, values_from text, extras text = NULL,
    names text[] = NULL, name_format text = NULL, fill text = NULL, unmatched text = 'error',
    mode text = 'append', key text = NULL, add_columns boolean = false)
RETURNS SETOF etl.report LANGUAGE plpgsql ROWS 3 AS $$
DECLARE
    flow etl.flow := etl.flow(
        etl.step_source(source),
        etl.step_pivot(row_keys, names_from, values_from, extras, names, name_format, fill, unmatched),
        etl.step_output(target, mode, key, add_columns => add_columns));
BEGIN
    RETURN QUERY SELECT * FROM etl.run(flow);
END $$;
COMMENT ON FUNCTION etl.pivot_into IS 'Turn rows into columns, and write them to a table';

CREATE FUNCTION etl.unpivot_into(
    target text, source text, columns text = NULL, pattern text = NULL, keep text = NULL,
    names_to text = 'name', values_to text = 'value', index_to text = NULL, nulls text = 'skip',
    mode text = 'append', key text = NULL)
RETURNS SETOF etl.report LANGUAGE plpgsql ROWS 3 AS $$
DECLARE
    flow etl.flow := etl.flow(
        etl.step_source(source),
        etl.step_unpivot(columns, pattern, keep, names_to, values_to, index_to, nulls),
        etl.step_output(target, mode, key));
BEGIN
    RETURN QUERY SELECT * FROM etl.run(flow);
END $$;
COMMENT ON FUNCTION etl.unpivot_into IS 'Turn columns into rows, and write them to a table';

CREATE FUNCTION etl.split_into(
    source text, routes etl.route[], match text = 'first', on_null text = 'false',
    unmatched text = 'error', mode text = 'append', key text = NULL)
RETURNS SETOF etl.report LANGUAGE plpgsql ROWS 5 AS $$
DECLARE
    flow etl.flow := etl.flow(
        etl.step_source(source),
        etl.step_split(routes, match, on_null, unmatched, mode => mode, key => key));
BEGIN
    RETURN QUERY SELECT * FROM etl.run(flow);
END $$;
COMMENT ON FUNCTION etl.split_into IS 'Write each row to the table of the route that it takes';

CREATE FUNCTION etl.load(
    target text, path text, format etl.format = etl.csv(), columns text = NULL,
    other_type regtype = NULL, unmatched text = 'error', missing text = 'error',
    file_column text = NULL, line_column text = NULL, order_by text = 'name', ledger text = NULL,
    mode text = 'append', key text = NULL, rejects text = NULL, max_rejects bigint = NULL,
    allow_no_files boolean = false)
RETURNS SETOF etl.report LANGUAGE plpgsql ROWS 2 AS $$
DECLARE
    flow etl.flow := etl.flow(
        etl.step_files(path, format, columns, other_type, unmatched, missing, file_column,
                       line_column, order_by, ledger, allow_no_files => allow_no_files),
        etl.step_output(target, mode, key));
BEGIN
    RETURN QUERY SELECT * FROM etl.run(flow, NULL, rejects, max_rejects);
END $$;
COMMENT ON FUNCTION etl.load IS 'Load the server files that match a pattern into a table';
