-- Sums and averages have the digits that the server gives them.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/reshape.sql
\set ECHO all

CREATE TABLE terms (name text, position int, term numeric);
INSERT INTO terms
SELECT name, position, term
FROM (VALUES ('mixed scales', '{1,0.10,2.000,-3.1}'::numeric[]),
             ('cancels', '{1.50,-1.5}'),
             ('nulls', '{NULL,NULL}'),
             ('nan', '{1,NaN,2}'),
             ('infinity', '{1,Infinity,1e50}'),
             ('minus infinity', '{-Infinity,0.1}'),
             ('both infinities', '{Infinity,1,-Infinity}'),
             ('fine', '{1,1e-18,1e-19,1e-31,1e-32,1e-40}'),
             ('far apart', '{1e30,1e-30,-1e30}'),
             ('huge', '{1e100,1,-1e100}'),
             ('scaled zero', ARRAY[round(0, 50), 1])) cases (name, list),
     unnest(list) WITH ORDINALITY terms (term, position);

-- Up to, across and back over each limit of the sum's representations.
INSERT INTO terms
SELECT format('%s * %s / 10^%s', sign, edge, scale), position, sign * term * ('1e-' || scale)::numeric
FROM unnest(ARRAY[2 ^ 57::numeric, 2 ^ 58::numeric, 2 ^ 63::numeric, 2 ^ 64::numeric, 1e18, 1e36, 1e37, 1e38,
                  2 ^ 127::numeric, 2 ^ 128::numeric]) e, trunc(e) edge,
     unnest('{1,-1}'::int[]) sign, unnest('{0,1,4,18,19}'::int[]) scale,
     unnest(ARRAY[edge - 1, 1, 1, edge, edge, -edge, -edge, -edge, 0.5]) WITH ORDINALITY terms (term, position);

-- Every running total is a cell of its own.
CREATE TABLE runs AS
SELECT a.name, a.position AS upto, b.position, b.term FROM terms a JOIN terms b ON a.name = b.name AND b.position <= a.position;

CREATE FUNCTION sums_agree(value text, condition text = 'true') RETURNS bigint
RETURN agreed(etl.pivot_sql('SELECT * FROM runs WHERE ' || condition, 'name, upto', '1', format('sum(%s), avg(%1$s)', value)),
              format('SELECT name, upto, sum(%s), avg(%1$s) FROM runs WHERE %s GROUP BY 1, 2', value, condition));

SELECT plan_has(etl.flow(etl.step_source('runs'), etl.step_pivot('name, upto', '1', 'sum(term), avg(term)')),
                'Cells: aggregated by the pivot');
SELECT shown(etl.pivot_sql($$SELECT * FROM terms WHERE name !~ '\d|huge'$$, 'name', '''total''', 'sum(term)'));
SELECT sums_agree('term');
SELECT sums_agree('term::bigint', 'term BETWEEN -9223372036854775808 AND 9223372036854775807');
SELECT sums_agree('(sign(term) * 2147483647)::int', $$term <> 'NaN'$$);
SELECT sums_agree('(sign(term) * 32767)::smallint', $$term <> 'NaN'$$);

-- Floats round by the order of their terms, so these are ones that add exactly.
SELECT sums_agree(format('CASE WHEN abs(term) < ''Infinity'' THEN sign(term) * position / 4 ELSE term END::%s', type))
FROM unnest('{float4,float8}'::text[]) type;
SELECT sums_agree('''-0''::float8');
SELECT sums_agree('position * interval ''1 mon 1 day 1.5 s''');

-- Partial sums meet: from workers, and from disk.
BEGIN;
CALL use_workers(2);
SET LOCAL work_mem = '64kB';
SELECT sums_agree('term');
SELECT agreed($$SELECT name, etl.pivot_jsonb(1, term, 'sum') ->> '1' FROM runs GROUP BY 1$$,
              'SELECT name, sum(term) FROM runs GROUP BY 1');
COMMIT;

-- What overflows in SQL overflows here.
SELECT shown(etl.pivot_sql('VALUES (1e308::float8), (1e308)', '', '1', 'sum(column1)'));
SELECT shown(etl.pivot_sql('VALUES (3e38::float4), (3e38)', '', '1', 'sum(column1)'));
SELECT shown(etl.pivot_sql('VALUES (9e131071), (9e131071)', '', '1', 'sum(column1)'));
SELECT * FROM etl.pivot('VALUES (2147483647), (1)', '', '1', 'sum(column1)') AS t("1" int);

-- Amounts round each power of the base are read and written with the server's own digits.
CREATE TABLE amounts AS
SELECT row_number() OVER () AS id, round(sign * (base + step) / 100, scale) AS amount
FROM unnest('{0,100,1000000,1000100,4294967295,10000000000,100000000000000}'::numeric[]) base,
     generate_series(-2, 2) step, unnest('{1,-1}'::int[]) sign, generate_series(0, 5) scale;
SELECT agreed($$SELECT id, numeric_send(total) FROM etl.pivot('amounts', 'id', '''total''', 'sum(amount)') AS t(id bigint, total numeric)$$,
              'SELECT id, numeric_send(amount) FROM amounts');

-- Of equal values, min and max keep the one that the server keeps.
SELECT agreed(format($$SELECT * FROM etl.pivot(%L, '', '1', 'min(v)::text AS a, max(v)::text AS b') AS t("1_a" text, "1_b" text)$$, source),
              format($$SELECT min(v)::text, max(v)::text FROM (%s) s$$, source))
FROM (VALUES ('{1.0,1,1.00}', 'numeric'), ('{0,-0}', 'float8'), ('{1 day,24 hours}', 'interval')) t (list, type),
     format('SELECT unnest(%L::%s[]) AS v', list, type) source;

-- Values of up to four bytes are held in half a word, with all their bits.
SELECT * FROM etl.pivot($$SELECT 4294967295::oid AS o, (-1)::int2 AS s, '-0'::float4 AS f, n > 1 AS b, n FROM generate_series(1, 2) n$$,
                        '', 'n', 'b', 'o, s, f, min(o) AS least, max(-n) AS most')
    AS t("1" boolean, "2" boolean, o oid, s int2, f float4, least oid, most int);
