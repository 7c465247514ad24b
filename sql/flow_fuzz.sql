-- Damaged flow values, fragments and file formats get an error, never a crash or an internal one.
-- FUZZ_ROUNDS and FUZZ_SEED (from -1 to 1) ask for a longer or another run.
\set ECHO none
\set rounds 15
\set seed 0.5
\getenv rounds FUZZ_ROUNDS
\getenv seed FUZZ_SEED
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\i :root/test/lib/files.sql
\i :root/test/lib/random.sql
\i :root/test/lib/random_flows.sql
\i :root/test/lib/fuzz_flows.sql
SELECT FROM setseed(:seed) \g /dev/null
\set ECHO all
SET client_min_messages = error;

CALL fuzz(:rounds);
CALL remove_folder();

-- Some flows run and the errors vary, with files and without.
SELECT reads_files, bool_or(sqlstate = '00000' AND call LIKE 'run(%'), count(DISTINCT sqlstate) > 8 FROM outcomes
WHERE reads_files IS NOT NULL GROUP BY 1 ORDER BY 1;

-- The server itself calls SELECT (ROW('a')).* GROUP BY 1 an internal error.
SELECT DISTINCT ON (message) message, call, flow FROM outcomes
WHERE sqlstate LIKE 'XX%' AND message !~ 'conversion function from unknown';
