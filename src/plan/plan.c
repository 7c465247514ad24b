/*
 * plan.c
 *		Walking a flow's steps, and running the pipelines that they make.
 *
 * The steps after a pivot cannot be planned until it has found its columns.
 * In a plain chain, the pipelines so far are run on the spot.  In a route they
 * cannot be, because the other routes are not attached yet, so the rest of the
 * route is deferred.  No table is written before all planning is done.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "operator/relay.h"
#include "plan/steps.h"

/* A place in a chain of steps. */
typedef struct Chain
{
	const List *steps;
	int next;
	int first_pipeline; /* of those that feed it; -1 in a route */
} Chain;

typedef struct Deferred
{
	Chain chain;
	Pivot *pivot;
} Deferred;

static Rowset *plan_chain(FlowPlan *plan, Chain chain, Rowset *rows);

FlowPlan *
plan_create(Run *run, const Flow *flow, PlanGoal goal)
{
	FlowPlan *plan = palloc0(sizeof(FlowPlan));
	ListCell *cell;

	plan->run = run;
	plan->flow = flow;
	plan->goal = goal;
	plan->outputs = outputs_create(run);
	plan->reports = palloc_array(StepReport *, list_length(flow->all_steps));
	plan->file_sources = palloc0_array(Source *, list_length(flow->all_steps));
	plan->found_columns = palloc0_array(const Shape *, list_length(flow->all_steps));
	foreach(cell, flow->all_steps)
	{
		const Step *step = lfirst(cell);
		StepReport *report = run_add_report(run, step->name, step_kind_name(step->kind));

		report->target = step->kind == STEP_OUTPUT ? step->output.target : NULL;
		plan->reports[step->number] = report;
	}
	return plan;
}

typedef struct Pumping
{
	const FlowPlan *plan;
	const Pipeline *pipeline;
} Pumping;

/*
 * An error in a query is put down to its last step, though an earlier one may
 * be at fault.  A lookup's errors say whose they are, and a pivot's are mostly
 * its own.
 */
static void
name_fused_steps(void *arg)
{
	const Pumping *pumping = arg;
	const Step *first = pumping->pipeline->first_fused;
	const StepReport *last = pumping->plan->run->locus.step;
	const Step *lookup = first ? lookup_at_fault(pumping->plan) : NULL;

	if (lookup != NULL)
		pumping->plan->run->locus.step = report_of(pumping->plan, lookup);
	else if (first != NULL && last != NULL && last == pumping->pipeline->sql->report &&
			 last->step != first->name && strcmp(last->kind, step_kind_name(STEP_PIVOT)) != 0)
		errcontext(
			"steps \"%s\" to \"%s\" run as one query; count_all or etl.run_to takes them apart",
			first->name, last->step);
}

/* Push some rows through; false once the pipeline has ended. */
static bool
pump_pipeline(FlowPlan *plan, Pipeline *pipeline)
{
	Pumping pumping = {plan, pipeline};
	ErrorContextCallback context = {error_context_stack, name_fused_steps, &pumping};

	if (pipeline->is_done)
		return false;
	CHECK_FOR_INTERRUPTS();
	error_context_stack = &context;
	PushActiveSnapshot(run_snapshot(plan->run));
	pipeline->is_done =
		plan->run->satisfied || !pipeline->source->pump(pipeline->source, pipeline->consumer);
	if (pipeline->is_done)
		pipeline->source->close(pipeline->source);
	PopActiveSnapshot();
	error_context_stack = context.previous;
	return true;
}

static void
run_pipelines_from(FlowPlan *plan, int first)
{
	for (int i = first; i < list_length(plan->pipelines); i++)
	{
		while (pump_pipeline(plan, list_nth(plan->pipelines, i)))
			continue;
	}
}

static bool
is_past_upto(const FlowPlan *plan, const Step *step)
{
	return plan->upto != NULL && step->first_number > plan->upto->number;
}

static bool
joins_upto(const FlowPlan *plan, const Step *step)
{
	return plan->upto != NULL && step->kind != STEP_SPLIT && step != plan->upto &&
		   step_contains(step, plan->upto);
}

static bool
writes_outputs(const FlowPlan *plan)
{
	return plan->goal == GOAL_WRITE || plan->goal == GOAL_EXPLAIN;
}

static bool
reads_rows(const FlowPlan *plan)
{
	return plan->goal != GOAL_EXPLAIN || plan->finds_columns;
}

/* The rows that a join, lookup or union brings in; NULL if they cannot be planned. */
static Rowset *
plan_side(FlowPlan *plan, const Step *step)
{
	Rowset *side =
		step->inner ? plan_chain(plan, (Chain){step->inner, 0, list_length(plan->pipelines)}, NULL)
					: plan_source(plan, step);

	run_enter(plan->run, report_of(plan, step));
	if (side == NULL || joins_upto(plan, step))
		return NULL;

	/* In its condition, the step's name stands for this side. */
	if (step->kind != STEP_UNION)
	{
		const char *alias = side->alias;

		rowset_qualify(plan, side, step->name);
		side->alias = alias ? alias : step->name;
	}
	return side;
}

