-- How fields become values.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/files.sql
\i :root/test/lib/random.sql
\set ECHO all

-- NULL.
SELECT read_text(E'k,t,n\n1,,\n2,"",""\n3, , \n4,NA,NA\n5,"NA"," n/a"\n6,NAN,0\n', 'k int, t text, n int',
                 etl.csv(null_values => '{NA,n/a,NULL}'));
CREATE DOMAIN required AS int NOT NULL CHECK (VALUE > 0);
SELECT read_text(E'k,n\n1,1\n2,\n3,0\n', 'k int, n required', rejects => true);

-- An error names the file, line, column and value.
SELECT read_text(E'k,Day\n1,2026-02-28\n2,2026-02-29\n', 'k int, day date');
SELECT read_text(E'code\nabcd\n', 'code varchar(3)');

-- One value under a format: the result, or the error's first line.
CREATE FUNCTION value(field text, type text, format etl.format = etl.csv()) RETURNS text LANGUAGE sql
AS $$ SELECT read_text(E'k\tv\n1\t' || field, 'k int, v ' || type, format) LIMIT 1 $$;

-- A comma in a number is never guessed at, and thousands marks must stand where they can.
SELECT read_text(E'v\n"1,234"\n', 'v numeric');
SELECT field, value(field, 'numeric', etl.csv(decimal_mark => ',')) FROM unnest(ARRAY[
    '12,50', '-1.234,5', '+1.234.567', '1 234,5', E'1\u00A0234,5', E'1\u202F234', '1''234,5', ',5', '1,5e3',
    'NaN', '1.5', '1.23', '0.123', '1234.567', '1.234 567', '1,234.5', '1,2,3', '.123']) field;
SELECT field, value(field, 'numeric', etl.csv(decimal_mark => '.'))
FROM unnest(ARRAY['1,234', '1,234.50', '12,34,567', '12,50', '1.234,5']) field;
SELECT type, value('1.234', type, etl.csv(decimal_mark => ','))
FROM unnest(ARRAY['int', 'real', 'float8', 'required', 'text']) type;
SELECT value('12,50', 'money'), value('12,50', 'money', etl.csv(decimal_mark => ',')),
       value('-$1,234.50', 'money', etl.csv(decimal_mark => '.'));

-- DateStyle has no say.
CREATE TABLE days AS SELECT unnest(ARRAY['2026-03-04', '2026/3/4', '20260304', '4 Mar 2026',
    'March 4, 2026', '04-MAR-2026', 'infinity', '03/04/2026', '13.04.2026', '260304', '04-Mar-26']) AS field;
SET DateStyle = 'ISO, MDY';
CREATE TABLE month_first AS SELECT field, value(field, 'date') FROM days;
TABLE month_first;
SET DateStyle = 'ISO, DMY';
SELECT field, value(field, 'date') FROM days EXCEPT TABLE month_first;
SET DateStyle = 'ISO, YMD';
SELECT field, value(field, 'date') FROM days EXCEPT TABLE month_first;
SELECT read_text(E'v\n03/04/2026\n', 'v date');

-- A date_format overlooks nothing, and serves dates and timestamps alike.
SELECT pattern, field, value(field, type, etl.csv(date_format => pattern)) FROM (VALUES
    ('DD/MM/YYYY', '03/04/2026', 'date'), ('MM/DD/YYYY', '3/4/2026', 'date'),
    ('DD.MM.YY', '03.04.26', 'date'), ('YYYY"年"MM"月"DD"日"', '2026年3月4日', 'date'),
    ('DD/MM/YYYY', '2026-04-03', 'date'), ('YYYY-DD-MM', '2026-03-04', 'date'),
    ('DD/MM/YYYY', '03/04/2026 10:30:15.5 PM', 'timestamp'),
    ('DD/MM/YYYY', '03/04/2026 10:30+02', 'timestamptz'),
    ('DD/MM/YYYY HH24:MI', '03/04/2026', 'date'),
    ('DD/MM/YYYY HH24:MI', '03/04/2026 22:30', 'timestamptz'),
    ('MM/DD/YYYY HH12:MI AM', '4/3/2026 12:30 AM', 'timestamp'),
    ('DD/MM/YYYY HH24:MI TZH:TZM', '03/04/2026 22:30 +05:30', 'timestamptz'),
    ('YYYYMMDDHH24MISS', '20260403223015', 'timestamp')) v (pattern, field, type);
