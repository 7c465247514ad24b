-- Reading files.  docs/files.md describes the arguments.
CREATE DOMAIN etl.format AS jsonb;
COMMENT ON DOMAIN etl.format IS 'How a file is written; build it with etl.csv or etl.fixed_width';

CREATE FUNCTION etl.csv(
    delimiter text = NULL, quote text = '"', header boolean = true, skip int = NULL,
    skip_footer int = 0, encoding text = 'UTF8', null_values text[] = NULL,
    decimal_mark text = NULL, date_format text = NULL)
RETURNS etl.format
LANGUAGE sql STABLE PARALLEL SAFE
RETURN jsonb_strip_nulls(jsonb_build_object(
    'kind', 'csv', 'delimiter', delimiter, 'quote', coalesce(quote, ''), 'header', header,
    'skip', skip, 'skip_footer', skip_footer, 'encoding', encoding, 'null_values', null_values,
    'decimal_mark', decimal_mark, 'date_format', date_format));
COMMENT ON FUNCTION etl.csv IS 'The format of a file whose fields have a delimiter between them';

CREATE FUNCTION etl.fixed_width(
    widths int[], header boolean = true, skip int = NULL,
    skip_footer int = 0, encoding text = 'UTF8', null_values text[] = NULL,
    decimal_mark text = NULL, date_format text = NULL)
RETURNS etl.format
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (etl.csv(NULL, NULL, header, skip, skip_footer, encoding, null_values, decimal_mark,
                date_format)::jsonb - 'quote'::text)
    || jsonb_build_object('kind', 'fixed_width', 'widths', widths);
COMMENT ON FUNCTION etl.fixed_width IS 'The format of a file whose fields have fixed widths, in characters';

CREATE FUNCTION etl.step_files(
    path text, format etl.format = etl.csv(), columns text = NULL, other_type regtype = NULL,
    unmatched text = 'error', missing text = 'error', file_column text = NULL,
    line_column text = NULL, order_by text = 'name', ledger text = NULL, name text = NULL,
    allow_no_files boolean = false)
RETURNS etl.flow
LANGUAGE sql STABLE PARALLEL SAFE
RETURN etl._step('files', 'name', name,
    'path', path, 'format', format, 'columns', columns,
    'other_type', (pg_identify_object('pg_catalog.pg_type'::regclass, other_type, 0)).identity,
    'unmatched', unmatched, 'missing', missing, 'file_column', file_column,
    'line_column', line_column, 'order_by', order_by, 'ledger', ledger,
    'allow_no_files', allow_no_files);
COMMENT ON FUNCTION etl.step_files IS 'A step that reads the server files that match a pattern';

CREATE FUNCTION etl.list_files(path text)
RETURNS TABLE (path text, size bigint, modified timestamptz)
LANGUAGE c VOLATILE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'etl_list_files';
COMMENT ON FUNCTION etl.list_files IS 'The server files that match a pattern, by name';

-- Trying a date format takes a subtransaction, which parallel mode forbids.
CREATE FUNCTION etl.describe_files(path text, format etl.format = etl.csv())
RETURNS text
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
AS 'MODULE_PATHNAME', 'etl_describe_files';
COMMENT ON FUNCTION etl.describe_files IS 'A "columns" argument for these files that changes none of their values';
