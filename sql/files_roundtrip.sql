-- Whatever is written is read back, wherever the edge of a buffer falls.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/files.sql
\i :root/test/lib/random.sql
\set ECHO all

SELECT setseed(0.5);
CREATE FUNCTION noise() RETURNS text
RETURN CASE WHEN random() > 0.1 THEN array_to_string(ARRAY(
    SELECT pick('a', 'word', ' ', ',', ';', '|', E'\t', '"', '""', E'\n', E'\r', E'\r\n', '\.', 'é', '订', '😀')
    FROM generate_series(1, floor(random() * 7)::int)), '') END;

-- Quotes where they are needed, and now and then where they are not.
CREATE FUNCTION field(value text, delimiter text) RETURNS text
RETURN CASE WHEN value IS NULL THEN ''
            WHEN value ~ '^$|^ *"|[\r\n]' OR strpos(value, left(delimiter, 1)) > 0 OR random() < 0.2
            THEN '"' || replace(value, '"', '""') || '"'
            ELSE value END;

CREATE TABLE written AS SELECT n, noise() AS a, noise() AS b FROM generate_series(1, 12000) n;
CREATE FUNCTION differences(wanted regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    result bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM ((TABLE got EXCEPT ALL TABLE %1$s) UNION ALL
                                          (TABLE %1$s EXCEPT ALL TABLE got)) d', wanted) INTO result;
    RETURN result;
END $$;

CREATE FUNCTION round_trip(delimiter text, format etl.format) RETURNS bigint LANGUAGE sql AS $$
    SELECT run_step(etl.step_files(file(concat_ws(delimiter, 'n', 'a', 'b') || string_agg(
        pick(E'\n', E'\r', E'\r\n', E'\n\n') || concat_ws(delimiter, n, field(a, delimiter), field(b, delimiter)),
        '')), format, 'n int, a, b'), false)
    FROM written;
    SELECT differences('written');
$$;
SELECT round_trip(delimiter, etl.csv()) FROM unnest(ARRAY[',', ';', '|', E'\t']) delimiter;
SELECT round_trip(delimiter, etl.csv(delimiter)) FROM unnest(ARRAY[' ', '||', '订']) delimiter;

-- What COPY writes, plain and compressed.
SELECT at('copy.csv') AS path \gset
COPY written TO :'path' (FORMAT csv, HEADER);
CALL shell('gzip -c copy.csv > copy.csv.gz && iconv -f UTF-8 -t UTF-16 copy.csv > wide.csv');
SELECT name, (SELECT count(*) FROM run_step(etl.step_files(at(name), etl.csv(encoding => encoding), 'n int, a, b'), false)),
       differences('written')
FROM (VALUES ('copy.csv', 'UTF8'), ('copy.csv.gz', 'UTF8'), ('wide.csv', 'UTF16')) v (name, encoding);

-- The file is read 65,536 bytes at a time.  A first row of growing length moves
-- that edge over every byte of the rows and the footer after it.
CREATE FUNCTION at_edge(shift int, encoding text, format etl.format) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(format('%s:%s:%s:%s', line, n, to_json(a), to_json(b)), ' ')
    FROM etl.rows(etl.step_files(
        put_bytes('edge.csv', convert_to(E'n,a,b\n0,,' || repeat('x', 65536 - 8 - shift) ||
            E'\r\n1,"a""\r\n""",😀订\r2, "é" ,\r\n\r\n3,5" pipe,""\r\n\r\n"End\r\n', encoding)),
        format, 'n int, a, b', line_column => 'line')) AS t (n int, a text, b text, line bigint)
    WHERE n > 0
$$;
SELECT at_edge(shift, encoding, etl.csv(encoding => encoding, skip_footer => 1)), count(*)
FROM generate_series(0, 79) shift, unnest('{UTF8,GB18030}'::text[]) encoding GROUP BY 1;

-- A record far longer than the buffer.
SELECT count(*) FROM read_text(E'n,a\n1,"' || repeat(E'x""\n', 500000) || E'"\n2,y\n');
SELECT n, a = repeat(E'x"\n', 500000) FROM got;

-- Records that only together pass the limit, right below a header that leaves its search open.
CALL shell($$(echo n,a; for n in 1 2 3; do printf $n,; head -c 23000000 /dev/zero | tr '\0' x; echo; done) > long.csv$$);
SELECT n, length(a) FROM etl.rows(etl.step_files(at('long.csv'), columns => 'n int, b', other_type => 'text', missing => 'null')) AS t (n int, a text);

-- Bad rows anywhere in a batch cost no good one.
CREATE TABLE mixed AS SELECT n, n % 97 < 2 OR n BETWEEN 1000 AND 1600 AS is_bad FROM generate_series(1, 20000) n;
SELECT line FROM read_text(
    (SELECT E'n,wide,v\n' || string_agg(n || ',w,' || CASE WHEN is_bad THEN pick('x', '1,2', '"1"2') ELSE n::text END, E'\n')
     FROM mixed), 'n int, wide char(3000), v int', rejects => true) line WHERE line LIKE '% in = %';
SELECT is_bad, count(*), count(*) FILTER (WHERE got.v = n AND got.wide = 'w') AS loaded,
       count(*) FILTER (WHERE bad.data ->> 'n' = n::text) AS rejected
FROM mixed LEFT JOIN got USING (n) LEFT JOIN bad ON bad.line = n + 1 GROUP BY 1 ORDER BY 1;

CALL remove_folder();
