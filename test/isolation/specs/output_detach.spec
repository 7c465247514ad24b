# While a partition is being detached, only a transaction that keeps its first
# snapshot still routes rows to it.  The bulk insert goes by the same rule.

setup
{
    CREATE TABLE t (a int) PARTITION BY LIST (a);
    CREATE TABLE leaving PARTITION OF t FOR VALUES IN (1);
}

teardown { DROP TABLE t, leaving; }

session reader
step hold { BEGIN; SELECT count(*) FROM t; }
step release { COMMIT; }

session detacher
step detach { ALTER TABLE t DETACH PARTITION leaving CONCURRENTLY; }

session writer
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step insert { INSERT INTO t VALUES (1); }
step run { SELECT rows_out FROM etl.run(etl.flow(etl.step_source('SELECT 1 AS a'), etl.step_output('t'))) WHERE kind = 'output'; }
step commit { COMMIT; }
step count { SELECT count(*) FROM leaving; }

permutation hold detach insert run release count
permutation hold detach repeatable insert run commit release count
