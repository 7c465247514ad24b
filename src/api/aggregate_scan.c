/*
 * aggregate_scan.c
 *		The plan node that does a GROUP BY with a pivot aggregate in a grid.
 *
 * It reads its child in batches, or merges what workers made of theirs, and
 * spills as a pivot does.
 */
#include "postgres.h"

#include <limits.h>

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/aggregate_scan.h"
#include "core/function.h"
#include "pivot/aggregate_call.h"
#include "pivot/group_result.h"
#include "pivot/spill.h"
#include "pivot/worker.h"
#include "source/partial_scan.h"
#include "source/plan_reader.h"

typedef struct AggregateResult
{
	int state;
	Oid row_type; /* for etl.pivot_agg; else InvalidOid */
	void *cache;
} AggregateResult;

typedef struct AggregateScan
{
	CustomScanState base;
	Consumer consumer;
	GridSpec *spec;
	Spill *spill;
	PlanReader *reader; /* NULL above a Gather */
	int nresults;
	AggregateResult *results;
	const char *empty_cell;
	bool is_filled;
	bool owes_row; /* without GROUP BY there is one row, even of no input */
	int next_row;
} AggregateScan;

static void
add_rows(Consumer *self, const Batch *batch)
{
	Spill *spill = container_of(AggregateScan, consumer, self)->spill;

	grid_add(spill->grid, batch);
	spill_if_overfull(spill);
}

static void
aggregate_begin(CustomScanState *node, EState *estate, int flags)
{
	AggregateScan *scan = (AggregateScan *) node;
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	const List *columns = list_nth(plan->custom_private, AGGREGATE_COLUMNS);
	const List *states = list_nth(plan->custom_private, AGGREGATE_STATES);

	scan->consumer.consume = add_rows;
	scan->spec = grid_spec_restore(list_nth(plan->custom_private, AGGREGATE_GRID));
	scan->owes_row = scan->spec->nkeys == 0;
	scan->spill = spill_create(scan->spec);
	scan->empty_cell = palloc0(scan->spec->cells.size);
	scan->nresults = list_length(states);
	scan->results = palloc_array(AggregateResult, scan->nresults);
	for (int i = 0; i < scan->nresults; i++)
	{
		const Aggref *call = castNode(
			Aggref,
			list_nth_node(TargetEntry, plan->custom_scan_tlist, scan->spec->nkeys + i)->expr);

		function_check_execute(call->aggfnoid, OBJECT_AGGREGATE);
		scan->results[i] = (AggregateResult){list_nth_int(states, i),
											 call_makes_row(call) ? call->aggtype : InvalidOid};
	}

	outerPlanState(node) = ExecInitNode(outerPlan(plan), estate, flags);
	if (columns == NIL)
		partial_scan_set_consumer(outerPlanState(node), &scan->consumer);
	else
		scan->reader = plan_reader_create(outerPlanState(node), columns, &scan->consumer, INT_MAX);
}

static void
merge_chunks(AggregateScan *scan)
{
	for (;;)
	{
		TupleTableSlot *slot = ExecProcNode(outerPlanState(scan));
		const bytea *chunk;

		if (TupIsNull(slot))
			return;
		chunk = partial_scan_chunk(slot);
		if (chunk != NULL)
			pivot_worker_merge(scan->spill->grid, chunk);
		spill_if_overfull(scan->spill);
	}
}

static void
fill(AggregateScan *scan)
{
	if (scan->reader == NULL)
		merge_chunks(scan);
	while (scan->reader != NULL && plan_reader_pump(scan->reader))
		continue;
	spill_end_input(scan->spill);
	scan->is_filled = true;
}

/* Store the next group's keys and return its cell; NULL at the end. */
static const char *
next_group(AggregateScan *scan, TupleTableSlot *slot)
{
	const Grid *grid = scan->spill->grid;
	const char *cell;
	Row key;

	while (scan->next_row == grid->keys->count)
	{
		if (scan->spill->waiting == NIL)
			return scan->owes_row ? scan->empty_cell : NULL;
		(void) spill_load_next(scan->spill);
		scan->next_row = 0;
	}
	key = key_table_key(grid->keys, scan->next_row);
	for (int i = 0; i < scan->spec->nkeys; i++)
	{
		slot->tts_values[i] = key.values[i];
		slot->tts_isnull[i] = key.nulls[i];
	}
	cell = grid_cells(grid, scan->next_row++, 0);
	return cell != NULL ? cell : scan->empty_cell;
}

