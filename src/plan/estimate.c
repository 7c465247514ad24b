/*
 * estimate.c
 *		How many rows a step will give, by the server's own estimates.
 */
#include "postgres.h"

#include "plan/pivot_step.h"
#include "plan/unpivot_groups.h"

static double
query_estimate(FlowPlan *plan, Rowset *rows)
{
	return sql_source_estimate(rowset_feed(plan, rows, &discarding_consumer));
}

/* As many as there are distinct row keys. */
static double
pivot_estimate(FlowPlan *plan, const Step *step, Rowset *rows)
{
	Scope *scope = scope_create(plan, step, rows, NULL);
	SelectStmt *select = scope_select(scope, pivot_row_keys(scope));

	if (select->targetList == NIL)
		return 1;
	select->distinctClause = list_make1(NULL);
	return query_estimate(plan, scope_run_select(scope, select));
}

static bool
is_relational(const Step *step)
{
	return step->kind == STEP_SOURCE || (step->kind > STEP_FILES && step->kind < STEP_PIVOT);
}

/*
 * Negative if there is no telling, which is when an operator or a file comes
 * before the step.  Nothing is read.
 */
double
plan_estimate_rows(FlowPlan *plan, const Step *step)
{
	int position = step->number;
	int fan_out;

	for (int i = 0; i < step->number; i++)
	{
		if (!is_relational(list_nth(plan->flow->all_steps, i)))
			return -1;
	}
	if (step->kind == STEP_FILES)
		return -1;
	plan->goal = GOAL_ROWS;
	plan->wants_sql = true;
	plan->upto = list_nth(plan->flow->all_steps, is_relational(step) ? position : position - 1);
	plan_flow(plan, NULL);

	run_enter(plan->run, report_of(plan, step));
	if (step->kind == STEP_PIVOT)
		return pivot_estimate(plan, step, plan->result);
	fan_out = step->kind == STEP_UNPIVOT
				  ? list_length(unpivot_choose_groups(plan, step, plan->result).groups)
				  : 1;
	return fan_out * query_estimate(plan, plan->result);
}
