/*
 * heap_reader.c
 *		Reading a plain heap scan a page at a time.
 *
 * The server's scan still finds the pages, prunes them, decides which tuples
 * are visible and takes predicate locks.  What is saved is the trip through
 * the executor for each tuple, and all copying: rows point into pages that
 * stay pinned until their batch has been consumed.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "pgstat.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "core/prefetch.h"
#include "source/heap_reader.h"

/* Wide rows take several pages to make a batch worth sending. */
#define MAX_PINNED_PAGES 8

/* How to step over, and perhaps fetch, one attribute of a tuple. */
typedef struct Attribute
{
	int16 length;
	bool by_value;
	uint8 alignment;
	int column; /* where its value goes, or NO_COLUMN */
} Attribute;

/* A column that shows the same attribute as an earlier one. */
typedef struct Repeat
{
	int column;
	int original;
} Repeat;

struct HeapReader
{
	ScanState *node;
	TupleDesc descriptor;
	Attribute *attributes;
	int nwanted;	  /* attributes up to the last one that a column shows */
	int nread;		  /* those that the consumer needs beside a stored tuple */
	bool whole_tuple; /* the columns are exactly the table's */
	Repeat *repeats;
	int nrepeats;
	Datum *old_values; /* for tuples older than a column */
	bool *old_nulls;
	bool has_begun;
	bool has_ended;
	Buffer pinned[MAX_PINNED_PAGES]; /* for the batch in hand */
	int npinned;
};

static const Var *
scanned_var(const PlanState *node, int position)
{
	Expr *expression = list_nth_node(TargetEntry, node->plan->targetlist, position)->expr;

	while (IsA(expression, RelabelType))
		expression = ((RelabelType *) expression)->arg;
	return IsA(expression, Var) && ((Var *) expression)->varattno > 0 ? (Var *) expression : NULL;
}

/* "columns" are positions in the node's target list. */
bool
heap_reader_can_read(const PlanState *node, const List *columns)
{
	ListCell *cell;

	if (!IsA(node, SeqScanState) || node->plan->qual != NIL ||
		((const ScanState *) node)->ss_currentRelation->rd_tableam != GetHeapamTableAmRoutine())
		return false;
	foreach(cell, columns)
	{
		const Var *var = scanned_var(node, lfirst_int(cell));
		TupleDesc table = RelationGetDescr(((const ScanState *) node)->ss_currentRelation);

		/* A trigger may have altered the table since the query was analyzed. */
		if (var == NULL || TupleDescAttr(table, var->varattno - 1)->atttypid != var->vartype)
			return false;
	}
	return true;
}

static uint8
alignment_of(char typalign)
{
	return att_align_nominal(1, typalign);
}

HeapReader *
heap_reader_create(PlanState *node, const List *columns, int values_read)
{
	HeapReader *reader = palloc0(sizeof(HeapReader));
	TupleDesc descriptor = RelationGetDescr(((ScanState *) node)->ss_currentRelation);
	ListCell *cell;

	reader->node = (ScanState *) node;
	reader->descriptor = descriptor;
	reader->attributes = palloc_array(Attribute, descriptor->natts);
	reader->repeats = palloc_array(Repeat, list_length(columns));
	reader->old_values = palloc_array(Datum, descriptor->natts);
	reader->old_nulls = palloc_array(bool, descriptor->natts);
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		reader->attributes[i] = (Attribute){attribute->attlen, attribute->attbyval,
											alignment_of(attribute->attalign), NO_COLUMN};
	}

	reader->whole_tuple = list_length(columns) == descriptor->natts;
	foreach(cell, columns)
	{
		int column = foreach_current_index(cell);
		int index = scanned_var(node, lfirst_int(cell))->varattno - 1;
		Attribute *attribute = &reader->attributes[index];

		if (attribute->column == NO_COLUMN)
			attribute->column = column;
		else
			reader->repeats[reader->nrepeats++] = (Repeat){column, attribute->column};
		reader->nwanted = Max(reader->nwanted, index + 1);
		reader->whole_tuple &= index == column;
	}
	reader->nread = reader->whole_tuple ? Min(reader->nwanted, values_read) : reader->nwanted;
	return reader;
}

/* The tuples of one page, being taken apart one attribute at a time. */
typedef struct Tuples
{
	int count;
	HeapTupleHeader headers[BATCH_ROWS];
	char *cursors[BATCH_ROWS];
	Row *rows[BATCH_ROWS];
} Tuples;

