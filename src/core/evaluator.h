/*
 * evaluator.h
 *		Evaluating expressions over the rows of a batch.
 */
#ifndef ETL_EVALUATOR_H
#define ETL_EVALUATOR_H

#include "executor/execdesc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/resowner.h"

#include "core/rejects.h"

typedef struct Evaluator
{
	Run *run;
	const Shape *input;
	List *expressions; /* analyzed; their Vars number the input's columns */
	ExprState **states;
	ExprContext *context;
	TupleTableSlot *slot; /* points at the values of the row in hand */
	int values_read;
	bool can_fail; /* false if it only picks columns and constants */

	/* Only when there are subqueries: */
	PlannedStmt *plan;
	QueryEnvironment *environment;
	QueryDesc *executor;
	ResourceOwner parent_owner;
	ResourceOwner owner;
	bool interrupted; /* an error left the executor in no known state */
} Evaluator;

extern Evaluator *evaluator_create(Run *run, const Shape *input, List *expressions);
extern void evaluator_work_through(Evaluator *evaluator, StepReport *step, const Batch *batch,
								   RowWork work, void *arg);
extern Datum evaluate_constant(Run *run, Expr *expression, bool *isnull);
extern void evaluators_close_tables(Run *run);
extern bool evaluator_is_parallel_safe(const Evaluator *evaluator);
extern TupleTableSlot *row_slot_create(TupleDesc descriptor);

/* Make a slot from row_slot_create show these values, without copying them. */
static inline void
row_slot_show(TupleTableSlot *slot, Datum *values, bool *nulls)
{
	slot->tts_values = values;
	slot->tts_isnull = nulls;
}

/* The result lasts until the evaluator starts on its next batch. */
static inline Datum
evaluate(Evaluator *evaluator, int expression, const Row *row, bool *isnull)
{
	CHECK_FOR_INTERRUPTS();
	row_slot_show(evaluator->slot, row->values, row->nulls);
	return ExecEvalExprSwitchContext(evaluator->states[expression], evaluator->context, isnull);
}

#endif /* ETL_EVALUATOR_H */
