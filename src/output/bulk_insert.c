/*
 * bulk_insert.c
 *		The fast path: inserting many rows at a time into local heap tables.
 *
 * The executor is started on the real INSERT's plan, so the server checks the
 * rights and the read-only state and opens the table, its triggers and its
 * partition routing.  The plan is never run.  Instead each row is prepared and
 * queued as a tuple, and the queue is stored with table_multi_insert, followed
 * by each row's index entries and AFTER events.
 *
 * Preparing writes nothing, so under rejects a bad row costs little there.
 * Storing needs a trial only where an index or a trigger can still object.
 */
#include "postgres.h"

#include <limits.h>

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "output/bulk_insert.h"
#include "output/row_preparer.h"
#include "output/trial.h"

/* Small enough to stay in the cache.  Partitions need more, to fill a page of each. */
#define QUEUE_ROWS			   1024
#define QUEUE_BYTES			   ((Size) 128 * 1024)
#define QUEUE_PARTITION_FACTOR 32

/* Each time that the WAL writer is woken costs a sync. */
#define WAL_BUFFER_PARTS 4

#define NO_ROW (-1)

typedef struct Queued
{
	HeapTupleData tuple;
	Leaf *leaf;
	StepReport *report;
	const char *file;
	int64 line;
	int next;
} Queued;

struct BulkInsert
{
	Trial trial;
	Run *run;
	const Destination *destination;
	const InsertPlan *plan;
	bool can_reject;
	bool needs_trial;
	MemoryContext memory;
	QueryDesc *executor;
	EState *estate;
	ModifyTableState *insert;
	RowPreparer *preparer;

	BulkInsertState pinned; /* keeps the page being filled */
	Leaf *pinned_leaf;

	StepReport *report; /* of the batch in hand */
	TupleArena arena;
	Queued *queue;
	int nqueued;
	int queue_capacity;
	int max_rows;
	Size max_bytes;
	TupleTableSlot **slots; /* carry tuples into table_multi_insert */
	int nslots;
	int64 inserted;
};

static void write_queued(Trial *trial, int first, int count);
static void reject_queued(Trial *trial, int index, const Fault *fault);

/*
 * While the command counts as having written, an EXCEPTION block in a later
 * parallel query fails as it ends, and WHEN OTHERS would hide that.
 */
static void
leave_command_unused(void)
{
	if (!IsInParallelMode())
		CommandCounterIncrement();
}

BulkInsert *
bulk_insert_begin(Run *run, const Destination *destination, const InsertPlan *plan, bool can_reject)
{
	BulkInsert *bulk = palloc0(sizeof(BulkInsert));
	int factor = list_length(plan->tables) > 1 ? QUEUE_PARTITION_FACTOR : 1;

	bulk->trial = (Trial){write_queued, reject_queued, run};
	bulk->run = run;
	bulk->destination = destination;
	bulk->plan = plan;
	bulk->can_reject = can_reject;
	bulk->needs_trial = can_reject && plan->may_conflict;
	bulk->memory = CurrentMemoryContext;

	bulk->executor = CreateQueryDesc(plan->statement, plan->sql, GetActiveSnapshot(),
									 InvalidSnapshot, None_Receiver, NULL, plan->environment, 0);
	ExecutorStart(bulk->executor, EXEC_FLAG_SKIP_TRIGGERS);
	bulk->estate = bulk->executor->estate;
	bulk->insert = castNode(ModifyTableState, bulk->executor->planstate);
	bulk->preparer = row_preparer_create(bulk->insert, plan->tables);

	/* No transaction ID can be assigned once workers run. */
	(void) GetCurrentTransactionId();

	bulk->max_rows =
		Min(destination->batch_size > 0 ? destination->batch_size : INT_MAX, QUEUE_ROWS * factor);
	bulk->max_bytes = QUEUE_BYTES * factor;
	bulk->queue_capacity = BATCH_ROWS;
	bulk->queue = palloc_array(Queued, bulk->queue_capacity);
	bulk->slots = palloc_array(TupleTableSlot *, QUEUE_ROWS);
	tuple_arena_init(&bulk->arena);
	leave_command_unused();
	return bulk;
}