/* Given constants, this compiles to a loop for just that kind of attribute. */
static pg_attribute_always_inline void
read_values(Tuples *tuples, int index, Attribute attribute, int length, bool by_value,
			bool has_nulls)
{
	int count = tuples->count;

	for (int i = 0; i < count; i++)
	{
		bool isnull = has_nulls && (tuples->headers[i]->t_infomask & HEAP_HASNULL) &&
					  att_isnull(index, tuples->headers[i]->t_bits);
		char *data = tuples->cursors[i];
		Datum value = 0;

		if (!isnull && length == -1 && VARATT_IS_1B(data) && !VARATT_IS_1B_E(data))
		{
			value = PointerGetDatum(data);
			tuples->cursors[i] = data + VARSIZE_1B(data);
		}
		else if (!isnull)
		{
			/* Padding is zero, and no unaligned header starts with a zero. */
			if (length != -1 || !VARATT_NOT_PAD_BYTE(data))
				data = (char *) TYPEALIGN(attribute.alignment, data);
			value = fetch_att(data, by_value, length);
			tuples->cursors[i] = att_addlength_pointer(data, length, data);
		}
		if (attribute.column != NO_COLUMN)
		{
			tuples->rows[i]->values[attribute.column] = value;
			tuples->rows[i]->nulls[attribute.column] = isnull;
		}
	}
}

static pg_attribute_always_inline void
read_attribute(Tuples *tuples, int index, Attribute attribute, bool has_nulls)
{
	if (attribute.length == -1)
		read_values(tuples, index, attribute, -1, false, has_nulls);
	else if (attribute.by_value && attribute.length == sizeof(int32))
		read_values(tuples, index, attribute, sizeof(int32), true, has_nulls);
	else if (attribute.by_value && attribute.length == sizeof(int64))
		read_values(tuples, index, attribute, sizeof(int64), true, has_nulls);
	else
		read_values(tuples, index, attribute, attribute.length, attribute.by_value, has_nulls);
}

/* A tuple from before ADD COLUMN takes the missing values from the catalog. */
static void
deform_old_tuple(HeapReader *reader, HeapTupleHeader header, uint32 length, Row *row)
{
	HeapTupleData tuple = {.t_len = length, .t_data = header};

	heap_deform_tuple(&tuple, reader->descriptor, reader->old_values, reader->old_nulls);
	for (int i = 0; i < reader->nwanted; i++)
	{
		int column = reader->attributes[i].column;

		if (column != NO_COLUMN)
		{
			row->values[column] = reader->old_values[i];
			row->nulls[column] = reader->old_nulls[i];
		}
	}
	row->stored = NULL;
}

/* Returns whether some value is in a TOAST table. */
static bool
read_tuples(HeapReader *reader, Page page, const OffsetNumber *offsets, int count, Row *rows)
{
	int nwanted = reader->nwanted;
	bool whole_tuple = reader->whole_tuple;
	uint16 infomasks = 0;
	int ntuples = 0;
	Tuples tuples;

	for (int i = 0; i < count; i++)
	{
		ItemId item = PageGetItemId(page, offsets[i]);
		HeapTupleHeader tuple = (HeapTupleHeader) PageGetItem(page, item);

		rows[i].stored = whole_tuple ? tuple : NULL;
		rows[i].stored_length = ItemIdGetLength(item);
		infomasks |= tuple->t_infomask;
		if (unlikely(HeapTupleHeaderGetNatts(tuple) < nwanted))
		{
			deform_old_tuple(reader, tuple, ItemIdGetLength(item), &rows[i]);
			continue;
		}
		tuples.headers[ntuples] = tuple;
		tuples.cursors[ntuples] = (char *) tuple + tuple->t_hoff;
		tuples.rows[ntuples++] = &rows[i];
	}
	tuples.count = ntuples;
	for (int i = 0; i < reader->nread; i++)
	{
		if (infomasks & HEAP_HASNULL)
			read_attribute(&tuples, i, reader->attributes[i], true);
		else
			read_attribute(&tuples, i, reader->attributes[i], false);
	}

	for (const Repeat *repeat = reader->repeats; repeat < reader->repeats + reader->nrepeats;
		 repeat++)
	{
		for (int i = 0; i < count; i++)
		{
			rows[i].values[repeat->column] = rows[i].values[repeat->original];
			rows[i].nulls[repeat->column] = rows[i].nulls[repeat->original];
		}
	}
	return (infomasks & HEAP_HASEXTERNAL) != 0;
}

