/*
 * call.c
 *		What every entry point does first and last.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/call.h"
#include "core/names.h"

void
call_enter(Call *call)
{
	call->caller = MemoryContextSwitchTo(call->run->memory);
	call->context = (ErrorContextCallback){error_context_stack, run_error_context, call->run};
	error_context_stack = &call->context;
}

void
call_leave(Call *call)
{
	error_context_stack = call->context.previous;
	MemoryContextSwitchTo(call->caller);
}

/* The flow is read, but not planned yet. */
FlowPlan *
call_begin(Call *call, Jsonb *flow, Jsonb *params, PlanGoal goal)
{
	check_stack_depth();
	if (params != NULL && !JB_ROOT_IS_OBJECT(params))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("params must be a JSON object")));
	call->run = run_create(goal == GOAL_WRITE);
	call->run->params = params;
	call_enter(call);
	call->plan = plan_create(call->run, flow_decode(call->run, flow, true), goal);
	return call->plan;
}

void
call_end(Call *call)
{
	call_leave(call);
	run_destroy(call->run);
}

/* End the call, and give the text in the caller's memory. */
Datum
call_end_with_text(Call *call, const char *text)
{
	Datum result;

	MemoryContextSwitchTo(call->caller);
	result = CStringGetTextDatum(text);
	call_end(call);
	return result;
}

static void
require_argument(FunctionCallInfo fcinfo, int argument, const char *name)
{
	if (PG_ARGISNULL(argument))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be null", name)));
}

Jsonb *
flow_argument(FunctionCallInfo fcinfo, int argument)
{
	require_argument(fcinfo, argument, "flow");
	return PG_GETARG_JSONB_P(argument);
}

Jsonb *
jsonb_argument(FunctionCallInfo fcinfo, int argument)
{
	return PG_ARGISNULL(argument) ? NULL : PG_GETARG_JSONB_P(argument);
}

char *
text_argument(FunctionCallInfo fcinfo, int argument)
{
	return PG_ARGISNULL(argument) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(argument));
}

char *
required_text_argument(FunctionCallInfo fcinfo, int argument, const char *name)
{
	require_argument(fcinfo, argument, name);
	return text_argument(fcinfo, argument);
}

/* NULL leaves the limit as it is. */
void
read_max_rejects(Run *run, FunctionCallInfo fcinfo, int argument)
{
	if (PG_ARGISNULL(argument))
		return;
	run->max_rejects = PG_GETARG_INT64(argument);
	if (run->max_rejects < 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("max_rejects must not be negative")));
}

/* The same for the arguments "rejects" and "max_rejects", which stand side by side. */
void
read_reject_arguments(FlowPlan *plan, FunctionCallInfo fcinfo, int first)
{
	if (!PG_ARGISNULL(first))
		plan->reject_table = text_argument(fcinfo, first);
	if (plan->reject_table == NULL && !PG_ARGISNULL(first + 1))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("max_rejects needs rejects"),
				 errhint("Name a table for the rejected rows, as in rejects => 'bad_rows'.")));
	read_max_rejects(plan->run, fcinfo, first + 1);
}

const Step *
step_or_last(const Flow *flow, const char *name)
{
	return name ? flow_find_step(flow, name) : llast(flow->steps);
}

char *
jsonb_literal(Jsonb *value)
{
	return quote_literal_cstr(JsonbToCString(NULL, &value->root, VARSIZE(value)));
}

static Datum
optional_text(const char *text, bool *isnull)
{
	*isnull = text == NULL;
	return text ? CStringGetTextDatum(text) : 0;
}

/* The function must have called InitMaterializedSRF, as for return_text. */
void
return_reports(FunctionCallInfo fcinfo, FlowPlan *plan)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	foreach(cell, plan_reports(plan))
	{
		const StepReport *report = lfirst(cell);
		int64 counts[] = {report->rows_in, report->rows_out, report->rows_skipped,
						  report->rows_rejected};
		const char *names[] = {report->step, report->kind, report->target};
		Datum values[lengthof(names) + lengthof(counts) + 1];
		bool nulls[lengthof(values)];
		int column = 0;

		for (int i = 0; i < lengthof(names); i++, column++)
			values[column] = optional_text(names[i], &nulls[column]);
		for (int i = 0; i < lengthof(counts); i++, column++)
		{
			values[column] = Int64GetDatum(counts[i]);
			nulls[column] = !report->counted;
		}
		values[column] =
			optional_text(report->notes ? names_join(report->notes, "; ") : NULL, &nulls[column]);
		if (result->setDesc->natts != lengthof(values))
			elog(ERROR, "type etl.report has been altered");
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

/* Add a row to a set of text or json. */
void
return_text(FunctionCallInfo fcinfo, const char *text)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum value = CStringGetTextDatum(text);
	bool isnull = false;

	tuplestore_putvalues(result->setResult, result->setDesc, &value, &isnull);
}
