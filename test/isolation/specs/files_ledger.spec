# Two runs that share a ledger load a file once.

setup
{
    CREATE TABLE target (n int);
    CREATE FUNCTION path() RETURNS text RETURN '/tmp/etl_ledger_' || md5(current_setting('data_directory')) || '.csv';
    DO $$ BEGIN EXECUTE format('COPY (SELECT generate_series(1, 3) AS n) TO %L (FORMAT csv, HEADER)', path()); END $$;
    CREATE FUNCTION load() RETURNS TABLE (rows_out bigint, note text) LANGUAGE sql
    AS $$ SELECT rows_out, note FROM etl.load('target', path(), ledger => 'loaded') WHERE kind = 'files' $$;
}

teardown
{
    DO $$ BEGIN EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L', 'rm ' || path()); END $$;
    DROP FUNCTION load(), public.path();
    DROP TABLE target, loaded;
}

session a
step ledger { CREATE TABLE loaded (path text, size bigint, hash text, loaded_at timestamptz, stamp text); }
step a_begin { BEGIN; }
step a_load { SELECT * FROM load(); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM target; }
step b_load { SELECT * FROM load(); }
step b_commit { COMMIT; }
step counts { SELECT count(*) AS rows, (SELECT count(*) FROM loaded) AS files FROM target; }

# Both find the ledger missing.
permutation a_begin a_load b_load a_commit counts
permutation a_begin a_load b_load a_rollback counts

# It is there, and has no key that would stop a second entry.
permutation ledger a_begin a_load b_load a_commit counts
permutation ledger a_begin a_load b_load a_rollback counts

# The second run's snapshot is older than the first run's commit.
permutation ledger b_snapshot a_begin a_load b_load a_commit b_commit counts
