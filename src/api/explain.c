/*
 * explain.c
 *		etl.explain: the steps, each query's plan, and each target's write path.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/snapmgr.h"

#include "api/call.h"

PG_FUNCTION_INFO_V1(etl_explain);

/* A run plans such a query only once the engine has given it those rows. */
static List *
flag_unread_rows(List *lines)
{
	ListCell *cell;

	foreach(cell, lines)
	{
		if (strstr(lfirst(cell), "Named Tuplestore Scan") != NULL)
			return lappend(lines,
						   "Plan: provisional; a run first counts the rows that reach the query");
	}
	return lines;
}

/* A query is shown under the last step that it takes in. */
static void
explain_queries(FlowPlan *plan)
{
	ListCell *cell;

	PushActiveSnapshot(run_snapshot(plan->run));
	foreach(cell, plan->pipelines)
	{
		const Pipeline *pipeline = lfirst(cell);
		StepReport *report = pipeline->sql ? pipeline->sql->report : NULL;

		if (report == NULL)
			continue;
		run_enter(plan->run, report);
		report->details =
			list_concat(flag_unread_rows(sql_source_explain(pipeline->sql, pipeline->consumer)),
						report->details);
	}
	PopActiveSnapshot();
}

Datum
etl_explain(PG_FUNCTION_ARGS)
{
	Call call;
	FlowPlan *plan;
	ListCell *cell;
	ListCell *line;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	plan = call_begin(&call, flow_argument(fcinfo, 0), jsonb_argument(fcinfo, 1), GOAL_EXPLAIN);
	plan->reject_table = text_argument(fcinfo, 2);
	plan->finds_columns = !PG_ARGISNULL(3) && PG_GETARG_BOOL(3);
	plan_flow(plan, NULL);
	outputs_explain(plan->outputs);
	explain_queries(plan);

	foreach(cell, plan->flow->all_steps)
	{
		const Step *step = lfirst(cell);
		const StepReport *report = plan->reports[step->number];
		int indent = 2 * step->depth;

		if (step->kind == STEP_ROUTE && step->route_is_table)
			continue;
		return_text(fcinfo, psprintf("%*s%s: %s", indent, "", step->name, step_summary(step)));
		if (!report->is_planned && step->kind != STEP_ROUTE)
			return_text(
				fcinfo,
				psprintf(
					"%*s    Planned once the pivot has found its columns; pass find_columns => true",
					indent, ""));
		foreach(line, report->details)
			return_text(fcinfo, psprintf("%*s    %s", indent, "", (char *) lfirst(line)));
	}
	call_end(&call);
	return (Datum) 0;
}
