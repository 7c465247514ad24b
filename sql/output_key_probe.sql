-- Keyed writes probe the unique index.  A table without one takes the joins.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/output.sql
\set ECHO all

CREATE TABLE joined (gone int, region varchar(9), id bigint, amount numeric, note text, doc json);
ALTER TABLE joined DROP gone;
INSERT INTO joined
SELECT 'r' || i % 3, i, nullif(i % 5, 0), CASE WHEN i % 500 = 0 THEN repeat(md5(i::text), 9000) END, '{}'
FROM generate_series(1, 3000) i;
INSERT INTO joined (id) VALUES (1500);
CREATE TABLE probed (LIKE joined, UNIQUE (id, region));
INSERT INTO probed TABLE joined;
ALTER TABLE joined ADD later int DEFAULT 1;
ALTER TABLE probed ADD later int DEFAULT 1, ADD arrival int;

-- Each remainder is one kind of difference: a new key, NULL, a scale, JSON text, a missing value, none.
CREATE VIEW input AS
SELECT region, id + (id % 7 = 1)::int * 5000 AS id,
       CASE id % 7 WHEN 2 THEN CASE WHEN amount IS NULL THEN 0 END WHEN 3 THEN amount + 0.0 ELSE amount END AS amount,
       note || '' AS note, CASE id % 7 WHEN 4 THEN '{ }' ELSE doc END AS doc, later + (id % 7 = 5)::int AS later
FROM joined WHERE region IS NOT NULL;
CREATE TABLE changes AS TABLE input;

-- Scans of a table and its partitions so far: sequential ones, or those of their indexes
CREATE FUNCTION scans(target regclass, of_indexes boolean) RETURNS numeric LANGUAGE sql AS $$
    SELECT sum(pg_stat_get_xact_numscans(CASE WHEN of_indexes THEN indexrelid ELSE indrelid END))
    FROM pg_index WHERE indrelid = target OR indrelid IN (SELECT relid FROM pg_partition_tree(target))
$$;

