/*
 * steps.h
 *		The planning of each kind of step, and what those parts share.
 *
 * Each takes the rows that reach the step and returns those that leave it.
 */
#ifndef ETL_STEPS_H
#define ETL_STEPS_H

#include "pivot/pivot.h"
#include "plan/plan.h"

/* rowset.c */
extern Rowset *rowset_of_source(FlowPlan *plan, Source *source);
extern Rowset *rowset_carry_origin(FlowPlan *plan, Rowset *rows);
extern void rowset_make_relation(FlowPlan *plan, Rowset *rows);
extern Rowset *rowset_project(FlowPlan *plan, StepReport *report, Rowset *rows, Expr *condition,
							  List *expressions, Shape *shape);
extern Rowset *rowset_continue(const Rowset *rows, Shape *shape, Consumer **outlet);
extern void rowset_qualify(FlowPlan *plan, Rowset *rows, const char *qualifier);
extern void rowset_qualify_by_step(FlowPlan *plan, Rowset *rows, const Step *step);
extern Rowset *rowset_relay(FlowPlan *plan, Rowset *rows, StepReport *counted, Consumer *branch);

/* files_step.c */
extern Rowset *plan_files(FlowPlan *plan, const Step *step, const Step *next);
extern Oid plan_unseen_type(const FlowPlan *plan, const Step *step);

/* relational.c */
extern Rowset *plan_source(FlowPlan *plan, const Step *step);
extern Rowset *plan_filter(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_derive(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_select(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_group(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_distinct(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_sort(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_union(FlowPlan *plan, const Step *step, Rowset *rows, Rowset *side);

/* join.c */
extern Rowset *plan_join(FlowPlan *plan, const Step *step, Rowset *rows, Rowset *side);

/* lookup.c */
extern Rowset *plan_lookup(FlowPlan *plan, const Step *step, Rowset *rows, Rowset *side);
extern const Step *lookup_at_fault(const FlowPlan *plan);

/* pivot_step.c */
extern Pivot *plan_pivot(FlowPlan *plan, const Step *step, Rowset *rows);

/* unpivot_step.c */
extern Rowset *plan_unpivot(FlowPlan *plan, const Step *step, Rowset *rows);

/* split_step.c */
extern List *plan_split(FlowPlan *plan, const Step *step, Rowset *rows);
extern Rowset *plan_labelled_split(FlowPlan *plan, const Step *step, Rowset *rows);

/* table_uses.c */
extern void plan_check_table_uses(FlowPlan *plan);

/* output_step.c */
extern void plan_take_turns(FlowPlan *plan);
extern void plan_reject_table(FlowPlan *plan, const char *name);
extern void plan_output(FlowPlan *plan, const Step *step, Rowset *rows);

static inline StepReport *
report_of(const FlowPlan *plan, const Step *step)
{
	return plan->reports[step->number];
}

/* Must every step's rows pass through the engine, instead of being fused into a query? */
static inline bool
plan_is_stepwise(const FlowPlan *plan)
{
	return plan->counts_all || plan->goal == GOAL_KEEP;
}

#endif /* ETL_STEPS_H */
