/*
 * report.c
 *		Completing the counts that only a step's neighbours know.
 */
#include "postgres.h"

#include "plan/steps.h"

/* Does a row that enters it leave it at most once, and else count as skipped? */
static bool
only_drops_rows(const Step *step)
{
	return step->kind == STEP_FILTER || step->kind == STEP_DISTINCT || step->kind == STEP_LOOKUP;
}

static bool
counts_its_input(const Step *step)
{
	return step->kind >= STEP_PIVOT;
}

/* Run as an operator, it counts every row that it is given. */
static bool
is_row_by_row(const Step *step)
{
	return step->kind == STEP_FILTER || step->kind == STEP_DERIVE || step->kind == STEP_SELECT;
}

/* Is the step's rows_in just what the step before it gave? */
static bool
shows_its_input(const FlowPlan *plan, const Step *step)
{
	return step != NULL && (counts_its_input(step) || is_row_by_row(step)) &&
		   report_of(plan, step)->counted && !bms_is_member(step->number, plan->regrouping);
}

static void
complete_chain(const FlowPlan *plan, const List *steps, const StepReport *previous)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		const Step *step = lfirst(cell);
		const Step *next = lnext(steps, cell) ? lfirst(lnext(steps, cell)) : NULL;
		StepReport *report = report_of(plan, step);

		/* A step that is alone in its query lies between two that count. */
		if (!report->counted && shows_its_input(plan, next) &&
			(step->kind == STEP_SOURCE || (previous != NULL && previous->counted)))
		{
			report->counted = true;
			report->rows_in = report->rows_out = report_of(plan, next)->rows_in;
		}
		if (report->counted && !counts_its_input(step) && previous != NULL && previous->counted)
		{
			report->rows_in = previous->rows_out;
			if (only_drops_rows(step))
				report->rows_skipped = report->rows_in - report->rows_out - report->rows_rejected;
		}
		complete_chain(plan, step->inner, step->kind == STEP_ROUTE ? report : NULL);

		/* An output passes on what it was given, and the routes of a split lie side by side. */
		if (step->kind != STEP_OUTPUT && step->kind != STEP_ROUTE)
			previous = report;
	}
}

/* A route that names a table is shown as its output, except by the debugger, which writes none. */
static bool
is_shown(const FlowPlan *plan, const Step *step)
{
	if (plan->goal == GOAL_KEEP)
		return step->kind != STEP_OUTPUT && report_of(plan, step)->counted;
	return step->kind != STEP_ROUTE || !step->route_is_table;
}

/* The reports to show, once the plan has run. */
List *
plan_reports(FlowPlan *plan)
{
	List *reports = NIL;
	ListCell *cell;

	complete_chain(plan, plan->flow->steps, NULL);
	foreach(cell, plan->run->reports)
	{
		int number = foreach_current_index(cell);
		const Step *step = number < list_length(plan->flow->all_steps)
							   ? list_nth(plan->flow->all_steps, number)
							   : NULL;
		const StepReport *report = lfirst(cell);

		if (step == NULL ? report->rows_in > 0 : is_shown(plan, step))
			reports = lappend(reports, lfirst(cell));
	}
	return reports;
}
