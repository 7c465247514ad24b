/*
 * evaluator.c
 *		Evaluating expressions over the rows of a batch.
 *
 * The server's expression engine does the work.  A subquery needs more: it
 * must be planned, and it runs below a plan node.  So expressions that hold one
 * are planned as "SELECT expressions FROM rows".  That plan is started, which
 * checks its rights and sets up its subplans, but it is never run.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "core/evaluator.h"
#include "core/footprint.h"
#include "core/spool.h"

#define ROWS_NAME  "etl rows"
#define QUERY_TEXT "etl expression"

/* The planner hashes a subquery's result only if it expects many rows to test. */
#define ASSUMED_ROWS 100000

/* A virtual slot that is always full.  The descriptor must not be reference-counted. */
TupleTableSlot *
row_slot_create(TupleDesc descriptor)
{
	return ExecStoreVirtualTuple(MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual));
}

static void
plan_subqueries(Evaluator *evaluator)
{
	Spool *rows = spool_create(evaluator->run, evaluator->input, ROWS_NAME);
	ParseState *pstate = make_parsestate(NULL);
	Query *query = makeNode(Query);
	RangeTblRef *from = makeNode(RangeTblRef);
	ListCell *cell;

	rows->relation.md.enrtuples = ASSUMED_ROWS;
	evaluator->environment = pstate->p_queryEnv = create_queryEnv();
	register_ENR(evaluator->environment, &rows->relation);
	from->rtindex =
		addRangeTableEntryForENR(pstate, makeRangeVar(NULL, ROWS_NAME, -1), true)->p_rtindex;

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->hasSubLinks = true;
	query->rtable = pstate->p_rtable;
	query->jointree = makeFromExpr(list_make1(from), NULL);
	foreach(cell, evaluator->expressions)
		query->targetList = lappend(query->targetList,
									makeTargetEntry(copyObject(lfirst(cell)),
													foreach_current_index(cell) + 1, NULL, false));

	query = linitial_node(Query, pg_rewrite_query(query));
	footprint_add(&evaluator->run->reads, (Node *) query);
	evaluator->run->evaluators = lappend(evaluator->run->evaluators, evaluator);
	evaluator->plan = pg_plan_query(query, QUERY_TEXT, 0, NULL);
	if (!IsA(evaluator->plan->planTree, NamedTuplestoreScan))
		elog(ERROR, "unexpected plan for an expression with a subquery");
}

static void
release_owner(ResourceOwner owner, bool cleanly)
{
	ResourceOwnerRelease(owner, RESOURCE_RELEASE_BEFORE_LOCKS, cleanly, false);
	ResourceOwnerRelease(owner, RESOURCE_RELEASE_LOCKS, true, false);
	ResourceOwnerRelease(owner, RESOURCE_RELEASE_AFTER_LOCKS, cleanly, false);
	ResourceOwnerDelete(owner);
}

/*
 * Subplans keep pins from one batch to the next, while the subtransactions of
 * a run with rejects come and go.  So, like a cursor, the executor has a
 * resource owner of its own, and is dropped whole after an error.
 */
static void
start_executor(Evaluator *evaluator)
{
	MemoryContext caller = MemoryContextSwitchTo(evaluator->run->memory);
	ResourceOwner owner = CurrentResourceOwner;
	QueryDesc *executor;
	ListCell *cell;

	evaluator->owner = ResourceOwnerCreate(evaluator->parent_owner, "etl expression");
	CurrentResourceOwner = evaluator->owner;
	executor = CreateQueryDesc(evaluator->plan, QUERY_TEXT, evaluator->run->snapshot,
							   InvalidSnapshot, None_Receiver, NULL, evaluator->environment, 0);
	PushActiveSnapshot(evaluator->run->snapshot);
	ExecutorStart(executor, EXEC_FLAG_SKIP_TRIGGERS);
	PopActiveSnapshot();

	MemoryContextSwitchTo(executor->estate->es_query_cxt);
	foreach(cell, evaluator->plan->planTree->targetlist)
		evaluator->states[foreach_current_index(cell)] =
			ExecInitExpr(lfirst_node(TargetEntry, cell)->expr, executor->planstate);
	evaluator->context->ecxt_param_exec_vals = executor->estate->es_param_exec_vals;
	evaluator->executor = executor;
	CurrentResourceOwner = owner;
	MemoryContextSwitchTo(caller);
}

static void
stop_executor(Evaluator *evaluator)
{
	ResourceOwner owner = CurrentResourceOwner;

	if (evaluator->executor == NULL)
		return;
	if (evaluator->interrupted)
	{
		release_owner(evaluator->owner, false);
		evaluator->context->ecxt_callbacks = NULL;
		MemoryContextDelete(evaluator->executor->estate->es_query_cxt);
		pfree(evaluator->executor);
	}
	else
	{
		CurrentResourceOwner = evaluator->owner;
		ReScanExprContext(evaluator->context);
		ExecutorFinish(evaluator->executor);
		ExecutorEnd(evaluator->executor);
		FreeQueryDesc(evaluator->executor);
		CurrentResourceOwner = owner;
		release_owner(evaluator->owner, true);
	}
	evaluator->executor = NULL;
	evaluator->interrupted = false;
}