SELECT field, left(value(field, 'date', etl.csv(date_format => 'DD/MM/YYYY')), 11)
FROM unnest(ARRAY['03/04', '03/04/2026x', '31/04/2026', '04/13/2026', '03/04/26', '00/04/2026',
                  '03/00/2026', '03/00/2026 10:11', '03/04/0000', '1/1/2026', '03.04.2026']) field;

-- The fast paths against the input functions: equal values, equal bytes and equal refusals.
SELECT setseed(0.25);
CREATE FUNCTION digits(count int) RETURNS text
RETURN (SELECT string_agg(floor(random() ^ 1.5 * 10)::text, '') FROM generate_series(1, count));
CREATE FUNCTION below(bound int, width int = 2) RETURNS text
RETURN lpad(floor(random() * bound)::text, width, '0');
CREATE TABLE samples (kind text, n serial, field text);
INSERT INTO samples (kind, field)
SELECT 'number', pick('', '', '-') || digits(1 + i % 20) || pick('', '.' || digits(1 + i / 20 % 12))
FROM generate_series(1, 2400) i
UNION ALL
SELECT 'number', sign || field FROM unnest('{"",-,+}'::text[]) sign, unnest(ARRAY['0', '0.0', '.', '.5', '5.',
    '1.2.3', '-', '32767', '32768', '32769', '2147483647', '2147483648', '2147483649', '999999999999999999',
    '9223372036854775807', '9223372036854775808', '9007199254740992', '9007199254740993', '9999.99',
    '9999.995', '10000', '0.001', '1e3', 'NaN', '1/', '1:']) field
UNION ALL
SELECT 'time', pick(below(10000, 4), '2026', '2024', '1900', '2000') || '-' || below(14) || '-' || below(33) ||
    pick('', pick(' ', 'T') || below(25) || ':' || below(61) || ':' || below(61) ||
             pick('', '.' || digits(1 + i % 8)) ||
             pick('', '', 'Z', '+' || below(17), '-' || below(17) || ':' || below(61)))
FROM generate_series(1, 3000) i
UNION ALL
SELECT 'time', unnest(ARRAY['0000-01-01', '0001-01-01', '9999-12-31 23:59:59.999999-15:59',
    '2026-03-29 02:30:00', '2026-10-25 02:30:00', '2026-01-01 00:00:00.', '2026-01-0x'])
UNION ALL
SELECT 'text', unnest(ARRAY['abc', 'abcd', 'ab   ', 'äöü', 'äöüß', 'a"b', 'a"bc']);