/* How many of the rows, at least one, the buffer can take if their values are fetched. */
static int
rows_that_fit(const HeapReader *reader, BatchBuffer *buffer, const Row *rows, int count)
{
	int nfitting = 0;

	do
	{
		const Row *row = &rows[nfitting++];

		for (int i = 0; i < reader->nread; i++)
		{
			const Attribute *attribute = &reader->attributes[i];

			if (attribute->length == -1 && attribute->column != NO_COLUMN &&
				!row->nulls[attribute->column])
				batch_buffer_count_toasted(buffer, row->values[attribute->column]);
		}
	} while (nfitting < count && !batch_buffer_is_full(buffer));
	return nfitting;
}

/*
 * Let the scan step to its next tuple, and start fetching that one and those
 * after it on the page.  They arrive while the previous batch is consumed.
 */
static void
step(HeapReader *reader)
{
	ScanState *node = reader->node;
	HeapScanDesc scan = (HeapScanDesc) node->ss_currentScanDesc;
	Page page;

	reader->has_ended =
		!table_scan_getnextslot(&scan->rs_base, ForwardScanDirection, node->ss_ScanTupleSlot);
	if (reader->has_ended)
		return;
	Assert(scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE);
	page = BufferGetPage(scan->rs_cbuf);
	for (int i = scan->rs_cindex; i < (int) scan->rs_ntuples; i++)
		prefetch(PageGetItem(page, PageGetItemId(page, scan->rs_vistuples[i])));

	/*
	 * Buffers are handed out in order, so the next one likely holds the next
	 * page.  If not, or past the last one, a prefetch does no harm.
	 */
	for (int i = 0; i < (int) (scan->rs_ntuples * sizeof(ItemIdData)); i += CACHE_LINE_BYTES)
		prefetch((const void *) ((uintptr_t) page + BLCKSZ + i));
}

/* Take the scan's current tuple and the visible ones after it.  Returns their buffer, pinned. */
static Buffer
take_page(HeapReader *reader, BatchBuffer *buffer)
{
	Relation table = reader->node->ss_currentRelation;
	HeapScanDesc scan = (HeapScanDesc) reader->node->ss_currentScanDesc;
	int count =
		Min((int) (scan->rs_ntuples - scan->rs_cindex), buffer->capacity - buffer->batch.nrows);
	Row *rows = &buffer->batch.rows[buffer->batch.nrows];

	if (read_tuples(reader, BufferGetPage(scan->rs_cbuf), &scan->rs_vistuples[scan->rs_cindex],
					count, rows))
		count = rows_that_fit(reader, buffer, rows, count);
	buffer->batch.nrows += count;
	scan->rs_cindex += count - 1;
	if (pgstat_should_count_relation(table))
		compat_count_returned_tuples(table, count - 1);
	IncrBufferRefCount(scan->rs_cbuf);
	return scan->rs_cbuf;
}

/* Put a batch, perhaps an empty one, into the buffer. */
void
heap_reader_fill(HeapReader *reader, BatchBuffer *buffer)
{
	ScanState *node = reader->node;

	if (!reader->has_begun)
	{
		/* A parallel scan has been set up for us. */
		if (node->ss_currentScanDesc == NULL)
			node->ss_currentScanDesc =
				table_beginscan(node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL);
		reader->has_begun = true;
		step(reader);
	}
	while (!reader->has_ended && buffer->batch.nrows < buffer->capacity / 2 &&
		   reader->npinned < MAX_PINNED_PAGES && !batch_buffer_is_full(buffer))
	{
		reader->pinned[reader->npinned++] = take_page(reader, buffer);
		step(reader);
	}
}

/* Let go of the batch's pages.  At the end of the scan, free the reader and return false. */
bool
heap_reader_release(HeapReader *reader)
{
	while (reader->npinned > 0)
		ReleaseBuffer(reader->pinned[--reader->npinned]);
	if (!reader->has_ended)
		return true;
	pfree(reader->attributes);
	pfree(reader->repeats);
	pfree(reader->old_values);
	pfree(reader->old_nulls);
	pfree(reader);
	return false;
}
