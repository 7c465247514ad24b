/*
 * run_job.c
 *		The parts of etl.run_job that PL/pgSQL cannot do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "funcapi.h"

#include "api/call.h"

PG_FUNCTION_INFO_V1(etl_check_job);
PG_FUNCTION_INFO_V1(etl_pending_files);
PG_FUNCTION_INFO_V1(etl_job_columns);
PG_FUNCTION_INFO_V1(etl_raise);

Datum
etl_check_job(PG_FUNCTION_ARGS)
{
	required_text_argument(fcinfo, 0, "log");
	if (IsTransactionBlock())
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
			 errmsg(
				 "etl.run_job commits, so it cannot run inside a transaction or an exception block"),
			 errhint("Send the CALL by itself, or use etl.run.")));
	PG_RETURN_VOID();
}

/* The files that a job with commit_each_file still has to load. */
Datum
etl_pending_files(PG_FUNCTION_ARGS)
{
	Call call;
	const Flow *flow;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	flow =
		call_begin(&call, flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 1), GOAL_EXPLAIN)->flow;
	flow_check_file_by_file(flow);
	foreach(cell, files_step_pending(((const Step *) linitial(flow->steps))->files, call.run))
		return_text(fcinfo, lfirst(cell));
	call_end(&call);
	return (Datum) 0;
}

/* Left to itself, each file's run would settle on that file's columns alone. */
Datum
etl_job_columns(PG_FUNCTION_ARGS)
{
	Call call;
	const List *steps =
		call_begin(&call, flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 1), GOAL_EXPLAIN)
			->flow->steps;
	const Step *first = linitial(steps);
	const char *columns = NULL;

	if (first->kind == STEP_FILES)
		columns =
			files_step_columns(first->files, call.run,
							   plan_target_shape(list_length(steps) > 1 ? lsecond(steps) : NULL));
	if (columns != NULL)
		return call_end_with_text(&call, columns);
	call_end(&call);
	PG_RETURN_NULL();
}

Datum
etl_raise(PG_FUNCTION_ARGS)
{
	const char *code = text_argument(fcinfo, 0);
	const char *detail = text_argument(fcinfo, 2);
	const char *hint = text_argument(fcinfo, 3);

	ereport(ERROR,
			(errcode(strlen(code) == 5 ? MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])
									   : ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg_internal("%s", text_argument(fcinfo, 1)),
			 detail[0] != '\0' ? errdetail_internal("%s", detail) : 0,
			 hint[0] != '\0' ? errhint("%s", hint) : 0));
}
