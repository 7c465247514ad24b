/*
 * plan_reader.c
 *		Turning the output of a plan node into batches.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"

#include "compat.h"
#include "source/plan_reader.h"

/* A heap scan, or an Append of them, as a partitioned table gives. */
static bool
can_read_pages(PlanState *node, const List *columns)
{
	const AppendState *append = (AppendState *) node;

	if (!IsA(node, AppendState))
		return heap_reader_can_read(node, columns);
	for (int i = 0; i < append->as_nplans; i++)
	{
		if (!heap_reader_can_read(append->appendplans[i], columns))
			return false;
	}
	return append->as_nplans > 0;
}

/* The Append still chooses: it prunes, and shares its children among the workers. */
static PlanState *
next_scan(PlanReader *reader)
{
	AppendState *append = (AppendState *) reader->node;

	if (!IsA(reader->node, AppendState))
		return reader->has_begun ? NULL : reader->node;
	return append->choose_next_subplan(append) ? append->appendplans[append->as_whichplan] : NULL;
}

/* What ExecProcNode would have counted, for EXPLAIN ANALYZE. */
static void
start_counting(const PlanState *node)
{
	if (node->instrument != NULL)
		InstrStartNode(node->instrument);
}

static void
stop_counting(const PlanState *node, int nrows)
{
	if (node->instrument != NULL)
		InstrStopNode(node->instrument, nrows);
}

static void
take_pages(PlanReader *reader)
{
	bool is_appended = reader->scan != reader->node;

	if (is_appended)
		start_counting(reader->node);
	start_counting(reader->scan);
	heap_reader_fill(reader->heap, reader->buffer);
	stop_counting(reader->scan, reader->buffer->batch.nrows);
	if (is_appended)
		stop_counting(reader->node, reader->buffer->batch.nrows);
}

static bool
pump_pages(PlanReader *reader)
{
	if (reader->heap == NULL)
	{
		reader->scan = next_scan(reader);
		reader->has_begun = true;
		if (reader->scan == NULL)
			return false;
		if (reader->scan->chgParam != NULL)
			ExecReScan(reader->scan);
		reader->heap = heap_reader_create(reader->scan, reader->positions, reader->values_read);
	}
	take_pages(reader);
	batch_buffer_send(reader->buffer, reader->consumer);
	if (!heap_reader_release(reader->heap))
		reader->heap = NULL;
	return true;
}

PlanReader *
plan_reader_create(PlanState *node, const List *columns, Consumer *consumer, int values_read)
{
	PlanReader *reader = palloc0(sizeof(PlanReader));
	ListCell *cell;

	reader->node = node;
	reader->consumer = consumer;
	reader->columns = palloc_array(ReaderColumn, list_length(columns));
	reader->last_position = -1;
	reader->passes_tuples = values_read == 0;
	foreach(cell, columns)
	{
		int position = lfirst_int(cell);
		Form_pg_attribute attribute = TupleDescAttr(ExecGetResultType(node), position);

		reader->columns[foreach_current_index(cell)] =
			(ReaderColumn){position, attribute->attbyval ? 0 : attribute->attlen};
		reader->last_position = Max(reader->last_position, position);
		reader->passes_tuples &= position == foreach_current_index(cell);
	}
	reader->buffer = batch_buffer_create(list_length(columns));
	reader->copies.memory = reader->buffer->memory;
	reader->prefetch = join_prefetch_create(node);
	reader->reads_pages = can_read_pages(node, columns);
	reader->positions = columns;
	reader->values_read = values_read;
	return reader;
}

void
plan_reader_flush(PlanReader *reader)
{
	batch_buffer_send(reader->buffer, reader->consumer);
	value_copies_reset(&reader->copies);
}

/* A row that comes packed, from a worker, a sort or a spool, can stay so. */
static bool
take_tuple(PlanReader *reader, const TupleTableSlot *slot, Row *row)
{
	MinimalTuple tuple =
		TTS_IS_MINIMALTUPLE(slot) ? ((const MinimalTupleTableSlot *) slot)->mintuple : NULL;
	char *copy;

	row->stored = NULL;
	if (tuple == NULL || (tuple->t_infomask2 & HEAP_NATTS_MASK) != reader->buffer->ncolumns)
		return false;
	row->stored_length = tuple->t_len + MINIMAL_TUPLE_OFFSET;
	copy = value_space(&reader->copies, row->stored_length);
	memset(copy, 0, MINIMAL_TUPLE_OFFSET);
	memcpy(copy + MINIMAL_TUPLE_OFFSET, tuple, tuple->t_len);
	row->stored = (HeapTupleHeader) copy;
	return true;
}

static inline void
take_values(PlanReader *reader, TupleTableSlot *slot, Row *row)
{
	const ReaderColumn *columns = reader->columns;
	int ncolumns = reader->buffer->ncolumns;
	Datum *values = row->values;
	bool *nulls = row->nulls;

	slot_getsomeattrs(slot, reader->last_position + 1);
	for (int i = 0; i < ncolumns; i++)
	{
		Datum value = slot->tts_values[columns[i].position];
		bool isnull = slot->tts_isnull[columns[i].position];

		if (columns[i].length == -1 && !isnull &&
			unlikely(VARATT_IS_EXTERNAL(DatumGetPointer(value))))
			batch_buffer_count_toasted(reader->buffer, value);
		if (columns[i].length != 0 && !isnull)
			value = value_copy(&reader->copies, value, columns[i].length);
		values[i] = value;
		nulls[i] = isnull;
	}
}

/* Take one of the node's rows.  Returns true if that sent a batch. */
bool
plan_reader_add(PlanReader *reader, TupleTableSlot *slot)
{
	BatchBuffer *buffer = reader->buffer;
	Row *row = &buffer->batch.rows[buffer->batch.nrows++];

	if (!reader->passes_tuples || !take_tuple(reader, slot, row))
		take_values(reader, slot, row);
	if (reader->prefetch != NULL)
		join_prefetch_count_row(reader->prefetch);
	if (!batch_buffer_is_full(buffer))
		return false;
	plan_reader_flush(reader);
	return true;
}

/* Pull one batch from the node and send it.  Returns false at the end. */
bool
plan_reader_pump(PlanReader *reader)
{
	TupleTableSlot *slot;

	if (reader->reads_pages)
		return pump_pages(reader);
	do
	{
		slot = ExecProcNode(reader->node);
		if (TupIsNull(slot))
		{
			plan_reader_flush(reader);
			return false;
		}
	} while (!plan_reader_add(reader, slot));
	return true;
}

/* Start the node's rows again.  Those read so far must have been pumped to their end. */
void
plan_reader_rescan(PlanReader *reader)
{
	Assert(reader->heap == NULL && reader->buffer->batch.nrows == 0);
	reader->has_begun = false;
	ExecReScan(reader->node);
}
