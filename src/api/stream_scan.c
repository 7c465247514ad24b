/*
 * stream_scan.c
 *		Handing a reading function's rows to the query round it, as they come.
 *
 * The engine pushes and the executor pulls.  So whenever the node runs out of
 * rows it pumps the plan once, and queues what that brings.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/rows.h"
#include "api/stream_scan.h"
#include "core/function.h"
#include "core/value_copies.h"

typedef struct StreamScan
{
	CustomScanState base;
	Consumer consumer;
	Oid function;
	List *arguments;
	bool is_running;
	bool has_ended;
	Call call;

	int ncolumns; /* of those that the query reads */
	int *columns;
	ValueCopies copies;
	Datum *values; /* ncolumns for each row in the queue */
	bool *nulls;
	Size capacity;
	Size nqueued;
	Size next;
} StreamScan;

/* Arithmetic on a packed numeric starts by unpacking a copy of it, which this one can be. */
static inline Datum
copy_unpacked(ValueCopies *copies, Datum value)
{
	const char *packed = DatumGetPointer(value);
	Size size;
	char *copy;

	if (!VARATT_IS_SHORT(packed) || VARATT_IS_EXTERNAL(packed))
		return value_copy(copies, value, -1);
	size = VARSIZE_SHORT(packed) - VARHDRSZ_SHORT;
	copy = value_space(copies, VARHDRSZ + size);
	SET_VARSIZE(copy, VARHDRSZ + size);
	copy_bytes(VARDATA(copy), VARDATA_SHORT(packed), size);
	return PointerGetDatum(copy);
}

static void
queue_column(StreamScan *scan, Batch batch, int index)
{
	Form_pg_attribute attribute =
		TupleDescAttr(scan->base.ss.ss_ScanTupleSlot->tts_tupleDescriptor, index);
	int length = attribute->attbyval ? 0 : attribute->attlen;
	bool is_numeric = attribute->atttypid == NUMERICOID;
	int column = scan->columns[index];
	Size stride = scan->ncolumns;
	Datum *values = scan->values + scan->nqueued * stride + index;
	bool *nulls = scan->nulls + scan->nqueued * stride + index;
	ValueCopies copies = scan->copies;
	Datum original = 0;
	Datum copy = 0;

	for (int i = 0; i < batch.nrows; i++)
	{
		Datum value = batch.rows[i].values[column];
		bool isnull = batch.rows[i].nulls[column];

		/* An unpivot repeats its kept values; one copy serves all their rows. */
		if (length != 0 && !isnull && value != original)
		{
			original = value;
			copy = is_numeric ? copy_unpacked(&copies, value) : value_copy(&copies, value, length);
		}
		values[i * stride] = length != 0 ? copy : value;
		nulls[i * stride] = isnull;
	}
	scan->copies = copies;
}

static void
queue_rows(Consumer *self, const Batch *batch)
{
	StreamScan *scan = container_of(StreamScan, consumer, self);

	if (scan->nqueued + batch->nrows > scan->capacity)
	{
		scan->capacity *= 2;
		scan->values = repalloc_array(scan->values, Datum, scan->capacity * scan->ncolumns);
		scan->nulls = repalloc_array(scan->nulls, bool, scan->capacity * scan->ncolumns);
	}
	for (int i = 0; i < scan->ncolumns; i++)
		queue_column(scan, *batch, i);
	scan->nqueued += batch->nrows;
}

static void
stream_begin(CustomScanState *node, EState *estate, int flags)
{
	StreamScan *scan = (StreamScan *) node;
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	const List *columns = list_nth(plan->custom_private, STREAM_COLUMNS);

	scan->function = linitial_oid(list_nth(plan->custom_private, STREAM_FUNCTION));
	function_check_execute(scan->function, OBJECT_FUNCTION);
	scan->arguments = ExecInitExprList(plan->custom_exprs, &node->ss.ps);

	scan->consumer.consume = queue_rows;
	scan->ncolumns = list_length(columns);
	scan->columns = palloc_array(int, scan->ncolumns);
	for (int i = 0; i < scan->ncolumns; i++)
		scan->columns[i] = list_nth_int(columns, i);
	scan->copies.memory =
		AllocSetContextCreate(CurrentMemoryContext, "etl stream", ALLOCSET_DEFAULT_SIZES);
	scan->capacity = BATCH_ROWS;
	scan->values = palloc_array(Datum, scan->capacity * scan->ncolumns);
	scan->nulls = palloc_array(bool, scan->capacity * scan->ncolumns);
}

