-- etl.run_job.  A procedure that commits cannot set search_path, so it leaves
-- all work to functions and uses no operator of its own.

CREATE FUNCTION etl._run_file(
    flow etl.flow, params jsonb, rejects text, max_rejects bigint, count_all boolean, file text)
RETURNS SETOF etl.report LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'etl_run';
COMMENT ON FUNCTION etl._run_file IS 'Internal: etl.run for one file of a flow, or for all if file is null';

CREATE FUNCTION etl._pending_files(flow etl.flow, params jsonb)
RETURNS SETOF text LANGUAGE c AS 'MODULE_PATHNAME', 'etl_pending_files';
COMMENT ON FUNCTION etl._pending_files IS 'Internal: the files that a flow''s ledger does not hold yet';

CREATE FUNCTION etl._job_columns(flow etl.flow, params jsonb)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'etl_job_columns';
COMMENT ON FUNCTION etl._job_columns IS 'Internal: the columns of all those files together';

-- Users' log tables have these columns, so they can only be added to.
CREATE FUNCTION etl._log_job(log text, entry jsonb, write boolean) RETURNS void
LANGUAGE sql
BEGIN ATOMIC
    SELECT FROM etl.run(etl.flow(
        etl.step_source($$
            SELECT * FROM pg_catalog.jsonb_to_record(etl.param('entry')::pg_catalog.jsonb) AS entry(
                started_at timestamp with time zone, finished_at timestamp with time zone,
                status pg_catalog.text, file pg_catalog.text, rows_written bigint,
                rows_rejected bigint, sqlstate pg_catalog.text, error pg_catalog.text,
                params pg_catalog.jsonb, report pg_catalog.jsonb, flow pg_catalog.jsonb)
            WHERE etl.param('write')::boolean$$, name => 'log entry'),
        etl.step_output(log, name => 'log')),
        jsonb_build_object('write', write, 'entry', entry || jsonb_build_object(
            'finished_at', clock_timestamp(),
            'status', CASE WHEN entry ->> 'sqlstate' IS NULL THEN 'succeeded' ELSE 'failed' END,
            'rows_written', (SELECT sum(rows_out) FILTER (WHERE kind = 'output')
                             FROM jsonb_populate_recordset(NULL::etl.report, nullif(entry -> 'report', 'null'))),
            'rows_rejected', (SELECT sum(rows_rejected)
                              FROM jsonb_populate_recordset(NULL::etl.report, nullif(entry -> 'report', 'null'))))));
END;
COMMENT ON FUNCTION etl._log_job IS 'Internal: add a row to a job log, or only check that one could';

CREATE FUNCTION etl._check_job(log text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'etl_check_job';
COMMENT ON FUNCTION etl._check_job IS 'Internal: refuse a job that has no log, or that could not commit';

-- RAISE would print an empty detail or hint as a line of its own.
CREATE FUNCTION etl._raise(code text, message text, detail text, hint text)
RETURNS void LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'etl_raise';
COMMENT ON FUNCTION etl._raise IS 'Internal: raise the error of a job once it has been logged';

CREATE PROCEDURE etl.run_job(
    flow etl.flow, log text, params jsonb = NULL, rejects text = NULL, max_rejects bigint = NULL,
    commit_each_file boolean = false)
LANGUAGE plpgsql AS $$
DECLARE
    files pg_catalog.text[]; -- those still to load; a null stands for the whole flow
    file pg_catalog.text;
    settled etl.flow := flow;
    started timestamp with time zone;
    report pg_catalog.jsonb;
    rejected bigint;
    code pg_catalog.text;
    message pg_catalog.text;
    detail pg_catalog.text;
    hint pg_catalog.text;
    context pg_catalog.text;
BEGIN
    -- Do no work that could be neither logged nor committed.
    PERFORM etl._check_job(log);
    BEGIN
        PERFORM etl._log_job(log, '{}', false);
    EXCEPTION WHEN undefined_column THEN
        PERFORM etl._raise(SQLSTATE, SQLERRM, '', 'Name a new table as the log, and it is created.');
    END;
    COMMIT;

    LOOP
        started := pg_catalog.clock_timestamp();
        report := NULL;
        BEGIN
            IF commit_each_file AND files IS NULL THEN
                files := ARRAY(SELECT etl._pending_files(flow, params));
                settled := pg_catalog.jsonb_set_lax(
                    flow, '{steps,0,columns}', pg_catalog.to_jsonb(etl._job_columns(flow, params)));
            END IF;
            file := files[1];

            -- jsonb_agg keeps pointers to the column names, which a cache flush frees.
            SELECT pg_catalog.json_agg(r), pg_catalog.sum(r.rows_rejected) INTO report, rejected
            FROM etl._run_file(settled, params, rejects, max_rejects, false, file) AS r;

            -- A deferred constraint that failed at COMMIT would leave no log row.
            SET CONSTRAINTS ALL IMMEDIATE;
        EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
            GET STACKED DIAGNOSTICS code = RETURNED_SQLSTATE, message = MESSAGE_TEXT,
                detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT, context = PG_EXCEPTION_CONTEXT;
            report := NULL;
            context := pg_catalog.substring(context, '(?n)^etl step .*$');
            detail := pg_catalog.btrim(pg_catalog.concat_ws(E'\n', detail, context), E'\n');
        END;

        PERFORM etl._log_job(log, pg_catalog.jsonb_build_object(
            'started_at', started, 'file', file, 'params', params, 'flow', flow, 'report', report,
            'sqlstate', code, 'error', CASE WHEN code IS NOT NULL
                THEN pg_catalog.btrim(pg_catalog.concat_ws(E'\n', message, detail), E'\n') END), true);
        COMMIT;

        IF code IS NOT NULL THEN
            PERFORM etl._raise(code, message, detail, hint);
        END IF;
        files := files[2:];
        EXIT WHEN files[1] IS NULL;
        max_rejects := pg_catalog.int8mi(max_rejects, rejected);
    END LOOP;
END $$;
COMMENT ON PROCEDURE etl.run_job(etl.flow, text, jsonb, text, bigint, boolean)
IS 'Run a flow for a scheduler: commit it, and log its success or failure';

CREATE PROCEDURE etl.run_job(
    flow text, log text, params jsonb = NULL, rejects text = NULL, max_rejects bigint = NULL,
    commit_each_file boolean = false)
LANGUAGE plpgsql AS $$
DECLARE
    saved etl.flow := etl._saved(flow);
BEGIN
    CALL etl.run_job(saved, log, params, rejects, max_rejects, commit_each_file);
END $$;
COMMENT ON PROCEDURE etl.run_job(text, text, jsonb, text, bigint, boolean)
IS 'Run the saved flow of that name for a scheduler';
