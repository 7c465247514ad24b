# Two calls that create, fill, empty or widen one table both end cleanly.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, v text);
    INSERT INTO t VALUES (1, 'old');
    CREATE VIEW front AS SELECT id, v FROM t;
    CREATE FUNCTION put(target text, mode text, source text, add_columns boolean = false) RETURNS text
    RETURN (SELECT note FROM etl.run(etl.flow(etl.step_source(source),
                                              etl.step_output(target, mode, 'id', add_columns => add_columns)))
            WHERE kind = 'output');
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE IF EXISTS t, made CASCADE;
    DROP FUNCTION put;
}

session a
setup { BEGIN; }
step a_create { SELECT put('made', 'upsert', $$SELECT 1 AS id, 'a' AS v$$); }
step a_upsert { SELECT put('t', 'upsert', $$SELECT generate_series(1, 2) AS id, 'a' AS v$$); }
step a_replace { SELECT put('t', 'replace', $$SELECT 2 AS id, 'a' AS v$$); }
step a_truncate { SELECT put('t', 'truncate', $$SELECT id + 1 AS id, 'a' AS v FROM t$$); }
step a_widen { SELECT put('t', 'append', 'SELECT 2 AS id, 2 AS x', true); }
step a_append { SELECT put('t', 'append', $$SELECT 5 AS id, 'a' AS v$$); }
step a_delete { DELETE FROM t; }
step a_update { UPDATE t SET v = 'plain'; }
step a_rekey { UPDATE t SET id = 9; }
step a_hold_gate { SELECT FROM pg_advisory_xact_lock(1); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_create { SELECT put('made', 'upsert', $$SELECT generate_series(1, 2) AS id, 'b' AS v$$); }
step b_upsert { SELECT put('t', 'upsert', $$SELECT generate_series(3, 1, -1) AS id, 'b' AS v$$); }
step b_upsert_view { SELECT put('front', 'upsert', $$SELECT 1 AS id, 'b' AS v$$); }
step b_update { SELECT put('t', 'update', $$SELECT 1 AS id, 'b' AS v$$); }
step b_replace { SELECT put('t', 'replace', $$SELECT 3 AS id, 'b' AS v$$); }
step b_truncate { SELECT put('t', 'truncate', $$SELECT id + 1 AS id, 'b' AS v FROM t$$); }
step b_widen { SELECT put('t', 'append', 'SELECT 3 AS id, 3 AS x, 3 AS y', true); }
step b_append { SELECT put('t', 'append', $$SELECT 6 AS id, 'b' AS v$$); }
step b_rewrite { SELECT put('t', 'replace', $$SELECT id, 'b' AS v FROM t, pg_advisory_xact_lock(1)$$); }
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_snapshot { SELECT count(*) FROM t; }
step b_insert_new { SELECT put('t', 'insert_new', $$SELECT 2 AS id, 'b' AS v$$); }
step b_end { COMMIT; }
step show { SELECT * FROM t ORDER BY id; }
step show_made { SELECT * FROM made ORDER BY id; }

permutation a_create b_create a_commit show_made
permutation a_create b_create a_rollback show_made
permutation a_upsert b_upsert a_commit show
permutation a_upsert b_upsert a_rollback show
permutation a_widen b_widen a_commit show

# Readers see the old rows until the commit, and the second call replaces the first one's.
permutation a_replace show b_replace a_commit show

# The second call's source sees what the first one wrote.
permutation a_truncate b_truncate a_commit show

# Appending waits for nobody.
permutation a_append b_append a_commit show
permutation a_upsert b_append a_commit show

# A row that is deleted while the call waits to update it is a new row.
permutation a_delete b_upsert a_commit show
permutation a_delete b_update a_commit show
permutation a_delete b_upsert_view a_commit show
permutation a_rekey b_upsert a_commit show

# One that is changed meanwhile is updated all the same, unless the snapshot must stand.
permutation a_update b_upsert a_commit show
permutation a_update b_repeatable b_upsert a_commit b_end show

# A row that the snapshot cannot see is a serialization failure.
permutation a_upsert b_repeatable b_insert_new a_commit b_end show
permutation a_append b_repeatable b_snapshot a_commit b_replace b_end show

# A row that is appended while a call rewrites the table is not lost.
permutation a_hold_gate b_rewrite a_append a_commit show
permutation a_append b_truncate a_commit show