/* What stable functions in defaults, checks and triggers see: the snapshot active at the start. */
Snapshot
bulk_insert_snapshot(const BulkInsert *bulk)
{
	return bulk->estate->es_snapshot;
}

/* Can a stored tuple be inserted without anybody looking at its values? */
bool
bulk_insert_takes_stored_tuples(const BulkInsert *bulk)
{
	return row_preparer_is_idle(bulk->preparer);
}

static void
queue_rows(void *arg, const Row **cursor, const Row *end)
{
	BulkInsert *bulk = arg;
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(bulk->estate));
	bool as_they_are = bulk_insert_takes_stored_tuples(bulk);

	for (; *cursor < end; (*cursor)++)
	{
		const Row *row = *cursor;
		Queued *queued = &bulk->queue[bulk->nqueued];
		Leaf *leaf = bulk->preparer->last_leaf;
		Datum *values = row->values;
		bool *nulls = row->nulls;

		CHECK_FOR_INTERRUPTS();
		if (!as_they_are)
		{
			const TupleTableSlot *slot = row_prepare(bulk->preparer, row, &leaf);

			values = slot->tts_values;
			nulls = slot->tts_isnull;
		}
		if (row->stored != NULL && values == row->values)
			tuple_copy(&bulk->arena, row->stored, row->stored_length, &queued->tuple);
		else
			tuple_form(leaf->former, &bulk->arena, values, nulls, &queued->tuple);
		queued->leaf = leaf;
		queued->report = bulk->report;
		queued->file = row->file;
		queued->line = row->line;
		bulk->nqueued++;
	}
	MemoryContextSwitchTo(caller);
}

void
bulk_insert_add(BulkInsert *bulk, StepReport *report, const Batch *batch)
{
	Run *run = bulk->run;

	bulk->report = report;
	PushActiveSnapshot(bulk_insert_snapshot(bulk));
	for (int done = 0; done < batch->nrows;)
	{
		Batch part = {Min(batch->nrows - done, bulk->max_rows - bulk->nqueued), batch->rows + done};

		if (bulk->nqueued + part.nrows > bulk->queue_capacity)
		{
			bulk->queue_capacity *= 2;
			bulk->queue = repalloc_array(bulk->queue, Queued, bulk->queue_capacity);
		}
		if (bulk->can_reject && bulk->preparer->can_fail)
			work_through(run, report, bulk->destination->columns, &part, queue_rows, bulk);
		else
			work_through_unguarded(run, report, &part, queue_rows, bulk);
		ResetPerTupleExprContext(bulk->estate);
		if (bulk->nqueued == bulk->max_rows || bulk->arena.total >= bulk->max_bytes)
			bulk_insert_flush(bulk);
		done += part.nrows;
	}
	PopActiveSnapshot();
}

static void
insert_followers(BulkInsert *bulk, Leaf *leaf, int index)
{
	Queued *queued = &bulk->queue[index];
	Row origin = {.file = queued->file, .line = queued->line};
	TupleTableSlot *slot = ExecStoreHeapTuple(&queued->tuple, leaf->stored, false);
	List *rechecks = NIL;

	CHECK_FOR_INTERRUPTS();
	bulk->run->locus = (Locus){.step = queued->report, .row = &origin};
	bulk->trial.suspect = index;
	if (leaf->info->ri_NumIndices > 0)
		rechecks = compat_insert_index_tuples(leaf->info, slot, bulk->estate);
	ExecARInsertTriggers(bulk->estate, leaf->info, slot, rechecks,
						 bulk->insert->mt_transition_capture);
	bulk->trial.suspect = NO_SUSPECT;
	run_enter(bulk->run, queued->report);
	ExecClearTuple(slot);
	ResetPerTupleExprContext(bulk->estate);
}

