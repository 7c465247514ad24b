-- etl.pivot_agg and etl.pivot_jsonb.  They share one kind of state; see group.h.

CREATE FUNCTION etl._pivot_support(internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'etl_pivot_support';
COMMENT ON FUNCTION etl._pivot_support IS 'Internal: planner support for the pivot aggregates';

CREATE FUNCTION etl._pivot_combine(internal, internal) RETURNS internal
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_pivot_group_combine';
COMMENT ON FUNCTION etl._pivot_combine IS 'Internal: combine function of the pivot aggregates';

CREATE FUNCTION etl._pivot_serialize(internal) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_pivot_group_serialize';
COMMENT ON FUNCTION etl._pivot_serialize IS 'Internal: serial function of the pivot aggregates';

CREATE FUNCTION etl._pivot_deserialize(bytea, internal) RETURNS internal
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_pivot_group_deserialize';
COMMENT ON FUNCTION etl._pivot_deserialize IS 'Internal: deserial function of the pivot aggregates';

CREATE FUNCTION etl._pivot_agg_add(internal, anyelement, "any", "any") RETURNS internal
LANGUAGE c STABLE PARALLEL SAFE SUPPORT etl._pivot_support AS 'MODULE_PATHNAME', 'etl_pivot_agg_add';
COMMENT ON FUNCTION etl._pivot_agg_add(internal, anyelement, "any", "any")
IS 'Internal: transition function of etl.pivot_agg';

CREATE FUNCTION etl._pivot_agg_result(internal, anyelement, "any", "any") RETURNS anyelement
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_pivot_agg_result';
COMMENT ON FUNCTION etl._pivot_agg_result(internal, anyelement, "any", "any")
IS 'Internal: final function of etl.pivot_agg';

CREATE AGGREGATE etl.pivot_agg(shape anyelement, name "any", value "any") (
    stype = internal, sspace = 512, parallel = safe,
    sfunc = etl._pivot_agg_add, finalfunc = etl._pivot_agg_result, finalfunc_extra,
    combinefunc = etl._pivot_combine,
    serialfunc = etl._pivot_serialize, deserialfunc = etl._pivot_deserialize);
COMMENT ON AGGREGATE etl.pivot_agg(anyelement, "any", "any")
IS 'A row of the shape''s type, with each value under its name; a name may occur once';

CREATE FUNCTION etl._pivot_agg_add(internal, anyelement, "any", "any", text) RETURNS internal
LANGUAGE c STABLE PARALLEL SAFE SUPPORT etl._pivot_support AS 'MODULE_PATHNAME', 'etl_pivot_agg_add';
COMMENT ON FUNCTION etl._pivot_agg_add(internal, anyelement, "any", "any", text)
IS 'Internal: transition function of etl.pivot_agg';

CREATE FUNCTION etl._pivot_agg_result(internal, anyelement, "any", "any", text) RETURNS anyelement
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_pivot_agg_result';
COMMENT ON FUNCTION etl._pivot_agg_result(internal, anyelement, "any", "any", text)
IS 'Internal: final function of etl.pivot_agg';

CREATE AGGREGATE etl.pivot_agg(shape anyelement, name "any", value "any", how text) (
    stype = internal, sspace = 512, parallel = safe,
    sfunc = etl._pivot_agg_add, finalfunc = etl._pivot_agg_result, finalfunc_extra,
    combinefunc = etl._pivot_combine,
    serialfunc = etl._pivot_serialize, deserialfunc = etl._pivot_deserialize);
COMMENT ON AGGREGATE etl.pivot_agg(anyelement, "any", "any", text)
IS 'A row of the shape''s type, with each value under its name, combined by sum, count, min, max or avg';

CREATE FUNCTION etl._pivot_jsonb_add(internal, "any", "any") RETURNS internal
LANGUAGE c STABLE PARALLEL SAFE SUPPORT etl._pivot_support AS 'MODULE_PATHNAME', 'etl_pivot_jsonb_add';
COMMENT ON FUNCTION etl._pivot_jsonb_add(internal, "any", "any")
IS 'Internal: transition function of etl.pivot_jsonb';

CREATE FUNCTION etl._pivot_jsonb_result(internal) RETURNS jsonb
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'etl_pivot_jsonb_result';
COMMENT ON FUNCTION etl._pivot_jsonb_result(internal)
IS 'Internal: final function of etl.pivot_jsonb';

CREATE AGGREGATE etl.pivot_jsonb(name "any", value "any") (
    stype = internal, sspace = 512, parallel = safe,
    sfunc = etl._pivot_jsonb_add, finalfunc = etl._pivot_jsonb_result,
    combinefunc = etl._pivot_combine,
    serialfunc = etl._pivot_serialize, deserialfunc = etl._pivot_deserialize);
COMMENT ON AGGREGATE etl.pivot_jsonb("any", "any")
IS 'An object with each value under its name; a name may occur once';

CREATE FUNCTION etl._pivot_jsonb_add(internal, "any", "any", text) RETURNS internal
LANGUAGE c STABLE PARALLEL SAFE SUPPORT etl._pivot_support AS 'MODULE_PATHNAME', 'etl_pivot_jsonb_add';
COMMENT ON FUNCTION etl._pivot_jsonb_add(internal, "any", "any", text)
IS 'Internal: transition function of etl.pivot_jsonb';

CREATE AGGREGATE etl.pivot_jsonb(name "any", value "any", how text) (
    stype = internal, sspace = 512, parallel = safe,
    sfunc = etl._pivot_jsonb_add, finalfunc = etl._pivot_jsonb_result,
    combinefunc = etl._pivot_combine,
    serialfunc = etl._pivot_serialize, deserialfunc = etl._pivot_deserialize);
COMMENT ON AGGREGATE etl.pivot_jsonb("any", "any", text)
IS 'An object with each value under its name, combined by sum, count, min, max or avg';