/* Name, count and keep the rows that leave a step, as the goal asks. */
static Rowset *
leave_step(FlowPlan *plan, const Step *step, Rowset *rows)
{
	StepReport *report = report_of(plan, step);
	bool counts_itself = report->counted || step->kind == STEP_FILES || step->kind == STEP_OUTPUT;
	Consumer *keeper = NULL;

	rowset_qualify_by_step(plan, rows, step);
	rows->report = report;
	if (plan->goal == GOAL_KEEP && step->kind != STEP_OUTPUT)
		plan->keeper->keep(plan->keeper, plan, step, rowset_continue(rows, rows->shape, &keeper));
	if (keeper != NULL || (!counts_itself && (plan_is_stepwise(plan) || rows->outlet != NULL)))
		rows = rowset_relay(plan, rows, counts_itself ? NULL : report, keeper);
	if (step == plan->upto)
		plan->result = rows;
	return rows;
}

/* The step's rows as the debugger kept them, or NULL. */
static Rowset *
recall(FlowPlan *plan, const Step *step)
{
	return plan->goal == GOAL_WRITE && plan->keeper != NULL && step->kind != STEP_OUTPUT
			   ? plan->keeper->recall(plan->keeper, plan, step)
			   : NULL;
}

/* The debugger keeps all routes of a split or none, so that no row is routed twice. */
static List *
recall_routes(FlowPlan *plan, const Step *split)
{
	List *branches = NIL;
	ListCell *cell;

	foreach(cell, split->inner)
	{
		Rowset *branch = recall(plan, lfirst(cell));

		if (branch == NULL)
			return NIL;
		branches = lappend(branches, branch);
	}
	return branches;
}

static void
plan_routes(FlowPlan *plan, const Step *split, Rowset *rows)
{
	List *branches = recall_routes(plan, split);
	ListCell *cell;

	if (branches == NIL)
		branches = plan_split(plan, split, rows);
	foreach(cell, split->inner)
	{
		const Step *route = lfirst(cell);
		Rowset *branch = list_nth(branches, foreach_current_index(cell));

		if (plan->goal == GOAL_ROWS && !step_contains(route, plan->upto))
			continue;
		if (!route->route_is_table || plan->goal == GOAL_KEEP)
			branch = leave_step(plan, route, branch);
		plan_chain(plan, (Chain){route->inner, 0, plan->goal == GOAL_ROWS ? 0 : -1}, branch);
	}
}

/* Rows go on past an output, as they came, unless it is the last step. */
static Rowset *
plan_output_step(FlowPlan *plan, const Step *step, Rowset *rows, bool is_last)
{
	Rowset *written = rows;

	if (!writes_outputs(plan) && step != plan->upto)
		return rows;
	if (writes_outputs(plan) && !is_last)
	{
		Relay *relay = relay_create(NULL);

		rowset_feed(plan, rows, &relay->consumer);
		written = rowset_continue(rows, rows->shape, &relay->branch);
		rows = rowset_continue(rows, rows->shape, &relay->next);
	}
	if (step->has_columns)
		written = plan_select(plan, step, written);
	if (!writes_outputs(plan))
		return written;

	/* With no header there is no key column, and no row to write either. */
	if (mode_uses_key(step->output.mode) && OidIsValid(plan_unseen_type(plan, step)) &&
		plan_target_shape(step) != NULL)
		report_of(plan, step)->counted = true;
	else
		plan_output(plan, step, written);
	return rows;
}

static Rowset *
pivoted_rows(FlowPlan *plan, const Step *step, Pivot *pivot)
{
	Source *source = pivot_source(pivot);

	if (!pivot_knows_columns(pivot))
		plan->found_columns[step->number] = source->shape;
	return rowset_of_source(plan, source);
}

/* NULL if the rest of the chain cannot be planned now. */
static Rowset *
plan_pivot_step(FlowPlan *plan, const Step *step, Rowset *rows, const Chain *chain)
{
	Pivot *pivot = plan_pivot(plan, step, rows);
	Deferred *deferred;

	if (!pivot_knows_columns(pivot) && (!reads_rows(plan) || chain->first_pipeline < 0))
	{
		deferred = palloc(sizeof(Deferred));
		*deferred = (Deferred){*chain, pivot};
		plan->deferred = lappend(plan->deferred, deferred);
		return NULL;
	}
	if (!pivot_knows_columns(pivot))
		run_pipelines_from(plan, chain->first_pipeline);
	return pivoted_rows(plan, step, pivot);
}