/* The flow value is built from the arguments, so they need not outlast this. */
static void
start(StreamScan *scan)
{
	ScanState *node = &scan->base.ss;
	List *all = list_nth(((CustomScan *) node->ps.plan)->custom_private, STREAM_DEFINITIONS);
	NullableDatum arguments[FUNC_MAX_ARGS];
	ListCell *cell;

	foreach(cell, scan->arguments)
	{
		NullableDatum *argument = &arguments[foreach_current_index(cell)];

		argument->value =
			ExecEvalExprSwitchContext(lfirst(cell), node->ps.ps_ExprContext, &argument->isnull);
	}
	plan_rows(&scan->call, request_from_arguments(get_func_name(scan->function), arguments),
			  BuildDescFromLists(linitial(all), lsecond(all), lthird(all), lfourth(all)),
			  &scan->consumer, true);
	(void) run_snapshot(scan->call.run);
	call_leave(&scan->call);
	scan->is_running = true;
}

static void
stop(StreamScan *scan)
{
	if (!scan->is_running)
		return;
	scan->is_running = false;
	call_enter(&scan->call);
	scan->call.run->satisfied = true;
	plan_execute(scan->call.plan);
	notice_skipped_rows(scan->call.plan);
	call_end(&scan->call);
}

static void
refill(StreamScan *scan)
{
	scan->nqueued = scan->next = 0;
	value_copies_reset(&scan->copies);
	if (scan->has_ended)
		return;
	if (!scan->is_running)
		start(scan);
	call_enter(&scan->call);
	while (scan->nqueued == 0 && !scan->has_ended)
		scan->has_ended = !plan_pump(scan->call.plan);
	call_leave(&scan->call);
	if (scan->has_ended)
		stop(scan);
}

static inline TupleTableSlot *
next_row(ScanState *node)
{
	StreamScan *scan = (StreamScan *) node;
	TupleTableSlot *slot = node->ss_ScanTupleSlot;
	Size position;

	if (unlikely(scan->next == scan->nqueued))
	{
		refill(scan);
		if (scan->nqueued == 0)
			return NULL;
	}

	/* A parent may have had the slot copy the last row. */
	if (unlikely(TTS_SHOULDFREE(slot) || TTS_EMPTY(slot)))
		ExecStoreVirtualTuple(ExecClearTuple(slot));

	/* The slot's own arrays are part of its allocation, so these are never freed in their place. */
	position = scan->next++ * scan->ncolumns;
	slot->tts_values = scan->values + position;
	slot->tts_isnull = scan->nulls + position;
	return slot;
}

static bool
recheck(ScanState *node, TupleTableSlot *slot)
{
	return true;
}

static TupleTableSlot *
stream_next(CustomScanState *node)
{
	if (node->ss.ps.qual == NULL && node->ss.ps.ps_ProjInfo == NULL)
		return next_row(&node->ss);
	return ExecScan(&node->ss, next_row, recheck);
}

static void
stream_end(CustomScanState *node)
{
	stop((StreamScan *) node);
}

static void
stream_rescan(CustomScanState *node)
{
	StreamScan *scan = (StreamScan *) node;

	stop(scan);
	scan->has_ended = false;
	scan->nqueued = scan->next = 0;
}

static const CustomExecMethods exec_methods = {
	.CustomName = "etl stream",
	.BeginCustomScan = stream_begin,
	.ExecCustomScan = stream_next,
	.EndCustomScan = stream_end,
	.ReScanCustomScan = stream_rescan,
};

static Node *
create_state(CustomScan *plan)
{
	StreamScan *scan = palloc0(sizeof(StreamScan));

	NodeSetTag(scan, T_CustomScanState);
	scan->base.methods = &exec_methods;
	return (Node *) scan;
}

const CustomScanMethods stream_scan_methods = {"etl stream", create_state};