/*
 * A slot that owns its tuple is not copied by table_multi_insert, which uses
 * nothing else of it.  The tuple is taken back before the slot could free it.
 */
static TupleTableSlot *
lend_tuple(BulkInsert *bulk, int position, HeapTuple tuple)
{
	HeapTupleTableSlot *slot;

	if (position == bulk->nslots)
	{
		MemoryContext caller = MemoryContextSwitchTo(bulk->memory);

		bulk->slots[bulk->nslots++] = MakeSingleTupleTableSlot(NULL, &TTSOpsHeapTuple);
		MemoryContextSwitchTo(caller);
	}
	slot = (HeapTupleTableSlot *) bulk->slots[position];
	slot->tuple = tuple;
	slot->base.tts_flags = TTS_FLAG_SHOULDFREE;
	return &slot->base;
}

static BulkInsertState
pin_for(BulkInsert *bulk, Leaf *leaf)
{
	/* A pin cannot be carried out of a subtransaction, and a few rows do not repay the set-up. */
	if (bulk->needs_trial || bulk->inserted + bulk->nqueued < BATCH_ROWS)
		return NULL;
	if (bulk->pinned == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(bulk->memory);

		bulk->pinned = GetBulkInsertState();
		MemoryContextSwitchTo(caller);
	}
	if (bulk->pinned_leaf != leaf)
		ReleaseBulkInsertStatePin(bulk->pinned);
	bulk->pinned_leaf = leaf;
	return bulk->pinned;
}

/* Store the rows chained from "index". */
static void
store_in_leaf(BulkInsert *bulk, Leaf *leaf, int index)
{
	while (index != NO_ROW)
	{
		int first = index;
		int count = 0;

		for (; index != NO_ROW && count < QUEUE_ROWS; index = bulk->queue[index].next, count++)
			lend_tuple(bulk, count, &bulk->queue[index].tuple);
		table_multi_insert(leaf->info->ri_RelationDesc, bulk->slots, count,
						   bulk->estate->es_output_cid, 0, pin_for(bulk, leaf));
		for (int i = 0; i < count && leaf->has_followers; i++, first = bulk->queue[first].next)
		{
			bulk->queue[first].tuple.t_self = bulk->slots[i]->tts_tid;
			if (!bulk->plan->has_row_triggers)
				insert_followers(bulk, leaf, first);
		}
		ResetPerTupleExprContext(bulk->estate);
	}
}

static void
store_rows(BulkInsert *bulk, int first, int count)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(bulk->estate));
	Leaf *used = NULL;

	run_enter(bulk->run, bulk->queue[first].report);
	for (int i = first; i < first + count; i++)
		bulk->queue[i].leaf->first_queued = NO_ROW;
	for (int i = first + count - 1; i >= first; i--)
	{
		Leaf *leaf = bulk->queue[i].leaf;

		if (leaf->first_queued == NO_ROW)
		{
			leaf->next_used = used;
			used = leaf;
		}
		bulk->queue[i].next = leaf->first_queued;
		leaf->first_queued = i;
	}
	for (; used != NULL; used = used->next_used)
		store_in_leaf(bulk, used, used->first_queued);

	/* Triggers fire in the order of the input, not partition by partition. */
	for (int i = first; i < first + count && bulk->plan->has_row_triggers; i++)
	{
		if (bulk->queue[i].leaf->has_followers)
			insert_followers(bulk, bulk->queue[i].leaf, i);
	}
	MemoryContextSwitchTo(caller);
}

/* End the current trigger level.  Whatever that opens is closed again here. */
void
fire_after_triggers(void)
{
	EState *estate = CreateExecutorState();

	AfterTriggerEndQuery(estate);
	ExecResetTupleTable(estate->es_tupleTable, false);
	ExecCloseResultRelations(estate);
	FreeExecutorState(estate);
}