static Rowset *
plan_step(FlowPlan *plan, const Chain *chain, Rowset *rows)
{
	const Step *step = list_nth(chain->steps, chain->next);
	const Step *next = chain->next + 1 < list_length(chain->steps)
						   ? list_nth(chain->steps, chain->next + 1)
						   : NULL;
	Rowset *side = NULL;

	run_enter(plan->run, report_of(plan, step));
	if (step->kind == STEP_JOIN || step->kind == STEP_LOOKUP || step->kind == STEP_SORT)
		rows = rowset_carry_origin(plan, rows);
	if (step_has_side(step) && (side = plan_side(plan, step)) == NULL)
		return NULL;
	report_of(plan, step)->is_planned = true;

	switch (step->kind)
	{
		case STEP_SOURCE:
			return plan_source(plan, step);
		case STEP_FILES:
			return plan_files(plan, step, next);
		case STEP_FILTER:
			return plan_filter(plan, step, rows);
		case STEP_DERIVE:
			return plan_derive(plan, step, rows);
		case STEP_SELECT:
			return plan_select(plan, step, rows);
		case STEP_JOIN:
			return plan_join(plan, step, rows, side);
		case STEP_LOOKUP:
			return plan_lookup(plan, step, rows, side);
		case STEP_UNION:
			return plan_union(plan, step, rows, side);
		case STEP_GROUP:
			return plan_group(plan, step, rows);
		case STEP_DISTINCT:
			return plan_distinct(plan, step, rows);
		case STEP_SORT:
			return plan_sort(plan, step, rows);
		case STEP_PIVOT:
			return plan_pivot_step(plan, step, rows, chain);
		case STEP_UNPIVOT:
			return plan_unpivot(plan, step, rows);
		case STEP_OUTPUT:
			return plan_output_step(plan, step, rows, next == NULL);
		case STEP_SPLIT:
			if (step == plan->upto && plan->goal == GOAL_ROWS)
				return plan_labelled_split(plan, step, rows);
			plan_routes(plan, step, rows);
			return NULL;
		case STEP_ROUTE:
			break;
	}
	pg_unreachable();
}

/* The rows that leave the chain; NULL if none do, or if they are not known yet. */
static Rowset *
plan_chain(FlowPlan *plan, Chain chain, Rowset *rows)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, plan->goal == GOAL_ROWS ? chain.steps : NIL)
	{
		if (joins_upto(plan, lfirst(cell)))
			return plan_side(plan, lfirst(cell));
	}
	for (; chain.next < list_length(chain.steps); chain.next++)
	{
		const Step *step = list_nth(chain.steps, chain.next);
		Rowset *recalled = recall(plan, step);

		CHECK_FOR_INTERRUPTS();
		if (is_past_upto(plan, step))
			return NULL;
		rows = recalled ? recalled : plan_step(plan, &chain, rows);
		if (rows == NULL)
			return NULL;
		rows = leave_step(plan, step, rows);
	}
	return rows;
}

/* Rows that reach the end of a chain would vanish. */
static void
require_outputs(FlowPlan *plan, const List *steps)
{
	const Step *last = llast(steps);
	ListCell *cell;

	run_enter(plan->run, report_of(plan, last));
	if (last->kind != STEP_OUTPUT && last->kind != STEP_SPLIT)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("the rows of step \"%s\" go nowhere", last->name),
			 errhint(
				 "End the flow with etl.step_output, or read its rows with etl.rows or etl.preview.")));
	foreach(cell, last->kind == STEP_SPLIT ? last->inner : NIL)
		require_outputs(plan, ((const Step *) lfirst(cell))->inner);
}

/* "input" feeds a flow that has no source of its own; otherwise NULL. */
void
plan_flow(FlowPlan *plan, Rowset *input)
{
	if (plan->goal != GOAL_ROWS)
		plan_check_table_uses(plan);
	if (plan->goal == GOAL_WRITE)
	{
		require_outputs(plan, plan->flow->steps);
		plan_take_turns(plan);
	}
	if (plan->reject_table != NULL)
		plan_reject_table(plan, plan->goal == GOAL_KEEP ? plan->keeper->reject_table
														: plan->reject_table);
	plan_chain(plan, (Chain){plan->flow->steps}, input);

	while (plan->deferred != NIL && reads_rows(plan))
	{
		List *ready = plan->deferred;
		ListCell *cell;

		plan->deferred = NIL;
		run_pipelines_from(plan, 0);
		foreach(cell, ready)
		{
			Deferred *deferred = lfirst(cell);
			const Step *step = list_nth(deferred->chain.steps, deferred->chain.next++);
			Rowset *rows = pivoted_rows(plan, step, deferred->pivot);

			plan_chain(plan, deferred->chain, leave_step(plan, step, rows));
		}
	}
}

/* Move the plan on a little.  Returns false once every pipeline has ended. */
bool
plan_pump(FlowPlan *plan)
{
	for (; plan->next_pipeline < list_length(plan->pipelines); plan->next_pipeline++)
	{
		if (pump_pipeline(plan, list_nth(plan->pipelines, plan->next_pipeline)))
			return true;
	}
	return false;
}

void
plan_execute(FlowPlan *plan)
{
	if (plan->goal == GOAL_ROWS)
	{
		run_pipelines_from(plan, 0);
		return;
	}
	(void) run_snapshot(plan->run);
	outputs_begin(plan->outputs);
	run_pipelines_from(plan, 0);
	outputs_finish(plan->outputs);
}