static Datum
result_of(AggregateScan *scan, AggregateResult *result, const char *cell, bool *isnull)
{
	const Aggregate *aggregate = &scan->spec->cells.aggregates[result->state];
	MemoryContext memory = scan->base.ss.ps.state->es_query_cxt;
	Datum value = cell_result(aggregate, cell, isnull);
	const CellGroup *group = (const CellGroup *) DatumGetPointer(value);

	if (aggregate->groups == NULL || *isnull)
		return value;
	return OidIsValid(result->row_type)
			   ? group_as_row(group, result->row_type, &result->cache, memory)
			   : group_as_jsonb(group, &result->cache, memory);
}

static bool
store_next_row(AggregateScan *scan)
{
	ExprContext *context = scan->base.ss.ps.ps_ExprContext;
	TupleTableSlot *slot = ExecClearTuple(scan->base.ss.ss_ScanTupleSlot);
	const char *cell = next_group(scan, slot);
	MemoryContext caller;

	if (cell == NULL)
		return false;
	scan->owes_row = false;
	ResetExprContext(context);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	for (int i = 0, column = scan->spec->nkeys; i < scan->nresults; i++, column++)
		slot->tts_values[column] =
			result_of(scan, &scan->results[i], cell, &slot->tts_isnull[column]);
	MemoryContextSwitchTo(caller);
	context->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return true;
}

/* Not through ExecScan, which in a READ COMMITTED recheck takes us for a join and reads no row. */
static TupleTableSlot *
aggregate_next(CustomScanState *node)
{
	AggregateScan *scan = (AggregateScan *) node;
	PlanState *state = &node->ss.ps;

	if (!scan->is_filled)
		fill(scan);
	while (store_next_row(scan))
	{
		CHECK_FOR_INTERRUPTS();
		if (ExecQual(state->qual, state->ps_ExprContext))
			return state->ps_ProjInfo ? ExecProject(state->ps_ProjInfo) : node->ss.ss_ScanTupleSlot;
		InstrCountFiltered1(node, 1);
	}
	return NULL;
}

static void
aggregate_end(CustomScanState *node)
{
	(void) spill_close(((AggregateScan *) node)->spill);
	ExecEndNode(outerPlanState(node));
}

static void
aggregate_rescan(CustomScanState *node)
{
	AggregateScan *scan = (AggregateScan *) node;

	scan->next_row = 0;
	scan->owes_row = scan->spec->nkeys == 0;

	/* With nothing changed and nothing on disk, the grid still holds the answer. */
	if (scan->is_filled && outerPlanState(node)->chgParam == NULL && scan->spill->tapes == NULL)
		return;
	spill_start_afresh(scan->spill);
	scan->is_filled = false;
	if (scan->reader != NULL)
		plan_reader_rescan(scan->reader);
	else if (outerPlanState(node)->chgParam == NULL)
		ExecReScan(outerPlanState(node));
}

static void
aggregate_explain(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	const Spill *spill = ((AggregateScan *) node)->spill;

	if (explain->analyze && spill->tapes != NULL)
		ExplainPropertyInteger("Disk Usage", "kB",
							   LogicalTapeSetBlocks(spill->tapes) * (BLCKSZ / 1024), explain);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "etl pivot aggregate",
	.BeginCustomScan = aggregate_begin,
	.ExecCustomScan = aggregate_next,
	.EndCustomScan = aggregate_end,
	.ReScanCustomScan = aggregate_rescan,
	.ExplainCustomScan = aggregate_explain,
};

static Node *
create_state(CustomScan *plan)
{
	AggregateScan *scan = palloc0(sizeof(AggregateScan));

	NodeSetTag(scan, T_CustomScanState);
	scan->base.methods = &exec_methods;
	return (Node *) scan;
}

const CustomScanMethods aggregate_scan_methods = {"etl pivot aggregate", create_state};