static void
write_queued(Trial *trial, int first, int count)
{
	BulkInsert *bulk = (BulkInsert *) trial;

	/* The last failed trial has cleared the progress entry. */
	run_show_progress(bulk->run, bulk->destination->table, 0);
	if (bulk->plan->has_row_triggers)
		AfterTriggerBeginQuery();
	store_rows(bulk, first, count);
	if (bulk->plan->has_row_triggers)
		fire_after_triggers();
}

static bool
queued_conflicts(Trial *trial, int index)
{
	BulkInsert *bulk = (BulkInsert *) trial;

	return row_conflicts(bulk->preparer, bulk->queue[index].leaf, &bulk->queue[index].tuple);
}

/* Show the columns that the row came with. */
static void
reject_queued(Trial *trial, int index, const Fault *fault)
{
	BulkInsert *bulk = (BulkInsert *) trial;
	const Shape *shape = bulk->destination->columns;
	Queued *queued = &bulk->queue[index];
	const AttrMap *map = queued->leaf->from_root;
	TupleTableSlot *slot = ExecStoreHeapTuple(&queued->tuple, queued->leaf->stored, false);
	Row row = {palloc_array(Datum, shape->ncolumns), palloc_array(bool, shape->ncolumns),
			   .file = queued->file, .line = queued->line};

	/* The next fault is most likely of the same kind. */
	trial->foresees_fault = fault->sqlstate == ERRCODE_UNIQUE_VIOLATION ? queued_conflicts : NULL;

	slot_getallattrs(slot);
	memset(row.nulls, true, shape->ncolumns);
	for (int i = 0; i < slot->tts_nvalid; i++)
	{
		int attribute = map ? map->attnums[i] - 1 : i;
		int column = attribute >= 0 ? bulk->preparer->sources[attribute] : NO_COLUMN;

		if (column != NO_COLUMN)
		{
			row.values[column] = slot->tts_values[i];
			row.nulls[column] = slot->tts_isnull[i];
		}
	}
	reject_row(bulk->run, queued->report, shape, &row, fault);
	ExecClearTuple(slot);
	pfree(row.values);
	pfree(row.nulls);
}

/*
 * Left to its own pace, the WAL writer falls behind a load, and the backend has
 * to write the WAL buffers out itself.  This only wakes it; nothing is waited for.
 */
static void
hand_over_wal(void)
{
	static XLogRecPtr handed_over;

	if (XactLastRecEnd < handed_over + (uint64) XLOGbuffers * XLOG_BLCKSZ / WAL_BUFFER_PARTS)
		return;
	handed_over = XactLastRecEnd;
	XLogSetAsyncXactLSN(handed_over);
}

/* Store the queue.  Returns the number of rows inserted since the beginning. */
int64
bulk_insert_flush(BulkInsert *bulk)
{
	if (bulk->nqueued == 0)
		return bulk->inserted;
	PushActiveSnapshot(bulk_insert_snapshot(bulk));
	if (bulk->needs_trial)
		bulk->inserted -= trial_write_rows(&bulk->trial, bulk->nqueued);
	else
		store_rows(bulk, 0, bulk->nqueued);
	PopActiveSnapshot();
	bulk->inserted += bulk->nqueued;
	bulk->nqueued = 0;
	tuple_arena_reset(&bulk->arena);
	hand_over_wal();
	leave_command_unused();
	return bulk->inserted;
}

/* Queue the AFTER STATEMENT triggers.  The queue must have been flushed. */
void
bulk_insert_end_statement(BulkInsert *bulk)
{
	ExecASInsertTriggers(bulk->estate, bulk->insert->rootResultRelInfo,
						 bulk->insert->mt_transition_capture);
	if (bulk->pinned != NULL)
		FreeBulkInsertState(bulk->pinned);
}

/* Close the tables.  The trigger level must have ended. */
void
bulk_insert_end(BulkInsert *bulk)
{
	bulk->estate->es_processed = bulk->inserted;
	ExecutorFinish(bulk->executor);
	ExecutorEnd(bulk->executor);
	FreeQueryDesc(bulk->executor);
}
