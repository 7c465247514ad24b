/*
 * run.c
 *		etl.run.
 */
#include "postgres.h"

#include "funcapi.h"

#include "api/call.h"

PG_FUNCTION_INFO_V1(etl_run);
PG_FUNCTION_INFO_V1(etl_run_saved);

enum
{
	ARGUMENT_FLOW,
	ARGUMENT_PARAMS,
	ARGUMENT_REJECTS,
	ARGUMENT_MAX_REJECTS,
	ARGUMENT_COUNT_ALL,
	ARGUMENT_ONLY_FILE /* of etl._run_file */
};

static Datum
run_flow(FunctionCallInfo fcinfo, Jsonb *flow)
{
	Call call;
	FlowPlan *plan;

	InitMaterializedSRF(fcinfo, 0);
	plan = call_begin(&call, flow, jsonb_argument(fcinfo, ARGUMENT_PARAMS), GOAL_WRITE);
	plan->counts_all = !PG_ARGISNULL(ARGUMENT_COUNT_ALL) && PG_GETARG_BOOL(ARGUMENT_COUNT_ALL);
	read_reject_arguments(plan, fcinfo, ARGUMENT_REJECTS);
	if (PG_NARGS() > ARGUMENT_ONLY_FILE)
		call.run->only_file = text_argument(fcinfo, ARGUMENT_ONLY_FILE);

	plan_flow(plan, NULL);
	plan_execute(plan);
	return_reports(fcinfo, plan);
	call_end(&call);
	return (Datum) 0;
}

Datum
etl_run(PG_FUNCTION_ARGS)
{
	return run_flow(fcinfo, flow_argument(fcinfo, ARGUMENT_FLOW));
}

Datum
etl_run_saved(PG_FUNCTION_ARGS)
{
	return run_flow(fcinfo, flow_from_text(required_text_argument(fcinfo, ARGUMENT_FLOW, "flow")));
}