CREATE FUNCTION by_server(field text, type text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO expected VALUES (%L) RETURNING v::text || pg_column_size(v)', field) INTO field;
    RETURN field;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;
CREATE FUNCTION compare(kind text, type text, OUT loaded bigint, OUT differing text[]) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM read_text(E'n,v\n' || string_agg(n || ',' || field, E'\n'), 'n int, v ' || type, rejects => true)
    FROM samples s WHERE s.kind = compare.kind;
    EXECUTE format('CREATE TABLE expected (v %s)', type);
    EXECUTE $q$SELECT count(v), array_agg(field) FILTER (
                   WHERE v::text || pg_column_size(v) IS DISTINCT FROM by_server(field, $2))
               FROM samples LEFT JOIN got USING (n) WHERE kind = $1$q$ INTO loaded, differing USING kind, type;
    DROP TABLE expected;
END $$;
SET TimeZone = 'Europe/Berlin';
SELECT type, loaded > CASE kind WHEN 'text' THEN 3 ELSE 100 END, differing FROM (VALUES
    ('number', 'smallint'), ('number', 'int'), ('number', 'bigint'), ('number', 'float8'),
    ('number', 'numeric'), ('number', 'numeric(6,2)'), ('number', 'numeric(30,10)'), ('number', 'numeric(5)'),
    ('number', 'numeric(8,-2)'), ('number', 'numeric(40,20)'), ('time', 'date'), ('time', 'timestamp'),
    ('time', 'timestamp(2)'), ('time', 'timestamptz'), ('time', 'timestamptz(0)'),
    ('text', 'varchar(3)'), ('text', 'text')) v (kind, type), compare(kind, type);
SET TimeZone = 'UTC';

-- The same for the usual date formats, against the dates that were printed.
SELECT pattern, (SELECT count(*) FROM run_step(etl.step_files(
    file(E'n,d,s\n' || (SELECT string_agg(concat_ws(',', n, to_char(s, split_part(pattern, ' ', 1)), to_char(s, pattern)), E'\n')
                        FROM generate_series(0, 999) n, LATERAL (SELECT timestamp '2023-12-01' + n * interval '25:01:01') t (s))),
    etl.csv(date_format => pattern), 'n int, d date, s timestamp'), false) line
    WHERE CASE WHEN line LIKE '{%' THEN (
        SELECT r.d = r.s::date AND r.s = timestamp '2023-12-01' + r.n * interval '25:01:01'
        FROM json_to_record(line::json) AS r (n int, d date, s timestamp)) END)
FROM unnest(ARRAY['DD/MM/YYYY HH24:MI:SS', 'MM-DD-YYYY HH24:MI:SS', 'YYYY.MM.DD HH24:MI:SS',
                  'YYYY-DD-MM HH24:MI:SS', 'DD-Mon-YY HH12:MI:SS AM']) pattern;

-- The fast paths do run: only the exponent needs an input function.
CREATE TABLE typed (i int, n numeric(8,2), f float8, d date, s timestamptz, t varchar(9), b boolean);
SELECT length(file(E'i,n,f,d,s,t,b\n-1,2.5,0.1,2026-03-04,2026-03-04T10:30:00.5Z,"a""b",\n1,1e2,,04.03.2026,04.03.2026 10:30:00,,yes\n')) > 0;
SET client_min_messages = debug1;
SELECT count(*) FROM etl.load('typed', at('f.csv'), etl.csv(date_format => 'DD.MM.YYYY'));
RESET client_min_messages;
TABLE typed;

-- Booleans and UUIDs read as their input functions read them.
SELECT run_step(etl.step_files(file('b,u' || string_agg(format(E'\n%s,%s', b, u), '')), columns => 'b boolean, u uuid'), true)
FROM unnest('{t,FALSE,ye,On,of,0," t",o,10}'::text[],
            '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A1F,a0eebc999c0b4ef8bb6d6bb9bd380a11,
              a0ee-bc99-9c0b4ef8-bb6d-6bb9bd380a11,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1g,a0eebc99-9c0b-4ef8-bb6d_6bb9bd380a11}'::text[]) v (b, u);
SELECT run_step(etl.step_files(file(E'bt\non\n'), etl.fixed_width('{1,1}'), 'b boolean, t text'), true);

-- etl.describe_files suggests no type that would change a value.
SELECT etl.describe_files(file(
    E'i,big,huge,n,zip,plus,exp,negzero,b,d,s,z,mixed,us,bad day,none\n'
     '1,1,1,1,1,+1,1e3,-0,true,2026-03-04,2026-03-04,2026-03-04 10:30:00+01,2026-03-04 10:30:00,03/04/2026,2026-02-30,\n'
     '-2,2147483648,9223372036854775808,0.50,007,2,1,1,FALSE,,2026-03-04T10:30:00,,2026-03-04 10:30:00Z,,,\n'));
SELECT etl.describe_files(file(E'n;i;d;s;t\n1.234,5;1.000;03.04.2026;03.04.2026 10:30:00;1.5\n-;-;-;-;-\n'),
                          etl.csv(decimal_mark => ',', date_format => 'DD.MM.YYYY', null_values => '{-}'));
SELECT length(put('d1.csv', E'id,a\n1,1\n') || put('d2.csv', E'b,ID\nx,1.5\n')) > 0;
SELECT read(etl.step_files(at('d?.csv'), columns => etl.describe_files(at('d?.csv')), missing => 'null'));

CALL remove_folder();
