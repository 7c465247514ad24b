-- etl.run_job commits a flow, and logs it whether it succeeds or fails.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/flows.sql
\set ECHO all

CREATE FUNCTION copy_orders(columns text) RETURNS etl.flow
RETURN flow(step_source('orders'), step_select(columns), step_output('copies'));
CREATE TABLE copies (id int, product int REFERENCES products DEFERRABLE INITIALLY DEFERRED);

CALL run_job(copy_orders($$id + etl.param('base')::int AS id$$), 'job_log', '{"base": 100}');
CALL run_job(copy_orders('10 / qty AS id'), 'job_log', rejects => 'bad');
CALL run_job(copy_orders('10 / qty AS id'), 'job_log');
CALL run_job(copy_orders('id, qty'), 'job_log');
CALL run_job('{}', 'job_log');

-- A deferred constraint fails in time to be logged, and so does a cancelled run.
CALL run_job(copy_orders('id, product'), 'job_log');
CALL run_job(copy_orders('CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN length(pg_sleep(60)::text) END AS id'), 'job_log');

-- A procedure may call it, and keeps the jobs that ran before a failure.
CREATE PROCEDURE nightly() LANGUAGE plpgsql AS $$
BEGIN
    CALL etl.run_job(copy_orders('id'), 'job_log');
    CALL etl.run_job(copy_orders('nothing'), 'job_log');
END $$;
CALL nightly();

SELECT status, rows_written, rows_rejected, sqlstate, params, jsonb_array_length(report) AS steps,
       finished_at >= started_at AS is_timed, split_part(error, E'\n', 1) AS error
FROM job_log ORDER BY started_at;
SELECT error, flow = copy_orders('id, qty') AS has_flow FROM job_log WHERE error ~ 'no column';
SELECT count(*) FROM copies;

-- It does no work that it could not log or commit.
CALL run_job(copy_orders('id'), 'products');
CALL run_job(copy_orders('id'), NULL);
BEGIN;
CALL run_job(copy_orders('id'), 'job_log');
ROLLBACK;
SELECT count(*) FROM copies;

-- A commit after each file must not change the result.
CALL run_job(copy_orders('id'), 'job_log', commit_each_file => true);
CALL run_job(flow(step_files('*.csv', ledger => 'l'), step_distinct(), step_output('t')), 'job_log', commit_each_file => true);
CALL run_job(flow(step_files('*.csv', ledger => 'l'), step_derive('1 + row_number() OVER () AS n'), step_output('t')),
             'job_log', commit_each_file => true);

-- A saved flow runs by its name, too.
SELECT save('all_ids', copy_orders('id'));
TRUNCATE copies, job_log;
SELECT name, rows_out FROM flows, run(name) WHERE name = 'all_ids' AND kind = 'output';
CALL run_job('public.all_ids', 'job_log');
SELECT status, flow = all_ids() AS has_flow, (SELECT count(*) FROM copies) FROM job_log;
SELECT run('copy_orders');
SELECT run('now');