-- Writes to the target and to "joined", and undoes both.  The serial column shows the order of the new rows.
CREATE FUNCTION compare(target text, source text, mode text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    sequential numeric := scans(target, false);
    indexed numeric := scans(target, true);
    report text;
    different bigint;
    in_order boolean;
BEGIN
    CREATE SEQUENCE arrivals;
    EXECUTE format('ALTER TABLE %s ALTER arrival SET DEFAULT nextval(''arrivals'')', target);
    EXECUTE 'CREATE TABLE given AS ' || source;
    report := split_part(run(copy_flow('given', target, mode, 'region, id')), ': ', 2);
    sequential := scans(target, false) - sequential;
    indexed := scans(target, true) - indexed - coalesce(substring(report FROM '(\d+) updated')::int, 0);
    ASSERT run(copy_flow('given', 'joined', mode, 'region, id')) = 'joined: ' || report;
    EXECUTE format($q$SELECT count(*) FROM (SELECT (region, id, amount, note, doc, later)::text AS r FROM %s) a
                      FULL JOIN (SELECT joined::text AS r FROM joined) b USING (r) WHERE a.r IS NULL OR b.r IS NULL$q$, target)
    INTO different;
    EXECUTE format('SELECT array_agg(id ORDER BY arrival) IS NOT DISTINCT FROM array_agg(id ORDER BY g.ctid)
                    FROM %s JOIN given g USING (region, id) WHERE arrival IS NOT NULL', target) INTO in_order;
    ASSERT different = 0 AND in_order;
    report := report || CASE WHEN sequential > 0 THEN ', joined'
                             WHEN indexed * 4 < (SELECT count(*) FROM given) THEN ', walked' ELSE ', looked up' END;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN report;
END $$;

CREATE TABLE descending (LIKE probed);
CREATE UNIQUE INDEX ON descending (id DESC, region);
CREATE TABLE by_region (LIKE probed, UNIQUE (region, id));
CREATE TABLE parted (LIKE probed, UNIQUE (id, region)) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (1000);
CREATE TABLE parted_rest (arrival int, later int, doc json, note text, amount numeric, id bigint, region varchar(9))
PARTITION BY LIST (region);
CREATE TABLE parted_r0 PARTITION OF parted_rest FOR VALUES IN ('r0');
CREATE TABLE parted_others PARTITION OF parted_rest DEFAULT;
ALTER TABLE parted ATTACH PARTITION parted_rest FOR VALUES FROM (1000) TO (9000);
INSERT INTO descending TABLE probed;
INSERT INTO by_region TABLE probed;
INSERT INTO parted TABLE probed;

SELECT mode, compare('probed', 'TABLE changes', mode) FROM unnest('{upsert, update, insert_new}'::text[]) mode;
SET work_mem = '64kB';
SELECT DISTINCT target, compare(target, 'TABLE changes ORDER BY ' || ordering, 'upsert')
FROM unnest('{probed, descending, by_region, parted}'::text[]) target,
     unnest(ARRAY['id', 'id DESC', 'region, id', 'hashint8(id)', 'id / 100 % 7, id']) ordering ORDER BY 1;
RESET work_mem;

-- Too few rows to sort; rows too far apart to walk; none
SELECT target, compare(target, 'SELECT * FROM changes ' || rest, 'upsert')
FROM unnest('{probed, parted}'::text[]) target,
     unnest(ARRAY['WHERE id < 300 ORDER BY hashint8(id)', 'WHERE id % 20 = 0 ORDER BY id', 'LIMIT 0']) rest;

-- A key that has no partition is only not found.
SELECT compare('parted', $$TABLE changes UNION ALL SELECT 'r0', -1, 1, '', '{}', 1$$, 'update');

BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT compare(target, 'TABLE changes', 'upsert') FROM unnest('{probed, parted}'::text[]) target;
ROLLBACK;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT compare('probed', 'TABLE changes', 'upsert');
ROLLBACK;

-- A repeated key is found whether or not its type has a hash, and the hashes have room.
CREATE FUNCTION repeats(type text, keys text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS keyed;
    EXECUTE format('CREATE TABLE keyed (k %s PRIMARY KEY)', type);
    RETURN run_state(copy_flow(format('SELECT k::%s FROM %s k', type, keys), 'keyed', 'insert_new'));
END $$;
SELECT type, repeats(type, format('unnest(ARRAY[%L, %L])', a, same)), repeats(type, format('unnest(ARRAY[%L, %L])', a, other))
FROM (VALUES ('bigint', '0', '0', '4294967297'), ('numeric', '1.0', '1.00', '2'), ('float8', '0', '-0', 'NaN'),
             ('interval', '1 day', '24 hours', '1 hour'), ('char(3)', 'a', 'a ', 'b'), ('varbit', '1', '1', '10'),
             ('timestamptz', '2024-01-01 01:00+01', '2024-01-01 00:00Z', '2024-01-01 01:00Z')) v (type, a, same, other);
SET work_mem = '64kB';
SELECT repeats('int', 'generate_series(1, 20000)'), repeats('int', '(SELECT i % 19999 AS k FROM generate_series(1, 20000) i)');
RESET work_mem;

-- The kept plan follows the table, and gives way to a rule.
CREATE TABLE small (id int PRIMARY KEY, v int);
CREATE TABLE log (event text);
CREATE FUNCTION set_to(v int) RETURNS text
RETURN run(copy_flow(format('SELECT generate_series(1, 3) AS id, %s AS v', v), 'small', 'upsert'));
SELECT set_to(1), set_to(2);
CREATE FUNCTION log_update() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN INSERT INTO log SELECT 'statement of ' || count(*) FROM fresh; RETURN NULL; END $$;
CREATE TRIGGER log_update AFTER UPDATE ON small REFERENCING NEW TABLE fresh EXECUTE FUNCTION log_update();
SELECT set_to(3), set_to(3);
CREATE RULE log_update AS ON UPDATE TO small WHERE NEW.id = 1 DO ALSO INSERT INTO log VALUES ('rule');
SELECT set_to(4);
TABLE log;
DROP RULE log_update ON small;
DROP TRIGGER log_update ON small;

-- Comparing a column takes the right to read it.
CREATE ROLE regress_prober;
GRANT SELECT ON changes TO regress_prober;
GRANT INSERT, UPDATE, SELECT (id, region) ON probed TO regress_prober;
SET ROLE regress_prober;
SELECT run_state(copy_flow('changes', 'probed', 'upsert', 'id, region'));
SELECT run(copy_flow('changes', 'probed', 'insert_new', 'id, region'));
SELECT run_state(copy_flow('changes', 'parted', 'insert_new', 'id, region'));
RESET ROLE;
GRANT SELECT, INSERT ON small TO regress_prober;
SET ROLE regress_prober;
SELECT state_of('SELECT set_to(4)');
RESET ROLE;
GRANT UPDATE ON small TO regress_prober;
SELECT set_to(5);
ALTER TABLE small ENABLE ROW LEVEL SECURITY;
CREATE POLICY reads ON small FOR SELECT USING (true);
CREATE POLICY writes ON small FOR UPDATE USING (id > 1);
SET ROLE regress_prober;
SELECT set_to(6);
RESET ROLE;
DROP OWNED BY regress_prober;
DROP ROLE regress_prober;
