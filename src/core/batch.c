/*
 * batch.c
 *		Buffers for batches of rows.
 */
#include "postgres.h"

#include <limits.h>

#include "access/detoast.h"
#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "compat.h"
#include "core/batch.h"
#include "core/names.h"

#define MAX_BATCH_VALUES 16384

static void
discard(Consumer *self, const Batch *batch)
{
}

static int
reads_no_values(Consumer *self)
{
	return 0;
}

Consumer discarding_consumer = {discard, reads_no_values, NULL};

BatchBuffer *
batch_buffer_create(int ncolumns)
{
	BatchBuffer *buffer = palloc0(sizeof(BatchBuffer));
	int capacity = Min(BATCH_ROWS, MAX_BATCH_VALUES / Max(ncolumns, 1));
	Datum *values = palloc_array(Datum, (Size) capacity * ncolumns);
	bool *nulls = palloc_array(bool, (Size) capacity *ncolumns);

	buffer->capacity = capacity;
	buffer->ncolumns = ncolumns;
	buffer->batch.rows = palloc_array(Row, capacity);
	for (Size i = 0; i < capacity; i++)
		buffer->batch.rows[i] =
			(Row){.values = values + i * ncolumns, .nulls = nulls + i * ncolumns};
	buffer->memory =
		AllocSetContextCreate(CurrentMemoryContext, "etl batch", ALLOCSET_DEFAULT_SIZES);
	return buffer;
}

/* Call this for each value of variable length in a row that may have a toasted one. */
void
batch_buffer_count_toasted(BatchBuffer *buffer, Datum varlena)
{
	if (VARATT_IS_EXTERNAL(DatumGetPointer(varlena)))
		buffer->toasted_bytes += toast_raw_datum_size(varlena);
}

/* Call this outside buffer->memory. */
void
batch_buffer_send(BatchBuffer *buffer, Consumer *consumer)
{
	CHECK_FOR_INTERRUPTS();
	if (buffer->batch.nrows > 0)
		consumer->consume(consumer, &buffer->batch);
	buffer->batch.nrows = 0;
	buffer->toasted_bytes = 0;
	MemoryContextReset(buffer->memory);
}

int
consumer_values_read(Consumer *consumer)
{
	return consumer->values_read ? consumer->values_read(consumer) : INT_MAX;
}

bool
consumer_is_parallel_safe(Consumer *consumer)
{
	return consumer->parallel_safe == NULL || consumer->parallel_safe(consumer);
}

char *
row_as_json(const Shape *shape, const Row *row)
{
	HeapTuple tuple =
		heap_form_tuple(BlessTupleDesc(shape_descriptor(shape)), row->values, row->nulls);

	CHECK_FOR_INTERRUPTS();
	return TextDatumGetCString(DirectFunctionCall1(row_to_json, HeapTupleGetDatum(tuple)));
}

/* "(a, b)=(1, x)" for "count" columns from "first" on, as the server shows keys. */
char *
row_for_message(const Shape *shape, const Row *row, int first, int count)
{
	List *names = NIL;
	List *values = NIL;

	for (int i = first; i < first + count; i++)
	{
		const Column *column = &shape->columns[i];

		if (column->hidden)
			continue;
		names = lappend(names, pstrdup(column->name));
		values = lappend(values, value_for_message(row->values[i], row->nulls[i], column->type));
	}
	return psprintf("(%s)=(%s)", names_for_message(names), names_for_message(values));
}
