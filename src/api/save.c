/*
 * save.c
 *		etl.save: a flow as an ordinary function.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "parser/parse_func.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/call.h"
#include "core/execute.h"

PG_FUNCTION_INFO_V1(etl_save);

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
		sql_name, quote_literal_cstr(JsonbToCString(NULL, &flow->root, VARSIZE(flow)))));
	if (title != NULL)
		execute_sql(
			psprintf("COMMENT ON FUNCTION %s() IS %s", sql_name, quote_literal_cstr(title)));
	PG_RETURN_OID(LookupFuncName(qualified, 0, NULL, false));
}
