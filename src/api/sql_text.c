/*
 * sql_text.c
 *		etl.sql and etl.pivot_sql: a SELECT that gives a step's rows.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "api/rows.h"
#include "core/names.h"
#include "core/table_ddl.h"

PG_FUNCTION_INFO_V1(etl_sql);
PG_FUNCTION_INFO_V1(etl_pivot_sql);

/* This runs a pivot that has to find its columns. */
static Rowset *
plan_result(Call *call, Request request)
{
	FlowPlan *plan = call_begin(call, request.flow, request.params, GOAL_ROWS);

	plan->upto = step_or_last(plan->flow, request.upto);
	plan->wants_sql = true;
	plan_flow(plan, NULL);
	return rowset_named_apart(plan, plan->result);
}

static char *
select_from_function(const char *function, const List *arguments, const Shape *shape)
{
	List *definitions = NIL;

	if (shape->ncolumns == 0)
		return "SELECT WHERE false";
	for (int i = 0; i < shape->ncolumns; i++)
		definitions = lappend(definitions, column_definition_sql(&shape->columns[i]));
	return psprintf("SELECT * FROM etl.%s(%s)\n    AS t(%s)", function, names_join(arguments, ", "),
					names_join(definitions, ", "));
}

/* Plain SQL where all steps so far fuse into one query; else a call of etl.rows. */
Datum
etl_sql(PG_FUNCTION_ARGS)
{
	Request request = {flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 2),
					   text_argument(fcinfo, 1)};
	Call call;
	Rowset *rows = plan_result(&call, request);
	List *arguments;

	if (call.plan->pipelines == NIL)
		return call_end_with_text(&call, pg_get_querydef(rowset_query(call.plan, rows), true));

	arguments = list_make1(jsonb_literal(request.flow));
	if (request.params != NULL)
		arguments = lappend(arguments, psprintf("params => %s", jsonb_literal(request.params)));
	arguments =
		lappend(arguments, psprintf("upto => %s", quote_literal_cstr(call.plan->upto->name)));
	return call_end_with_text(&call, select_from_function("rows", arguments, rows->shape));
}

/* The call's own arguments by name, less those that are at their defaults. */
static List *
arguments_as_sql(FunctionCallInfo fcinfo)
{
	HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
	List *arguments = NIL;
	Oid *types;
	char **names;
	char *modes;

	if (!HeapTupleIsValid(function))
		elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);
	get_func_arg_info(function, &types, &names, &modes);
	ReleaseSysCache(function);
	for (int i = 0; i < PG_NARGS(); i++)
	{
		Oid output;
		bool is_varlena;
		const char *value;

		getTypeOutputInfo(types[i], &output, &is_varlena);
		value = PG_ARGISNULL(i) ? NULL : OidOutputFunctionCall(output, PG_GETARG_DATUM(i));
		if (value == NULL ? strcmp(names[i], "row_keys") != 0
						  : strcmp(names[i], "unmatched") == 0 && strcmp(value, "error") == 0)
			continue;
		arguments = lappend(
			arguments, psprintf("%s => %s", names[i], value ? quote_literal_cstr(value) : "NULL"));
	}
	return arguments;
}

Datum
etl_pivot_sql(PG_FUNCTION_ARGS)
{
	Call call;
	const Rowset *rows = plan_result(&call, request_from_arguments("pivot", fcinfo->args));

	return call_end_with_text(&call,
							  select_from_function("pivot", arguments_as_sql(fcinfo), rows->shape));
}