/* TRUNCATE and ALTER TABLE refuse a table that a subquery has open.  Call between batches. */
void
evaluators_close_tables(Run *run)
{
	ListCell *cell;

	foreach(cell, run->evaluators)
		stop_executor(lfirst(cell));
}

static void
evaluator_end(void *arg)
{
	Evaluator *evaluator = arg;

	stop_executor(evaluator);
	FreeExprContext(evaluator->context, true);
}

static bool
find_last_column(Node *node, Evaluator *evaluator)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubLink) || (IsA(node, Var) && ((Var *) node)->varattno <= 0))
		evaluator->values_read = evaluator->input->ncolumns;
	else if (IsA(node, Var))
		evaluator->values_read = Max(evaluator->values_read, ((Var *) node)->varattno);
	else
	{
		evaluator->can_fail |= !IsA(node, List) && !IsA(node, Const) && !IsA(node, RelabelType);
		return expression_tree_walker(node, find_last_column, evaluator);
	}
	evaluator->can_fail |= IsA(node, SubLink);
	return false;
}

Evaluator *
evaluator_create(Run *run, const Shape *input, List *expressions)
{
	Evaluator *evaluator = palloc0(sizeof(Evaluator));
	ListCell *cell;

	evaluator->run = run;
	evaluator->input = input;
	evaluator->expressions = expressions;
	evaluator->states = palloc_array(ExprState *, list_length(expressions));
	evaluator->slot = row_slot_create(shape_descriptor(input));
	evaluator->context = CreateStandaloneExprContext();
	evaluator->context->ecxt_scantuple = evaluator->slot;
	evaluator->parent_owner = CurrentResourceOwner;
	find_last_column((Node *) expressions, evaluator);

	if (checkExprHasSubLink((Node *) expressions))
		plan_subqueries(evaluator);
	else
	{
		footprint_add(&run->reads, (Node *) expressions);
		foreach(cell, expressions)
			evaluator->states[foreach_current_index(cell)] =
				ExecInitExpr(expression_planner(lfirst(cell)), NULL);
	}
	run_at_end(run, evaluator_end, evaluator);
	return evaluator;
}

typedef struct Work
{
	Evaluator *evaluator;
	RowWork function;
	void *arg;
} Work;

static void
work_with_subqueries(void *arg, const Row **cursor, const Row *end)
{
	const Work *work = arg;
	Evaluator *evaluator = work->evaluator;
	ResourceOwner owner = CurrentResourceOwner;

	if (evaluator->interrupted)
		stop_executor(evaluator);
	if (evaluator->executor == NULL)
		start_executor(evaluator);

	CurrentResourceOwner = evaluator->owner;
	evaluator->interrupted = true;
	work->function(work->arg, cursor, end);
	evaluator->interrupted = false;
	CurrentResourceOwner = owner;
}

/* As work_through, for work that calls evaluate(). */
void
evaluator_work_through(Evaluator *evaluator, StepReport *step, const Batch *batch, RowWork work,
					   void *arg)
{
	Run *run = evaluator->run;
	Work wrapped = {evaluator, work, arg};

	ResetExprContext(evaluator->context);
	if (evaluator->plan != NULL)
		work_through(run, step, evaluator->input, batch, work_with_subqueries, &wrapped);
	else if (evaluator->can_fail)
		work_through(run, step, evaluator->input, batch, work, arg);
	else
		work_through_unguarded(run, step, batch, work, arg);
}

typedef struct Single
{
	Evaluator *evaluator;
	Datum value;
	bool isnull;
} Single;

static void
evaluate_first(void *arg, const Row **cursor, const Row *end)
{
	Single *single = arg;

	single->value = evaluate(single->evaluator, 0, *cursor, &single->isnull);
}

/* The value of an expression that reads no row.  It lasts as long as the run. */
Datum
evaluate_constant(Run *run, Expr *expression, bool *isnull)
{
	MemoryContext caller = MemoryContextSwitchTo(run->memory);
	Single single = {evaluator_create(run, shape_create(), list_make1(expression))};
	Work work = {single.evaluator, evaluate_first, &single};
	const Row row = {0};
	const Row *cursor = &row;
	int16 length;
	bool by_value;

	if (single.evaluator->plan != NULL)
		work_with_subqueries(&work, &cursor, cursor + 1);
	else
		evaluate_first(&single, &cursor, cursor + 1);

	/* A subquery's executor, and even the table that it read, may go before the run ends. */
	get_typlenbyval(exprType((Node *) expression), &length, &by_value);
	if (!single.isnull && length == -1)
		single.value = PointerGetDatum(PG_DETOAST_DATUM_COPY(single.value));
	else if (!single.isnull)
		single.value = datumCopy(single.value, by_value, length);
	MemoryContextSwitchTo(caller);
	*isnull = single.isnull;
	return single.value;
}

bool
evaluator_is_parallel_safe(const Evaluator *evaluator)
{
	Footprint footprint = {0};

	if (evaluator->plan != NULL || (evaluator->can_fail && evaluator->run->rejects != NULL))
		return false;
	footprint_add(&footprint, (Node *) evaluator->expressions);
	return footprint_is_parallel_safe(&footprint);
}
