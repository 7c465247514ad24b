/*
 * save.c
 *		A flow as an ordinary function: saving it, and finding it by name.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/call.h"
#include "core/execute.h"

PG_FUNCTION_INFO_V1(etl_save);
PG_FUNCTION_INFO_V1(etl_saved);

Datum
etl_save(PG_FUNCTION_ARGS)
{
	const RangeVar *name = fragment_table_name("name", required_text_argument(fcinfo, 0, "name"));
	Jsonb *flow = flow_argument(fcinfo, 1);
	const char *title = text_argument(fcinfo, 2);
	bool replaces = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3);
	char *schema = get_namespace_name_or_temp(RangeVarGetCreationNamespace(name));
	const char *sql_name = quote_qualified_identifier(schema, name->relname);
	List *qualified = list_make2(makeString(schema), makeString(name->relname));
	Call call;

	/* Its tables need not exist yet, but the flow must be well formed. */
	call_begin(&call, flow, NULL, GOAL_EXPLAIN);
	call_end(&call);

	if (!replaces && OidIsValid(LookupFuncName(qualified, 0, NULL, true)))
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_FUNCTION),
						errmsg("function %s() already exists", sql_name),
						errhint("Pass replace => true to overwrite it.")));
	execute_sql(psprintf(
		"CREATE OR REPLACE FUNCTION %s() RETURNS etl.flow LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN %s::etl.flow",
		sql_name, jsonb_literal(flow)));
	if (title != NULL)
		execute_sql(
			psprintf("COMMENT ON FUNCTION %s() IS %s", sql_name, quote_literal_cstr(title)));
	PG_RETURN_OID(LookupFuncName(qualified, 0, NULL, false));
}

/* A flow value in quotes also comes here, since the server takes any literal for text if it can. */
Jsonb *
flow_from_text(const char *text)
{
	const RangeVar *name;
	List *names;
	Oid function;
	const Const *flow;

	if (text[strspn(text, " \t\r\n")] == '{')
		return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text)));
	name = fragment_table_name("name of a saved flow", text);
	names = list_make1(makeString(name->relname));
	if (name->schemaname != NULL)
		names = lcons(makeString(name->schemaname), names);
	function = LookupFuncName(names, 0, NULL, true);
	if (!OidIsValid(function) || get_func_retset(function) ||
		strcmp(format_type_be_qualified(get_func_rettype(function)), "etl.flow") != 0)
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_FUNCTION),
			 errmsg("there is no saved flow named \"%s\"", NameListToString(names)),
			 errhint("The view etl.flows lists them. Call one that has arguments as a function.")));
	flow =
		(Const *) evaluate_expr((Expr *) makeFuncExpr(function, get_func_rettype(function), NIL,
													  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL),
								JSONBOID, -1, InvalidOid);
	if (flow->constisnull)
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("saved flow \"%s\" is null", NameListToString(names))));
	return DatumGetJsonbP(flow->constvalue);
}

Datum
etl_saved(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(flow_from_text(required_text_argument(fcinfo, 0, "flow")));
}
