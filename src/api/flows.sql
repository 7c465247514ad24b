-- Running, reading and inspecting flows.  A flow's fragments may call any
-- function, so whatever runs or plans one is volatile and parallel unsafe.

CREATE FUNCTION etl.run(
    flow etl.flow, params jsonb = NULL, rejects text = NULL, max_rejects bigint = NULL,
    count_all boolean = false)
RETURNS SETOF etl.report LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'etl_run';
COMMENT ON FUNCTION etl.run(etl.flow, jsonb, text, bigint, boolean) IS 'Run a flow, and report what each step did';

CREATE FUNCTION etl.run(
    flow text, params jsonb = NULL, rejects text = NULL, max_rejects bigint = NULL,
    count_all boolean = false)
RETURNS SETOF etl.report LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'etl_run_saved';
COMMENT ON FUNCTION etl.run(text, jsonb, text, bigint, boolean) IS 'Run the saved flow of that name';

CREATE FUNCTION etl._rows_support(internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'etl_rows_support';
COMMENT ON FUNCTION etl._rows_support IS 'Internal: planner support for the functions that return rows';

CREATE FUNCTION etl.rows(flow etl.flow, params jsonb = NULL, upto text = NULL)
RETURNS SETOF record LANGUAGE c SUPPORT etl._rows_support AS 'MODULE_PATHNAME', 'etl_rows';
COMMENT ON FUNCTION etl.rows IS 'The rows of a flow''s last step, or of step upto; writes no output';

CREATE FUNCTION etl.param(name text) RETURNS text
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_param';
COMMENT ON FUNCTION etl.param IS 'Inside a step''s argument: the value of that name in params';

CREATE FUNCTION etl._lookup_failed(step text, is_repeated boolean, names text, VARIADIC key "any")
RETURNS boolean LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_lookup_failed';
COMMENT ON FUNCTION etl._lookup_failed IS 'Internal: raise the error of a lookup''s missing or repeated key';

CREATE FUNCTION etl.preview(
    flow etl.flow, upto text = NULL, max_rows int = 20, params jsonb = NULL, max_rejects bigint = 0)
RETURNS SETOF json LANGUAGE c ROWS 20 AS 'MODULE_PATHNAME', 'etl_preview';
COMMENT ON FUNCTION etl.preview IS 'The first rows of a step, as JSON; cannot write';

CREATE FUNCTION etl.sql(flow etl.flow, upto text = NULL, params jsonb = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'etl_sql';
COMMENT ON FUNCTION etl.sql IS 'A SELECT that gives the rows of a step';

CREATE FUNCTION etl.explain(
    flow etl.flow, params jsonb = NULL, rejects text = NULL, find_columns boolean = false)
RETURNS SETOF text LANGUAGE c ROWS 20 AS 'MODULE_PATHNAME', 'etl_explain';
COMMENT ON FUNCTION etl.explain IS 'The steps, the plan of each query and the write path of each target';

CREATE FUNCTION etl.diagram(flow etl.flow)
RETURNS text LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_diagram';
COMMENT ON FUNCTION etl.diagram IS 'A flow as a Mermaid flowchart';

CREATE FUNCTION etl.run_to(
    flow etl.flow, upto text, params jsonb = NULL, rejects text = NULL, max_rejects bigint = NULL)
RETURNS SETOF etl.report LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'etl_run_to';
COMMENT ON FUNCTION etl.run_to IS 'Run up to a step and pause, with each step''s rows in temporary table etl_<step>';

CREATE FUNCTION etl.resume(rejects text = NULL, max_rejects bigint = NULL)
RETURNS SETOF etl.report LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'etl_resume';
COMMENT ON FUNCTION etl.resume IS 'Finish the flow that etl.run_to paused, from the rows that it kept';

CREATE FUNCTION etl.stop() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'etl_stop';
COMMENT ON FUNCTION etl.stop IS 'Abandon the flow that etl.run_to paused, and drop its temporary tables';

CREATE FUNCTION etl.save(name text, flow etl.flow, title text = NULL, replace boolean = false)
RETURNS regprocedure LANGUAGE c AS 'MODULE_PATHNAME', 'etl_save';
COMMENT ON FUNCTION etl.save IS 'Store a flow as a function of that name';

CREATE FUNCTION etl._saved(flow text) RETURNS etl.flow LANGUAGE c AS 'MODULE_PATHNAME', 'etl_saved';
COMMENT ON FUNCTION etl._saved IS 'Internal: the saved flow of that name';

CREATE VIEW etl.flows AS
SELECT n.nspname::text AS schema, p.proname::text AS name, obj_description(p.oid, 'pg_proc') AS title,
       pg_get_userbyid(p.proowner)::text AS owner, p.oid::regprocedure AS function
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
WHERE p.prorettype = 'etl.flow'::regtype AND NOT p.proretset AND n.nspname <> 'etl'
  AND NOT pg_is_other_temp_schema(n.oid);
COMMENT ON VIEW etl.flows IS 'The saved flows: every function that returns etl.flow';
GRANT SELECT ON etl.flows TO PUBLIC;
