/*
 * partial_scan.c
 *		The plan node that runs a reducer below a Gather.
 *
 * The planner has already worked out how workers can share the query, whether
 * it scans a table, joins several or appends partitions.  Slipping this node
 * between the Gather and its child turns what the workers send from rows into
 * chunks of partial results, and leaves snapshots, rights, error reports and
 * the number of workers to the server.
 *
 * A worker loads the libraries that its leader has loaded, so it knows the
 * node without any preloading.
 */
#include "postgres.h"

#include <limits.h>

#include "access/parallel.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"

#include "source/partial_scan.h"
#include "source/plan_reader.h"

/* How often the leader turns from its own rows to the workers' queues. */
#define BATCHES_BETWEEN_POLLS 16

typedef struct PartialScanState
{
	CustomScanState base;
	Consumer *consumer;
	PartialReducer *reducer; /* NULL in the leader, which reduces in place */
	PlanReader *reader;
	bool input_ended;
} PartialScanState;

static PartialReducerFactory create_reducer;

static const List *
private_part(const PartialScanState *state, int index)
{
	return list_nth(castNode(CustomScan, state->base.ss.ps.plan)->custom_private, index);
}

static void
partial_scan_begin(CustomScanState *node, EState *estate, int flags)
{
	PartialScanState *state = (PartialScanState *) node;

	outerPlanState(node) = ExecInitNode(outerPlan(node->ss.ps.plan), estate, flags);
	if (IsParallelWorker())
	{
		state->reducer = create_reducer(unconstify(List *, private_part(state, 1)));
		state->consumer = &state->reducer->consumer;
	}
}

static TupleTableSlot *
chunk_slot(PartialScanState *state, const bytea *chunk)
{
	TupleTableSlot *slot = ExecClearTuple(state->base.ss.ps.ps_ResultTupleSlot);

	slot->tts_values[0] = PointerGetDatum(chunk);
	slot->tts_isnull[0] = chunk == NULL;
	return ExecStoreVirtualTuple(slot);
}

/* The leader's rows are null: they only hand control back to the Gather. */
static TupleTableSlot *
next_in_leader(PartialScanState *state)
{
	for (int i = 0; i < BATCHES_BETWEEN_POLLS; i++)
	{
		if (!plan_reader_pump(state->reader))
			return NULL;
	}
	return chunk_slot(state, NULL);
}

static TupleTableSlot *
next_in_worker(PartialScanState *state)
{
	for (;;)
	{
		const bytea *chunk = state->reducer->next_chunk(state->reducer, state->input_ended);

		if (chunk != NULL)
			return chunk_slot(state, chunk);
		if (state->input_ended)
			return NULL;
		state->input_ended = !plan_reader_pump(state->reader);
	}
}

static TupleTableSlot *
partial_scan_next(CustomScanState *node)
{
	PartialScanState *state = (PartialScanState *) node;

	if (state->reader == NULL)
		state->reader = plan_reader_create(outerPlanState(node), private_part(state, 0),
										   state->consumer, INT_MAX);
	return state->reducer ? next_in_worker(state) : next_in_leader(state);
}

static void
partial_scan_end(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}

/* Only the leader's is; the workers start afresh. */
static void
partial_scan_rescan(CustomScanState *node)
{
	PartialScanState *state = (PartialScanState *) node;

	if (state->reader != NULL)
		plan_reader_rescan(state->reader);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "etl partial pivot",
	.BeginCustomScan = partial_scan_begin,
	.ExecCustomScan = partial_scan_next,
	.EndCustomScan = partial_scan_end,
	.ReScanCustomScan = partial_scan_rescan,
};

static Node *
partial_scan_create_state(CustomScan *plan)
{
	PartialScanState *state = palloc0(sizeof(PartialScanState));

	NodeSetTag(state, T_CustomScanState);
	state->base.methods = &exec_methods;
	return (Node *) state;
}

static const CustomScanMethods scan_methods = {
	.CustomName = "etl partial pivot",
	.CreateCustomScanState = partial_scan_create_state,
};

void
partial_scan_register(PartialReducerFactory factory)
{
	create_reducer = factory;
	RegisterCustomScanMethods(&scan_methods);
}

static List *
chunk_target_list(Expr *chunk)
{
	return list_make1(makeTargetEntry(chunk, 1, "chunk", false));
}

static Expr *
chunk_var(int varno)
{
	return (Expr *) makeVar(varno, 1, BYTEAOID, -1, InvalidOid, 0);
}

/*
 * Put the node below a Gather whose references are yet to be set.  "columns"
 * are positions in its child's target list.  "chunk" is any expression of type
 * bytea but a constant; it stands for the node's output, and is not evaluated.
 */
void
partial_scan_add(Plan *gather, List *columns, List *description, Expr *chunk)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan = *outerPlan(gather);
	NodeSetTag(scan, T_CustomScan);
	scan->scan.plan.parallel_aware = scan->scan.plan.async_capable = false;
	scan->scan.plan.targetlist = chunk_target_list(chunk);
	scan->scan.plan.qual = scan->scan.plan.initPlan = NIL;
	outerPlan(scan) = outerPlan(gather);
	innerPlan(scan) = NULL;
	scan->custom_scan_tlist = chunk_target_list(chunk);
	scan->custom_private = list_make2(columns, description);
	scan->methods = &scan_methods;

	outerPlan(gather) = &scan->scan.plan;
	gather->targetlist = chunk_target_list(chunk);
}

/* The same in a finished plan.  False, with the plan untouched, unless workers compute its rows
 * whole. */
bool
partial_scan_insert(PlannedStmt *statement, int ncolumns, Reducer *reducer)
{
	Plan *gather = statement->planTree;
	List *columns = NIL;

	if (!IsA(gather, Gather) || ((Gather *) gather)->single_copy)
		return false;
	for (int i = 0; i < ncolumns; i++)
	{
		const Expr *column = list_nth_node(TargetEntry, gather->targetlist, i)->expr;

		if (!IsA(column, Var))
			return false;
		columns = lappend_int(columns, ((const Var *) column)->varattno - 1);
	}
	partial_scan_add(gather, columns, reducer->describe(reducer),
					 (Expr *) makeNullConst(BYTEAOID, -1, InvalidOid));
	outerPlan(gather)->plan_node_id = INT_MAX;
	outerPlan(gather)->targetlist = chunk_target_list(chunk_var(INDEX_VAR));
	gather->targetlist = chunk_target_list(chunk_var(OUTER_VAR));
	return true;
}

/* The chunk in one of the Gather's rows, or NULL. */
const bytea *
partial_scan_chunk(TupleTableSlot *slot)
{
	bool isnull;
	Datum chunk = slot_getattr(slot, 1, &isnull);

	return isnull ? NULL : DatumGetByteaPP(chunk);
}

/* Say where the leader's own share of the rows goes. */
void
partial_scan_set_consumer(PlanState *gather, Consumer *consumer)
{
	((PartialScanState *) outerPlanState(gather))->consumer = consumer;
}
