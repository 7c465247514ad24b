/*
 * spool.c
 *		Rows kept in a tuplestore, for SQL or for us to read later.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/spool.h"

/* Enough of a relation to analyze and plan a query over rows of this shape. */
EphemeralNamedRelation
placeholder_relation(const Shape *shape, const char *name)
{
	EphemeralNamedRelation relation = palloc0(sizeof(EphemeralNamedRelationData));

	relation->md.name = pstrdup(name);
	relation->md.tupdesc = shape_descriptor(shape);
	relation->md.enrtype = ENR_NAMED_TUPLESTORE;
	relation->md.enrtuples = 1;
	return relation;
}

void
spool_add(Spool *spool, Datum *values, bool *nulls)
{
	tuplestore_putvalues(spool->store, spool->relation.md.tupdesc, values, nulls);
}

static void
spool_consume(Consumer *self, const Batch *batch)
{
	for (int i = 0; i < batch->nrows; i++)
		spool_add((Spool *) self, batch->rows[i].values, batch->rows[i].nulls);
}

static void
spool_end(void *arg)
{
	tuplestore_end(((Spool *) arg)->store);
}

static void
begin_store(Spool *spool)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(spool));
	ResourceOwner owner = CurrentResourceOwner;

	CurrentResourceOwner = spool->owner;
	spool->relation.reldata = spool->store = tuplestore_begin_heap(false, false, spool->kilobytes);
	CurrentResourceOwner = owner;
	MemoryContextSwitchTo(caller);
}

/* It lasts until the run ends.  Do not create one inside attempt(). */
Spool *
spool_create_within(Run *run, const Shape *shape, const char *name, int kilobytes)
{
	MemoryContext caller = MemoryContextSwitchTo(run->memory);
	Spool *spool = palloc0(sizeof(Spool));

	spool->consumer.consume = spool_consume;
	spool->shape = shape;
	spool->kilobytes = kilobytes;
	spool->owner = CurrentResourceOwner;
	spool->relation = *placeholder_relation(shape, name);
	begin_store(spool);
	run_at_end(run, spool_end, spool);
	MemoryContextSwitchTo(caller);
	return spool;
}

Spool *
spool_create(Run *run, const Shape *shape, const char *name)
{
	return spool_create_within(run, shape, name, work_mem);
}

/*
 * Every statement that reads a tuplestore leaves a read pointer in it, which
 * slows each later row, and which tuplestore_clear would keep.
 */
void
spool_clear(Spool *spool)
{
	tuplestore_end(spool->store);
	begin_store(spool);
}

int64
spool_count(const Spool *spool)
{
	return tuplestore_tuple_count(spool->store);
}

/* The relation, with the row count that the planner should assume. */
EphemeralNamedRelation
spool_relation(Spool *spool)
{
	spool->relation.md.enrtuples = spool_count(spool);
	return &spool->relation;
}

/* Push the rows that "next" puts into a slot, each of which need only last until the next. */
void
push_minimal_tuples(bool (*next)(void *arg, TupleTableSlot *slot), void *arg, TupleDesc descriptor,
					Consumer *consumer)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	BatchBuffer *buffer = batch_buffer_create(descriptor->natts);

	while (next(arg, slot))
	{
		MemoryContext caller = MemoryContextSwitchTo(buffer->memory);
		Row *row = &buffer->batch.rows[buffer->batch.nrows++];
		HeapTuple tuple = ExecCopySlotHeapTuple(slot);

		heap_deform_tuple(tuple, descriptor, row->values, row->nulls);
		MemoryContextSwitchTo(caller);
		for (int i = 0; HeapTupleHasExternal(tuple) && i < descriptor->natts; i++)
		{
			if (TupleDescAttr(descriptor, i)->attlen == -1 && !row->nulls[i])
				batch_buffer_count_toasted(buffer, row->values[i]);
		}
		if (batch_buffer_is_full(buffer))
			batch_buffer_send(buffer, consumer);
	}
	batch_buffer_send(buffer, consumer);
	ExecDropSingleTupleTableSlot(slot);
}

static Tuplestorestate *
rewound_store(Spool *spool)
{
	tuplestore_select_read_pointer(spool->store, 0);
	tuplestore_rescan(spool->store);
	return spool->store;
}

static bool
next_in_store(void *store, TupleTableSlot *slot)
{
	return tuplestore_gettupleslot(store, true, false, slot);
}

/* Push all rows, from the first. */
void
spool_replay(Spool *spool, Consumer *consumer)
{
	push_minimal_tuples(next_in_store, rewound_store(spool), spool->relation.md.tupdesc, consumer);
}

/* Add the rows whose bit is set to a spool of the same shape. */
void
spool_copy_chosen(Spool *from, const bits8 *chosen, Spool *to)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(from->relation.md.tupdesc, &TTSOpsMinimalTuple);
	Tuplestorestate *store = rewound_store(from);

	for (int64 i = 0; next_in_store(store, slot); i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (chosen[i / BITS_PER_BYTE] & (1 << i % BITS_PER_BYTE))
			tuplestore_puttupleslot(to->store, slot);
	}
	ExecDropSingleTupleTableSlot(slot);
}
